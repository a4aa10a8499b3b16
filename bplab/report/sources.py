"""Selection and reading of the notebooks that go into a report."""

import json
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from bplab.exercises.source import TEXT_STUB
from bplab.i18n import LANGUAGES, N_, _, get_language
from bplab.i18n.notebook_translation import translate_markdown, translate_notebook
from bplab.utils.files import NOTEBOOKS, expand_pattern, list_lab_notebooks
from bplab.utils.notebooks import Json, read_notebook

# Argument of `export`: (the notebook's variable that is its default, its label).
COVER_FIELDS = {
    "course": ("course_name", N_("Course")),
    "student_class": ("student_class", N_("Class")),
    "author": ("student_name", N_("Author")),
    "student_id": ("student_id", N_("Student id")),
    "teacher": ("teacher_name", N_("Teacher")),
}
ANSWER_PLACEHOLDER = "*Write your answer here.*"  # in each cell of notebook 7 that has the tag `answer`
TEMPLATE_ID_PREFIX = "cell-"  # JupyterLab gives a UUID to each cell that a student adds or pastes


@dataclass
class Chapter:
    """A notebook, and what running it has produced."""

    path: Path
    notebook: NotebookNode
    notes: list[str] = field(default_factory=list)  # for the author
    cover: dict[str, str] = field(default_factory=dict)  # those of COVER_FIELDS that it sets
    widget_states: dict[str, Json] = field(default_factory=dict)  # by model id

    @classmethod
    def read(cls, path: Path) -> "Chapter":
        """Read a notebook without its stored outputs. An original is translated into the current language."""
        notebook = read_notebook(path)
        if is_original(path):
            notebook = json.loads(translate_notebook(json.dumps(notebook), get_language()))
        is_template = any("answer" in (cell["metadata"].get("tags") or []) for cell in notebook["cells"])
        cells = [_copy_cell_source(cell, is_template) for cell in notebook["cells"]]
        if not any(cell.source.strip() for cell in cells):
            raise ValueError(_("{name} is empty: save it in JupyterLab, or omit it.").format(name=path.name))
        note = _('the section "{name}" is unanswered.')
        notes = [note.format(name=name) for name in list_unanswered_sections(notebook)]
        return cls(path, nbformat.v4.new_notebook(cells=cells), notes)


def is_original(path: Path) -> bool:
    """Return whether `path` is one of the notebooks that are installed with bplab."""
    return path.resolve().parent == NOTEBOOKS.resolve()


def select_notebooks(arguments: list[Path]) -> list[Path]:
    """Return the notebooks that `arguments` name, once each. A directory stands for its notebooks 1 to 4."""
    paths = []
    for path in chain.from_iterable(map(expand_pattern, arguments or [Path()])):
        if path.is_dir():
            copies = {original: path / original.name for original in list_lab_notebooks()}
            selected = [copy if copy.exists() else original for original, copy in copies.items()]
            if arguments and not any(file.parent == path for file in selected):
                message = _("{path} holds no copy of notebooks 1 to 4: name the notebooks themselves.")
                raise ValueError(message.format(path=path))
            paths += selected
        else:
            paths.append(path)
    return list({path.resolve(): path for path in paths}.values())


def remove_placeholder(source: str) -> str:
    """Return an answer cell's `source` without the placeholder, in any language."""
    for language in LANGUAGES:
        text = translate_markdown(ANSWER_PLACEHOLDER, language).strip("*")
        source = re.sub(rf"\*+{re.escape(text)}\*+", "", source)  # italic or bold
    return source.strip()


def list_unanswered_sections(notebook: Json) -> list[str]:
    """Return the heading above each empty answer cell. Text in a new cell below one counts as its answer."""
    heading = ""
    unanswered = []
    follows_empty_answer = False
    for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
        source = "".join(cell["source"]).strip()
        tags = cell["metadata"].get("tags") or []
        if "answer" in tags:
            if follows_empty_answer := not remove_placeholder(source):
                unanswered.append(heading)
        elif (cell["metadata"].get("nbgrader") or {}).get("solution") and source in ("", TEXT_STUB):
            unanswered.append(heading)
        elif source:
            if follows_empty_answer and "instruction" not in tags and not re.match("#{1,3} ", source):
                unanswered.pop()
            heading = [heading, *re.findall(r"(?m)^#+ +(.*)", source)][-1]
            follows_empty_answer = False
    return unanswered


def _copy_cell_source(cell: Json, is_template: bool) -> NotebookNode:
    """Return `cell` without outputs or a placeholder. The template's own code gets the tag `appendix`."""
    constructors = {"code": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
    copy = constructors.get(cell["cell_type"], nbformat.v4.new_raw_cell)("".join(cell["source"]))
    tags = list(cell["metadata"].get("tags") or [])
    if copy.cell_type == "markdown":
        copy.attachments = nbformat.from_dict(cell.get("attachments") or {})
        copy.source = remove_placeholder(copy.source) if "answer" in tags else copy.source
    elif is_template and str(cell.get("id")).startswith(TEMPLATE_ID_PREFIX):
        tags.append("appendix")
    copy.metadata.update(tags=tags, nbgrader=cell["metadata"].get("nbgrader") or {})
    return copy
