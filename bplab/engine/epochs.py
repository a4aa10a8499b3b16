"""The loop over epochs: shuffle, train, score, and decide whether to stop."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import int64, uint64

from bplab.backprop import Descent
from bplab.components.registry import get_optimizer
from bplab.components.schedules import Adaptive
from bplab.engine import passes
from bplab.engine.backend import BY_NETWORK, BY_PARAMETER, BY_SAMPLE, BY_UNIT, SCALAR, Backend
from bplab.engine.buffers import allocate_aligned, create_rows
from bplab.engine.passes import CORRECT, ERROR, GATHER, LEARN, SCORE, UNBOUNDED, PassJob
from bplab.simd import simd_range, simd_sum

if TYPE_CHECKING:
    from bplab.training import Trial

RUNNING, ON_TARGET, DIVERGED = range(3)
DIVERGENCE_FACTOR = 1e12  # a run has diverged when its error or its largest weight has grown by this
UNDO_FACTOR = 2.0  # an adaptive rate undoes an epoch that multiplies the error by more than this
LOG_COLUMNS = ("epoch", "rate", "error", "accuracy", "test_error", "test_accuracy")
LOG_DIGITS = 4  # log every epoch to 10,000, every tenth to 100,000, and so on: memory stays all but flat
EPOCH, LOG_INDEX = range(2)  # indices of `counters`
SELECT, SAVE, RESTORE = range(3)  # actions of `copy_state`


class Checkpoint(NamedTuple):
    """All that training needs to go on from an epoch."""

    epoch: int
    state: np.ndarray  # (row, parameter): the parameters, then the optimizer's state
    rate: float
    error_limit: float


def list_log_epochs(begin: int, end: int) -> np.ndarray:
    """Return `begin`, `end`, and the epochs between them that have at most LOG_DIGITS significant digits."""
    parts = [np.array([begin])]
    for power in range(len(str(end))):
        step = 10**power
        low = max(begin // step + 1, 10 ** (LOG_DIGITS - 1) if power else 0)
        parts.append(step * np.arange(low, min(-(-end // step), 10**LOG_DIGITS)))
    return np.concatenate([*parts, [end]] if end > begin else parts).astype(np.int64)


class EpochJob:
    """What this module's kernels read. Numbers are shared; most arrays have an item for each network."""

    def __init__(
        self, trials: Sequence["Trial"], starts: list[Checkpoint], end: int, chunk_size: int, backend: Backend
    ):
        trial, count = trials[0], len(trials)
        self.sample_count, self.test_count = len(trial.data), len(trial.test or ())
        self.batch_size = trial.get_batch_size()
        self.is_accumulated = self.batch_size == self.sample_count > 1  # one sample runs as standard BP
        self.is_shuffled = bool(trial.shuffle)
        self.target_error = float(trial.target_error or 0)
        self.begin, self.end = starts[0].epoch, end
        self.counters = np.zeros(2, np.int64)
        self.log_epochs = list_log_epochs(self.begin, end)
        self.log = np.empty((count, len(self.log_epochs), len(LOG_COLUMNS) - (0 if trial.test else 2)))
        self.statuses = np.zeros(count, np.int64)
        self.errors = np.zeros(count)
        self.scheduled_rates = np.full((count, chunk_size + 1), np.nan)  # for the epochs of one call
        factors = [(t.rate.grow, t.rate.shrink) if isinstance(t.rate, Adaptive) else (0, 0) for t in trials]
        self.grow, self.shrink = np.transpose(factors).astype(float, order="C")
        lane_count = next(lanes for lanes in (1, 4, 8) if lanes >= count)
        self.state = allocate_aligned(*starts[0].state.shape, lane_count)  # (row, parameter, lane)
        self.rates = np.zeros(lane_count)  # of the next epoch
        self.penalties = np.zeros(lane_count)
        for lane, start in enumerate(starts):
            self.state[:, :, lane] = start.state
            self.rates[lane] = start.rate
            self.penalties[lane] = trials[lane].penalty
        self.error_limits = np.array([start.error_limit for start in starts])
        self.bind_kernels(trials, self.load_samples(trials, lane_count, backend), backend)

    def load_samples(self, trials: Sequence["Trial"], lane_count: int, backend: Backend) -> np.ndarray:
        """Return the rows of all the datasets, each once, and record where each network's rows start."""
        parts: list[np.ndarray] = []
        offsets: dict[object, int] = {None: 0}
        for data in [trial.data for trial in trials] + [trial.test for trial in trials if trial.test]:
            if data not in offsets:
                offsets[data] = sum(map(len, parts))
                targets = trials[0].network.encode_targets(data)
                parts.append(create_rows(data.x, targets, data.labels, backend.sample_lanes))
        self.sample_starts = np.array([offsets[trial.data] for trial in trials])
        self.test_starts = np.array([offsets[trial.test] for trial in trials])
        # (lane, position). Spare lanes, and one vector of positions past the end, read row 0.
        self.orders = np.zeros((lane_count, self.sample_count + 8), np.int64)
        self.orders[: len(trials), :-8] = np.add.outer(self.sample_starts, np.arange(self.sample_count))
        job = SimpleNamespace(orders=self.orders, first_rows=self.sample_starts, count=self.sample_count)
        job.seeds = np.array([trial.seed for trial in trials], np.uint64)
        self.shuffle_orders = backend.bind_kernel(shuffle_orders, job, SCALAR)
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def bind_kernels(self, trials: Sequence["Trial"], rows: np.ndarray, backend: Backend) -> None:
        trial, state, view = trials[0], self.state, backend.view_lanes
        is_single = len(trials) == 1
        scored = state[0] if is_single else allocate_aligned(state.shape[1], 1)  # one network's parameters
        job = PassJob(trial.network, trial.loss, scored, rows, backend, self.batch_size > 1, self.orders[0])
        job.threshold = trial.network.decision_threshold(trial.threshold)
        self.run_pass = backend.bind_kernel(passes.run_pass, job, BY_SAMPLE)
        self.scores = job.scores
        sums = job.sums if is_single else allocate_aligned(*state.shape[1:])
        weight_limits = DIVERGENCE_FACTOR * (1 + np.abs([t.network.parameters for t in trials]).max(axis=1))
        arrays = state, np.empty_like(state), sums, scored[:, 0], weight_limits, job.scores
        state_job = StateJob(*(view(array[..., None]) for array in arrays))
        self.copy_state = backend.bind_kernel(copy_state, state_job, BY_PARAMETER)
        plan = BY_UNIT if is_single else BY_NETWORK
        (rule,) = backend.get_functions("compute_value", [get_optimizer(trial.optimizer)])
        descent = Descent(view(state[0]), view(sums), view(state[1:]), rule)
        update = passes.UpdateJob(descent, view(self.rates[None]), view(self.penalties[None]))
        self.run_update = backend.bind_kernel(passes.run_update, update, plan)
        self.train: Any = None  # accumulated BP has no loop of its own
        if self.batch_size == 1:
            sample_job = passes.SampleJob(trial, self, rows, update, backend)
            self.train = backend.bind_kernel(passes.train_on_samples, sample_job, plan)
        elif not self.is_accumulated:
            self.train = backend.bind_kernel(train_on_batches, self, SCALAR)


