"""The two ways to run `backprop`: compiled by Numba, or as it stands in the interpreter."""

import ast
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import cache, lru_cache, partial
from hashlib import sha256
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from bplab.components.activations import Activation, Logistic, Softmax
from bplab.components.losses import CrossEntropy, SquaredError
from bplab.components.registry import ACTIVATIONS
from bplab.i18n import _
from bplab.simd import Plan
from bplab.simd.arguments import ScalarFunction, VectorArray
from bplab.simd.tracing import Program, TracedFunction, UnsupportedOperationError, trace_checked


def normalize_code(path: Path) -> str:
    """Return a Python file's code in one format, without its comments and docstrings."""
    tree = ast.parse(path.read_bytes(), path)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            code = [s for s in body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
            body[:] = code or [ast.Pass()]
    return ast.unparse(tree)


PACKAGE = Path(__file__).parents[1]
# One snapshot is both hashed and compiled, so the disk cache never mixes two versions of a file.
SOURCES = {
    "bplab.backprop": normalize_code(PACKAGE / "backprop.py"),
    "bplab.engine.passes": (PACKAGE / "engine/passes.py").read_text(encoding="utf-8"),
    "bplab.engine.epochs": (PACKAGE / "engine/epochs.py").read_text(encoding="utf-8"),
}
BACKPROP_DIGEST = sha256(SOURCES["bplab.backprop"].encode()).hexdigest()[:16]
# Only the tested backprop.py is known to have independent iterations, and indices within bounds.
IS_EDITED = BACKPROP_DIGEST != "481123695fb235c9"

BY_UNIT = Plan((8, 4, 2, 1), in_lanes=True)  # lanes hold the units of one network, for one sample
BY_NETWORK = Plan((4, 1))  # lanes hold networks
BY_SAMPLE = Plan((4, 1), sums_lanes=True)  # lanes hold samples
BY_PARAMETER = Plan((8, 1), in_lanes=True, sums_lanes=True)  # lanes hold one network's parameters
SCALAR = Plan()

# Each built-in component, with the leading arguments of its methods.
BUILTIN_CASES = [
    *((kind(),) for kind in ACTIVATIONS.values()),
    (SquaredError(), Logistic()),
    (CrossEntropy(), Logistic()),
    (CrossEntropy(), Softmax()),
]


class CompilationError(ValueError):
    """A user's function, or an edit to `backprop`, uses something that cannot be compiled."""


class Backend:
    """The interpreter. It hands `backprop` plain NumPy arrays and the components' own functions."""

    sample_lanes = network_lanes = 1
    slowdown = 3000  # roughly

    def view_lanes(self, array: np.ndarray) -> np.ndarray:
        """Return `array`, whose last axis is lanes, as `backprop` indexes it: without that axis."""
        return array[..., 0]

    def get_functions(self, method: str, components: Sequence[Any], *leading: Activation) -> list[Any]:
        """Return that method of each component, with any `leading` arguments bound."""
        return [partial(getattr(component, method), *leading) for component in components]

    def bind_kernel(self, function: Callable[..., None], job: object, plan: Plan) -> Callable[..., None]:
        return partial(function, job)


class CompiledBackend(Backend):
    sample_lanes = network_lanes = 8  # fixed, since `sample_lanes` sets the order of sums over samples
    slowdown = 1

    def view_lanes(self, array: np.ndarray) -> np.ndarray:
        return array.view(VectorArray)

    def get_functions(self, method: str, components: Sequence[Any], *leading: Activation) -> list[Any]:
        # A user's function is traced every time, since it can read a list that has changed.
        trace = trace_components_once if all(map(is_dataclass, (*components, *leading))) else trace_components
        return trace(method, tuple(components), *leading)

    def bind_kernel(self, function: Callable[..., None], job: object, plan: Plan) -> Callable[..., None]:
        try:
            return get_compiler().bind_kernel(function, job, plan._replace(is_trusted=not IS_EDITED))
        except UnsupportedOperationError as error:
            raise create_function_error(_("A function"), error) from None
        except Exception as error:  # an edit can make the compiler raise anything
            if IS_EDITED:
                raise create_edit_error(error) from None
            raise


def get_backend(jit: bool) -> Backend:
    is_enabled = jit and os.environ.get("NUMBA_DISABLE_JIT", "0") in ("0", "")
    return CompiledBackend() if is_enabled and get_compiler() else Backend()


@cache
def get_compiler() -> Any:
    """Return the compiler, or None if Numba cannot be imported."""
    try:
        from bplab.simd.compiler import Compiler  # here, since importing Numba is slow
    except (ImportError, OSError) as error:  # llvmlite raises OSError when its library does not load
        message = _(
            "Numba cannot be imported, so networks run in the interpreter, thousands of times slower. "
            "Reinstall bplab to repair it. The cause: {cause}"
        )
        warnings.warn(message.format(cause=error), RuntimeWarning, stacklevel=1)
        return None
    return Compiler(SOURCES)


def trace_method(method: str, component: Any, *leading: Activation) -> TracedFunction:
    function = partial(getattr(component, method), *leading)
    arguments = [component.state_size if name == "state" else None for name in signature(function).parameters]
    try:
        program, constants = trace_checked(function, arguments)
    except Exception as error:  # a user's function can raise anything when it is given symbols
        raise create_function_error(repr(component), error) from None
    return program._replace(is_clipped=is_dataclass(component) and not IS_EDITED), constants


@cache
def list_builtin_programs(method: str) -> tuple[Program, ...]:
    cases = [case for case in BUILTIN_CASES if hasattr(case[0], method)]
    return tuple(dict.fromkeys(trace_method(method, *case)[0] for case in cases))


def trace_components(method: str, components: Sequence[Any], *leading: Activation) -> list[ScalarFunction]:
    """One kernel holds all the built-in activations and losses, so a change among them compiles nothing."""
    traces = [trace_method(method, component, *leading) for component in components]
    programs = tuple(dict.fromkeys(program for program, _constants in traces))
    if set(programs) <= set(list_builtin_programs(method)):
        programs = list_builtin_programs(method)
    return [ScalarFunction(programs, programs.index(program), constants) for program, constants in traces]


trace_components_once = lru_cache(maxsize=256)(trace_components)


def create_function_error(subject: str, error: Exception) -> CompilationError:
    """Return an error that quotes the last line of the user's own code in the traceback, if there is one."""
    libraries = str(PACKAGE) + os.sep, "site-packages", sys.base_prefix
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if not any(path in frame.filename for path in libraries)]
    cause = f"{lines[-1]} ({error})" if lines else str(error)
    message = _(
        "{subject} cannot be compiled because of: {cause}\n"
        "Use arithmetic, if, and NumPy's or math's scalar functions.\n"
        "Or pass jit=False, which runs any Python, though far more slowly."
    )
    return CompilationError(message.format(subject=subject, cause=" ".join(cause.split())))


def create_edit_error(error: Exception) -> CompilationError:
    # Numba's errors start with the heading "Failed in nopython mode pipeline".
    lines = (line.strip() for line in str(error).splitlines() if not line.startswith("Failed in"))
    message = _(
        "The edit to backprop.py cannot be compiled because of: {cause}\n"
        "Keep the loops to indexing and + - * /, and put the rest in a formula annotated with float alone.\n"
        "Or pass jit=False, which runs any Python, though far more slowly."
    )
    return CompilationError(message.format(cause=next(filter(None, lines), type(error).__name__)))
