"""The preprocessor that runs a notebook in a new kernel of this Python, and stops at a failing cell."""

import ast
import asyncio
import os
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbclient.output_widget import OutputWidget
from nbconvert.filters import strip_ansi
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode

from bplab.i18n import LANGUAGE_VARIABLE, _, get_language
from bplab.report.preprocessors import CHECK_ERROR_NAME
from bplab.report.sources import Chapter, is_original

CANCEL_POLL_SECONDS = 0.1
COVER_VARIABLES = ["student_id", "student_name"]
KERNEL_ARGUMENTS = [
    "--InlineBackend.figure_formats=retina",  # sharp enough for paper
    "--IPKernelApp.extra_extensions=bplab.report.alt_text",
    "--HistoryManager.hist_file=:memory:",  # concurrent kernels would contend for IPython's history file
]


class RecordingOutputWidget(OutputWidget):
    """Records an Output widget's content without sending it back to the kernel.

    nbclient sends through a synchronous alias of the shell socket. That can consume the edge-triggered
    notification of the cell's reply, which the asynchronous socket then awaits indefinitely.
    """

    def sync_state(self) -> None:
        pass


class ExecuteNotebook(Preprocessor):
    """Fill in the outputs. Unlike nbconvert's ExecutePreprocessor, another thread can cancel it."""

    def preprocess(self, nb: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, dict[str, Any]]:
        if resources["cancel_event"].is_set():
            raise CancelledError
        if any(cell.cell_type == "code" for cell in nb.cells):
            # ZeroMQ needs a selector loop. With Windows' default proactor loop it prints a warning.
            runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
            with _open_working_directory(resources["chapter"].path) as directory, runner:
                runner.run(_run_kernel(nb, directory, resources))
        return nb, resources


@contextmanager
def _open_working_directory(path: Path) -> Iterator[Path]:
    """Yield the notebook's own directory; or for an original a temporary one, to keep the install clean."""
    if not is_original(path):
        yield path.parent
        return
    directory = mkdtemp()
    try:
        yield Path(directory)
    finally:
        shutil.rmtree(directory, ignore_errors=True)  # Windows may still lock it for the killed kernel


async def _run_kernel(notebook: NotebookNode, directory: Path, resources: dict[str, Any]) -> None:
    chapter = resources["chapter"]
    # With no directories to search, "python3" is this interpreter, whichever kernel the notebook names.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, manager, record_timing=False, shutdown_kernel="immediate", extra_arguments=KERNEL_ARGUMENTS
    )
    client.widget_registry = {"@jupyter-widgets/output": {"OutputModel": RecordingOutputWidget}}
    environment = os.environ | {
        "BPLAB_REPORT": "1",  # the lab's widgets display their static form
        "TQDM_DISABLE": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "JPY_SESSION_NAME": "" if is_original(chapter.path) else str(chapter.path.absolute()),
        LANGUAGE_VARIABLE: get_language(),
    }
    async with client.async_setup_kernel(
        cwd=str(directory),
        env=environment,
        cleanup_kc=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ):
        task = asyncio.create_task(_run_cells(client, chapter, resources["progress_bar"]))
        while not task.done():
            await asyncio.wait([task], timeout=CANCEL_POLL_SECONDS)
            if resources["cancel_event"].is_set():
                task.cancel()
        await task


async def _run_cells(client: NotebookClient, chapter: Chapter, progress_bar: Any) -> None:
    code_cells = [(index, cell) for index, cell in enumerate(client.nb.cells) if cell.cell_type == "code"]
    for count, (index, cell) in enumerate(code_cells, 1):
        try:
            await client.async_execute_cell(cell, index, execution_count=count)
        except (CellExecutionError, DeadKernelError) as error:
            if not _is_exercise_error(client.nb, cell, error):
                raise ValueError(_format_cell_error(chapter, index, error)) from None
            chapter.notes.append(_("some answers are missing or wrong, and the report shows that."))
        progress_bar.update()
    client.set_widgets_metadata()
    chapter.variables = await _read_cover_variables(client)


async def _read_cover_variables(client: NotebookClient) -> dict[str, str]:
    assert client.kc is not None
    expressions = {name: f"f'{{{name}}}'" for name in COVER_VARIABLES}
    reply = await client.async_wait_for_reply(
        client.kc.execute("", silent=True, user_expressions=expressions)
    )
    results = reply["content"].get("user_expressions", {}) if reply else {}
    return {
        name: ast.literal_eval(result["data"]["text/plain"]).strip()
        for name, result in results.items()
        if result["status"] == "ok"
    }


def _is_exercise_error(notebook: NotebookNode, cell: NotebookNode, error: Exception) -> bool:
    """Return whether `error` only means that an exercise is unanswered or wrong, which may be handed in."""
    if not isinstance(error, CellExecutionError):
        return False
    has_exercises = any(other.metadata.nbgrader.get("solution") for other in notebook.cells)
    calls_answers = cell.metadata.nbgrader.get("locked") or cell.metadata.nbgrader.get("grade")
    return error.ename == CHECK_ERROR_NAME or (
        has_exercises and bool(calls_answers or error.ename == "NotImplementedError")
    )


def _format_cell_error(chapter: Chapter, index: int, error: Exception) -> str:
    if not isinstance(error, CellExecutionError):
        reason = _("Python stopped, perhaps for lack of memory")
    elif error.ename == "StdinNotImplementedError":
        reason = _("it waits for input(). Put a value in its place, or give the cell the tag skip-execution")
    else:
        reason = f"{error.ename}: {' '.join(strip_ansi(error.evalue).split())[:400]}".rstrip(".。: ")
    message = _(
        "{name}, cell {number}, which starts `{line}`, failed: {reason}. "
        "No report was written. Fix the cell, save, and try again."
    )
    first_line = chapter.notebook.cells[index].source.strip().splitlines()[0][:60]
    return message.format(name=chapter.name, number=index + 1, line=first_line, reason=reason)
