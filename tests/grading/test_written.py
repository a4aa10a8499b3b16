"""Locating and rendering written answers."""

import base64
import io

import pytest
from PIL import Image
from students import answer_handout, create_cell, find_cell, save_notebook

from bplab.grading import marking
from bplab.grading.collection import Entry
from bplab.grading.results import Result
from bplab.grading.rubric import Rubric
from bplab.grading.submission import read_submission

ITEM = "10a-derivation"


@pytest.fixture(scope="module")
def rubric():
    return Rubric()


@pytest.fixture
def mark_written(rubric, tmp_path):
    def mark_notebook(notebook, companions=()):
        """Return the mark and the HTML of the derivation."""
        entry = Entry("a.ipynb", "", save_notebook(notebook, tmp_path / "a.ipynb"))
        result = Result("a.ipynb", "", "", marks={ITEM: None})
        marking.add_written_answers(read_submission(entry, list(companions), rubric), rubric, result)
        return result.marks[ITEM], result.written_html.get(ITEM, "")

    return mark_notebook


def test_written_answer_gets_0_only_in_blank_notebook(mark_written):
    assert mark_written(answer_handout()) == (0, "")
    assert mark_written(answer_handout(**{"10b-discussion": "(a) and (b) together"})) == (None, "")
    assert mark_written(answer_handout(), [Entry("derivation.pdf", "")]) == (None, "")
    notebook = answer_handout()
    assert mark_written(notebook | {"cells": [create_cell("Above.", "markdown"), *notebook["cells"]]}) == (
        None,
        "",
    )
    assert mark_written(notebook | {"cells": notebook["cells"][:-4]}) == (None, "")


@pytest.mark.parametrize(
    "edit",
    [
        lambda cells: cells.insert(-2, create_cell("My text.", "markdown")),
        lambda cells: cells.insert(-2, create_cell("# My text.")),
        lambda cells: cells[-3].update(create_cell("My text.", "markdown")),
        lambda cells: cells[-3].update(source="My text.", cell_type="code"),
        lambda cells: cells[-4]["source"].append("\nMy text."),
    ],
)
def test_written_answer_is_found_wherever_typed(edit, mark_written):
    notebook = answer_handout()
    edit(notebook["cells"])
    mark, html = mark_written(notebook)
    assert mark is None and "My text." in html and "formula 5.13" not in html


def test_written_answer_shows_formulas_and_images_but_no_script(mark_written, tmp_path):
    buffer = io.BytesIO()
    Image.new("RGB", (4, 4)).save(buffer, "PNG")
    Image.effect_noise((2000, 400), 90).save(tmp_path / "photo.png")
    pasted = base64.b64encode(buffer.getvalue()).decode()
    text = "$g_j < 1$ ![](attachment:a.png) ![](img/photo.png) ![](C:/gone.png)<script>alert(1)</script>"
    notebook = answer_handout(**{ITEM: text})
    find_cell(notebook, ITEM)["attachments"] = {"a.png": {"image/png": pasted}}
    _, html = mark_written(notebook, [Entry("img/photo.png", "", tmp_path / "photo.png")])
    assert r'<span class="math">\(g_j &lt; 1\)</span>' in html and "<script" not in html
    assert f"data:image/png;base64,{pasted}" in html and "data:image/jpeg" in html
    assert "gone.png was not handed in" in html
