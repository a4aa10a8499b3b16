"""A background thread on which only the newest job counts."""

import sys
import threading
from collections.abc import Iterator
from contextvars import ContextVar

from bplab.i18n import get_language, use_language

Job = Iterator[float]  # does a short step of work, then yields the delay in seconds before its next step

_current_worker: ContextVar["Worker | None"] = ContextVar("current_worker", default=None)


class JobCancelled(BaseException):
    """Ends a job in the middle of a step. Like KeyboardInterrupt, it passes through `except Exception`."""


def raise_if_cancelled() -> None:
    """End the calling job if its worker has a newer one. A long step calls this as it goes."""
    if (worker := _current_worker.get()) and worker._pending_job is not None:
        raise JobCancelled


class Worker:
    """Runs one job at a time, and drops it between two steps when a newer one is submitted.

    There is no queue, only one pending job, and no thread while idle.
    Jobs run in the language that was current when the worker was created.
    """

    def __init__(self) -> None:
        self._condition, self._language = threading.Condition(), get_language()
        self._pending_job: Job | None = None
        self.thread: threading.Thread | None = None

    def submit(self, job: Job) -> None:
        with self._condition:
            self._pending_job = job
            self._condition.notify_all()
            if self.thread is None:
                self.thread = threading.Thread(target=self._run_jobs, name="bplab-worker", daemon=True)
                self.thread.start()

    def cancel(self) -> None:
        if self.thread is not None:
            self.submit(iter(()))

    def wait(self, timeout: float | None = None) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self.thread is None, timeout)

    def _run_jobs(self) -> None:
        _current_worker.set(self)
        while job := self._take_job():
            try:
                self._run_job(job)
            except JobCancelled:
                pass
            except BaseException:  # the thread must go on, or `wait` would never return
                threading.excepthook(threading.ExceptHookArgs([*sys.exc_info(), self.thread]))

    def _run_job(self, job: Job) -> None:
        with use_language(self._language):
            for delay in job:
                with self._condition:
                    self._condition.wait_for(lambda: self._pending_job is not None, delay)
                raise_if_cancelled()

    def _take_job(self) -> Job | None:
        with self._condition:
            job, self._pending_job = self._pending_job, None
            if job is None:
                self.thread = None
                self._condition.notify_all()
            return job
