"""One run of BP: its history, and the network at any epoch."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from inspect import signature
from typing import TYPE_CHECKING, ParamSpec

import numpy as np

from bplab.components.schedules import MAX_EPOCHS, Adaptive
from bplab.config import Trial
from bplab.engine.epochs import DIVERGED, LOG_COLUMNS, ON_TARGET
from bplab.engine.groups import Checkpoint, Member
from bplab.engine.trainer import (
    Result,
    Trainer,
    create_first_checkpoint,
    list_log_epochs,
    thin_checkpoints,
)
from bplab.i18n import _
from bplab.network import Network
from bplab.utils.progress import create_progress_bar
from bplab.utils.validation import validate_int

if TYPE_CHECKING:
    import pandas as pd

BRIEF_SECONDS = 0.1  # work that needs no progress bar
STOP_REASONS = {ON_TARGET: "target_error", DIVERGED: "diverged"}
Parameters = ParamSpec("Parameters")


class DivergenceWarning(RuntimeWarning):
    """The error or the weights grew without bound, so the run stopped early."""


@dataclass(frozen=True, eq=False)
class Run:
    """What `train` returns. It never changes: `more` gives a new one."""

    trial: Trial
    _result: Result

    @property
    def stop_reason(self) -> str:
        """Why training ended: "epochs", "target_error" or "diverged"."""
        return STOP_REASONS.get(self._result.status, "epochs")

    @property
    def epochs(self) -> int:
        """How many epochs were run."""
        return self._result.checkpoints[-1].epoch

    @cached_property
    def network(self) -> Network:
        """The trained network. If the run diverged, the last one that had not."""
        return self.trial.network.with_parameters(self._result.checkpoints[-1].state[0])

    @cached_property
    def history(self) -> "pd.DataFrame":
        """A row for each epoch from 0 to 10,000, then for every tenth up to 100,000, and so on.

        `error` is E of formula 5.16 after that many epochs, and `rate` is the rate for the next epoch.
        """
        import pandas as pd  # here, since it takes longer to import than most runs take to train

        log = self._result.log
        columns = {name: log[:, LOG_COLUMNS.index(name)].copy() for name in ["rate", *self._list_scores()]}
        return pd.DataFrame({"epoch": log[:, 0].astype(np.int64), **columns}, copy=False)

    @property
    def scores(self) -> dict[str, float]:
        """The final error and accuracy, on the training samples and on any test samples."""
        last_row = self._result.log[-1].tolist()
        return {name: last_row[LOG_COLUMNS.index(name)] for name in self._list_scores()}

    @property
    def best_epoch(self) -> int:
        """The epoch with the lowest error on the `test` samples: where early stopping would stop."""
        if self.trial.test is None:
            raise ValueError(_("Early stopping watches samples that are not trained on: train with test=."))
        return int(self.history["epoch"][self.history["test_error"].idxmin()])

    def at(self, epoch: int) -> Network:
        """Return the network after this many epochs, replayed from the nearest checkpoint."""
        if validate_int("epoch", epoch, 0, self.epochs) == self.epochs:
            return self.network
        return self.trial.network.with_parameters(replay_to(self.trial, self._result, int(epoch)).state[0])

    def get_curve(self, column: str) -> np.ndarray:
        """Return the epochs of `history` beside one of its columns, (rows, 2), without building the table."""
        return self._result.log[:, [0, LOG_COLUMNS.index(column)]]

    def get_rate(self, epoch: int) -> float:
        """Return the rate of the epoch that follows this many finished ones."""
        log, rate = self._result.log, self.trial.rate
        row = log[np.searchsorted(log[:, 0], validate_int("epoch", epoch, 0, self.epochs))]
        if row[0] == epoch:
            return float(row[1])
        if isinstance(rate, Adaptive):
            return replay_to(self.trial, self._result, int(epoch)).rate
        return float(rate(epoch) if callable(rate) else rate)

    def more(self, epochs: int, target_error: float | None = None) -> "Run":
        """Return the run as it would be had it been given this many more epochs from the start.

        So a run that has met its target stays where it is, unless it gets a lower `target_error` (0: none).
        """
        trial = replace(self.trial, epochs=self.epochs + validate_int("epochs", epochs, 0, MAX_EPOCHS))
        if target_error is not None:
            trial = replace(trial, target_error=target_error)
        is_met = self.stop_reason == "target_error" and self.scores["error"] < trial.settings.target_error
        if is_met or self.stop_reason == "diverged" or not epochs:
            return self
        old, new = self._result, train_alone(trial, self._result.checkpoints[-1], trial.epochs)
        is_join_logged = self.epochs in list_log_epochs(0, trial.epochs)  # as one long run would decide
        log = np.concatenate([old.log[:-1], new.log if is_join_logged else new.log[1:]])
        checkpoints = thin_checkpoints(old.checkpoints + new.checkpoints[1:])
        return warn_if_diverged(create_run(trial, Result(new.status, log, checkpoints)), stack_level=3)

    def _list_scores(self) -> list[str]:
        """Samples with targets and no classes have no accuracy."""
        parts = [
            (prefix, data) for prefix, data in [("", self.trial.data), ("test_", self.trial.test)] if data
        ]
        return [
            prefix + name
            for prefix, data in parts
            for name in ("error", "accuracy")[: 1 + (data.labels is not None)]
        ]

    def __repr__(self) -> str:
        ending = {"epochs": "", "target_error": ", target error met", "diverged": ", then diverged"}
        scores = ", ".join(
            f"{name.replace('_', ' ')} {value:{'.1%' if 'accuracy' in name else '.3g'}}"
            for name, value in self.scores.items()
        )
        shape = "-".join(map(str, self.trial.network.sizes))
        return f"<Run {shape}, {self.epochs:,} epochs{ending[self.stop_reason]}: {scores}>"


def take_arguments_of(
    create_trial: Callable[Parameters, Trial],
) -> Callable[[Callable[[Trial], Run]], Callable[Parameters, Run]]:
    """Give a function of one Trial that class's own signature, for callers, help and completion."""

    def wrap_function(function: Callable[[Trial], Run]) -> Callable[Parameters, Run]:
        @wraps(function)
        def wrapper(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Run:
            return function(create_trial(*arguments, **keywords))

        wrapper.__signature__ = signature(create_trial).replace(return_annotation=Run)  # type: ignore[attr-defined]
        del wrapper.__wrapped__
        return wrapper

    return wrap_function


@take_arguments_of(Trial)
def train(trial: Trial) -> Run:
    """Train a copy of a network by BP. The data is used as it is, never scaled.

    Parameters
    ----------
    network : Network
    data : Dataset
    rate : float, Annealed, Linear, Adaptive, or a function of the finished epoch count
        The learning rate η.
    epochs : int
        The most that are run.
    batch_size : int or None
        1 is standard BP, None accumulated BP, n a mini-batch. A step uses its batch's mean gradient.
    loss : "squared", "cross-entropy" or a Loss
    penalty : float
        1 - λ of formula 5.17: the share of the error that goes to the squared weights and thresholds.
    shuffle, seed : bool, int
        Whether each epoch takes the samples in a new order, and which orders.
    target_error : float, optional
        Stop after the first epoch that brings E of formula 5.16 below this.
    test : Dataset, optional
        Samples to score as training goes, and never to learn from.
    threshold : float, optional
        The decision threshold for the accuracies in the history.
    optimizer : Momentum, Adam or an Optimizer, optional
        The default is the book's plain gradient descent.
    jit : bool
        False runs `backprop.py` in the interpreter: thousands of times slower, but breakpoints work.

    Returns
    -------
    Run
    """
    return warn_if_diverged(create_run(trial, train_alone(trial, None, trial.epochs)), stack_level=4)


def create_trainer(
    trials: Sequence[Trial], start: Checkpoint | None, end: int, cancelled: np.ndarray
) -> Trainer:
    """Return the trainer for trials with equal `settings`. `start` is None for epoch 0."""
    settings, network = trials[0].settings, trials[0].network
    datasets = dict.fromkeys(
        data for trial in trials for data in (trial.data, trial.test) if data is not None
    )
    samples = {data: network.get_samples(data) for data in datasets}
    members = [
        Member(
            start or create_first_checkpoint(trial.network.parameters, settings.optimizer, trial.rate),
            samples[trial.data],
            None if trial.test is None else samples[trial.test],
            trial.rate,
            trial.penalty,
            trial.seed,
        )
        for trial in trials
    ]
    return Trainer(settings, members, int(end), cancelled)


def train_alone(trial: Trial, start: Checkpoint | None, end: int) -> Result:
    trainer, begin = create_trainer([trial], start, end, np.zeros(1, np.int64)), start.epoch if start else 0
    if trial.estimate_seconds(end - begin) < BRIEF_SECONDS:
        return trainer.run()[0]
    with create_progress_bar(_("Training"), end - begin, unit=" " + _("epochs")) as bar:
        return trainer.run(lambda epoch: bar.update(epoch - begin - bar.n))[0]


def create_run(trial: Trial, result: Result) -> Run:
    if result.status == DIVERGED and len(result.log) > 1:  # go back to the last logged epoch before that
        last = replay_to(trial, result, int(result.log[-2, 0]))
        earlier = [checkpoint for checkpoint in result.checkpoints if checkpoint.epoch < last.epoch]
        result = Result(DIVERGED, result.log[:-1], [*earlier, last])
    return Run(trial, result)


def replay_to(trial: Trial, result: Result, epoch: int) -> Checkpoint:
    start = next(checkpoint for checkpoint in reversed(result.checkpoints) if checkpoint.epoch <= epoch)
    if start.epoch == epoch:
        return start
    return train_alone(replace(trial, test=None, target_error=None), start, epoch).checkpoints[-1]


def warn_if_diverged(run: Run, stack_level: int) -> Run:
    if run.stop_reason == "diverged":
        message = _("Training diverged after epoch {epoch:,}: lower the rate, or scale the inputs.")
        warnings.warn(message.format(epoch=run.epochs), DivergenceWarning, stacklevel=stack_level)
    return run
