"""An encoder and a network as one model, which predicts a table's own labels."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bplab.components.activations import Activation
from bplab.datasets.dataset import Dataset
from bplab.estimators import model_file
from bplab.estimators.config import EstimatorConfig
from bplab.i18n import _
from bplab.tables.cells import format_list
from bplab.tables.encoding import Encoder, UnlabeledRows
from bplab.tables.reading import TableLike, to_table
from bplab.tables.table import Table, Task
from bplab.training import DivergenceWarning, Run


@dataclass(frozen=True, eq=False, repr=False)
class Model(model_file.ModelContent):
    """What `Classifier` and `Regressor` share. Its own `fit` and `load` return whichever the input needs."""

    task: ClassVar[Task | None] = None

    run: Run | None = None  # None in a loaded model
    selected: dict[str, float] = field(default_factory=dict)  # the settings that cross-validation chose

    @classmethod
    def fit(cls, table: TableLike, *, label: str | int | None = None, **settings: Any) -> Self:
        """Train on every row of `table`.

        Unless `epochs`, `penalty` or `target_error` is given, the epoch count and the penalty are chosen
        by cross-validation on the rows, if there are over 50 (15 for regression). See `model.selected`.
        Above 2,500 rows the default is Adam on mini-batches, and from 50,000 nothing is chosen.

        Parameters
        ----------
        table : Table, DataFrame or Dataset
        label : str or int, optional
            The label column of a DataFrame.
        units : int or list of int, optional
            The number of hidden units (0 for none), or one number for each hidden layer.
        activation : Activation or list of Activation, optional
            Of the hidden units, or of each hidden layer.
        output : Activation, optional
            Of the output units.
        init : initializer, optional
            The distribution of the initial weights and thresholds, such as `bp.Uniform(-0.5, 0.5)`.
        words, scale : str, optional
            As for `Encoder.fit`.
        test : Table, DataFrame or Dataset, optional
            Rows that are scored in `run.history`, and never used for training or for selection.
        **settings
            Any other keyword of `bp.train`, such as `rate`, `epochs`, `loss`, `optimizer` or `seed`.
        """
        table = to_table(table, label, cls.task)
        splits = [(table, settings.pop("test", None))]
        return fit_models(EstimatorConfig(table, settings), splits)[0]  # type: ignore[return-value]

    @classmethod
    def load(cls, path: str | os.PathLike[str], activations: Activation | Sequence[Activation] = ()) -> Self:
        """Return the model that `save` wrote. The file is plain JSON, so opening it runs no code.

        The file holds only the names of custom activations, so pass those objects as `activations`.
        """
        content = model_file.read_model(path, activations)
        model_class = Classifier if content.encoder.classes else Regressor
        if not issubclass(model_class, cls):
            message = _("{path} holds a {name}: open it with bp.{name}.load.")
            raise ValueError(message.format(path=path, name=model_class.__name__))
        return model_class(**vars(content))  # type: ignore[return-value]

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the model and its encoding. A file with other content is replaced only with `overwrite`."""
        model_file.write_model(path, self, overwrite)

    def predict(self, rows: Table | Dataset | UnlabeledRows) -> np.ndarray:
        """Return a label for each row of a Table, a DataFrame, a dict, or values in the columns' order."""
        return self.answer(rows)["predicted"].to_numpy()

    def answer(self, rows: Table | Dataset | UnlabeledRows) -> pd.DataFrame:
        """Return each row's `predicted` label and the network's `output` (the largest, of several)."""
        is_labeled = isinstance(rows, Table | Dataset)
        frame = self.encoder.align_columns(to_table(rows).features if is_labeled else rows)
        return self.answer_inputs(self.encoder.encode_inputs(frame, is_labeled)).set_axis(frame.index)

    def answer_inputs(self, x: np.ndarray) -> pd.DataFrame:
        """Do `answer` on encoded inputs."""
        outputs = self.network.forward(x).max(axis=1)
        if self.encoder.classes:
            predicted = pd.Index(self.encoder.classes)[self.network.predict(x, self.threshold)]
        else:
            predicted = outputs * self.encoder.target_scale + self.encoder.target_offset
        return pd.DataFrame({"predicted": predicted, "output": outputs})

    def compare(self, table: TableLike, label: str | None = None) -> pd.DataFrame:
        """Return each labeled row's `actual` and `predicted` label. `label` names a DataFrame's column."""
        table = _align_table(table, self.encoder, label or self.label, self.task)
        return pd.DataFrame({"actual": table.labels, "predicted": self.predict(table)})

    def __repr__(self) -> str:
        sizes = "-".join(map(str, self.network.sizes))
        classes = f" ({format_list(self.encoder.classes)})" if self.encoder.classes else ""
        return f"<{type(self).__name__}: a {sizes} network for {self.label}{classes}>"


