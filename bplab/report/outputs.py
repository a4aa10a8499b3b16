"""What a cell showed in Jupyter, reduced to what belongs on a page."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

from nbconvert.filters import strip_ansi
from PIL import Image
from PIL.ImageOps import exif_transpose

from bplab.exercises.answers import NOT_RIGHT

WIDGET = "application/vnd.jupyter.widget-view+json"
STATE = "application/vnd.jupyter.widget-state+json"
SLIDERS = "application/vnd.bplab.sliders+json"
IMAGES = ["image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp"]
PRIORITY = [SLIDERS, "text/html", "text/markdown", "text/latex", *IMAGES, "text/plain"]

MAX_LINES = 300  # of one printout; beyond that its middle is left out
MAX_PIXELS = 1600  # across a picture: twice the page's column
TQDM = re.compile(r"\d%\|.*\||\[\d\d:\d\d.*(it/s|s/it)")
BAR = re.compile(r"[#=█■▇>]{3}")
# Matplotlib's `[<matplotlib.lines.Line2D at 0x…>]` or `Text(0.5, 1.0, 'title')`, for want of a semicolon.
STRAY = re.compile(r"[\[(\s]*(<[\w.]+( object)? at 0x\w+>[,\s]*)+[\])]*|<Axes\b.*>|Text\(.*\)|<Figure .*>")

Shown = dict[str, Any]  # "kind" is a MIME type or "error"; "content" is of that kind


def tidy(outputs: list[Any], widgets: dict[str, Any], notes: list[str]) -> Iterator[Shown]:
    """Each output in the one form in which the report shows it. `widgets` is the notebook's widget state."""
    for stream, group in groupby(_without_widgets(outputs, widgets), lambda output: output.get("name")):
        if not stream:
            yield from filter(None, (_best(output, notes) for output in group))
        elif text := settled("".join(output["text"] for output in group)):
            yield {"kind": "text/plain", "content": _clipped(text, notes)}


def settled(text: str) -> str:
    """Printed text as a terminal leaves it, less any progress bars."""
    lines = []
    for line in strip_ansi(text.replace("\x1b[A", "")).replace("\r\n", "\n").split("\n"):
        last = line.rstrip("\r").rpartition("\r")[2]
        if "\b" in last:
            kept: list[str] = []
            for character in last:
                kept[len(kept) - (character == "\b") :] = character.strip("\b")
            last = "".join(kept)
        if not TQDM.search(last) and not ("\r" in line and (BAR.search(last) or not last.strip())):
            lines.append(last.rstrip())
    return "\n".join(lines).strip("\n")


def data_uri(kind: str, content: bytes) -> str:
    """A picture as an address that holds it. Big ones shrink, to leave room for the rest."""
    if kind in ("image/png", "image/jpeg"):
        picture, smaller = exif_transpose(Image.open(BytesIO(content))).convert("RGBA"), BytesIO()
        picture.thumbnail((MAX_PIXELS, 4 * MAX_PIXELS))
        picture.save(smaller, "webp", quality=80)
        if smaller.tell() < len(content):
            kind, content = "image/webp", smaller.getvalue()
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _without_widgets(outputs: list[Any], widgets: dict[str, Any]) -> Iterator[Any]:
    for n, output in enumerate(outputs):
        part, data = output.get("metadata", {}).get("bplab"), output.get("data", {})
        replaced = any(
            SLIDERS in after.get("data", {}) for after in outputs[n + 1 : n + 2]
        )  # an explorer's still
        if WIDGET in data and not part:
            yield from _inside(data[WIDGET]["model_id"], widgets)
        elif part != "style" and WIDGET not in data and not replaced:
            yield output


def _inside(model_id: str, widgets: dict[str, Any]) -> Iterable[Any]:
    """What someone else's widget, such as `interact`, showed: its controls' values and its outputs."""
    state = widgets.get(model_id.removeprefix("IPY_MODEL_"), {}).get("state", {})
    if "bplab-live" in state.get("_dom_classes", []):
        yield {"name": "stdout", "text": "(To show this widget in a report, display it outside any box.)\n"}
        return
    value = (
        state["_options_labels"][state["index"]] if type(state.get("index")) is int else state.get("value")
    )
    if state.get("description") and value is not None and "Progress" not in state["_model_name"]:
        yield {"name": "stdout", "text": f"{state['description']} = {value}\n"}
    yield from _without_widgets(state.get("outputs", []), widgets)
    for child in state.get("children", []):
        yield from _inside(child, widgets)


def _best(output: Any, notes: list[str]) -> Shown | None:
    if output["output_type"] == "error":
        if output["evalue"].startswith(NOT_RIGHT):
            return {"kind": "error", "content": f"✗ {output['evalue']}"}
        text = f"{output['ename']}: {strip_ansi(output['evalue'])}".rstrip(": ")
        return {"kind": "error", "content": "Not answered." if text == "NotImplementedError" else text}
    data = dict(output["data"])
    if re.search("<(script|iframe)", data.get("text/html", ""), re.I):
        del data["text/html"]
        if not any(kind in data for kind in IMAGES):
            notes.append(
                "an output needs scripts or the network, so it was left out. Show a picture instead."
            )
            return {"kind": "text/markdown", "content": "*(This output works only in the notebook.)*"}
    kind = next((kind for kind in PRIORITY if data.get(kind)), None)
    if kind is None or kind == "text/plain" and STRAY.fullmatch(data[kind]):
        return None
    if kind in IMAGES:
        content = data[kind].encode() if kind == "image/svg+xml" else b64decode(data[kind])
        alt = output["metadata"].get(kind, {}).get("alt") or data.get("application/json", {}).get("alt", "")
        width = output["metadata"].get(kind, {}).get("width")
        return {"kind": "image", "content": data_uri(kind, content), "alt": alt, "width": width}
    content = _clipped(strip_ansi(data[kind]), notes) if kind == "text/plain" else data[kind]
    return {"kind": kind, "content": content}


def _clipped(text: str, notes: list[str]) -> str:
    lines = text.split("\n")
    if len(lines) > MAX_LINES:
        notes.append(f"a printout of over {MAX_LINES} lines is shown by its first and last 50.")
        lines[50:-50] = [f"… {len(lines) - 100:,} lines left out …"]
    return "\n".join(lines)
