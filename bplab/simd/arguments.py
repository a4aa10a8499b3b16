"""Python objects as a kernel's argument: a schema that is compiled in, and a table of words read at run time.

| object | schema | words |
|---|---|---|
| int, float | its kind | its value |
| array | element type, axis count, lane count | address, shape, strides |
| named tuple | each field's name and schema | the fields' words |
| list | the items' schema | length, address of the items' words |
| `ScalarFunction` | the programs that it may be | the index of its program, its constants |
| `Kernel` | its kind | the address of its code, and that of its argument's words |
"""

import struct
from array import array
from collections.abc import Sequence
from ctypes import c_int64, c_void_p
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bplab.i18n import _
from bplab.simd.tracing import Program

Schema = tuple[Any, ...]
INT, FLOAT, KERNEL = ("int",), ("float",), ("kernel",)


class VectorArray(np.ndarray):
    """An array whose last axis is lanes: compiled code indexes the other axes, and gets vectors."""


class ScalarFunction(NamedTuple):
    """One of several traced functions, selected at run time, so that a change among them compiles nothing."""

    programs: tuple[Program, ...]
    selected: int
    constants: tuple[float, ...]


class Kernel:
    """Machine code bound to its argument. Python and other kernels call it with up to three integers."""

    def __init__(self, code: Any, argument: "Argument"):
        self.code, self.argument = code, argument

    def __call__(self, first: int = 0, second: int = 0, third: int = 0) -> None:
        result = (c_void_p * 2)()  # Numba's calling convention: the return value, and exception details
        if self.code(result, result, self.argument.address, first, second, third) > 0:
            raise IndexError(
                _("An index in compiled code is negative or out of bounds: pass jit=False to see where.")
            )


class Argument:
    """The schema and the words of an object. It keeps every array that the words point to alive."""

    def __init__(self, value: object):
        self.references: list[object] = [value]
        words: list[int] = []
        self.schema = self.encode_value(value, words)
        self.address = self.store_words(words)

    def store_words(self, words: list[int]) -> int:
        self.references.append(table := array("q", words))
        return table.buffer_info()[0]

    def encode_value(self, value: object, words: list[int]) -> Schema:
        """Append the words of `value` to `words`, and return its schema."""
        if isinstance(value, np.ndarray):
            lane_count = value.shape[-1] if isinstance(value, VectorArray) else 0
            words += (get_address(value), *value.shape, *value.strides)
            return "array", value.dtype.kind, value.ndim - bool(lane_count), lane_count
        if isinstance(value, int):
            words.append(value)
            return INT
        if isinstance(value, float):
            words += encode_floats([value])
            return FLOAT
        if isinstance(value, ScalarFunction):
            padding = count_constants(value.programs) - len(value.constants)
            words += [value.selected, *encode_floats(value.constants), *[0] * padding]
            return "function", value.programs
        if isinstance(value, list):
            item_words: list[int] = []
            schemas = [self.encode_value(item, item_words) for item in value]
            assert schemas.count(schemas[0]) == len(schemas)
            words += [len(value), self.store_words(item_words)]
            return "list", schemas[0]
        if isinstance(value, tuple):
            return "record", value._fields, *[self.encode_value(field, words) for field in value]  # type: ignore[attr-defined]
        assert value is None or isinstance(value, Kernel)  # None is a kernel that is never called
        words += [0, 0] if value is None else [value.code.address, value.argument.address]
        return KERNEL


def get_address(values: np.ndarray) -> int:
    """Return `values.ctypes.data`, but sooner: it is the first field of NumPy's C struct PyArrayObject."""
    return c_int64.from_address(id(values) + object.__basicsize__).value


def encode_floats(values: Sequence[float]) -> tuple[int, ...]:
    return struct.unpack(f"{len(values)}q", struct.pack(f"{len(values)}d", *values))


@cache
def count_constants(programs: tuple[Program, ...]) -> int:
    return max(sum(name == "constant" for name, *_ in program.instructions) for program in programs)


def count_words(schema: Schema) -> int:
    match schema:
        case "array", _, axis_count, lane_count:
            return 1 + 2 * (axis_count + bool(lane_count))
        case "function", programs:
            return 1 + count_constants(programs)
        case "record", _, *fields:
            return sum(map(count_words, fields))
    return 1 if schema in (INT, FLOAT) else 2
