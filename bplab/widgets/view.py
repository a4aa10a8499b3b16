"""The anywidget that draws frames and reports the user's events. Its code is in frontend/."""

from collections.abc import Callable
from typing import Any

import traitlets

from bplab.plots.dashboard import Frame
from bplab.widgets.channel import ChannelWidget
from bplab.widgets.labels import get_view_labels
from bplab.widgets.packets import VIEW_SCRIPTS, encode_packet, read_frontend

# Jupyter Server leaves Nagle's algorithm on. During a drag, that holds a message smaller than a TCP segment
# until the browser's delayed acknowledgement, 40 ms later. A loopback segment is under 64 KiB.
MIN_PACKET_BYTES = 2**16

Event = dict[str, Any]  # "type" names a handler, and the other items are its arguments


class View(ChannelWidget):
    """Shows `frame`, and calls `handle_event` for each event from the browser."""

    _esm = read_frontend(*VIEW_SCRIPTS, "microscope.js", "widget.js")
    _css = read_frontend("view.css")
    labels = traitlets.Dict().tag(sync=True)

    def __init__(self, handle_event: Callable[[Event], None]):
        self.frame: Frame = {"messages": []}
        super().__init__(labels=get_view_labels(), packet=encode_packet(self.frame), layout={"flex": "none"})
        self.channel.on_msg(lambda channel, event, buffers: handle_event(event))

    def show_frame(self, frame: Frame) -> None:
        self.frame, self.channel.packet = frame, encode_packet(frame).ljust(MIN_PACKET_BYTES, b"\0")
