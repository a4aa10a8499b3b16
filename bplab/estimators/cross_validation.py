"""How well a model does on rows that it was not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bplab.datasets.splits import assign_folds
from bplab.estimators.models import Model, compute_accuracy, compute_r2, compute_rmse, fit_models
from bplab.estimators.recipe import Recipe, check_labels
from bplab.estimators.summary import format_summary
from bplab.i18n import _
from bplab.tables.encoding import MAX_ENCODED_VALUES, Encoder
from bplab.tables.reading import TableLike, to_table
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
    def predicted(self) -> pd.Series:
        return self.answers["predicted"]

    @property
    def accuracy(self) -> float:
        """The share of rows that were labeled correctly while held out."""
        self._require_task("classification", "accuracy")
        return compute_accuracy(self.answers)

    @property
    def training_accuracy(self) -> float:
        """The same models' accuracy on the rows that they were trained on."""
        self._require_task("classification", "training_accuracy")
        row_counts = len(self.fold) - np.bincount(self.fold)
        return float(np.average([run.scores["accuracy"] for run in self.runs], weights=row_counts))

    @property
    def baseline(self) -> float:
        """The accuracy of always predicting the largest class."""
        self._require_task("classification", "baseline")
        return float(self.table.counts.max() / len(self.table))

    @property
    def confusion(self) -> pd.DataFrame:
        """The count of held-out rows by actual class (index) and predicted class (columns)."""
        self._require_task("classification", "confusion")
        counts = self.answers.value_counts(["actual", "predicted"]).unstack(fill_value=0)
        return counts.reindex(index=self.table.classes, columns=self.table.classes, fill_value=0)

    @property
    def recall(self) -> pd.Series:
        """For each class, the share of its rows that were labeled correctly while held out."""
        confusion = self.confusion
        return (np.diag(confusion) / confusion.sum(axis=1)).rename("recall")

    @property
    def r2(self) -> float:
        """The share of the labels' variance that the held-out predictions explain. The mean scores 0."""
        self._require_task("regression", "r2")
        return compute_r2(self.answers)

    @property
    def rmse(self) -> float:
        """The root mean squared error of the held-out predictions, in the label's unit."""
        self._require_task("regression", "rmse")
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
        return pd.DataFrame(
            (values * weights).sum(axis=0) / weights.sum(axis=0), epochs, columns
        ).reset_index()

    @property
    def method(self) -> str:
        if len(self.models) == len(self.table):
            return _("leave-one-out")
        return _("{count} folds").format(count=len(self.models))

    def summary(self, model: Model | None = None) -> str:
        """Return the held-out scores and any caveats, beside those of `model`, trained on all rows."""
        return format_summary(self, model)

    def _require_task(self, task: Task, attribute: str) -> None:
        if self.table.task != task:
            message = _(
                "{attribute} needs task={task!r}, but {name} was read for task={actual!r}: use {names}."
            )
            names = "r2, rmse" if self.table.task == "regression" else "accuracy, recall"
            details = {"name": self.table.labels.name, "actual": self.table.task, "names": names}
            raise AttributeError(message.format(attribute=attribute, task=task, **details))

    def __repr__(self) -> str:
        if self.table.task == "regression":
            message = _("<CrossValidation, {method}: held-out R² {r2:.3f}, RMSE {rmse:.4g}>")
            return message.format(method=self.method, r2=self.r2, rmse=self.rmse)
        message = _(
            "<CrossValidation, {method}: held-out accuracy {accuracy:.1%}, training {training:.1%}, "
            "majority class {baseline:.1%}>"
        )
        scores = {"accuracy": self.accuracy, "training": self.training_accuracy, "baseline": self.baseline}
        return message.format(method=self.method, **scores)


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

    Returns
    -------
    CrossValidation
    """
    table = to_table(table, label, task)
    if "test" in settings:
        raise ValueError(_("cross_validate holds out its own test rows: leave out test=."))
    recipe = Recipe.from_keywords(settings)
    check_labels(table)
    if len(table) < 4 or (table.classes and (table.counts >= 2).sum() < 2):
        message = _("{count} rows are too few to hold any out: give at least 4, and 2 each for two classes.")
        raise ValueError(message.format(count=len(table)))
    fold = _resolve_folds(table, folds, settings.get("seed", 0))
    fold_count = int(fold.max()) + 1
    if fold_count > DEFAULT_FOLD_COUNT and len(table) > MAX_LEAVE_ONE_OUT_ROWS:
        value_count = fold_count * len(table) * len(Encoder.fit(table, recipe.words).names)
        if value_count > DEFAULT_FOLD_COUNT * MAX_ENCODED_VALUES:
            message = _("{count} folds of so large a table need too much memory: use folds={default}.")
            raise ValueError(message.format(count=fold_count, default=DEFAULT_FOLD_COUNT))
    splits = [(table[fold != index], table[fold == index]) for index in range(fold_count)]
    models = fit_models(recipe, table, splits)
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
