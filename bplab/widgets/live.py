"""The base of the lab's widgets: each leaves a static output in the notebook, for readers with no kernel.

One output with both in its MIME bundle would not do. In a trusted notebook without a kernel, JupyterLab
ignores the image and says "model not found"; and each update of the image would rebuild the widget under the
pointer. So the static output is separate, and its own style hides it while its widget is on the page.
"""

import os
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO
from typing import Any
from uuid import uuid4

import ipywidgets as w
import traitlets
from IPython import get_ipython
from IPython.display import display
from PIL.Image import Image, Quantize

from bplab.i18n import _
from bplab.widgets.channel import ChannelWidget
from bplab.widgets.packets import read_frontend
from bplab.widgets.worker import Job, Worker, raise_if_cancelled

REPORT_VARIABLE = "BPLAB_REPORT"  # set in the kernels that `bplab report` starts
STATIC_UPDATE_DELAY = 0.5  # seconds without a change, so that rendering does not slow a drag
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
    """The box around each of the lab's widgets. A subclass implements `render_static`."""

    def __init__(self, children: Sequence[w.Widget]):
        self._static_id, self._is_displayed, self._static_worker = f"bplab-{uuid4().hex}", False, Worker()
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
        """Update the static output shortly, so that saving the notebook keeps what is on screen.

        This cancels any update in progress.
        """
        if self._is_displayed:
            self._static_worker.submit(self._publish_static_update())

    def _publish_static_update(self) -> Job:
        yield STATIC_UPDATE_DELAY
        bundle = self._create_static_bundle()
        raise_if_cancelled()
        display(bundle, raw=True, metadata={"bplab": "static"}, display_id=self._static_id, update=True)
        self._monitor.channel.send({"id": self._static_id, "data": bundle})

    def _create_static_bundle(self) -> MimeBundle:
        bundle = self.render_static()
        html = STATIC_TEMPLATE.format(id=self._static_id, html=bundle["text/html"])
        return {"text/plain": "", **bundle, "text/html": html}

    def _ipython_display_(self) -> None:
        if os.environ.get(REPORT_VARIABLE):
            metadata = {"image/png": {"width": STATIC_IMAGE_WIDTH}}
            display({"text/plain": "", **self.render_report()}, raw=True, metadata=metadata)
            return
        self._is_displayed = True
        display(
            self._create_static_bundle(), raw=True, metadata={"bplab": "static"}, display_id=self._static_id
        )
        display({**self._repr_mimebundle_(), "text/plain": ""}, raw=True, metadata={"bplab": "widget"})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


def encode_png(image: Image) -> str:
    """Return `image` as a base64 PNG with a palette, which is a third of the size."""
    image.quantize(256, Quantize.FASTOCTREE).save(file := BytesIO(), "png")
    return b64encode(file.getvalue()).decode("ascii")


def format_image_tag(png: str, width: int, description: str) -> str:
    source = f"data:image/png;base64,{png}"
    return f'<img width="{width}" style="max-width:100%" alt="{escape(description)}" src="{source}">'


def get_execute_request() -> dict[str, Any]:
    """Return the message that asked the kernel to run this cell, or {} outside a kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel.get_parent() if kernel else {}
