import threading

from bplab.i18n import get_language, use_language
from bplab.widgets.worker import Worker, raise_if_cancelled


def test_worker_skips_to_newest_job_and_leaves_no_thread():
    worker, log, has_started, may_continue = Worker(), [], threading.Event(), threading.Event()

    def run_job(index):
        has_started.set()
        may_continue.wait()
        log.append(index)
        yield 0
        log.append(f"{index} ended")

    worker.submit(run_job(0))
    has_started.wait()
    for index in range(1, 30):
        worker.submit(run_job(index))
    may_continue.set()
    worker.wait()
    assert log == [0, 29, "29 ended"] and worker.thread is None


def test_raise_if_cancelled_ends_step_of_replaced_job():
    worker, log = Worker(), []

    def run_job():
        raise_if_cancelled()
        log.append("current")
        worker.cancel()
        raise_if_cancelled()
        log.append("replaced")
        yield 0

    worker.submit(run_job())
    worker.wait()
    assert log == ["current"]


def test_worker_reports_error_and_runs_next_job(monkeypatch):
    worker, log = Worker(), []
    monkeypatch.setattr("threading.excepthook", lambda arguments: log.append(arguments.exc_type))
    for divisor in (0, 2):
        worker.submit(log.append(1 / value) or 0 for value in [divisor])
        worker.wait(timeout=10)
    assert log == [ZeroDivisionError, 0.5]


def test_worker_keeps_language_of_its_creator():
    with use_language("zh"):
        worker, languages = Worker(), []
    worker.submit(languages.append(get_language()) or 0 for _ in range(1))
    worker.wait()
    assert languages == ["zh"]
