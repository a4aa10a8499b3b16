"""Compiled loops against the same loops in the interpreter, for every remainder of the block widths."""

from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from bplab.simd import Plan, UnsupportedStatementError, simd_range, sum_range
from bplab.simd.arguments import VectorArray
from bplab.simd.compiler import Compiler


class Job(NamedTuple):
    matrix: np.ndarray
    x: np.ndarray
    y: np.ndarray


def multiply_and_update(job):
    for h in simd_range(len(job.y)):
        total = job.y[h]
        for i in sum_range(len(job.x)):
            total += job.matrix[i, h] * job.x[i]
        job.y[h] = total
        for i in simd_range(len(job.x)):
            job.matrix[i, h] += job.y[h] * job.x[i]


def accumulate_dependent_terms(job):
    """Neither loop is a plain sum, so neither may be regrouped. A student's edit can look like this."""
    for h in simd_range(len(job.y)):
        total = job.y[h]
        for i in sum_range(len(job.x)):
            total += job.x[i] - 2.0 * total
        for i in sum_range(len(job.x)):
            total *= 2.0
            total += job.matrix[i, h]
        job.y[h] = total


def carry_values_between_iterations(job):
    """These iterations are not independent, or do not start at 0."""
    total = 0.0
    for h in simd_range(len(job.y)):
        total += job.y[h]
        job.y[h] = total
    previous = 1.0
    for h in simd_range(len(job.y)):
        current = job.y[h]
        job.y[h] = current - 3.0 * previous
        previous = current
    for h in simd_range(1, len(job.y)):
        job.y[h] *= 2.0
    for h in simd_range(len(job.y)):
        job.y[h] += job.y[0]


def swap_indices(job):
    for h in simd_range(len(job.y)):
        for i in range(len(job.x)):
            job.matrix[h, i] = 1.0


def skip_first_repeat(job):
    for repeat in range(2):
        for h in simd_range(len(job.y)):
            job.y[h] += 1.0
            for _ in range(1):
                if repeat == 0:
                    continue
                job.y[h] *= 3.0
            job.y[h] -= 5.0
            if repeat == 0:
                continue
            job.y[h] *= 2.0


def scale_value(x: float, factor: float = 1.0) -> float:
    return factor * x


def clear_item(job, index):
    if index < 1:
        return
    job.y[index] = 0.0


def assign_block_to_item(job):
    for h in simd_range(len(job.y)):
        job.x[0] = job.y[h]


def print_length(job):
    print(len(job.y))


def pass_keyword(job):
    job.y[0] = scale_value(job.y[0], factor=2.0)


def return_early(job):
    clear_item(job, 0)
    job.y[0] = 1.0


def assert_length(job):
    assert len(job.y) > 9


LANES, ROWS = Plan((8, 4, 2, 1), in_lanes=True), Plan((4, 1))
UNTRUSTED = LANES._replace(is_trusted=False)


def create_job(d, q):
    return Job(*(np.zeros(shape).view(VectorArray) for shape in [(d, q, 1), (d, 1), (q, 1)]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (assign_block_to_item, "assigned to one item"),
        (print_length, r"print\(len"),
        (pass_keyword, "factor=2.0"),
        (return_early, "return .* clear_item"),
        (assert_length, "assert len"),
    ],
)
def test_compiler_rejects_statement(kernel, cause):
    with pytest.raises(UnsupportedStatementError, match=cause):
        Compiler({__name__: Path(__file__).read_text(encoding="utf-8")}).bind_kernel(
            kernel, create_job(9, 9), LANES
        )


@pytest.mark.slow
def test_untrusted_plan_checks_bounds():
    with pytest.raises(IndexError, match="jit=False"):
        Compiler({__name__: Path(__file__).read_text(encoding="utf-8")}).bind_kernel(
            swap_indices, create_job(3, 2), UNTRUSTED
        )()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "plan"),
    [
        *product([multiply_and_update, accumulate_dependent_terms, skip_first_repeat], [LANES, ROWS]),
        (carry_values_between_iterations, UNTRUSTED),
    ],
)
def test_compiled_loops_match_interpreter(kernel, plan):
    compiler, rng = Compiler({__name__: Path(__file__).read_text(encoding="utf-8")}), np.random.default_rng(0)
    for d, q in np.ndindex(11, 18):
        # Sums of small integers are exact in any order.
        expected = Job(*(rng.integers(-9, 9, shape).astype(float) for shape in [(d, q), d, q]))
        actual = Job(*(array[..., None].copy().view(VectorArray) for array in expected))
        compiler.bind_kernel(kernel, actual, plan)()
        kernel(expected)
        assert all(np.array_equal(a[..., 0], b) for a, b in zip(actual, expected, strict=True)), (d, q)
