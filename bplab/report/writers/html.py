"""The report as one HTML file that holds every script, font and image that it uses."""

import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from importlib.resources import files
from io import BytesIO

from fontTools import subset
from fontTools.ttLib import TTFont
from noto_cjk_sans_otc import FONT_PATH
from pygments.formatters import HtmlFormatter

from bplab.i18n import get_language
from bplab.i18n.fonts import FACE_INDEX
from bplab.report import images
from bplab.report.document import ReportDocument
from bplab.report.rendering import TEMPLATES
from bplab.report.writers import sign_html
from bplab.utils.files import mathjax
from bplab.widgets.export import get_report_script

CHINESE_CHARACTER = re.compile("[\u2e80-\u9fff\uff00-\uffef]")
FONT_PLACEHOLDER = "@font-face {}"


def write_report(report: ReportDocument) -> bytes:
    image_tags = report.body.find_all("img")
    with ThreadPoolExecutor() as pool:
        uris = pool.map(compress_image, [str(tag["src"]) for tag in image_tags])
        for tag, uri in zip(image_tags, uris, strict=True):
            tag["src"] = uri
    scripts = [(files("bplab.report") / "templates" / "report.js").read_text(encoding="utf-8")]
    if report.body.select_one(".bplab-explorer"):
        scripts.append(get_report_script())
    if report.body.select_one(".math") or 'class="math' in report.title + report.subtitle:
        scripts.append(mathjax())
    html = TEMPLATES.get_template("page.html.j2").render(
        report=report,
        language=get_language(),
        font_placeholder=FONT_PLACEHOLDER,
        code_styles=HtmlFormatter(style="default").get_token_style_defs(".cell"),
        scripts={b64encode(sha256(script.encode()).digest()).decode(): script for script in scripts},
    )
    return sign_html(html.replace(FONT_PLACEHOLDER, create_font_face(html), 1).encode())


def compress_image(uri: str) -> str:
    """Return the image as WebP, unless it is a vector image, may be animated, or is smaller as it is."""
    mime_type, content = images.read_data_uri(uri)
    if mime_type in (images.SVG_TYPE, "image/gif", "image/webp"):
        return uri
    webp = images.encode_image(images.load_image(content), "webp", quality=80, method=2)
    return images.create_data_uri("image/webp", webp) if len(webp) < len(content) else uri


def create_font_face(text: str) -> str:
    """Return a CSS font with just the Chinese characters of `text`, for readers whose machine has none."""
    if not (characters := set(CHINESE_CHARACTER.findall(text))):
        return ""
    with TTFont(FONT_PATH, fontNumber=FACE_INDEX, lazy=True) as font:
        subsetter = subset.Subsetter(subset.Options(layout_features=[], hinting=False, name_IDs=["*"]))
        subsetter.populate(text="".join(characters))
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(file := BytesIO())
    uri = images.create_data_uri("font/woff", file.getvalue())
    return f'@font-face {{font-family: "Report Chinese"; src: url({uri})}}'
