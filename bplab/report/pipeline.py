"""The list of preprocessors that every format shares, and their scheduling over several notebooks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from joblib import cpu_count

from bplab.i18n import _, get_language, use_language
from bplab.report import preprocessors
from bplab.report.execution import ExecuteNotebook
from bplab.report.rendering import render_chapter
from bplab.report.sources import Chapter, is_original
from bplab.utils.progress import create_progress_bar

MAX_KERNELS = 4
PREPROCESSORS = [
    preprocessors.RemoveInstructions,
    ExecuteNotebook,
    preprocessors.ReplaceWidgets,
    preprocessors.CleanStreams,
    preprocessors.SelectOutputFormat,
]


def process_chapters(chapters: list[Chapter], include_code: bool, log: Callable[[str], object]) -> None:
    """Run the preprocessors on each chapter, and set its `html`.

    The user's notebooks run in order, since one may read a file that another writes. Those that have the
    lab's own code share nothing, and run concurrently with them.
    """
    language, cancel_event = get_language(), Event()

    def process_in_order(batch: list[Chapter]) -> None:
        with use_language(language):
            for chapter in batch:
                resources = {"chapter": chapter, "cancel_event": cancel_event, "progress_bar": progress_bar}
                for preprocessor in PREPROCESSORS:
                    chapter.notebook, resources = preprocessor().preprocess(chapter.notebook, resources)
                chapter.html = render_chapter(chapter, include_code)

    batches: list[list[Chapter]] = [[]]
    for chapter in chapters:
        message = (
            _("running {name} (the lab's original)") if is_original(chapter.path) else _("running {path}")
        )
        log(message.format(name=chapter.name, path=chapter.path))
        if chapter.has_original_code():
            batches.insert(1, [chapter])  # the lab's later notebooks take longest, so they start first
        else:
            batches[0].append(chapter)
    cell_count = sum(cell.cell_type == "code" for chapter in chapters for cell in chapter.notebook.cells)
    progress_bar = create_progress_bar(_("Cells"), cell_count, bar_format="{l_bar}{bar}| {n}/{total}")
    with progress_bar, ThreadPoolExecutor(min(MAX_KERNELS, cpu_count())) as pool:
        try:
            for future in as_completed([pool.submit(process_in_order, batch) for batch in batches]):
                future.result()
        finally:
            cancel_event.set()  # after an error or Ctrl+C, stop the other kernels
