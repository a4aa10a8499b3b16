"""Locate a submission's written answers, and render them as sanitized HTML with their images."""

import base64
import html
import io
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from PIL import Image, ImageOps

from bplab.exercises.source import TEXT_STUB, Json, get_grade_id
from bplab.grading.collection import IMAGE_SUFFIXES, Entry
from bplab.grading.rubric import Rubric
from bplab.grading.submission import Submission
from bplab.i18n import _
from bplab.utils.markdown import render_markdown

UNATTRIBUTED = ""  # the key of prose that stands under no written question
DOCUMENT_SUFFIXES = (".pdf", ".doc", ".docx", ".wps", ".odt", ".md", ".txt", ".heic", *IMAGE_SUFFIXES)
MAX_TEXT_LENGTH = 20_000  # characters of one cell that are shown
MAX_IMAGE_SIDE = 1600  # pixels
MAX_IMAGE_BYTES = 300_000  # a larger image is scaled and saved as JPEG
MIN_HANDOUT_LINE_LENGTH = 20  # a shorter line may be the student's own by chance
IMAGE_TAG = re.compile(r'<img\b[^>]*?\bsrc="([^"]*)"[^>]*>')
DATA_URI = re.compile(r"data:(image/[\w+]+);base64,([\w+/=]+)")


@dataclass(frozen=True)
class Passage:
    text: str  # Markdown
    cell: Json


def locate_passages(submission: Submission, rubric: Rubric) -> dict[str, list[Passage]]:
    """Return the student's text by item id: all that is new from a question to the next handout cell."""
    written_ids = {item.id for item in rubric.items if not item.is_automatic}
    passages, item_id = defaultdict(list), UNATTRIBUTED
    for cell in submission.cells:
        text, grade_id = cell["source"].strip(), get_grade_id(cell)
        lines = [line.strip() for line in text.splitlines()]
        question_ids = list(filter(None, map(rubric.item_ids_by_question.get, lines)))
        is_from_handout = text in rubric.known_texts - {TEXT_STUB} or any(
            len(line) >= MIN_HANDOUT_LINE_LENGTH and line in rubric.known_lines for line in lines
        )
        if grade_id in written_ids:
            item_id = grade_id
        elif question_ids or is_from_handout:
            item_id = question_ids[-1] if question_ids else UNATTRIBUTED
        if is_from_handout:
            text = "\n".join(line for line in text.splitlines() if line.strip() not in rubric.known_lines)
        text = text.replace(TEXT_STUB, "").strip()
        if grade_id in rubric.answer_ids or cell["cell_type"] == "code" and grade_id not in written_ids:
            text = f"````\n{text}\n````" if text and item_id else ""
        if text:
            passages[item_id].append(Passage(text, cell))
    return passages


def list_documents(submission: Submission) -> list[Entry]:
    """Return the student's other files that could hold a written answer."""
    return [entry for entry in submission.companions if entry.name.lower().endswith(DOCUMENT_SUFFIXES)]


def render_passages(passages: dict[str, list[Passage]], documents: list[Entry]) -> dict[str, str]:
    """Return each item's HTML. The unattributed part also names the student's other documents."""
    rendered = {
        key: "".join(_render_passage(item, documents) for item in items) for key, items in passages.items()
    }
    if documents:
        names = _("Also handed in: {files}").format(files=", ".join(entry.file for entry in documents[:10]))
        rendered[UNATTRIBUTED] = rendered.get(UNATTRIBUTED, "") + f"<p>{html.escape(names)}</p>"
    return rendered


def _render_passage(passage: Passage, documents: list[Entry]) -> str:
    attachments: dict[str, dict[str, str]] = {}

    def attach_image(mime_type: str, content: str) -> str:
        attachments[name := f"inline-{len(attachments)}"] = {mime_type: content}
        return f"attachment:{name}"

    text = DATA_URI.sub(lambda match: attach_image(match[1], match[2]), passage.text)
    if len(text) > MAX_TEXT_LENGTH:
        text = text[:MAX_TEXT_LENGTH] + "\n\n" + _("[The rest of this cell is not shown.]")
    try:
        attachments |= passage.cell.get("attachments") or {}
        for output in passage.cell.get("outputs", []):
            for mime_type in output.get("data", {}).keys() & {"image/png", "image/jpeg"}:
                text += f"\n\n![]({attach_image(mime_type, output['data'][mime_type])})"
        markup = render_markdown(text, attachments)
    except (
        TypeError,
        ValueError,
        AttributeError,
        RecursionError,
    ):  # malformed attachments, or endless nesting
        markup = f"<pre>{html.escape(text)}</pre>"
    return IMAGE_TAG.sub(lambda tag: _embed_image(html.unescape(tag[1]), documents), markup)


def _embed_image(source: str, documents: list[Entry]) -> str:
    """Return an <img> that holds the image at a bounded size, or a notice if the image cannot be read."""
    name = re.split(r"[/\\:]", unquote(source[-300:]))[-1]
    if source.startswith("data:image/svg"):  # inside <img>, it runs no script
        return f'<img src="{html.escape(source)}">'
    with suppress(OSError, ValueError, StopIteration, SyntaxError, Image.DecompressionBombError):
        if source.startswith("data:"):
            content, name = base64.b64decode(unquote(source.partition(",")[2])), ""
        else:
            content = next(
                entry.path for entry in documents if entry.path and entry.name == name
            ).read_bytes()
        image = Image.open(io.BytesIO(content))
        mime_type = Image.MIME.get(image.format or "", "")
        if len(content) > MAX_IMAGE_BYTES or mime_type not in ("image/png", "image/jpeg", "image/gif"):
            content, mime_type = _convert_to_jpeg(image), "image/jpeg"
        return f'<img src="data:{mime_type};base64,{base64.b64encode(content).decode()}">'
    notice = _("[The image {name} was not handed in, or cannot be read.]").format(name=name[:80])
    return f'<span class="wrong">{html.escape(notice)}</span>'


def _convert_to_jpeg(image: Image.Image) -> bytes:
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    page, buffer = Image.new("RGB", upright.size, "white"), io.BytesIO()
    page.paste(upright, mask=upright)
    page.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
