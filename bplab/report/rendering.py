"""A preprocessed notebook as HTML that fetches nothing, runs nothing and names no local directory."""

import re
import sys
import sysconfig
from pathlib import Path
from tempfile import gettempdir

from bs4 import BeautifulSoup
from jinja2 import Environment, PackageLoader
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

import bplab
from bplab.i18n import _
from bplab.report import images
from bplab.report.sources import Chapter
from bplab.utils.markdown import render_formula, render_markdown, sanitize_html

TEMPLATES = Environment(loader=PackageLoader("bplab.report"), autoescape=True)
TEMPLATES.globals["_"] = _

STYLER_CELL = re.compile(
    r'(<t[dh] [^>]*class="(?:data row|(?:col|row)_heading|index_name)[^>]*>)(.*?)(?=</t[dh]>)'
)
STYLER_RULE = re.compile(r"#T_[^{}<]*\{[^{}<(]*\}")  # a rule for one Styler's cells that loads no URL
# The XML of a Word file cannot hold these.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse_html(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


def render_chapter(chapter: Chapter, include_code: bool) -> str:
    """Return the HTML of a chapter's cells."""
    local_directories = _compile_directory_pattern(chapter)
    lexer = get_lexer_by_name("ipython3")
    html = TEMPLATES.get_template("cells.html.j2").render(
        cells=chapter.notebook.cells,
        include_code=include_code,
        render_code=lambda source: highlight(local_directories.sub("…", source), lexer, HtmlFormatter()),
        render_markdown=render_markdown,
        render_latex_output=render_latex_output,
        render_html_output=render_html_output,
        convert_output_image=images.convert_output_image,
    )
    soup = parse_html(CONTROL_CHARACTERS.sub("", html))
    for image in soup.find_all("img"):
        images.embed_image(image, chapter)
    for image in soup.find_all("img"):
        image["alt"] = local_directories.sub("…", str(image["alt"]))
    for text in soup.find_all(string=local_directories):
        text.replace_with(type(text)(local_directories.sub("…", text)))
    return str(soup)


def render_latex_output(source: str) -> str:
    """Render a text/latex output, such as SymPy's, which comes with or without its delimiters."""
    formula = re.fullmatch(r"\s*(?:\$+([^$]*)\$+|\\\[(.*)\\\])\s*", source, re.DOTALL)
    if not formula and "$" in source:
        return render_markdown(source)
    return render_formula((formula[1] or formula[2] or "") if formula else source, is_display=True)


def render_html_output(html: str) -> str:
    """Sanitize a text/html output. Of its style sheets, only the cell colors of a pandas Styler remain."""
    rules = "".join(STYLER_RULE.findall(html))
    # Unlike a DataFrame, a Styler does not escape its cells. Only sub, sup and br count as markup there.
    html = STYLER_CELL.sub(lambda cell: cell[1] + re.sub(r"<(?!/?su[bp]>|br\b)", "&lt;", cell[2]), html)
    return (f"<style>{rules}</style>" if rules else "") + sanitize_html(html)


def _compile_directory_pattern(chapter: Chapter) -> re.Pattern[str]:
    """Match this machine's directories, with either kind of slash, longest first."""
    paths = [chapter.path.absolute().parent, Path(bplab.__file__).parents[1], Path.home(), Path.cwd()]
    paths += map(Path, [sysconfig.get_path("purelib"), sys.prefix, sys.base_prefix, gettempdir()])
    names = {
        str(variant) for path in paths for variant in (path, path.resolve()) if variant.parent != variant
    }
    patterns = [
        r"[/\\]{1,2}".join(map(re.escape, re.split(r"[/\\]", name)))
        for name in sorted(names, key=len, reverse=True)
    ]
    return re.compile(
        rf"(?<![\w./\\])(?:file:/*)?(?:{'|'.join(patterns)})(?![\w-])", re.IGNORECASE | re.ASCII
    )
