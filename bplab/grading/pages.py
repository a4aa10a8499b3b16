"""The HTML pages: feedback for each student, and the written answers for the teacher to mark."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader

from bplab.grading import format1
from bplab.grading.gradebook import STATE_PREFIX, Gradebook
from bplab.grading.rows import Row
from bplab.grading.sheet import replace_unprintable
from bplab.i18n import _, get_language
from bplab.utils.files import mathjax, write_atomically
from bplab.utils.markdown import render_markdown

if TYPE_CHECKING:
    from bplab.grading.rubric import Rubric

TEMPLATES = Environment(loader=PackageLoader("bplab.grading"), autoescape=True, trim_blocks=True)
TEMPLATES.globals["_"] = _
TEMPLATES.filters["markdown"] = render_markdown
FORMAT_1_TITLE = re.compile(r"<title>(Written answers to mark</title>|BP exercises: )")


class Pages:
    """The pages of one gradebook. They are named after its sheet."""

    def __init__(self, gradebook: Gradebook, rubric: "Rubric"):
        self.gradebook, self.rubric = gradebook, rubric
        self.feedback_directory, self.written_path, self.summary_path = (
            gradebook.path.with_name(f"{gradebook.path.stem}-{suffix}")
            for suffix in ("feedback", "written.html", "summary.html")
        )

    def validate_paths(self) -> None:
        """Raise FileExistsError if writing would replace a file that the grader did not write."""
        paths = [self.written_path, self.summary_path, self.gradebook.state_path]
        paths += [path for path, row in self._get_feedback_paths().items() if row.result]
        paths += [self.feedback_directory] if self.feedback_directory.is_file() else []
        for path in paths:
            if path.exists() and not _is_generated(path):
                message = _("{path} was not written by bplab grade: rename it, or choose another --out.")
                raise FileExistsError(message.format(path=path))

    def import_written_answers(self) -> None:
        """Copy the answers of rows that have no stored result from the page that is about to be replaced."""
        rows = [row for row in self.gradebook.rows if row.file and not row.result and not row.written_html]
        if rows and self.written_path.exists():
            answers = format1.read_written_answers(self.written_path.read_text(encoding="utf-8"))
            for row in rows:
                row.written_html = answers.get(row.file, {})

    def write_feedback(self) -> None:
        """Write each student's page, and delete the generated pages that belong to no row."""
        self.feedback_directory.mkdir(exist_ok=True)
        rows_by_path = self._get_feedback_paths()
        for path in self.feedback_directory.glob("*.html"):
            if path not in rows_by_path and _is_generated(path):
                path.unlink()
        for path, row in rows_by_path.items():
            if row.result:
                self.write_page(path, "feedback.html", row=row)

    def write_written_answers(self) -> None:
        self.write_page(self.written_path, "written.html", rows=self.gradebook.rows)

    def write_page(self, path: Path, template: str, **values: object) -> None:
        values |= {"rubric": self.rubric, "language": get_language(), "page_name": path.name}
        html = TEMPLATES.get_template(template).render(values)
        if '<span class="math' in html:
            html += TEMPLATES.get_template("mathjax.html").render(script=mathjax())
        write_atomically(path, replace_unprintable(html))

    def _get_feedback_paths(self) -> dict[Path, Row]:
        rows_by_path, used_names = {}, set()
        for row in filter(lambda row: row.file, self.gradebook.rows):
            file = re.sub(r"\.ipynb.*", "", row.file, flags=re.IGNORECASE)
            name = re.sub(r"[^\w-]+", "_", f"{row.student_id[:24] or 'no-id'}-{file[-36:]}")
            while name.casefold() in used_names:
                name += "+"
            used_names.add(name.casefold())
            rows_by_path[self.feedback_directory / f"{name}.html"] = row
        return rows_by_path


def _is_generated(path: Path) -> bool:
    """Whether the grader wrote this file. A page records its own name, so a renamed copy does not count."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        head = file.read(1000)
    if 'name="generator"' in head:
        return TEMPLATES.get_template("generator.html").render(page_name=path.name) in head
    is_format_1_page = FORMAT_1_TITLE.search(head) and not re.search(r"[ (（]", path.name.split("-")[-1])
    return head.startswith(STATE_PREFIX) or bool(is_format_1_page)
