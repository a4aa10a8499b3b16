"""Selection and reading of the notebooks that go into a report."""

import json
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from bplab.exercises.source import read_notebook
from bplab.i18n import _, find_language, get_language
from bplab.i18n.notebook_translation import translate_notebook
from bplab.utils.files import NOTEBOOKS, list_lab_notebooks


@dataclass
class Chapter:
    """A notebook, and what the pipeline has produced from it so far."""

    path: Path
    notebook: NotebookNode
    notes: list[str] = field(default_factory=list)  # for the author
    variables: dict[str, str] = field(default_factory=dict)  # student_id and student_name, if it sets them
    html: str = ""

    @classmethod
    def read(cls, path: Path) -> "Chapter":
        """Read a notebook without its stored outputs. An original is translated into the current language."""
        if not path.is_file():
            raise FileNotFoundError(_("There is no notebook {path}: check its name.").format(path=path))
        notebook = read_notebook(path)
        if is_original(path):
            notebook = json.loads(translate_notebook(json.dumps(notebook), get_language()))
        cells = [_copy_cell_source(cell) for cell in notebook["cells"]]
        if not any(cell.source.strip() for cell in cells):
            raise ValueError(_("{name} is empty: save it in JupyterLab, or omit it.").format(name=path.name))
        return cls(path, nbformat.v4.new_notebook(cells=cells))

    @property
    def name(self) -> str:
        return self.path.name

    def has_original_code(self) -> bool:
        """Return whether its code is that of the lab's notebook of the same name."""

        def list_code(notebook: dict[str, Any]) -> list[str]:
            cells = notebook["cells"]
            return [
                cell["source"] for cell in cells if cell["cell_type"] == "code" and cell["source"].strip()
            ]

        original = NOTEBOOKS / self.name
        return original.is_file() and list_code(read_notebook(original)) == list_code(self.notebook)


def is_original(path: Path) -> bool:
    """Return whether `path` is one of the notebooks that are installed with bplab."""
    return path.resolve().parent == NOTEBOOKS.resolve()


def find_report_language(arguments: list[Path]) -> str | None:
    """Return the first language that `bplab start` recorded for a user's notebook or directory."""
    return next(filter(None, (find_language(path) for path in arguments if not is_original(path))), None)


def select_notebooks(arguments: list[Path]) -> tuple[list[Path], list[str]]:
    """Return the notebooks that `arguments` name, once each, and a note on those that a directory omits."""
    paths, directory_contents = [], []
    for path in arguments or [Path()]:
        if path.is_dir():
            selected = [
                path / file.name if (path / file.name).exists() else file for file in list_lab_notebooks()
            ]
            if arguments and not any(file.parent == path for file in selected):
                message = _("{path} holds no copy of notebooks 1 to 4: name the notebooks themselves.")
                raise ValueError(message.format(path=path))
            paths += selected
            directory_contents += sorted(path.glob("[!.]*.ipynb"))
        else:  # Windows leaves a pattern such as *.ipynb to the program
            paths += [path] if path.exists() else sorted(map(Path, glob(str(path)))) or [path]
    unique_paths = {path.resolve(): path for path in paths}
    omitted = ", ".join(str(path) for path in directory_contents if path.resolve() not in unique_paths)
    note = _("omitted {names}. To export a notebook, name it: bplab report NOTEBOOK...")
    return list(unique_paths.values()), [note.format(names=omitted)] if omitted else []


def _copy_cell_source(cell: dict[str, Any]) -> NotebookNode:
    constructors = {"code": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
    copy = constructors.get(cell["cell_type"], nbformat.v4.new_raw_cell)("".join(cell["source"]))
    metadata = cell.get("metadata", {})
    copy.metadata.update(tags=metadata.get("tags") or [], nbgrader=metadata.get("nbgrader") or {})
    if copy.cell_type == "markdown":
        copy.attachments = nbformat.from_dict(cell.get("attachments") or {})
    return copy
