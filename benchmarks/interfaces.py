"""Times what users wait for, on a small input and on one ten times as large.

uv run python benchmarks/interfaces.py [OTHER_PYTHON]

OTHER_PYTHON is that of another installation, whose first training is timed in turn with this one's.
"""

import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import nbformat
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nbclient import NotebookClient

import bplab as bp
from bplab.utils.files import NOTEBOOKS

FIRST_TRAINING = "import bplab as bp; bp.train(bp.Network([2, 20, 1]), bp.double_moon(), epochs=10)"


def measure_seconds(function, repeat_count=3):
    times = []
    for _ in range(repeat_count):
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return median(times)


def run_python(*arguments, executable=sys.executable, **variables):
    command, environment = [executable, *map(str, arguments)], os.environ | variables
    subprocess.run(command, env=environment, cwd=tempfile.gettempdir(), capture_output=True, check=True)


def measure_first_training(executable):
    """Return the seconds of a whole process with an empty cache, and of a later one."""
    with tempfile.TemporaryDirectory() as cache:
        train = partial(run_python, "-c", FIRST_TRAINING, executable=executable, NUMBA_CACHE_DIR=cache)
        return measure_seconds(train, 1), measure_seconds(train, 1)


def run_grid():
    data = {d: bp.double_moon(1000, d) for d in (-4, -5)}
    data = {d: bp.Encoder.fit(moons).transform(moons) for d, moons in data.items()}

    def create_trial(moons, f, rate, units):
        return bp.Trial(bp.Network([2, units, 1], f, f), moons, rate, 10_000)

    functions, rates = [bp.Tanh(2, 2), bp.Logistic(2)], [0.001, bp.Annealed(0.1)]
    bp.sweep(create_trial, moons=data, f=functions, rate=rates, units=[20, 10])


def measure_by_size(m, directory):
    net, moons = bp.Network([2, 20, 1]), bp.double_moon(m)
    table, model = directory / f"{m}.csv", directory / f"{m}.json"
    x = np.random.default_rng(0).normal(size=(m, 20)).round(3)
    pd.DataFrame(x).add_prefix("x").assign(label=x[:, 0] > x[:, 1]).to_csv(table, index=False)

    def draw_boundary():
        figure = Figure()
        bp.plots.boundary(figure.subplots(), net, moons)
        figure.savefig(io.BytesIO())

    jobs = {
        "`forward`, 2-20-1": lambda: net.forward(moons.x),
        "`train`, 2-20-1, 10 epochs": lambda: bp.train(net, moons, epochs=10),
        "`plots.boundary`, to PNG": draw_boundary,
        "`read_table`, 20 columns": lambda: bp.read_table(table),
        "`bplab train`": lambda: run_python("-m", "bplab", "train", table, "--save", model, "--overwrite"),
        "`bplab classify`": lambda: run_python("-m", "bplab", "classify", model, table),
    }
    return {name: measure_seconds(job, 1 if "bplab" in name else 3) for name, job in jobs.items()}


if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    print(f"bplab --help: {measure_seconds(lambda: run_python('-m', 'bplab', '--help')):.2f} s")
    executables = [sys.executable, *sys.argv[1:]]
    times = np.median([list(map(measure_first_training, executables)) for _ in range(3)], axis=0)
    for name, (cold, warm) in zip(["this", "other"], times, strict=False):
        print(f"first training, {name}: {cold:.1f} s compiling, {warm:.2f} s in a later process", flush=True)
    print(f"grid of 16: {measure_seconds(run_grid, 1):.1f} s")
    notebook = nbformat.read(NOTEBOOKS / "6-beyond.ipynb", 4)
    print(f"notebook 6: {measure_seconds(NotebookClient(notebook).execute, 1):.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as directory:
        print(
            pd.DataFrame(
                {f"{m:,} rows": measure_by_size(m, Path(directory)) for m in (10_000, 100_000)}
            ).round(4)
        )
