"""Trains a group of networks of one shape: calls the kernels in short chunks, and takes checkpoints."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bplab.components.optimizers import Optimizer
from bplab.components.schedules import Adaptive, Rate, compute_rates
from bplab.engine import epochs
from bplab.engine.backend import SCALAR, Interpreter, get_backend
from bplab.engine.buffers import count_blocks
from bplab.engine.epochs import DIVERGENCE_FACTOR, EPOCH, LOG_COLUMNS, LOG_INDEX, RUNNING, Slicer
from bplab.engine.evaluation import choose_capacity
from bplab.engine.groups import Checkpoint, Member, Settings
from bplab.engine.kernels import acquire_kernels, release_kernels

LOG_DIGITS = 4  # log every epoch to 10,000, every tenth to 100,000, and so on: memory stays all but flat
CHUNK_SECONDS = 0.005  # between chunks, Python raises KeyboardInterrupt and takes checkpoints
SLICE_SECONDS = 0.05  # a longer epoch is cut into slices
MAX_CHUNK_EPOCHS = 2048


@dataclass(frozen=True)
class Result:
    status: int
    log: np.ndarray  # a row of LOG_COLUMNS for each logged epoch
    checkpoints: list[Checkpoint]  # from the first epoch to the last


def create_first_checkpoint(parameters: np.ndarray, optimizer: Optimizer, rate: Rate) -> Checkpoint:
    state = np.zeros((1 + optimizer.state_size, len(parameters)))
    state[0] = parameters
    first_rate = rate.start if isinstance(rate, Adaptive) else np.nan if callable(rate) else rate
    return Checkpoint(0, state, first_rate, np.inf, DIVERGENCE_FACTOR * (1 + np.abs(parameters).max()))


def choose_checkpoint_growth(checkpoint: Checkpoint) -> float:
    """Return the least ratio of one checkpoint's epoch to the previous one's. Large networks keep fewer."""
    return 1.03 if checkpoint.state.size <= 2**10 else 1.3 if checkpoint.state.size <= 2**17 else 10


def thin_checkpoints(checkpoints: list[Checkpoint]) -> list[Checkpoint]:
    """Return the first, the last, and those between them that are far enough apart."""
    kept, growth = checkpoints[:1], choose_checkpoint_growth(checkpoints[0])
    for checkpoint in checkpoints[1:-1]:
        if checkpoint.epoch > growth * kept[-1].epoch:
            kept.append(checkpoint)
    return [*kept, checkpoints[-1]]


@lru_cache(maxsize=16)
def list_log_epochs(begin: int, end: int) -> np.ndarray:
    """Return `begin`, `end`, and the epochs between them that have at most LOG_DIGITS significant digits."""
    parts = [np.array([begin])]
    for power in range(len(str(end))):
        step = 10**power
        low = max(begin // step + 1, 10 ** (LOG_DIGITS - 1) if power else 0)
        parts.append(step * np.arange(low, min(-(-end // step), 10**LOG_DIGITS)))
    return np.concatenate([*parts, [end]] if end > begin else parts).astype(np.int64)


def estimate_seconds(settings: Settings, parameter_count: int, epoch_count: int = 1) -> float:
    """Return a rough time for one network's epochs."""
    per_sample = (100 + 0.5 * parameter_count) if settings.batch_size < 8 else (10 + 0.2 * parameter_count)
    sample_count = settings.sample_count + settings.test_count / 4 + 4
    return 1e-9 * get_backend(settings.jit).slowdown * per_sample * sample_count * epoch_count


