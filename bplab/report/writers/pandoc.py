"""What Word and PDF share: the report as the HTML that pandoc reads, and calls of pandoc and Typst."""

import json
import re
import subprocess
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
import typst
from bs4 import BeautifulSoup, Tag
from noto_cjk_sans_otc import FONT_PATH
from PIL import Image
from pypandoc import get_pandoc_path

from bplab.i18n import _
from bplab.report.document import ReportDocument
from bplab.report.extension import FIGURE_DPI, MAX_IMAGE_HEIGHT_CM, TEXT_WIDTH_CM
from bplab.report.images import SVG_TYPE, create_data_uri
from bplab.report.rendering import TEMPLATES, parse_html
from bplab.report.writers.formulas import convert_formulas, wrap_in_style
from bplab.report.writers.tables import fit_table

TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"
EMOJI_DIRECTORY = Path(__file__).parents[2] / "static" / "noto-emoji"
FONT_DIRECTORIES = [Path(str(FONT_PATH)).parent, Path(mpl.get_data_path(), "fonts", "ttf"), EMOJI_DIRECTORY]
SVG_PAGE = b"#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg))"
SVG_PIXEL_RATIO = 2
PIXELS_PER_CM = FIGURE_DPI / 2.54
INDENT_CM = 1.3  # at most, of one level of a list or quotation
IMAGE_SIZE = re.compile(r"(?<![\w-])(width|zoom) ?: ?([1-9]\d*)(%?)")


def prepare_html(report: ReportDocument, include_contents: bool) -> BeautifulSoup:
    """Return the cover and the chapters, sized for the page."""
    html = TEMPLATES.get_template("paged.html.j2").render(report=report, include_contents=include_contents)
    soup = parse_html(html)
    for tag in soup.select("style, .code > summary, col"):
        tag.decompose()
    for heading in soup.select(".output :is(h1, h2, h3, h4, h5, h6)"):  # not sections of the report
        heading.name = "strong"
        heading.wrap(soup.new_tag("p"))
    for block in soup.select("pre"):
        is_python = block.find_parent("details", class_="code") or block.select_one("span.k, span.kn")
        block.attrs = {"class": "python"} if is_python else {}
        block.string = block.get_text().rstrip()
        block.contents[0].wrap(soup.new_tag("code"))
    for image in soup.select("img, svg:not(svg *)"):
        try:
            _fit_image(image)
        except typst.TypstError:
            report.notes.append(_("an SVG image is invalid, so it was omitted."))
            image.decompose()
    for anchor in soup.select("section [id]:not(h2, h3, h4, h5, h6)"):
        del anchor["id"]  # in Typst, an empty anchor would relabel the block before it
    for link in soup.select('a[href^="#"]'):
        if not soup.find(id=str(link["href"])[1:]):
            link.unwrap()
    for figure in soup.select("figure[data-kind]"):
        _convert_figure(figure, soup)
    for table in soup.select("table:has(td):not(:has(table))"):
        fit_table(table, soup)
    for container in soup.select(
        "section, details, colgroup, span:empty, a:not([href]), div:not([custom-style])"
    ):
        container.unwrap()
    convert_formulas(soup)
    return soup


def run_pandoc(html: str, arguments: list[str], directory: str, report: ReportDocument) -> bytes:
    """Return `html` converted in `directory`, and add a note to `report` on each formula that stays TeX."""
    options = ["--from=html", "--shift-heading-level-by=-1", "--wrap=none", "--log=log.json", "--output=-"]
    command = [get_pandoc_path(), *options, *arguments]
    result = subprocess.run(command, input=html.encode(), cwd=directory, capture_output=True)
    if result.returncode:
        raise OSError(_("pandoc failed: {error}").format(error=result.stderr.decode(errors="replace")))
    for entry in json.loads(Path(directory, "log.json").read_bytes()):
        if entry["type"] == "CouldNotConvertTeXMath":
            report.note_unconverted_formula(entry["contents"])
    return result.stdout


def compile_typst(source: Any, inputs: dict[str, str], **options: Any) -> Any:
    """Compile the Typst file at a path, or given as bytes, with the bundled fonts alone."""
    font_paths = list(map(str, FONT_DIRECTORIES))
    return typst.compile(
        source, font_paths=font_paths, ignore_system_fonts=True, sys_inputs=inputs, **options
    )


def _fit_image(tag: Tag) -> None:
    """Give an <img> or <svg> a width that fits its place. SVG becomes PNG, which every Word version shows."""
    if tag.name == "svg":
        tag["xmlns"] = "http://www.w3.org/2000/svg"
        tag["src"] = create_data_uri(SVG_TYPE, str(tag).replace("viewbox=", "viewBox=").encode())
        tag.name = "img"
        tag.clear()
    content = b64decode(str(tag["src"]).partition(",")[2])
    if is_svg := SVG_TYPE in tag["src"]:
        inputs = {"svg": content.decode(errors="replace")}
        content = compile_typst(SVG_PAGE, inputs, format="png", ppi=SVG_PIXEL_RATIO * 96)
        tag["src"] = create_data_uri("image/png", content)
    image = Image.open(BytesIO(content))
    width = image.width / PIXELS_PER_CM / (SVG_PIXEL_RATIO if is_svg else 1)
    max_width = TEXT_WIDTH_CM - INDENT_CM * len(tag.find_parents(["li", "blockquote", "table"]))
    if row := tag.find_parent("tr"):
        max_width /= len(row.select("td, th"))
    if size := IMAGE_SIZE.search(f"{tag.get('style')}; width: {tag.get('width')}"):
        full_width = width if size[1] == "zoom" else max_width
        width = int(size[2]) / 100 * full_width if size[3] else int(size[2]) / PIXELS_PER_CM
    width = min(width, max_width, MAX_IMAGE_HEIGHT_CM * image.width / image.height)
    tag.attrs = {"src": tag["src"], "alt": tag.get("alt") or "", "width": f"{width:.2f}cm"}


def _convert_figure(figure: Tag, soup: BeautifulSoup) -> None:
    """Rewrite a figure as styled blocks: a table's caption goes above it, and an image's below."""
    caption = figure.find_all("figcaption")[-1]
    caption.name, figure.name = "p", "div"
    if figure["data-kind"] == "table":
        figure.insert(0, wrap_in_style(caption, "Table Caption", soup))
        return
    wrap_in_style(caption, "Image Caption", soup)
    for paragraph in figure.select("p:has(img):not(table *), :scope > img, .bplab-explorer > img"):
        paragraph = paragraph if paragraph.name == "p" else paragraph.wrap(soup.new_tag("p"))
        wrap_in_style(paragraph, "Captioned Figure", soup)
