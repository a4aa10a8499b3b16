"""The base of the lab's widgets: each leaves a static output in the notebook, for readers with no kernel.

One output with both in its MIME bundle would not do. In a trusted notebook without a kernel, JupyterLab
ignores the image and says "model not found"; and each update of the image would rebuild the widget under the
pointer. So the static output is separate, and its own style hides it while its widget is on the page.
"""

import os
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import ipywidgets as w
import traitlets
from IPython.display import display

from bplab.i18n import _
from bplab.widgets.export import read_frontend
from bplab.widgets.jobs import Job, JobRunner
from bplab.widgets.view import ChannelWidget

REPORT_VARIABLE = "BPLAB_REPORT"  # set in the kernels that `bplab report` starts
STATIC_UPDATE_DELAY = 1.0  # seconds without a change, so that rendering does not slow the sliders
STATIC_IMAGE_WIDTH = 960  # CSS pixels

MimeBundle = dict[str, Any]

# The second rule hides JupyterLab's "model not found".
STATIC_TEMPLATE = """<style>
body:has(.live-{id}) :is(.{id}, .jp-OutputArea-child:has(.{id})),
.jp-OutputArea-child:has(.{id}) + .jp-OutputArea-child:not(:has(.bplab-live)) {{display: none !important}}
</style><div class="bplab-static {id}">{html}</div>"""


class KernelMonitor(ChannelWidget):
    """Shows a notice when the kernel stops, and updates the static output after a page reload."""

    _esm = read_frontend("monitor.js")
    _css = read_frontend("live.css")
    stopped_message = traitlets.Unicode().tag(sync=True)


class LiveWidget(w.VBox):
    """The box around each of the lab's widgets."""

    def __init__(self, children: Sequence[w.Widget]):
        self._static_id = f"bplab-{uuid4().hex}"
        self._static_jobs: JobRunner | None = None  # until the widget is displayed
        message = _("The kernel has stopped, so these controls no longer work. Run this cell again.")
        self._monitor = KernelMonitor(stopped_message=message).add_class("bplab-monitor")
        super().__init__([*children, self._monitor], layout={"max_width": "1200px"})
        self.add_class("bplab-live").add_class(f"live-{self._static_id}")

    def render_static(self) -> MimeBundle:
        """Return the output to show in the widget's place. It must include "text/html"."""
        raise NotImplementedError

    def render_report(self) -> MimeBundle:
        """Return the output for `bplab report`."""
        return self.render_static()

    def update_static(self) -> None:
        """Update the static output shortly, so that saving the notebook keeps what is on screen."""
        if self._static_jobs:
            self._static_jobs.submit(self._publish_static_update())

    def _publish_static_update(self) -> Job:
        yield STATIC_UPDATE_DELAY
        bundle = self._display_static(update=True)
        self._monitor.channel.send({"id": self._static_id, "data": bundle})

    def _display_static(self, update: bool) -> MimeBundle:
        bundle = {"text/plain": "", **self.render_static()}
        bundle["text/html"] = STATIC_TEMPLATE.format(id=self._static_id, html=bundle["text/html"])
        display(bundle, raw=True, metadata={"bplab": "static"}, display_id=self._static_id, update=update)
        return bundle

    def _ipython_display_(self) -> None:
        if os.environ.get(REPORT_VARIABLE):
            metadata = {"image/png": {"width": STATIC_IMAGE_WIDTH}}
            display({"text/plain": "", **self.render_report()}, raw=True, metadata=metadata)
            return
        self._static_jobs = self._static_jobs or JobRunner()
        self._display_static(update=False)
        display({**self._repr_mimebundle_(), "text/plain": ""}, raw=True, metadata={"bplab": "widget"})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"
