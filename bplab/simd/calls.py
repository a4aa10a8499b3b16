"""How compiled code calls another kernel, or a traced function that is selected at run time."""

from types import SimpleNamespace

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature

from bplab.simd.arguments import FLOAT, KERNEL
from bplab.simd.instructions import I32, I64, emit_vector
from bplab.simd.memory import POINTER, Element, Reference, load_entry, load_word
from bplab.simd.vectors import Rows, define_builtin, emit_program, get_broadcast_type, get_rows, pack_rows


def emit_kernel_call(builder: ir.IRBuilder, words: ir.Value, integers: Rows) -> None:
    code = load_word(builder, words, 1, POINTER)
    arguments = [*builder.function.args[:2], load_word(builder, words, 0), *integers, *[I64(0)] * 3]
    # An opaque pointer does not carry the signature that llvmlite reads from a callee.
    callee = SimpleNamespace(get_reference=code.get_reference, type=code.type)
    callee.function_type = ir.FunctionType(I32, [POINTER] * 2 + [I64] * 4)
    status = builder.call(callee, arguments[:6])
    with builder.if_then(builder.icmp_signed(">", status, I32(0)), likely=False):
        builder.ret(status)


def infer_call_type(callee: Reference, *operands: types.Type) -> types.Type:
    return types.none if callee.schema == KERNEL else get_broadcast_type(operands)


def emit_call(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Rows) -> ir.Value:
    """Call a kernel, or apply the program that a `ScalarFunction` selects to each lane."""
    callee, words = signature.args[0], values[0]
    if callee.schema == KERNEL:
        emit_kernel_call(builder, words, values[1:])
        return context.get_dummy_value()
    builder.function.attributes.alignstack = 64  # or else spilled vectors straddle cache lines
    builder.function.attributes.add("optsize")  # the loops are too short to gain from unrolling
    programs = callee.schema[1]
    arguments, items = [], []
    for kind, value in zip(signature.args[1:], values[1:], strict=True):
        if isinstance(kind, types.BaseTuple):  # array[:, index], which the program reads and writes as a list
            array, index = cgutils.unpack_tuple(builder, value, 2)
            for row in map(I64, range(len(programs[0].outputs) - 1)):
                items.append(Element(context, builder, [kind[0], types.int64, kind[1]], [array, row, index]))
                arguments.append(items[-1].load_rows())
        else:
            arguments.append(get_rows(context, builder, value, kind))
    result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    table = load_word(builder, words, 0)
    *blocks, end = [builder.append_basic_block() for _ in range(len(programs) + 1)]
    switch = builder.switch(load_word(builder, words, 1), blocks[0])
    for index, (program, block) in enumerate(zip(programs, blocks, strict=True)):
        if index:
            switch.add_case(I64(index), block)
        builder.position_at_end(block)
        slots = range(sum(name == "constant" for name, *_ in program.instructions))
        constants = [emit_vector(builder, [load_entry(builder, table, I64(n), FLOAT)]) for n in slots]
        returned, *column = emit_program(context, builder, program, constants, arguments)
        builder.store(pack_rows(builder, returned, signature.return_type), result)
        for item, rows in zip(items, column, strict=True):
            item.store_rows(rows)
        builder.branch(end)
    builder.position_at_end(end)
    return builder.load(result)


call_reference = define_builtin(infer_call_type, emit_call)
