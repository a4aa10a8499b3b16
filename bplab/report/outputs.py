"""Reduction of a cell's outputs to what a report can show."""

import re
from base64 import b64decode
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from nbconvert.filters import strip_ansi

from bplab.i18n import _
from bplab.report.images import SVG_TYPE, create_data_uri
from bplab.report.sources import Chapter

CHECK_ERROR_NAME = "IncorrectAnswerError"  # what an exercise's check raises
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
EXPLORER_FRAMES = "application/vnd.bplab.explorer+json"
IMAGE_TYPES = [SVG_TYPE, "image/png", "image/jpeg", "image/gif", "image/webp"]
DISPLAY_PRIORITY = ["text/html", "text/markdown", "text/latex", *IMAGE_TYPES, "text/plain"]
# Default reprs of display objects, and of Matplotlib's artists after a missing semicolon.
OBJECT_REPR = re.compile(r"\[?(<(IPython|matplotlib)\.[^<>]*>[,\s]*)+\]?|<Axes\b.*>|Text\([-\d.]+, .*'\)")


class ReportOutput(NamedTuple):
    mime_type: str  # one of DISPLAY_PRIORITY, or "error"
    content: str  # for an image, its data URI
    alt: str = ""
    width: int | None = None  # in CSS pixels
    explorer: dict[str, str] | None = None  # its precomputed frames


def convert_outputs(outputs: list[Any], chapter: Chapter) -> Iterator[ReportOutput]:
    """Yield each output in one MIME type. Adjacent streams are merged, and each error becomes one line."""
    for stream_name, group in groupby(outputs, lambda output: output.get("name")):
        if stream_name:
            if text := strip_control_codes("".join(output["text"] for output in group)):
                yield ReportOutput("text/plain", text)
            continue
        for output in group:
            if output["output_type"] == "error":
                yield ReportOutput("error", _format_error(output))
            elif WIDGET_VIEW in output["data"]:
                yield from _convert_widget(output["data"][WIDGET_VIEW]["model_id"], chapter)
            else:
                yield from _convert_display(dict(output["data"]), output["metadata"], chapter)


def strip_control_codes(text: str) -> str:
    """Return printed text as a terminal would leave it."""
    lines = strip_ansi(text.replace("\x1b[A", "")).split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    while (shorter_text := re.sub("[^\n\b]\b", "", text)) != text:
        text = shorter_text
    return text.rstrip().lstrip("\n")


def _convert_widget(model_id: str, chapter: Chapter) -> Iterator[ReportOutput]:
    """Yield the values of a widget's controls, and its outputs."""
    state = chapter.widget_states.get(model_id.removeprefix("IPY_MODEL_"), {})
    if "bplab-live" in state.get("_dom_classes", []):
        yield ReportOutput("text/plain", _("(To show this widget in a report, display it outside any box.)"))
        return
    is_selection = type(state.get("index")) is int
    value = state["_options_labels"][state["index"]] if is_selection else state.get("value")
    if state.get("description") and value is not None and "Progress" not in state["_model_name"]:
        yield ReportOutput("text/plain", f"{state['description']} = {value}")
    elif value and isinstance(value, str):
        yield ReportOutput("text/html" if "HTML" in state["_model_name"] else "text/plain", value)
    yield from convert_outputs(state.get("outputs", []), chapter)
    for child_id in state.get("children", []):
        yield from _convert_widget(child_id, chapter)


def _convert_display(data: dict[str, Any], metadata: Any, chapter: Chapter) -> Iterator[ReportOutput]:
    if OBJECT_REPR.fullmatch(data.get("text/plain", "")):
        del data["text/plain"]
    mime_types = [name for name in DISPLAY_PRIORITY if data.get(name)]
    needs_script = re.search("(?i)<(script|iframe|video|audio)", data.get("text/html", ""))
    if needs_script or (not mime_types and any(data.values())):
        chapter.notes.append(_("an output works only in the notebook, so the report shows its static form."))
        mime_types = mime_types[1:] or mime_types
    if not mime_types:
        return
    if (mime_type := mime_types[0]) not in IMAGE_TYPES:
        yield ReportOutput(mime_type, strip_ansi(data[mime_type]))
        return
    attributes = metadata.get(mime_type, {})
    explorer = data.get(EXPLORER_FRAMES)
    alt = data.get("text/plain", "") if explorer else attributes.get("alt", "")
    content = data[mime_type].encode() if mime_type == SVG_TYPE else b64decode(data[mime_type])
    yield ReportOutput(mime_type, create_data_uri(mime_type, content), alt, attributes.get("width"), explorer)


def _format_error(output: Any) -> str:
    if output["ename"] == CHECK_ERROR_NAME:
        return f"✗ {output['evalue']}"
    text = f"{output['ename']}: {strip_ansi(output['evalue'])}".rstrip(": ")
    return _("Not answered.") if text == "NotImplementedError" else text
