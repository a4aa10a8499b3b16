"""Kernels that feed samples to `backprop`: a block at a time, or one at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bplab.backprop import (
    Descent,
    Layer,
    Objective,
    Totals,
    add_steps,
    compute_hidden_terms,
    compute_output_terms,
    compute_sample_error,
    forward,
    train_on_sample,
    update_parameters,
)
from bplab.simd import simd_prefetch, simd_range, simd_sum

SCORE, LEARN, GATHER = 1, 2, 4  # the flags of a pass's task. GATHER takes the samples in `order`.
ERROR, CORRECT = 0, 1  # indices of `scores`
PREFETCH_DISTANCE = 4  # samples


class BackwardJob(NamedTuple):
    layers: list[Layer]
    objective: Objective
    totals: list[Totals]
    samples: np.ndarray
    mask_column: int


def run_backward(job: BackwardJob, m: int) -> None:
    """After `forward`, add the steps of m vectors of samples to the sums."""
    output = job.layers[-1]
    compute_output_terms(output, job.objective, m)
    for j in range(output.unit_count):
        output.e[m - 1, j] *= job.samples[m - 1, job.mask_column]
    compute_hidden_terms(job.layers, m)
    add_steps(job.layers, m, 1.0, job.totals)


class PassJob(NamedTuple):
    layers: list[Layer]
    objective: Objective
    samples: np.ndarray  # (vector, column) of the workspace
    lane_indices: np.ndarray  # one vector: 0, 1, 2, ...
    column_count: int
    lane_count: int
    blocks: np.ndarray  # all samples, laid out like `samples`
    rows: np.ndarray  # the training samples' inputs and targets, (sample, column)
    order: np.ndarray  # for each position, a vector of the rows from that position on
    threshold: float
    scores: np.ndarray
    run_backward: Callable[[int], None]


def run_pass(job: PassJob, start: int, stop: int, task: int) -> None:
    """Present samples `start` to `stop`, as many at a time as the workspace holds."""
    lane_count = job.lane_count
    capacity = len(job.samples) * lane_count
    block = start // lane_count
    while start < stop:
        m = len(job.samples) if stop - start >= capacity else (stop - start + lane_count - 1) // lane_count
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
        start, block = start + capacity, block + m


def compute_mask(lane: float, remaining_count: float) -> float:
    return 1 if lane < remaining_count else 0


def gather_samples(job: PassJob, start: int, stop: int, m: int) -> None:
    for k in range(m):
        position = start + k * job.lane_count
        row = job.order[position]
        for column in simd_range(job.column_count - 2):
            job.samples[k, column] = job.rows[row, column]
        job.samples[k, job.column_count - 1] = compute_mask(job.lane_indices[0], stop - position)


def choose_class(y_hat: float, best: float, candidate: float, chosen: float) -> float:
    return candidate if y_hat > best else chosen


def count_match(chosen: float, label: float, mask: float) -> float:
    return mask if chosen == label else 0.0


def add_scores(job: PassJob, m: int) -> None:
    """After `forward`, add up E_k and the samples that get their own class."""
    output = job.layers[-1]
    error, correct = 0.0, 0.0
    for k in range(m):
        mask = job.samples[k, job.column_count - 1]
        error += mask * compute_sample_error(output, job.objective, k)
        best, chosen = job.threshold, 0.0  # one output competes with the threshold, several with each other
        for j in range(output.unit_count):
            chosen = choose_class(output.b[k, j], best, j + (output.unit_count == 1), chosen)
            best = choose_class(output.b[k, j], best, output.b[k, j], best)
        correct += count_match(chosen, job.samples[k, job.column_count - 2], mask)
    job.scores[ERROR] += simd_sum(error)
    job.scores[CORRECT] += simd_sum(correct)


class UpdateJob(NamedTuple):
    descent: Descent
    rate: np.ndarray
    penalty: np.ndarray


def run_update(job: UpdateJob, m: int, step_number: int) -> None:
    update_parameters(job.descent, m, job.rate[0], job.penalty[0], step_number)


class SampleJob(NamedTuple):
    layers: list[Layer]
    objective: Objective
    totals: list[Totals]
    eta: np.ndarray
    sample: np.ndarray  # the workspace's columns
    column_count: int
    rows: np.ndarray
    orders: np.ndarray  # for each position, a vector of each network's row
    prefetch_stop: int
    uses_sums: bool
    run_update: Callable[[int, int], None]


def train_on_samples(job: SampleJob, start: int, stop: int, epoch: int) -> None:
    """Run standard BP on positions `start` to `stop` of each network's order."""
    for position in range(start, stop):
        row = job.orders[position]
        for column in simd_range(job.column_count):
            job.sample[column] = job.rows[row, column]
        if position < job.prefetch_stop:
            row = job.orders[position + PREFETCH_DISTANCE]
            for column in range(job.column_count - 1, -1, -8):
                simd_prefetch(job.rows, row, column)
            simd_prefetch(job.rows, row, 0)
        train_on_sample(job.layers, job.objective, job.eta[0], job.totals)
        if job.uses_sums:
            job.run_update(1, epoch * len(job.orders) + position + 1)
