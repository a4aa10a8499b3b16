"""Learning curves: a run's error or accuracy against the epoch."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bplab.i18n import N_, _
from bplab.i18n.notebook_translation import tr
from bplab.plots import style

COLUMN_LABELS = {
    "error": N_("error E"),
    "test_error": N_("test error E"),
    "accuracy": N_("accuracy"),
    "test_accuracy": N_("test accuracy"),
    "rate": N_("learning rate η"),
    "epochs_run": N_("epochs run"),
}
# Columns and values of the library's tables. They are listed here so that `tr` finds them in the catalog.
TABLE_LABELS = [
    N_("predicted"),
    *(N_("epochs"), N_("units"), N_("rate"), N_("seed"), N_("loss"), N_("activation"), N_("init")),
    *(N_("error"), N_("test_error"), N_("test_accuracy"), N_("epochs_run"), N_("stop_reason")),
    *(N_("squared"), N_("cross-entropy"), N_("min"), N_("median"), N_("mean"), N_("max")),
]


def format_column_label(column: str) -> str:
    return tr(COLUMN_LABELS.get(column, column)).replace("_", " ")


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
        color = style.get_line_color(index)
        handles += ax.plot("epoch", column, data=run.history, color=color)
        if test and f"test_{column}" in run.history:
            test_lines += ax.plot("epoch", f"test_{column}", data=run.history, color=color, ls="--", lw=1.2)
    if test_lines:
        handles.append(test_lines[0] if len(test_lines) == 1 else Line2D([], [], c=style.GREY, ls="--"))
        labels.append(_("test"))
    label_curve_axes(ax, column)
    if legend and (test_lines or labeled_runs is runs):
        style.add_legend(ax, handles, labels)


def label_curve_axes(ax: Axes, column: str) -> None:
    style.label_axes(ax, _("epoch"), format_column_label(column))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.grid(color=style.GRID)
    if column.endswith("error"):
        ax.set_yscale("log")
    elif column.endswith("accuracy"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
