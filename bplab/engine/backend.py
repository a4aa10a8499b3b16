"""The two ways to run `backprop`: compiled by Numba, or as it stands in the interpreter."""

import linecache
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import cache, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from bplab import backprop
from bplab.components.activations import Activation, Logistic, Softmax
from bplab.components.losses import CrossEntropy, Loss, SquaredError
from bplab.components.optimizers import Optimizer
from bplab.components.registry import ACTIVATIONS
from bplab.engine import epochs, passes
from bplab.i18n import _
from bplab.simd import Plan, read_code
from bplab.simd.arguments import ScalarFunction, VectorArray
from bplab.simd.tracing import Program, UnsupportedOperationError, trace_checked

# Of backprop.py as it is tested. Only then are its loops known to be independent, and its indices in bounds.
TESTED_DIGEST = "481123695fb235c9"
# One snapshot is both hashed and compiled, so an edit takes effect after a restart and never before.
SOURCES = {module.__name__: read_code(str(module.__file__)) for module in (backprop, passes, epochs)}
BACKPROP_DIGEST = sha256(SOURCES[backprop.__name__].encode()).hexdigest()[:16]
IS_EDITED = BACKPROP_DIGEST != TESTED_DIGEST
SAMPLE_LANES = 8  # fixed, since it sets the order of sums over samples
NETWORK_LANES = (1, 4, 8)  # a group of networks takes the narrowest vector that holds it
BY_UNIT = Plan((8, 4, 2, 1), in_lanes=True)  # lanes hold the units of one network, for one sample
BY_NETWORK = Plan((4, 1))  # lanes hold networks
BY_SAMPLE = Plan((4, 1), sums_lanes=True)  # lanes hold samples
BY_PARAMETER = Plan((8, 1), in_lanes=True, sums_lanes=True)  # lanes hold one network's parameters
SCALAR = Plan()
UNUSED_KERNEL = cast(Callable[..., None], None)  # fills a field that this job never calls

Component = Activation | Loss | Optimizer
BUILTIN_ACTIVATIONS = [(kind(),) for kind in ACTIVATIONS.values()]
BUILTIN_LOSSES = [(SquaredError(), Logistic()), (CrossEntropy(), Logistic()), (CrossEntropy(), Softmax())]


class Method(NamedTuple):
    """A scalar function that every component of one kind has."""

    argument_count: int
    # One kernel holds all of these components, each with its leading arguments: a change compiles nothing.
    builtin_cases: Sequence[tuple[Any, ...]] = ()
    state_index: int | None = None  # of the argument that is the component's list of `state_size` numbers


METHODS = {
    "compute_output": Method(1, BUILTIN_ACTIVATIONS),
    "compute_derivative": Method(2, BUILTIN_ACTIVATIONS),
    "compute_error": Method(3, BUILTIN_LOSSES),
    "compute_term": Method(3, BUILTIN_LOSSES),
    "compute_value": Method(5, state_index=3),
}


class CompilationError(ValueError):
    """A user's function, or an edit to `backprop`, uses something that cannot be compiled."""


def create_function_error(subject: str, cause: str) -> CompilationError:
    message = _(
        "{subject} cannot be compiled because of: {cause}\n"
        "Use arithmetic, if, and NumPy's or math's scalar functions.\n"
        "Or pass jit=False, which runs any Python, though far more slowly."
    )
    return CompilationError(message.format(subject=subject, cause=cause))


def create_edit_error(error: Exception) -> CompilationError:
    # Numba's errors start with the heading "Failed in nopython mode pipeline".
    lines = (line.strip() for line in str(error).splitlines() if not line.startswith("Failed in"))
    cause = next(filter(None, lines), type(error).__name__)
    message = _(
        "The edit to backprop.py cannot be compiled because of: {cause}\n"
        "Keep the loops to indexing and + - * /, and put the rest in a formula annotated with float alone.\n"
        "Or pass jit=False, which runs any Python, though far more slowly."
    )
    return CompilationError(message.format(cause=cause))