class Trainer:
    """Trains `members` from their common epoch to `end`. More than one needs a batch size of 1."""

    def __init__(self, settings: Settings, members: Sequence[Member], end: int, cancelled: np.ndarray):
        self.settings, self.members, self.kernels = settings, members, acquire_kernels(settings, members)
        count, parameter_count = len(members), members[0].start.state.shape[1]
        self.epoch_seconds = estimate_seconds(settings, parameter_count) * (1 if count == 1 else count / 3)
        self.chunk_size = min(max(int(CHUNK_SECONDS / self.epoch_seconds), 1), MAX_CHUNK_EPOCHS)
        self.job = self.create_job(members[0].start.epoch, end, cancelled)
        runner = self.kernels.backend if self.epoch_seconds < SLICE_SECONDS else Interpreter()
        self.run_epochs = runner.bind_kernel(epochs.run_epochs, self.job, SCALAR)

    def create_job(self, begin: int, end: int, cancelled: np.ndarray) -> epochs.EpochJob:
        settings, members, kernels = self.settings, self.members, self.kernels
        m, count, batch_size = settings.sample_count, len(members), settings.batch_size
        # Slices end where a pass or a batch would, so that they do not change the order of any sum.
        slice_size = int(m * SLICE_SECONDS / self.epoch_seconds)
        pass_size = choose_capacity(settings.model.sizes) * kernels.backend.sample_lanes
        passes = Slicer(kernels.evaluator.run_pass, (slice_size // pass_size + 1) * pass_size, cancelled)
        train = kernels.train_on_samples
        if 1 < batch_size < m:
            batch_job = epochs.BatchJob(passes, kernels.run_update, batch_size, count_blocks(m, batch_size))
            runner = kernels.backend if batch_size <= slice_size else Interpreter()
            train = runner.bind_kernel(epochs.train_on_batches, batch_job, SCALAR)
        adaptive = [member.rate if isinstance(member.rate, Adaptive) else None for member in members]
        log_epochs = list_log_epochs(begin, end)
        return epochs.EpochJob(
            passes=passes,
            training=Slicer(train, (slice_size // batch_size + 1) * batch_size, cancelled),
            run_update=kernels.run_update,
            shuffle_orders=kernels.shuffle_orders,
            copy_state=kernels.copy_state,
            sample_count=m,
            test_count=settings.test_count,
            is_accumulated=settings.is_accumulated,
            is_shuffled=settings.shuffle,
            target_error=settings.target_error,
            begin=begin,
            end=end,
            counters=np.zeros(2, np.int64),
            unbounded_count=kernels.unbounded_count,
            scores=kernels.evaluator.scores[:, 0],
            log_epochs=log_epochs,
            log=np.empty((count, len(log_epochs), len(LOG_COLUMNS) - (0 if settings.test_count else 2))),
            statuses=np.zeros(count, np.int64),
            sample_starts=kernels.sample_starts,
            test_starts=kernels.test_starts,
            rates=kernels.rates[0],
            scheduled_rates=np.full((count, min(self.chunk_size, end - begin) + 1), np.nan),
            grow=np.array([rate.grow if rate else 0 for rate in adaptive], float),
            shrink=np.array([rate.shrink if rate else 0 for rate in adaptive], float),
            errors=np.zeros(count),
            error_limits=np.array([member.start.error_limit for member in members]),
        )

    def schedule_rates(self, first: int, last: int) -> None:
        job, used = self.job, range(first, min(last + 1, self.job.end))
        computed: dict[int, list[float] | np.ndarray] = {}
        for rates, member in zip(job.scheduled_rates, self.members, strict=True):
            if callable(member.rate):
                if id(member.rate) not in computed:
                    computed[id(member.rate)] = compute_rates(member.rate, used)
                rates[: len(used)] = computed[id(member.rate)]
                if last == job.end:  # only the history shows this rate, so a schedule need not reach so far
                    rates[len(used)] = 0
                    with suppress(ArithmeticError, LookupError, ValueError):
                        (rates[len(used)],) = compute_rates(member.rate, range(last, last + 1))

    def take_checkpoint(self, lane: int, epoch: int) -> Checkpoint:
        limits = float(self.job.error_limits[lane]), self.members[lane].start.weight_limit
        return Checkpoint(epoch, self.kernels.state[:, :, lane].copy(), float(self.job.rates[lane]), *limits)

    @np.errstate(all="ignore")
    def run(self, report_epoch: Callable[[int], object] | None = None) -> list[Result]:
        """Train to the end, once. The results mean nothing if `cancelled[0]` was set meanwhile."""
        job, growth = self.job, choose_checkpoint_growth(self.members[0].start)
        checkpoints = [[member.start] for member in self.members]
        results: dict[int, Result] = {}
        first, kept_epoch = job.begin, job.begin
        while len(results) < len(self.members) and not job.passes.cancelled[0]:
            last = min(first + self.chunk_size - (first > job.begin), job.end)
            self.schedule_rates(first, last)
            self.run_epochs(first, last)
            epoch, log_length = int(job.counters[EPOCH]), int(job.counters[LOG_INDEX])
            log_length += epoch != job.log_epochs[log_length - 1]  # a network that stops is logged at once
            is_kept = epoch > growth * kept_epoch
            for lane, status in enumerate(job.statuses.tolist()):
                has_ended = status != RUNNING or epoch == job.end
                if lane not in results and (is_kept or has_ended):
                    checkpoints[lane].append(self.take_checkpoint(lane, epoch))
                    if has_ended:
                        results[lane] = Result(status, job.log[lane, :log_length], checkpoints[lane])
            first, kept_epoch = epoch + 1, epoch if is_kept else kept_epoch
            if report_epoch:
                report_epoch(epoch)
        release_kernels(self.kernels)
        return [results[lane] for lane in sorted(results)]
