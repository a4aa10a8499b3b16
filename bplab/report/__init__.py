"""Notebooks as one report in HTML, Word or PDF.

`sources` selects the notebooks. `pipeline` passes each through a list of nbconvert preprocessors, and
`rendering` turns the result into HTML. `document` numbers and links the chapters, and one of the `writers`
encodes them.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from bplab.i18n import _, get_language, use_language
from bplab.utils.files import write_atomically


def export(
    notebooks: Iterable[str | os.PathLike[str]] = (),
    out: str | os.PathLike[str] = "report.html",
    *,
    title: str | None = None,
    author: str | None = None,
    student_id: str | None = None,
    code: bool = True,
    language: str | None = None,
    log: Callable[[str], object] = print,
) -> Path:
    """Run notebooks and write them as one report, as `bplab report` does.

    Parameters
    ----------
    notebooks : iterable of paths
        Notebooks, or directories that stand for their notebooks 1 to 4. Default: the working directory.
    out : path
        The report. Its suffix selects the format: .html, .docx or .pdf.
    title : str, optional
        Default: the title of a single notebook.
    author, student_id : str, optional
        Default: the notebook's variables `student_name` and `student_id`.
    code : bool
        Whether to include the code cells.
    language : {"en", "zh"}, optional
        The language of the headings and of the lab's original notebooks. Default: that of the notebooks.
    log : callable
        Receives each line of progress, and each note for the author.

    Returns
    -------
    Path
        The file that was written.
    """
    # Imported here, since each kernel imports this package.
    from bplab.report import document, pipeline, sources, writers

    output_path = Path(out).expanduser()
    arguments = [Path(path).expanduser() for path in notebooks]
    with use_language(language or sources.find_report_language(arguments) or get_language()):
        writer = writers.load_writer(output_path)
        paths, notes = sources.select_notebooks(arguments)
        chapters = [sources.Chapter.read(path) for path in paths]
        pipeline.process_chapters(chapters, include_code=code, log=log)
        report = document.ReportDocument(chapters, title, author, student_id)
        content = writer(report)
        writers.check_output_path(output_path)  # again: minutes may have passed
        write_atomically(output_path.resolve(), content)
        notes += [f"{chapter.name}: {note}" for chapter in chapters for note in chapter.notes]
        for note in dict.fromkeys(notes + report.notes):
            log(_("note: {note}").format(note=note))
        log(_("wrote {path} ({size:.1f} MB)").format(path=output_path, size=len(content) / 1e6))
    return output_path
