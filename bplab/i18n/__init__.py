"""The current language, and lookup in its gettext catalog. Every message for users passes through `_`."""

import json
import locale
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import polib

LANGUAGES = ("en", "zh")
CATALOG_DIRECTORY = Path(__file__).parents[1] / "locale"
LANGUAGE_FILE = ".bplab-language"  # written by `bplab start`
LANGUAGE_VARIABLE = "BPLAB_LANGUAGE"
LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order

_language_override: ContextVar[str | None] = ContextVar("language_override", default=None)


def _(message: str) -> str:
    """Return `message` in the current language, or unchanged if the catalog does not translate it."""
    return read_catalog(get_language()).get(message, message)


def N_(message: str) -> str:
    """Mark `message` for the catalog without translating it. Pass it to `_` when it is shown."""
    return message


def get_language() -> str:
    """Return "en" or "zh".

    The first of these that names a language decides: `use_language`; the metadata of this kernel's notebook;
    the lab directory that holds the working directory; BPLAB_LANGUAGE; the system's locale.
    """
    return (
        _language_override.get()
        or _find_context_language(_get_kernel_notebook(), _get_working_directory())
        or _parse_language(os.environ.get(LANGUAGE_VARIABLE))
        or _get_system_language()
    )


@contextmanager
def use_language(language: str) -> Iterator[None]:
    """Make `language` the current language of this thread, inside the `with` block."""
    token = _language_override.set(language)
    try:
        yield
    finally:
        _language_override.reset(token)


def find_language(path: Path) -> str | None:
    """Return the language that `bplab start` recorded for the notebook or directory at `path`, if any."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return _parse_language(str(json.loads(path.read_bytes())["metadata"]["bplab"]["language"]))
    for directory in (path.absolute(), *path.absolute().parents):
        with suppress(OSError, ValueError):
            return _parse_language((directory / LANGUAGE_FILE).read_text(encoding="utf-8-sig"))
    return None


@cache
def read_catalog(language: str) -> dict[str, str]:
    """Return the translations into `language`. The .po file is parsed, so no compiled copy can go stale."""
    if language == "en":
        return {}
    catalog = polib.pofile(str(CATALOG_DIRECTORY / language / "bplab.po"), encoding="utf-8")
    return {entry.msgid: entry.msgstr for entry in catalog.translated_entries()}


@cache
def _find_context_language(*paths: str) -> str | None:
    return next(filter(None, (find_language(Path(path)) for path in paths if path)), None)


def _get_kernel_notebook() -> str:
    """Return the path of the notebook that this kernel runs, as VS Code or Jupyter Server publishes it."""
    return getattr(sys.modules["__main__"], "__vsc_ipynb_file__", "") or os.getenv("JPY_SESSION_NAME", "")


def _get_working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it was deleted
        return ""


def _get_system_language() -> str:
    # Windows sets none of the variables, and names the locale like "Chinese (Simplified)_China.936".
    name = next(filter(None, map(os.environ.get, LOCALE_VARIABLES)), None) or locale.setlocale(
        locale.LC_CTYPE
    )
    return _parse_language(name) or "en"


def _parse_language(name: str | None) -> str | None:
    name = (name or "").strip().lower()
    return "zh" if name.startswith(("zh", "chinese")) else "en" if name.startswith("en") else None
