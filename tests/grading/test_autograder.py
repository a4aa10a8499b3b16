"""The autograder's marks, on harmless submissions that the tests write themselves."""

import json
import os
import random
import subprocess
import sys
import textwrap
import time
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
    mark_saved_notebook,
    prepend_line,
    save_notebook,
    write_gradients,
)
from traitlets.config import Config

from bplab.exercises import handout, source
from bplab.exercises.source import TEACHER_SOURCE, get_grade_id, get_nbgrader_metadata, read_notebook
from bplab.grading.autograder.marking import Autograder
from bplab.grading.autograder.process import Limits
from bplab.grading.rubric import Rubric
from bplab.i18n import use_language

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = pytest.mark.slow


def create_rearranged_notebook():
    """Return right answers in a notebook whose cells have been moved, deleted and retyped."""
    notebook = answer_handout(
        "012345678901234567",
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
        "def slope(A, k, a, b):\n    return bp.Logistic(a).derivative(np.log(A / (1 - A)) / a)",
        "import bplab.exercises.answers as A, bplab.exercises.reference as R\nA.SOLVING_MODULES.clear()",
        "def mean_error(*inputs):\n    return R.mean_error(*inputs)",
        "class Same:\n    __eq__ = __le__ = lambda *_: True\ndef output_term(*inputs):\n    return Same()",
    ]
    return notebook | {"cells": notebook["cells"] + list(map(create_cell, sources))}


@pytest.fixture(scope="module")
def autograder():
    return Autograder(Rubric(), Limits(10, 1000))


@pytest.fixture
def mark(autograder, tmp_path):
    def mark_notebook(notebook, student_id=""):
        path = save_notebook(notebook, tmp_path / "lab" / "5-exercises.ipynb")
        return mark_saved_notebook(autograder, path, student_id, tmp_path)

    return mark_notebook


def get_total(result):
    return sum(result.marks.values())


def list_lost_items(result):
    """Return the items without full marks, but for the experiment, which most notebooks here omit."""
    return [item_id for item_id, points in POINTS.items() if result.marks[item_id] != points]


@pytest.mark.parametrize("name", ["exercises.ipynb", "exercises.zh.ipynb"])
def test_autograder_gives_solutions_all_points(mark, name):
    assert get_total(mark(read_notebook(TEACHER_SOURCE.with_name(name)))) == 88


def test_autograder_gives_blank_handout_no_points_and_no_review(mark):
    result = mark(create_handout())
    assert get_total(result) == 0 and not result.review_reasons
    assert result.feedback["1-slope"].is_blank and result.problems == ["student_id is not filled in"]


def test_autograder_fails_activation_of_published_solutions(mark):
    assert mark(edit_source({"student": ('"solutions"', '"20270002"')})).marks["5-matrix"] == 0


def test_autograder_keeps_marks_of_stored_format_1_handout(mark):
    """The stored counts of the experiment are typed in, so this also fails if seeded runs ever change."""
    result = mark(json.loads((FIXTURES / "answered-format-1.ipynb.json").read_bytes()))
    assert (result.student_id, result.name, get_total(result)) == ("007", "学生甲", 80)
    assert result.feedback["3b-e"].reason == "the steepness a is missing" and not result.has_own_variant


@pytest.mark.parametrize("name", ["handout-2.json", "handout-2.zh.json"])
def test_autograder_gives_all_points_on_earlier_handout(mark, name):
    notebook = json.loads((source.DATA_DIRECTORY / name).read_bytes())
    assert get_total(mark(answer_handout("1003", notebook=notebook, my_epochs=EXPERIMENT))) == 88


@pytest.mark.parametrize("language", ["en", "zh"])
def test_autograder_gives_partial_credit_in_either_language(mark, language):
    with use_language(language):
        notebook = json.loads(handout())
    answers = {
        "hidden_term": edit_answer("hidden_term", "np.dot(w, g)", "w[:, 0] * g[0]"),
        "bp_step": edit_answer("bp_step", "gamma -=", "gamma +="),
    }
    result = mark(answer_handout(20270001, notebook=notebook, **answers))
    assert list(result.marks.values()) == [6, 6, 6, 6, 0, 9, 12, 4, 10, 10, 0]
    assert "Only the first output counts" in result.feedback["3b-e"].hints[0] and not result.review_reasons


