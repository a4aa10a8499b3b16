"""Wrong versions of a reference solution: with known mistakes, or with any one small edit."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations, islice
from types import CodeType, FunctionType

from bplab.exercises import reference
from bplab.exercises.mistakes import Mistake
from bplab.exercises.registry import EXERCISES
from bplab.i18n import N_

MAX_COMBINATIONS = 400  # of known mistakes, smallest first: every pair, and more where the list is short

SIGN_FLIPPED = N_("it behaves as if a sign were flipped in computing {step}")
OPERATOR_CHANGED = N_("it behaves as if an operator were wrong in computing {step}")
TERM_MISSING = N_("it behaves as if a term were missing in computing {step}")
FACTOR_MISSING = N_("it behaves as if a factor were missing in computing {step}")
FUNCTION_MISSING = N_("it behaves as if a function or power were left out in computing {step}")
FUNCTION_CHANGED = N_("it behaves as if another function were used in computing {step}")
NAME_CHANGED = N_("it behaves as if {name} stood in place of another quantity in computing {step}")


@dataclass(frozen=True)
class Mutant:
    code: CodeType
    mistakes: tuple[Mistake, ...] = ()
    description: str = ""  # of a small edit
    step: str = ""  # the edited statement's target; "" for the returned value
    name: str = ""

    def create_function(self, namespace: dict) -> FunctionType:
        return FunctionType(self.code, namespace)


@cache
def list_mistaken_versions(name: str) -> list[Mutant]:
    """Return the reference solution with each combination of known mistakes that do not overlap."""
    mistakes, mutants = EXERCISES[name].mistakes, []
    subsets = chain.from_iterable(combinations(mistakes, size) for size in range(1, len(mistakes) + 1))
    reference_source = inspect.getsource(getattr(reference, name))
    for subset in islice(subsets, MAX_COMBINATIONS):
        source = reference_source
        for old, new in chain.from_iterable(mistake.edits.items() for mistake in subset):
            if old not in source:
                break
            source = source.replace(old, new)
        else:
            mutants.append(Mutant(_compile_function(source, name), subset))
    return mutants


@cache
def list_edited_versions(name: str) -> list[Mutant]:
    """Return the reference solution with each single edit of an operator, operand, call or variable."""
    source = ast.unparse(ast.parse(inspect.getsource(getattr(reference, name))))  # one line a statement
    lines, tree, mutants = source.splitlines(), ast.parse(source), []
    variables = EXERCISES[name].parameter_names
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.Return))
    for statement in sorted(statements, key=lambda node: node.lineno):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        step, index = ast.unparse(target) if target else "", statement.lineno - 1
        for node in ast.walk(statement.value or statement):
            for description, text in _list_edits(node, variables) if isinstance(node, ast.expr) else []:
                assert isinstance(node, ast.expr)
                line = f"{lines[index][: node.col_offset]}({text}){lines[index][node.end_col_offset :]}"
                code = _compile_function("\n".join([*lines[:index], line, *lines[index + 1 :]]), name)
                mutants.append(Mutant(code, (), description, step, text))
        variables += [step] if step.isidentifier() and step not in variables else []
    return sorted(mutants, key=lambda mutant: mutant.description == NAME_CHANGED)  # the likelier edits first


def find_suspect_steps(name: str, correct_outputs: list[bool]) -> list[str]:
    """Return the steps of the reference solution that feed every wrong output, and no right one."""
    steps_by_name: dict[str, set[str]] = {}

    def list_steps(node: ast.AST) -> set[str]:
        return {step for part in ast.walk(node) for step in steps_by_name.get(getattr(part, "id", ""), ())}

    for statement in ast.walk(ast.parse(inspect.getsource(getattr(reference, name)))):
        match statement:
            case ast.Assign(targets=[ast.Name(id=target)]):
                steps_by_name.setdefault(target, list_steps(statement.value) | {target})
            case ast.Return(value=ast.Tuple(elts=outputs)) if any(correct_outputs):
                suspects = set(steps_by_name)
                for output, is_correct in zip(outputs, correct_outputs, strict=True):
                    suspects = suspects - list_steps(output) if is_correct else suspects & list_steps(output)
                return [step for step in steps_by_name if step in suspects]
    return []


def _list_edits(node: ast.expr, variables: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the description and new text of each edit of `node`."""
    match node:
        case ast.BinOp():
            left, right = f"({ast.unparse(node.left)})", f"({ast.unparse(node.right)})"
            if isinstance(node.op, ast.Add | ast.Sub):
                yield SIGN_FLIPPED, f"{left} {'-' if isinstance(node.op, ast.Add) else '+'} {right}"
                yield SIGN_FLIPPED, f"{right} - {left}"
                yield from [(TERM_MISSING, left), (TERM_MISSING, right)]
            elif isinstance(node.op, ast.Pow):
                yield from [(FUNCTION_MISSING, left), (FUNCTION_MISSING, f"abs{left}")]
                yield OPERATOR_CHANGED, f"{left} * {right}"
            else:
                yield SIGN_FLIPPED, f"-({ast.unparse(node)})"
                yield from [(FACTOR_MISSING, left), (FACTOR_MISSING, right)]
                yield from ((OPERATOR_CHANGED, f"{left} {operator} {right}") for operator in ("*", "/", "//"))
        case ast.Call(args=[argument], keywords=[]):
            yield FUNCTION_MISSING, ast.unparse(argument)
            for function in ("np.tanh", "logistic", "np.exp"):
                yield FUNCTION_CHANGED, f"{function}({ast.unparse(argument)})"
        case ast.Call(args=[first, second]):
            yield from [(FACTOR_MISSING, ast.unparse(first)), (FACTOR_MISSING, ast.unparse(second))]
        case ast.Attribute(attr="sum" | "mean"):
            for method in ("sum", "mean", "max"):
                yield FUNCTION_CHANGED, f"({ast.unparse(node.value)}).{method}"
        case ast.Constant(value=int() | float()) | ast.Name():
            if isinstance(node, ast.Constant) or node.id in variables:
                yield from ((NAME_CHANGED, name) for name in variables if name != ast.unparse(node))


def _compile_function(source: str, name: str) -> CodeType:
    constants = compile(source, f"<{name}>", "exec").co_consts
    return next(code for code in constants if isinstance(code, CodeType) and code.co_name == name)
