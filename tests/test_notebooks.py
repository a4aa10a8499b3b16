"""nbval ties each notebook's stored outputs to a fresh run. These tests tie its prose to those outputs."""

import re
import subprocess
import sys
from itertools import groupby, pairwise
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from bplab.utils.files import NOTEBOOKS

LAB = {path.name: nbformat.read(path, 4).cells for path in sorted(NOTEBOOKS.glob("[1-468]-*.ipynb"))}
VERDICT = r"\b(holds|fails|undecided)\b"


def printed(cell):
    return "\n".join(out.get("text") or out["data"].get("text/plain", "") for out in cell.get("outputs", []))


@pytest.mark.parametrize("name", LAB)
def test_each_percentage_in_the_prose_is_in_the_output_above_it(name):
    recent = []
    for cell in LAB[name]:
        if cell.cell_type == "code":
            recent = [*recent[-1:], printed(cell)]
        else:
            shown = {float(number) for number in re.findall(r"\d+\.\d+", "\n".join(recent))}
            assert {float(number) for number in re.findall(r"(\d+\.\d+)%", cell.source)} <= shown, cell.source


def test_the_prose_gives_the_verdicts_that_were_computed():
    trials = [pair for pair in pairwise(LAB["4-claims.ipynb"]) if "] = judge" in pair[0].source]
    assert len(trials) == 8
    for code, prose in trials:
        said = re.findall(VERDICT, " ".join(re.findall(r"\*\*(.*?)\*\*", prose.source)))
        computed = re.findall(VERDICT, printed(code))
        assert said and [word for word, _ in groupby(said)] == [word for word, _ in groupby(computed)]


@pytest.mark.parametrize("name", LAB)
def test_links_lead_to_headings_and_figures_have_captions(name):
    for cell in LAB[name]:
        for target, anchor in re.findall(r"\]\(([^)#]+\.ipynb)#?([^)]*)\)", cell.source):
            headings = re.findall(r"^#+ (.*)", "\n".join(other.source for other in LAB[target]), re.M)
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]
    for cell, following in pairwise(LAB[name]):
        if any("image/png" in out.get("data", {}) for out in cell.get("outputs", [])):
            assert following.source.startswith("**Figure.**"), cell.source


@pytest.mark.parametrize("name", LAB)
def test_a_notebook_is_stored_run_with_sliders_and_without_warnings(name):
    code = [cell for cell in LAB[name] if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert any("bp.explore(" in cell.source for cell in code) or name == "8-autodiff.ipynb"
    assert not [out for cell in code for out in cell.outputs if out.get("name") == "stderr"]


def test_nbval_fails_a_changed_result_but_not_a_changed_last_digit(tmp_path):
    stored = {"same": "E = 0.29837110876000268", "changed": "E = 0.29837210876000274"}
    for name, text in stored.items():
        output = new_output("stream", name="stdout", text=text + "\n")
        cell = new_code_cell("print('E = 0.29837110876000274')", outputs=[output], execution_count=1)
        nbformat.write(new_notebook(cells=[cell]), tmp_path / f"{name}.ipynb")
    settings = Path(__file__).parents[1] / "pyproject.toml"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-c",
        settings,
        "-rA",
        "-n0",
        "-p",
        "no:cacheprovider",
        tmp_path,
    ]
    report = subprocess.run(command, cwd=settings.parent, capture_output=True, check=False).stdout
    assert re.search(rb"1 failed, 1 passed", report) and b"0.29837210" in report
