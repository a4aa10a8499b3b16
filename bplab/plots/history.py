"""Learning curves: a run's error or accuracy against the epoch."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bplab.i18n import _
from bplab.i18n.notebook_translation import tr
from bplab.plots import style
from bplab.plots.labels import format_column_label


def curves(ax: Axes, runs: Any, column: str = "error", test: bool = True, legend: bool = True) -> None:
    """Draw one `column` of the history of a Run, or of each in {label: Run}.

    A run with test points also gets a dashed curve for them, unless `test` is False.
    """
    labeled_runs = runs if isinstance(runs, Mapping) else {_("training"): runs}
    handles, labels, test_lines = [], list(map(tr, labeled_runs)), []
    for index, run in enumerate(labeled_runs.values()):
        if column not in run.history:
            message = _("The history has no column {column!r}: choose from {columns}.")
            raise ValueError(message.format(column=column, columns=", ".join(run.history.columns)))
        color = style.LINE_COLORS[index % len(style.LINE_COLORS)]
        handles.append(draw_curve(ax, run.history, column, color=color))
        if test and f"test_{column}" in run.history:
            test_lines.append(draw_curve(ax, run.history, f"test_{column}", color=color, ls="--", lw=1.2))
    if test_lines:
        handles += (
            test_lines if len(labeled_runs) == 1 else [Line2D([], [], color=style.GREY, ls="--", lw=1.2)]
        )
        labels.append(_("test"))
    draw_frame(ax, column)
    ax.autoscale_view()
    if legend and (test_lines or labeled_runs is runs):
        style.add_legend(ax, handles, labels)


def draw_curve(ax: Axes, history: Any, column: str, **line_options: Any) -> Line2D:
    return ax.add_line(Line2D(history["epoch"].to_numpy(), history[column].to_numpy(), **line_options))


def draw_frame(ax: Axes, column: str) -> None:
    style.label_axes(ax, _("epoch"), format_column_label(column))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.grid(color=style.GRID)
    if column.endswith("error"):
        ax.set_yscale("log")
    elif column.endswith("accuracy"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
