"""Times `bp.train` and `bp.sweep`, in nanoseconds for each sample presented.

uv run --group peers python benchmarks/training.py [main | other]      beside the peers
uv run python benchmarks/training.py [main | other] --baseline PYTHON  beside another checkout's bplab
"""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import median
from time import perf_counter, process_time, sleep

import numpy as np

import bplab as bp

FLOAT64_PEERS, FLOAT32_PEERS = ["JAX 64", "FANN 64", "NumPy", "scikit-learn"], ["JAX 32", "FANN 32"]


@dataclass
class Workload:
    sizes: tuple
    m: int
    batch: int | None
    epochs: int
    count: int = 1
    tanh: bool = False
    loss: str = "squared"
    rate: float = 0.1

    @cached_property
    def data(self):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(self.m, self.sizes[0]))
        return bp.Dataset(x, np.sin(x @ rng.normal(size=(self.sizes[0], max(self.sizes[-1], 2)))).argmax(1))

    @cached_property
    def targets(self):
        return self.create_network(0).targets(self.data)

    def create_network(self, seed):
        limit = min(0.5, max(self.sizes) ** -0.5)
        hidden = bp.Tanh() if self.tanh else bp.Logistic()
        return bp.Network(self.sizes, hidden, init=bp.Uniform(-limit, limit), seed=seed)

    def create_networks(self):
        return [self.create_network(seed) for seed in range(self.count)]

    def run_bplab(self, epochs, shuffle=True):
        """As a user calls it: making the networks, shuffling and reading the history are all timed."""
        settings = {"rate": self.rate, "epochs": epochs, "batch_size": self.batch, "loss": self.loss}
        settings["shuffle"] = shuffle
        if self.count == 1:
            run = bp.train(self.create_network(0), self.data, **settings)
        else:
            runs = bp.sweep(
                lambda n: bp.Trial(self.create_network(n), self.data, **settings), n=range(self.count)
            )
            run = runs.run[0]
        return run.network, run.history

    def __str__(self):
        words = ["-".join(map(str, self.sizes)), f"{self.m:,} rows"]
        words += [{1: "per sample", None: "full batch"}.get(self.batch, f"batches of {self.batch}")]
        if self.tanh:
            words.append("tanh")
        if self.loss != "squared":
            words.append(self.loss)
        words.append(f"{self.epochs:,} epochs")
        return (f"{self.count} × " if self.count > 1 else "") + ", ".join(words)


SETS = {
    "main": [
        Workload((8, 8, 1), 17, 1, 5000),
        Workload((2, 20, 1), 1000, 1, 100),
        Workload((2, 20, 1), 1000, None, 300),
        Workload((8, 8, 1), 17, 1, 1000, count=32),
        Workload((2, 20, 1), 1000, 1, 20, count=32),
    ],
    "other": [
        Workload((2, 3, 1), 200, 1, 1000, tanh=True),
        Workload((19, 5, 1), 17, None, 10_000, loss="cross-entropy"),
        Workload((2, 200, 1), 1000, 1, 30, tanh=True),
        Workload((4, 12, 12, 3), 150, 1, 300),
        Workload((13, 30, 20, 10, 3), 180, 10, 100, tanh=True, loss="cross-entropy"),
        Workload((6, 10, 2), 1000, 4, 100),
        Workload((30, 64, 64, 5), 3200, 32, 5, tanh=True, loss="cross-entropy"),
        Workload((20, 16, 1), 100_000, 1, 2),
        Workload((20, 50, 4), 100_000, None, 5, tanh=True),
        Workload((10, 200, 200, 4), 1000, 1, 2, tanh=True),
        Workload((10, 200, 200, 4), 2000, 100, 5, tanh=True),
        Workload((10, 200, 200, 4), 2000, None, 5, tanh=True),
        Workload((2, 4, 1), 1000, None, 1000, count=20, tanh=True, loss="cross-entropy"),
        Workload((4, 6, 6, 3), 150, 1, 100, count=50, tanh=True),
    ],
}


def measure_seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def check_weights(work, name, form):
    """A peer that runs the same algorithm must reach the same weights."""
    small = replace(work, m=min(work.m, 800))
    small.m -= small.m % (small.batch or 1)
    read = form(small, 2)()
    if read:
        net, _ = small.run_bplab(2, shuffle=False)
        expected = [a for layer in zip(net.weights, net.thresholds, strict=True) for a in layer]
        gap = max(np.abs(a - b).max() for a, b in zip(expected, read(), strict=True))
        # FANN keeps its rate in single precision, and clips an output before it takes the slope.
        if gap > (1e-9 if name in ("JAX 64", "NumPy") else 1e-3):
            print(f"  {name} differs by {gap:.1g} on {work}", file=sys.stderr)


