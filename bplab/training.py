"""One run of BP: its history, and the network at any epoch."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bplab.components.losses import CrossEntropy, Loss
from bplab.components.optimizers import Optimizer
from bplab.components.registry import get_loss, get_optimizer
from bplab.components.schedules import MAX_EPOCHS, Adaptive, Rate
from bplab.components.user_functions import bind_variables
from bplab.datasets.dataset import Dataset
from bplab.engine.backend import get_backend
from bplab.engine.epochs import DIVERGED, LOG_COLUMNS, ON_TARGET, Checkpoint, list_log_epochs
from bplab.engine.trainer import GroupTrainer, TrainingResult, append_checkpoint, create_first_checkpoint
from bplab.i18n import _
from bplab.network import Network
from bplab.utils.progress import create_progress_bar
from bplab.utils.validation import MAX_SEED, validate_float, validate_fraction, validate_int

if TYPE_CHECKING:
    import pandas as pd

PROGRESS_THRESHOLD_SECONDS = 0.1  # shorter work gets no progress bar
MAX_PARAMETER = 1e100


class DivergenceWarning(RuntimeWarning):
    """The error or the weights grew without bound, so the run stopped early."""


@dataclass(frozen=True)
class TrainingConfig:
    """The keywords of `train`, which describes them."""

    rate: Rate = 0.1
    epochs: int = 1000
    batch_size: int | None = 1
    loss: str | Loss = "squared"
    penalty: float = 0
    shuffle: bool = True
    seed: int = 0
    target_error: float | None = None
    test: Dataset | None = None
    threshold: float | None = None
    optimizer: Optimizer | None = None
    jit: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.rate, type) or not (callable(self.rate) or isinstance(self.rate, Adaptive)):
            validate_float("rate", self.rate, above=0)
        validate_int("epochs", self.epochs, 0, MAX_EPOCHS)
        validate_int("seed", self.seed, 0, MAX_SEED)
        validate_fraction("penalty", self.penalty)
        get_optimizer(self.optimizer)
        if self.batch_size is not None:
            validate_int("batch_size", self.batch_size, 1, 10**9)
        if self.target_error is not None and validate_float("target_error", self.target_error) < 0:
            message = _("An error is never negative: give a target_error above 0, got {value!r}.")
            raise ValueError(message.format(value=self.target_error))


@dataclass(frozen=True)
class TrialInputs:
    network: Network
    data: Dataset


@dataclass(frozen=True)
class Trial(TrainingConfig, TrialInputs):
    """The arguments of `train`, checked but not yet run."""

    def __post_init__(self) -> None:
        if not isinstance(self.network, Network):
            message = _("The first argument must be a bp.Network, got a {kind}.")
            raise ValueError(message.format(kind=type(self.network).__name__))
        super().__post_init__()
        vars(self)["rate"] = bind_variables(self.rate)  # `Run.at` calls a schedule again later
        self.network.decision_threshold(self.threshold)
        loss = get_loss(self.loss, self.network.output)
        self.network.check_data(self.data)
        self._check_range(self.data)
        if self.test is not None:
            self.network.check_data(self.test)
            if isinstance(loss, CrossEntropy):
                self._check_range(self.test)

    def _check_range(self, data: Dataset) -> None:
        low, high = self.network.output.range
        if data.labels is None and not low <= data.targets.min() <= data.targets.max() <= high:
            message = _(
                "A {output} output needs targets from {low:g} to {high:g}, got {smallest:g} to {largest:g}: "
                "use output=bp.Identity() with squared error, or rescale the targets."
            )
            extremes = {"smallest": data.targets.min(), "largest": data.targets.max()}
            raise ValueError(message.format(output=self.network.output.label, low=low, high=high, **extremes))

    def get_batch_size(self) -> int:
        """Return the number of samples in a full batch."""
        return min(int(self.batch_size or len(self.data)), len(self.data))

    def estimate_seconds(self, epochs: int) -> float:
        """Return a rough time for this many epochs."""
        size = len(self.network.parameters)
        nanoseconds = 100 + 0.5 * size if self.get_batch_size() < 8 else 10 + 0.2 * size  # for each sample
        sample_count = len(self.data) + len(self.test or ()) / 4 + 4
        return 1e-9 * nanoseconds * get_backend(self.jit).slowdown * sample_count * epochs


@dataclass(frozen=True, eq=False)
class Run:
    """What `train` returns. It never changes: `more` gives a new one."""

    trial: Trial
    _result: TrainingResult

    @property
    def stop_reason(self) -> str:
        """Why training ended: "epochs", "target_error" or "diverged"."""
        return {ON_TARGET: "target_error", DIVERGED: "diverged"}.get(self._result.status, "epochs")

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
        checkpoint = self._replay_to(validate_int("epoch", epoch, 0, self.epochs))
        return self.trial.network.with_parameters(checkpoint.state[0])

    def get_curve(self, column: str) -> np.ndarray:
        """Return the epochs of `history` beside one of its columns, (rows, 2), without building the table."""
        return self._result.log[:, [0, LOG_COLUMNS.index(column)]]

    def get_rate(self, epoch: int) -> float:
        """Return the rate of the epoch that follows this many finished ones."""
        log = self._result.log
        row = log[np.searchsorted(log[:, 0], validate_int("epoch", epoch, 0, self.epochs))]
        return float(row[1]) if row[0] == epoch else self._replay_to(epoch).rate

    def more(self, epochs: int, target_error: float | None = None) -> "Run":
        """Return the run as it would be had it been given this many more epochs from the start.

        So a run that has met its target stays where it is, unless it gets a lower `target_error` (0: none).
        """
        trial = replace(self.trial, epochs=self.epochs + validate_int("epochs", epochs, 0, MAX_EPOCHS))
        if target_error is not None:
            trial = replace(trial, target_error=target_error)
        is_met = self.stop_reason == "target_error" and self.scores["error"] < (trial.target_error or 0)
        if is_met or self.stop_reason == "diverged" or not epochs:
            return self
        new = train_single(trial, self._result.checkpoints[-1], trial.epochs)
        is_join_logged = self.epochs in list_log_epochs(0, trial.epochs)  # as one long run would decide
        log = np.concatenate([self._result.log[:-1], new.log if is_join_logged else new.log[1:]])
        checkpoints = list(self._result.checkpoints)
        for checkpoint in new.checkpoints[1:]:
            append_checkpoint(checkpoints, checkpoint)
        return warn_if_diverged(create_run(trial, TrainingResult(new.status, log, checkpoints)))

    def _replay_to(self, epoch: int) -> Checkpoint:
        start = next(checkpoint for checkpoint in self._result.checkpoints[::-1] if checkpoint.epoch <= epoch)
        if start.epoch == epoch:
            return start
        return train_single(replace(self.trial, test=None, target_error=None), start, epoch).checkpoints[-1]

    def _list_scores(self) -> list[str]:
        names = []
        for prefix, data in ("", self.trial.data), ("test_", self.trial.test):
            if data is not None:  # samples with targets and no classes have no accuracy
                names += [prefix + "error"] + ([] if data.labels is None else [prefix + "accuracy"])
        return names

    def __repr__(self) -> str:
        headings = {
            "epochs": _("<Run {shape}, {epochs:,} epochs: {scores}>"),
            "target_error": _("<Run {shape}, {epochs:,} epochs, target error met: {scores}>"),
            "diverged": _("<Run {shape}, {epochs:,} epochs, then diverged: {scores}>"),
        }
        labels = {
            "error": _("error {value:.3g}"),
            "accuracy": _(", accuracy {value:.1%}"),
            "test_error": _(", test error {value:.3g}"),
            "test_accuracy": _(", test accuracy {value:.1%}"),
        }
        scores = "".join(labels[name].format(value=value) for name, value in self.scores.items())
        shape = "-".join(map(str, self.trial.network.sizes))
        return headings[self.stop_reason].format(shape=shape, epochs=self.epochs, scores=scores)


def train(
    network: Network,
    data: Dataset,
    rate: Rate = Trial.rate,
    epochs: int = Trial.epochs,
    batch_size: int | None = Trial.batch_size,
    loss: str | Loss = Trial.loss,
    penalty: float = Trial.penalty,
    shuffle: bool = Trial.shuffle,
    seed: int = Trial.seed,
    target_error: float | None = None,
    test: Dataset | None = None,
    threshold: float | None = None,
    optimizer: Optimizer | None = None,
    jit: bool = Trial.jit,
) -> Run:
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
    """
    trial = Trial(**locals())
    return warn_if_diverged(create_run(trial, train_single(trial, None, epochs)))