def mix_bits(z: uint64) -> uint64:
    """SplitMix64's output function: consecutive numbers in, unrelated ones out."""
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


def shuffle_orders(job: SimpleNamespace, epoch: int) -> None:
    """Fisher and Yates's shuffle. It depends on seed and epoch alone, so a run can resume anywhere."""
    for network in range(len(job.seeds)):
        z = mix_bits(mix_bits(job.seeds[network]) + uint64(epoch))
        for k in range(job.count):
            z += uint64(0x9E3779B97F4A7C15)
            other = int64(((mix_bits(z) >> uint64(32)) * uint64(k + 1)) >> uint64(32))
            job.orders[network, k] = job.orders[network, other]
            job.orders[network, other] = job.first_rows[network] + k


class StateJob(NamedTuple):
    state: np.ndarray
    backup: np.ndarray
    sums: np.ndarray
    scored: np.ndarray  # the parameters that `run_pass` reads
    weight_limits: np.ndarray
    scores: np.ndarray


def count_unbounded(value: float, limit: float) -> float:
    return 0 if abs(value) < limit else 1


def copy_state(job: StateJob, network: int, action: int) -> None:
    """SELECT a network for scoring and check its weights' size, or SAVE or RESTORE its state."""
    if action == SELECT:
        unbounded_count = 0.0
        for p in simd_range(len(job.scored)):
            value = job.state[0, p, network]
            job.scored[p] = value
            unbounded_count += simd_sum(count_unbounded(value, job.weight_limits[network]))
        job.scores[UNBOUNDED] = unbounded_count
    else:
        source, target = (job.state, job.backup) if action == SAVE else (job.backup, job.state)
        for row in range(len(source)):
            for p in range(len(job.scored)):
                target[row, p, network] = source[row, p, network]
        for p in range(len(job.scored) if action == RESTORE else 0):
            job.sums[p, network] = 0.0


