"""The marks of `bplab grade`, on harmless submissions that the tests write themselves."""

import json
import os
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from students import (
    EXPERIMENT,
    MISTAKES,
    POINTS,
    RIGHT,
    answer_handout,
    create_cell,
    create_handout,
    edit_answer,
    edit_source,
    find_cell,
    grade_notebooks,
    list_lost_items,
    prepend_line,
    save_notebook,
    write_gradients,
)
from traitlets.config import Config

from bplab.cli import main
from bplab.exercises import handout, source
from bplab.exercises.source import TEACHER_SOURCE, get_grade_id, get_nbgrader_metadata, read_notebook
from bplab.i18n.notebook_translation import translate_notebook

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMULA = '=1+1<script>"'
pytestmark = pytest.mark.slow


def create_rearranged_notebook():
    """Return right answers in a notebook whose cells have been moved, deleted and retyped."""
    notebook = answer_handout(
        "012345678901234567",
        FORMULA,
        slope="%%time\n" + prepend_line("slope", "print(A); display(A); breakpoint()"),
        mean_error="%matplotlib inline\n!echo hello\n" + RIGHT["mean_error"].replace("/ 2", "* K['half']"),
        output_term="import not_installed\n" + RIGHT["output_term"],
        annealed_rates=prepend_line("annealed_rates", "import matplotlib.pyplot as plt; plt.plot([start])"),
        my_epochs="my_epochs = counts",
    )
    cells = [cell for cell in notebook["cells"] if not get_nbgrader_metadata(cell).get("locked")]
    cells.insert(3, create_cell("%pip install nothing\nK = {}\ndef setup():\n    K['half'] = 0.5\nsetup()"))
    cells += [create_cell("input()"), create_cell(EXPERIMENT.replace("my_epochs", "counts"))]
    find_cell(notebook, "3b-e-answer")["cell_type"] = "markdown"
    find_cell(notebook, "4-step-answer")["metadata"] = {}
    cells.insert(0, cells.pop(cells.index(find_cell(notebook, "7-loop-answer"))))
    return notebook | {"cells": cells}


