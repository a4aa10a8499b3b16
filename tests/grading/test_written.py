"""Locating and rendering written answers."""

import base64
import io
import json

import pytest
from PIL import Image
from students import answer_handout, create_cell, find_cell, save_notebook

from bplab.exercises import handout
from bplab.exercises.source import DATA_DIRECTORY
from bplab.grading.records import Submission
from bplab.grading.rendering import MAX_TEXT_LENGTH, typeset_formulas
from bplab.grading.rubric import Rubric
from bplab.grading.written import add_written_answers
from bplab.i18n import use_language
from bplab.utils.markdown import render_markdown
from bplab.utils.notebooks import read_notebook

ITEM = "10a-derivation"


@pytest.fixture(scope="module")
def rubric():
    return Rubric()


@pytest.fixture
def mark_written(rubric, tmp_path):
    def mark_notebook(notebook, files=()):
        """Return the mark and the HTML of the derivation."""
        cells = read_notebook(save_notebook(notebook, tmp_path / "a.ipynb"))["cells"]
        submission = Submission("a.ipynb")
        add_written_answers(submission, cells, rubric, dict(files))
        return submission.result.marks.get(ITEM), submission.written_html.get(ITEM, "")

    return mark_notebook


def test_written_answer_gets_0_only_in_blank_notebook(mark_written):
    assert mark_written(answer_handout()) == (0, "")
    assert mark_written(answer_handout(**{"10b-discussion": "(a) and (b) together"})) == (None, "")
    assert mark_written(answer_handout(), {"derivation.pdf": bytes}) == (None, "")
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
    _, html = mark_written(notebook, {"lab/Photo.png": (tmp_path / "photo.png").read_bytes})
    assert r'<span class="math">\(g_j &lt; 1\)</span>' in html and "<script" not in html
    assert f"data:image/png;base64,{pasted}" in html and "data:image/jpeg" in html
    assert "gone.png was not handed in" in html


def test_written_answer_keeps_text_after_a_long_inline_image(mark_written):
    Image.effect_noise((200, 200), 90).save(buffer := io.BytesIO(), "PNG")
    uri = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    _, html = mark_written(answer_handout(**{ITEM: f"![]({uri}) The end."}))
    assert len(uri) > MAX_TEXT_LENGTH and uri in html and "The end." in html


def test_written_answer_is_blank_in_every_edition_of_the_handout(mark_written):
    with use_language("zh"):
        notebooks = [json.loads(handout())]
    notebooks += [json.loads(path.read_bytes()) for path in DATA_DIRECTORY.glob("handout*.json")]
    assert {mark_written(notebook) for notebook in notebooks} == {(0, "")}


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\frac{a}{b}", "<mfrac>"),
        (r"\begin{aligned} a &= b \\ c &= d \end{aligned}", "<mtr>"),
        (r"\text{<img/src=x>}", "<mtext>&lt;img/src=x&gt;</mtext>"),
        (r"\href{http://localhost}{a} \style{position:fixed}{b}", "<mrow><mi>b</mi>"),
        (r"\frac{a<b}{", r"<code>\frac{a&lt;b}{</code>"),
    ],
)
def test_typeset_formulas_writes_inert_mathml(tex, expected):
    markup = typeset_formulas(render_markdown(f"$${tex}$$"))
    assert expected in markup and "href" not in markup and "position" not in markup
