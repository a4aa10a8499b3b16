"""The same training in JAX, FANN, scikit-learn and a NumPy loop, each in the best forms that we found.

A form takes a workload and a number of epochs, does all its set-up, and returns a function that trains.
That function returns a way to read the first network's weights and thresholds, which is not timed.
No peer is asked to shuffle or to keep a history. A form returns None if it cannot do the workload.
"""

import ctypes
import ctypes.util
import os
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.neural_network import MLPClassifier

import bplab as bp

jax.config.update("jax_enable_x64", True)
POOL = ThreadPoolExecutor(os.cpu_count())


def run_in_threads(jobs):
    return list(POOL.map(lambda job: job(), jobs)) if len(jobs) > 1 else [jobs[0]()]


def create_jax_run(work, epochs, dtype, products, threads=1, unroll=1):
    """jit around two scans, with vmap over networks. `products` is how a layer's sums are written."""
    if threads > work.count or (unroll > 1 and work.batch is None):
        return None
    if products == "fused" and max(work.sizes) > 64 and work.batch != 1:
        return None  # far slower than a matrix product
    hidden = jnp.tanh if work.tanh else jax.nn.sigmoid
    batch = work.batch or work.m
    x, y = (jnp.asarray(a.reshape(-1, batch, a.shape[1]), dtype) for a in (work.data.x, work.targets))
    if products != "rows":  # samples on the last axis
        x, y = x.transpose(0, 2, 1), y.transpose(0, 2, 1)

    def compute_loss(layers, x, y):
        for w, theta in layers:
            if products == "rows":
                z = x @ w - theta
            else:
                z = (w.T @ x if products == "columns" else (w[:, :, None] * x[:, None]).sum(0)) - theta[
                    :, None
                ]
            x = hidden(z)
        each = 0.5 * (jax.nn.sigmoid(z) - y) ** 2 if work.loss == "squared" else jax.nn.softplus(z) - y * z
        return each.sum() / batch

    def train(layers, x, y):
        def take_step(layers, sample):
            return jax.tree.map(
                lambda w, d: w - work.rate * d, layers, jax.grad(compute_loss)(layers, *sample)
            ), None

        def run_epoch(layers, _):
            return jax.lax.scan(take_step, layers, (x, y), unroll=unroll)[0], None

        return jax.lax.scan(run_epoch, layers, length=epochs)[0]

    nets = [list(zip(net.weights, net.thresholds, strict=True)) for net in work.create_networks()]
    if work.count == 1:
        shares, compiled = [jax.tree.map(lambda a: jnp.asarray(a, dtype), nets[0])], jax.jit(train)
    else:  # networks on the last axis
        stack = partial(jax.tree.map, lambda *a: jnp.asarray(np.stack(a, -1), dtype))
        shares = [stack(*nets[n::threads]) for n in range(threads)]
        compiled = jax.jit(jax.vmap(train, (-1, None, None), -1))

    def run():
        layers = run_in_threads([lambda s=s: jax.block_until_ready(compiled(s, x, y)) for s in shares])[0]
        return lambda: [np.asarray(a if work.count == 1 else a[..., 0]) for layer in layers for a in layer]

    return run


