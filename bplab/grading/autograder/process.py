"""Start a worker, and exchange messages with it under a time limit and a memory limit."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

import psutil

from bplab.exercises.checking import GRADER_VARIABLE
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.values import dump_json, load_json
from bplab.i18n import LANGUAGE_VARIABLE, _, get_language

WORKER_MODULE = "bplab.grading.autograder.worker"
MAX_MESSAGE_BYTES = 1_000_000
POLL_SECONDS = 0.05
WALL_CLOCK_FACTOR = 5  # a busy machine stretches wall-clock time, but CPU time misses code that waits
# What Python needs to start, and to find the caches of Numba and Matplotlib.
INHERITED_VARIABLES = [
    *("PATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "WINDIR", "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    *("TEMP", "TMPDIR", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "PROCESSOR_ARCHITECTURE"),
]


class WorkerStoppedError(IncorrectAnswerError):
    """The worker crashed, or was stopped at a limit."""


@dataclass(frozen=True)
class Limits:
    seconds: float  # of CPU time, for each statement and each exercise's check
    megabytes: float  # above what the worker holds before the first cell


def create_environment() -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
        **dict.fromkeys(["PYTHONHASHSEED", "PYTHONUTF8", "TQDM_DISABLE", GRADER_VARIABLE], "1"),
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "PYTHONBREAKPOINT": "0",
        "MPLBACKEND": "agg",
        LANGUAGE_VARIABLE: get_language(),
    }


class WorkerProcess:
    """The grader's end of a new worker, which takes `arguments` and may write only in `scratch_directory`."""

    def __init__(
        self, limits: Limits, interrupt_event: threading.Event, scratch_directory: str, arguments: list[str]
    ):
        self.limits = limits
        self.interrupt_event = interrupt_event
        self.child = subprocess.Popen(  # it reports a failed start on stderr, which it closes afterwards
            [sys.executable, "-P", "-m", WORKER_MODULE, *arguments],
            cwd=scratch_directory,
            env=create_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self.child.stdin and self.child.stdout
        self.requests, self.replies = self.child.stdin, self.child.stdout
        try:
            pid, self.confinement_level = load_json(self.replies.readline())
        except ValueError:  # no student is to blame for this
            raise OSError(_("The Python that runs the answers did not start: reinstall bplab.")) from None
        self.process = psutil.Process(pid)  # in a virtual environment on Windows, `child` only launches it
        self.max_megabytes = self._measure_usage()[1] + limits.megabytes
        self.executor = ThreadPoolExecutor(1)  # a pipe has no timeout, so this thread waits on it
        self.start_timer()

    def start_timer(self) -> None:
        self.cpu_deadline = self._measure_usage()[0] + self.limits.seconds
        self.wall_deadline = time.monotonic() + WALL_CLOCK_FACTOR * self.limits.seconds

    def send_request(self, request: list, handle_callback: Callable[..., list]) -> list:
        """Return the reply. `handle_callback` answers each call that the worker makes before it."""
        too_long, crashed = _("it returned far too much"), _("it crashed Python")

        def exchange_messages() -> list:
            line = b""
            try:
                self._send_message(request)
                while (message := load_json(line := self.replies.readline(MAX_MESSAGE_BYTES)))[0] == "call":
                    self._send_message(handle_callback(*message[1:]))
                return list(message)
            except Exception:  # a closed pipe, or a line that is not a message
                raise WorkerStoppedError(too_long if len(line) == MAX_MESSAGE_BYTES else crashed) from None

        reply = self.executor.submit(exchange_messages)
        while not wait([reply], POLL_SECONDS).done:
            self._check_limits()
        return reply.result()

    def close(self) -> None:
        with suppress(OSError, psutil.Error), self.child:  # this closes the pipes, and waits for the exit
            for process in [self.process, *self.process.children(recursive=True)]:
                process.kill()

    def _send_message(self, message: list) -> None:
        self.requests.write(dump_json(message).encode() + b"\n")
        self.requests.flush()

    def _check_limits(self) -> None:
        seconds, megabytes = self._measure_usage()
        if megabytes > self.max_megabytes:
            message = _("it used more than {limit:g} MB of memory")
            raise WorkerStoppedError(message.format(limit=self.limits.megabytes))
        is_late = seconds > self.cpu_deadline or time.monotonic() > self.wall_deadline
        if is_late or self.interrupt_event.is_set():
            message = _("it ran out of time ({limit:g} s), perhaps in an endless loop")
            raise WorkerStoppedError(message.format(limit=self.limits.seconds))

    def _measure_usage(self) -> tuple[float, float]:
        """Return the worker's CPU seconds and resident megabytes. It is not allowed child processes."""
        with suppress(psutil.Error):
            return sum(self.process.cpu_times()[:2]), self.process.memory_info().rss / 1e6
        return 0, 0
