"""A notebook's Markdown and HTML as sanitized HTML, with each formula marked for MathJax.

A formula becomes `<span class="math">\\(...\\)</span>`, or `<span class="math display">\\[...\\]</span>`.
Only those are typeset, so "$x$" in a name or a DataFrame stays text.
"""

import re
import string
from collections.abc import Mapping
from html import escape
from urllib.parse import unquote

import nh3
from mistune import InlineParser, InlineState
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath, MathInlineParser

Attachments = Mapping[str, Mapping[str, str]]  # file name: {MIME type: base64}

SVG_TAGS = {"svg", "g", "path", "line", "polyline", "polygon", "rect", "circle", "ellipse", "text", "tspan"}
TAGS = nh3.ALLOWED_TAGS | SVG_TAGS | {"font", "tfoot"}
ATTRIBUTES = {"class", "id", "style", "title", "align", "valign", "width", "height", "color", "size", "open"}
SVG_ATTRIBUTES = {
    *("viewBox", "d", "points", "transform", "x", "y", "dx", "dy", "x1", "y1", "x2", "y2", "cx", "cy", "r"),
    *("rx", "ry", "fill", "opacity", "stroke", "stroke-width", "stroke-dasharray"),
    *("font-size", "text-anchor"),
}
CSS_PROPERTIES = {
    *("color", "background-color", "font-size", "font-style", "font-weight", "text-align", "text-decoration"),
    *("width", "max-width", "height", "zoom", "margin", "padding", "border", "vertical-align", "white-space"),
    *("display", "flex", "flex-wrap", "flex-direction", "gap", "align-items"),
    *("fill", "stroke", "stroke-width"),
}
URL_SCHEMES = {"http", "https", "mailto", "data", "attachment", "file", *string.ascii_lowercase}  # C: too

# CommonMark does not close "**结论：**步长": it has punctuation inside the asterisks and a letter outside.
_STRONG = r"(?<!\*)\*\*(?![\s*])(?P<strong_text>(?:`[^`]*`|(?!\*\*)[^`])+)(?<![\s*])\*\*(?!\*)"
# In real markup each attribute has a value, unlike in "a<b and c>d".
_MARKUP = re.compile(
    rf"""<!--|</?(?:{"|".join(TAGS)})(?:\s+(?:open|[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]+)))*\s*/?>""",
    re.IGNORECASE,
)


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return render_formula(body, is_display=False)

    def block_math(self, body: str) -> str:
        return render_formula(body, is_display=True)

    def latex_environment(self, name: str, body: str) -> str:
        return render_formula(rf"\begin{{{name}}}{body}\end{{{name}}}", is_display=True)

    def task_list_item(self, text: str, checked: bool) -> str:
        return self.list_item(re.sub("^(<p>)?", r"\1☑ " if checked else r"\1☐ ", text))

    def inline_html(self, html: str) -> str:
        return html if _MARKUP.match(html) else escape(html)

    def block_html(self, html: str) -> str:
        """Find formulas inside an HTML block too, as JupyterLab does in `<center>$x$</center>`."""
        return self(MathInlineParser()(html, {}), None) if "$" in html else html  # type: ignore[arg-type]

    def _embed_image_or_attachment(self, src: str) -> str:
        return src  # `sanitize_html` does it, for <img> tags too


def render_markdown(source: str, attachments: Attachments | None = None) -> str:
    """Return a Markdown cell as sanitized HTML, with its `attachments` embedded."""
    parser = MarkdownWithMath(_Renderer(escape=False, exclude_anchor_links=True))
    parser.inline.register("paired_strong", _STRONG, _parse_strong, before="emphasis")
    return sanitize_html(parser.render(_protect_table_formulas(source)), attachments)


def render_formula(tex: str, is_display: bool) -> str:
    css_class, left, right = ("math display", r"\[", r"\]") if is_display else ("math", r"\(", r"\)")
    return f'<span class="{css_class}">{left}{escape(tex, quote=False)}{right}</span>'


def sanitize_html(html: str, attachments: Attachments | None = None) -> str:
    """Return `html` with balanced tags, and without scripts, style sheets, frames or forms."""

    def filter_attribute(tag: str, name: str, value: str) -> str | None:
        if name == "href" and value.lower().lstrip().startswith("data:"):
            return None
        if name == "src" and value.startswith("attachment:"):
            key, bundles = value.removeprefix("attachment:"), attachments or {}
            for mime_type, content in (bundles.get(key) or bundles.get(unquote(key)) or {}).items():
                return f"data:{mime_type};base64,{''.join(content)}"
        return value

    return nh3.clean(
        html,
        tags=TAGS,
        attributes=nh3.ALLOWED_ATTRIBUTES
        | dict.fromkeys(SVG_TAGS, SVG_ATTRIBUTES)
        | {"*": ATTRIBUTES, "a": {"href", "name"}},
        attribute_filter=filter_attribute,
        filter_style_properties=CSS_PROPERTIES,
        url_schemes=URL_SCHEMES,
    )


def _parse_strong(parser: InlineParser, match: re.Match[str], state: InlineState) -> int:
    state.append_token({"type": "strong", "children": parser(match["strong_text"], state.env)})
    return match.end()


def _protect_table_formulas(source: str) -> str:
    """Spell out the bars of a formula in a table row, such as $|x|$, so that they do not end the cell."""

    def replace_bars(formula: re.Match[str]) -> str:
        return formula[0].replace(r"\|", r"\Vert ").replace("|", r"\vert ")

    inline_formula = re.compile(MathInlineParser.INLINE_MATH_TEX)
    return re.sub(r"(?m)^\|.*", lambda row: inline_formula.sub(replace_bars, row[0]), source)
