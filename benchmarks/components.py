"""Times the optimizers and softmax beside JAX, and a custom activation beside a built-in one.

uv run --group peers python benchmarks/components.py
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from statistics import median
from time import perf_counter

import jax
import jax.numpy as jnp
import numpy as np
from training import Workload, format_time, print_row

import bplab as bp

jax.config.update("jax_enable_x64", True)
CUSTOM = {
    "logistic": (lambda x: 1 / (1 + np.exp(-x)), lambda x: np.exp(-x) / (1 + np.exp(-x)) ** 2),
    "ELU": (lambda x: x if x > 0 else np.exp(x) - 1, lambda x: 1 if x > 0 else np.exp(x)),
}
COMPILE = """
import time, numpy as np, bplab as bp
bp.train(bp.Network([2, 8, 1]), bp.xor(), epochs=1)
start = time.perf_counter()
elu = bp.Activation("elu", lambda x: x if x > 0 else np.exp(x) - 1, lambda x: 1 if x > 0 else np.exp(x))
bp.train(bp.Network([2, 8, 1], elu), bp.xor(), epochs=1)
print(time.perf_counter() - start)
"""


def create_jax_run(network, work, optimizer, dtype, unroll):
    """Standard BP as two scans, with no shuffling and no history."""
    x, y = jnp.asarray(work.data.x, dtype), jnp.asarray(network.targets(work.data), dtype)

    def compute_loss(layers, x, y):
        for w, theta in layers:
            z = (w * x[:, None]).sum(0) - theta
            x = jax.nn.sigmoid(z)
        return (
            -(y * jax.nn.log_softmax(z)).sum() if network.output == bp.Softmax() else ((x - y) ** 2).sum() / 2
        )

    def take_step(carry, sample):
        layers, mean, square, count = carry
        step = gradient = jax.grad(compute_loss)(layers, *sample)
        if optimizer == bp.Momentum():
            step = mean = jax.tree.map(lambda m, g: 0.9 * m + g, mean, gradient)
        elif optimizer == bp.Adam():
            count += 1
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
            first, second = 1 / (1 - 0.9**count), 1 / (1 - 0.999**count)
            step = jax.tree.map(lambda m, v: m * first / (jnp.sqrt(v * second) + 1e-8), mean, square)
        return (jax.tree.map(lambda w, d: w - 0.01 * d, layers, step), mean, square, count), None

    @partial(jax.jit, static_argnums=1)
    def train(layers, epochs):
        zeros = jax.tree.map(jnp.zeros_like, layers)

        def run_epoch(carry, _):
            return jax.lax.scan(take_step, carry, (x, y), unroll=unroll)[0], None

        return jax.lax.scan(run_epoch, (layers, zeros, zeros, jnp.zeros((), dtype)), length=epochs)[0][0]

    layers = [
        (jnp.asarray(w, dtype), jnp.asarray(t, dtype))
        for w, t in zip(network.weights, network.thresholds, strict=True)
    ]
    return lambda epochs=work.epochs: jax.block_until_ready(train(layers, epochs))


def measure_in_turns(runs, work):
    """Return each run's median of five turns, in nanoseconds a sample."""
    times = {name: [] for name in runs}
    for _ in range(6):
        for name, run in runs.items():
            start = perf_counter()
            run()
            times[name].append(perf_counter() - start)
    return {name: median(values[1:]) * 1e9 / work.m / work.epochs for name, values in times.items()}


def compare_with_jax(work, name, optimizer, is_softmax):
    sizes = (*work.sizes[:-1], 2) if is_softmax else work.sizes
    network = bp.Network(sizes, bp.Logistic(), bp.Softmax() if is_softmax else bp.Logistic())
    loss = "cross-entropy" if is_softmax else "squared"
    train = partial(bp.train, network, work.data, 0.01, loss=loss, optimizer=optimizer)
    runs = {
        (dtype, n): create_jax_run(network, work, optimizer, dtype, n)
        for dtype in ("float32", "float64")
        for n in (1, 4)
    }
    expected = runs["float64", 1](2)[0][0]
    np.testing.assert_allclose(train(epochs=2, shuffle=False).network.weights[0], expected, atol=1e-8)
    times = measure_in_turns({"bplab": partial(train, epochs=work.epochs), **runs}, work)
    cells = [work, name, format_time(times["bplab"])]
    for dtype, ratio_format in ("float64", "**{:.1f}**"), ("float32", "{:.1f}"):
        fastest = min(times[dtype, 1], times[dtype, 4])
        cells += [format_time(fastest), ratio_format.format(fastest / times["bplab"])]
    print_row(*cells)


if __name__ == "__main__":
    workloads = [Workload((8, 8, 1), 17, 1, 5000), Workload((2, 20, 1), 1000, 1, 100)]
    print_row("workload", "with", "bplab", "JAX 64", "JAX 64 ÷ bplab", "JAX 32", "JAX 32 ÷ bplab")
    print("|---|---|--:|--:|--:|--:|--:|")
    for work in workloads:
        for case in [("momentum", bp.Momentum(), False), ("Adam", bp.Adam(), False), ("softmax", None, True)]:
            compare_with_jax(work, *case)
    for work in workloads:
        activations = {"built-in": bp.Logistic()} | {
            name: bp.Activation(name, *pair) for name, pair in CUSTOM.items()
        }
        runs = {
            name: partial(bp.train, bp.Network(work.sizes, f), work.data, 0.01, work.epochs)
            for name, f in activations.items()
        }
        times = measure_in_turns(runs, work)
        print(work, {name: round(times[name] / times["built-in"], 2) for name in CUSTOM})
    with tempfile.TemporaryDirectory() as directory:
        output = subprocess.check_output(
            [sys.executable, "-c", COMPILE], env=os.environ | {"NUMBA_CACHE_DIR": directory}
        )
    print(f"compiling a custom activation: {float(output):.1f} s")
