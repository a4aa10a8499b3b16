import pytest

from bplab.grading.process import Launcher


@pytest.fixture(scope="session")
def session_launcher(tmp_path_factory):
    launcher = Launcher(tmp_path_factory.mktemp("launcher"))
    yield launcher
    Launcher.close(launcher)


@pytest.fixture
def shared_launcher(session_launcher, monkeypatch):
    """Make `bplab grade` reuse one fork server, which takes seconds to start."""
    monkeypatch.setattr(session_launcher, "close", lambda: None)
    monkeypatch.setattr("bplab.grading.pipeline.Launcher", lambda directory: session_launcher)
