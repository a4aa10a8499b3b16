"""One network on given samples, without training: its units' values, its error and its gradient."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bplab.components.losses import Loss
from bplab.engine.backend import BY_SAMPLE, Backend, CompilationError, get_backend
from bplab.engine.buffers import create_rows
from bplab.engine.passes import ERROR, LEARN, SCORE, PassJob, run_pass

if TYPE_CHECKING:
    from bplab.datasets.dataset import Dataset
    from bplab.network import Network


def bind_pass(
    network: "Network", targets: np.ndarray, x: np.ndarray, loss: str | Loss, task: int, capacity: int = 0
) -> tuple[PassJob, Callable[[int, int], None]]:
    """Return a job, and a function that runs `task` on a range of its samples: compiled, if that can be."""
    parameters = network.parameters[:, None]

    def bind_backend(backend: Backend) -> tuple[PassJob, Callable[[int, int], None]]:
        rows = create_rows(x, targets, None, backend.sample_lanes)
        job = PassJob(network, loss, parameters, rows, backend, task == LEARN, capacity=capacity)
        kernel = backend.bind_kernel(run_pass, job, BY_SAMPLE)
        return job, np.errstate(all="ignore")(lambda start, stop: kernel(start, stop, task))

    try:
        return bind_backend(get_backend(jit=True))
    except CompilationError:
        return bind_backend(Backend())


def compute_error(network: "Network", data: "Dataset", loss: str | Loss) -> float:
    """Return E of formula 5.16."""
    job, run_samples = bind_pass(network, network.targets(data), data.x, loss, SCORE)
    run_samples(0, len(data))
    return float(job.scores[ERROR] / len(data))


def compute_gradient(network: "Network", data: "Dataset", loss: str | Loss) -> np.ndarray:
    """Return the derivative of 5.16 by each parameter."""
    job, run_samples = bind_pass(network, network.targets(data), data.x, loss, LEARN)
    run_samples(0, len(data))
    return job.sums[:, 0] / -len(data)  # 5.6: a step at rate 1 is minus the derivative


def compute_unit_values(
    network: "Network",
    x: np.ndarray,
    fields: Sequence[tuple[int, str]],
    targets: np.ndarray | None = None,
    loss: str | Loss = "squared",
) -> list[np.ndarray]:
    """Return an array, (m, units), for each layer index and field of `Layer`. The field e needs `targets`."""
    task = 0 if targets is None else LEARN
    targets = np.zeros((1, network.sizes[-1])) if targets is None else targets
    job, run_samples = bind_pass(network, targets, x, loss, task, capacity=max(8, 1024 // sum(network.sizes)))
    arrays = [np.atleast_3d(np.asarray(getattr(job.layers[index], name))) for index, name in fields]
    results = [np.empty((len(x), array.shape[1])) for array in arrays]
    for start in range(0, len(x), job.pass_size):
        stop = min(start + job.pass_size, len(x))
        run_samples(start, stop)
        for result, array in zip(results, arrays, strict=True):  # (vector, unit, lane) to (sample, unit)
            result[start:stop] = array.transpose(0, 2, 1).reshape(job.pass_size, -1)[: stop - start]
    return results
