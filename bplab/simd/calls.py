"""How compiled code calls another kernel, or a traced function that is selected at run time."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import models, register_model

from bplab.simd.arguments import KERNEL, count_constants
from bplab.simd.instructions import DOUBLE, I32, I64, emit_vector
from bplab.simd.memory import WORDS, Item, Reference, load_word
from bplab.simd.vectors import Rows, define_builtin, emit_program, get_broadcast_type, get_rows, pack_rows


class Column(types.Type):
    """`array[:, index]`: a reference to items that a traced function reads and writes as a list."""

    def __init__(self, array: Reference, index: types.Type):
        self.array, self.index = array, index
        super().__init__(f"Column({array}, {index})")


register_model(Column)(
    lambda manager, kind: models.StructModel(manager, kind, [("array", kind.array), ("index", kind.index)])
)


def emit_kernel_call(
    context: BaseContext, builder: ir.IRBuilder, words: ir.Value, integers: Rows
) -> ir.Value:
    kinds = [types.CPointer(types.int64), *[types.int64] * 3]
    code_type = context.call_conv.get_function_type(types.none, kinds)
    code = builder.inttoptr(load_word(builder, words, 0), code_type.as_pointer())
    arguments = [builder.inttoptr(load_word(builder, words, 1), WORDS), *integers, *[I64(0)] * 3][:4]
    result = cgutils.alloca_once(builder, code_type.args[0].pointee)
    status = builder.call(code, [result, builder.function.args[1], *arguments])
    with builder.if_then(builder.icmp_signed(">", status, I32(0)), likely=False):
        builder.ret(status)
    return context.get_dummy_value()


def infer_call_type(callee: Reference, *operands: types.Type) -> types.Type:
    return types.none if callee.schema == KERNEL else get_broadcast_type(operands)


def emit_call(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Rows) -> ir.Value:
    """Call a kernel, or apply the program that a `ScalarFunction` selects to each lane."""
    schema, words, result_type = signature.args[0].schema, values[0], signature.return_type
    if schema == KERNEL:
        return emit_kernel_call(context, builder, words, values[1:])
    builder.function.attributes.alignstack = 64  # or else spilled vectors straddle cache lines
    builder.function.attributes.add("optsize")  # the loops are too short to gain from unrolling
    programs, arguments, items = schema[1], [], []
    for kind, value in zip(signature.args[1:], values[1:], strict=True):
        if isinstance(kind, Column):
            array, index = cgutils.unpack_tuple(builder, value, 2)
            for row in range(len(programs[0].outputs) - 1):
                items.append(
                    Item(context, builder, [kind.array, types.int64, kind.index], [array, I64(row), index])
                )
                arguments.append(items[-1].load_rows())
        else:
            arguments.append(get_rows(context, builder, value, kind))
    result = cgutils.alloca_once(builder, context.get_value_type(result_type))
    *blocks, end = [builder.append_basic_block() for _ in range(len(programs) + 1)]
    switch = builder.switch(load_word(builder, words, 0), blocks[0])
    for index, (program, block) in enumerate(zip(programs, blocks, strict=True)):
        if index:
            switch.add_case(I64(index), block)
        builder.position_at_end(block)
        loaded = [load_word(builder, words, 1 + slot) for slot in range(count_constants((program,)))]
        constants = [emit_vector(builder, [builder.bitcast(word, DOUBLE)]) for word in loaded]
        returned, *column = emit_program(context, builder, program, constants, arguments)
        builder.store(pack_rows(builder, returned, result_type), result)
        for item, rows in zip(items, column, strict=True):
            item.store_rows(rows)
        builder.branch(end)
    builder.position_at_end(end)
    return builder.load(result)


call_reference = define_builtin(infer_call_type, emit_call)
get_column = define_builtin(
    Column, lambda c, builder, s, values: cgutils.make_anonymous_struct(builder, values)
)
