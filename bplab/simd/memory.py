"""How compiled code reads the objects of `arguments`: their attributes and items.

Each object is the address of its words, and a record is that of its fields' words.
All pointer arithmetic is here, with bounds checks for an untrusted plan, or under NUMBA_BOUNDSCHECK=1.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import AttributeTemplate, Signature, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from bplab.simd.arguments import FIELD_SIZE, FLOAT, INT, Schema
from bplab.simd.instructions import DOUBLE, I32, I64, emit_vector
from bplab.simd.vectors import Rows, Vector, broadcast_rows, define_builtin, get_broadcast_type, get_rows

POINTER, BYTE, WORD_SIZE = ir.PointerType(), ir.IntType(8), 8


class Reference(types.Type):
    """The address of the words of an object with this schema."""

    def __init__(self, schema: Schema):
        self.schema = schema
        super().__init__(f"{schema[0]}_{sha256(repr(schema).encode()).hexdigest()[:16]}")


class BlockIndex(types.Type):
    """An index that stands for `width` consecutive ones. Their items become a vector's lanes, or its rows."""

    def __init__(self, width: int, in_lanes: bool):
        self.width, self.in_lanes = width, in_lanes
        self.shape = Vector(1, width) if in_lanes else Vector(width, 1)
        super().__init__(f"BlockIndex({width}, {in_lanes})")


for _kind in Reference, BlockIndex:  # an address is an integer: Numba's variables cannot hold opaque pointers
    register_model(_kind)(lambda manager, kind: models.PrimitiveModel(manager, kind, I64))


@cache
def get_type(schema: Schema) -> types.Type:
    return {INT: types.int64, FLOAT: types.float64}.get(schema) or Reference(schema)


def load_word(builder: ir.IRBuilder, words: ir.Value, index: int, kind: ir.Type = I64) -> ir.Value:
    pointer = builder.gep(builder.inttoptr(words, POINTER), [I64(index)], inbounds=True, source_etype=I64)
    word = builder.load(pointer, typ=kind)
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def load_entry(builder: ir.IRBuilder, table: ir.Value, index: ir.Value, schema: Schema) -> ir.Value:
    """Return a record's field or a list's item."""
    words = builder.add(table, builder.mul(index, I64(FIELD_SIZE * WORD_SIZE)))
    if schema[0] in ("int", "float", "record"):
        return load_word(builder, words, 0, DOUBLE if schema == FLOAT else I64)
    return words


def emit_opaque_copy(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    """Hide the origin of `pointer`. Or else LLVM gives each strided lane a loop counter, and spills them."""
    return builder.asm(ir.FunctionType(POINTER, [POINTER]), "", "=r,0", [pointer], side_effect=False)


def check_bounds(context: BaseContext, builder: ir.IRBuilder, index: ir.Value, length: ir.Value) -> None:
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_unsigned(">=", index, length)):
            context.call_conv.return_user_exc(builder, IndexError, ())


@infer_getattr
class FieldTemplate(AttributeTemplate):
    key = Reference

    def generic_resolve(self, record: Reference, name: str) -> types.Type:
        _, names, fields = record.schema
        return get_type(fields[names.index(name)])


@lower_getattr_generic(Reference)
def load_field(
    context: BaseContext, builder: ir.IRBuilder, record: Reference, words: ir.Value, name: str
) -> ir.Value:
    _, names, fields = record.schema
    return load_entry(builder, words, I64(names.index(name)), fields[names.index(name)])


def infer_item_type(container: Reference, *indices: types.Type) -> types.Type:
    if container.schema[0] == "list":
        return get_type(container.schema[1])
    _, element, _, lane_count = container.schema
    scalar = {"f": types.float64, "i": types.int64, "u": types.uint64}[element]
    if not lane_count:
        return scalar
    if element != "f":
        return types.UniTuple(scalar, lane_count)  # as an index, it selects another item for each lane
    shapes = [Vector(1, len(index)) for index in indices if isinstance(index, types.UniTuple)]
    shapes += [index.shape for index in indices if isinstance(index, BlockIndex)]
    return get_broadcast_type([Vector(1, lane_count), *shapes])


