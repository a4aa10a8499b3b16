"""Images as data URIs: embedding a notebook's image files, and re-encoding them for a format."""

import re
from base64 import b64decode, b64encode
from io import BytesIO
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname, urlopen

from bs4 import Tag
from PIL import Image
from PIL.ImageOps import exif_transpose

from bplab.i18n import _
from bplab.report.sources import Chapter

MAX_WIDTH = 1600  # pixels: twice the text column
SVG_TYPE = "image/svg+xml"


def create_data_uri(mime_type: str, content: bytes) -> str:
    return f"data:{mime_type};base64,{b64encode(content).decode()}"


def read_data_uri(uri: str) -> tuple[str, bytes]:
    """Return the MIME type and content of a URI that starts with "data:"."""
    assert uri.startswith("data:")
    with urlopen(uri) as response:
        return response.headers.get_content_type(), response.read()


def convert_output_image(mime_type: str, data: str) -> str:
    """Return the data URI of an image in a cell's output, where only SVG is stored as text."""
    return create_data_uri(mime_type, data.encode() if mime_type == SVG_TYPE else b64decode(data))


def embed_image(image: Tag, chapter: Chapter) -> None:
    """Make the tag's `src` a data URI. A remote image becomes a link, and an unreadable one a remark."""
    source = str(image.get("src", ""))
    location = unquote(source).removeprefix("attachment:")
    name = "" if source.startswith("data:") else re.split(r"[/\\]", location)[-1][:80]
    image["alt"] = image.get("alt") or ""
    if re.match("(https?:)?//", source, re.IGNORECASE):
        chapter.notes.append(
            _("{name} is on the web, so it became a link. Save it beside the notebook.").format(name=name)
        )
        image.string = _("[image: {name}]").format(name=image["alt"] or name)
        image.name, image.attrs = "a", {"href": source}
        return
    try:
        if source.startswith("data:"):
            mime_type, content = read_data_uri(source)
        else:
            file = url2pathname(urlsplit(source).path) if source.startswith("file:") else location
            content = (chapter.path.parent / file).read_bytes()
            mime_type = SVG_TYPE if file.lower().endswith(".svg") else ""
        if mime_type != SVG_TYPE:
            decoded = Image.open(BytesIO(content))
            decoded.load()
            mime_type = Image.MIME.get(decoded.format or "", mime_type)
        image["src"] = create_data_uri(mime_type, content)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        name = name or str(image["alt"])
        chapter.notes.append(
            _("the image {name} is missing or unreadable: check its path.").format(name=name)
        )
        image.string = _("[missing image: {name}]").format(name=name)
        image.name, image.attrs = "em", {}


def load_image(content: bytes) -> Image.Image:
    """Decode a raster image, upright and at most MAX_WIDTH wide."""
    image = exif_transpose(Image.open(BytesIO(content))).convert("RGBA")
    image.thumbnail((MAX_WIDTH, 4 * MAX_WIDTH))
    return image


def encode_image(image: Image.Image, image_format: str, **options: int) -> bytes:
    image.save(file := BytesIO(), image_format, **options)
    return file.getvalue()
