"""One run of BP: its history, and the network at any epoch."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from inspect import signature
from typing import TYPE_CHECKING, NamedTuple, ParamSpec

import numpy as np

from bplab.components.closures import bind_variables
from bplab.components.losses import CrossEntropy, Loss
from bplab.components.optimizers import Optimizer
from bplab.components.registry import get_loss, get_optimizer
from bplab.components.schedules import MAX_EPOCHS, Adaptive, Rate
from bplab.datasets.dataset import Dataset
from bplab.engine.buffers import count_blocks
from bplab.engine.epochs import DIVERGED, LOG_COLUMNS, ON_TARGET
from bplab.engine.groups import Checkpoint, Member, Settings
from bplab.engine.trainer import (
    Result,
    Trainer,
    create_first_checkpoint,
    estimate_seconds,
    list_log_epochs,
    thin_checkpoints,
)
from bplab.i18n import _
from bplab.network import Network
from bplab.utils.progress import create_progress_bar
from bplab.utils.validation import MAX_SEED, validate_float, validate_fraction, validate_int

if TYPE_CHECKING:
    import pandas as pd

BRIEF_SECONDS = 0.1  # work that needs no progress bar
MAX_PARAMETER = 1e100
STOP_REASONS = {ON_TARGET: "target_error", DIVERGED: "diverged"}
Parameters = ParamSpec("Parameters")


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
class Problem:
    network: Network
    data: Dataset


@dataclass(frozen=True)
class Trial(TrainingConfig, Problem):
    """The arguments of `train`, checked but not yet run."""

    def __post_init__(self) -> None:
        if not isinstance(self.network, Network):
            message = _("The first argument must be a bp.Network, got a {kind}.")
            raise ValueError(message.format(kind=type(self.network).__name__))
        super().__post_init__()
        vars(self)["rate"] = bind_variables(self.rate)  # `Run.at` calls a schedule again later
        self.network.decision_threshold(self.threshold)
        is_cross_entropy = isinstance(get_loss(self.loss, self.network.output), CrossEntropy)
        self._check_targets(self.data, must_be_reachable=True)
        if self.test is not None:
            self._check_targets(self.test, must_be_reachable=is_cross_entropy)

    def _check_targets(self, data: Dataset, must_be_reachable: bool) -> None:
        self.network.check_data(data)
        if data.labels is None and must_be_reachable:
            (low, high), smallest, largest = self.network.output.range, data.targets.min(), data.targets.max()
            if smallest < low or largest > high:
                message = _(
                    "A {output} output needs targets from {low:g} to {high:g}, "
                    "got {smallest:g} to {largest:g}: "
                    "use output=bp.Identity() with squared error, or rescale the targets."
                )
                details = {"output": self.network.output.label, "smallest": smallest, "largest": largest}
                raise ValueError(message.format(low=low, high=high, **details))

    def estimate_seconds(self, epochs: int) -> float:
        """Return a rough time for this many epochs."""
        return estimate_seconds(self.settings, len(self.network.parameters), epochs + 1)

    @cached_property
    def settings(self) -> Settings:
        """The part that trials must share for the engine to train them together."""
        return Settings(
            model=self.network.get_model(self.loss),
            optimizer=get_optimizer(self.optimizer),
            sample_count=len(self.data),
            test_count=0 if self.test is None else len(self.test),
            batch_size=min(int(self.batch_size or len(self.data)), len(self.data)),
            has_penalty=bool(self.penalty),
            shuffle=bool(self.shuffle),
            target_error=float(self.target_error or 0),
            threshold=self.network.decision_threshold(self.threshold),
            jit=bool(self.jit),
        )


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


class OptimizerState(NamedTuple):
    values: np.ndarray  # (state_size, parameter)
    update_count: int


def get_optimizer_state(run: Run, epoch: int) -> OptimizerState:
    """Return the optimizer's state after `epoch` epochs of `run`."""
    batch_count = count_blocks(len(run.trial.data), run.trial.settings.batch_size)
    return OptimizerState(replay_to(run.trial, run._result, epoch).state[1:], epoch * batch_count)


def take_step(trial: Trial, state: OptimizerState) -> tuple[Network, OptimizerState] | None:
    """Return the network and the state after one update on all of `trial.data`, or None if it overflows."""
    trial = replace(trial, batch_size=None)  # so that epochs count updates
    start = create_first_checkpoint(trial.network.parameters, trial.settings.optimizer, trial.rate)
    start.state[1:] = state.values
    result = train_alone(trial, start._replace(epoch=state.update_count), state.update_count + 1)
    end = result.checkpoints[-1]
    if not np.abs(end.state[0]).max() < MAX_PARAMETER:  # true for NaN too
        return None
    return trial.network.with_parameters(end.state[0]), OptimizerState(end.state[1:], end.epoch)
