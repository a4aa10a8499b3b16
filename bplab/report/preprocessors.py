"""The nbconvert preprocessors that reduce a notebook to what belongs in a report. Each has one job."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from nbconvert.filters import strip_ansi
from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode

from bplab.exercises.source import TEXT_STUB
from bplab.i18n import LANGUAGES, _
from bplab.i18n.notebook_translation import translate_markdown
from bplab.report.sources import Chapter

CHECK_ERROR_NAME = "IncorrectAnswerError"  # what an exercise's check raises
ANSWER_PLACEHOLDER = "*Write your answer here.*"  # in notebook 7

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"
EXPLORER_FRAMES = "application/vnd.bplab.explorer+json"
IMAGE_TYPES = ["image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp"]
DISPLAY_PRIORITY = ["text/html", "text/markdown", "text/latex", *IMAGE_TYPES, "text/plain"]

WARNING_LOCATION = re.compile(r"^\S.*:\d+: (\w*Warning: .*)(\n  \S.*)?", re.MULTILINE)
# Matplotlib's `[<matplotlib.lines.Line2D at 0x…>]` or `Text(0.5, 1.0, 'title')`, from a missing semicolon.
ARTIST_REPR = re.compile(
    r"[\[(\s]*(<[\w.]+( object)? at 0x\w+>[,\s]*)+[\])]*|<Axes\b.*>|Text\(.*\)|<Figure .*>"
)

Resources = dict[str, Any]


class RemoveInstructions(Preprocessor):
    """Blank the Markdown tagged `instruction` and the placeholders, and note each unanswered section.

    Cells are blanked and not deleted, so that an error message gives the cell's number in the saved file.
    """

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        placeholders = [translate_markdown(ANSWER_PLACEHOLDER, language) for language in LANGUAGES]
        heading, unanswered = "", []
        is_open = False  # whether unanswered[-1] can still be answered by a cell that the student added
        for cell in nb.cells:
            if cell.cell_type != "markdown":
                continue
            if "instruction" in cell.metadata.tags:
                cell.source, is_open = "", False
            elif "answer" in cell.metadata.tags:
                for placeholder in placeholders:
                    cell.source = cell.source.replace(placeholder, "").strip()
                is_open = not cell.source
                unanswered += [heading] * is_open
            elif cell.metadata.nbgrader.get("solution") and cell.source.strip() in ("", TEXT_STUB):
                unanswered.append(heading)
            elif cell.source.strip():
                if is_open and not re.match(r"\s*#{1,3} ", cell.source):
                    unanswered.pop()
                heading, is_open = [heading, *re.findall(r"(?m)^#+ +(.*)", cell.source)][-1], False
        for section in unanswered:
            resources["chapter"].notes.append(_('the section "{name}" is unanswered.').format(name=section))
        return nb, resources


class OutputPreprocessor(Preprocessor):
    """Base class of the preprocessors that replace each code cell's list of outputs."""

    def preprocess_cell(
        self, cell: NotebookNode, resources: Resources, index: int
    ) -> tuple[NotebookNode, Resources]:
        if cell.cell_type == "code":
            cell.outputs = list(self.convert_outputs(cell.outputs, resources["chapter"]))
        return cell, resources

    def convert_outputs(self, outputs: list[Any], chapter: Chapter) -> Iterable[Any]:
        raise NotImplementedError


