"""A student's answers, and how one of them is called. The notebook's checks and the grader share this."""

import copy
import gc
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any, Protocol

from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.values import normalize_value
from bplab.i18n import _

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep
# Code of bplab's that runs during an answer without computing anything for it.
HARNESS_PATHS = tuple(
    os.path.join(PACKAGE_DIRECTORY, *name.split("/"))
    for name in ("exercises/answers.py", "exercises/values.py", "grading/", "utils/", "plots/")
)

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
            hint = _("Replace the raise line in {name}, and run its cell again.").format(name=name)
            raise IncorrectAnswerError(_("there is no answer"), [hint]) from None
        except (Exception, SystemExit) as error:
            if not library_calls:
                raise CallError(describe_exception(error)) from error
        if library_calls:
            hint = _("Write this one yourself, with NumPy alone. That includes your hidden activation.")
            raise IncorrectAnswerError(_("it calls bplab's own code"), [hint])
        return result

    @contextmanager
    def _install_stand_ins(self, stand_ins: StandIns) -> Iterator[None]:
        def wrap_stand_in(function: Callable) -> Callable:
            def call_stand_in(*args: Any, **kwargs: Any) -> Any:
                profiler = sys.getprofile()
                sys.setprofile(None)  # this call into bplab is allowed
                try:
                    return function(*args, **kwargs)
                finally:
                    sys.setprofile(profiler)

            return call_stand_in

        own = {name: self.variables[name] for name in stand_ins if name in self.variables}
        self.variables.update({name: wrap_stand_in(function) for name, function in stand_ins.items()})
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
    text = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}".rstrip(".: ")
    frames = traceback.walk_tb(error.__traceback__)
    if lines := [line for frame, line in frames if frame.f_globals.get("__name__") == "__main__"]:
        return _("line {line} of its cell raised {error}").format(line=lines[-1], error=text)
    return _("it raised {error}").format(error=text)


@contextmanager
def _record_library_calls(file_names: list[str]) -> Iterator[None]:
    """Append the file of each bplab function that is called. Debuggers use another hook, and keep working."""

    def record_call(frame: FrameType, event: str, arg: object) -> None:
        file_name = frame.f_code.co_filename
        if file_name.startswith(PACKAGE_DIRECTORY) and not file_name.startswith(HARNESS_PATHS):
            file_names.append(file_name)
            sys.setprofile(None)

    profiler, thread_profiler, was_collecting = sys.getprofile(), threading.getprofile(), gc.isenabled()
    gc.disable()  # collecting an old object of bplab's can run its code, which would look like a call
    threading.setprofile(record_call)
    sys.setprofile(record_call)
    try:
        yield
    finally:
        if sys.getprofile() is not record_call:
            file_names.append("")
        sys.setprofile(profiler if callable(profiler) else None)
        threading.setprofile(thread_profiler)
        if was_collecting:
            gc.enable()
