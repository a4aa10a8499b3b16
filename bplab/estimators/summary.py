"""The text that `bplab train` and the upload form show about a cross-validation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from wcwidth import wcswidth

from bplab.estimators.models import Classifier, Model, Regressor
from bplab.i18n import _
from bplab.tables.cells import format_list
from bplab.tables.options import format_option
from bplab.tables.table import Table

if TYPE_CHECKING:
    from bplab.estimators.cross_validation import CrossValidation


def format_summary(result: "CrossValidation", model: Model | None) -> str:
    """Return the training settings of `model`, the scores, and the caveats."""
    lines = [] if model is None else _describe_training(model)
    if result.table.task == "regression":
        lines += _format_regression_scores(result, model)
    else:
        lines += _format_classification_scores(result, model)
    if caveats := _list_caveats(result):
        lines += ["", *(_("Note: {note}").format(note=caveat) for caveat in caveats)]
    return "\n".join(lines)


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
        and np.count_nonzero(np.diff(label_by_value[np.argsort(values)])) == labels.max()
    )


def _describe_training(model: Model) -> list[str]:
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


def _format_classification_scores(result: "CrossValidation", model: Model | None) -> list[str]:
    table = result.table
    training_accuracy = model.accuracy(table) if isinstance(model, Classifier) else result.training_accuracy
    scores = [
        _("Training accuracy  {value:6.1%}").format(value=training_accuracy),
        _("Held-out accuracy  {value:6.1%}  ({method})").format(value=result.accuracy, method=result.method),
        _("Majority baseline  {value:6.1%}  (always answering {label})").format(
            value=result.baseline, label=table.counts.idxmax()
        ),
    ]
    rows = [["", *table.classes, _("recall")]]
    rows += [
        [*row, f"{recall:.1%}"]
        for row, recall in zip(result.confusion.itertuples(), result.recall, strict=True)
    ]
    return [*scores, "", _("Held-out rows by actual class (down) and answer (across)"), *_align_columns(rows)]


def _format_regression_scores(result: "CrossValidation", model: Model | None) -> list[str]:
    table = result.table
    rows: list[list[object]] = [["", "R²", "RMSE"]]
    if isinstance(model, Regressor):
        rows.append([_("Training"), f"{model.r2(table):.3f}", f"{model.rmse(table):.5g}"])
    rows.append(
        [_("Held-out ({method})").format(method=result.method), f"{result.r2:.3f}", f"{result.rmse:.5g}"]
    )
    rows.append([_("Baseline (the mean)"), "0.000", f"{table.labels.std(ddof=0):.5g}"])
    return _align_columns(rows)


def _list_caveats(result: "CrossValidation") -> list[str]:
    table, caveats = result.table, []
    if table.task == "regression":
        is_no_better = result.r2 <= 1 / len(table)
    else:
        standard_error = np.sqrt(result.baseline * (1 - result.baseline) / len(table))
        is_no_better = result.accuracy <= result.baseline + standard_error
    if is_no_better:
        caveats.append(_("The model is no better than the baseline on held-out rows, within sampling error."))
    predicted = set(result.predicted) if table.classes else set()
    if unpredicted := [label for label in table.classes if label not in predicted]:
        caveats.append(_("It never predicts {classes}.").format(classes=format_list(unpredicted)))
    for name in find_determining_inputs(table)[:3] if table.features.shape[1] > 1 else []:
        message = _("{name} alone determines the label: if it is unknown when you predict, use {option}.")
        caveats.append(message.format(name=name, option=format_option("drop", name)))
    return caveats


def _align_columns(rows: list[list[object]]) -> list[str]:
    """Return `rows` as lines of columns, the first aligned left and the others right."""
    texts = [[format_list([cell]) for cell in row] for row in rows]
    widths = np.array([[wcswidth(text) for text in row] for row in texts])
    lines = []
    for row, paddings in zip(texts, widths.max(axis=0) - widths, strict=True):
        cells = [" " * padding + text for text, padding in zip(row[1:], paddings[1:], strict=True)]
        lines.append("  ".join([row[0] + " " * paddings[0], *cells]))
    return lines
