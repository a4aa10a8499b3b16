"""Rewrites the loops of a syntax tree into blocks that fill vectors. No array needs padding."""

import ast
from collections.abc import Sequence
from copy import deepcopy
from itertools import chain
from textwrap import indent

INNER_WIDTHS = (4, 1)  # of the blocks in a nested loop
LIST_LOOP = """
for {item}_index in range(len({items})):
 {item} = {items}[{item}_index]
{body}
"""
BLOCK_LOOP = """
while {index}_start < {index}_stop & -{width}:
 {index} = {make_index}({index}_start)
 {index}_start += {width}
{body}
"""
# After the blocks of twice its width, at most one is left. It is still a loop, for a `continue` in the body.
SINGLE_BLOCK = """
{index}_pending = {index}_stop & {width}
while {index}_pending:
 {index}_pending = 0
 {index} = {make_index}({index}_stop & -2 * {width})
{body}
"""
# total += (t0 + t1) + (t2 + t3): of four additions, only one waits for the total. The first product of each
# pair is rounded, so that LLVM has no choice of which one to fuse.
GROUPED_SUM = """
while {index}_start < {index}_stop & -4:
 {index} = {index}_start; {total}_left = round_product({term})
 {index} += 1; {total}_left += {term}
 {index} += 1; {total}_right = round_product({term})
 {index} += 1; {total}_right += {term}
 {total} += {total}_left + {total}_right
 {index}_start += 4
"""


def parse_template(
    template: str, body: Sequence[ast.stmt] = (), **parts: ast.AST | int | str
) -> list[ast.stmt]:
    """Return the statements of `template`, in which `{body}` is indented by one space."""
    texts = {name: ast.unparse(part) if isinstance(part, ast.AST) else part for name, part in parts.items()}
    return ast.parse(template.format(body=indent(ast.unparse(ast.Module(list(body), [])), " "), **texts)).body


def create_loop(template: str, loop: ast.For, width: int, body: Sequence[ast.stmt] = ()) -> list[ast.stmt]:
    """Return `template` for blocks of `width` indices of `loop`, around its own body unless one is given."""
    make_index = f"block_index_{width}" if width > 1 else ""
    return parse_template(template, body or loop.body, index=loop.target, width=width, make_index=make_index)


def list_names(node: ast.AST) -> list[ast.Name]:
    return [name for name in ast.walk(node) if isinstance(name, ast.Name)]


def list_assigned_names(node: ast.AST) -> set[str]:
    return {name.id for name in list_names(node) if isinstance(name.ctx, ast.Store)}


class LoopSimplifier(ast.NodeTransformer):
    """Gives a loop over a list an index, and replaces a loop over `range(1)` by its body."""

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if not isinstance(node.iter, ast.Call):
            return parse_template(LIST_LOOP, node.body, item=node.target, items=node.iter)
        has_jump = any(isinstance(child, ast.Break | ast.Continue) for child in ast.walk(node))
        if has_jump or ast.unparse(node.iter) != "range(1)":
            return node
        index = ast.unparse(node.target)
        for name in list_names(node):
            name.id = "0" if name.id == index else name.id
        return node.body


class LoadHoister(ast.NodeTransformer):
    """Collects the loads that are the same in every iteration of a loop whose iterations are independent."""

    def __init__(self, loop: ast.For):
        self.index, self.assigned, self.loads = loop.target, list_assigned_names(loop), list[ast.stmt]()

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(node.ctx, ast.Store) or any(name.id in self.assigned for name in list_names(node)):
            return node
        variable = ast.Name(f"{ast.unparse(self.index)}_invariant_{len(self.loads)}", ast.Load())
        self.loads += parse_template("{variable} = {item}", variable=variable, item=node)
        return variable


class LoopExpander(ast.NodeTransformer):
    """Replaces each `simd_range` loop by one loop for each of these block `widths`, which end in 1."""

    def __init__(self, widths: tuple[int, ...], inner_widths: tuple[int, ...] = INNER_WIDTHS):
        self.widths, self.inner_widths = widths, inner_widths

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        if not (isinstance(node.iter, ast.Call) and ast.unparse(node.iter.func) == "simd_range"):
            return self.generic_visit(node)
        (stop,) = node.iter.args
        hoister = LoadHoister(node)
        hoister.generic_visit(node)
        widest, *narrower = [self.expand_block(node, width) for width in self.widths]
        leftover = list(chain(*narrower))
        if len(narrower) > 1:  # one test instead of one for each width
            condition = "if {index}_stop & {mask}:\n{body}"
            leftover = parse_template(condition, leftover, index=node.target, mask=self.widths[0] - 1)
        return hoister.loads + start_blocks(node.target, stop) + widest + leftover

    def expand_block(self, loop: ast.For, width: int) -> list[ast.stmt]:
        """An item has a block along one index only, so inner loops form blocks only where `width` is 1."""
        inner = LoopExpander(self.inner_widths if width == 1 else (1,), inner_widths=(1,))
        body = inner.visit(ast.Module(deepcopy(loop.body), [])).body
        return create_loop(SINGLE_BLOCK if 2 * width in self.widths else BLOCK_LOOP, loop, width, body)


class RangeRemover(ast.NodeTransformer):
    """Replaces a loop over consecutive integers by a `while` loop, which compiles to fewer instructions."""

    def __init__(self, groups_sums: bool):
        self.groups_sums = groups_sums

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        match node.iter:
            case ast.Call(ast.Name("range" | "simd_range" | "sum_range"), [*start, stop]) if len(start) < 2:
                loops = self.group_terms(node) + create_loop(BLOCK_LOOP, node, 1)
                return start_blocks(node.target, stop, *start) + loops
        return node

    def group_terms(self, loop: ast.For) -> list[ast.stmt]:
        """Return the loop over whole groups of a `sum_range` loop's terms, or nothing for any other loop."""
        match loop.iter, loop.body:
            case ast.Call(ast.Name("sum_range"), [_]), [ast.AugAssign(ast.Name(total), ast.Add(), term)]:
                if self.groups_sums and total not in (name.id for name in list_names(term)):
                    return parse_template(GROUPED_SUM, index=loop.target, total=total, term=term)
        return []


def start_blocks(index: ast.expr, stop: ast.expr, start: ast.expr | int = 0) -> list[ast.stmt]:
    template = "{index}_start = {start}; {index}_stop = {stop}"
    return parse_template(template, index=index, start=start, stop=stop)
