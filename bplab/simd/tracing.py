"""Records a scalar Python function as a list of instructions, by calling it with symbolic arguments.

The function is called once for each path through its `if` statements, and `where` instructions merge the
results. The recorded program therefore has no branches, and can run on every lane of a vector at once.
"""

import builtins
import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial, reduce
from types import CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

MAX_BRANCHES = 100
COMPARISONS = {"greater", "greater_equal", "less", "less_equal", "equal", "not_equal"}
BITWISE_OPERATIONS = {"bitwise_and": "minimum", "bitwise_or": "maximum"}  # a comparison gives 0 or 1


class Program(NamedTuple):
    """What a function computes, apart from the values of its constants.

    An instruction is an operation's name and the indices of the instructions that give its operands.
    `outputs` has the index of the return value, then those of the final items of any list argument.
    """

    instructions: tuple[tuple[Any, ...], ...]
    outputs: tuple[int, ...]
    is_clipped: bool = False  # exp may then stop short of 0 and infinity, which is faster


TracedFunction = tuple[Program, tuple[float, ...]]  # with the values of its constants


class UnsupportedOperationError(TypeError):
    """The traced function used an operation that has no compiled form. The argument names it."""


def get_operation(name: str) -> Callable[..., Any]:
    return getattr(math, name.removeprefix("math.")) if name.startswith("math.") else getattr(np, name)


class Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    """The result of one instruction. Its operators call NumPy's ufuncs, which record further instructions."""

    dtype = np.dtype(float)

    def __init__(self, tracer: "Tracer", index: int):
        self.tracer, self.index = tracer, index

    def __bool__(self) -> bool:
        return self.tracer.choose_branch(self.index)

    def __int__(self) -> int:
        if list(self.tracer.instructions)[self.index][0] not in COMPARISONS:
            raise UnsupportedOperationError("int")
        return int(bool(self))

    def astype(self, dtype: object) -> "Symbol":
        return self if dtype in (float, TracedFloat, np.float64) else self.tracer.record("trunc", self)

    def __round__(self, digits: int = 0) -> "Symbol":
        record = self.tracer.record
        return record("rint", record("multiply", self, 10**digits)) / 10**digits

    def __invert__(self) -> "Symbol":
        return self.tracer.record("equal", self, 0)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name = ufunc.__name__
        has_options = options.pop("out", [self])[0] is not self or options  # x += y passes out=(x,)
        if method != "__call__" or has_options or getattr(np, name, None) is not ufunc:
            raise UnsupportedOperationError(name)
        return self.tracer.record(BITWISE_OPERATIONS.get(name, name), *operands)

    def __array_function__(self, function: Any, types: object, operands: Any, options: Any) -> Any:
        if function is np.where:
            return self.tracer.record("where", *operands)
        if function is np.mean:  # of one number
            return self
        if function is np.select:
            conditions, choices, default = (*operands, options.get("default", 0))[:3]
            return next((choice for holds, choice in zip(conditions, choices, strict=True) if holds), default)
        return function.__wrapped__(*operands, **options)  # NumPy's own code, on arrays of objects

    def __getattr__(self, name: str) -> Callable[..., "Symbol"]:
        """On an array of objects, np.sin calls each item's `sin` method."""
        if not isinstance(vars(np).get(name), np.ufunc):
            raise AttributeError(name)
        return partial(self.tracer.record, name, self)


class Tracer:
    def __init__(self) -> None:
        self.instructions: dict[tuple[Any, ...], int] = {}  # equal instructions are recorded once
        self.constants: dict[tuple[int, float], int] = {}
        self.path: dict[int, bool] = {}  # the outcome of each condition in the current call
        self.constant_count = self.branch_count = 0

    def add_instruction(self, *instruction: Any) -> int:
        return self.instructions.setdefault(instruction, len(self.instructions))

    def get_index(self, value: Any) -> int:
        value = value.item() if isinstance(value, np.ndarray) else value
        if isinstance(value, Symbol):
            return value.index
        if type(value) is int and value in (0, 1):  # compiled in, since they often save an operation
            return self.add_instruction("literal", value)
        # Keyed by position too, so that the program does not depend on which constants happen to be equal.
        self.constant_count += 1
        slot = self.constants.setdefault((self.constant_count, float(value)), len(self.constants))
        return self.add_instruction("constant", slot)

    def record(self, name: str, *operands: Any) -> Any:
        if name == "heaviside":  # Numba lacks it
            return self.record("where", operands[0] == 0, operands[1], operands[0] > 0)
        if name == "power":
            base, exponent = operands
            if not isinstance(exponent, Symbol) and exponent in range(1, 9):
                return reduce(operator.mul, [base] * int(exponent))
            if not isinstance(exponent, Symbol) and exponent == 0.5:
                return np.sqrt(base)
            if not isinstance(base, Symbol) and base > 0:
                return np.exp(exponent * math.log(base))
        return Symbol(self, self.add_instruction(name, *map(self.get_index, operands)))

    def choose_branch(self, condition: int) -> bool:
        if condition not in self.path:
            self.branch_count += 1
            if self.branch_count > MAX_BRANCHES:
                raise UnsupportedOperationError(f"more than {MAX_BRANCHES} branches")
        return self.path.setdefault(condition, True)

    def trace_paths(self, call: Callable[[], list[Any]], prefix: dict[int, bool]) -> list[int]:
        """Return the outputs of `call` over all paths that start with the outcomes in `prefix`."""
        self.path = dict(prefix)
        self.constant_count = 0
        outputs = [self.get_index(value) for value in call()]
        path = list(self.path.items())
        for depth in reversed(range(len(prefix), len(path))):
            condition = path[depth][0]
            others = self.trace_paths(call, {**dict(path[:depth]), condition: False})
            pairs = zip(outputs, others, strict=True)
            outputs = [a if a == b else self.add_instruction("where", condition, a, b) for a, b in pairs]
        return outputs

    def trace_function(self, function: Callable[..., Any], arguments: Sequence[int | None]) -> TracedFunction:
        traced = intercept_math(function)
        count = sum(1 if size is None else size for size in arguments)
        symbols = [Symbol(self, self.add_instruction("argument", index)) for index in range(count)]
        outputs = self.trace_paths(lambda: call_with_values(traced, arguments, iter(symbols)), {})
        return Program(tuple(self.instructions), tuple(outputs)), tuple(value for _, value in self.constants)


