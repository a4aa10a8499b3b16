"""Notebooks as the lab reads them, and the handout that is made from the teacher's source notebook.

The cell metadata and the BEGIN/END markers are nbgrader's.
"""

import hashlib
import json
import os
import re
from functools import cache
from pathlib import Path

from bplab.exercises.solutions import Solutions, run_solutions
from bplab.i18n import N_, _, get_language
from bplab.i18n.notebook_translation import translate_cells
from bplab.utils import notebooks
from bplab.utils.notebooks import Json

DATA_DIRECTORY = Path(__file__).parent / "data"  # written by teacher/publish.py
TEACHER_SOURCE = Path(__file__).parents[2] / "teacher" / "exercises.ipynb"  # in a checkout only
PACKAGED_HANDOUT = DATA_DIRECTORY / "handout.json"  # each handout-*.json is an earlier release's
FORMAT = 2  # stamped in the metadata of every handout
CODE_STUB = f"# {N_('YOUR CODE HERE')}\nraise NotImplementedError()"
TEXT_STUB = N_("YOUR ANSWER HERE")
IDENTITY_GRADE_ID = "student"  # of the cell with the id and the name, which needs no stub
DEMO_TAG = "demo"  # marks a code cell that no answer needs
STATED_POINTS = re.compile(r"[\d.]+(?= (?:points?[.]|分[。，]))")
CHECK_CALL = re.compile(
    r"""\bcheck\(\s*["'](?P<name>\w+)["'](?P<id>\s*,\s*student_id)?(?:\s*,\s*expected="[^"]*")?\s*\)"""
)


def find_default_source() -> Path:
    """Return the teacher's notebook in a checkout. An installed bplab has only the blank handout."""
    return TEACHER_SOURCE if TEACHER_SOURCE.is_file() else PACKAGED_HANDOUT


@cache
def read_published() -> Json:
    """Return the digest and fingerprints of the published solutions, which do not reveal them."""
    return json.loads((DATA_DIRECTORY / "published.json").read_bytes())


def read_notebook(path: Path, display_name: str = "") -> Json:
    """Return the exercise notebook at `path`, if this version can read its format and nbgrader metadata."""
    notebook, name = notebooks.read_notebook(path, display_name), display_name or path.name
    try:
        for cell in notebook["cells"]:
            get_grade_id(cell).strip()
        is_newer = get_format(notebook) > FORMAT
    except (TypeError, AttributeError):
        message = _("{name} is corrupt or not a notebook: save it again in JupyterLab.")
        raise ValueError(message.format(name=name)) from None
    if is_newer:
        raise ValueError(_("{path} comes from a newer bplab: upgrade bplab.").format(path=name))
    return notebook


def get_format(notebook: Json) -> int:
    return notebook.get("metadata", {}).get("bplab", {}).get("format", 1)


def get_nbgrader_metadata(cell: Json) -> Json:
    """Return a cell's grade_id, points, and the flags solution, grade, task and locked."""
    return cell.get("metadata", {}).get("nbgrader", {})


def get_grade_id(cell: Json) -> str:
    return get_nbgrader_metadata(cell).get("grade_id", "")


def is_check_cell(cell: Json) -> bool:
    metadata = get_nbgrader_metadata(cell)
    return cell["cell_type"] == "code" and bool(metadata.get("grade")) and not metadata.get("solution")


def is_demo_cell(cell: Json) -> bool:
    return DEMO_TAG in cell.get("metadata", {}).get("tags", []) or get_grade_id(cell) == "moons"  # format 1


def list_solution_code(cells: list[Json]) -> list[str]:
    code_cells = [cell for cell in cells if cell["cell_type"] == "code"]
    return [cell["source"] for cell in code_cells if not is_check_cell(cell) and not is_demo_cell(cell)]


def compute_code_digest(cells: list[Json]) -> str:
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    return hashlib.sha256(json.dumps(code).encode()).hexdigest()


