"""`bplab report`: its arguments, and notebooks that run in a kernel."""

import itertools
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import docx
import pandas as pd
import psutil
import pypandoc
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from report_builders import save_notebook, select_text

from bplab.cli import main
from bplab.i18n import LANGUAGE_FILE
from bplab.report import sources

WRITE_PID = "import os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))"


@pytest.fixture
def originals(tmp_path, monkeypatch):
    """An empty directory in place of the lab's own notebooks."""
    (directory := tmp_path / "originals").mkdir()
    for module in ("bplab.cli.start", "bplab.report.sources", "bplab.utils.files"):
        monkeypatch.setattr(f"{module}.NOTEBOOKS", directory)
    monkeypatch.chdir(tmp_path)
    return directory


def test_select_notebooks_prefers_copies_and_omits_the_exercises(originals, tmp_path):
    for file in (originals / "1-a.ipynb", originals / "2-b.ipynb", "2-b.ipynb", "5-exercises.ipynb"):
        Path(file).touch()
    paths = sources.select_notebooks([])
    assert paths == [originals / "1-a.ipynb", Path("2-b.ipynb")]
    exercises = Path("5-exercises.ipynb")
    assert sources.select_notebooks([Path(), exercises]) == [*paths, exercises]
    assert sources.select_notebooks([Path("*.ipynb"), Path("2-b.ipynb")]) == [Path("2-b.ipynb"), exercises]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="holds no copy"):
        sources.select_notebooks([tmp_path / "empty"])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["a.ipynb", "--out", "mine.html"], "is not an unedited bplab report"),
        (["a.ipynb", "--out", "a.ipynb"], "must be a .html, .docx or .pdf file"),
        (["a.ipynb", "--out", "."], "must be a .html, .docx or .pdf file"),
        (["a.ipynb", "--out", "no/report.html"], "create that directory"),
        (["a.ipynb", "--out", "report.pdf"], 'pip install "bplab[export]"'),
        (["a.ipynb", "b.ipynb"], "No file or directory matches b.ipynb"),
        (["a.ipynb", "mine.html"], "mine.html"),
    ],
)
def test_report_rejects_bad_arguments_before_running(arguments, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "typst", None)  # as if it were not installed
    save_notebook(tmp_path / "a.ipynb", new_code_cell("open('ran', 'w')"))
    (tmp_path / "mine.html").write_bytes(b"<p>My essay")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert main(["report", *arguments]) == 1
    assert expected in capsys.readouterr().err
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.notebook
def test_report_runs_notebooks_in_order_and_keeps_the_earlier_report_on_failure(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    for version in ("First", "Second"):
        assert main(["report", save_notebook(tmp_path / "a.ipynb", new_markdown_cell(version))]) == 0
    before = Path("report.html").read_bytes()
    assert b"Second" in before
    first = save_notebook(tmp_path / "a.ipynb", new_code_cell(WRITE_PID))
    cells = new_markdown_cell("# B"), new_code_cell("pid = open('pid').read()\nraise KeyError(pid)")
    assert main(["report", first, save_notebook(tmp_path / "b.ipynb", *cells)]) == 1
    pid = int(Path("pid").read_bytes())
    expected = f"b.ipynb, cell 2, which starts `pid = open('pid').read()`, failed: KeyError: '{pid}'"
    assert expected in capsys.readouterr().err
    assert Path("report.html").read_bytes() == before and not psutil.pid_exists(pid)


@pytest.mark.notebook
def test_report_runs_once_for_several_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = save_notebook(
        tmp_path / "a.ipynb", new_code_cell("print('run', file=open('runs', 'a'), flush=True)")
    )
    assert main(["report", notebook, "--out", "a.html", "--out", "a.docx", "--class", "Class 2"]) == 0
    assert Path("runs").read_bytes().split() == [b"run"]
    assert b"Class 2" in Path("a.html").read_bytes()
    assert "Class: Class 2" in [paragraph.text for paragraph in docx.Document("a.docx").paragraphs]


@pytest.fixture
def broken_pandoc(tmp_path, monkeypatch):
    """Replace the bundled pandoc by a program that cannot start. Return the directory of the real one."""
    real_program = Path(pypandoc.get_pandoc_path())
    (tmp_path / "files").mkdir()
    program = tmp_path / "files" / real_program.name
    program.write_bytes(b"\0 machine code for another processor")
    program.chmod(0o755)
    monkeypatch.setattr(pypandoc, "__file__", str(tmp_path / "__init__.py"))
    pypandoc.clean_pandocpath_cache()
    yield real_program.parent
    pypandoc.clean_pandocpath_cache()


@pytest.mark.notebook
def test_report_falls_back_to_pandoc_on_the_path(broken_pandoc, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(broken_pandoc))
    notebook = save_notebook(tmp_path / "a.ipynb", new_code_cell("6 * 7"))
    assert main(["report", notebook, "--out", str(tmp_path / "a.docx")]) == 0
    assert "42" in [paragraph.text for paragraph in docx.Document(tmp_path / "a.docx").paragraphs]
    assert "Traceback" not in caplog.text


def test_report_probes_pandoc_before_running(broken_pandoc, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    notebook = save_notebook(tmp_path / "a.ipynb", new_code_cell("open('ran', 'w')"))
    assert main(["report", notebook, "--out", str(tmp_path / "a.docx")]) == 1
    assert "install pandoc" in capsys.readouterr().err and not (tmp_path / "ran").exists()


@pytest.mark.notebook
def test_report_waits_for_a_slow_kernel(tmp_path, monkeypatch):
    clock = SimpleNamespace(time=partial(next, itertools.count(step=70)))  # 70 s pass between two readings
    monkeypatch.setattr("jupyter_client.client.time", clock)
    (tmp_path / "sitecustomize.py").write_bytes(b"import time; time.sleep(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    notebook = save_notebook(tmp_path / "a.ipynb", new_code_cell("1"))
    assert main(["report", notebook, "--out", str(tmp_path / "a.html")]) == 0


@pytest.mark.notebook
def test_report_explains_a_kernel_that_cannot_start(tmp_path, monkeypatch, capsys):
    (tmp_path / "sitecustomize.py").write_bytes(b"import os; os._exit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    notebook = save_notebook(tmp_path / "a.ipynb", new_code_cell("1"))
    assert main(["report", notebook, "--out", str(tmp_path / "a.html")]) == 1
    assert "Python could not be started" in capsys.readouterr().err


@pytest.mark.notebook
def test_report_of_an_original_follows_the_lab_and_survives_a_locked_directory(
    originals, tmp_path, monkeypatch
):
    def fail_as_locked(*args, **kwargs):
        raise PermissionError(32, "The process cannot access the file")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(os, "rmdir", fail_as_locked)
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / LANGUAGE_FILE).write_bytes(b"zh")
    monkeypatch.chdir(tmp_path / "lab")
    save_notebook(originals / "1-a.ipynb", new_code_cell("from bplab import tr\nprint(tr('seed'))"))
    assert main(["report"]) == 0
    soup = BeautifulSoup(Path("report.html").read_bytes(), "html.parser")
    assert select_text(soup, "summary, pre.output") == ["代码", "随机种子"]


def test_report_keeps_an_edited_html_report(tmp_path, capsys):
    output_path = tmp_path / "report.html"
    arguments = [
        "report",
        save_notebook(tmp_path / "a.ipynb", new_markdown_cell("Draft")),
        "--out",
        str(output_path),
    ]
    assert main(arguments) == 0
    edited = output_path.read_bytes().replace(b"Draft", b"Final")
    output_path.write_bytes(edited)
    assert main(arguments) == 1
    assert "not an unedited bplab report" in capsys.readouterr().err and output_path.read_bytes() == edited


@pytest.mark.notebook
def test_report_finishes_after_many_interact_cells(tmp_path):
    source = "from ipywidgets import interact\ninteract(lambda a: print('twice', 2 * a), a=(0, 6));"
    notebook = save_notebook(tmp_path / "a.ipynb", *(new_code_cell(source) for _ in range(80)))
    subprocess.run([sys.executable, "-m", "bplab", "report", notebook], cwd=tmp_path, check=True, timeout=120)
    assert (tmp_path / "report.html").read_bytes().count(b"twice 6") == 80


@pytest.fixture(scope="module")
def student_report(tmp_path_factory):
    """The report of a notebook with a student's habits and some answers, and its directory."""
    directory = tmp_path_factory.mktemp("student-01")
    (directory / "data.txt").write_bytes(b"beside")
    answer = {"nbgrader": {"solution": True}}
    notebook = save_notebook(
        directory / "mine.ipynb",
        new_code_cell("student_id, student_name = 2024001, 'Student 01'"),
        new_code_cell("print(open('data.txt').read())", outputs=[new_output("stream", text="stale")]),
        new_code_cell("import warnings\nwarnings.warn('careful')"),
        new_code_cell("from tqdm import tqdm\nfor _ in tqdm(range(3)): pass"),
        new_code_cell(
            "import matplotlib.pyplot as plt\nplt.plot([1]); plt.xlabel('epoch'); plt.ylabel('error')"
        ),
        new_code_cell(
            "from ipywidgets import interact\ninteract(lambda a: print('twice', 2 * a), a=(0, 6));"
        ),
        new_code_cell("def mean_error(y_hat, y):\n    return 0.0", metadata=answer),
        new_code_cell("from bplab.exercises import check\ncheck('mean_error')"),
        new_code_cell("raise NotImplementedError()", metadata=answer),
        new_code_cell("print('the end')"),
    )
    assert main(["report", notebook, "--out", str(directory / "report.html")]) == 0
    return BeautifulSoup((directory / "report.html").read_bytes(), "html.parser"), directory


@pytest.mark.notebook
class TestStudentReport:
    def test_outputs_are_fresh_and_private(self, student_report):
        soup, directory = student_report
        printed = select_text(soup, "pre.output:not(.error)")
        assert printed == ["beside", "UserWarning: careful", "a = 3", "twice 6", "the end"]
        assert directory.name not in str(soup)

    def test_figure_without_a_caption_is_numbered(self, student_report):
        assert select_text(student_report[0], "figure:has(img) figcaption") == ["Figure 1."]

    def test_wrong_and_missing_answers_are_shown(self, student_report):
        wrong, missing = select_text(student_report[0], "pre.error")
        assert wrong.startswith("✗ ") and missing == "Not answered."
        assert "return 0.0" in select_text(student_report[0], "details[open]")[0]

    def test_cover_uses_notebook_variables_and_footer_has_versions(self, student_report):
        assert select_text(student_report[0], "dd")[:2] == ["Student 01", "2024001"]
        assert f"pandas {pd.__version__}" in select_text(student_report[0], "footer")[0]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux computers are shared as a hub")
def test_report_kernel_listens_on_private_sockets(tmp_path):
    code = (
        "import os\napp = get_ipython().kernel.parent\n"
        "print(app.transport, oct(os.stat(os.path.dirname(app.ip)).st_mode & 0o777))"
    )
    save_notebook(tmp_path / "a.ipynb", new_code_cell(code))
    assert main(["report", str(tmp_path / "a.ipynb"), "--out", str(tmp_path / "a.html")]) == 0
    assert "ipc 0o700" in (tmp_path / "a.html").read_text(encoding="utf-8")
