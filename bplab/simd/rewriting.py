"""Rewrites a function's syntax tree for compilation. The source file itself stays plain Python.

Calls are inlined, loops are expanded into blocks, and subscripts and method calls become calls of the
builtins in `memory` and `calls`.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from inspect import signature
from itertools import count
from textwrap import indent
from types import FunctionType
from typing import Any

from bplab.simd import Plan, UnsupportedStatementError, calls, memory, simd_sum, vectors
from bplab.simd.loops import INNER_WIDTHS, LoopExpander, list_names, parse_template

SUPPORTED_STATEMENTS = (
    *(ast.Assign, ast.AugAssign, ast.Expr, ast.Pass, ast.Return),
    *(ast.If, ast.For, ast.While, ast.Break, ast.Continue),
)
SUPPORTED_BUILTINS = {"abs", "float", "int", "len", "max", "min", "range"}  # `print` would wait for the GIL


def make_call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def list_indices(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


class AccessRewriter(ast.NodeTransformer):
    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if isinstance(node.target, ast.Name) and isinstance(node.op, ast.Add):
            return self.generic_visit(node)  # the only addition that is fused with a multiplication
        value = ast.BinOp(ast.parse(ast.unparse(node.target), mode="eval").body, node.op, node.value)
        return self.visit_Assign(ast.Assign([node.target], value))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        (target,) = node.targets
        if isinstance(target, ast.Subscript):
            node = ast.Expr(make_call("store_item", node.value, target.value, *list_indices(target)))  # type: ignore[assignment]
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        indices = list_indices(node)
        if isinstance(indices[0], ast.Slice):
            return self.generic_visit(ast.Tuple([node.value, indices[1]], ast.Load()))
        if ast.unparse(node.slice) == "-1":
            indices = [ast.BinOp(make_call("len", deepcopy(node.value)), ast.Sub(), ast.Constant(1))]
        return self.generic_visit(make_call("load_item", node.value, *indices))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute):
            node = make_call("call_reference", node.func, *node.args)
        elif ast.unparse(node.func) == "len":
            node = make_call("get_length", *node.args)
        return self.generic_visit(node)


class CallInliner(ast.NodeTransformer):
    """Replaces each call of a Python function by its body: Numba's own inliner takes seconds for this.

    A function may return only in its last statement, and is inlined before the statement that calls it.
    One that takes and returns only floats is a formula: it is traced instead, and applied to each lane.
    """

    def __init__(self, namespace: dict[str, Any], sources: dict[str, str], call_numbers: Iterator[int]):
        self.namespace, self.sources, self.call_numbers = namespace, sources, call_numbers
        self.inlined: list[ast.stmt] = []

    def inline_calls(self, statement: ast.stmt) -> list[ast.AST]:
        self.inlined = []
        rewritten = self.generic_visit(statement)
        return [*self.inlined, rewritten]

    visit_Assign = visit_AugAssign = visit_Expr = visit_Return = inline_calls  # type: ignore[assignment]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callee = self.namespace.get(ast.unparse(node.func))
        if not isinstance(callee, FunctionType) or callee.__module__ not in self.sources:
            return node
        callee, body = load_function(callee, self.sources)
        self.namespace |= callee.__globals__ | self.namespace
        if set(callee.__annotations__.values()) == {float}:
            self.namespace[f"{callee.__name__}_formula"] = vectors.define_formula(callee)
            return make_call(f"{callee.__name__}_formula", *node.args)
        check_syntax(body)
        suffix = f"_{next(self.call_numbers)}"
        variables = callee.__code__.co_varnames
        renamed = {variable: variable + suffix for variable in variables}
        assigned = {name.id for name in list_names(body) if isinstance(name.ctx, ast.Store)}
        for parameter, argument in zip(variables, node.args, strict=False):
            if isinstance(argument, ast.Name | ast.Constant) and parameter not in assigned:
                renamed[parameter] = ast.unparse(argument)
            else:
                self.inlined += parse_template(f"{renamed[parameter]} = {{argument}}", argument=argument)
        for name in list_names(body):
            name.id = renamed.get(name.id, name.id)
        *statements, last = CallInliner(self.namespace, self.sources, self.call_numbers).visit(body).body
        if any(isinstance(child, ast.Return) and child is not last for child in ast.walk(body)):
            raise UnsupportedStatementError(f"a return before the last statement of {callee.__name__}")
        self.inlined += statements if isinstance(last, ast.Return) else [*statements, last]
        return last.value if isinstance(last, ast.Return) and last.value else ast.Constant(None)


@cache
def execute_source(source: str, module_name: str) -> dict[str, Any]:
    exec(source, namespace := {"__name__": module_name})
    return namespace


def load_function(function: Callable[..., Any], sources: dict[str, str]) -> tuple[FunctionType, ast.Module]:
    """Return `function` and its body as `sources` defines them: its file may have changed since."""
    name, source = function.__name__, sources[function.__module__]
    bodies = {node.name: node.body for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    return execute_source(source, function.__module__)[name], ast.Module(bodies[name], [])


def check_syntax(body: ast.Module) -> None:
    for node in ast.walk(body):
        if not is_supported(node):
            raise UnsupportedStatementError(ast.unparse(node).splitlines()[0])


def is_supported(node: ast.AST) -> bool:
    """Return False for syntax that the rewriters would drop or misread. Numba rejects the rest itself."""
    match node:
        case ast.Call(function, _, keywords):
            return not keywords and ast.unparse(function) not in vars(builtins).keys() - SUPPORTED_BUILTINS
        case ast.For(orelse=[_, *_]) | ast.Assign(targets=[_, _, *_]):
            return False
    return isinstance(node, SUPPORTED_STATEMENTS) or not isinstance(node, ast.stmt)


def vectorize_function(function: Callable[..., None], plan: Plan, sources: dict[str, str]) -> FunctionType:
    """Return a copy of `function` that Numba can compile."""
    function, body = load_function(function, sources)
    check_syntax(body)
    namespace = dict(function.__globals__)
    body = CallInliner(namespace, sources, count()).visit(body)
    for transformer in LoopExpander(plan), AccessRewriter():
        body = transformer.visit(ast.fix_missing_locations(body))
    namespace |= {
        "load_item": memory.load_item,
        "store_item": memory.store_item,
        "call_reference": calls.call_reference,
        "get_length": memory.get_length,
        "round_product": vectors.round_product,
        "simd_sum": vectors.sum_lanes if plan.sums_lanes else vectors.define_formula(simd_sum),
    }
    for width in {*plan.widths, *INNER_WIDTHS}:
        namespace[f"block_index_{width}"] = memory.define_block_index(width, plan.in_lanes)
    source = indent(ast.unparse(ast.fix_missing_locations(body)), " ")
    exec(f"def kernel({', '.join(signature(function).parameters)}):\n{source}", namespace)
    return namespace["kernel"]
