"""Students' cells and documents as HTML that loads nothing and runs nothing."""

import base64
import glob
import html
import io
import re
import subprocess
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pypdfium2
from latex2mathml.converter import convert_to_element
from PIL import Image, ImageOps

from bplab.grading.reports import MAX_PAGES
from bplab.i18n import _
from bplab.utils.markdown import render_markdown, sanitize_html
from bplab.utils.notebooks import Json, read_notebook
from bplab.utils.text import decode_text

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
DOCUMENT_SUFFIXES = (".pdf", ".doc", ".docx", ".wps", ".odt", ".md", ".txt", ".heic", *IMAGE_SUFFIXES)
MAX_TEXT_LENGTH = 20_000  # characters of one cell that are shown
MAX_IMAGE_SIDE = 1600  # pixels
MAX_IMAGE_BYTES = 300_000  # a larger image is scaled and saved as JPEG
IMAGE_TAG = re.compile(r'<img\b[^>]*?\bsrc="([^"]*)"[^>]*>')
DATA_URI = re.compile(r"data:(image/[\w+]+);base64,([\w+/=]+)")
FORMULA = re.compile(r'<span class="math( display| inline)?">\\[(\[]([^<]*)\\[)\]]</span>')
MATHML_ATTRIBUTES = re.compile(
    r"display(style)?|mathvariant|stretchy|m..size|columnalign|linethickness|accent"
)


def render_cell(cell: Json, directory: Path) -> str:
    """Return a cell with its saved outputs. Linked images are looked up by name in `directory`."""
    attachments: dict[str, dict[str, str]] = {}

    def attach_image(match: re.Match[str]) -> str:
        attachments[name := f"inline-{len(attachments)}"] = {match[1]: match[2]}
        return f"attachment:{name}"

    text = DATA_URI.sub(attach_image, cell["source"])
    if len(text) > MAX_TEXT_LENGTH:
        text = text[:MAX_TEXT_LENGTH] + "\n\n" + _("[The rest of this cell is not shown.]")
    markup = f"<pre>{html.escape(text)}</pre>"
    with suppress(TypeError, ValueError, AttributeError, RecursionError):  # malformed, or nested without end
        if cell["cell_type"] == "code":
            markup = f"<details><summary>{_('Code')}</summary>{markup}</details>"
        else:
            markup = render_markdown(text, attachments | (cell.get("attachments") or {}))
        markup += "".join(sanitize_html(_render_output(output)) for output in cell.get("outputs", []))
    return _embed_images(markup, directory)


def render_document(path: Path, directory: Path) -> str:
    """Return a notebook as it was saved, a Word file, a PDF's pages, an image or a text."""
    try:
        return _convert_document(path, directory)
    except (ValueError, OSError, pypdfium2.PdfiumError, subprocess.SubprocessError) as error:
        return html.escape(_("{name} cannot be shown: {error}").format(name=path.name, error=error))


def _convert_document(path: Path, directory: Path) -> str:
    suffix = path.suffix.lower()
    if ".ipynb" in path.name.lower():
        cells = [
            cell
            for cell in read_notebook(path)["cells"]
            if "instruction" not in str(cell["metadata"].get("tags"))
        ]
        return "".join(render_cell(cell, directory) for cell in cells)
    if suffix == ".pdf":
        with closing(pypdfium2.PdfDocument(path)) as pdf:
            pages = (page.render(MAX_IMAGE_SIDE / max(page.get_size())) for page in islice(pdf, MAX_PAGES))
            return "".join(_create_image_tag(_convert_to_jpeg(page.to_pil()), "jpeg") for page in pages)
    if suffix == ".docx":
        try:
            from pypandoc import get_pandoc_path
        except ImportError:
            raise ValueError(_('To see a Word file here, run: pip install "bplab[export]"')) from None
        options = ["--sandbox", "--from=docx", "--to=html", "--mathjax", "--embed-resources", "--wrap=none"]
        result = subprocess.run(
            [get_pandoc_path(), *options, path], capture_output=True, timeout=60, check=True
        )
        return _embed_images(sanitize_html(result.stdout.decode()), directory)
    if suffix in IMAGE_SUFFIXES:
        return _embed_image(path.name, path.parent)
    return f"<pre>{html.escape(decode_text(path.read_bytes())[:MAX_TEXT_LENGTH])}</pre>"


def typeset_formulas(markup: str) -> str:
    """Replace each marked formula with MathML, which needs no script. Invalid TeX stays as typed."""

    def convert_formula(match: re.Match[str]) -> str:
        tex = re.sub(
            r"(\\(?:begin|end))\{(aligned|gathered|gather\*?)\}", r"\1{align*}", html.unescape(match[2])
        )
        with suppress(Exception):  # the converter's errors share no base class
            math = convert_to_element(tex, display="block" if match[1] == " display" else "inline")
            for element in math.iter():
                element.text = html.unescape(element.text or "")
                element.attrib = {
                    key: value for key, value in element.items() if MATHML_ATTRIBUTES.fullmatch(key)
                }
            return ElementTree.tostring(math, "unicode", short_empty_elements=False)
        return f"<code>{match[2]}</code>"

    return FORMULA.sub(convert_formula, markup)


def _render_output(output: Json) -> str:
    data = {
        mime_type: "".join(value)
        for mime_type, value in output.get("data", {}).items()
        if "json" not in mime_type
    }
    for mime_type in data.keys() & {"image/png", "image/jpeg"}:
        return f'<p><img src="data:{mime_type};base64,{data[mime_type]}"></p>'
    text = data.get("text/plain") or "".join(output.get("text") or output.get("evalue") or "")
    markdown = data.get("text/markdown") or data.get("text/latex") or ""
    return (
        data.get("text/html")
        or render_markdown(markdown)
        or f"<pre>{html.escape(text[:MAX_TEXT_LENGTH])}</pre>"
    )


def _embed_images(markup: str, directory: Path) -> str:
    return IMAGE_TAG.sub(lambda tag: _embed_image(html.unescape(tag[1]), directory), markup)


def _embed_image(source: str, directory: Path) -> str:
    """Return an <img> that holds the image at a bounded size, or a notice if the image cannot be read."""
    if source.startswith("data:image/svg"):  # inside <img>, it runs no script
        return f'<img src="{html.escape(source)}">'
    name = "" if source.startswith("data:") else re.split(r"[/\\:]", unquote(source[-300:]))[-1].strip(".")
    with suppress(OSError, ValueError, StopIteration, SyntaxError, Image.DecompressionBombError):
        content = (
            next(directory.rglob(glob.escape(name))).read_bytes()
            if name
            else base64.b64decode(unquote(source.partition(",")[2]))
        )
        image = Image.open(io.BytesIO(content))
        if len(content) > MAX_IMAGE_BYTES or image.format not in ("PNG", "JPEG", "GIF"):
            return _create_image_tag(_convert_to_jpeg(image), "jpeg")
        return _create_image_tag(content, image.format.lower())
    notice = _("[The image {name} was not handed in, or cannot be read.]").format(name=name[:80])
    return f'<span class="wrong">{html.escape(notice)}</span>'


def _create_image_tag(content: bytes, image_format: str) -> str:
    return f'<img src="data:image/{image_format};base64,{base64.b64encode(content).decode()}">'


def _convert_to_jpeg(image: Image.Image) -> bytes:
    image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    page, buffer = Image.new("RGB", upright.size, "white"), io.BytesIO()
    page.paste(upright, mask=upright)
    page.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
