"""An executed notebook as HTML that fetches nothing and runs nothing."""

import re

from bs4 import BeautifulSoup
from jinja2 import Environment, PackageLoader
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from bplab.i18n import _
from bplab.report import images
from bplab.report.outputs import convert_outputs
from bplab.report.sources import Chapter
from bplab.utils.markdown import render_formula, render_markdown, sanitize_html
from bplab.utils.text import CONTROL_CHARACTERS

TEMPLATES = Environment(loader=PackageLoader("bplab.report"), autoescape=True)
TEMPLATES.globals["_"] = _

STYLER_CELL = re.compile(
    r'(?s)(<t[dh] [^>]*class="(?:data row|\w+_heading|index_name)[^>]*>)(.*?)(?=</t[dh]>)'
)
STYLER_RULE = re.compile(r"#T_[^{}<]*\{[^{}<(]*\}")  # a rule for one Styler's cells that loads no URL


def parse_html(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


def render_chapter(chapter: Chapter, include_code: bool) -> BeautifulSoup:
    """Return a <section> with a chapter's cells, and an appendix with the code of those tagged `appendix`."""
    html = TEMPLATES.get_template("cells.html.j2").render(
        cells=chapter.notebook.cells,
        include_code=include_code,
        list_outputs=lambda cell: convert_outputs(cell.outputs, chapter),
        render_code=lambda source: highlight(source, get_lexer_by_name("ipython3"), HtmlFormatter()),
        render_markdown=render_markdown,
        render_latex_output=render_latex_output,
        render_html_output=render_html_output,
    )
    soup = parse_html(CONTROL_CHARACTERS.sub("", html))
    for image in soup.find_all("img"):
        images.embed_image(image, chapter)
    return soup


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
