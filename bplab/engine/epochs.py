"""The loop over epochs: shuffle, train, score, and decide whether to stop.

Compiled code does not check for signals. So when one epoch is long, the same loop runs in the interpreter,
and calls the compiled passes on slices of the samples.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import int64, uint64

from bplab.engine.passes import CORRECT, ERROR, GATHER, LEARN, SCORE
from bplab.simd import simd_range, simd_sum

RUNNING, ON_TARGET, DIVERGED = range(3)
DIVERGENCE_FACTOR = 1e12  # a run has diverged when its error or its largest weight has grown by this
UNDO_FACTOR = 2.0  # an adaptive rate undoes an epoch that multiplies the error by more than this
LOG_COLUMNS = ("epoch", "rate", "error", "accuracy", "test_error", "test_accuracy")
EPOCH, LOG_INDEX = range(2)  # indices of `counters`


class ShuffleJob(NamedTuple):
    orders: np.ndarray  # (network, position)
    sample_count: int
    seeds: np.ndarray
    first_rows: np.ndarray


def mix_bits(z: uint64) -> uint64:
    """SplitMix64's output function: consecutive numbers in, unrelated ones out."""
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


def shuffle_orders(job: ShuffleJob, epoch: int) -> None:
    """Fisher and Yates's shuffle. It depends on seed and epoch alone, so a run can resume anywhere."""
    for network in range(len(job.seeds)):
        z, first_row = mix_bits(mix_bits(job.seeds[network]) + uint64(epoch)), job.first_rows[network]
        for k in range(job.sample_count):
            z += uint64(0x9E3779B97F4A7C15)
            other = int64(((mix_bits(z) >> uint64(32)) * uint64(k + 1)) >> uint64(32))
            job.orders[network, k] = job.orders[network, other]
            job.orders[network, other] = first_row + k


class StateJob(NamedTuple):
    state: np.ndarray  # (row, parameter, network): the parameters, then the optimizer's state
    backup: np.ndarray
    sums: np.ndarray  # (parameter, network)
    scored: np.ndarray  # the parameters that `run_pass` reads
    weight_limits: np.ndarray
    unbounded_count: np.ndarray


SELECT, SAVE, RESTORE = range(3)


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
        job.unbounded_count[0] = unbounded_count
    else:
        source, target = (job.state, job.backup) if action == SAVE else (job.backup, job.state)
        for row in range(len(source)):
            for p in range(len(job.scored)):
                target[row, p, network] = source[row, p, network]
        for p in range(len(job.scored) if action == RESTORE else 0):
            job.sums[p, network] = 0.0


class Slicer(NamedTuple):
    run_pass: Callable[[int, int, int], None]
    slice_size: int
    cancelled: np.ndarray


def run_in_slices(slicer: Slicer, start: int, stop: int, task: int) -> None:
    while start < stop and not slicer.cancelled[0]:
        end = start + slicer.slice_size
        slicer.run_pass(start, end if end < stop else stop, task)
        start = end


class BatchJob(NamedTuple):
    passes: Slicer
    run_update: Callable[[int, int], None]
    batch_size: int
    batch_count: int


def train_on_batches(job: BatchJob, start: int, stop: int, epoch: int) -> None:
    step_number = epoch * job.batch_count + start // job.batch_size
    while start < stop:
        end, step_number = start + job.batch_size if start + job.batch_size < stop else stop, step_number + 1
        run_in_slices(job.passes, start, end, LEARN | GATHER)
        job.run_update(end - start, step_number)
        start = end


class EpochJob(NamedTuple):
    passes: Slicer
    training: Slicer  # its third argument is the epoch
    run_update: Callable[[int, int], None]
    shuffle_orders: Callable[[int], None]
    copy_state: Callable[[int, int], None]
    sample_count: int
    test_count: int
    is_accumulated: bool
    is_shuffled: bool
    target_error: float
    begin: int
    end: int
    counters: np.ndarray
    scores: np.ndarray
    unbounded_count: np.ndarray  # of the selected network's parameters
    log_epochs: np.ndarray
    # One item for each network.
    log: np.ndarray
    statuses: np.ndarray
    sample_starts: np.ndarray  # where its samples start among the blocks
    test_starts: np.ndarray
    rates: np.ndarray  # of the next epoch
    scheduled_rates: np.ndarray  # for the epochs of this call, or NaN
    grow: np.ndarray  # 0 unless the rate is adaptive
    shrink: np.ndarray
    errors: np.ndarray
    error_limits: np.ndarray


def run_epochs(job: EpochJob, first: int, last: int) -> None:
    """Bring the networks to each epoch count from `first` to `last`. Return early once one of them stops."""
    for epoch in range(first, last + 1):
        if epoch > job.begin and job.is_accumulated:
            job.run_update(job.sample_count, epoch)  # the sums come from the pass that scored
        elif epoch > job.begin:
            if job.is_shuffled:
                job.shuffle_orders(epoch - 1)
            run_in_slices(job.training, 0, job.sample_count, epoch - 1)
        is_logged, has_stopped = epoch == job.log_epochs[job.counters[LOG_INDEX]], False
        for network in range(len(job.statuses)):
            if job.statuses[network] == RUNNING:
                if job.scheduled_rates[network, epoch - first] >= 0:
                    job.rates[network] = job.scheduled_rates[network, epoch - first]
                evaluate_network(job, network, epoch, is_logged)
                has_stopped |= job.statuses[network] != RUNNING
        job.counters[EPOCH] = epoch
        job.counters[LOG_INDEX] += is_logged
        if has_stopped:
            break


def score_samples(job: EpochJob, start: int, count: int, task: int) -> None:
    job.scores[ERROR] = 0.0
    job.scores[CORRECT] = 0.0
    run_in_slices(job.passes, start, start + count, task)


def evaluate_network(job: EpochJob, network: int, epoch: int, is_logged: bool) -> None:
    is_adaptive, previous_error = job.grow[network] > 0, job.errors[network]
    is_scored = is_logged or is_adaptive or job.target_error > 0
    task = (SCORE if is_scored else 0) | (LEARN if job.is_accumulated and epoch < job.end else 0)
    error, may_undo = 0.0, is_adaptive and epoch > job.begin
    while task:
        job.copy_state(network, SELECT)
        score_samples(job, job.sample_starts[network], job.sample_count, task)
        error = job.scores[ERROR] / job.sample_count  # 5.16
        if not may_undo or (error <= UNDO_FACTOR * previous_error and job.unbounded_count[0] == 0):
            break
        job.copy_state(network, RESTORE)
        may_undo = False
    if is_adaptive:
        job.copy_state(network, SAVE)
        if epoch > job.begin:
            job.rates[network] *= job.grow[network] if error < previous_error else job.shrink[network]
    if is_scored:
        job.errors[network] = error
        check_stop_condition(job, network, epoch)
    if is_logged or job.statuses[network] != RUNNING:
        write_log_row(job, network, epoch)


def check_stop_condition(job: EpochJob, network: int, epoch: int) -> None:
    error = job.errors[network]
    if epoch == 0:
        job.error_limits[network] = DIVERGENCE_FACTOR * (1 + abs(error))
    if not (abs(error) < job.error_limits[network] and job.unbounded_count[0] == 0):  # true for NaN too
        job.statuses[network] = DIVERGED
    elif job.target_error > 0 and error < job.target_error and epoch > job.begin:
        job.statuses[network] = ON_TARGET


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