def train_single(trial: Trial, start: Checkpoint | None, end: int) -> TrainingResult:
    """Train from `start`, which is None for epoch 0, to epoch `end`."""
    trainer = GroupTrainer([trial], start, end, cancelled=np.zeros(1))
    begin = trainer.job.begin
    if trial.estimate_seconds(end - begin) < PROGRESS_THRESHOLD_SECONDS:
        return trainer.run()[0]
    with create_progress_bar(_("Training"), end - begin, unit=" " + _("epochs")) as bar:
        return trainer.run(lambda epoch: bar.update(epoch - begin - bar.n))[0]


def create_run(trial: Trial, result: TrainingResult) -> Run:
    if result.status == DIVERGED and len(result.log) > 1:  # go back to the last logged epoch before that
        last = Run(trial, result)._replay_to(int(result.log[-2, 0]))
        earlier = [checkpoint for checkpoint in result.checkpoints if checkpoint.epoch < last.epoch]
        result = TrainingResult(DIVERGED, result.log[:-1], [*earlier, last])
    return Run(trial, result)


def warn_if_diverged(run: Run) -> Run:
    if run.stop_reason == "diverged":
        message = _("Training diverged after epoch {epoch:,}: lower the rate, or scale the inputs.")
        warnings.warn(message.format(epoch=run.epochs), DivergenceWarning, stacklevel=3)
    return run


class OptimizerState(NamedTuple):
    values: np.ndarray  # (state_size, parameter)
    update_count: int


def get_optimizer_state(run: Run, epoch: int) -> OptimizerState:
    """Return the optimizer's state after `epoch` epochs of `run`."""
    batch_count = ceil(len(run.trial.data) / run.trial.get_batch_size())
    return OptimizerState(run._replay_to(epoch).state[1:], int(epoch) * batch_count)


def take_step(trial: Trial, state: OptimizerState) -> tuple[Network, OptimizerState] | None:
    """Return the network and the state after one update on all of `trial.data`, or None if it overflows."""
    trial = replace(trial, batch_size=None)  # so that epochs count updates
    start = create_first_checkpoint(trial)
    start.state[1:] = state.values
    result = train_single(trial, start._replace(epoch=state.update_count), state.update_count + 1)
    end = result.checkpoints[-1]
    if not np.abs(end.state[0]).max() < MAX_PARAMETER:  # true for NaN too
        return None
    return trial.network.with_parameters(end.state[0]), OptimizerState(end.state[1:], end.epoch)
