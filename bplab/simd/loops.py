"""Rewrites the loops of a syntax tree into blocks that fill vectors. No array needs padding."""

import ast
from collections.abc import Sequence
from copy import deepcopy
from textwrap import indent

from bplab.simd import Plan

INNER_WIDTHS = (4, 1)  # of the blocks in a nested `simd_range` loop
# A `while` loop compiles to fewer instructions than a loop over a `range`.
BLOCK_LOOP = """
while {index}_start < {index}_stop & -{width}:
 {index} = {make_index}({index}_start)
 {index}_start += {width}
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


def parse_template(template: str, body: Sequence[ast.stmt] = (), **parts: object) -> list[ast.stmt]:
    """Return the statements of `template`, in which `{body}` is indented by one space."""
    texts = {name: ast.unparse(part) if isinstance(part, ast.AST) else part for name, part in parts.items()}
    return ast.parse(template.format(body=indent(ast.unparse(ast.Module(list(body), [])), " "), **texts)).body


def list_names(node: ast.AST) -> list[ast.Name]:
    return [name for name in ast.walk(node) if isinstance(name, ast.Name)]


class LoopExpander(ast.NodeTransformer):
    """Replaces a loop over consecutive integers by `while` loops: for a `simd_range`, one for each width."""

    def __init__(self, plan: Plan, inner_widths: tuple[int, ...] = INNER_WIDTHS):
        self.plan, self.inner_widths = plan, inner_widths

    def visit_For(self, loop: ast.For) -> ast.AST | list[ast.stmt]:
        match loop.iter:
            case ast.Call(ast.Name("range" | "simd_range" | "sum_range" as kind), [*start, stop]) if (
                not start[1:]
            ):
                template = "{index}_start = {start}; {index}_stop = {stop}"
                statements = parse_template(template, index=loop.target, start=[*start, 0][0], stop=stop)
                if kind == "simd_range" and self.plan.is_trusted:
                    return statements + [
                        s for width in self.plan.widths for s in self.expand_blocks(loop, width)
                    ]
                return statements + self.group_terms(loop) + self.create_loop(loop, 1)
            case ast.Call():
                return self.generic_visit(loop)
        template = "for {item}_index in range(len({items})):\n {item} = {items}[{item}_index]\n{body}"
        return self.visit(parse_template(template, loop.body, item=loop.target, items=loop.iter)[0])

    def expand_blocks(self, loop: ast.For, width: int) -> list[ast.stmt]:
        """An item has a block along one index only, so inner loops form blocks only where `width` is 1."""
        inner_plan = self.plan._replace(widths=self.inner_widths if width == 1 else (1,))
        return LoopExpander(inner_plan, inner_widths=(1,)).create_loop(deepcopy(loop), width)

    def create_loop(self, loop: ast.For, width: int) -> list[ast.stmt]:
        body = self.visit(ast.Module(loop.body, [])).body
        make_index = f"block_index_{width}" if width > 1 else ""
        return parse_template(BLOCK_LOOP, body, index=loop.target, width=width, make_index=make_index)

    def group_terms(self, loop: ast.For) -> list[ast.stmt]:
        """Return the loop over whole groups of a `sum_range` loop's terms, or nothing for any other loop."""
        match loop.iter, loop.body:
            case ast.Call(ast.Name("sum_range"), [_]), [ast.AugAssign(ast.Name(total), ast.Add(), term)]:
                # Where lanes hold samples, there are enough independent sums without grouping their terms.
                if not self.plan.sums_lanes and total not in (name.id for name in list_names(term)):
                    return parse_template(GROUPED_SUM, index=loop.target, total=total, term=term)
        return []
