"""The hyperparameters for a table: the user's keywords, defaults, and the cross-validated ones."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from bplab.components.activations import Activation, Identity, Logistic, ReLU, Softmax
from bplab.components.initializers import Uniform, Xavier
from bplab.components.optimizers import Adam, Momentum
from bplab.components.schedules import MAX_EPOCHS, Annealed, Linear
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.sweeps import run_all
from bplab.tables.splits import assign_folds
from bplab.tables.table import Table, check_labels
from bplab.training import Run, TrainingConfig, Trial
from bplab.utils.validation import validate_int

NETWORK_KEYWORDS = ["units", "activation", "output", "init"]
ENCODING_KEYWORDS = {"words", "scale"}
KEYWORDS = {*NETWORK_KEYWORDS, *ENCODING_KEYWORDS, *(field.name for field in fields(TrainingConfig))}
STOPPING_KEYWORDS = {"epochs", "penalty", "target_error"}
TUNED_KEYWORDS = {"activation", "output", "init", "rate", "batch_size", "loss", "optimizer"}
MIN_SELECTION_ROWS = {"classification": 51, "regression": 16}  # fewer rows leave too few to validate on
SCALED_PENALTIES = [0.005, 0.2, 1, 3]  # the penalties to try, times the row count
MAX_SMALL_TABLE_ROWS = 2_500  # a larger table trains with Adam on mini-batches, on a budget of samples
BATCH_SAMPLE_COUNT = 300_000
MIN_BATCH_EPOCHS = 6
BATCH_SCALED_PENALTIES = [1.0, 30.0]
INNER_FOLD_COUNT = 4
MIN_VALIDATION_ROWS = 300  # if one fold has this many rows, the other folds are not tried
MISCLASSIFICATION_WEIGHT = 2  # the error alone rises while the accuracy still improves
SMOOTHING_EPOCHS = 5
TOLERANCE = 0.02
MAX_RATE_HALVINGS = 10


class EstimatorConfig:
    """The user's `settings` for `table`, and the set of defaults that they leave in force."""

    def __init__(self, table: Table, settings: dict[str, Any]):
        if unknown := settings.keys() - KEYWORDS:
            message = _(
                "Unknown setting {names}: see help(bp.Classifier.fit) for units, or help(bp.read_table)."
            )
            raise ValueError(message.format(names=", ".join(unknown)))
        check_labels(table)
        self.table = table
        self.encoding = {name: settings[name] for name in settings.keys() & ENCODING_KEYWORDS}
        # None stands for the default, except for batch_size, where it means accumulated BP.
        self.explicit = {
            name: value
            for name, value in settings.items()
            if name not in self.encoding and (value != 1 if name == "batch_size" else value is not None)
        }
        has_stopping_rule = bool(STOPPING_KEYWORDS & self.explicit.keys())
        self.is_selecting = len(table) >= MIN_SELECTION_ROWS[table.task] and not has_stopping_rule
        self.is_customized = bool(TUNED_KEYWORDS & self.explicit.keys())
        self.is_tuned = self.is_selecting and not self.is_customized  # those defaults work only as a whole
        is_large = len(table) > MAX_SMALL_TABLE_ROWS
        self.uses_batches = self.is_tuned and is_large and "batch_size" not in settings

    def list_penalties(self, row_count: int) -> list[float]:
        """Return the penalties to compare on `row_count` rows of the table, or none without selection."""
        scaled_penalties = SCALED_PENALTIES[1::2] if row_count >= 10_000 else SCALED_PENALTIES
        if self.uses_batches:  # the fewest epochs leave no time to overfit
            is_brief = len(self.table) * MIN_BATCH_EPOCHS >= BATCH_SAMPLE_COUNT
            scaled_penalties = [] if is_brief else BATCH_SCALED_PENALTIES
        penalties = [_round_to_one_digit(scaled / max(row_count, 300)) for scaled in scaled_penalties]
        return penalties if self.is_selecting else []

    def create_trial(self, data: Dataset) -> Trial:
        """Return the trial that trains on `data`, which encodes the table or a part of it."""
        class_count = len(self.table.classes)
        is_softmax = isinstance(self.explicit.get("output"), Softmax)
        settings: dict[str, Any] = {  # the book's network and standard BP, for about a million steps
            "units": max(8, 2 * class_count),
            "activation": Logistic(),
            "output": Logistic(),
            "init": Uniform(-0.5, 0.5),
            "loss": "cross-entropy" if is_softmax else "squared",
            "rate": 0.1 * self._get_rate_factor(),
            "epochs": int(np.clip(1_000_000 / len(self.table) / max(1, data.x.shape[1] / 100), 5, 1000)),
        }
        if self.is_tuned or self.table.task == "regression":  # the book's rate makes a linear output diverge
            settings |= self._get_tuned_defaults(data, settings["epochs"])
        if self.uses_batches:
            settings |= self._get_batch_defaults(data)
        settings |= self.explicit
        units, activation, output, init = map(settings.pop, NETWORK_KEYWORDS)
        hidden_sizes = np.ravel(units).tolist()
        output_count = max(1, class_count) if class_count > 2 or is_softmax else 1
        sizes = [data.x.shape[1], *([] if hidden_sizes == [0] else hidden_sizes), output_count]
        return Trial(Network(sizes, activation, output, init, settings.get("seed", 0)), data, **settings)

    def select_hyperparameters(self, trial: Trial, table: Table, penalties: list[float]) -> Trial:
        """Return `trial` on `table` with the one of `penalties`, and up to its epochs, that validate best."""
        folds = assign_folds(table, INNER_FOLD_COUNT, trial.seed)
        # The engine trains networks together only on equal row counts, so up to three rows are left out.
        fold_size = len(table) // INNER_FOLD_COUNT
        rows = np.array([np.flatnonzero(folds == fold)[:fold_size] for fold in range(INNER_FOLD_COUNT)])
        splits = [
            (trial.data[np.sort(np.delete(rows, fold, axis=0), axis=None)], trial.data[rows[fold]])
            for fold in range(1 if fold_size >= MIN_VALIDATION_ROWS else INNER_FOLD_COUNT)
        ]
        trials = [replace(trial, data=data, test=test, penalty=p) for p in penalties for data, test in splits]
        runs = self.run_trials(trials)
        costs = np.reshape(list(map(_compute_costs, runs)), (len(penalties), len(splits), -1)).mean(axis=1)
        best = int(costs.min(axis=1).argmin())
        # Of the nearly best epochs, take the last, whose weights vary least under a falling rate.
        epochs = np.flatnonzero(costs[best] <= (1 + TOLERANCE) * costs[best].min())[-1] + 1
        rate = runs[best * len(splits)].trial.rate
        return replace(trial, rate=rate, penalty=penalties[best], epochs=int(epochs))

    def run_trials(self, trials: list[Trial]) -> list[Run]:
        """Run `trials`. Unless the user set the rate, repeat an annealed run that diverges at half of it."""
        runs = run_all(trials)
        for _attempt in range(0 if "rate" in self.explicit else MAX_RATE_HALVINGS):
            retries = {
                index: replace(run.trial, rate=replace(rate, start=rate.start / 2))
                for index, run in enumerate(runs)
                if run.stop_reason == "diverged" and isinstance(rate := run.trial.rate, Annealed)
            }
            if not retries:
                break
            for index, run in zip(retries, run_all(list(retries.values())), strict=True):
                runs[index] = run
        return runs

    def _get_tuned_defaults(self, data: Dataset, textbook_epochs: int) -> dict[str, Any]:
        """Return the settings that benchmarks/accuracy.py measures."""
        row_count = len(self.table)
        epochs = min(max(100, 20_000 / row_count), 4000 / np.sqrt(row_count))
        epochs = max(10, int(epochs / np.sqrt(max(1, data.x.shape[1] / 40))))
        epochs = self.explicit.get("epochs", textbook_epochs if self.is_customized else epochs)
        decay_epochs = max(1, validate_int("epochs", epochs, 0, MAX_EPOCHS) // 12)
        # A step changes a net input by the rate times the squared length of x, so a long x needs less.
        squared_length = np.einsum("ij,ij", data.x, data.x) / len(data) + 1
        if self.table.task == "regression":
            output: Activation = Identity()
            rate = min(0.03, 0.5 / squared_length)
        else:
            output = Softmax() if len(self.table.classes) > 2 else Logistic()
            rate = min(0.05, 3 / squared_length)
        settings = {"output": output, "loss": "cross-entropy" if self.table.classes else "squared"}
        schedule = Annealed(_round_to_one_digit(rate) * self._get_rate_factor(), decay_epochs)
        hidden = {"units": 32 if row_count <= MAX_SMALL_TABLE_ROWS else 64, "activation": ReLU()}
        return {**hidden, **settings, "init": Xavier(), "epochs": epochs, "rate": schedule}

    def _get_batch_defaults(self, data: Dataset) -> dict[str, Any]:
        """Return the settings that replace the tuned ones on a large table."""
        epochs = max(MIN_BATCH_EPOCHS, round(BATCH_SAMPLE_COUNT / len(self.table)))
        # Adam moves each weight by about the rate, and so a net input by up to the rate times the sum of |x|.
        rate = _round_to_one_digit(min(0.02, 0.5 / (np.abs(data.x).sum() / len(data) + 1)))
        schedule = Linear(rate, _round_to_one_digit(rate / 40), epochs)
        penalty = _round_to_one_digit(BATCH_SCALED_PENALTIES[0] / len(data))
        return {"optimizer": Adam(), "batch_size": 64, "epochs": epochs, "rate": schedule, "penalty": penalty}

    def _get_rate_factor(self) -> float:
        """Return the factor on the default rate that keeps an optimizer's steps as long as plain BP's."""
        optimizer = self.explicit.get("optimizer")
        if isinstance(optimizer, Momentum):
            return 1 - optimizer.beta
        return 0.1 if isinstance(optimizer, Adam) else 1


def _compute_costs(run: Run) -> np.ndarray:
    """Return the smoothed validation cost after each epoch from 1. It is infinite after a divergence."""
    history = run.history
    values = history["test_error"].to_numpy()
    if "test_accuracy" in history:
        values = values + MISCLASSIFICATION_WEIGHT * (1 - history["test_accuracy"].to_numpy())
    costs = np.full(run.trial.epochs, np.inf)
    costs[: run.epochs] = np.nan_to_num(values[1:], nan=np.inf)
    padded = np.pad(costs, SMOOTHING_EPOCHS // 2, mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, SMOOTHING_EPOCHS).mean(axis=1)


def _round_to_one_digit(value: float) -> float:
    return float(f"{value:.1g}")
