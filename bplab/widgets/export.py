"""What Python sends to a browser, in a notebook or in the HTML report. It imports no widget library."""

import json
from pathlib import Path

import numpy as np

EXPLORER_MIME_TYPE = "application/vnd.bplab.explorer+json"
FRONTEND_DIRECTORY = Path(__file__).parent / "frontend"
VIEW_SCRIPTS = ("dom.js", "canvas.js", "data_panel.js", "network_panel.js", "view.js")


def read_frontend(*names: str) -> str:
    """Return the concatenation of these files of the frontend directory."""
    return "\n".join((FRONTEND_DIRECTORY / name).read_text(encoding="utf-8") for name in names)


def encode_packet(content: object) -> bytes:
    """Encode JSON data that may contain NumPy arrays, for `decodePacket` in dom.js.

    A packet is the header's length as a uint32, the JSON header, and the bytes of each distinct array.
    """
    body = bytearray()
    offsets: dict[bytes, int] = {}

    def encode_array(array: np.ndarray) -> dict[str, object]:
        data = array.tobytes()
        if data not in offsets:
            offsets[data] = len(body)
            body.extend(data)
        start = offsets[data]
        return {"dtype": array.dtype.name, "shape": array.shape, "start": start, "end": start + len(data)}

    header = json.dumps(content, default=encode_array, allow_nan=False, separators=(",", ":")).encode()
    return len(header).to_bytes(4, "little") + header + body


def get_report_script() -> str:
    """Return the script that turns each `<div class="bplab-explorer" data-frames="...">` into a view."""
    style_sheet = json.dumps(read_frontend("view.css"))
    scripts = read_frontend(*VIEW_SCRIPTS, "report.js")
    return f"(() => {{\nconst STYLE_SHEET = {style_sheet};\n{scripts}}})();"
