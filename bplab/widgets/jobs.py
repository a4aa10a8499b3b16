"""Background work, of which only the newest job counts."""

from collections.abc import Iterator
from threading import Event, Lock, Thread

from bplab.i18n import get_language, use_language

Job = Iterator[float]  # does a short step of work, then yields the delay in seconds before its next step


class JobRunner:
    """Runs one job at a time, in the language of its creator. A new job cancels the last at a delay."""

    def __init__(self) -> None:
        self._language = get_language()
        self._lock = Lock()
        self._cancelled = Event()
        self._thread: Thread | None = None

    def submit(self, job: Job) -> None:
        with self._lock:
            self._cancelled.set()
            self._cancelled = Event()
            arguments = job, self._cancelled, self._thread
            thread = Thread(target=self._run_job, args=arguments, name="bplab-job", daemon=True)
            thread.start()
            self._thread = thread

    def wait(self, timeout: float | None = None) -> None:
        if self._thread:
            self._thread.join(timeout)

    def _run_job(self, job: Job, cancelled: Event, previous: Thread | None) -> None:
        if previous:
            previous.join()
        with use_language(self._language):
            for delay in () if cancelled.is_set() else job:
                if cancelled.wait(delay):
                    break
