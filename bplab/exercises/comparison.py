"""One call of an answer, compared with the expected values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bplab.exercises.errors import CallError

ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-6, 1e-5


@dataclass(frozen=True)
class Sample:
    """One set of inputs, with the expected outputs and, once it has been called, an answer's result."""

    case: str
    inputs: tuple
    expected: list[np.ndarray]
    result: Any = None  # a CallError if the answer raised

    def call(self, function: Callable) -> "Sample":
        """Return this sample with the result of `function`."""
        try:
            return replace(self, result=function(*self.inputs))
        except CallError as error:
            return replace(self, result=error)

    @cached_property
    def returned_values(self) -> list | None:
        """Return one value for each expected output, or None if the result does not have that many."""
        if isinstance(self.result, CallError) or self.result is None:
            return None
        if len(self.expected) == 1:
            return [self.result]
        is_sequence = isinstance(self.result, list | tuple) or np.ndim(self.result) > 0
        return list(self.result) if is_sequence and len(self.result) == len(self.expected) else None

    @cached_property
    def actual(self) -> list[np.ndarray | None]:
        """Return each output as an array, or None where it is missing or not numeric."""
        values = self.returned_values or [None] * len(self.expected)
        return [
            convert_output(value, expected) for value, expected in zip(values, self.expected, strict=True)
        ]

    @cached_property
    def correct_outputs(self) -> list[bool]:
        return [is_close(*pair) for pair in zip(self.actual, self.expected, strict=True)]

    @property
    def is_correct(self) -> bool:
        return all(self.correct_outputs)


def split_outputs(result: Any, output_count: int) -> list[np.ndarray]:
    """Return a solution's result as one array for each returned value."""
    return [np.asarray(value, dtype=float) for value in (result if output_count > 1 else [result])]


def convert_output(value: Any, expected: np.ndarray) -> np.ndarray | None:
    """Return `value` as an array. A row or a column will do for a vector."""
    try:
        array = None if value is None else np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        return None
    if array is not None and expected.ndim < 2 and array.squeeze().shape == expected.squeeze().shape:
        return array.reshape(expected.shape)
    return array


def is_close(actual: np.ndarray | None, expected: np.ndarray) -> bool:
    if actual is None or actual.shape != expected.shape:
        return False
    return bool(np.all(abs(actual - expected) <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(expected)))


def tabulate_results(samples: list[Sample]) -> dict[str, list[bool]]:
    """Return, for each case, whether each output is right in all of that case's samples."""
    return {
        case: np.all([sample.correct_outputs for sample in samples if sample.case == case], axis=0).tolist()
        for case in dict.fromkeys(sample.case for sample in samples)
    }


def compute_score(samples: list[Sample]) -> float:
    """Return the fraction of points earned: each output in each case has an equal share."""
    return float(np.mean(list(tabulate_results(samples).values())))
