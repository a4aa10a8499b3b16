"""Scalar functions, traced and compiled for vectors, against the same functions in Python."""

import math
from collections.abc import Callable
from math import tanh
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from bplab.simd import Plan, simd_range
from bplab.simd.arguments import ScalarFunction, VectorArray
from bplab.simd.compiler import Compiler
from bplab.simd.tracing import UnsupportedOperationError, trace_checked


def compute_piecewise(x):
    if x < -1 or x > 5:
        return 0
    if 0 < x <= 2:
        return max(x, 0.5)
    return float(x) ** 3


def compute_series(x):
    total = 0.0
    for power in range(4):
        total += x**power / math.factorial(power)
    return total


FUNCTIONS = {
    "exp": np.exp,
    "expm1": lambda x: math.expm1(x),
    "tanh": lambda x: tanh(x),
    "log": np.log,
    "log1p": np.log1p,
    "sigmoid": lambda x: 1 / (1 + math.e**-x),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "ratio": lambda x: np.exp(x) / (1 + np.exp(x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "gelu": lambda x: x * math.erfc(-x / math.sqrt(2)) / 2,
    "sine": lambda x: np.sin(x) * math.atan(x),
    "where": lambda x: np.where((x > 0) & (x != 1), np.sqrt(abs(x)), -np.sign(x)),
    "operators": lambda x: +x * ~(x > 1) + ((x < -2) | (x > 2)) + 7 // (1 + abs(x)),
    "clip": lambda x: np.clip(x, -1, 2) % 0.75,
    "power": lambda x: math.pow(abs(x), 1.5),
    "casts": lambda x: (
        int(x > 1) + (x > 2).astype(float) + np.ones_like(x) * np.where(x > 3, 1, 0).astype(float)
    ),
    "step": lambda x: np.heaviside(x, 0.5) + round(x) + round(x, 1),
    "default": lambda x, exp=math.exp, *, cos=math.cos: exp(x) + cos(x),
    "sinc": lambda x: 2 + np.sinc(x),
    "select": lambda x: np.select([x < 0, x < 1], [0.1 * x, x], default=1) + np.max([0, x]),
    "piecewise": compute_piecewise,
    "series": lambda x: compute_series(abs(x)),
}


class Job(NamedTuple):
    function: Callable[[float], float]
    values: np.ndarray


def apply_function(job):
    for index in simd_range(len(job.values)):
        job.values[index] = job.function(job.values[index])


@pytest.fixture(scope="module")
def compiler():
    return Compiler({__name__: Path(__file__).read_text(encoding="utf-8")})


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_compiled_function_matches_python(name, compiler):
    magnitudes = np.append(np.geomspace(1e-30, 30, 2000), np.linspace(0, 30, 2001))
    x = np.concatenate([magnitudes, -magnitudes, [250]])
    program, constants = trace_checked(FUNCTIONS[name], [None])
    values = x[:, None].copy()
    job = Job(ScalarFunction((program,), 0, constants), values.view(VectorArray))
    compiler.bind_kernel(apply_function, job, Plan((4, 1), in_lanes=True))()
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(values[:, 0], [FUNCTIONS[name](value) for value in x], rtol=5e-14)


EXTREME_FUNCTIONS = {
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "power": lambda x: 2**x,
    "softplus": lambda x: np.log(1 + np.exp(x)),
    "log_sigmoid": lambda x: np.log(1 / (1 + np.exp(-x))),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "ratio": lambda x: np.exp(x) / (1 + np.exp(x)),
}


@pytest.mark.slow
def test_compiled_function_matches_numpy_at_extremes(compiler):
    magnitudes = [0, 5e-324, 1e-310, 1e-300, 299, 400, 650, 695, 709, 710, 730, 800, 1e300, 1.7e308, np.inf]
    x = np.array([*magnitudes, *np.negative(magnitudes), np.nan])
    programs, constants = zip(*(trace_checked(f, [None]) for f in EXTREME_FUNCTIONS.values()), strict=True)
    for index, (name, function) in enumerate(EXTREME_FUNCTIONS.items()):
        values = x[:, None].copy()
        job = Job(ScalarFunction(programs, index, constants[index]), values.view(VectorArray))
        compiler.bind_kernel(apply_function, job, Plan((4, 1), in_lanes=True))()
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(values[:, 0], function(x), rtol=1e-12, atol=1e-320, err_msg=name)


def test_trace_separates_constants_from_program():
    first, second = (trace_checked(lambda x, a=a: a * x if x < 0 else x, [None]) for a in (0.1, 0.2))
    assert first[0] == second[0] and (first[1], second[1]) == ((0.1,), (0.2,))


def halve_until_small(x):
    while x > 1:
        x /= 2
    return x


@pytest.mark.parametrize(
    "function",
    [
        halve_until_small,
        lambda x: x + np.random.random(),
        lambda x: np.random.random() if x > 5 else x,
        lambda x: x if isinstance(x, float) else 2 * x,
    ],
)
def test_trace_rejects_untraceable_function(function):
    with pytest.raises(UnsupportedOperationError):
        trace_checked(function, [None])
