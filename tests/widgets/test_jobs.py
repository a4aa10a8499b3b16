import threading

from bplab.i18n import get_language, use_language
from bplab.widgets.jobs import JobRunner


def test_runner_skips_to_newest_job():
    runner, log = JobRunner(), []
    has_started, may_continue = threading.Event(), threading.Event()

    def run_job(index):
        has_started.set()
        may_continue.wait()
        log.append(index)
        yield 0
        log.append(f"{index} ended")

    runner.submit(run_job(0))
    has_started.wait()
    for index in range(1, 30):
        runner.submit(run_job(index))
    may_continue.set()
    runner.wait()
    assert log == [0, 29, "29 ended"]


def test_runner_reports_error_and_runs_next_job(monkeypatch):
    runner, log = JobRunner(), []
    monkeypatch.setattr("threading.excepthook", lambda arguments: log.append(arguments.exc_type))
    for divisor in (0, 2):
        runner.submit(log.append(1 / value) or 0 for value in [divisor])
        runner.wait(timeout=10)
    assert log == [ZeroDivisionError, 0.5]


def test_runner_keeps_language_of_its_creator():
    with use_language("zh"):
        runner, languages = JobRunner(), []
    runner.submit(languages.append(get_language()) or 0 for _ in range(1))
    runner.wait()
    assert languages == ["zh"]
