"""What Word and PDF share: the report as the HTML that pandoc reads, and calls of pandoc and Typst."""

import json
import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path
from typing import Literal, cast

import matplotlib as mpl
import typst
from bs4 import BeautifulSoup, Tag
from noto_cjk_sans_otc import FONT_PATH
from PIL import Image

from bplab.i18n import _
from bplab.report import images
from bplab.report.document import ReportDocument
from bplab.report.rendering import TEMPLATES, parse_html

TEXT_WIDTH_CM, MAX_IMAGE_HEIGHT_CM = 16.6, 20.0  # on A4 with margins of 2.2 cm
PIXELS_PER_CM = 110 / 2.54  # the lab's figures have 110 dots an inch
SVG_PIXEL_RATIO = 2
FONT_DIRECTORIES = [str(Path(str(FONT_PATH)).parent), str(Path(mpl.get_data_path(), "fonts", "ttf"))]
HEADING_TAGS = re.compile("^h[2-6]$")
ALIGNED_ROWS = re.compile(r"\\begin\{(aligned|align\*?|split)\}(.*?)\\end\{\1\}", re.DOTALL)
FORMULA_NUMBER = re.compile(r"\\tag(\*?)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")


def prepare_html(report: ReportDocument, directory: Path, include_contents: bool) -> BeautifulSoup:
    """Return the cover and the chapters. Their images are written to `directory`."""
    html = TEMPLATES.get_template("paged.html.j2").render(report=report, include_contents=include_contents)
    soup = parse_html(html)
    for tag in soup.select("style, summary:is(.code > *)"):
        tag.decompose()
    for heading in soup.select(".output :is(h1, h2, h3, h4, h5, h6)"):  # not sections of the report
        heading.name = "strong"
        heading.wrap(soup.new_tag("p"))
    for block in soup.select("pre"):
        _convert_code_block(block, soup)
    for formula in soup.select(".math"):
        _convert_formula(formula)
    for svg in soup.select("svg:not(svg *)"):
        svg["xmlns"] = "http://www.w3.org/2000/svg"
        uri = images.create_data_uri(images.SVG_TYPE, str(svg).replace("viewbox=", "viewBox=").encode())
        svg.replace_with(soup.new_tag("img", src=uri))
    for index, image in enumerate(soup.find_all("img")):
        try:
            _extract_image(image, directory / f"image-{index}")
        except typst.TypstError:
            report.notes.append(_("an SVG image is invalid, so it was omitted."))
            image.decompose()
    for figure in soup.select("figure[data-kind]"):
        _convert_figure(figure, soup)
    for cell in soup.select(".dataframe :is(td, th), [id^=T_] :is(td, th)"):
        cell["style"] = "text-align: center"
    for anchor in soup.select("section [id]:not(h2, h3, h4, h5, h6, [custom-style])"):
        del anchor["id"]  # in Typst, an empty anchor would relabel the block before it
        if anchor.name in ("span", "a") and not anchor.contents:
            anchor.decompose()
    heading_ids = {f"#{heading.get('id')}" for heading in soup.find_all(HEADING_TAGS)}
    for link in soup.select('a[href^="#"]'):
        if link["href"] not in heading_ids:
            link.unwrap()
    for container in soup.select("section, details, div:not([custom-style])"):
        container.unwrap()
    return soup


def run_pandoc(html: str, directory: Path, arguments: list[str]) -> tuple[bytes, list[str]]:
    """Convert `html` in `directory`. Return the result, and a note on each formula that stayed as TeX."""
    # The bundled program: pypandoc would prefer a newer one on the PATH, whose output Typst may reject.
    program = shutil.which("pandoc", path=str(files("pypandoc") / "files")) or "pandoc"
    options = ["--from=html", "--shift-heading-level-by=-1", "--wrap=none", "--log=log.json", "--output=-"]
    result = subprocess.run(
        [program, *options, *arguments], input=html.encode(), cwd=directory, capture_output=True
    )
    if result.returncode:
        raise OSError(
            _("pandoc failed: {error}").format(error=result.stderr.decode(errors="replace").strip())
        )
    log = json.loads((directory / "log.json").read_bytes())
    formulas = [entry["contents"] for entry in log if entry["type"] == "CouldNotConvertTeXMath"]
    return result.stdout, list(map(format_formula_note, formulas))


def compile_typst(source: Path, inputs: dict[str, str], output_format: Literal["pdf", "png"]) -> bytes:
    """Compile a Typst file with the bundled fonts alone."""
    compiler = typst.Compiler(
        str(source), font_paths=FONT_DIRECTORIES, ignore_system_fonts=True, sys_inputs=inputs
    )
    return cast(bytes, compiler.compile(format=output_format, ppi=SVG_PIXEL_RATIO * 96))


