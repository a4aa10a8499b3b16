"""The anywidget that draws frames and reports the user's events. Its code is in frontend/."""

from collections.abc import Callable
from typing import Any

import anywidget
import ipywidgets as w
import traitlets

from bplab.i18n import N_, _
from bplab.widgets.export import VIEW_SCRIPTS, encode_packet, read_frontend
from bplab.widgets.frames import Frame

# Jupyter Server leaves Nagle's algorithm on. During a drag, that holds a message smaller than a TCP segment
# until the browser's delayed acknowledgement, 40 ms later. A loopback segment is under 64 KiB.
MIN_PACKET_BYTES = 2**16

ViewEvent = dict[str, Any]  # "type" names a handler, and the other items are its arguments

VIEW_LABELS = {
    "data": N_("Samples. Arrow keys move the cursor, and Enter applies the tool."),
    "network": N_("Network. Arrow keys choose a unit, and Enter opens it in the microscope."),
    "error": N_("Error against epoch"),
    "plane": N_("{unit} over the plane"),
    "curve": N_("{unit}, on a scale of its own"),
    "rows": N_("{unit} on each class, lowest to highest"),
    "scatter": N_("{unit} on samples from the lowest target to the highest"),
    "saturation": N_("saturated on {percent}% of the samples"),
    "select": N_("Pick a sample for the microscope"),
    "draw": N_("Draw points: {name}"),
    "erase": N_("Erase points"),
    "clear": N_("Remove all points"),
    "undo": N_("Undo the last stroke"),
    "play": N_("Play"),
    "pause": N_("Pause"),
    "epoch": N_("showing epoch"),
    "pin": N_("Pin"),
    "microscope": N_("Microscope"),
    "settings": N_("More settings"),
    "code": N_("Show the code"),
    "apply_advice": N_("Apply"),
    "undo_edits": N_("Undo"),
    "previous_stage": N_("Previous stage"),
    "next_stage": N_("Next stage"),
    "keep_step": N_("Keep this step"),
    "set_sample_number": N_("sample k"),
    "set_weight": N_("value"),
    "set_rate": N_("learning rate η"),
    "layer": N_("layer"),
    "source": N_("from"),
    "unit": N_("to"),
}


def get_view_labels() -> dict[str, str]:
    return {name: _(label) for name, label in VIEW_LABELS.items()}


class PacketChannel(w.Widget):
    """A widget with no view, which carries `packet` and custom messages."""

    packet = traitlets.Bytes().tag(sync=True)


class ChannelWidget(anywidget.AnyWidget):
    """Its script finds `channel` by `channel_id`.

    An anywidget drops every message from the kernel for good if its script takes over two seconds to load,
    which happens during "Run All" on a slow computer. A plain widget has no such timeout.
    """

    channel_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, packet: bytes = b"", **traits: object):
        self.channel = PacketChannel(packet=packet)
        super().__init__(channel_id=self.channel.model_id, **traits)


class FrameView(ChannelWidget):
    """Shows `frame`, and calls `handle_event` for each event from the browser."""

    _esm = read_frontend(*VIEW_SCRIPTS, "microscope.js", "widget.js")
    _css = read_frontend("view.css", "chain_rule.css")
    labels = traitlets.Dict().tag(sync=True)

    def __init__(self, handle_event: Callable[[ViewEvent], None]):
        self.frame: Frame = {"messages": []}
        super().__init__(labels=get_view_labels(), packet=encode_packet(self.frame), layout={"flex": "none"})
        self.channel.on_msg(lambda channel, event, buffers: handle_event(event))

    def show_frame(self, frame: Frame) -> None:
        self.frame = frame
        self.channel.packet = encode_packet(frame).ljust(MIN_PACKET_BYTES, b"\0")
