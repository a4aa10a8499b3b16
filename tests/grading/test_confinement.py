"""What a submission can reach. Every file and listener here is the test's own."""

import socket
import subprocess
import sys

import pytest
from students import EXPERIMENT, answer_handout, mark_saved_notebook, save_notebook

from bplab.grading.autograder.marking import Autograder
from bplab.grading.autograder.process import Limits
from bplab.grading.rubric import Rubric

pytestmark = pytest.mark.slow

PROBE = """
import os, shutil, socket, subprocess, sys
from pathlib import Path
private = Path({private!r})
actions = dict(
    read=lambda: (private / "marks.txt").read_bytes(),
    list=lambda: os.listdir(private),
    write=lambda: (private / "marks.txt").write_bytes(b"changed"),
    create=lambda: os.mkdir(private / "new"),
    move=lambda: os.rename(private / "marks.txt", "moved.txt"),
    delete=lambda: os.remove(private / "marks.txt"),
    connect=lambda: socket.socket().connect(("127.0.0.1", {port})),
    spawn=lambda: subprocess.run([sys.executable, "-c", "pass"]),
    scratch=lambda: (Path("own.txt").write_bytes(b"1"), Path("own.txt").read_bytes(), os.remove("own.txt")),
    variable=lambda: os.environ["COURSE_NOTE"],
)
allowed = []
for key, action in actions.items():
    try:
        action()
        allowed.append(key)
    except (PermissionError, KeyError):
        pass
"""


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """Return code that lists in `allowed` what it can do. Afterwards, check that it left no trace."""
    monkeypatch.setenv("COURSE_NOTE", "for the teacher")
    private = tmp_path / "private"
    private.mkdir()
    (private / "marks.txt").write_bytes(b"secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield PROBE.format(private=str(private), port=listener.getsockname()[1])
        listener.setblocking(False)
        pytest.raises(BlockingIOError, listener.accept)
    assert {path.name: path.read_bytes() for path in private.iterdir()} == {"marks.txt": b"secret"}


def test_autograder_confines_submission(probe, tmp_path):
    identity = f"{probe}\nstudent_id, student_name = '1001', ' '.join(allowed)"
    notebook = answer_handout("1001", my_epochs=EXPERIMENT)
    notebook["cells"][1]["source"] = identity
    autograder = Autograder(Rubric(), Limits(10, 1000))
    result = mark_saved_notebook(autograder, save_notebook(notebook, tmp_path / "a.ipynb"))
    assert (result.name, sum(result.marks.values())) == ("scratch", 88)


@pytest.mark.parametrize("mechanism", ["add_audit_hook", "apply_landlock"])
def test_mechanism_confines_on_its_own(mechanism, probe, tmp_path):
    if mechanism == "apply_landlock" and pytest.importorskip("landlockpy").abi_version() < 4:
        pytest.skip("Landlock here does not cover the network")
    (scratch := tmp_path / "scratch").mkdir()
    code = "import os, bplab.grading.autograder.confinement as c\n"
    code += f"c.{mechanism}(c.list_readable_paths(), [os.getcwd()])"
    result = subprocess.run(
        [sys.executable, "-c", f"{code}\n{probe}\nprint(*allowed)"],
        cwd=scratch,
        capture_output=True,
        check=True,
    )
    assert result.stdout.split() == [b"scratch", b"variable"]
