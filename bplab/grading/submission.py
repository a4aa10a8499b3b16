"""One handed-in notebook, read without running any of it."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from bplab.exercises.source import CHECK_CALL, Json, get_format, get_grade_id, read_notebook
from bplab.grading.collection import Entry
from bplab.grading.rubric import Rubric
from bplab.i18n import _

MAX_CODE_LENGTH = 500_000  # characters in all code cells; the solutions have 6,000


@dataclass(frozen=True)
class CodeCell:
    number: int  # its position in the notebook, counted from 1
    source: str
    grade_id: str = ""


@dataclass
class Submission:
    entry: Entry
    companions: list[Entry] = field(default_factory=list)  # the same student's other files
    cells: list[Json] = field(default_factory=list)
    code_cells: list[CodeCell] = field(default_factory=list)
    has_own_variant: bool = False  # False for a format-1 handout, whose hidden activation is tanh
    digest: str = ""
    error: str = ""


def select_submissions(entries: list[Entry], rubric: Rubric) -> tuple[dict[Entry, list[Entry]], list[Entry]]:
    """Return each submission with its student's other files, and all entries that are not submissions."""
    selected = [entry for entry in entries if _is_submission(entry, rubric)]
    companions: dict[Entry, list[Entry]] = {entry: [] for entry in selected}
    others = [entry for entry in entries if entry not in companions]
    counts = Counter(directory for entry in selected for directory in PurePosixPath(entry.file).parents)
    owners = {
        key: entry for entry in selected for key in PurePosixPath(entry.file).parents if counts[key] == 1
    }
    owners |= {PurePosixPath(entry.file).with_suffix(""): entry for entry in selected}
    for other in others:  # it shares a submission's stem, or a directory that holds no other submission
        path = PurePosixPath(other.file)
        if owner := next(filter(None, map(owners.get, [path.with_suffix(""), *path.parents])), None):
            companions[owner].append(other)
    return companions, others


def _is_submission(entry: Entry, rubric: Rubric) -> bool:
    """Students often hand in their whole directory, with the lab's other notebooks in it."""
    if entry.error or entry.is_named or not entry.is_notebook or not entry.path:
        return bool(entry.error or entry.is_named)
    try:
        cells = read_notebook(entry.path)["cells"]
    except (ValueError, OSError):
        return True  # it gets a row that gives the reason
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    names = {name for item in rubric.items for name in item.check_names}
    used_names = {call["name"] for call in CHECK_CALL.finditer(code)} | set(re.findall(r"def (\w+)", code))
    grade_ids = rubric.answer_ids | {item.id for item in rubric.items}
    has_id = "student_id" in code and "student_name" in code
    return len(used_names & names) > (0 if has_id else 2) or any(
        get_grade_id(cell) in grade_ids for cell in cells
    )


def read_submission(entry: Entry, companions: list[Entry], rubric: Rubric) -> Submission:
    submission = Submission(entry, companions, error=entry.error)
    if entry.path is None:
        return submission
    try:
        with entry.path.open("rb") as file:
            submission.digest = hashlib.file_digest(file, "sha256").hexdigest()
        notebook = read_notebook(entry.path, entry.name)
    except (ValueError, OSError) as error:
        submission.error = str(error)
        return submission
    # One keystroke turns a cell into Markdown or code, so what it was in the handout counts.
    written_ids = {item.id for item in rubric.items if not item.is_automatic}
    submission.cells = notebook["cells"]
    submission.code_cells = [
        CodeCell(number, cell["source"], get_grade_id(cell))
        for number, cell in enumerate(submission.cells, start=1)
        if get_grade_id(cell) in rubric.answer_ids
        or cell["cell_type"] == "code"
        and get_grade_id(cell) not in written_ids
        if cell["source"].strip()
    ]
    code = CHECK_CALL.sub(r"\g<id>", "\n".join(cell.source for cell in submission.code_cells))
    if len(code) > MAX_CODE_LENGTH:
        message = _("{name} has over {limit:,} characters of code: remove pasted data.")
        submission.error = message.format(name=entry.name, limit=MAX_CODE_LENGTH)
    calls = (call for cell in submission.code_cells for call in CHECK_CALL.finditer(cell.source))
    submission.has_own_variant = get_format(notebook) > 1 or any(call["id"] for call in calls)
    return submission
