"""The process that runs one student's cells in IPython. It returns values, and never sees a mark.

Each message is one line of JSON: a list of its type and its arguments. With the argument `serve`, the process
loads the libraries once and forks a worker for each pair of pipes that it is sent.
"""

import gc
import os
import queue
import random
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from IPython.core.async_helpers import get_asyncio_loop
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from bplab.exercises.answers import Namespace, describe_exception
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.experiment import compute_counts
from bplab.exercises.values import dump_json, load_json, normalize_value
from bplab.grading.confinement import confine_process
from bplab.i18n import _


def discard_streams(*descriptors: int) -> None:
    with open(os.devnull, "r+b") as null_device:
        for descriptor in descriptors:
            os.dup2(null_device.fileno(), descriptor)


class Channel:
    """The pipes to the grader. Standard input and output are pointed at the null device."""

    def __init__(self, input_descriptor: int, output_descriptor: int):
        self.input, self.output = os.fdopen(input_descriptor, "rb"), os.fdopen(output_descriptor, "wb")
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        discard_streams(0, 1)

    def send(self, *message: object) -> None:
        self.output.write(dump_json(list(message)).encode() + b"\n")
        self.output.flush()

    def receive(self) -> list:
        return load_json(self.lines.get())

    def read_lines(self) -> None:
        for line in self.input:
            self.lines.put(line)
        os._exit(0)  # the grader has gone, so even an endless loop must end


class Shell(InteractiveShell):
    """Runs a cell one top-level statement at a time, so that an error loses only that statement."""

    channel: Channel

    def run_statements(self, source: str, skipped_indices: list[int]) -> list[BaseException]:
        self.skipped_indices, self.statement_index = skipped_indices, 0
        self.errors: list[BaseException] = []
        self.run_cell(source)
        return self.errors

    async def run_ast_nodes(
        self,
        nodelist: list,
        cell_name: str,
        interactivity: str = "last_expr",
        compiler: Any = compile,
        result: Any = None,
    ) -> bool:
        for node in nodelist:
            self.statement_index += 1
            if self.statement_index not in self.skipped_indices:
                self.channel.send("statement", self.statement_index)
                mode = interactivity if node is nodelist[-1] else "none"
                await super().run_ast_nodes([node], cell_name, mode, compiler, result)
        return False

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        self.errors += filter(None, [sys.exception()])

    showsyntaxerror = showindentationerror = showtraceback

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"  # figures are never shown


class Worker:
    """Answers the grader's requests. Each method returns the reply."""

    def __init__(self, shell: Shell):
        self.shell, self.answers = shell, Namespace(shell.user_ns)

    def run_cell(self, source: str, skipped_indices: list[int]) -> tuple:
        """Return the cell's first error, whether that is a syntax error, and the undefined names."""
        errors = self.shell.run_statements(source, skipped_indices)
        errors = [error for error in errors if not isinstance(error, NotImplementedError)]
        undefined_names = [str(error.name) for error in errors if isinstance(error, NameError)]
        if errors and isinstance(errors[0], SyntaxError):
            return "value", [str(errors[0].text or errors[0].msg).strip()[:60], True, undefined_names]
        return "value", [describe_exception(errors[0]) if errors else "", False, undefined_names]

    def get_value(self, name: str) -> tuple:
        if name not in self.answers.variables:
            return ("undefined",)
        value = self.answers.get_value(name)
        return ("function",) if callable(value) else ("value", normalize_value(value))

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_in_names: list[str]) -> tuple:
        if name not in self.answers.variables:
            return ("undefined",)
        stand_ins = {other: self._create_stand_in(other) for other in stand_in_names}
        return "value", self.answers.call_function(name, args, kwargs, stand_ins)

    def _create_stand_in(self, name: str) -> Callable:
        def call_grader(*args: object, **kwargs: object) -> object:
            self.shell.channel.send("stand_in", name, normalize_value(args), normalize_value(kwargs))
            error_type, value = self.shell.channel.receive()
            if error_type:
                raise type(error_type, (ValueError,), {})(value)
            return value

        return call_grader


def load_libraries(needs_engine: bool, needs_pyplot: bool) -> None:
    """Load what reads a cache outside the Python installation, before confinement forbids that."""
    if needs_engine:
        compute_counts("0")
    if needs_pyplot:
        import_module("matplotlib.pyplot")
    _("there is no answer")  # reads the catalogs


def create_shell(directory: str) -> Shell:
    # A student who imports the checker and patches it gets a copy that is not in use.
    for name in [name for name in sys.modules if name.startswith(("bplab.exercises", "bplab.grading"))]:
        del sys.modules[name]
    import_module("bplab.exercises")
    config = Config({"HistoryManager": {"enabled": False}})
    return Shell.instance(config=config, ipython_dir=directory)


def run_worker(channel: Channel, shell: Shell | None) -> None:
    scratch_directory, needs_engine, needs_pyplot = load_json(channel.input.readline())
    if shell is None:
        load_libraries(needs_engine, needs_pyplot)
        shell = create_shell(os.getcwd())
    shell.channel = channel
    os.chdir(scratch_directory)
    os.environ.update(dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"], scratch_directory))
    tempfile.tempdir = scratch_directory
    sys.path.append(scratch_directory)
    get_asyncio_loop()  # for a top-level await; on Windows this opens a socket
    random.seed(0)
    np.random.seed(0)
    confinement_level = confine_process(scratch_directory)
    discard_streams(2)
    channel.send("ready", os.getpid(), confinement_level)
    threading.Thread(target=channel.read_lines, daemon=True).start()
    worker = Worker(shell)
    while True:
        method, *args = channel.receive()
        try:
            channel.send(*getattr(worker, method)(*args))
        except IncorrectAnswerError as error:
            channel.send("incorrect", error.reason, error.hints)
        except CallError as error:
            channel.send("raised", str(error))
        except Exception as error:  # a value that cannot be converted
            channel.send("raised", describe_exception(error))


def serve_forks() -> None:
    if sys.platform == "win32":
        raise OSError("Windows has no fork.")
    load_libraries(needs_engine=True, needs_pyplot=True)
    shell = create_shell(os.getcwd())
    gc.freeze()  # a worker's collector then leaves the shared pages alone
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no zombies
    with socket.socket(fileno=os.dup(0)) as control:
        while descriptors := socket.recv_fds(control, 1, 2)[1]:
            if os.fork() == 0:
                control.close()
                run_worker(Channel(*descriptors), shell)  # it never returns
            for descriptor in descriptors:
                os.close(descriptor)


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        serve_forks()
    else:
        run_worker(Channel(os.dup(0), os.dup(1)), None)