class Element:
    """The addresses of `values[0][values[1:]]`. Doubles are contiguous along the last axis and lanes."""

    def __init__(self, context: BaseContext, builder: ir.IRBuilder, kinds: Sequence[Any], values: Rows):
        _, element, axis_count, lane_count = kinds[0].schema
        assert len(kinds) == 1 + axis_count
        self.builder = builder
        self.type = infer_item_type(*kinds)
        words = values[0]
        rank = axis_count + 1 if lane_count else axis_count
        strides = [load_word(builder, words, 1 + rank + axis) for axis in range(rank)]
        if element == "f" or not lane_count:
            strides[axis_count - 1 :] = I64(WORD_SIZE * (lane_count or 1)), I64(WORD_SIZE)
        # There is one start, or else one for each lane if an index is a tuple.
        self.starts = [load_word(builder, words, 0, POINTER)]
        self.row_stride, self.lane_stride = I64(0), strides[-1]
        for axis, (kind, value, stride) in enumerate(zip(kinds[1:], values[1:], strides, strict=False)):
            indices = cgutils.unpack_tuple(builder, value) if isinstance(kind, types.UniTuple) else [value]
            self.starts = [self.advance_pointer(start, i, stride) for start in self.starts for i in indices]
            if isinstance(kind, BlockIndex):
                setattr(self, "lane_stride" if kind.in_lanes else "row_stride", stride)
                indices = [value, builder.add(value, I64(kind.width - 1))]
            for index in indices if context.enable_boundscheck else ():
                check_bounds(context, builder, index, load_word(builder, words, 1 + axis))

    def advance_pointer(self, pointer: ir.Value, index: ir.Value, stride: ir.Value) -> ir.Value:
        return self.builder.gep(pointer, [self.builder.mul(index, stride)], inbounds=True, source_etype=BYTE)

    def get_pointer(self, row: int, lane: int) -> ir.Value:
        start, lane = (self.starts[lane], 0) if len(self.starts) > 1 else (self.starts[0], lane)
        pointer = self.advance_pointer(start, I64(row), self.row_stride) if row else start
        return self.advance_pointer(pointer, I64(lane), self.lane_stride) if lane else pointer

    def load_value(self, kind: ir.Type, row: int = 0, lane: int = 0) -> ir.Value:
        return self.builder.load(self.get_pointer(row, lane), typ=kind, align=WORD_SIZE)

    def store_value(self, value: ir.Value, row: int = 0, lane: int = 0) -> None:
        self.builder.store(value, self.get_pointer(row, lane), align=WORD_SIZE)

    def iterate_layouts(self) -> Iterator[bool]:
        """Yield whether a row's lanes are adjacent. If only a stride can tell, yield in both branches."""
        if len(self.starts) > 1 or isinstance(self.lane_stride, ir.Constant):
            yield len(self.starts) == 1 and self.lane_stride.constant == WORD_SIZE
            return
        start, condition = self.starts[0], self.builder.icmp_signed("==", self.lane_stride, I64(WORD_SIZE))
        with self.builder.if_else(condition) as branches:
            for branch, is_contiguous in zip(branches, (True, False), strict=True):
                with branch:
                    self.starts = [start if is_contiguous else emit_opaque_copy(self.builder, start)]
                    yield is_contiguous
        self.starts = [start]

    def load_rows(self) -> Rows:
        builder, rows, lanes = self.builder, range(self.type.row_count), range(self.type.lane_count)
        row_type = ir.VectorType(DOUBLE, len(lanes))
        result = cgutils.alloca_once(builder, ir.ArrayType(row_type, len(rows)))
        for is_contiguous in self.iterate_layouts():
            if is_contiguous:
                loaded = [self.load_value(row_type, row) for row in rows]
            else:
                loaded = [emit_vector(builder, [self.load_value(DOUBLE, r, n) for n in lanes]) for r in rows]
            builder.store(cgutils.pack_array(builder, loaded), result)
        return cgutils.unpack_tuple(builder, builder.load(result))

    def store_rows(self, rows: Rows) -> None:
        rows = broadcast_rows(self.builder, rows, self.type.row_count, self.type.lane_count)
        for is_contiguous in self.iterate_layouts():
            for row, vector in enumerate(rows):
                if is_contiguous:
                    self.store_value(vector, row)
                else:
                    for lane in range(self.type.lane_count):
                        self.store_value(self.builder.extract_element(vector, I32(lane)), row, lane)


def emit_load(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Rows) -> ir.Value:
    container = signature.args[0]
    if container.schema[0] == "list":
        words, index = values
        check_bounds(context, builder, index, load_word(builder, words, 1))
        return load_entry(builder, load_word(builder, words, 0), index, container.schema[1])
    item = Element(context, builder, signature.args, values)
    if isinstance(item.type, Vector):
        return cgutils.pack_array(builder, item.load_rows())
    if isinstance(item.type, types.UniTuple):
        return cgutils.pack_array(builder, [item.load_value(I64, 0, lane) for lane in range(len(item.type))])
    return item.load_value(context.get_value_type(item.type))


def emit_store(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Rows) -> ir.Value:
    source, *kinds = signature.args
    item = Element(context, builder, kinds, values[1:])
    if isinstance(item.type, Vector):
        item.store_rows(get_rows(context, builder, values[0], source))
    else:
        item.store_value(context.cast(builder, values[0], source, item.type))
    return context.get_dummy_value()


@cache
def define_block_index(width: int, in_lanes: bool) -> Callable[..., Any]:
    return define_builtin(lambda index: BlockIndex(width, in_lanes), lambda c, b, s, values: values[0])


load_item = define_builtin(infer_item_type, emit_load)
store_item = define_builtin(lambda *operands: types.none, emit_store)
get_length = define_builtin(lambda items: types.int64, lambda c, b, s, values: load_word(b, values[0], 1))
