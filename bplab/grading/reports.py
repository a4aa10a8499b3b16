"""Recognize a lab report, saved from notebook 7 in any format, and read its sections. Nothing is run."""

import json
import re
import zipfile
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import pypdfium2
from bs4 import BeautifulSoup

from bplab.exercises.variants import normalize_id
from bplab.grading.collection import ZIP_ERRORS
from bplab.grading.records import Submission
from bplab.i18n import LANGUAGES, _
from bplab.i18n.notebook_translation import translate_notebook
from bplab.utils.files import NOTEBOOKS
from bplab.utils.notebooks import MAX_NOTEBOOK_BYTES, Json, read_notebook

APPENDIX_HEADINGS = ["Appendixcode", "附录程序代码"]  # the letters of the heading that an export adds
MAX_PAGES = 100  # of a PDF
IDENTITY_LABELS = ["student_id|Student id|学号", "student_name|Author|姓名"]  # in the code, or on the cover


def read_report(path: Path, suffix: str, submission: Submission) -> bool:
    """If the file has half of the template's headings, fill in `submission` from it and return True."""
    try:
        text, code = _extract_text(path, suffix)
    except (*ZIP_ERRORS, KeyError):
        return False
    lines = {_get_letters(line) for line in text.splitlines()}
    template = max(_list_outlines(), key=lambda sections: len(sections.keys() & lines))
    if 2 * len(template.keys() & lines) < len(template):
        return False
    sections: dict[str, list[str]] = {}
    own_lines: list[str] = []
    for line in text.splitlines():
        if (letters := _get_letters(line)) in template or letters in APPENDIX_HEADINGS:
            own_lines = sections[letters] = []  # the heading replaces its line in the table of contents
        elif letters not in _get_template_letters():
            own_lines.append(line)
    submission.kind = suffix
    submission.claimed_id, submission.claimed_name = find_identity(f"{text}\n{code}")
    passages = submission.passages["report"] = []
    unanswered = []
    for key, [heading, *cells] in template.items():
        is_question = any("answer" in cell["metadata"].get("tags", []) for cell in cells)
        if is_question and not sections.get(key):
            unanswered.append(heading["source"].lstrip("# "))
        # In a PDF, the tables that code prints cannot be told from prose.
        elif is_question and not (suffix == ".pdf" and any(cell["cell_type"] == "code" for cell in cells)):
            passages.append(re.sub(r"\$\$?[^$]+\$\$?", " ", "\n".join(sections[key])))
    if unanswered:
        message = _("unanswered or missing in the report: {sections}")
        submission.result.problems = [message.format(sections=" / ".join(unanswered))]
    return True


def find_identity(text: str) -> tuple[str, str]:
    """Return the id and the name that are written in code or on a cover page."""
    student_id, name = (
        next(iter(re.findall(rf"""(?m)^(?:{label}) *[=:：] *["']?([^\s"'#][^"'#\r\n]*)""", text)), "")[:100]
        for label in IDENTITY_LABELS
    )
    return normalize_id(student_id), name.strip()


@cache
def load_templates() -> list[list[Json]]:
    """Return the cells of notebook 7 in each language: today's, and those of template 1."""
    notebook = (NOTEBOOKS / "7-lab-report.ipynb").read_text(encoding="utf-8")
    editions = [json.loads(translate_notebook(notebook, language))["cells"] for language in LANGUAGES]
    editions += json.loads(Path(__file__).with_name("report-template-1.json").read_bytes())
    return [[cell | {"source": "".join(cell["source"])} for cell in cells] for cells in editions]


def list_template_texts() -> list[str]:
    return [cell["source"] for cells in load_templates() for cell in cells]


@cache
def _list_outlines() -> list[dict[str, list[Json]]]:
    """Return, for each template, each heading followed by the cells under it, by the heading's letters."""
    outlines: list[dict[str, list[Json]]] = []
    for cells in load_templates():
        outlines.append({})
        section: list[Json] = []
        for cell in cells:
            for heading in re.findall(r"(?m)^##+ .*", cell["source"]):
                section = outlines[-1][_get_letters(heading)] = [{"source": heading}]
            section.append(cell)
    return outlines


@cache
def _get_template_letters() -> str:
    return _get_letters("".join(list_template_texts()))


def _get_letters(text: str) -> str:
    """Return what every format keeps of a line: no markup, numbering, spaces or page numbers."""
    return "".join(filter(str.isalpha, text))


def _extract_text(path: Path, suffix: str) -> tuple[str, str]:
    """Return the prose, with a line for each image and formula if the format tells them, and the code."""
    if suffix == ".ipynb":
        cells = read_notebook(path)["cells"]
        markdown = [cell["source"] for cell in cells if cell["cell_type"] != "code"]
        return "\n".join(markdown), "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    if suffix == ".pdf":
        with closing(pypdfium2.PdfDocument(path)) as pdf:
            return "\n".join(page.get_textpage().get_text_range() for page in islice(pdf, MAX_PAGES)), ""
    with zipfile.ZipFile(path) as archive, archive.open("word/document.xml") as file:
        document = BeautifulSoup(file.read(MAX_NOTEBOOK_BYTES), "xml")
    prose: list[str] = []
    code: list[str] = []
    for paragraph in document.find_all("w:p"):
        text = "".join(tag.text if tag.name == "t" else "\n" for tag in paragraph.find_all(["w:t", "w:br"]))
        is_code = paragraph.find_parent("w:tbl") or paragraph.find("w:pStyle", {"w:val": "SourceCode"})
        if not text.strip() and paragraph.find(["w:drawing", "m:oMath"]):
            text = "$image or formula$"
        (code if is_code else prose).append(text)
    return "\n".join(prose), "\n".join(code)
