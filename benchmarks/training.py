"""Times `bp.train` and `bp.sweep` beside their peers, in nanoseconds for each sample presented.

uv run --group peers python benchmarks/training.py [main | other]
"""

import sys
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from time import perf_counter, sleep

import numpy as np
from peers import PEERS

import bplab as bp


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
        return self.network(0).targets(self.data)

    def network(self, seed):
        reach = min(0.5, max(self.sizes) ** -0.5)
        hidden = bp.Tanh() if self.tanh else bp.Logistic()
        return bp.Network(self.sizes, hidden, init=bp.Uniform(-reach, reach), seed=seed)

    def networks(self):
        return [self.network(seed) for seed in range(self.count)]

    def run_bplab(self, epochs, **more):
        """As a user calls it: making the networks, shuffling and reading the history are all timed."""
        settings = {"rate": self.rate, "epochs": epochs, "batch_size": self.batch, "loss": self.loss, **more}
        if self.count == 1:
            run = bp.train(self.network(0), self.data, **settings)
        else:
            runs = bp.sweep(lambda n: bp.Trial(self.network(n), self.data, **settings), n=range(self.count))
            run = runs.run[0]
        return run.network, run.history

    def __str__(self):
        words = ["-".join(map(str, self.sizes)), f"{self.m:,} rows"]
        words += [{1: "per sample", None: "full batch"}.get(self.batch, f"batches of {self.batch}")]
        words += ["tanh"] * self.tanh + [self.loss] * (self.loss != "squared") + [f"{self.epochs:,} epochs"]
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
    small = Workload(
        **{key: getattr(work, key) for key in Workload.__annotations__} | {"m": min(work.m, 800)}
    )
    small.m -= small.m % (small.batch or 1)
    read = form(small, 2)()
    if read:
        net, _ = small.run_bplab(2, shuffle=False)
        expected = [a for layer in zip(net.weights, net.thresholds, strict=True) for a in layer]
        gap = max(np.abs(a - b).max() for a, b in zip(expected, read(), strict=True))
        # FANN keeps its rate in single precision, and clips an output before it takes the slope.
        if gap > (1e-9 if name in ("JAX 64", "NumPy") else 1e-3):
            print(f"  {name} differs by {gap:.1g} on {work}", file=sys.stderr)


def compare_with_peers(work):
    """Each peer's best form, then the median of seven rounds in which everyone takes a turn."""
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


if __name__ == "__main__":
    names = ["bplab", *PEERS]
    print("| workload |", " | ".join(names), "| fastest peer ÷ bplab |\n|---|" + "--:|" * (len(names) + 1))
    for work in [work for name in sys.argv[1:] or SETS for work in SETS[name]]:
        ns = compare_with_peers(work)
        ratio = min(ns[name] for name in PEERS if name in ns) / ns["bplab"]
        cells = [f"{ns[name]:,.{int(ns[name] < 20)}f}" if name in ns else "–" for name in names]
        print(f"| {work} |", " | ".join(cells), f"| **{ratio:.1f}** |", flush=True)
