"""An IPython extension for the export's kernel: it publishes each figure's labels as alt text."""

import re
from html.entities import html5
from typing import TYPE_CHECKING

from bplab.i18n import _

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell
    from matplotlib.figure import Figure


def load_ipython_extension(shell: "InteractiveShell") -> None:
    # For the base class, since the inline backend clears whatever is registered for Figure itself.
    formatter = shell.display_formatter.formatters["application/json"]  # type: ignore[union-attr]
    formatter.for_type_by_name(
        "matplotlib.figure", "FigureBase", lambda figure: {"alt": describe_figure(figure)}
    )


def describe_figure(figure: "Figure") -> str:
    """Return a figure's titles and axis labels, as a sentence for each distinct Axes."""
    parts = [figure.get_suptitle()]
    for ax in figure.axes:
        title = " ".join([ax.get_title("left"), ax.get_title("center"), ax.get_title("right")]).strip()
        x, y = ax.get_xlabel(), ax.get_ylabel()
        labels = _("{y} against {x}").format(y=y, x=x) if x and y else x or y
        parts.append(
            _("{title}: {labels}").format(title=title, labels=labels) if title and labels else title or labels
        )
    text = " ".join(
        _("{sentence}.").format(sentence=part.rstrip(".。")) for part in dict.fromkeys(parts) if part
    )
    return re.sub(r"\$.*?\$", lambda formula: _strip_tex(formula[0]), " ".join(text.split()))


def _strip_tex(formula: str) -> str:
    """Return a label's formula without its markup: $\\eta_{0}$ becomes η_0."""
    if not re.search(r"[\\{_^]", formula):
        return formula
    return re.sub(r"\\([a-zA-Z]*)|[{}$]", lambda command: html5.get(f"{command[1]};", ""), formula)
