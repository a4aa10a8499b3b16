"""Print the CPU time of read_table and of pandas.read_csv on files of 100,000 rows and 20 columns."""

import tempfile
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bplab as bp

REPEAT_COUNT = 3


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
    yield "integers", rounded.assign(**(numbers.iloc[:, :19] * 100).astype(int)), {}
    yield "semicolons, decimal commas", rounded, {"sep": ";", "decimal": ","}
    yield "half categories, GBK", mixed, {"encoding": "gbk"}
    yield "names, all quoted", mixed.assign(x0=[f"melon {i}" for i in range(row_count)]), {"quoting": 1}


def measure_seconds(function):
    return min(timeit.repeat(function, timer=time.process_time, repeat=REPEAT_COUNT, number=1))


def main():
    warnings.simplefilter("ignore")  # rows without a label get a TableWarning
    print(f"{'seconds':30}{'bplab':>8}{'pandas':>8}")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for name, frame, options in create_tables(100_000):
            frame.to_csv(path, index=False, **options)
            bplab_seconds = measure_seconds(partial(bp.read_table, path))
            pandas_seconds = measure_seconds(partial(pd.read_csv, path, **options))
            print(f"{name:30}{bplab_seconds:8.2f}{pandas_seconds:8.2f}", flush=True)


if __name__ == "__main__":
    main()
