"""Trains a group of networks of one shape: calls the kernels in short chunks, and takes checkpoints."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bplab.components.registry import get_optimizer
from bplab.components.schedules import Adaptive, compute_rates
from bplab.engine.backend import SCALAR, get_backend
from bplab.engine.epochs import RUNNING, Checkpoint, EpochJob, run_epochs

if TYPE_CHECKING:
    from bplab.training import Trial

CHUNK_SECONDS = 0.005  # between chunks, Python raises KeyboardInterrupt and takes checkpoints
MAX_CHUNK_EPOCHS = 2048


class TrainingResult(NamedTuple):
    status: int
    log: np.ndarray  # a row of LOG_COLUMNS for each logged epoch
    checkpoints: list[Checkpoint]  # from the first epoch to the last


def create_first_checkpoint(trial: "Trial") -> Checkpoint:
    rate = trial.rate
    state = np.zeros((1 + get_optimizer(trial.optimizer).state_size, len(trial.network.parameters)))
    state[0] = trial.network.parameters
    first_rate = rate.start if isinstance(rate, Adaptive) else np.nan if callable(rate) else rate
    return Checkpoint(0, state, first_rate, np.inf)


def append_checkpoint(checkpoints: list[Checkpoint], checkpoint: Checkpoint) -> None:
    """Append, or replace the last if it is too near the one before it. Large networks keep fewer."""
    growth = 1.03 if checkpoint.state.size <= 2**10 else 1.3 if checkpoint.state.size <= 2**17 else 10
    if len(checkpoints) > 1 and checkpoints[-1].epoch <= growth * checkpoints[-2].epoch:
        checkpoints.pop()
    checkpoints.append(checkpoint)


class GroupTrainer:
    """Trains `trials` to epoch `end`. Several need a batch size of 1, and settings that `EpochJob` shares."""

    def __init__(self, trials: Sequence["Trial"], start: Checkpoint | None, end: int, cancelled: np.ndarray):
        self.trials, self.cancelled = trials, cancelled
        self.starts = [start or create_first_checkpoint(trial) for trial in trials]
        backend = get_backend(trials[0].jit)
        epoch_seconds = trials[0].estimate_seconds(1) * max(1, len(trials) / 3)
        self.chunk_size = min(max(int(CHUNK_SECONDS / epoch_seconds), 1), MAX_CHUNK_EPOCHS)
        self.job = EpochJob(trials, self.starts, int(end), self.chunk_size, backend)
        self.run_epochs = backend.bind_kernel(run_epochs, self.job, SCALAR)

    def schedule_rates(self, first: int, last: int) -> None:
        epochs = range(first, min(last + 1, self.job.end))
        for rates, trial in zip(self.job.scheduled_rates, self.trials, strict=True):
            if callable(trial.rate):
                rates[: len(epochs)] = compute_rates(trial.rate, epochs)
                if last == self.job.end:  # only the history shows this rate, so a schedule need not have it
                    rates[len(epochs)] = 0
                    with suppress(ArithmeticError, LookupError, ValueError):
                        (rates[len(epochs)],) = compute_rates(trial.rate, range(last, last + 1))

    @np.errstate(all="ignore")
    def run(self, report_epoch: Callable[[int], object] | None = None) -> list[TrainingResult]:
        """Train to the end, once. The results mean nothing if `cancelled[0]` was set meanwhile."""
        job, first = self.job, self.job.begin
        checkpoints = [[start] for start in self.starts]
        results: dict[int, TrainingResult] = {}
        while len(results) < len(self.trials) and not self.cancelled[0]:
            last = min(max(first - 1, job.begin) + self.chunk_size, job.end)
            self.schedule_rates(first, last)
            self.run_epochs(first, last)
            epoch, log_length = job.counters.tolist()
            if epoch != job.log_epochs[log_length - 1]:  # a network that stops is logged at once
                log_length += 1
            for lane, status in enumerate(job.statuses.tolist()):
                if lane not in results:
                    values = job.state[:, :, lane].copy(), float(job.rates[lane]), job.error_limits[lane]
                    append_checkpoint(checkpoints[lane], Checkpoint(epoch, *values))
                    if status != RUNNING or epoch == job.end:
                        results[lane] = TrainingResult(status, job.log[lane, :log_length], checkpoints[lane])
            first = epoch + 1
            if report_epoch:
                report_epoch(epoch)
        return [results[lane] for lane in sorted(results)]
