"""Running notebooks in order, each in a new kernel of this Python."""

import ast
import os
import shutil
import sys
from collections.abc import Callable
from subprocess import DEVNULL
from tempfile import mkdtemp

from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import ensure_event_loop
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbclient.output_widget import OutputWidget
from nbconvert.filters import strip_ansi

from bplab.i18n import LANGUAGE_VARIABLE, _, get_language
from bplab.report.outputs import CHECK_ERROR_NAME
from bplab.report.sources import COVER_FIELDS, Chapter, is_original

TIMEOUT_SECONDS = 3600  # for a kernel to start, and for a finished cell's outputs to arrive


class RecordingOutputWidget(OutputWidget):
    """Records an Output widget's content without sending it back to the kernel.

    nbclient sends through a synchronous alias of the shell socket. That can consume the edge-triggered
    notification of the cell's reply, which the asynchronous socket then awaits indefinitely.
    """

    def sync_state(self) -> None:
        pass


def execute_chapter(chapter: Chapter, on_progress: Callable[[float], object]) -> None:
    """Fill in the chapter's outputs and cover fields. Raise ValueError at the first failing cell."""
    ensure_event_loop(prefer_selector_loop=True)  # ZeroMQ prints a warning with Windows' default loop
    # With no directories to search, "python3" is this interpreter, whichever kernel the notebook names.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(chapter.notebook, manager, extra_arguments=["--ext=bplab.report.extension"])
    client.startup_timeout = client.iopub_timeout = TIMEOUT_SECONDS
    client.shutdown_kernel = "immediate"
    client.widget_registry = {"@jupyter-widgets/output": {"OutputModel": RecordingOutputWidget}}
    environment = os.environ | {
        "BPLAB_REPORT": "1",  # the lab's widgets display their static form
        "TQDM_DISABLE": "1",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "JPY_SESSION_NAME": "" if is_original(chapter.path) else str(chapter.path.absolute()),
        LANGUAGE_VARIABLE: get_language(),
    }
    temporary_directory = mkdtemp()  # for an original, which must not write into the installation
    if sys.platform == "linux":  # on a hub, any other user can subscribe to a kernel's outputs over TCP
        manager.transport = "ipc"
        manager.ip = os.path.join(temporary_directory, "kernel")
    directory = temporary_directory if is_original(chapter.path) else str(chapter.path.parent)
    try:
        with client.setup_kernel(
            cwd=directory, env=environment, cleanup_kc=True, stdout=DEVNULL, stderr=DEVNULL
        ):
            for index in range(len(chapter.notebook.cells)):
                _execute_cell(client, chapter, index)
                on_progress((index + 1) / len(chapter.notebook.cells))
            chapter.cover = _read_cover_fields(client)
    except RuntimeError as error:
        raise OSError(_("Python could not be started ({error}).").format(error=error)) from None
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)  # Windows may still lock it for the kernel
    chapter.widget_states = client.widget_state


def _execute_cell(client: NotebookClient, chapter: Chapter, index: int) -> None:
    cell = chapter.notebook.cells[index]
    try:
        client.execute_cell(cell, index)
        return
    except DeadKernelError:
        reason = _("Python stopped, perhaps for lack of memory")
    except CellExecutionError as error:
        has_exercises = any(other.metadata.nbgrader.get("solution") for other in chapter.notebook.cells)
        calls_answers = cell.metadata.nbgrader.get("locked") or cell.metadata.nbgrader.get("grade")
        is_unanswered = has_exercises and (calls_answers or error.ename == "NotImplementedError")
        if is_unanswered or error.ename == CHECK_ERROR_NAME:
            chapter.notes.append(_("some answers are missing or wrong, and the report shows that."))
            return
        reason = f"{error.ename}: {' '.join(strip_ansi(error.evalue).split())[:400]}".rstrip(".。: ")
        if error.ename == "StdinNotImplementedError":
            reason = _(
                "it waits for input(). Put a value in its place, or give the cell the tag skip-execution"
            )
    message = _(
        "{name}, cell {number}, which starts `{line}`, failed: {reason}. "
        "No report was written. Fix the cell, save, and try again."
    )
    first_line = cell.source.strip().splitlines()[0][:60]
    raise ValueError(message.format(name=chapter.path.name, number=index + 1, line=first_line, reason=reason))


def _read_cover_fields(client: NotebookClient) -> dict[str, str]:
    assert client.kc is not None
    expressions = {name: f"f'{{{variable}}}'" for name, (variable, _label) in COVER_FIELDS.items()}
    reply = client.wait_for_reply(client.kc.execute("", silent=True, user_expressions=expressions))
    results = reply["content"].get("user_expressions", {}).items() if reply else []
    texts = {name: result["data"]["text/plain"] for name, result in results if result["status"] == "ok"}
    return {name: ast.literal_eval(text).strip() for name, text in texts.items()}
