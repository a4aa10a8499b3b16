"""The style of all plots: colors with one meaning everywhere, rcParams, and literal labels."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from wcwidth import wcwidth

# Okabe and Ito's palette, and Paul Tol's, both chosen for readers who are colour-blind.
CLASS_COLORS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#555555"]
LINE_COLORS = ["#332288", "#EE6677", "#44AA99", "#AA4499", "#999933", "#66CCEE", "#882255", "#777777"]
CLASS_MARKERS = "o^sDvPX"
POSITIVE, NEGATIVE, HIGHLIGHT = "#1B7837", "#9970AB", "#D55E00"
INK, GREY, GRID = "#222831", "#7B8490", "#E4E7EB"

LITERAL_TEXT: dict[str, Any] = {"parse_math": False}  # for users' text: "$x$" stays "$x$"

RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "figure.dpi": 110,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=LINE_COLORS),
    "grid.color": GRID,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
}


def figure(
    rows: int = 1, cols: int = 1, size: tuple[float, float] | None = None, **subplots_kw: Any
) -> tuple[Figure, Any]:
    """`plt.subplots`, after setting Matplotlib to the lab's style. `size` is in inches."""
    import matplotlib.pyplot as plt

    mpl.rcParams.update(RC_PARAMS)
    width = min(9.6, 1.8 + 3.6 * cols)
    size = size or (width, rows * min(3.5, 0.85 * width / cols))
    return plt.subplots(rows, cols, figsize=size, **{"layout": "constrained", **subplots_kw})


def get_class_color(label: int) -> str:
    return CLASS_COLORS[label % len(CLASS_COLORS)]


def get_line_color(index: int) -> str:
    return LINE_COLORS[index % len(LINE_COLORS)]


def truncate_text(text: object, width: int = 24) -> str:
    """Return `text` on one line of at most `width` columns. A Chinese character takes two."""
    line = " ".join(str(text).split())
    ends = list(accumulate(max(0, wcwidth(character)) for character in line))
    return line if not ends or ends[-1] <= width else line[: bisect_left(ends, width)] + "…"


def label_axes(ax: Axes, x: object, y: object) -> None:
    ax.set_xlabel(truncate_text(x, 48), **LITERAL_TEXT)
    ax.set_ylabel(truncate_text(y, 48), **LITERAL_TEXT)


def add_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object], **legend_kw: Any) -> Legend:
    """Add a legend whose labels are literal text."""
    legend = ax.legend(handles, [truncate_text(label, 48) for label in labels], **legend_kw)
    for text in legend.get_texts():
        text.set(**LITERAL_TEXT)
    return legend
