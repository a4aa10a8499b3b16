"""How well a model does on rows that it was not trained on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab.estimators.config import EstimatorConfig
from bplab.estimators.models import Classifier, Model, Regressor, compute_r2, compute_rmse, fit_models
from bplab.i18n import _
from bplab.tables.cells import format_list
from bplab.tables.encoding import MAX_ENCODED_VALUES, Encoder
from bplab.tables.reading import TableLike, to_table
from bplab.tables.splits import assign_folds
from bplab.tables.table import Table, Task
from bplab.training import Run
from bplab.utils.validation import validate_int

MAX_LEAVE_ONE_OUT_ROWS = 50
DEFAULT_FOLD_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """Every row of `table`, predicted by the one of `models` that was trained without it.

    `accuracy`, `training_accuracy`, `baseline`, `confusion` and `recall` score classification.
    `r2` and `rmse` score regression.
    """

    table: Table
    fold: np.ndarray  # for each row, the index in `models` of the model that was trained without it
    models: list[Model]
    answers: pd.DataFrame  # for each row: actual, predicted, output, fold

    @property
    def accuracy(self) -> float:
        """The share of rows that were labeled correctly while held out."""
        return float(np.trace(self.confusion) / len(self.table))

    @property
    def training_accuracy(self) -> float:
        """The same models' accuracy on the rows that they were trained on."""
        self._require_task("classification")
        row_counts = len(self.fold) - np.bincount(self.fold)
        return float(np.average([run.scores["accuracy"] for run in self.runs], weights=row_counts))

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the largest class."""
        return float(self.confusion.sum(axis=1).max() / len(self.table))

    @property
    def confusion(self) -> pd.DataFrame:
        """The count of held-out rows by actual class (index) and predicted class (columns)."""
        self._require_task("classification")
        counts = self.answers.value_counts(["actual", "predicted"]).unstack(fill_value=0)
        return counts.reindex(index=self.table.classes, columns=self.table.classes, fill_value=0)

    @property
    def recall(self) -> pd.Series:
        """For each class, the share of its rows that were labeled correctly while held out."""
        return (np.diag(self.confusion) / self.confusion.sum(axis=1)).rename("recall")

    @property
    def r2(self) -> float:
        """The share of the labels' variance that the held-out predictions explain. The mean scores 0."""
        self._require_task("regression")
        return compute_r2(self.answers)

    @property
    def rmse(self) -> float:
        """The root mean squared error of the held-out predictions, in the label's unit."""
        self._require_task("regression")
        return compute_rmse(self.answers)

    @property
    def runs(self) -> list[Run]:
        return [model.run for model in self.models if model.run is not None]

    @property
    def history(self) -> pd.DataFrame:
        """The folds' histories pooled by epoch. A fold that stopped early keeps its last values."""
        histories = [run.history.set_index("epoch") for run in self.runs]
        epochs = pd.Index(np.unique(np.concatenate([history.index for history in histories])), name="epoch")
        columns = list(self.runs[0].scores)
        values = np.array([history[columns].reindex(epochs, method="ffill") for history in histories])
        test_counts = np.bincount(self.fold)
        row_counts = [test_counts if "test" in name else len(self.fold) - test_counts for name in columns]
        weights = np.column_stack(row_counts)[:, None]
        means = (values * weights).sum(axis=0) / weights.sum(axis=0)
        return pd.DataFrame(means, epochs, columns).reset_index()

    @property
    def method(self) -> str:
        if len(self.models) == len(self.table):
            return _("leave-one-out")
        return _("{count} folds").format(count=len(self.models))

    def summary(self, model: Model | None = None) -> str:
        """Return the held-out scores and any caveats, beside those of `model`, trained on all rows."""
        lines = [] if model is None else _describe_training(model)
        lines += self._format_accuracy(model) if self.table.classes else [self._format_r2(model)]
        notes = [_("Note: {note}").format(note=caveat) for caveat in self._list_caveats()]
        return "\n".join([*lines, "", *notes]).rstrip()

    def _format_accuracy(self, model: Model | None) -> list[str]:
        training = model.accuracy(self.table) if isinstance(model, Classifier) else self.training_accuracy
        recall = self.recall.map("{:.1%}".format).rename(_("recall"))
        baseline = _("Majority baseline  {value:6.1%}  (always answering {label})")
        return [
            _("Training accuracy  {value:6.1%}").format(value=training),
            _("Held-out accuracy  {value:6.1%}  ({method})").format(value=self.accuracy, method=self.method),
            baseline.format(value=self.baseline, label=self.table.counts.idxmax()),
            "\n" + _("Held-out rows by actual class (down) and answer (across)"),
            _format_frame(pd.concat([self.confusion, recall], axis=1)),
        ]

    def _format_r2(self, model: Model | None) -> str:
        scores = {}
        if isinstance(model, Regressor):
            scores[_("Training")] = model.r2(self.table), model.rmse(self.table)
        scores[_("Held-out ({method})").format(method=self.method)] = self.r2, self.rmse
        scores[_("Baseline (the mean)")] = 0, self.table.labels.std(ddof=0)
        rows = [(f"{r2:.3f}", f"{rmse:.5g}") for r2, rmse in scores.values()]
        return _format_frame(pd.DataFrame(rows, list(scores), ["R²", "RMSE"]))

    def _list_caveats(self) -> Iterator[str]:
        table = self.table
        if table.task == "regression":
            is_no_better = self.r2 <= 1 / len(table)
        else:
            standard_error = np.sqrt(self.baseline * (1 - self.baseline) / len(table))
            is_no_better = self.accuracy <= self.baseline + standard_error
        if is_no_better:
            yield _("The model is no better than the baseline on held-out rows, within sampling error.")
        if unpredicted := [label for label in table.classes if label not in self.answers["predicted"].array]:
            yield _("It never predicts {classes}.").format(classes=format_list(unpredicted))

    def _require_task(self, task: Task) -> None:
        if self.table.task != task:
            names = "r2, rmse" if self.table.task == "regression" else "accuracy, recall"
            raise AttributeError(_("That score is for {task}: use {names}.").format(task=task, names=names))

    def __repr__(self) -> str:
        return self.summary()