class ReplaceWidgets(OutputPreprocessor):
    """Replace a widget, such as `interact`, by its controls' values and its outputs."""

    def convert_outputs(self, outputs: list[Any], chapter: Chapter) -> Iterator[Any]:
        for output in outputs:
            if view := output.get("data", {}).get(WIDGET_VIEW):
                yield from self._expand_widget(view["model_id"], chapter)
            else:
                yield output

    def _expand_widget(self, model_id: str, chapter: Chapter) -> Iterator[Any]:
        models = chapter.notebook.metadata.get("widgets", {}).get(WIDGET_STATE, {}).get("state", {})
        state = models.get(model_id.removeprefix("IPY_MODEL_"), {}).get("state", {})
        if "bplab-live" in state.get("_dom_classes", []):
            yield _create_stream(_("(To show this widget in a report, display it outside any box.)") + "\n")
            return
        is_selection = type(state.get("index")) is int
        value = state["_options_labels"][state["index"]] if is_selection else state.get("value")
        if state.get("description") and value is not None and "Progress" not in state["_model_name"]:
            yield _create_stream(f"{state['description']} = {value}\n")
        yield from self.convert_outputs(state.get("outputs", []), chapter)
        for child_id in state.get("children", []):
            yield from self._expand_widget(child_id, chapter)


class CleanStreams(OutputPreprocessor):
    """Merge adjacent streams into plain text, without control codes or warnings' locations."""

    def convert_outputs(self, outputs: list[Any], chapter: Chapter) -> Iterator[Any]:
        for stream_name, group in groupby(outputs, lambda output: output.get("name")):
            if not stream_name:
                yield from group
            elif text := strip_control_codes("".join(output["text"] for output in group)):
                yield _create_display({"text/plain": WARNING_LOCATION.sub(r"\1", text)})


class SelectOutputFormat(OutputPreprocessor):
    """Leave one MIME type in each output, and turn each error into one line of text."""

    def convert_outputs(self, outputs: list[Any], chapter: Chapter) -> Iterator[Any]:
        for output in outputs:
            if output["output_type"] == "error":
                yield _create_display({"text/plain": _format_error(output)}, is_error=True)
                continue
            data = dict(output["data"])
            if re.search("<(script|iframe)", data.get("text/html", ""), re.IGNORECASE):
                del data["text/html"]
                if not data.keys() & IMAGE_TYPES:
                    chapter.notes.append(
                        _("an output that needs JavaScript was omitted. Show an image instead.")
                    )
                    data = {"text/plain": _("(This output works only in the notebook.)")}
            mime_type = next((name for name in DISPLAY_PRIORITY if data.get(name)), None)
            if mime_type in IMAGE_TYPES:
                metadata = output["metadata"].get(mime_type, {})
                labels = (
                    data["text/plain"]
                    if EXPLORER_FRAMES in data
                    else data.get("application/json", {}).get("alt")
                )
                yield _create_display(
                    {mime_type: data[mime_type]},
                    alt=metadata.get("alt") or labels or "",
                    width=metadata.get("width"),
                    explorer=data.get(EXPLORER_FRAMES),
                )
            elif mime_type and not ARTIST_REPR.fullmatch(data[mime_type]):
                yield _create_display({mime_type: strip_ansi(data[mime_type])})


def strip_control_codes(text: str) -> str:
    """Return printed text as a terminal would leave it."""
    lines = []
    for line in strip_ansi(text.replace("\x1b[A", "")).replace("\r\n", "\n").split("\n"):
        visible = line.rstrip("\r").rpartition("\r")[2]
        if "\b" in visible:
            characters: list[str] = []
            for character in visible:
                characters[len(characters) - (character == "\b") :] = character.strip("\b")
            visible = "".join(characters)
        lines.append(visible.rstrip())
    return "\n".join(lines).strip("\n")


def _format_error(output: Any) -> str:
    if output["ename"] == CHECK_ERROR_NAME:
        return f"✗ {output['evalue']}"
    text = f"{output['ename']}: {strip_ansi(output['evalue'])}".rstrip(": ")
    return _("Not answered.") if text == "NotImplementedError" else text


def _create_stream(text: str) -> NotebookNode:
    return NotebookNode(output_type="stream", name="stdout", text=text)


def _create_display(data: dict[str, str], **metadata: Any) -> NotebookNode:
    return NotebookNode(output_type="display_data", data=data, metadata=metadata)
