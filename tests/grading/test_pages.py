"""The feedback pages, the summary, and what the command prints."""

import base64
import io
import shutil
from pathlib import Path

import pytest
from PIL import Image
from students import edit_answer
from teacher_actions import assert_rejected, grade, read_page, submit, type_cells

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("course_directory")]


def test_feedback_is_small_and_names_exercises_as_the_handout_does():
    Image.effect_noise((900, 900), 90).save(photo := io.BytesIO(), "PNG")
    image = f"![](data:image/png;base64,{base64.b64encode(photo.getvalue()).decode()})"
    submit("class/a.ipynb", "1001", "学生甲", rf"$\frac{{1}}{{2}}$ {image}")
    submit("class/b.ipynb", "1002", "学生乙", "$x_i$ " * 3000)
    grade("class")
    page = read_page("grades-feedback/1001-学生甲.html")
    assert "<mfrac>" in page and "Exercise 3(a)" in page and "3a-g" not in page and "学生乙" not in page
    assert all(path.stat().st_size < 100_000 for path in Path("grades-feedback").iterdir())


def test_stored_feedback_names_every_mistake():
    answer = "def mean_error(y_hat, y):\n    return np.mean((y_hat - y) ** 2) / 2"
    submit("class/a.ipynb", "1001", "学生甲", mean_error=answer)
    grade("class")
    grade("--update")
    for path in ("grades-feedback/1001-学生甲.html", "grades-summary.html"):
        assert "became (m, m)" in read_page(path) and "averaged too" in read_page(path)


def test_update_renames_the_feedback_page_and_keeps_the_teachers_copy():
    submit("class/a.ipynb", "1010", "typo")
    grade("class")
    shutil.copy("grades-feedback/1010-typo.html", "grades-feedback/annotated.html")
    type_cells({"student_id": "1001", "name": "学生甲"})
    grade("--update")
    assert {path.name for path in Path("grades-feedback").iterdir()} == {"1001-学生甲.html", "annotated.html"}


def test_summary_counts_mistakes_but_not_blank_answers(capsys):
    for student_id in ("1001", "1002"):
        answer = edit_answer("hidden_term", "a * ", "")
        submit(f"class/{student_id}.ipynb", student_id, "", slope="", hidden_term=answer)
    grade("class")
    assert capsys.readouterr().out.endswith("mistakes:\n    2  3b-e: the steepness a is missing\n")
    page = read_page("grades-summary.html")
    assert "Exercise 3(b)" in page and "no answer" not in page


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent", "No file or directory matches"),
        (".", "Found no exercise notebooks"),
        ("--update", "no gradebook"),
        (". --out grades.txt", "--out must be"),
        (". --seconds 0", "above 0"),
        (". --report-weight 50", "from 0 to 1"),
    ],
)
def test_grade_names_bad_argument(arguments, words, capsys):
    assert_rejected(capsys, words, *arguments.split())
