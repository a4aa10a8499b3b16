"""Notebooks as one report in HTML, Word or PDF.

`sources` selects the notebooks, `execution` runs them, and `rendering` turns each into HTML. `document`
numbers and links them, and the `writers` encode that one tree. The functions here import those modules on
first use, since each kernel imports this package.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from bplab.i18n import _, find_language, get_language, use_language
from bplab.utils.files import write_atomically
from bplab.utils.progress import create_progress_bar

StrPath = str | os.PathLike[str]


def export(
    notebooks: Iterable[StrPath] = (),
    out: StrPath | Iterable[StrPath] = "report.html",
    *,
    title: str | None = None,
    code: bool = True,
    language: str | None = None,
    log: Callable[[str], object] = print,
    on_progress: Callable[[float], object] | None = None,
    **cover: str | None,
) -> Path:
    """Run notebooks once and write them as one report, as `bplab report` does. Return the first of `out`.

    Parameters
    ----------
    notebooks : iterable of paths
        Notebooks, or directories that stand for their notebooks 1 to 4. Default: the working directory.
    out : path or iterable of paths
        The files to write. Each suffix selects a format: .html, .docx or .pdf.
    title : str, optional
        Default: the title of a single notebook.
    code : bool
        Whether to include the code cells.
    language : {"en", "zh"}, optional
        The language of the headings and of the lab's original notebooks. Default: that of the notebooks.
    log : callable
        Receives each status line, and each note for the author.
    on_progress : callable, optional
        Receives the fraction of a notebook's cells that have run. Default: a progress bar in the terminal.
    author, student_id, student_class, course, teacher : str, optional
        For the cover. Default: the notebook's variables, which `sources.COVER_FIELDS` names.
    """
    from bplab.report import document, execution, sources, writers

    if unknown_names := cover.keys() - sources.COVER_FIELDS:
        raise TypeError(f"export() got an unexpected keyword argument {unknown_names.pop()!r}")
    out = [out] if isinstance(out, str | os.PathLike) else out
    output_paths = [Path(path).expanduser() for path in out]
    arguments = [Path(path).expanduser() for path in notebooks]
    recorded_languages = [find_language(path) for path in arguments if not sources.is_original(path)]
    with use_language(next(filter(None, [language, *recorded_languages, get_language()]))):
        encoders = {path: writers.load_encoder(path) for path in output_paths}
        chapters = [sources.Chapter.read(path) for path in sources.select_notebooks(arguments)]
        for chapter in chapters:
            is_original = sources.is_original(chapter.path)
            message = _("running {name} (the lab's original)") if is_original else _("running {path}")
            log(message.format(name=chapter.path.name, path=chapter.path))
            with create_progress_bar(_("Cells"), len(chapter.notebook.cells)) as bar:
                execution.execute_chapter(chapter, on_progress or (lambda fraction: bar.update()))
        report = document.ReportDocument(chapters, title, cover, include_code=code)
        for path, encode_report in encoders.items():
            content = encode_report(report)
            writers.check_output_path(path)  # again: minutes may have passed
            write_atomically(path.resolve(), content)
            log(_("wrote {path} ({size:.1f} MB)").format(path=path, size=len(content) / 1e6))
        notes = [f"{chapter.path.name}: {note}" for chapter in chapters for note in chapter.notes]
        for note in dict.fromkeys(notes + report.notes):
            log(_("note: {note}").format(note=note))
    return output_paths[0]


def show_export_button() -> None:
    """Display a button that saves this notebook, and exports it to Word and PDF files beside it."""
    from IPython.display import display

    from bplab.report.button import ExportPanel

    display(ExportPanel())
