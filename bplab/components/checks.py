"""Checks a user's derivative against finite differences."""

from collections.abc import Callable, Iterable
from math import isfinite

import numpy as np

from bplab.i18n import _

STEP = 1e-6
TOLERANCE = 1e-5
# Irregular, so that none is a point where people put a corner.
NET_INPUTS = [
    sign * x for x in (0.7331, 1.618, 0.2718, 2.9137, 0.0571, 1.1371, 4.669, 7.389) for sign in (1, -1)
]


def evaluate_or_nan(function: Callable[..., float], *arguments: float) -> float:
    """Return the function's value, or NaN outside its domain."""
    try:
        with np.errstate(all="ignore"):
            return float(function(*map(np.float64, arguments)))
    except (ArithmeticError, LookupError, ValueError):
        return np.nan


def check_derivative(
    name: str,
    function: Callable[..., float],
    derivative: Callable[..., float],
    points: Iterable[dict[str, float]],
) -> None:
    """Raise a ValueError unless `derivative` is that of `function` by its first argument, at all `points`."""
    if not isinstance(name, str) or not callable(function) or not callable(derivative):
        raise TypeError(_("Expected a name and two functions: the function itself, then its derivative."))
    checked_count = 0
    for point in points:
        x, *others = point.values()
        below, value, above = (evaluate_or_nan(function, x + step, *others) for step in (-STEP, 0, STEP))
        expected, actual = (above - below) / (2 * STEP), evaluate_or_nan(derivative, x, *others)
        if not isfinite(expected + value):
            continue
        checked_count += 1
        uncertainty = (
            abs(above - 2 * value + below) + 1e-15 * abs(value)
        ) / STEP  # from a corner, and rounding
        if not abs(actual - expected) <= TOLERANCE * max(1, abs(expected)) + uncertainty:
            message = _(
                "The derivative of {name} is wrong at {point}: expected {expected:.6g} (finite difference), "
                "got {actual:.6g}. It must be the derivative by {variable}, "
                "written as a function of {arguments}."
            )
            shown = ", ".join(f"{key} = {coordinate:g}" for key, coordinate in point.items())
            details = {"point": shown, "variable": next(iter(point)), "arguments": ", ".join(point)}
            raise ValueError(message.format(name=name, expected=expected, actual=actual, **details))
    if not checked_count:
        raise ValueError(_("{name} gives no finite value: it must return one number.").format(name=name))