def train_on_batches(job: EpochJob, epoch: int) -> None:
    step_number = epoch * ((job.sample_count - 1) // job.batch_size + 1)
    start = 0
    while start < job.sample_count:
        end = start + job.batch_size if start + job.batch_size < job.sample_count else job.sample_count
        step_number += 1
        job.run_pass(start, end, LEARN | GATHER)
        job.run_update(end - start, step_number)
        start = end


def run_epochs(job: EpochJob, first: int, last: int) -> None:
    """Bring the networks to each epoch count from `first` to `last`. Return early once one of them stops."""
    for epoch in range(first, last + 1):
        if epoch > job.begin and job.is_accumulated:
            job.run_update(job.sample_count, epoch)  # the sums come from the pass that scored
        elif epoch > job.begin:
            if job.is_shuffled:
                job.shuffle_orders(epoch - 1)
            job.train(epoch - 1)
        is_logged = epoch == job.log_epochs[job.counters[LOG_INDEX]]
        has_stopped = False
        for network in range(len(job.statuses)):
            if job.statuses[network] == RUNNING:
                if job.scheduled_rates[network, epoch - first] >= 0:
                    job.rates[network] = job.scheduled_rates[network, epoch - first]
                evaluate_network(job, network, epoch, is_logged)
                has_stopped |= job.statuses[network] != RUNNING
        job.counters[EPOCH] = epoch
        if is_logged:
            job.counters[LOG_INDEX] += 1
        if has_stopped:
            break


def score_samples(job: EpochJob, start: int, count: int, task: int) -> None:
    job.scores[ERROR] = 0.0
    job.scores[CORRECT] = 0.0
    job.run_pass(start, start + count, task)


def evaluate_network(job: EpochJob, network: int, epoch: int, is_logged: bool) -> None:
    is_adaptive = job.grow[network] > 0
    previous_error = job.errors[network]
    is_scored = is_logged or is_adaptive or job.target_error > 0
    task = (SCORE if is_scored else 0) | (LEARN if job.is_accumulated and epoch < job.end else 0)
    may_undo = is_adaptive and epoch > job.begin
    error = 0.0
    while task:
        job.copy_state(network, SELECT)
        score_samples(job, job.sample_starts[network], job.sample_count, task)
        error = job.scores[ERROR] / job.sample_count  # 5.16
        if not may_undo or (error <= UNDO_FACTOR * previous_error and job.scores[UNBOUNDED] == 0):
            break
        job.copy_state(network, RESTORE)
        may_undo = False
    if is_adaptive:
        job.copy_state(network, SAVE)
        if epoch > job.begin:
            job.rates[network] *= job.grow[network] if error < previous_error else job.shrink[network]
    if is_scored:
        job.errors[network] = error
        if epoch == 0:
            job.error_limits[network] = DIVERGENCE_FACTOR * (1 + abs(error))
        if not (abs(error) < job.error_limits[network] and job.scores[UNBOUNDED] == 0):  # true for NaN too
            job.statuses[network] = DIVERGED
        elif job.target_error > 0 and error < job.target_error and epoch > job.begin:
            job.statuses[network] = ON_TARGET
    if is_logged or job.statuses[network] != RUNNING:
        write_log_row(job, network, epoch)


def write_log_row(job: EpochJob, network: int, epoch: int) -> None:
    row = job.counters[LOG_INDEX]
    job.log[network, row, 0] = epoch
    job.log[network, row, 1] = job.rates[network]
    job.log[network, row, 2] = job.errors[network]
    job.log[network, row, 3] = job.scores[CORRECT] / job.sample_count
    if job.test_count:
        score_samples(job, job.test_starts[network], job.test_count, SCORE)
        job.log[network, row, 4] = job.scores[ERROR] / job.test_count
        job.log[network, row, 5] = job.scores[CORRECT] / job.test_count
