"""The arrays that `backprop` works on. The last axis of each is SIMD lanes."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, prod
from typing import TYPE_CHECKING

import numpy as np

from bplab.backprop import Layer, Objective, Totals
from bplab.components.activations import Softmax
from bplab.components.losses import Loss
from bplab.components.registry import get_loss
from bplab.engine.backend import Backend

if TYPE_CHECKING:
    from bplab.network import Network

CACHE_LINE = 8  # doubles


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return zeros that start on a cache line."""
    memory = np.zeros(prod(shape) + CACHE_LINE)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[start : start + prod(shape)].reshape(shape)


def split_parameters(parameters: np.ndarray, sizes: Sequence[int]) -> list[Totals]:
    """Return views of each layer's weights, (inputs, units), and thresholds, which follow them."""
    layers, start = [], 0
    for d, q in pairwise(sizes):
        rows = parameters[start : start + (d + 1) * q].reshape(d + 1, q, *parameters.shape[1:])
        layers.append(Totals(rows[:d], rows[d]))
        start += (d + 1) * q
    return layers


def create_rows(x: np.ndarray, targets: np.ndarray, labels: np.ndarray | None, lane_count: int) -> np.ndarray:
    """Return each sample's inputs, targets, class and mask. Copies with the mask 0 fill the last vector."""
    m, d = x.shape
    rows = np.zeros((ceil(m / lane_count) * lane_count, d + targets.shape[1] + 2))
    rows[:m, :d] = x
    rows[:m, d:-2] = targets
    rows[:m, -2] = 0 if labels is None else labels
    rows[m:] = rows[m - 1 : m]
    rows[:m, -1] = 1
    return rows


class Workspace:
    """Room for `capacity` vectors of samples, and for every unit's values on them."""

    def __init__(
        self, network: "Network", loss: str | Loss, parameters: np.ndarray, backend: Backend, *shape: int
    ):
        capacity, lane_count = shape
        sizes = network.sizes
        start = self.column_count = sizes[0] + sizes[-1] + 2  # as in `create_rows`
        # An odd length keeps one column's rows in different cache sets.
        row_length = (start + 3 * sum(sizes[1:])) | 1
        self.samples = backend.view_lanes(allocate_aligned(capacity, row_length, lane_count))
        self.layers: list[Layer] = []
        x = self.samples[:, : sizes[0]]
        for (w, theta), activation, *functions in zip(
            split_parameters(parameters, sizes),
            network.activations,
            backend.get_functions("compute_output", network.activations),
            backend.get_functions("compute_derivative", network.activations),
            strict=True,
        ):
            d, q = w.shape[:2]
            net_input, b, e = (self.samples[:, start + n * q : start + (n + 1) * q] for n in range(3))
            is_softmax = isinstance(activation, Softmax)
            self.layers.append(Layer._make([d, q, w, theta, x, net_input, b, e, *functions, is_softmax]))
            x = b
            start += 3 * q
        losses = [get_loss(loss, network.output)]
        self.objective = Objective(
            self.samples[:, sizes[0] : sizes[0] + sizes[-1]],
            *backend.get_functions("compute_error", losses, network.output),
            *backend.get_functions("compute_term", losses, network.output),
        )