class Classifier(Model):
    """Predicts a class from a row of categories and numbers. Create one with `fit` or `load`."""

    task = "classification"

    def accuracy(self, table: TableLike, *, label: str | None = None) -> float:
        """Return the share of the rows of `table` that it labels correctly."""
        answers = self.compare(table, label)
        return float(np.mean(answers["actual"].to_numpy() == answers["predicted"].to_numpy()))


class Regressor(Model):
    """Predicts a measurement through a scaled target and a linear output. Create one with `fit` or `load`."""

    task = "regression"

    def r2(self, table: TableLike, *, label: str | None = None) -> float:
        """Return the share of the labels' variance in `table` that it explains."""
        return compute_r2(self.compare(table, label))

    def rmse(self, table: TableLike, *, label: str | None = None) -> float:
        """Return the root mean squared error on `table`, in the label's unit."""
        return compute_rmse(self.compare(table, label))


def compute_rmse(answers: pd.DataFrame) -> float:
    return float(np.sqrt(np.mean((answers["actual"] - answers["predicted"]) ** 2)))


def compute_r2(answers: pd.DataFrame) -> float:
    variance = float(answers["actual"].var(ddof=0))
    return 1 - compute_rmse(answers) ** 2 / variance if variance else np.nan


def fit_models(config: EstimatorConfig, splits: Sequence[tuple[Table, TableLike | None]]) -> list[Model]:
    """Return a model for each pair of training rows, taken from `config.table`, and test rows."""
    table = config.table
    encoders = [Encoder.fit(rows, **config.encoding) for rows, _test in splits]
    trials = []
    for encoder, (rows, test) in zip(encoders, splits, strict=True):
        trial = config.create_trial(encoder.transform(rows))
        if penalties := config.list_penalties(len(rows)):
            trial = config.select_hyperparameters(trial, rows, penalties)
        if test is not None:
            test_rows = _align_table(test, encoder, table.labels.name, table.task)
            trial = replace(trial, test=encoder.transform(test_rows))
        trials.append(trial)
    runs = config.run_trials(trials)
    if diverged_count := sum(run.stop_reason == "diverged" for run in runs):
        message = _("Training diverged in {count} of {total} run(s): lower the rate.")
        warnings.warn(message.format(count=diverged_count, total=len(runs)), DivergenceWarning, stacklevel=3)
    model_class = Regressor if table.task == "regression" else Classifier
    layout = list(table.report.roles.values())
    models: list[Model] = []
    for encoder, run in zip(encoders, runs, strict=True):
        selected = {"epochs": run.trial.epochs, "penalty": run.trial.penalty} if penalties else {}
        content = (encoder, run.network, run.trial.threshold, table.labels.name, layout)
        models.append(model_class(*content, run, selected))
    return models


def _align_table(data: TableLike, encoder: Encoder, label: str, task: Task | None) -> Table:
    """Return labeled rows as a Table. A DataFrame's columns are read as the encoder's, not inferred anew."""
    return encoder.convert_frame(data, label) if isinstance(data, pd.DataFrame) else to_table(data, task=task)
