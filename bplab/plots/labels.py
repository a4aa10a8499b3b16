"""Axis labels for the columns of a history or a sweep, in the current language."""

from bplab.i18n import N_
from bplab.i18n.notebook_translation import tr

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
