"""Parts of the text that `bplab train` and the upload form show about a cross-validation."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bplab.estimators.models import Model
from bplab.i18n import _
from bplab.tables.table import Table


def describe_training(model: Model) -> list[str]:
    """Return the network's sizes, and the settings that were chosen for the user."""
    sizes = "-".join(map(str, model.network.sizes))
    if model.run is None:
        return [_("Network {sizes}").format(sizes=sizes)]
    trial = model.run.trial
    lines = [_("Network {sizes}, trained for {epochs:,} epochs").format(sizes=sizes, epochs=model.run.epochs)]
    if model.selected:
        message = _("Chosen by cross-validation on the training rows: {epochs} epochs, penalty {penalty:g}")
        lines.append(message.format(**model.selected))
    if model.selected or trial.optimizer:
        settings = {"activation": model.network.hidden, "output": model.network.output}
        names = ["loss", "rate", *(["optimizer", "batch_size", "penalty"] if trial.optimizer else [])]
        settings |= {name: getattr(trial, name) for name in names if name not in model.selected}
        text = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        lines.append(_("Other settings: {settings}").format(settings=text))
    return lines


def format_frame(frame: pd.DataFrame) -> str:
    """Return `frame` as columns of text that align in a terminal, with Chinese names too."""
    with pd.option_context("display.unicode.east_asian_width", True):
        return frame.rename_axis(index=None, columns=None).to_string()


def find_determining_inputs(table: Table) -> list[str]:
    """Return the input columns of which each, by itself, gives every row's label."""
    if table.task == "regression":
        numbers = table.features.select_dtypes("number").dropna(axis=1)
        correlations = numbers.loc[:, numbers.std() > 0].corrwith(table.labels)
        return list(correlations.index[correlations.abs() > 0.99999])
    labels = pd.factorize(table.labels)[0]
    return [name for name, cells in table.features.items() if _determines_classes(cells, labels)]


def _determines_classes(cells: pd.Series, labels: np.ndarray) -> bool:
    value_indices, values = pd.factorize(cells, use_na_sentinel=False)
    label_by_value = np.empty(len(values), int)
    label_by_value[value_indices] = labels
    if (label_by_value[value_indices] != labels).any():
        return False
    if len(values) <= max(labels.max() + 1, len(cells) / 10):  # any column of unrepeated values passes above
        return True
    # Numbers determine the classes if each class has an interval of its own.
    return (
        is_numeric_dtype(cells)
        and np.count_nonzero(np.diff(label_by_value[values.argsort()])) == labels.max()
    )
