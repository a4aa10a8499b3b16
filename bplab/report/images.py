"""Embedding of images as data URIs, in formats that browsers, Word and Typst all read."""

import re
from base64 import b64encode
from io import BytesIO
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname, urlopen

from bs4 import Tag
from PIL import Image, ImageOps

from bplab.i18n import _
from bplab.report.sources import Chapter

MAX_SIZE = (2400, 6400)  # pixels
SVG_TYPE = "image/svg+xml"


def create_data_uri(mime_type: str, content: bytes) -> str:
    return f"data:{mime_type};base64,{b64encode(content).decode()}"


def embed_image(image: Tag, chapter: Chapter) -> None:
    """Make the tag's `src` a base64 URI. A remote image becomes a link, and an unreadable one a remark."""
    source = str(image.get("src", ""))
    location = unquote(source).removeprefix("attachment:")
    image["alt"] = alt = str(image.get("alt", ""))
    name = alt if source.startswith("data:") else PureWindowsPath(location).name[:80]
    if re.match("(https?:)?//", source, re.IGNORECASE):
        note = _("{name} is on the web, so it became a link. Save it beside the notebook.")
        chapter.notes.append(note.format(name=name))
        image.string = _("[image: {name}]").format(name=alt or name)
        image.name, image.attrs = "a", {"href": source}
        return
    try:
        file = url2pathname(urlsplit(source).path) if source.startswith("file:") else location
        with (
            urlopen(source)
            if source.startswith("data:")
            else (chapter.path.parent / file).open("rb") as stream
        ):
            content = stream.read()
        is_svg = source.startswith(f"data:{SVG_TYPE}") or file.lower().endswith(".svg")
        image["src"] = create_data_uri(SVG_TYPE, content) if is_svg else _convert_raster_image(content)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        chapter.notes.append(
            _("the image {name} is missing or unreadable: check its path.").format(name=name)
        )
        image.string = _("[missing image: {name}]").format(name=name)
        image.name, image.attrs = "em", {}


def _convert_raster_image(content: bytes) -> str:
    """Return the data URI of an upright PNG or JPEG within MAX_SIZE, or of an unchanged GIF."""
    original = Image.open(BytesIO(content))
    image_format = "jpeg" if original.format in ("JPEG", "MPO") else "png"
    image = ImageOps.exif_transpose(original).convert("RGBA" if original.has_transparency_data else "RGB")
    if original.format == "GIF":  # it may be animated
        return create_data_uri("image/gif", content)
    image.thumbnail(MAX_SIZE)
    image.save(file := BytesIO(), image_format, quality=90)
    return create_data_uri(f"image/{image_format}", file.getvalue())
