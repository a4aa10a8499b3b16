"""A vector type for Numba, and traced scalar functions applied to its lanes."""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.errors import NumbaError
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, Signature, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from bplab.simd import UnsupportedStatementError, instructions
from bplab.simd.instructions import DOUBLE, I32, emit_fma, emit_shuffle, emit_vector
from bplab.simd.tracing import Program, UnsupportedOperationError, get_operation, trace_checked

Rows = list[ir.Value]  # a value of type `Vector`, as one LLVM vector for each row
FUSABLE = ["contract", "nsz"]  # lets LLVM turn `total += x * y` into one fused multiply-add


class Vector(types.Type):
    """`row_count` SIMD vectors of `lane_count` doubles. An axis of length 1 broadcasts, as in NumPy."""

    mutable = True  # or else Numba lowers `+=` as `+`

    def __init__(self, row_count: int, lane_count: int):
        self.row_count, self.lane_count = row_count, lane_count
        super().__init__(f"Vector({row_count}, {lane_count})")

    def unify(self, context: object, other: types.Type) -> "Vector | None":
        return get_broadcast_type([self, other]) if isinstance(other, Vector | types.Number) else None

    def can_convert_from(self, context: object, other: types.Type) -> Conversion | None:
        return Conversion.safe if self.unify(context, other) == self else None


@register_model(Vector)
def create_model(manager: object, vector: Vector) -> models.PrimitiveModel:
    row = ir.VectorType(DOUBLE, vector.lane_count)
    return models.PrimitiveModel(manager, vector, ir.ArrayType(row, vector.row_count))


def make_literal(value: float) -> ir.Constant:
    return ir.VectorType(DOUBLE, 1)([float(value)])


def get_broadcast_type(operands: Sequence[types.Type]) -> Vector:
    vectors = [Vector(1, 1), *(operand for operand in operands if isinstance(operand, Vector))]
    return Vector(max(v.row_count for v in vectors), max(v.lane_count for v in vectors))


def get_rows(context: BaseContext, builder: ir.IRBuilder, value: ir.Value, source: types.Type) -> Rows:
    if isinstance(source, Vector):
        return cgutils.unpack_tuple(builder, value)
    return [emit_vector(builder, [context.cast(builder, value, source, types.float64)])]


