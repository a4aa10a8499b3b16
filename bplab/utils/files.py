"""Where the bundled files are, and how a result is written without risk to an earlier one."""

import glob
import os
from pathlib import Path
from uuid import uuid4

from bplab.i18n import _

# A wheel holds data/ and notebooks/ inside the package; a checkout holds them beside it.
_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "data").is_dir() else _PACKAGE.parent
DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"


def list_lab_notebooks() -> list[Path]:
    """Notebooks 1 to 4, in order."""
    return sorted(NOTEBOOKS.glob("[1-4]-*.ipynb"))


def read_mathjax() -> str:
    """Return the script that typesets a page's formulas with no network."""
    return (_PACKAGE / "static" / "mathjax" / "tex-svg-full.js").read_text(encoding="utf-8")


def expand_pattern(pattern: Path) -> list[Path]:
    """Return the paths that a command-line argument names. Windows shells leave wildcards to the program."""
    if os.path.exists(pattern := pattern.expanduser()):
        return [pattern]
    if matches := glob.glob(str(pattern).replace("[", "[[]"), recursive=True):
        return sorted(map(Path, matches))
    raise FileNotFoundError(_("No file or directory matches {path}: check its name.").format(path=pattern))


def check_file_is_writable(path: Path) -> None:
    """Raise PermissionError if `path` exists and cannot be written, as while Word or Excel has it open."""
    try:
        if path.exists():
            path.open("r+b").close()
    except PermissionError:
        message = _("{path} is read-only or open in another program: close it, and try again.")
        raise PermissionError(message.format(path=path)) from None


def write_atomically(path: str | os.PathLike[str], text: str | bytes, encoding: str = "utf-8") -> None:
    """Write all of `text` to `path`, or else leave `path` as it was."""
    path = Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(_("The output directory {path} does not exist.").format(path=path.parent))
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        draft.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
