"""The teacher's notebook, the handout that is made from it, and what an installed bplab knows of both."""

import json
import re
import runpy

import nbformat
import numpy as np
import pytest
from students import RIGHT, edit_source, find_cell, list_sources, save_notebook, write_gradients

from bplab.exercises import check, handout, reference, source
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.solutions import run_solutions
from bplab.exercises.variants import ACTIVATIONS, bind_activation
from bplab.i18n import use_language
from bplab.i18n.notebook_translation import translate_notebook

CHINESE_SOURCE = source.TEACHER_SOURCE.with_suffix(".zh.ipynb")


def test_handout_is_valid_notebook_without_solutions():
    text = handout()
    notebook = nbformat.reads(text, 4)
    nbformat.validate(notebook)
    assert notebook.metadata.bplab == {"format": 2, "language": "en"}
    assert sum(source.get_nbgrader_metadata(cell).get("points", 0) for cell in notebook.cells) == 100
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert "SOLUTION" not in text and "hidden_slope" not in text and "(1 point)" not in text


def test_packaged_data_is_current():
    """If this fails, run teacher/publish.py."""
    describe_solutions = runpy.run_path(source.TEACHER_SOURCE.with_name("publish.py"))["describe_solutions"]
    cells = source.read_notebook(source.TEACHER_SOURCE)["cells"]
    assert describe_solutions(cells, source.read_published()) == source.read_published()
    assert (
        handout(source.PACKAGED_HANDOUT) == handout() == source.PACKAGED_HANDOUT.read_text(encoding="utf-8")
    )


def test_chinese_source_is_current():
    """If this fails, run teacher/publish.py."""
    english = source.TEACHER_SOURCE.read_text(encoding="utf-8")
    assert CHINESE_SOURCE.read_text(encoding="utf-8") == translate_notebook(english, "zh")


def test_chinese_handout_is_same_from_each_source():
    with use_language("zh"):
        assert handout() == handout(CHINESE_SOURCE) == handout(source.PACKAGED_HANDOUT)


def test_chinese_handout_has_chinese_docstrings_comments_and_stubs():
    with use_language("zh"):
        notebook = json.loads(handout())
    code = "\n".join("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code")
    remarks = re.findall(r'"""[^"].*|# .*', code) + find_cell(notebook, "10b-discussion")["source"]
    assert len(remarks) > 20 and all(re.search("[\u4e00-\u9fff]", remark) for remark in remarks)


def test_handout_has_no_raise_line_in_id_cell():
    variables = {}
    exec("".join(find_cell(json.loads(handout()), "student")["source"]), variables)
    assert variables["student_id"] == variables["student_name"] == ""


@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        ("en", ["and 102.5 points", "*8.5 points.* BP needs"]),
        ("zh", ["满分 102.5 分", "**8.5 分。** BP 需要"]),
    ],
)
def test_handout_states_points_of_metadata(language, phrases, tmp_path):
    mine = edit_source({})
    find_cell(mine, "1-slope")["metadata"]["nbgrader"]["points"] = 8.5
    with use_language(language):
        texts, original = (
            list_sources(json.loads(handout(path)))
            for path in (save_notebook(mine, tmp_path / "a.ipynb"), None)
        )
    changed = [text for text in texts if text not in original]
    assert all(phrase in text for phrase, text in zip(phrases, changed, strict=True))


def test_package_holds_no_model_answer():
    package = source.DATA_DIRECTORY.parents[1]
    paths = [
        *source.DATA_DIRECTORY.iterdir(),
        *package.glob("locale/**/*.po"),
        *package.parent.glob("notebooks/**/*.ipynb"),
    ]
    texts = [path.read_text(encoding="utf-8") for path in paths]
    assert not [text for text in texts if "BEGIN SOLUTION" in text or "the classmate is wrong" in text]


@pytest.mark.slow
def test_published_solutions_equal_reference():
    cells = source.read_notebook(source.TEACHER_SOURCE)["cells"]
    calls = source.CHECK_CALL.finditer("\n".join(list_sources({"cells": cells})))
    checks = {call["name"]: bool(call["id"]) for call in calls}
    assert len(checks) == 11 and run_solutions(source.list_solution_code(cells), checks).edited_names == set()


@pytest.mark.slow
def test_handout_checks_edited_solutions_as_edited(tmp_path):
    mine = edit_source(
        {"6-annealing-answer": ("/ halfway)", "/ halfway) ** 2"), "5-matrix-answer": ("X.shape[1]", "1")}
    )
    notebook = json.loads(handout(save_notebook(mine, tmp_path / "mine.ipynb")))

    def run_check(grade_id, answer):
        variables = {"np": np, "check": check, "student_id": "1001"}
        exec(answer + "\n" + "".join(find_cell(notebook, grade_id)["source"]), variables)

    run_check("6-annealing", RIGHT["annealed_rates"].replace("/ halfway)", "/ halfway) ** 2"))
    with pytest.raises(IncorrectAnswerError):
        run_check("6-annealing", RIGHT["annealed_rates"])
    run_check("5-matrix", write_gradients("1001").replace(".T) / m", ".T)"))
    with pytest.raises(IncorrectAnswerError, match="dW1, dW2 came out wrong"):
        run_check("5-matrix", write_gradients("1001"))
    assert find_cell(notebook, "4-step")["source"] == ['check("bp_step")']


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"6-annealing-answer": ("epochs):", "epochs, floor):")}, "Keep its parameters"),
        ({"5-matrix-answer": ("return np.tanh(z)", "return np.sin(z)")}, "hidden and hidden_slope"),
        ({"1-slope-answer": ("def slope", "1 / 0\ndef slope")}, "ZeroDivisionError"),
    ],
)
def test_handout_rejects_solution_that_its_check_cannot_use(edits, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        handout(save_notebook(edit_source(edits), tmp_path / "mine.ipynb"))


@pytest.mark.slow
@pytest.mark.parametrize("activation", ACTIVATIONS[::7], ids=range(6))
def test_moons_cell_separates_moons_with_activation(activation):
    import matplotlib.pyplot as plt

    import bplab

    variables = bind_activation(vars(reference), activation) | {"bp": bplab, "my_activation": activation}
    exec(find_cell(source.read_notebook(source.TEACHER_SOURCE), "moons")["source"], variables)
    plt.close(variables["fig"])
    assert variables["accuracy"] > 0.98


def test_remove_solutions_matches_nbgrader():
    def blank(text):
        return source.remove_solutions({"cell_type": "code", "source": text})

    region = "    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\n"
    stub = "    # YOUR CODE HERE\n    raise NotImplementedError()\n"
    assert blank(f"def f():\n{region}def g():\n{region}x") == f"def f():\n{stub}def g():\n{stub}x"
    assert blank("assert a\n### BEGIN HIDDEN TESTS\nassert b\n### END HIDDEN TESTS") == "assert a"
    with pytest.raises(ValueError, match="BEGIN SOLUTION has no partner"):
        blank(f"### BEGIN SOLUTION\nsecret = 1\n{region}")
