"""Students' cells and documents as HTML that loads nothing and runs nothing."""

import base64
import html
import io
import re
import subprocess
from contextlib import closing, suppress
from functools import lru_cache
from importlib import import_module
from itertools import islice
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree

import pypdfium2
from latex2mathml.converter import convert_to_element
from PIL import Image, ImageOps

from bplab.grading.autograder.session import FileReaders
from bplab.grading.reports import MAX_PAGES
from bplab.i18n import _
from bplab.report.images import create_data_uri
from bplab.utils.markdown import render_markdown, sanitize_html
from bplab.utils.notebooks import Json, parse_notebook
from bplab.utils.text import decode_text

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
DOCUMENT_SUFFIXES = (".pdf", ".doc", ".docx", ".wps", ".odt", ".md", ".txt", ".heic", *IMAGE_SUFFIXES)
MAX_TEXT_LENGTH = 20_000  # characters of one cell that are shown
MAX_IMAGE_SIDE = 1600  # pixels
PAGE_SIDE = 1400  # pixels, of a PDF's page
PANDOC_OPTIONS = ["--sandbox", "--from=docx", "--to=html", "--mathjax", "--embed-resources", "--wrap=none"]
MAX_IMAGE_BYTES = 300_000  # a larger image is scaled and saved as JPEG
IMAGE_TAG = re.compile(r'<img\b[^>]*?\bsrc="([^"]*)"[^>]*>')
DATA_URI = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
FORMULA = re.compile(r'<span class="math( display| inline)?">\\[(\[]([^<]*)\\[)\]]</span>')
ALIGNED_ENVIRONMENT = re.compile(r"\{(aligned|gathered|gather\*?)\}")  # the converter knows only align*
SAFE_ATTRIBUTE = re.compile(r"display.*|mathvariant|stretchy|m..size|width|columnalign|linethickness|accent")


def render_cell(cell: Json, files: FileReaders) -> str:
    """Return a cell with its saved outputs. Linked images are looked up by name in `files`."""
    text = cell["source"]
    if len(prose := DATA_URI.sub("", text)) > MAX_TEXT_LENGTH:
        text = prose[:MAX_TEXT_LENGTH] + "\n\n" + _("[The rest of this cell is not shown.]")
    markup = f"<pre>{html.escape(text)}</pre>"
    with suppress(TypeError, ValueError, AttributeError, RecursionError):  # malformed, or nested without end
        if cell["cell_type"] == "code":
            markup = f"<details><summary>{_('Code')}</summary>{markup}</details>"
        else:
            markup = render_markdown(text, cell.get("attachments"))
        markup += "".join(sanitize_html(_render_output(output)) for output in cell.get("outputs", []))
    return _embed_images(markup, files)


def render_document(name: str, files: FileReaders) -> str:
    """Return one of `files`: a notebook as it was saved, a Word file, a PDF's pages, an image or a text."""
    path = PurePosixPath(name.lower())
    content = files[name]()
    try:
        if ".ipynb" in path.name:
            cells = parse_notebook(content, name)["cells"]
            cells = [cell for cell in cells if "instruction" not in str(cell["metadata"].get("tags"))]
            return "".join(render_cell(cell, files) for cell in cells)
        if path.suffix == ".pdf":
            with closing(pypdfium2.PdfDocument(content)) as pdf:
                pages = (page.render(PAGE_SIDE / max(page.get_size())) for page in islice(pdf, MAX_PAGES))
                return "".join(_create_jpeg_tag(page.to_pil()) for page in pages)
        if path.suffix == ".docx":
            command = [import_module("pypandoc").get_pandoc_path(), *PANDOC_OPTIONS]
            markup = subprocess.check_output(command, input=content, timeout=60).decode()
            return _embed_images(sanitize_html(markup), files)
        if path.suffix in IMAGE_SUFFIXES:
            return _embed_image(create_data_uri("image", content), files)
        return f"<pre>{html.escape(decode_text(content)[:MAX_TEXT_LENGTH])}</pre>"
    except ImportError:
        return html.escape(_('To see a Word file here, run: pip install "bplab[export]"'))
    except (ValueError, OSError, pypdfium2.PdfiumError, subprocess.SubprocessError) as error:
        return html.escape(_("{name} cannot be shown: {error}").format(name=name, error=error))


def typeset_formulas(markup: str) -> str:
    """Replace each marked formula with MathML, which needs no script. Invalid TeX stays as typed."""
    return FORMULA.sub(lambda match: _convert_formula(match[2], match[1] == " display"), markup)


@lru_cache(10_000)  # the criteria are shown with every answer
def _convert_formula(escaped_tex: str, is_display: bool) -> str:
    tex = ALIGNED_ENVIRONMENT.sub("{align*}", html.unescape(escaped_tex)).replace(r"\tag", r"\qquad\tag")
    with suppress(Exception):  # the converter's errors share no base class
        math = convert_to_element(tex, display="block" if is_display else "inline")
        for node in math.iter():
            node.text = html.unescape(node.text or "")
            node.attrib = {key: value for key, value in node.items() if SAFE_ATTRIBUTE.fullmatch(key)}
        return ElementTree.tostring(math, "unicode", short_empty_elements=False)
    return f"<code>{escaped_tex}</code>"


def _render_output(output: Json) -> str:
    data = {key: "".join(value) for key, value in output.get("data", {}).items() if "json" not in key}
    for mime_type in data.keys() & {"image/png", "image/jpeg"}:
        return f'<p><img src="data:{mime_type};base64,{data[mime_type]}"></p>'
    if markdown := data.get("text/markdown") or data.get("text/latex"):
        return render_markdown(markdown)
    text = data.get("text/plain") or "".join(output.get("text") or output.get("evalue") or "")
    return data.get("text/html") or f"<pre>{html.escape(text[:MAX_TEXT_LENGTH])}</pre>"


def _embed_images(markup: str, files: FileReaders) -> str:
    return IMAGE_TAG.sub(lambda tag: _embed_image(html.unescape(tag[1]), files), markup)


def _embed_image(source: str, files: FileReaders) -> str:
    """Return an <img> that holds the image at a bounded size, or a notice if the image cannot be read."""
    if source.startswith("data:image/svg"):  # inside <img>, it runs no script
        return f'<img src="{html.escape(source)}">'
    name = "" if source.startswith("data:") else re.split(r"[/\\:]", unquote(source[-300:]))[-1].strip(".")
    with suppress(OSError, ValueError, StopIteration, SyntaxError, Image.DecompressionBombError):
        if name:
            content = next(files[path] for path in files if f"/{path}".lower().endswith(f"/{name}".lower()))()
        else:
            content = base64.b64decode(unquote(source.partition(",")[2]))
        image = Image.open(io.BytesIO(content))
        if len(content) <= MAX_IMAGE_BYTES and image.format in ("PNG", "JPEG", "GIF"):
            return f'<img src="{create_data_uri(Image.MIME[image.format], content)}">'
        image.thumbnail((MAX_IMAGE_SIDE, MAX_IMAGE_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        return _create_jpeg_tag(Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright))
    notice = _("[The image {name} was not handed in, or cannot be read.]").format(name=name[:80])
    return f'<span class="wrong">{html.escape(notice)}</span>'


def _create_jpeg_tag(image: Image.Image) -> str:
    image.convert("RGB").save(content := io.BytesIO(), "JPEG", quality=80)
    return f'<img src="{create_data_uri("image/jpeg", content.getvalue())}">'