def measure_peers(work):
    """Each peer's best form, then the median of seven rounds in which everyone takes a turn."""
    from peers import PEERS  # here, since a comparison with a baseline does not need them

    runners = {"bplab": (lambda: work.run_bplab(work.epochs), work.epochs)}
    runners["bplab"][0]()
    for name, forms in PEERS.items():
        steps = work.count * work.m // (work.batch or work.m)
        epochs = min(work.epochs, max(1, 2000 // steps)) if name in ("NumPy", "scikit-learn") else work.epochs
        timed = [
            (min(measure_seconds(run), measure_seconds(run)), form, run)
            for form in forms
            if (run := form(work, epochs))
        ]
        if timed:
            _, form, run = min(timed, key=lambda entry: entry[0])
            check_weights(work, name, form)
            runners[name] = run, epochs
    times = {name: [] for name in runners}
    for _ in range(7):
        for name, (run, _) in runners.items():
            if sum(times[name]) < 0.7:
                sleep(0.1)  # BLAS and JAX keep idle threads spinning, on cores that the next one needs
                times[name].append(min(measure_seconds(run), measure_seconds(run)))
    return {name: median(times[name]) * 1e9 / (work.count * work.m * runners[name][1]) for name in runners}


def format_time(nanoseconds):
    return "–" if nanoseconds is None else f"{nanoseconds:,.{1 if nanoseconds < 20 else 0}f}"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare_with_peers(workloads):
    headings = ["bplab", *FLOAT64_PEERS, "fastest float64 ÷ bplab", *FLOAT32_PEERS, "fastest float32 ÷ bplab"]
    print_row("workload", *headings)
    print("|---|" + "--:|" * len(headings))
    for work in workloads:
        times = measure_peers(work)
        cells = [format_time(times["bplab"])]
        for peers, ratio_format in (FLOAT64_PEERS, "**{:.1f}**"), (FLOAT32_PEERS, "{:.1f}"):
            cells += [format_time(times.get(name)) for name in peers]
            cells.append(ratio_format.format(min(times[n] for n in peers if n in times) / times["bplab"]))
        print_row(work, *cells)


def serve_requests(workloads):
    """For each workload index on stdin, print the wall time and the CPU time of the better of two calls."""
    for line in sys.stdin:
        work, times = workloads[int(line)], []
        for _ in range(2):
            cpu_start = process_time()
            times.append((measure_seconds(partial(work.run_bplab, work.epochs)), process_time() - cpu_start))
        print(*np.min(times, axis=0) * 1e9 / (work.count * work.m * work.epochs), flush=True)


def compare_with_baseline(workloads, set_names, python, round_count):
    """The two versions take turns, each in a process of its own. A ratio is the median over the rounds."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TQDM_DISABLE": "1"}}
    with ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen([path, __file__, *set_names, "--serve"], bufsize=0, **options)
            )
            for path in (sys.executable, python)
        ]
        print_row("workload", "this checkout", "baseline", "wall time ratio", "CPU time ratio")
        print("|---|--:|--:|--:|--:|")
        for index, work in enumerate(workloads):
            times = np.empty((round_count, 2, 2))  # (round, worker, clock)
            for round_index, worker_index in np.ndindex(round_count, 2):
                workers[worker_index].stdin.write(b"%d\n" % index)
                times[round_index, worker_index] = workers[worker_index].stdout.readline().split()
            ratios = np.median(times[:, 0] / times[:, 1], axis=0)
            print_row(
                work, *map(format_time, np.median(times[:, :, 0], axis=0)), *map("{:.2f}".format, ratios)
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", default=list(SETS), help="main, other, or by default both")
    parser.add_argument("--baseline", metavar="PYTHON", help="the interpreter of another checkout")
    parser.add_argument("--rounds", type=int, default=21, help="of turns with the baseline")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    selected = [work for name in arguments.sets for work in SETS[name]]
    if arguments.serve:
        serve_requests(selected)
    elif arguments.baseline:
        compare_with_baseline(selected, arguments.sets, arguments.baseline, arguments.rounds)
    else:
        compare_with_peers(selected)
