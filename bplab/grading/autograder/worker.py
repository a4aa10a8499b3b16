"""The process that runs one student's cells in IPython. It returns values, and never sees a mark.

Each message is one line of JSON: a list of its type and its arguments.
"""

import os
import queue
import random
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

import numpy as np
from IPython.core.async_helpers import get_asyncio_loop
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from bplab.exercises.answers import Namespace, describe_exception
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.experiment import compute_counts
from bplab.exercises.values import dump_json, load_json, normalize_value
from bplab.grading.autograder.confinement import confine_process


class Worker(InteractiveShell):
    """An IPython shell that answers the grader's requests. It shows nothing."""

    def serve_requests(self, notebook_directory: str, default_id: str) -> None:
        requests = os.fdopen(os.dup(0), "rb")
        self.replies = os.fdopen(os.dup(1), "wb")
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.default_id = default_id
        scratch_directory = os.getcwd()
        os.chdir(notebook_directory)
        sys.path.append(notebook_directory)
        os.environ.update(dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"], scratch_directory))
        tempfile.tempdir = scratch_directory
        get_asyncio_loop()  # for a top-level await; on Windows this opens a socket
        random.seed(0)
        np.random.seed(0)
        confinement_level = confine_process(scratch_directory)
        with open(os.devnull, "r+b") as null_device:
            for descriptor in range(3):
                os.dup2(null_device.fileno(), descriptor)

        def read_lines() -> None:
            for line in requests:
                self.lines.put(line)
            os._exit(0)  # the grader has gone, so even an endless loop must end

        threading.Thread(target=read_lines, daemon=True).start()
        self.send_message(os.getpid(), confinement_level)
        while True:
            method, *args = load_json(self.lines.get())
            try:
                self.send_message(*getattr(self, method)(*args))
            except IncorrectAnswerError as error:
                self.send_message("incorrect", error.reason, error.hints)
            except Exception as error:  # the answer raised, or its value cannot be converted
                cause = error.__cause__ if isinstance(error, CallError) else error
                self.send_message("raised", describe_exception(cause or error), depends_on_environment(cause))

    def send_message(self, *message: object) -> None:
        self.replies.write(dump_json(list(message)).encode() + b"\n")
        self.replies.flush()

    def run_statement(self, source: str) -> tuple:
        """Reply with each error: its text, whether the environment may be its cause, and any missing name."""
        self.errors: list[BaseException] = []
        self.run_cell(source)
        if self.default_id and not str(self.user_ns.get("student_id", "")).strip():
            self.user_ns["student_id"] = self.default_id
        return "errors", [
            (
                describe_exception(error),
                depends_on_environment(error),
                isinstance(error, NameError) and error.name,
            )
            for error in self.errors
            if not isinstance(error, NotImplementedError)
        ]

    def get_value(self, name: str) -> tuple:
        value = Namespace(self.user_ns).get_value(name)
        return ("function",) if callable(value) else ("value", normalize_value(value))

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_in_names: list[str]) -> tuple:
        stand_ins = {other: self._create_stand_in(other) for other in stand_in_names}
        return "value", Namespace(self.user_ns).call_function(name, args, kwargs, stand_ins)

    def _create_stand_in(self, name: str) -> Callable:
        def call_grader(*args: object, **kwargs: object) -> object:
            self.send_message("call", name, normalize_value(args), normalize_value(kwargs))
            error_type, value = load_json(self.lines.get())
            if error_type:
                raise type(error_type, (ValueError,), {})(value)
            return value

        return call_grader

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        self.errors += filter(None, [sys.exception()])

    showsyntaxerror = showindentationerror = showtraceback

    def system(self, command: str) -> None:
        """Skip a shell command, such as `!pip install`. In IPython, too, its failure would raise nothing."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"  # figures are never shown


def depends_on_environment(error: BaseException | None) -> bool:
    """Whether other files, packages, keyboard input or another version of Python could avoid `error`."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, ModuleType)
    is_external = isinstance(error, OSError | ImportError | EOFError | SyntaxError | UnicodeError)
    return is_external or (error is not None and depends_on_environment(error.__context__))


def create_worker() -> Worker:
    """Load what reads a cache outside the Python installation, before confinement forbids that."""
    compute_counts("0")
    import_module("matplotlib.pyplot")
    # A student who imports the checker and patches it gets a copy that is not in use.
    for name in [name for name in sys.modules if name.startswith(("bplab.exercises", "bplab.grading"))]:
        del sys.modules[name]
    import_module("bplab.exercises")
    config = Config({"HistoryManager": {"enabled": False}})
    return Worker.instance(config=config, ipython_dir=os.getcwd(), ast_node_interactivity="none")


if __name__ == "__main__":
    create_worker().serve_requests(*sys.argv[1:])
