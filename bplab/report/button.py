"""The export button of notebook 7."""

import os
import time
from contextlib import suppress
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path

import anywidget
import ipywidgets as widgets

from bplab.i18n import _
from bplab.report import export
from bplab.report.images import create_data_uri
from bplab.utils.notebooks import read_notebook

SAVE_TIMEOUT_SECONDS = 60
SAVE_POLL_SECONDS = 0.2


class SaveTrigger(anywidget.AnyWidget):
    """Makes JupyterLab save the notebook on any message, which a kernel cannot do by itself."""

    _esm = (files("bplab.report") / "templates" / "save.js").read_text(encoding="utf-8")


class ExportPanel(widgets.VBox):
    """The button, a progress bar, and the export's messages and download links."""

    def __init__(self) -> None:
        self._directories = {Path(os.getenv("JPY_SESSION_NAME", "")).absolute().parent, Path.cwd()}
        button = widgets.Button(description=_("Export to Word and PDF"), button_style="primary")
        button.layout.width = "auto"
        button.on_click(self._handle_click)
        self._progress = widgets.FloatProgress(max=1)
        self._status = widgets.HTML()
        self._save_trigger = SaveTrigger()
        super().__init__([widgets.HBox([button, self._progress]), self._status, self._save_trigger])

    def __repr__(self) -> str:
        return _("Run this cell to show the export button.")

    def _handle_click(self, button: widgets.Button) -> None:
        button.disabled = True
        self._progress.value = 0
        try:
            self._export_notebook(self._save_notebook())
        except (Exception, KeyboardInterrupt) as error:  # JupyterLab would not show a handler's traceback
            self._status.value = f"<b>✗ {escape(str(error) or _('The export was interrupted.'))}</b>"
        finally:
            button.disabled = False

    def _save_notebook(self) -> Path:
        """Request a save, and return the file that was written after it and that holds this widget's id.

        The kernel's own record of the notebook's name is out of date after a rename or Save As.
        """
        previous_versions = self._list_file_versions()
        self._status.value = _("Saving the notebook. If nothing happens, press Ctrl+S.")
        self._save_trigger.send({})
        deadline = time.monotonic() + SAVE_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(SAVE_POLL_SECONDS)
            with suppress(ValueError, OSError):  # a file is still being written
                for path, _modified in self._list_file_versions() - previous_versions:
                    if self.model_id in str(read_notebook(path)):
                        return path
        message = _("The notebook was not saved, so nothing was exported. Restart the kernel, and try again.")
        raise TimeoutError(message)

    def _list_file_versions(self) -> set[tuple[Path, int]]:
        paths = [path for directory in self._directories for path in directory.glob("[!.]*.ipynb")]
        return {(path, path.stat().st_mtime_ns) for path in paths if path.is_file()}

    def _export_notebook(self, path: Path) -> None:
        def append_line(line: str) -> None:
            self._status.value += f"<div>{escape(line.replace(os.path.join(path.parent, ''), ''))}</div>"

        self._status.value = ""
        output_paths = [path.with_suffix(".docx"), path.with_suffix(".pdf")]
        export([path], output_paths, log=append_line, on_progress=partial(self._progress.set_trait, "value"))
        for output_path in output_paths:  # a data URI is independent of the server's URL prefix and root
            uri = create_data_uri("application/octet-stream", output_path.read_bytes())
            name = escape(output_path.name)
            link = f'<a download="{name}" href="{uri}"><u>{_("Download {name}").format(name=name)}</u></a>'
            self._status.value += f"<div><b>{link}</b></div>"