def load_solutions(cells: list[Json]) -> Solutions:
    """Return a source notebook's solutions. The published ones, and a blank handout's, are the reference."""
    code = list_solution_code(cells)
    calls = [match for cell in cells if is_check_cell(cell) for match in CHECK_CALL.finditer(cell["source"])]
    is_handout = "BEGIN SOLUTION" not in "".join(code) and "raise NotImplementedError" in "".join(code)
    if is_handout and any("expected=" in call[0] for call in calls):
        raise ValueError(_("--exercises names a handout: give the source notebook that it was made from."))
    if is_handout or compute_code_digest(cells) in read_published()["code_digests"]:
        return Solutions()
    return run_solutions(code, {call["name"]: bool(call["id"]) for call in calls})


def remove_solutions(cell: Json) -> str:
    """Return the text of a source cell as the student first sees it."""
    text = _replace_regions(cell["source"], "(?:HIDDEN TESTS|MARK SCHEME)", "").strip("\n")
    stub = CODE_STUB if cell["cell_type"] == "code" else TEXT_STUB
    if get_grade_id(cell) == IDENTITY_GRADE_ID:
        stub = ""
    if "BEGIN SOLUTION" in text:
        text = _replace_regions(text, "SOLUTION", stub).strip("\n")
    elif get_nbgrader_metadata(cell).get("solution") and stub.rpartition("\n")[2] not in text:
        text = stub
    if marker := re.search("(BEGIN|END) (SOLUTION|HIDDEN TESTS|MARK SCHEME)", text):
        message = _("{marker} has no partner in the cell that starts {start!r}: add it.")
        raise ValueError(message.format(marker=marker[0], start=text[:40]))
    return text


def handout(source: str | os.PathLike[str] | None = None) -> str:
    """Return the JSON text of the exercise notebook in the current language, without solutions or outputs.

    Parameters
    ----------
    source : path, optional
        A teacher's own source notebook. If its code is not the published code, it is run, and the check of
        each edited solution gets that solution's results on fixed inputs.
    """
    notebook = read_notebook(Path(source or find_default_source()))
    cells = notebook["cells"]
    texts = list(map(remove_solutions, cells))
    solutions = load_solutions(cells)

    def add_expected(call: re.Match[str]) -> str:
        if call["name"] not in solutions.edited_names:
            return call[0]
        expected = solutions.encode_samples(call["name"], uses_variant=bool(call["id"]))
        return f'check("{call["name"]}"{call["id"] or ""}, expected="{expected}")'

    for cell, text in zip(cells, texts, strict=True):
        metadata = get_nbgrader_metadata(cell)
        cell["source"] = text
        if cell["cell_type"] == "code":
            cell.update(source=CHECK_CALL.sub(add_expected, text), outputs=[], execution_count=None)
        if metadata.get("solution"):
            cell.pop("attachments", None)
            cell["metadata"].update(deletable=False)
        elif metadata.get("grade") or metadata.get("locked"):
            cell["metadata"].update(deletable=False, editable=False)
    translate_cells(cells, get_language())
    _state_points(cells)
    for cell in cells:
        cell["source"] = cell["source"].splitlines(keepends=True)
    notebook["metadata"].pop("widgets", None)  # saved widget states are outputs too
    notebook["metadata"]["bplab"] = {"format": FORMAT, "language": get_language()}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _state_points(cells: list[Json]) -> None:
    """Make each question state the points of its answers' metadata, and the first cell state their total."""
    points = [get_nbgrader_metadata(cell).get("points", 0) for cell in cells]
    end = len(cells)
    for index, cell in reversed(list(enumerate(cells))):
        is_question = index == 0 or re.search(rf"\*{STATED_POINTS.pattern}", cell["source"])
        if cell["cell_type"] == "markdown" and is_question:
            stated_points = sum(points[index:end] if index else points)
            cell["source"] = STATED_POINTS.sub(f"{stated_points:g}", cell["source"], count=1)
        if cell["cell_type"] == "markdown" and (is_question or cell["source"].startswith("#")):
            end = index


def _replace_regions(text: str, marker: str, stub: str) -> str:
    """Replace each region from BEGIN `marker` to END `marker` with `stub`, at the region's indentation."""
    region = rf"^([ \t]*).*BEGIN {marker}.*\n(?:(?!.*BEGIN {marker}).*\n)*?.*END {marker}.*\n?"
    return re.sub(
        region, lambda match: "".join(f"{match[1]}{line}\n" for line in stub.splitlines()), text, flags=re.M
    )
