"""How messages spell the reader's options: as keywords, command-line flags or a form's controls."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from bplab.i18n import _

OptionStyle = Literal["keyword", "flag", "control"]
_option_style: ContextVar[OptionStyle] = ContextVar("option_style", default="keyword")


@contextmanager
def use_option_style(style: OptionStyle) -> Iterator[None]:
    """Spell options in `style` inside the `with` block."""
    token = _option_style.set(style)
    try:
        yield
    finally:
        _option_style.reset(token)


def format_option(name: str, value: str | bool | None = None) -> str:
    """Return how the user of the current interface sets option `name`, to `value` if it is given."""
    style = _option_style.get()
    if style == "keyword":
        keyword = f"{name}=" if value is None else f"{name}={value!r}"
        return keyword if name == "label" else f"read_table({keyword})"  # `fit` takes only the label
    if style == "flag":
        if isinstance(value, str):
            return f"--{name} {value}" if value.isalnum() else f'--{name} "{value}"'
        return f"--no-{name}" if value is False else f"--{name}"
    if value is None:
        return _('the "{name}" box').format(name=_(name))
    if isinstance(value, bool):
        value = "yes" if value else "no"
    value = value if name in ("drop", "keep") else _(value)  # a column's name is the user's text
    return _('"{value}" in the "{name}" box').format(name=_(name), value=value)