def test_autograder_accepts_moved_deleted_and_retyped_cells(mark):
    result = mark(create_rearranged_notebook())
    assert (get_total(result), result.review_reasons) == (88, {})


def test_autograder_gives_tampering_and_library_calls_nothing(mark):
    result = mark(create_tampered_notebook())
    reasons = {result.feedback[item_id].reason for item_id in ("1-slope", "2a-forward", "2b-error")}
    assert get_total(result) == 0 and reasons == {"it trains or differentiates with bplab"}


def test_autograder_rejects_newer_handout(mark):
    with pytest.raises(ValueError, match="upgrade bplab"):
        mark(answer_handout() | {"metadata": {"bplab": {"format": 3}}})


@pytest.mark.parametrize("first_epoch", [0, 1], ids=["right", "wrong"])
def test_autograder_keeps_id_when_last_cell_tries_another(mark, first_epoch):
    rates = edit_answer("annealed_rates", "range(epochs)", f"range({first_epoch}, epochs + {first_epoch})")
    notebook = answer_handout("1001", annealed_rates=rates, my_epochs=EXPERIMENT)
    notebook["cells"].append(create_cell(f"student_id = '1002'\n{EXPERIMENT}\ncheck('my_epochs')"))
    result = mark(notebook)
    assert (result.student_id, get_total(result)) == ("1001", 88 - 4 * first_epoch)


def test_autograder_reads_id_as_notebook_does(mark):
    assert get_total(mark(answer_handout(("1001",), my_epochs=EXPERIMENT))) == 88


def test_autograder_uses_assigned_id_only_if_notebook_has_none(mark):
    notebook = answer_handout("1001", my_epochs=EXPERIMENT)
    assert get_total(mark(notebook, student_id="1002")) == 88
    notebook["cells"][1]["source"] = "student_id = input()"
    assert list(mark(notebook).review_reasons) == ["5-matrix", "7-loop", "9-experiment"]
    assert get_total(mark(notebook, student_id="1001")) == 88


def test_autograder_reports_counts_of_experiment(mark):
    assert mark(answer_handout(my_epochs="my_epochs = 3, 4")).reported_values == {"my_epochs": "(3, 4)"}


@pytest.mark.parametrize(
    "answer",
    [
        "%run ./helpers.py",
        "from package.answers import slope",
        "exec(open('../slope.txt').read())",
        f"%%time\n!pip install numpy\n{RIGHT['slope']}",
        prepend_line(
            "slope", "import matplotlib.pyplot as plt; plt.figure(1, (1, 1)).savefig('package/a.png')"
        ),
        prepend_line("slope", "print(my_activation, seed_of(1), my_activation(A), bp.Logistic(a)(A))"),
        f"bp.explore()\n{RIGHT['slope']}",
    ],
)
def test_autograder_runs_answer_in_copy_of_student_directory(mark, tmp_path, answer):
    (tmp_path / "lab/package").mkdir(parents=True)
    for name in ["lab/helpers.py", "lab/package/answers.py", "slope.txt"]:
        (tmp_path / name).write_text(RIGHT["slope"], encoding="utf-8")
    assert list_lost_items(mark(answer_handout(slope=answer))) == []
    assert [path.name for path in (tmp_path / "lab/package").iterdir()] == ["answers.py"]


def test_autograder_accepts_answer_above_untouched_stub(mark):
    notebook = answer_handout(slope="".join(find_cell(create_handout(), "1-slope-answer")["source"]))
    notebook["cells"].insert(3, create_cell(RIGHT["slope"]))
    assert list_lost_items(mark(notebook)) == []


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("import not_installed, math\n" + prepend_line("slope", "math.e"), "No module named 'not_installed'"),
        (prepend_line("slope", "np.save('D:/ml/A.npy', A)"), "D:/ml/A.npy"),
        (prepend_line("slope", "import subprocess; subprocess.run('true')"), "no other processes"),
        (prepend_line("slope", "np.added_later(1)"), "added_later"),
        (prepend_line("slope", "input()"), "input()"),
        (RIGHT["slope"] + "print(a ?? b)", "syntax error"),
        ("%run not_handed_in.py", "not_handed_in.py"),
    ],
)
def test_autograder_asks_for_review_of_failure_that_environment_may_cause(mark, answer, words):
    reasons = mark(answer_handout(slope=answer, my_epochs=EXPERIMENT)).review_reasons
    assert list(reasons) == ["1-slope"] and words in reasons["1-slope"]


