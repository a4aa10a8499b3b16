"""The arrays that `backprop` works on. The last axis of each is SIMD lanes."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from bplab.backprop import Layer, Objective, Totals
from bplab.components.activations import Activation, Softmax
from bplab.components.losses import Loss
from bplab.engine.backend import Interpreter
from bplab.simd.arguments import get_address

CACHE_LINE = 8  # doubles


class Model(NamedTuple):
    """A network without its weights, and its loss."""

    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    loss: Loss


class Samples(NamedTuple):
    x: np.ndarray  # (m, d)
    targets: np.ndarray  # (m, l)
    labels: np.ndarray | None  # (m,)


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return zeros that start on a cache line."""
    memory = np.zeros(prod(shape) + CACHE_LINE)
    start = -get_address(memory) // memory.itemsize % CACHE_LINE
    return memory[start : start + prod(shape)].reshape(shape)


def split_parameters(parameters: np.ndarray, sizes: Sequence[int]) -> list[Totals]:
    """Return views of each layer's weights, (inputs, units), and thresholds, which follow them."""
    layers, start = [], 0
    for d, q in pairwise(sizes):
        rows = parameters[start : start + (d + 1) * q].reshape(d + 1, q, *parameters.shape[1:])
        layers.append(Totals(rows[:d], rows[d]))
        start += (d + 1) * q
    return layers


class Workspace:
    """Room for `capacity` vectors of samples, and for every unit's values on them.

    A sample's columns are its d inputs, its l targets, its class, and a mask: 0 if it only fills a vector.
    """

    def __init__(
        self, model: Model, parameters: np.ndarray, capacity: int, lane_count: int, backend: Interpreter
    ):
        sizes, activations, output = model.sizes, model.activations, model.activations[-1]
        d, l = sizes[0], sizes[-1]
        start = self.column_count = d + l + 2
        # An odd row length keeps the rows of one column out of the same cache sets.
        self.vectors = backend.view_lanes(
            allocate_aligned(capacity, (start + 3 * sum(sizes[1:])) | 1, lane_count)
        )
        self.layers: list[Layer] = []
        x = self.vectors[:, :d]
        for (w, theta), f, function, derivative in zip(
            split_parameters(backend.view_lanes(parameters), sizes),
            activations,
            backend.get_functions("compute_output", activations),
            backend.get_functions("compute_derivative", activations),
            strict=True,
        ):
            q = len(theta)
            net_input, b, e = (self.vectors[:, start + n * q : start + (n + 1) * q] for n in range(3))
            layer = Layer(
                len(w), q, w, theta, x, net_input, b, e, function, derivative, isinstance(f, Softmax)
            )
            self.layers.append(layer)
            x, start = b, start + 3 * q
        self.objective = Objective(
            self.vectors[:, d : d + l],
            *backend.get_functions("compute_error", [model.loss], output),
            *backend.get_functions("compute_term", [model.loss], output),
        )


def count_blocks(sample_count: int, lane_count: int) -> int:
    return -(-sample_count // lane_count)


def fill_blocks(blocks: np.ndarray, samples: Samples) -> None:
    """Write `samples` into `blocks`, (block, column, lane). Copies of the last one fill the last block."""
    x, targets, labels = samples
    (m, d), lane_count = x.shape, blocks.shape[2]
    full_count, remainder = divmod(m, lane_count)
    by_sample = blocks.transpose(0, 2, 1)
    for start, values in [
        (0, x),
        (d, targets),
        (d + targets.shape[1], None if labels is None else labels[:, None]),
    ]:
        if values is not None:
            columns = by_sample[:, :, start : start + values.shape[1]]
            columns[:full_count] = values[: m - remainder].reshape(full_count, lane_count, values.shape[1])
            if remainder:
                columns[full_count, :remainder], columns[full_count, remainder:] = (
                    values[-remainder:],
                    values[-1],
                )
    blocks[:, -1] = 1
    blocks[full_count:, -1, remainder:] = 0
