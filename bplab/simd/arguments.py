"""Python objects as a kernel's argument: a schema that is compiled in, and words that are read at run time.

| object | schema | its `FIELD_SIZE` words |
|---|---|---|
| int, float | its kind | its value |
| array | element type, axis count, lane count | address, shape, strides |
| named tuple, other object | each field's name and schema | the address of the fields' words |
| list | the items' schema | the address of the items' words, and their count |
| `ScalarFunction` | the programs that it may be | the address of its constants, and its program's index |
| `Kernel` | its kind | the addresses of its argument's words and of its code |
"""

import struct
from array import array
from collections.abc import Iterable
from ctypes import c_void_p
from typing import Any, NamedTuple

import numpy as np

from bplab.i18n import N_, _
from bplab.simd.tracing import Program

Schema = tuple[Any, ...]
INT, FLOAT, KERNEL = ("int",), ("float",), ("kernel",)
FIELD_SIZE = 9  # enough for an array with four axes
INDEX_MESSAGE = N_("An index in compiled code is negative or out of bounds: pass jit=False to see where.")


class VectorArray(np.ndarray):
    """An array whose last axis is lanes: compiled code indexes the other axes, and gets vectors."""


class ScalarFunction(NamedTuple):
    """One of several traced functions, selected at run time, so that a change among them compiles nothing."""

    programs: tuple[Program, ...]
    selected: int
    constants: tuple[float, ...]


class Kernel(NamedTuple):
    """Machine code bound to its argument. Python and other kernels call it with up to three integers."""

    code: Any
    address: int
    references: list[object]  # keeps alive all that `address` points to

    def __call__(self, first: int = 0, second: int = 0, third: int = 0) -> None:
        result = (c_void_p * 2)()  # Numba's calling convention: the return value, and exception details
        if self.code(result, result, self.address, first, second, third) > 0:
            raise IndexError(_(INDEX_MESSAGE))


def encode_values(values: Iterable[Any], references: list[object]) -> tuple[tuple[Schema, ...], int]:
    """Return the schemas of `values` and the address of their words, which `references` keeps alive."""
    schemas, table = [], array("q")
    for value in values:
        schema, *words = encode_value(value, references)
        schemas.append(schema)
        table.fromlist(words + [0] * (FIELD_SIZE - len(words)))
    references += table, values
    return tuple(schemas), table.buffer_info()[0]


def encode_value(value: Any, references: list[object]) -> tuple[Any, ...]:
    """Return the schema of `value`, followed by its words."""
    if isinstance(value, np.ndarray):
        lane_count = value.shape[-1] if isinstance(value, VectorArray) else 0
        schema = "array", value.dtype.kind, value.ndim - 1 if lane_count else value.ndim, lane_count
        return schema, value.ctypes.data, *value.shape, *value.strides
    if isinstance(value, int):
        return INT, value
    if isinstance(value, float):
        return FLOAT, *struct.unpack("q", struct.pack("d", value))
    if value is None or isinstance(value, Kernel):  # None is a kernel that is never called
        return (KERNEL, value.address, value.code.address) if value else (KERNEL,)
    if isinstance(value, ScalarFunction):
        return ("function", value.programs), encode_values(value.constants, references)[1], value.selected
    if isinstance(value, list):
        schemas, address = encode_values(value, references)
        return ("list", schemas[0]), address, len(value)
    fields = value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]
    schemas, address = encode_values(list(fields.values()), references)
    return ("record", tuple(fields), schemas), address
