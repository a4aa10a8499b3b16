"""nbval runs the copies in notebooks/zh. These tests tie them to the English notebooks and the catalogs."""

import re
from collections import Counter

import nbformat
import pytest
from bs4 import BeautifulSoup

from bplab.i18n.notebook_translation import translate_notebook
from bplab.utils.files import NOTEBOOKS

NAMES = sorted(path.name for path in NOTEBOOKS.glob("[1-9]-*.ipynb"))
REGENERATE = "Run: uv run python tools/execute_notebooks.py"
# Names that Chinese textbooks leave in Latin letters.
UNTRANSLATED_WORDS = {"tanh", "logistic", "sigmoid", "relu", "leaky", "softmax", "adam", "xavier", "swish"}

pytestmark = pytest.mark.slow


def read_cells(path):
    return nbformat.read(path, 4).cells


def list_outputs(cell):
    return [] if "nbval-ignore-output" in cell.metadata.get("tags", []) else cell.get("outputs", [])


def count_decimals(cell):
    texts = [output.get("text") or output.data.get("text/html", "") for output in list_outputs(cell)]
    return Counter(re.findall(r"\d+\.\d{1,9}", "".join(texts)))


@pytest.mark.parametrize("name", NAMES)
def test_copy_is_current_and_executed(name):
    expected = nbformat.reads(translate_notebook((NOTEBOOKS / name).read_text(encoding="utf-8"), "zh"), 4)
    cells = read_cells(NOTEBOOKS / "zh" / name)
    assert [cell.source for cell in cells] == [cell.source for cell in expected.cells], REGENERATE
    assert all(cell.execution_count for cell in cells if cell.cell_type == "code")
    assert not [output for cell in cells for output in list_outputs(cell) if output.get("name") == "stderr"]


@pytest.mark.parametrize("name", NAMES)
def test_editions_print_the_same_numbers(name):
    for english, chinese in zip(
        read_cells(NOTEBOOKS / name), read_cells(NOTEBOOKS / "zh" / name), strict=True
    ):
        if english.get("execution_count"):
            assert count_decimals(english) == count_decimals(chinese), english.source


@pytest.mark.parametrize("name", NAMES)
def test_table_headings_are_chinese(name):
    outputs = [output for cell in read_cells(NOTEBOOKS / "zh" / name) for output in list_outputs(cell)]
    soup = BeautifulSoup(
        "".join(output.get("data", {}).get("text/html", "") for output in outputs), "html.parser"
    )
    headings = " ".join(heading.get_text() for heading in soup.select("th")).lower()
    assert set(re.findall("[a-z]{4,}", headings)) <= UNTRANSLATED_WORDS


@pytest.mark.parametrize("name", NAMES)
def test_links_lead_to_chinese_headings(name):
    prose = "\n".join(cell.source for cell in read_cells(NOTEBOOKS / "zh" / name))
    for target, anchor in re.findall(r"\]\(([^)#]+\.ipynb)#([^)]+)\)", prose):
        text = "\n".join(cell.source for cell in read_cells(NOTEBOOKS / "zh" / target))
        assert anchor in [heading.replace(" ", "-") for heading in re.findall(r"(?m)^#+ (.*)", text)]
