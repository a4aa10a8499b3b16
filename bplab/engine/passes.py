"""Kernels that feed samples to `backprop`: a block at a time, or one at a time."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bplab.backprop import (
    Descent,
    add_steps,
    compute_hidden_terms,
    compute_output_terms,
    compute_sample_error,
    forward,
    train_on_sample,
    update_parameters,
)
from bplab.components.losses import Loss
from bplab.components.optimizers import GradientDescent
from bplab.components.registry import get_optimizer
from bplab.engine.backend import BY_SAMPLE, Backend
from bplab.engine.buffers import Workspace, allocate_aligned, split_parameters
from bplab.simd import simd_range, simd_sum

if TYPE_CHECKING:
    from bplab.engine.epochs import EpochJob
    from bplab.network import Network
    from bplab.training import Trial

SCORE, LEARN, GATHER = 1, 2, 4  # the flags of a pass's task. GATHER takes the samples in `order`.
ERROR, CORRECT, UNBOUNDED = range(3)  # indices of `scores`
NO_ORDER = np.zeros(8, np.int64)


class PassJob(Workspace):
    """One network's parameters, (parameter, 1), with the samples in `rows` laid out as blocks of vectors.

    Mini-batches take the rows in this `order`, which ends with one vector of spare positions.
    """

    def __init__(
        self,
        network: "Network",
        loss: str | Loss,
        parameters: np.ndarray,
        rows: np.ndarray,
        backend: Backend,
        has_backward: bool,
        order: np.ndarray = NO_ORDER,
        capacity: int = 0,
    ):
        view, lane_count = backend.view_lanes, backend.sample_lanes
        blocks = allocate_aligned(len(rows) // lane_count, rows.shape[1], lane_count)
        blocks[:] = rows.reshape(len(blocks), lane_count, rows.shape[1]).transpose(0, 2, 1)
        # The number of vectors in one pass. The default is fixed, since it sets the order of sums.
        capacity = min(capacity or (16 if sum(network.sizes) < 10_000 else 1), len(blocks) or 1)
        super().__init__(network, loss, view(parameters), backend, capacity, lane_count)
        self.sums = allocate_aligned(len(parameters), 1)
        self.totals = split_parameters(view(self.sums), network.sizes)
        self.run_backward: Any = backend.bind_kernel(run_backward, self, BY_SAMPLE) if has_backward else None
        self.lane_count = lane_count
        self.pass_size = capacity * lane_count
        self.lane_indices = view(np.arange(lane_count, dtype=float)[None])
        self.blocks, self.rows = view(blocks), view(rows[..., None])
        # For each position, a vector of the row indices from that position on.
        self.order = view(np.ndarray((len(order) - lane_count, lane_count), np.int64, order, 0, (8, 8)))
        self.threshold = 0.0  # matters only for the count of correct samples
        self.scores = np.zeros(3)
        self.score_vectors = view(self.scores[:, None])


def run_backward(job: PassJob, m: int) -> None:
    """After `forward`, add the steps of m vectors of samples to the sums."""
    output = job.layers[-1]
    compute_output_terms(output, job.objective, m)
    for j in range(output.unit_count):
        output.e[m - 1, j] *= job.samples[m - 1, job.column_count - 1]  # the mask
    compute_hidden_terms(job.layers, m)
    add_steps(job.layers, m, 1.0, job.totals)


def run_pass(job: PassJob, start: int, stop: int, task: int) -> None:
    """Present samples `start` to `stop`, as many at a time as the workspace holds."""
    lane_count = job.lane_count
    block = start // lane_count
    while start < stop:
        m = len(job.samples) if stop - start >= job.pass_size else (stop - start - 1) // lane_count + 1
        if task & GATHER:
            gather_samples(job, start, stop, m)
        else:
            for k in range(m):
                for column in range(job.column_count):
                    job.samples[k, column] = job.blocks[block + k, column]
        forward(job.layers, m)
        if task & SCORE:
            add_scores(job, m)
        if task & LEARN:
            job.run_backward(m)
        start += job.pass_size
        block += m


def select_if_greater(x: float, y: float, if_greater: float, otherwise: float) -> float:
    return if_greater if x > y else otherwise


def gather_samples(job: PassJob, start: int, stop: int, m: int) -> None:
    for k in range(m):
        position = start + k * job.lane_count
        row = job.order[position]
        for column in simd_range(job.column_count - 2):
            job.samples[k, column] = job.rows[row, column]
        job.samples[k, job.column_count - 1] = select_if_greater(stop - position, job.lane_indices[0], 1, 0)


def count_match(chosen: float, label: float, mask: float) -> float:
    return mask if chosen == label else 0.0


def add_scores(job: PassJob, m: int) -> None:
    """After `forward`, add up E_k and the samples that get their own class."""
    output = job.layers[-1]
    error, correct = 0.0, 0.0
    for k in range(m):
        mask = job.samples[k, job.column_count - 1]
        error += mask * compute_sample_error(output, job.objective, k)
        best = job.threshold  # one output competes with the threshold, several with each other
        chosen = 0.0
        for j in range(output.unit_count):
            chosen = select_if_greater(output.b[k, j], best, 1 if output.unit_count == 1 else j, chosen)
            best = select_if_greater(output.b[k, j], best, output.b[k, j], best)
        correct += count_match(chosen, job.samples[k, job.column_count - 2], mask)
    job.score_vectors[ERROR] += simd_sum(error)
    job.score_vectors[CORRECT] += simd_sum(correct)


class UpdateJob(NamedTuple):
    descent: Descent
    rate: np.ndarray
    penalty: np.ndarray


def run_update(job: UpdateJob, m: int, step_number: int) -> None:
    update_parameters(job.descent, m, job.rate[0], job.penalty[0], step_number)


class SampleJob(Workspace):
    """Standard BP on the networks of `group`, one in each lane."""

    def __init__(
        self, trial: "Trial", group: "EpochJob", rows: np.ndarray, update: UpdateJob, backend: Backend
    ):
        parameters, sums = update.descent.parameters, update.descent.sums
        super().__init__(trial.network, trial.loss, parameters, backend, 1, len(group.orders))
        self.uses_sums = bool(trial.penalty) or get_optimizer(trial.optimizer) != GradientDescent()
        self.totals = split_parameters(sums if self.uses_sums else parameters, trial.network.sizes)
        self.eta = np.ones_like(update.rate) if self.uses_sums else update.rate
        self.run_update = group.run_update
        self.sample_count = group.sample_count
        self.rows = backend.view_lanes(rows[..., None])
        self.orders = backend.view_lanes(group.orders.T)


def train_on_samples(job: SampleJob, epoch: int) -> None:
    """Run one epoch of standard BP, in each network's order."""
    for position in range(job.sample_count):
        row = job.orders[position]
        for column in simd_range(job.column_count - 2):
            job.samples[0, column] = job.rows[row, column]
        train_on_sample(job.layers, job.objective, job.eta[0], job.totals)
        if job.uses_sums:
            job.run_update(1, epoch * job.sample_count + position + 1)
