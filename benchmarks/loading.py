"""Time read_table and `bplab train`, beside pandas and, optionally, another installation of bplab.

Usage: python benchmarks/loading.py [OTHER_PYTHON]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from bplab.utils.files import DATA

REPEAT_COUNT = 5
TIMING_PROGRAM = """
import sys, timeit, warnings, bplab
warnings.simplefilter("ignore")
for path in sys.stdin:
    print(timeit.timeit(lambda: bplab.read_table(path.strip()), number=1), flush=True)
"""


def create_tables(row_count):
    """Yield tables of 20 columns, each with the options of `to_csv` that write it."""
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(row_count, 19))).add_prefix("x")
    numbers["label"] = rng.choice(["yes", "no"], row_count)
    rounded = numbers.round(3)
    mixed = rounded.assign(**{f"x{j}": rng.choice(["青绿", "乌黑", "浅白"], row_count) for j in range(10)})
    yield "numbers, 3 decimals", rounded, {}
    yield "numbers, 17 digits", numbers, {}
    yield "1% missing", rounded.mask(rng.random(rounded.shape) < 0.01), {}
    yield "1% missing, as dashes", rounded.mask(rng.random(rounded.shape) < 0.01), {"na_rep": "-"}
    yield "integers", rounded.assign(**(numbers.iloc[:, :19] * 100).astype(int)), {}
    yield "exponents", numbers, {"float_format": "%.6e"}
    yield "CRLF, byte order mark", rounded, {"lineterminator": "\r\n", "encoding": "utf-8-sig"}
    yield "tabs, UTF-16", rounded, {"sep": "\t", "encoding": "utf-16"}
    yield "semicolons, decimal commas", rounded, {"sep": ";", "decimal": ","}
    yield "spaces", rounded, {"sep": " "}
    yield "padded with spaces", rounded, {"float_format": "%7.3f"}
    yield "half categories, GBK", mixed, {"encoding": "gbk"}
    yield "names, all quoted", mixed.assign(x0=[f"melon {i}" for i in range(row_count)]), {"quoting": 1}


def measure_seconds(function, *args, **kwargs):
    start = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start


def measure_reading(worker, path):
    print(path.name, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def print_times(name, pandas_text, rounds):
    """Print each installation's best time, and their ratio."""
    times = np.min(rounds, axis=0)
    ratio = f"{times[0] / times[1]:8.2f}" if len(times) > 1 else ""
    print(f"{name:30}{pandas_text:>8}" + "".join(f"{seconds:8.2f}" for seconds in times) + ratio, flush=True)


def main():
    pythons = [sys.executable, *sys.argv[1:2]]
    print(f"{'seconds':30}{'pandas':>8}{'bplab':>8}" + (f"{'other':>8}{'ratio':>8}" if pythons[1:] else ""))
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": directory}
        workers = [
            stack.enter_context(subprocess.Popen([python, "-c", TIMING_PROGRAM], **pipes))
            for python in pythons
        ]
        path = Path(directory) / "table.csv"
        for name, frame, options in create_tables(100_000):
            frame.to_csv(path, index=False, **options)
            read_options = {key: options[key] for key in options.keys() & {"sep", "decimal", "encoding"}}
            read_options["na_values"] = options.get("na_rep")
            seconds = min(measure_seconds(pd.read_csv, path, **read_options) for _ in range(REPEAT_COUNT))
            # The installations take turns, so that a change in the machine's load affects both.
            rounds = [[measure_reading(worker, path) for worker in workers] for _ in range(REPEAT_COUNT)]
            print_times(name, f"{seconds:.2f}", rounds)
        arguments = ["-m", "bplab", "train", DATA / "watermelon-3.0.csv"]
        rounds = [
            [
                measure_seconds(subprocess.check_output, [python, *arguments], cwd=directory)
                for python in pythons
            ]
            for _ in range(REPEAT_COUNT)
        ]
        print_times("bplab train, melons", "", rounds)


if __name__ == "__main__":
    main()