def format_formula_note(tex: str) -> str:
    note = _("the formula {formula} could not be converted, so it is shown as typed.")
    return note.format(formula=" ".join(tex.split())[:60])


def _convert_code_block(block: Tag, soup: BeautifulSoup) -> None:
    is_python = block.find_parent("details", class_="code") or block.select_one("span.k, span.kn")
    code = soup.new_tag("code", string=block.get_text().rstrip())
    block.clear()
    block.append(code)
    block.attrs = {"class": "python"} if is_python else {}


def _convert_formula(formula: Tag) -> None:
    """Rewrite a formula as the <script> that pandoc reads."""
    is_display = "display" in formula.get_attribute_list("class")
    formula.name, formula.attrs = "script", {"type": "math/tex; mode=display" if is_display else "math/tex"}
    tex = normalize_tex(formula.get_text()[2:-2])
    formula.string = tex.replace("<", "< ").strip()  # so that no tag can start inside the script


def normalize_tex(tex: str) -> str:
    r"""Replace common TeX that pandoc rejects: \tag, \color, {\rm d} and a bare \\."""
    tex = FORMULA_NUMBER.sub(lambda tag: rf"\qquad\text{{{tag[2] if tag[1] else f'({tag[2]})'}}}", tex)
    tex = re.sub(r"\\color\s*\{\w+\}", "", tex)
    tex = re.sub(r"\{\s*\\(rm|bf|it)\b", r"\\math\1{", tex)
    if r"\\" in re.sub(r"(?s)\\begin\{(.+?)\}.*?\\end\{\1\}|\\substack.*", "", tex):
        tex = rf"\begin{{gathered}}{tex}\end{{gathered}}"
    return ALIGNED_ROWS.sub(_separate_columns, tex)


def _separate_columns(environment: re.Match[str]) -> str:
    """Put LaTeX's space between the equations in each row of an `aligned` environment, which pandoc omits."""
    rows = [re.sub(r"(&[^&]*)&", r"\1&\\qquad ", row) for row in environment[2].split(r"\\")]
    return r"\begin{aligned}" + r"\\".join(rows) + r"\end{aligned}"


def _extract_image(tag: Tag, path: Path) -> None:
    """Write an image as PNG or JPEG, and size its tag to fit the page."""
    mime_type, content = images.read_data_uri(str(tag["src"]))
    pixel_ratio = 1
    if mime_type == images.SVG_TYPE:  # only recent versions of Word show SVG
        content, pixel_ratio = _rasterize_svg(content, path.parent), SVG_PIXEL_RATIO
    image = images.load_image(content)
    opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    suffix = "jpeg" if mime_type == "image/jpeg" else "png"
    path.with_suffix(f".{suffix}").write_bytes(images.encode_image(opaque, suffix, quality=90))
    width = image.width / pixel_ratio / PIXELS_PER_CM
    if size := re.fullmatch(r"([1-9]\d*)(px|%)?", str(tag.get("width"))):
        width = int(size[1]) * (TEXT_WIDTH_CM / 100 if size[2] == "%" else 1 / PIXELS_PER_CM)
    width = min(width, TEXT_WIDTH_CM, MAX_IMAGE_HEIGHT_CM * image.width / image.height)
    tag.attrs = {"src": f"{path.name}.{suffix}", "alt": tag.get("alt") or "", "width": f"{width:.2f}cm"}


def _rasterize_svg(content: bytes, directory: Path) -> bytes:
    (directory / "image.svg").write_bytes(content)
    source = directory / "image.typ"
    source.write_bytes(b'#set page(width: auto, height: auto, margin: 0pt)\n#image("image.svg")')
    return compile_typst(source, {}, "png")


def _convert_figure(figure: Tag, soup: BeautifulSoup) -> None:
    """Rewrite a figure as styled blocks: a table's caption goes above it, and an image's below."""
    caption = figure.find_all("figcaption")[-1]
    is_table = figure["data-kind"] == "table"
    caption.name, figure.name, figure.attrs = "p", "div", {}
    caption = caption.wrap(_create_styled_block(soup, "Table Caption" if is_table else "Image Caption"))
    if is_table:
        figure.insert(0, caption)
    for image in figure.select("img:not(table *)"):
        paragraph = image.find_parent("p") or image.wrap(soup.new_tag("p"))
        if not paragraph.find_parent(attrs={"custom-style": True}):
            paragraph.wrap(_create_styled_block(soup, "Captioned Figure"))


def _create_styled_block(soup: BeautifulSoup, style: str) -> Tag:
    """Return a <div> that has `style` in Word, and the matching label in Typst."""
    return soup.new_tag("div", attrs={"custom-style": style, "id": style.lower().replace(" ", "-")})
