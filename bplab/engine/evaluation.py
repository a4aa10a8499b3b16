"""One network on given samples, without training: its units' values, its error and its gradient."""

from collections.abc import Callable, Sequence

import numpy as np

from bplab.engine.backend import (
    BY_SAMPLE,
    SAMPLE_LANES,
    UNUSED_KERNEL,
    CompilationError,
    Interpreter,
    get_backend,
)
from bplab.engine.buffers import (
    Model,
    Samples,
    Workspace,
    allocate_aligned,
    count_blocks,
    fill_blocks,
    split_parameters,
)
from bplab.engine.passes import ERROR, LEARN, SCORE, BackwardJob, PassJob, run_backward, run_pass

NO_ROWS, NO_ORDER = np.empty((0, 0)), np.zeros(SAMPLE_LANES, np.int64)


def choose_capacity(sizes: Sequence[int]) -> int:
    """Return how many vectors of samples a pass takes at a time. It sets the order of sums over samples."""
    return 16 if sum(sizes) < 10_000 else 1


class Evaluator:
    """Binds `run_pass` to one network's parameters, (parameter, 1), and to blocks of samples.

    Mini-batches take `rows` in this `order`, which ends with one vector of spare positions.
    """

    def __init__(
        self,
        model: Model,
        parameters: np.ndarray,
        blocks: np.ndarray,
        backend: Interpreter,
        sums: np.ndarray | None = None,
        capacity: int = 0,
        threshold: float = 0.0,
        rows: np.ndarray = NO_ROWS,
        order: np.ndarray = NO_ORDER,
    ):
        view, lane_count = backend.view_lanes, backend.sample_lanes
        capacity = min(capacity or choose_capacity(model.sizes), len(blocks))
        self.workspace = space = Workspace(model, parameters, capacity, lane_count, backend)
        self.scores = np.zeros((2, 1))
        backward = UNUSED_KERNEL
        if sums is not None:
            totals = split_parameters(view(sums), model.sizes)
            job = BackwardJob(space.layers, space.objective, totals, space.vectors, space.column_count - 1)
            backward = backend.bind_kernel(run_backward, job, BY_SAMPLE)
        windows = np.ndarray(
            (len(order) - lane_count, lane_count), np.int64, order, strides=order.strides * 2
        )
        pass_job = PassJob(
            layers=space.layers,
            objective=space.objective,
            samples=space.vectors,
            lane_indices=view(np.arange(lane_count, dtype=float)[None]),
            column_count=space.column_count,
            lane_count=lane_count,
            blocks=view(blocks),
            rows=view(rows[..., None]),
            order=view(windows),
            threshold=float(threshold),
            scores=view(self.scores),
            run_backward=backward,
        )
        self.run_pass: Callable[[int, int, int], None] = backend.bind_kernel(run_pass, pass_job, BY_SAMPLE)


def allocate_blocks(model: Model, block_count: int, backend: Interpreter) -> np.ndarray:
    return allocate_aligned(block_count, model.sizes[0] + model.sizes[-1] + 2, backend.sample_lanes)


def create_evaluator(
    model: Model, parameters: np.ndarray, sample_count: int, sums: np.ndarray | None, capacity: int = 0
) -> tuple[Evaluator, np.ndarray]:
    """Return an evaluator and its blocks. It is interpreted only if a component cannot be compiled."""

    def bind_evaluator(backend: Interpreter) -> tuple[Evaluator, np.ndarray]:
        blocks = allocate_blocks(model, count_blocks(sample_count, backend.sample_lanes), backend)
        return Evaluator(model, parameters[:, None], blocks, backend, sums, capacity), blocks

    try:
        return bind_evaluator(get_backend(jit=True))
    except CompilationError:
        return bind_evaluator(Interpreter())


@np.errstate(all="ignore")
def compute_error(model: Model, parameters: np.ndarray, samples: Samples) -> float:
    """Return E of formula 5.16."""
    evaluator, blocks = create_evaluator(model, parameters, len(samples.x), None)
    fill_blocks(blocks, samples)
    evaluator.run_pass(0, len(samples.x), SCORE)
    return float(evaluator.scores[ERROR, 0] / len(samples.x))


@np.errstate(all="ignore")
def compute_gradient(model: Model, parameters: np.ndarray, samples: Samples) -> np.ndarray:
    """Return the derivative of 5.16 by each parameter."""
    sums = np.zeros((len(parameters), 1))
    evaluator, blocks = create_evaluator(model, parameters, len(samples.x), sums)
    fill_blocks(blocks, samples)
    evaluator.run_pass(0, len(samples.x), LEARN)
    return sums[:, 0] / -len(samples.x)  # 5.6: a step at rate 1 is minus the derivative


@np.errstate(all="ignore")
def compute_unit_values(
    model: Model, parameters: np.ndarray, samples: Samples, requested: Sequence[tuple[int, str]]
) -> list[np.ndarray]:
    """Return an array, (m, units), for each requested layer index and field of `backprop.Layer`."""
    m, learns = len(samples.x), any(field == "e" for _, field in requested)
    chunk_size = min(max(m, 1), 8 * max(8, 4096 // sum(model.sizes)))
    sums = np.zeros((len(parameters), 1)) if learns else None
    evaluator, blocks = create_evaluator(model, parameters, chunk_size, sums, capacity=chunk_size)
    arrays = [np.asarray(getattr(evaluator.workspace.layers[index], field)) for index, field in requested]
    arrays = [np.atleast_3d(array).transpose(0, 2, 1) for array in arrays]  # (vector, lane, unit)
    lane_count = blocks.shape[2]
    results = [np.empty((count_blocks(m, lane_count), *array.shape[1:])) for array in arrays]
    for start in range(0, m, chunk_size):
        chunk = Samples(
            samples.x[start : start + chunk_size], samples.targets[start : start + chunk_size], None
        )
        first, count = start // lane_count, count_blocks(len(chunk.x), lane_count)
        fill_blocks(blocks[:count], chunk)
        evaluator.run_pass(0, len(chunk.x), LEARN if learns else 0)
        for result, array in zip(results, arrays, strict=True):
            result[first : first + count] = array[:count]
    return [result.reshape(-1, result.shape[2])[:m] for result in results]