def cross_validate(
    table: TableLike,
    folds: int | ArrayLike | None = None,
    *,
    label: str | int | None = None,
    task: Task | None = None,
    **settings: Any,
) -> CrossValidation:
    """Hold out each fold in turn, and fit an encoder and a network to the other rows.

    Parameters
    ----------
    table : Table, DataFrame or Dataset
    folds : int or array-like, optional
        The number of stratified folds, or each row's fold. By default leave-one-out up to 50 rows, else 5.
    label : str or int, optional
        The label column of a DataFrame.
    task : {"classification", "regression"}, optional
        By default the table's.
    **settings
        The keywords of `Classifier.fit`, except `test`. Each fold chooses its own epochs and penalty.
    """
    table = to_table(table, label, task)
    if "test" in settings:
        raise ValueError(_("cross_validate holds out its own test rows: leave out test=."))
    config = EstimatorConfig(table, settings)
    if len(table) < 4 or (table.classes and (table.counts >= 2).sum() < 2):
        message = _("{count} rows are too few to hold any out: give at least 4, and 2 each for two classes.")
        raise ValueError(message.format(count=len(table)))
    fold = _resolve_folds(table, folds, settings.get("seed", 0))
    fold_count = int(fold.max()) + 1
    if fold_count > DEFAULT_FOLD_COUNT and len(table) > MAX_LEAVE_ONE_OUT_ROWS:
        value_count = fold_count * len(table) * len(Encoder.fit(table, **config.encoding).names)
        if value_count > DEFAULT_FOLD_COUNT * MAX_ENCODED_VALUES:
            message = _("{count} folds of so large a table need too much memory: use folds={default}.")
            raise ValueError(message.format(count=fold_count, default=DEFAULT_FOLD_COUNT))
    splits = [(table[fold != index], table[fold == index]) for index in range(fold_count)]
    models = fit_models(config, splits)
    answers = pd.concat([model.answer(test) for model, (_rows, test) in zip(models, splits, strict=True)])
    answers = answers.iloc[np.argsort(np.argsort(fold, kind="stable"))].assign(fold=fold)
    answers.insert(0, "actual", table.labels.to_numpy())
    return CrossValidation(table, fold, models, answers)


def _resolve_folds(table: Table, folds: int | ArrayLike | None, seed: int) -> np.ndarray:
    row_count = len(table)
    if folds is not None and np.ndim(folds):
        fold_names, fold = np.unique(folds, return_inverse=True)
        if np.shape(folds) != (row_count,) or len(fold_names) < 2:
            message = _("folds must give a fold for each of the {count} rows, and name at least two folds.")
            raise ValueError(message.format(count=row_count))
        return fold
    if folds is None:
        fold_count = row_count if row_count <= MAX_LEAVE_ONE_OUT_ROWS else DEFAULT_FOLD_COUNT
    else:
        fold_count = validate_int("folds", folds, 2, min(row_count, 1000))
    return np.arange(row_count) if fold_count == row_count else assign_folds(table, fold_count, seed)


def _describe_training(model: Model) -> list[str]:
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


def _format_frame(frame: pd.DataFrame) -> str:
    """Return `frame` as columns of text that align in a terminal, with Chinese names too."""
    with pd.option_context("display.unicode.east_asian_width", True):
        return frame.rename_axis(index=None, columns=None).to_string()
