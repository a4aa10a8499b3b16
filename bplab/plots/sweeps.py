"""Plots of a sweep: the distribution over its runs, not just their average."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bplab.i18n.notebook_translation import tr
from bplab.plots import history, style


def spread(ax: Axes, table: pd.DataFrame, by: str, column: str, hue: str | None = None) -> None:
    """Draw each row's `column` and a bar at the median, grouped by `by` and colored by `hue`."""
    positions = {value: index for index, value in enumerate(table[by].unique())}
    hues = list(table.groupby(hue, sort=False)) if hue else [("", table)]
    width, handles = 0.8 / len(hues), []
    for index, (_name, rows) in enumerate(hues):
        color = style.get_line_color(index)
        for value, group in rows.groupby(by, sort=False):
            center = positions[value] + width * (index - (len(hues) - 1) / 2)
            x = center + width * 0.3 * (np.linspace(-1, 1, len(group)) if len(group) > 1 else 0)
            (dots,) = ax.plot(x, group[column], "osD^"[index % 4], color=color, ms=3.5, mew=0, alpha=0.6)
            ax.hlines(group[column].median(), center - width * 0.42, center + width * 0.42, color, lw=1.6)
        handles.append(dots)
    labels = [style.truncate_text(tr(value), 32) for value in positions]
    ax.set_xticks(list(positions.values()), labels, **style.LITERAL_TEXT)
    ax.set_xlim(-0.6, len(positions) - 0.4)
    ax.grid(axis="y")
    style.label_axes(ax, tr(by), history.format_column_label(column))
    if column.endswith("accuracy"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if hue:
        style.add_legend(ax, handles, [tr(name) for name, _rows in hues], title=tr(hue), markerscale=1.5)


def sheaf(ax: Axes, table: pd.DataFrame, by: str, column: str = "error") -> None:
    """Draw the history of every run in a sweep, colored by `by`, with the epochs on a log scale."""
    groups, handles = list(table.groupby(by, sort=False)), []
    for index, (_name, rows) in enumerate(groups):
        color = style.get_line_color(index)
        line_style = {"color": color, "lw": 0.8, "alpha": len(rows) ** -0.3}
        lines = [ax.plot("epoch", column, data=run.history[1:], **line_style) for run in rows["run"]]
        handles += lines[0]
    history.label_curve_axes(ax, column)
    ax.set_xscale("log")
    # The corner that falling errors, or rising accuracies, leave free. Searching for it takes seconds.
    corner = "lower right" if column.endswith("accuracy") else "lower left"
    labels = [tr(name) for name, _rows in groups]
    for line in style.add_legend(ax, handles, labels, title=tr(by), loc=corner).get_lines():
        line.set(alpha=1, lw=2)