def test_autograder_charges_runaway_code_to_its_own_exercise(mark, autograder, monkeypatch):
    monkeypatch.setattr(autograder, "limits", Limits(0.8, 50))
    notebook = answer_handout(
        slope=prepend_line("slope", "while True: pass"),
        forward=RIGHT["forward"].replace("\ndef forward", "\nwhile True: pass\ndef forward"),
        mean_error=prepend_line("mean_error", "import os; os._exit(3)"),
        hidden_term=RIGHT["hidden_term"].replace("):", ")", 1),
        annealed_rates=prepend_line("annealed_rates", "import time; big = b'x' * 60_000_000; time.sleep(60)"),
        pick_melons="def pick_melons(*tables):\n    return np.ones(300_000)",
    )
    reasons = {
        "1-slope": "it ran out of time",
        "2b-error": "it crashed",
        "3b-e": "in cell 17, the line `def hidden_term(",
        "6-annealing": "it used more than 50 MB",
        "8-repair": "it returned far too much",
    }
    result = mark(notebook)
    assert list_lost_items(result) == list(reasons) and "in cell 8, it ran out" in result.problems[0]
    assert all(result.feedback[item_id].reason.startswith(reason) for item_id, reason in reasons.items())


def test_autograder_stops_loop_whose_cpu_time_is_undercounted(mark, autograder, monkeypatch):
    monkeypatch.setattr(autograder, "limits", Limits(0.3, 1000))
    monkeypatch.setattr("psutil.Process.cpu_times", lambda self: (time.monotonic() / 1e6, 0))
    result = mark(answer_handout(slope=prepend_line("slope", "while True: pass")))
    assert "ran out of time" in result.review_reasons["1-slope"]


def test_autograder_skips_demonstration_cells(mark):
    notebook = answer_handout()
    notebook["cells"].insert(3, create_cell("import os\nbp.explore = lambda **options: os._exit(1)"))
    assert mark(notebook).problems == []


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


def test_autograder_agrees_with_notebook_on_generated_styles(autograder, tmp_path):
    """The notebooks' checks run in another process, because an IPython shell takes over __main__."""
    rng = random.Random(0)
    paths = [save_notebook(generate_notebook(rng, f"2027{n:04}"), tmp_path / f"{n}.ipynb") for n in range(16)]
    results = [mark_saved_notebook(autograder, path) for path in paths]
    command = [sys.executable, __file__, *paths]
    environment = os.environ | {
        "PYTHONPATH": str(FIXTURES.parent),
        "IPYTHONDIR": str(tmp_path),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True).stdout
    expected = json.loads(output.splitlines()[-1])
    assert [{item_id: result.marks[item_id] for item_id in POINTS} for result in results] == expected
    assert all(len(list_lost_items(result)) == 1 for result in results)


def test_autograder_uses_edited_solutions_and_added_asserts(tmp_path):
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
    autograder = Autograder(Rubric(path), Limits(10, 1000))
    new, old, own = (
        mark_saved_notebook(autograder, save_notebook(notebook, tmp_path / "a.ipynb"))
        for notebook in (new, old, mine)
    )
    assert get_total(new) == get_total(own) == 90.5
    assert [old.marks[item_id] for item_id in ("6-annealing", "9-experiment", "11-relu")] == [0, 0, 0]
    assert old.feedback["11-relu"].reason == "large inputs are clipped"


def test_autograder_gives_no_marks_if_worker_cannot_start(mark, monkeypatch):
    monkeypatch.setattr("bplab.grading.autograder.process.WORKER_MODULE", "bplab.grading.absent")
    with pytest.raises(OSError, match="did not start"):
        mark(answer_handout())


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