class Interpreter:
    """Hands `backprop` plain NumPy arrays and the components' own functions."""

    sample_lanes = max_group_size = 1
    slowdown = 3000  # roughly

    def view_lanes(self, array: np.ndarray) -> np.ndarray:
        """Return `array`, whose last axis is lanes, as `backprop` indexes it: without that axis."""
        return array[..., 0]

    def get_functions(self, method: str, components: Sequence[Component], *leading: Activation) -> list[Any]:
        """Return that method of each component, with any `leading` arguments bound."""
        return [partial(getattr(component, method), *leading) for component in components]

    def bind_kernel(self, function: Callable[..., None], argument: object, plan: Plan) -> Callable[..., None]:
        return partial(function, argument)


class Compiled(Interpreter):
    sample_lanes, max_group_size = SAMPLE_LANES, NETWORK_LANES[-1]
    slowdown = 1

    def __init__(self) -> None:
        self.user_functions: dict[object, list[ScalarFunction]] = {}  # for one run: they can read lists

    def view_lanes(self, array: np.ndarray) -> np.ndarray:
        return array.view(VectorArray)

    def get_functions(self, method: str, components: Sequence[Component], *leading: Activation) -> list[Any]:
        if all(is_dataclass(component) for component in (*components, *leading)):
            return trace_builtin_components(method, tuple(components), *leading)
        if (key := (method, *components, *leading)) not in self.user_functions:
            self.user_functions[key] = trace_components(method, components, *leading)
        return self.user_functions[key]

    def bind_kernel(self, function: Callable[..., None], argument: object, plan: Plan) -> Callable[..., None]:
        plan = plan._replace(is_trusted=False) if IS_EDITED else plan
        try:
            return get_compiler().bind_kernel(function, argument, plan)
        except UnsupportedOperationError as error:
            raise create_function_error(_("A function"), str(error)) from None
        except Exception as error:  # an edit can make the compiler raise anything
            if IS_EDITED:
                raise create_edit_error(error) from None
            raise


def get_backend(jit: bool) -> Interpreter:
    is_enabled = jit and os.environ.get("NUMBA_DISABLE_JIT", "0") in ("0", "")
    return Compiled() if is_enabled and get_compiler() else Interpreter()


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


def trace_method(
    method: str, component: Component, *leading: Activation
) -> tuple[Program, tuple[float, ...]]:
    count, _cases, state_index = METHODS[method]
    arguments = [cast(Optimizer, component).state_size if n == state_index else None for n in range(count)]
    try:
        program, constants = trace_checked(partial(getattr(component, method), *leading), arguments)
    except Exception as error:  # a user's function can raise anything when it is given symbols
        raise create_function_error(repr(component), describe_failure(error)) from None
    return program._replace(is_clipped=is_dataclass(component) and not IS_EDITED), constants


def describe_failure(error: Exception) -> str:
    """Return the source of the user's call that failed, or else the error's own text."""
    package = str(Path(backprop.__file__).parent) + os.sep
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(package)
    ]
    is_library = [
        any(part in frame.filename for part in ("site-packages", sys.base_prefix)) for frame in frames
    ]
    frame = next((f for f, skip in zip(frames[::-1], is_library[::-1], strict=True) if not skip), None)
    line = linecache.getline(frame.filename, frame.lineno or 0).encode() if frame else b""
    call = line[frame.colno : frame.end_colno if frame.end_lineno == frame.lineno else None] if frame else b""
    reason = " ".join(str(error).split())
    return f"{call.decode().strip()} ({reason})" if call else reason


@cache
def list_builtin_programs(method: str) -> tuple[Program, ...]:
    return tuple(dict.fromkeys(trace_method(method, *case)[0] for case in METHODS[method].builtin_cases))


def trace_components(
    method: str, components: Sequence[Component], *leading: Activation
) -> list[ScalarFunction]:
    traces = {component: trace_method(method, component, *leading) for component in dict.fromkeys(components)}
    used, builtin = tuple(dict.fromkeys(trace[0] for trace in traces.values())), list_builtin_programs(method)
    # A user's function compiles sooner without the built-in ones.
    programs = builtin if set(used) <= set(builtin) else used
    return [ScalarFunction(programs, programs.index(traces[c][0]), traces[c][1]) for c in components]


trace_builtin_components = lru_cache(maxsize=256)(trace_components)