def broadcast_rows(builder: ir.IRBuilder, rows: Rows, row_count: int, lane_count: int) -> Rows:
    if len(rows) not in (1, row_count) or rows[0].type.count not in (1, lane_count):
        raise UnsupportedStatementError("the values of several samples or units are assigned to one item")
    if rows[0].type.count < lane_count:
        rows = [emit_shuffle(builder, row, row, [0] * lane_count) for row in rows]
    return rows * (row_count // len(rows))


def map_rows(builder: ir.IRBuilder, emit: Callable[..., ir.Value], *operands: Rows) -> Rows:
    shape = max(map(len, operands)), max(rows[0].type.count for rows in operands)
    broadcast = [broadcast_rows(builder, rows, *shape) for rows in operands]
    return [emit(builder, *row) for row in zip(*broadcast, strict=True)]


def pack_rows(builder: ir.IRBuilder, rows: Rows, target: Vector) -> ir.Value:
    return cgutils.pack_array(builder, broadcast_rows(builder, rows, target.row_count, target.lane_count))


@lower_cast(types.Number, Vector)
@lower_cast(Vector, Vector)
def cast_to_vector(
    context: BaseContext, builder: ir.IRBuilder, source: types.Type, target: Vector, value: ir.Value
) -> ir.Value:
    return pack_rows(builder, get_rows(context, builder, value, source), target)


def emit_scalar_calls(context: BaseContext, name: str, builder: ir.IRBuilder, *operands: Any) -> ir.Value:
    """Call Numba's own implementation of a NumPy or `math` function for each lane."""
    function = get_operation(name)
    signature = types.float64(*[types.float64] * len(operands))
    wrapper = (lambda x: function(x)) if len(operands) == 1 else (lambda x, y: function(x, y))
    wrapper.__qualname__ = f"call_{name}"  # names its machine code, which cached kernels share
    lanes = [
        [builder.extract_element(x, I32(lane)) for x in operands] for lane in range(operands[0].type.count)
    ]
    try:
        return emit_vector(builder, [context.compile_internal(builder, wrapper, signature, x) for x in lanes])
    except (NumbaError, TypeError):
        raise UnsupportedOperationError(name) from None


def emit_program(
    context: BaseContext, builder: ir.IRBuilder, program: Program, constants: Rows, arguments: list[Rows]
) -> list[Rows]:
    """Return the outputs of `program`. Fusion follows its structure alone, so it is the same at any width."""
    code = program.instructions
    emitters = instructions.CLIPPED_EMITTERS if program.is_clipped else instructions.EMITTERS

    def emit(function: Callable[..., ir.Value], *indices: int) -> Rows:
        return map_rows(builder, function, *map(get_value, indices))

    def get_factors(index: int) -> list[Rows]:
        """Return an exponent as a factor and the rest, so that a constant factor merges with exp's own."""
        match code[index]:
            case "multiply", factor, x:
                return [get_value(factor), get_value(x)]
            case "negative", x:
                return [[make_literal(-1)], get_value(x)]
        return [[make_literal(1)], get_value(index)]

    @cache
    def get_value(index: int) -> Rows:
        name, *operands = code[index]
        if name == "literal":
            return [make_literal(operands[0])]
        if name in ("argument", "constant"):
            return arguments[operands[0]] if name == "argument" else [constants[operands[0]]]
        match name, *(code[operand] for operand in operands):
            case "add", _, ("multiply", x, y):
                return emit(emit_fma, x, y, operands[0])
            case "add", ("multiply", x, y), _:
                return emit(emit_fma, x, y, operands[1])
            case "subtract", _, ("multiply", x, y):
                return emit(lambda b, x, y, z: emit_fma(b, b.fneg(x), y, z), x, y, operands[0])
            case "divide", (numerator, *_), ("add", x, y) if code[y][0] == "exp":
                # Clipped sooner where that is harmless, since products of values near 1e-308 are slow.
                limit = 300 if numerator in ("constant", "literal") else 600
                terms = get_value(operands[0]), get_value(x), *get_factors(code[y][1])
                return map_rows(builder, partial(emitters["sigmoid"], limit=limit), *terms)
            case "tanh", _:
                return map_rows(builder, instructions.emit_tanh, *get_factors(operands[0]))
            case "multiply", _, _ if index == program.outputs[0]:
                return emit(partial(ir.IRBuilder.fmul, flags=FUSABLE), *operands)
        return emit(emitters.get(name) or partial(emit_scalar_calls, context, name), *operands)

    return [get_value(index) for index in program.outputs]


def create_lowering(emit: Callable[..., Rows]) -> Callable[..., ir.Value]:
    """Return a lowering for Numba. `emit` takes the context, the builder and each operand's rows."""

    def lower(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Rows) -> ir.Value:
        operands = map(partial(get_rows, context, builder), values, signature.args)
        return pack_rows(builder, emit(context, builder, *operands), signature.return_type)

    return lower


def define_operator(function: Callable[..., Any], emit: Callable[..., ir.Value], arity: int = 2) -> None:
    def infer_type(x: types.Type, y: types.Type = types.float64) -> Vector | None:
        return get_broadcast_type([x, y]) if isinstance(x, Vector) or isinstance(y, Vector) else None

    lower = create_lowering(lambda context, builder, *operands: map_rows(builder, emit, *operands))
    type_callable(function)(lambda context: infer_type)
    for operands in product([Vector, types.Number], repeat=arity):
        if Vector in operands:
            lower_builtin(function, *operands)(lower)


define_operator(operator.iadd, partial(ir.IRBuilder.fadd, flags=FUSABLE))
define_operator(operator.add, partial(ir.IRBuilder.fadd, flags=["nsz"]))
define_operator(operator.sub, ir.IRBuilder.fsub)
define_operator(operator.mul, partial(ir.IRBuilder.fmul, flags=FUSABLE))
define_operator(operator.truediv, ir.IRBuilder.fdiv)
define_operator(operator.neg, ir.IRBuilder.fneg, arity=1)
define_operator(np.maximum, instructions.EMITTERS["maximum"])
define_operator(np.exp, instructions.emit_exp, arity=1)


def define_builtin(infer_type: Callable[..., types.Type], emit: Callable[..., ir.Value]) -> Any:
    """Return a function that compiled code can call with any number of arguments.

    `infer_type` takes the argument types. `emit` takes the context, builder, signature and argument values.
    """

    def builtin() -> None:
        raise NotImplementedError("Only compiled code can call this function.")

    class Template(AbstractTemplate):
        key = builtin

        def generic(self, arguments: tuple[types.Type, ...], keywords: object) -> Signature:
            return infer_type(*arguments)(*arguments)

    infer_global(builtin, types.Function(Template))
    lower_builtin(builtin, types.VarArg(types.Any))(emit)
    return builtin


@cache
def define_formula(function: Callable[..., float]) -> Callable[..., Any]:
    """Return the compiled form of a pure scalar function, which applies it to each lane."""

    def emit(context: BaseContext, builder: ir.IRBuilder, *operands: Rows) -> Rows:
        program, constants = trace_checked(function, [None] * len(operands))
        return emit_program(context, builder, program, list(map(make_literal, constants)), list(operands))[0]

    return define_builtin(lambda *operands: get_broadcast_type(operands), create_lowering(emit))


sum_lanes = define_builtin(
    lambda value: Vector(get_broadcast_type([value]).row_count, 1),
    create_lowering(lambda context, builder, rows: instructions.emit_lane_sums(builder, rows)),
)
round_product = define_builtin(
    lambda value: value,
    create_lowering(lambda context, builder, rows: map_rows(builder, instructions.emit_fence, rows)),
)
