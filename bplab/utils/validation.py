"""Argument validation. Each function returns the converted value, or raises a one-line ValueError."""

from math import inf
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from bplab.i18n import _

MAX_CELLS = 100_000_000  # rows x columns of one array: 800 MB
MAX_SEED = 2**64 - 1


def validate_int(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, if it is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)) or not low <= int(value) <= high:
        message = _("{name} must be an integer from {low:,} to {high:,}, got {value!r}.")
        raise ValueError(message.format(name=name, low=low, high=high, value=value))
    return int(value)


def validate_float(name: str, value: object, above: float = -inf) -> float:
    """Return `value` as a float, if it is finite and greater than `above`."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)) or not above < float(value) < inf:
        if above == -inf:
            message = _("{name} must be a finite number, got {value!r}.")
        else:
            message = _("{name} must be a finite number above {above:g}, got {value!r}.")
        raise ValueError(message.format(name=name, above=above, value=value))
    return float(value)


def validate_finite_array(name: str, values: ArrayLike) -> np.ndarray:
    """Return a read-only float copy of `values`, if every element is finite."""
    try:
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        message = _("{name} must be rows of numbers of equal length: bp.Encoder encodes categories.")
        raise ValueError(message.format(name=name)) from None
    if array.size > MAX_CELLS:
        message = _("{name} has {size:,} numbers and the limit is {limit:,}: use fewer rows.")
        raise ValueError(message.format(name=name, size=array.size, limit=MAX_CELLS))
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        message = _("{name}{index} is NaN or infinite: replace it with a number, or remove its row.")
        raise ValueError(message.format(name=name, index=index))
    array.flags.writeable = False
    return array


def validate_fraction(name: str, value: object) -> float:
    """Return `value` as a float, if it is at least 0 and below 1."""
    if not 0 <= (fraction := validate_float(name, value)) < 1:
        raise ValueError(
            _("{name} must be at least 0 and below 1, got {value!r}.").format(name=name, value=value)
        )
    return fraction