class TracedFloat(float):
    """Stands for `float`, which cannot return a symbol."""

    def __new__(cls, value: Any) -> Any:
        return value if isinstance(value, Symbol) else float(value)


class TracedGlobals(dict[str, Any]):
    """A function's globals, in which `math` functions accept symbols."""

    def __init__(self, original: dict[str, Any]):
        super().__init__(__builtins__=builtins, float=TracedFloat)
        self.original = original

    def __missing__(self, name: str) -> Any:
        return intercept_math(self.original[name])


def call_math_function(name: str, *operands: Any) -> Any:
    symbol = next((operand for operand in operands if isinstance(operand, Symbol)), None)
    if symbol is None:
        return getattr(math, name)(*operands)
    if name == "log" and len(operands) == 2:
        return np.log(operands[0]) / np.log(operands[1])
    ufunc = vars(np).get({"pow": "power"}.get(name, name))
    has_ufunc = isinstance(ufunc, np.ufunc) and name != "remainder"  # the two remainders differ
    return symbol.tracer.record(ufunc.__name__ if ufunc and has_ufunc else f"math.{name}", *operands)


def intercept_math(value: Any) -> Any:
    """Return `value`, or a copy of it in which `math` functions record themselves instead of failing."""
    if value is math:
        return SimpleNamespace(**{name: intercept_math(item) for name, item in vars(math).items()})
    if callable(value) and getattr(value, "__self__", None) is math:
        return partial(call_math_function, value.__name__)
    if isinstance(value, MethodType):
        owner = value.__self__
        if hasattr(owner, "__dict__") and not isinstance(owner, type):  # it may hold functions
            owner = copy(owner)
            vars(owner).update({name: intercept_math(item) for name, item in vars(owner).items()})
        return MethodType(intercept_math(value.__func__), owner)
    if isinstance(value, partial):
        return partial(intercept_math(value.func), *value.args, **value.keywords)
    if isinstance(value, FunctionType):
        cells = tuple(CellType(intercept_math(cell.cell_contents)) for cell in value.__closure__ or ())
        defaults = tuple(map(intercept_math, value.__defaults__ or ()))
        clone = FunctionType(value.__code__, TracedGlobals(value.__globals__), None, defaults, cells)
        clone.__kwdefaults__ = {key: intercept_math(v) for key, v in (value.__kwdefaults__ or {}).items()}
        return clone
    return value


def call_with_values(function: Callable[..., Any], arguments: Sequence[int | None], values: Any) -> list[Any]:
    """Call `function` with items of the iterator `values`, and return its outputs."""
    operands = [next(values) if size is None else [next(values) for _ in range(size)] for size in arguments]
    result = function(*operands)
    return [result, *(item for operand in operands if isinstance(operand, list) for item in operand)]


def evaluate_program(program: Program, constants: Sequence[float], values: Sequence[float]) -> list[float]:
    """Run a program on floats, so that it can be compared with the function that it was traced from."""
    results: list[np.float64] = []
    for name, *operands in program.instructions:
        if name in ("argument", "constant", "literal"):
            result = {"argument": values, "constant": constants, "literal": (0, 1)}[name][operands[0]]
        else:
            result = get_operation(name)(*(results[index] for index in operands))
        results.append(np.float64(result))
    return [results[index] for index in program.outputs]


def trace_checked(function: Callable[..., Any], arguments: Sequence[int | None]) -> TracedFunction:
    """Return the program of `function`, after comparing the two at a few points.

    `arguments` has None for each scalar argument, and the length of each list that the function may modify.
    The comparison catches what tracing cannot see, such as a test of an argument's type. A second trace
    catches a random number on any path.
    """
    program, constants = Tracer().trace_function(function, arguments)
    second_program, second_constants = Tracer().trace_function(function, arguments)
    if second_program != program or not np.array_equal(second_constants, constants, equal_nan=True):
        raise UnsupportedOperationError("random numbers or other side effects")
    for start in (0.7331, -0.2718):
        values = [np.float64(start / (1 + index) ** 0.5) for index in range(len(program.instructions))]
        with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):  # outside its domain
            expected = call_with_values(function, arguments, iter(values))
            pairs = zip(evaluate_program(program, constants, values), expected, strict=True)
            if any(abs(actual - value) > 1e-9 * abs(value) + 1e-14 for actual, value in pairs):
                raise UnsupportedOperationError("random numbers or other side effects")
    return program, constants