def create_fann_run(work, epochs, precision):
    """FANN's own C loop, with its exact sigmoid, and a thread for each core when there are many networks."""
    if work.loss != "squared" or work.batch not in (1, None):
        return None
    name = ctypes.util.find_library(f"{precision}fann")
    if not name:
        raise SystemExit("FANN is missing: install Debian's libfann2.")
    fann, real = ctypes.CDLL(name), getattr(ctypes, f"c_{precision}")
    connection = np.dtype([("source", "u4"), ("unit", "u4"), ("weight", real)])

    def call_constructor(function, *args):
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*args))

    def get_connections(ann):
        array = np.zeros(fann.fann_get_total_connections(ann), connection)
        fann.fann_get_connection_array(ann, ctypes.c_void_p(array.ctypes.data))
        return array

    with tempfile.TemporaryDirectory() as directory:
        path, header = Path(directory, "train"), f"{work.m} {work.sizes[0]} {work.sizes[-1]}"
        np.savetxt(path, np.hstack([work.data.x, work.targets]), header=header, comments="")
        data = call_constructor(fann.fann_read_train_from_file, bytes(path))

    def build_network(net):
        depth = len(net.sizes)
        ann = call_constructor(fann.fann_create_standard_array, depth, (ctypes.c_uint * depth)(*net.sizes))
        fann.fann_set_activation_function_hidden(ann, 5 if work.tanh else 3)  # symmetric sigmoid, sigmoid
        fann.fann_set_activation_steepness_hidden(ann, real(1 if work.tanh else 0.5))
        fann.fann_set_activation_function_output(ann, 3)
        fann.fann_set_activation_steepness_output(ann, real(0.5))
        array = get_connections(ann)  # unit by unit, with the bias last
        layers = zip(net.weights, net.thresholds, strict=True)
        array["weight"] = np.concatenate([np.vstack([w, -theta]).T.ravel() for w, theta in layers])
        fann.fann_set_weight_array(ann, ctypes.c_void_p(array.ctypes.data), len(array))
        return ann

    def read(ann):
        flat, result = get_connections(ann)["weight"], []
        for d, q in zip(work.sizes, work.sizes[1:], strict=False):
            rows, flat = flat[: (d + 1) * q].reshape(q, d + 1).T, flat[(d + 1) * q :]
            result += [rows[:-1], -rows[-1]]
        return result

    def train(start):
        ann = call_constructor(fann.fann_copy, start)
        fann.fann_set_train_error_function(ann, 0)  # linear
        fann.fann_set_training_algorithm(ann, 0 if work.batch == 1 else 1)  # incremental, batch
        fann.fann_set_learning_rate(ann, ctypes.c_float(work.rate))
        fann.fann_train_on_data(ann, data, epochs, 0, ctypes.c_float(-1))
        return ann

    starts = [build_network(net) for net in work.create_networks()]
    return lambda: partial(read, run_in_threads([partial(train, start) for start in starts])[0])


def create_numpy_run(work, epochs):
    logistic, batch = bp.Logistic(), work.batch or work.m

    def train(net):
        ws, thetas = [w.copy() for w in net.weights], [theta.copy() for theta in net.thresholds]
        for _ in range(epochs):
            for k in range(0, work.m, batch):
                b = [work.data.x[k : k + batch]]
                for w, theta in zip(ws, thetas, strict=True):
                    b.append((net.hidden if len(b) < len(ws) else logistic)(b[-1] @ w - theta))
                g = work.targets[k : k + batch] - b[-1]
                g = g * (work.rate / batch) * (b[-1] * (1 - b[-1]) if work.loss == "squared" else 1)
                for n in reversed(range(len(ws))):
                    e = net.hidden.slope(b[n]) * (g @ ws[n].T) if n else None
                    ws[n] += b[n].T @ g
                    thetas[n] -= g.sum(0)
                    g = e
        return [a for layer in zip(ws, thetas, strict=True) for a in layer]

    nets = work.create_networks()
    return lambda: [train(net) for net in nets][0].copy


def create_sklearn_run(work, epochs):
    """It has cross-entropy only, and its own start, so its weights are not compared."""
    settings = {"solver": "sgd", "momentum": 0, "alpha": 0, "shuffle": False, "n_iter_no_change": epochs}
    settings |= {"batch_size": work.batch or work.m, "learning_rate_init": work.rate, "max_iter": epochs}

    def run():
        with warnings.catch_warnings(action="ignore"):
            for _ in range(work.count):
                model = MLPClassifier(work.sizes[1:-1], "tanh" if work.tanh else "logistic", **settings)
                model.fit(work.data.x, work.data.labels)

    return run


JAX_SHAPES = [
    {"products": p, "threads": t} for p in ("rows", "columns", "fused") for t in (1, os.cpu_count())
]
JAX_SHAPES += [{"products": "fused", "unroll": 4}]
PEERS = {
    "JAX 32": [partial(create_jax_run, dtype="float32", **shape) for shape in JAX_SHAPES],
    "JAX 64": [partial(create_jax_run, dtype="float64", **shape) for shape in JAX_SHAPES],
    "FANN 32": [partial(create_fann_run, precision="float")],
    "FANN 64": [partial(create_fann_run, precision="double")],
    "NumPy": [create_numpy_run],
    "scikit-learn": [create_sklearn_run],
}
