"""A student's answers, and how one of them is called. The notebook's checks and the grader share this."""

import copy
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any, Protocol

from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.values import normalize_value
from bplab.i18n import _

# An answer may not train or differentiate with bplab: by these modules, or by a function of these names.
SOLVING_MODULES = {f"bplab.{name}" for name in ("training", "sweeps", "verify", "exercises.reference")}
SOLVING_FUNCTIONS = {"derivative", "compute_derivative"}

StandIns = Mapping[str, Callable]  # right answers that replace the student's earlier ones during a call


class Answers(Protocol):
    def get_value(self, name: str) -> Any:
        """Return a variable's value."""

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_ins: StandIns) -> Any:
        """Return a function's normalized result. Raise CallError if it raises."""


class Namespace:
    """Answers that live in this process."""

    def __init__(self, variables: dict[str, Any]):
        self.variables = variables

    def get_value(self, name: str) -> Any:
        if name not in self.variables:
            hint = _("{name} is not defined. Write your answer, and run its cell.").format(name=name)
            raise IncorrectAnswerError(_("there is no answer"), [hint])
        return self.variables[name]

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_ins: StandIns) -> Any:
        function, args = self.get_value(name), copy.deepcopy(args)
        library_calls: list[str] = []
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # nbgrader fails a cell that writes to stderr
                self._install_stand_ins(stand_ins),
                _record_library_calls(library_calls),
            ):
                result = normalize_value(function(*args, **kwargs))
        except NotImplementedError:
            hint = _("Write your answer in place of the raise line in {name}, and run that cell again.")
            raise IncorrectAnswerError(_("there is no answer"), [hint.format(name=name)]) from None
        except (Exception, SystemExit) as error:
            if not library_calls:
                raise CallError(describe_exception(error)) from error
        if library_calls:
            hint = _("Write this one yourself, with NumPy. That includes your activation's derivative.")
            raise IncorrectAnswerError(_("it trains or differentiates with bplab"), [hint])
        return result

    @contextmanager
    def _install_stand_ins(self, stand_ins: StandIns) -> Iterator[None]:
        own = {name: self.variables[name] for name in stand_ins if name in self.variables}
        self.variables.update(stand_ins)
        try:
            yield
        finally:
            for name in stand_ins:
                self.variables.pop(name, None)
            self.variables.update(own)


def describe_exception(error: BaseException) -> str:
    """Return one clause about an exception in the student's code."""
    if isinstance(error, EOFError):
        return _("it waits for input(), and nobody is there to type")
    if isinstance(error, SyntaxError) and error.text:
        return _("the line `{line}` has a syntax error").format(line=error.text.strip()[:60])
    if isinstance(error, TypeError) and ("bitwise_xor" in str(error) or "for ^" in str(error)):
        return _("it uses ^ for a power, which Python writes as **")
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".rstrip(".: ")
    frames = traceback.walk_tb(error.__traceback__)
    own_frames = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == "__main__"]
    if own_frames and (line := traceback.StackSummary.extract(own_frames)[-1].line):
        return _("the line `{line}` raised {error}").format(line=line[:60], error=text)
    return _("it raised {error}").format(error=text)


@contextmanager
def _record_library_calls(function_names: list[str]) -> Iterator[None]:
    """Append each call that solves the exercise for the student. A debugger's hook keeps working."""

    def record_call(frame: FrameType, event: str, arg: object) -> None:
        module, name = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        is_direct = frame.f_back and not str(frame.f_back.f_globals.get("__name__")).startswith("bplab")
        is_formula = module == "bplab.backprop" or (module.startswith("bplab") and name in SOLVING_FUNCTIONS)
        if name != "<module>" and (module in SOLVING_MODULES or (is_direct and is_formula)):
            function_names.append(name)
            sys.setprofile(None)

    profiler = sys.getprofile()
    sys.setprofile(record_call)
    try:
        yield
    finally:
        if sys.getprofile() is not record_call:
            function_names.append("setprofile")
        sys.setprofile(profiler if callable(profiler) else None)
