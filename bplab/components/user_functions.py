"""Prepares a user's function: checks its derivative, and binds its outside variables."""

import builtins
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from math import isfinite
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bplab.i18n import _

STEP, TOLERANCE = 1e-6, 1e-5
MAGNITUDES = 0.7331, 1.618, 0.2718, 2.9137, 0.0571, 1.1371, 4.669, 7.389  # irregular, so none is at a corner
NET_INPUTS = [sign * x for x in MAGNITUDES for sign in (1, -1)]
LIBRARY_TYPES = (ModuleType, BuiltinFunctionType, np.ufunc)
ScalarCallable = Callable[..., float]


def evaluate_or_nan(function: ScalarCallable, *arguments: float) -> float:
    """Return the function's value, or NaN outside its domain."""
    try:
        with np.errstate(all="ignore"):
            return float(function(*map(np.float64, arguments)))
    except (ArithmeticError, LookupError, ValueError):
        return np.nan


def check_derivative(
    name: str, function: ScalarCallable, derivative: ScalarCallable, points: Iterable[dict[str, float]]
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
        uncertainty = (abs(above - 2 * value + below) + 1e-15 * abs(value)) / STEP  # corners and rounding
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


def bind_variables(function: Any) -> Any:
    """Return a copy of `function` that later assignments to its variables do not affect, if it has any.

    Python looks those up at each call: after a loop over `leak`, every run would use its last value.
    The functions that it calls from its own module or notebook are copied too. No other object is.
    """
    if not isinstance(function, FunctionType):
        return function
    namespace = function.__globals__
    bound_namespace: dict[str, Any] = {"__builtins__": builtins}
    copies: dict[FunctionType, FunctionType] = {}
    bound_cells: defaultdict[int, CellType] = defaultdict(CellType)  # by the id of the original

    def copy_function(value: Any) -> Any:
        if not isinstance(value, FunctionType) or value.__globals__ is not namespace:
            return value
        if value not in copies:
            names, cells = namespace.keys() & iterate_names(value.__code__), value.__closure__ or ()
            if not cells and all(isinstance(namespace[name], LIBRARY_TYPES) for name in names):
                return value  # unlike a copy, it can be pickled by its name
            closure = tuple(bound_cells[id(cell)] for cell in cells)
            copy = FunctionType(value.__code__, bound_namespace, None, value.__defaults__, closure)
            copy.__kwdefaults__, copy.__dict__ = value.__kwdefaults__, dict(vars(value))
            copies[value] = copy
            bound_namespace.update({name: copy_function(namespace[name]) for name in names})
            for cell in cells:
                with suppress(ValueError):  # the variable has no value yet
                    bound_cells[id(cell)].cell_contents = copy_function(cell.cell_contents)
        return copies[value]

    return copy_function(function)


def iterate_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in `code`, and in the functions and comprehensions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iterate_names(constant)
