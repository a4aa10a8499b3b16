"""Start workers, and exchange messages with one under a time limit and a memory limit."""

import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import IO

import psutil

from bplab.exercises.checking import GRADER_VARIABLE
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.values import dump_json, load_json
from bplab.i18n import LANGUAGE_VARIABLE, _, get_language

WORKER_MODULE = "bplab.grading.autograder.worker"
USE_FORK = sys.platform == "linux"  # forking is unsafe on macOS, and missing on Windows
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


class Launcher(AbstractContextManager):
    """Creates workers: as forks of a server that has loaded the libraries, or else as new interpreters."""

    def __init__(self, limits: Limits):
        self.limits = limits
        self.directory = tempfile.TemporaryDirectory(prefix="bplab-", ignore_cleanup_errors=True)
        self.confinement_levels: set[str] = set()
        self.interrupt_event = threading.Event()
        self.environment = {
            **{name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
            **dict.fromkeys(["PYTHONHASHSEED", "PYTHONUTF8", "TQDM_DISABLE", GRADER_VARIABLE], "1"),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONBREAKPOINT": "0",
            "MPLBACKEND": "agg",
            LANGUAGE_VARIABLE: get_language(),
        }
        self.server: subprocess.Popen | None = None
        if USE_FORK:
            self.control, server_end = socket.socketpair()
            with server_end:
                self.server = self._start_python(["serve"], server_end.fileno(), subprocess.DEVNULL)

    def __exit__(self, *exception: object) -> None:
        if self.server:
            self.control.close()
            self.server.kill()
            self.server.wait()
        self.directory.cleanup()

    def launch_worker(self) -> tuple[IO[bytes], IO[bytes], subprocess.Popen | None]:
        """Return the pipes to and from a new worker, and its process if it is a child of this one."""
        worker_input, requests = os.pipe()
        replies, worker_output = os.pipe()
        child = None
        if sys.platform != "win32" and self.server:
            with suppress(OSError):  # a dead server shows as a worker that does not start
                socket.send_fds(self.control, [b"1"], [worker_input, worker_output])
        else:
            child = self._start_python([], worker_input, worker_output)
        os.close(worker_input)
        os.close(worker_output)
        return os.fdopen(requests, "wb"), os.fdopen(replies, "rb"), child

    def _start_python(self, arguments: list[str], stdin: int, stdout: int) -> subprocess.Popen:
        return subprocess.Popen(  # it reports a failed start on stderr, which it drops before the first cell
            [sys.executable, "-P", "-m", WORKER_MODULE, *arguments],
            cwd=self.directory.name,
            env=self.environment,
            stdin=stdin,
            stdout=stdout,
            start_new_session=True,
        )


class WorkerProcess:
    """The grader's end of one worker."""

    def __init__(self, launcher: Launcher, start_message: list):
        self.launcher = launcher
        self.limits = launcher.limits
        self.requests, self.replies, self.child = launcher.launch_worker()
        try:
            self._send_message(start_message)
            _ready, pid, confinement_level = load_json(self.replies.readline())
        except (OSError, ValueError):  # no student is to blame for this
            raise OSError(_("The Python that runs the answers did not start: reinstall bplab.")) from None
        launcher.confinement_levels.add(confinement_level)
        self.process = psutil.Process(pid)
        self.max_megabytes = self._measure_usage()[1] + self.limits.megabytes
        self.start_timer()

    def start_timer(self) -> None:
        self.cpu_deadline = self._measure_usage()[0] + self.limits.seconds
        self.wall_deadline = time.monotonic() + WALL_CLOCK_FACTOR * self.limits.seconds

    def send_request(self, request: list, handle_callback: Callable[..., list]) -> list:
        """Return the reply. `handle_callback` answers each call that the worker makes before it."""
        replies: queue.SimpleQueue[list | str] = queue.SimpleQueue()
        too_long, crashed = _("it returned far too much"), _("it crashed Python")

        def exchange_messages() -> None:
            line = b""
            try:
                self._send_message(request)
                while (message := load_json(line := self.replies.readline(MAX_MESSAGE_BYTES)))[0] == "call":
                    self._send_message(handle_callback(*message[1:]))
                replies.put(list(message))
            except Exception:  # a closed pipe, or a line that is not a message
                replies.put(too_long if len(line) == MAX_MESSAGE_BYTES else crashed)

        threading.Thread(target=exchange_messages, daemon=True).start()
        reply: list | str = ""
        while not reply:
            try:
                reply = replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                reply = self._describe_exceeded_limit()
        if isinstance(reply, str):
            raise WorkerStoppedError(reply)
        return reply

    def close(self) -> None:
        with suppress(psutil.Error):
            for process in [*self.process.children(recursive=True), self.process]:
                process.kill()
        if self.child:
            self.child.kill()
            self.child.wait()
        for pipe in (self.requests, self.replies):
            with suppress(OSError):
                pipe.close()

    def _send_message(self, message: list) -> None:
        self.requests.write(dump_json(message).encode() + b"\n")
        self.requests.flush()

    def _describe_exceeded_limit(self) -> str:
        seconds, megabytes = self._measure_usage()
        if megabytes > self.max_megabytes:
            return _("it used more than {limit:g} MB of memory").format(limit=self.limits.megabytes)
        is_late = seconds > self.cpu_deadline or time.monotonic() > self.wall_deadline
        if is_late or self.launcher.interrupt_event.is_set():
            message = _("it ran out of time ({limit:g} s), perhaps in an endless loop")
            return message.format(limit=self.limits.seconds)
        return ""

    def _measure_usage(self) -> tuple[float, float]:
        """Return the worker's CPU seconds and resident megabytes. It is not allowed child processes."""
        with suppress(psutil.Error):
            return sum(self.process.cpu_times()[:2]), self.process.memory_info().rss / 1e6
        return 0, 0
