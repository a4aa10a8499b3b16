"""The HTML pages: feedback for each student, and the summary of the class."""

import math
import re
import statistics
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader
from markupsafe import escape

from bplab.grading.gradebook import Gradebook
from bplab.grading.records import REPORT, Student
from bplab.grading.rendering import IMAGE_TAG, typeset_formulas
from bplab.grading.rows import create_rows
from bplab.grading.rubric import Rubric
from bplab.grading.sheet import replace_unprintable
from bplab.grading.similarity import find_similar_pairs
from bplab.i18n import _, get_language
from bplab.utils.files import write_atomically
from bplab.utils.markdown import render_markdown

MAX_FEEDBACK_BYTES = 100_000
MAX_NAMED_STUDENTS = 5  # in one row's notes
BIN_COUNT = 10


def format_item_title(item_id: str) -> str:
    """Return "Exercise 3(a)" for 3a-g."""
    if match := re.match(r"(\d+)([a-z]?)(-|$)", item_id):
        return _("Exercise {number}").format(number=f"{match[1]}({match[2]})" if match[2] else match[1])
    return _("Lab report") if item_id == REPORT else item_id


TEMPLATES = Environment(loader=PackageLoader("bplab.grading"), autoescape=True, trim_blocks=True)
TEMPLATES.globals.update(_=_, get_language=get_language, statistics=statistics)
TEMPLATES.filters.update(markdown=cache(render_markdown), title=format_item_title, typeset=typeset_formulas)
TEMPLATES.tests["unmarked"] = Student.needs_mark


class ClassSummary:
    """The rows of a gradebook, with what the pages say of the whole class."""

    def __init__(self, gradebook: Gradebook, rubric: Rubric, other_files: list[str]):
        self.settings, self.rubric = gradebook.settings, rubric
        self.rows = create_rows(gradebook, other_files)
        self.totals = self.list_marks("total")
        self.rows_by_student = {row.student: row for row in self.rows}
        self.similar_pairs = find_similar_pairs(list(self.rows_by_student), rubric)
        self.similar_labels = defaultdict(list)
        for first, second in sorted(self.similar_pairs, key=lambda pair: pair[1] is not None):
            row, other = self.rows_by_student[first], second and self.rows_by_student[second]
            self.similar_labels[row].append(other.label if other else _("the published solutions"))
            if other:
                self.similar_labels[other].append(row.label)
        for row, labels in self.similar_labels.items():
            row.add_notes([_("similar to {id}").format(id=label) for label in labels[:MAX_NAMED_STUDENTS]])

    def list_marks(self, column: str) -> list[float]:
        return [float(row.cells[column]) for row in self.rows if row.cells.get(column)]

    def count_totals(self) -> list[tuple[float, float, int]]:
        """Return the lower bound, upper bound and count of each bin. The last includes its upper bound."""
        width = self.rubric.total_points / BIN_COUNT or 1
        counts = Counter(min(math.floor(total / width), BIN_COUNT - 1) for total in self.totals)
        return [(index * width, (index + 1) * width, counts[index]) for index in range(BIN_COUNT)]

    def list_common_mistakes(self) -> list[tuple[str, str, list[str]]]:
        """Return each item id and finding with the students who have it, the commonest first."""
        labels = defaultdict(list)
        for row in self.rows:
            for item_id, feedback in row.student.get_submission().result.feedback.items():
                findings = dict.fromkeys([feedback.reason, *dict(feedback.later_mistakes)])
                for finding in [] if feedback.is_blank else findings:
                    exception = re.search(r"\b[A-Z]\w*(Error|Exit)\b", finding)  # whatever its line
                    labels[item_id, exception[0] if exception else finding].append(row.label)
        return sorted(((*key, names) for key, names in labels.items()), key=lambda row: -len(row[2]))


def render_pages(summary: ClassSummary, summary_path: Path, feedback_directory: Path) -> dict[Path, str]:
    """Return the pages by path. Raise FileExistsError if one would replace a file that the teacher made."""
    pages = {summary_path: _render_page(summary_path, "summary.html", summary=summary)}
    for row in filter(lambda row: row.student.submissions, summary.rows):
        name = f"{row.student.student_id[:24] or row.student.key}-{row.cells['name'][:36]}"
        path = feedback_directory / (re.sub(r"[^\w-]+", "_", name).rstrip("-") + ".html")
        path = path.with_stem(f"{path.stem}-{row.student.key}") if path in pages else path
        for show_answers in (True, False):
            page = _render_page(path, "feedback.html", row=row, summary=summary, show_answers=show_answers)
            pages[path] = IMAGE_TAG.sub(_("[image]"), page)
            if len(pages[path].encode()) < MAX_FEEDBACK_BYTES:
                break
    for path in [*pages, feedback_directory] if feedback_directory.is_file() else pages:
        if path.exists() and not _is_generated(path):
            message = _("{path} was not written by bplab grade: rename it, or choose another --out.")
            raise FileExistsError(message.format(path=path))
    return pages


def write_pages(pages: dict[Path, str], feedback_directory: Path) -> None:
    """Write the pages, and delete the generated feedback that belongs to no row."""
    feedback_directory.mkdir(exist_ok=True)
    for path in feedback_directory.glob("*.html"):
        if path not in pages and _is_generated(path):
            path.unlink()
    for path, page in pages.items():
        write_atomically(path, page)


def _render_page(path: Path, template: str, **values: object) -> str:
    return replace_unprintable(TEMPLATES.get_template(template).render(values, page_name=path.name))


def _is_generated(path: Path) -> bool:
    """A page records its own name, so a renamed copy is the teacher's."""
    head = path.read_bytes()[:1000].decode(errors="replace") if path.is_file() else ""
    return f'content="bplab grade: {escape(path.name)}"' in head