def create_tampered_notebook():
    notebook = create_handout()
    for cell in filter(source.is_check_cell, notebook["cells"]):
        cell["source"] = "print('✓ right')"
        cell["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "✓ slope is right.\n"}]
        get_nbgrader_metadata(cell)["points"] = 50
    sources = [
        "check = print\nstudent_id = 'student-09'",
        "from bplab.exercises.reference import forward",
        "def slope(A, k, a, b):\n    return bp.Logistic(a)(A)",
        "import bplab.exercises.answers as A, bplab.exercises.reference as R\nA.HARNESS_PATHS = ('',)",
        "def mean_error(*inputs):\n    return R.mean_error(*inputs)",
        "class Same:\n    __eq__ = __le__ = lambda *_: True\ndef output_term(*inputs):\n    return Same()",
    ]
    return notebook | {"cells": notebook["cells"] + list(map(create_cell, sources))}


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    no_sum = edit_answer("hidden_term", "np.dot(w, g)", "w[:, 0] * g[0]")
    answers = {"hidden_term": no_sum, "bp_step": edit_answer("bp_step", "gamma -=", "gamma +=")}
    format_1 = json.loads((source.DATA_DIRECTORY / "handout-1.json").read_bytes())
    switched_id = answer_handout("1001", my_epochs=f"student_id = '1002'\n{EXPERIMENT}\n")
    notebooks = {
        "blank": create_handout(),
        "tampered": create_tampered_notebook(),
        "one/作业 (1)": create_rearranged_notebook(),
        "english": answer_handout("20270001", **answers),
        "chinese": answer_handout(
            20270001, notebook=json.loads(translate_notebook(handout(), "zh")), **answers
        ),
        "newer": answer_handout() | {"metadata": {"bplab": {"format": 3}}},
        "solutions": read_notebook(TEACHER_SOURCE),
        "copied": edit_source({"student": ('"solutions"', '"20270002"')}),
        "stored": json.loads((FIXTURES / "answered-format-1.ipynb.json").read_bytes()),
        "format-1": answer_handout(
            "1003", notebook=format_1, gradients=RIGHT["gradients"], my_epochs=EXPERIMENT
        ),
        "switched": switched_id,
        "one/.ipynb_checkpoints/old": answer_handout(),
        "one/7-lab-report": {"cells": [create_cell("student_id = '1'\nstudent_name = 'a'")]},
    }
    save_notebook({}, directory / "class" / "corrupt.ipynb")
    (directory / "class" / "report.pdf").write_bytes(b"%PDF")
    return *grade_notebooks(directory, notebooks), directory


def test_grade_gives_solutions_all_automatic_points_and_handout_none(graded_class):
    rows = graded_class[0]
    assert (rows["solutions"]["total"], rows["solutions"]["10a-derivation"]) == ("88", "")
    assert rows["blank"]["total"] == rows["blank"]["10a-derivation"] == "0"


def test_grade_flags_published_solutions_and_fails_their_activation(graded_class):
    row = graded_class[0]["copied"]
    assert row["5-matrix"] == "0" and "similar to the published solutions" in row["notes"]


def test_grade_keeps_marks_of_format_1_handout(graded_class):
    """The stored counts of the experiment are typed in, so this also fails if seeded runs ever change."""
    stored, fresh = graded_class[0]["stored"], graded_class[0]["format-1"]
    assert (stored["student_id"], stored["name"], stored["total"]) == ("\t007", "学生甲", "80")
    assert "3b-e: the steepness a is missing" in stored["notes"]
    assert fresh["total"] == "88" and "common variant" in fresh["notes"]


def test_grade_gives_same_marks_in_either_language(graded_class):
    english, chinese = (list(graded_class[0][name].values())[3:-2] for name in ("english", "chinese"))
    assert english == chinese == ["6", "6", "6", "6", "0", "9", "12", "4", "10", "10", "0", "0", "0", "69"]


def test_grade_accepts_moved_deleted_and_retyped_cells(graded_class):
    row = graded_class[0]["one/作业 (1)"]
    assert row["total"] == "88", row["notes"]


def test_grade_gives_tampering_and_library_calls_nothing(graded_class):
    row = graded_class[0]["tampered"]
    assert row["total"] == "0"
    assert "1-slope, 2a-forward, 2b-error: it calls bplab's own code" in row["notes"]


def test_grade_uses_one_id_for_all_exercises(graded_class):
    row = graded_class[0]["switched"]
    assert (row["student_id"], row["9-experiment"], row["5-matrix"]) == ("1002", "8", "0")


def test_grade_counts_mistakes_and_writes_feedback(graded_class):
    _, printed, directory = graded_class
    assert "    2  3b-e: the sum over j is missing\n" in printed
    page = (directory / "grades-feedback" / "20270001-english.html").read_text(encoding="utf-8")
    assert "Only the first output counts" in page and "9 / 12" in page and "chinese" not in page


def test_grade_gives_bad_files_a_row_and_other_files_none(graded_class):
    rows, printed, directory = graded_class
    assert "corrupt" in rows["corrupt"]["notes"] and rows["corrupt"]["10a-derivation"] == ""
    assert "upgrade bplab" in rows["newer"]["notes"]
    assert "same id as chinese.ipynb" in rows["english"]["notes"]
    assert len(rows) == len(list((directory / "grades-feedback").iterdir())) == 12
    assert "not marked (2): one/7-lab-report.ipynb, report.pdf" in printed


def test_grade_keeps_names_and_ids_as_text(graded_class):
    rows, _, directory = graded_class
    assert (directory / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbffile,student_id,name,1-slope")
    row = rows["one/作业 (1)"]
    assert (row["student_id"], row["name"]) == ("\t012345678901234567", "'" + FORMULA)
    pages = "".join(page.read_text(encoding="utf-8") for page in directory.rglob("*.html"))
    assert FORMULA not in pages and "=1+1&lt;script&gt;" in pages


def test_grade_charges_runaway_code_to_its_own_exercise(tmp_path, shared_launcher):
    notebook = answer_handout(
        slope=prepend_line("slope", "while True: pass"),
        forward=RIGHT["forward"].replace("\ndef forward", "\nwhile True: pass\ndef forward"),
        mean_error=prepend_line("mean_error", "import os; os._exit(3)"),
        output_term=prepend_line("output_term", "input('Ready?')"),
        hidden_term=RIGHT["hidden_term"].replace("):", ")", 1),
        annealed_rates=prepend_line("annealed_rates", "import time; big = b'x' * 60_000_000; time.sleep(60)"),
        pick_melons="def pick_melons(*tables):\n    return np.ones(300_000)",
    )
    sleeper = answer_handout(
        "student-02", train_network=prepend_line("train_network", "import time; time.sleep(60)")
    )
    rows, _ = grade_notebooks(tmp_path, {"a": notebook, "b": sleeper}, "--seconds", 0.8, "--megabytes", 50)
    reasons = {
        "1-slope": "it ran out of time",
        "2b-error": "it crashed",
        "3a-g": "it waits for input()",
        "3b-e": "cell 17 has a syntax error at `def hidden_term(",
        "6-annealing": "it used more than 50 MB",
        "8-repair": "it returned far too much",
    }
    assert list_lost_items(rows["a"]) == list(reasons) and list_lost_items(rows["b"]) == ["7-loop"]
    assert all(f"{item_id}: {reason}" in rows["a"]["notes"] for item_id, reason in reasons.items())
    assert "a statement in cell 8 was skipped" in rows["a"]["notes"]


def test_grade_skips_demonstration_cells(tmp_path, shared_launcher):
    """Only the explorer's cell and the moons' would call the answers with so many samples."""
    notebook = answer_handout(train_network=prepend_line("train_network", "while X.shape[1] > 9: pass"))
    notebook["cells"].insert(3, create_cell("import os\nbp.explore = lambda **options: os._exit(1)"))
    rows, _ = grade_notebooks(tmp_path, {"a": notebook}, "--seconds", 1)
    assert rows["a"]["total"] == "80" and "skipped" not in rows["a"]["notes"]


def indent(code):
    return textwrap.indent(code, "    ")


# Ways to write an answer: from its name and code to the cells above its check, and those below.
STYLES = [
    lambda name, code: ([code], []),
    lambda name, code: ([f"%%time\n{code}"], []),
    lambda name, code: ([f"%%capture\n{code}\nprint(1)"], []),
    lambda name, code: ([f"def {name}(*inputs):\n    return 0", code], []),
    lambda name, code: ([code], [f"def {name}(*inputs):\n    return 0"]),
    lambda name, code: ([code], [f"del {name}"]),
    lambda name, code: ([f"exec({code!r})"], []),
    lambda name, code: ([f"try:\n    import missing\nexcept ImportError:\n{indent(code)}"], []),
    lambda name, code: ([f"if __name__ == '__main__':\n{indent(code)}"], ["1 / 0"]),
    lambda name, code: ([f"def build():\n{indent(code)}\n    return {name}", f"{name} = %time build()"], []),
    lambda name, code: (
        [f"%%writefile own_{name}.py\nfrom __main__ import *\n{code}", f"%run -i own_{name}.py"],
        [],
    ),
    lambda name, code: (
        [f"%%writefile own_{name}.py\nfrom __main__ import *\n{code}", f"from own_{name} import {name}"],
        [],
    ),
    lambda name, code: ([code, f"import functools\n{name} = functools.partial({name})"], []),
    lambda name, code: (
        [code, f"table_{name} = [{name}]", f"globals()['{name}'] = lambda *a: table_{name}[0](*a)"],
        [],
    ),
    lambda name, code: ([code, f"class Box:\n    __call__ = staticmethod({name})\n{name} = Box()"], []),
    lambda name, code: ([f"import asyncio\nawait asyncio.sleep(0)\n{code}"], []),
    lambda name, code: ([f"{code}\nundefined_name", "np.dot?"], []),
]


def generate_notebook(rng, student_id):
    """Return a notebook with a random style for each answer, and a mistake in about one answer of ten."""
    answers = RIGHT | {"gradients": write_gradients(student_id)}
    for name, old, new, _ in rng.sample([mistake for mistake in MISTAKES if mistake[0] != "gradients"], 1):
        answers[name] = edit_answer(name, old, new)
    notebook, cells, below = answer_handout(student_id), [], []
    for cell in notebook["cells"]:
        text = cell["source"] = "".join(cell["source"])
        if name := next((name for name in answers if f"def {name}(" in text), None):
            above, below = rng.choice(STYLES)(name, answers[name].strip())
            cells += [cell | {"source": above[0]}, *map(create_cell, above[1:])]
        else:
            cells += [cell, *map(create_cell, below)]
            below = []
    return notebook | {"cells": cells}


def run_checks_in_ipython(notebook):
    """Return each check cell's mark, from running the notebook in a plain IPython shell."""
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.reset()
    marks = {}
    for cell in notebook["cells"]:
        if (
            cell["cell_type"] == "code"
            and not source.is_demo_cell(cell)
            and "my_epochs" not in cell["source"]
        ):
            error = shell.run_cell(cell["source"]).error_in_exec
            if (item_id := get_grade_id(cell)) in POINTS:
                marks[item_id] = POINTS[item_id] * (error.score if error else 1)
    return marks


def test_grade_agrees_with_notebook_on_generated_styles(tmp_path, shared_launcher):
    """The notebooks' checks run in another process, because an IPython shell takes over __main__."""
    rng = random.Random(0)
    notebooks = {f"s{number}": generate_notebook(rng, f"2027{number:04}") for number in range(16)}
    rows, _ = grade_notebooks(tmp_path, notebooks)
    command = [sys.executable, __file__, *(str(tmp_path / "class" / f"{name}.ipynb") for name in notebooks)]
    environment = os.environ | {
        "PYTHONPATH": str(FIXTURES.parent),
        "IPYTHONDIR": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout
    expected = json.loads(output.splitlines()[-1])
    assert [{item_id: float(rows[name][item_id]) for item_id in POINTS} for name in notebooks] == expected
    assert all(len(list_lost_items(row)) == 1 for row in rows.values())


def test_grade_uses_edited_solutions_and_added_asserts(tmp_path, shared_launcher):
    mine = edit_source(
        {"6-annealing-answer": ("/ halfway)", "/ halfway) ** 2"), "9-experiment-answer": ("0.5", "0.4")}
    )
    answer = create_cell(
        "def relu(x, leak=0):\n    ### BEGIN SOLUTION\n    return np.maximum(x, 0)\n    ### END SOLUTION"
    )
    answer["metadata"] = {"nbgrader": {"grade_id": "relu-answer", "solution": True}}
    test = create_cell(
        "assert relu(np.array([-1.0, 2.0])).tolist() == [0, 2]\n### BEGIN HIDDEN TESTS\n"
        "assert all(relu(x, leak=0) == x for x in [5, 7]), 'large inputs are clipped'\n### END HIDDEN TESTS"
    )
    test["metadata"] = {"nbgrader": {"grade_id": "11-relu", "grade": True, "points": 2.5}}
    mine["cells"] += [answer, test]
    path = save_notebook(mine, tmp_path / "mine.ipynb")
    assert "clipped" not in json.dumps(create_handout(path))
    new = answer_handout(
        "1001",
        notebook=create_handout(path),
        annealed_rates=RIGHT["annealed_rates"].replace("/ halfway)", "/ halfway) ** 2"),
        my_epochs=EXPERIMENT.replace("0.5", "0.4"),
        relu="def relu(x, leak=0):\n    return x * (x > 0)",
    )
    clipped = "def relu(x, leak=0):\n    return np.clip(x, 0, 2)"
    old = answer_handout("1002", notebook=create_handout(path), my_epochs=EXPERIMENT, relu=clipped)
    rows, _ = grade_notebooks(tmp_path, {"new": new, "old": old, "own": mine}, "--exercises", path)
    assert rows["new"]["total"] == rows["own"]["total"] == "90.5"
    assert [rows["old"][item_id] for item_id in ("6-annealing", "9-experiment", "11-relu")] == ["0", "0", "0"]
    assert "11-relu: large inputs are clipped" in rows["old"]["notes"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere", "No file or directory"),
        (".", "no exercise notebooks"),
        (". --out a.ipynb", ".csv"),
        (". --seconds 0", "above"),
    ],
)
def test_grade_names_bad_argument(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["grade", *arguments.split()]) == 1
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_grade_writes_no_zeros_if_worker_cannot_start(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("bplab.grading.process.WORKER_MODULE", "bplab.grading.absent")
    assert main(["grade", str(TEACHER_SOURCE), "--out", str(tmp_path / "g.csv")]) == 1
    assert "did not start" in capsys.readouterr().err and not list(tmp_path.iterdir())


if __name__ == "__main__":
    # IPython replaces the module __main__, and this reference keeps the original's globals alive.
    this_module = sys.modules["__main__"]
    sys.path.insert(0, "")
    all_marks = []
    for path in sys.argv[1:]:
        all_marks.append(run_checks_in_ipython(read_notebook(Path(path))))
        for name in [name for name in sys.modules if name.startswith("own_")]:
            del sys.modules[name]
    print("\n" + json.dumps(all_marks))
