"""Rewriting of the TeX that MathJax accepts into the subset that pandoc converts."""

import re

from bs4 import BeautifulSoup, Tag

OUTER_ENVIRONMENT = re.compile(r"\\(?:begin|end)\{(?:equation|align|gather|eqnarray|multline)\*?\}")
TAG = re.compile(r"\\tag(\*?)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")
LABEL = re.compile(r"\\label\s*\{(.*?)\}")
FONT_SWITCHES = {rf"\{name}": rf"\math{name}" for name in ("rm", "bf", "it", "cal", "sf", "tt")}
COLOR_OR_SIZE = re.compile(r"\\color\s*\{#?\w+\}|\\(?:(?i:large|huge)|small|tiny|normalsize|big[lr]?)\b")
LEFT_BRACED_ROWS = re.compile(r"(?s)\\left\s*\\{\s*\\begin{(?:array}{)?\w+}(.*?)\\end{\w+}\s*\\right\s*\.")
UNDELIMITED_ROWS = re.compile(r"(?s)\\begin{(cases|array|matrix)}.*?\\end")


def convert_formulas(soup: BeautifulSoup) -> None:
    """Rewrite each formula as a <script> for pandoc, in a block with its number if it has one."""
    formulas = [(tag, _split_at_numbers(tag.get_text()[2:-2])) for tag in soup.select(".math")]
    equations = [equation for _tag, parts in formulas for equation in parts]
    numbers = {label: number for tex, number in equations if number for label in LABEL.findall(tex)}
    for tag, parts in formulas:
        script_type = "math/tex; mode=display" if "display" in tag["class"] else "math/tex"
        for tex, number in parts:
            for label, text in numbers.items():
                tex = tex.replace(rf"\eqref{{{label}}}", rf"\text{{{text}}}")
                tex = tex.replace(rf"\ref{{{label}}}", rf"\text{{{text.strip('()')}}}")
            script = soup.new_tag("script", type=script_type, string=normalize_tex(tex))
            tag.insert_before(script)
            if number:
                script.wrap(soup.new_tag("div", id="equation"))
                script.insert_after(paragraph := soup.new_tag("p", string=number))
                wrap_in_style(paragraph, "Equation Number", soup)
        tag.decompose()


def wrap_in_style(paragraph: Tag, style: str, soup: BeautifulSoup) -> Tag:
    """Wrap `paragraph` in a <div> that has `style` in Word, and the matching label in Typst."""
    label = style.lower().replace(" ", "-")
    return paragraph.wrap(soup.new_tag("div", attrs={"custom-style": style, "id": label}))


def normalize_tex(tex: str) -> str:
    r"""Replace common TeX that pandoc rejects: \label, \color, \Large, \over, {\rm d} and a bare \\."""
    tex = _rewrite_groups(COLOR_OR_SIZE.sub("", LABEL.sub("", OUTER_ENVIRONMENT.sub("", tex))))
    top_level = re.sub(r"(?s)\\begin\{(.+?)\}.*?\\end\{\1\}|\\substack.*|\\&", "", tex)
    if "&" in top_level or r"\\" in top_level:
        environment = "aligned" if "&" in top_level else "gathered"
        tex = rf"\begin{{{environment}}}{tex}\end{{{environment}}}"
    # In Typst, only `cases` stretches a lone brace, and columns without delimiters have no gap between them.
    tex = LEFT_BRACED_ROWS.sub(r"\\begin{cases}\1\\end{cases}", tex)
    tex = UNDELIMITED_ROWS.sub(lambda rows: re.sub(r"&(?!\s*=)", r"&\\quad ", rows[0]), tex)
    tex = re.sub(r"(&(?:(?!\\\\)[^&])*&)", r"\1\\qquad ", tex) if "{aligned}" in tex else tex
    return tex.replace("<", "< ").strip()  # so that no tag starts inside the <script>


def _split_at_numbers(tex: str) -> list[tuple[str, str]]:
    r"""Return (TeX, number) pairs. A formula with several \tag commands is split after each tagged row."""
    parts = re.findall(r"(?s)(.*?\\tag.*?|.+)(?:\\\\|\Z)", tex) if len(TAG.findall(tex)) > 1 else [tex]
    numbers = [[text if star else f"({text})" for star, text in TAG.findall(part)] for part in parts]
    return [(TAG.sub("", part), "".join(number)) for part, number in zip(parts, numbers, strict=True)]


def _rewrite_groups(tex: str) -> str:
    r"""Replace the commands that act on their whole group of braces by those that take arguments."""

    def join_group(tokens: list[str]) -> str:
        for index, token in enumerate(tokens):
            if token == r"\over":
                return rf"\frac{{{join_group(tokens[:index])}}}{{{join_group(tokens[index + 1 :])}}}"
            if token in FONT_SWITCHES and r"\over" not in tokens:
                return f"{''.join(tokens[:index])}{FONT_SWITCHES[token]}{{{join_group(tokens[index + 1 :])}}}"
        return "".join(tokens)

    groups: list[list[str]] = [[]]
    for token in re.findall(r"(?s)\\[a-zA-Z]+|\\?.", tex):
        if token == "{":
            groups.append([])
        elif token == "}" and len(groups) > 1:
            groups[-2].append(f"{{{join_group(groups.pop())}}}")
        else:
            groups[-1].append(token)
    return "{".join(map(join_group, groups))
