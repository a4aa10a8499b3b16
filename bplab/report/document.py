"""The structure that all formats share: numbered sections, figures and tables, and internal links."""

import platform
import re
from collections import Counter
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from bs4 import Tag

from bplab.i18n import _
from bplab.report.extension import strip_tex
from bplab.report.rendering import parse_html, render_chapter
from bplab.report.sources import COVER_FIELDS, Chapter
from bplab.utils.text import CONTROL_CHARACTERS

LIBRARIES = ["bplab", "NumPy", "Numba", "pandas", "Matplotlib", "SymPy", "nbconvert"]
HEADINGS = ", ".join(f".text h{level}" for level in range(1, 7))
CAPTION_LABEL = re.compile(r"(?:(?P<figure>Figure|图)|(?P<table>Table|表)) ?\d*[.:：。]?")
TYPED_NUMBER = re.compile(r"\W*(\d|第?[一二三四五六七八九十]+[\W章节部]|[IVX]+\.)")


class ReportDocument:
    """The chapters as one HTML tree, with what goes before and after them.

    Attributes
    ----------
    body : BeautifulSoup
        A <section> for each chapter. Headings start at <h2>.
    title, subtitle : str
        HTML. A single notebook's own title is one of the two.
    details : dict
        The cover's fields and the date, by their labels.
    notes : list of str
        Messages for the author. A writer may add to them.
    """

    def __init__(self, chapters: list[Chapter], title: str | None, cover: dict[str, Any], include_code: bool):
        self.body = parse_html("")
        self.body.extend([render_chapter(chapter, include_code) for chapter in chapters])
        self.contents: list[tuple[int, str, str, str]] = []  # each entry's depth, number, HTML and id
        self.notes: list[str] = []
        self._notebook_title = ""
        self._targets: dict[tuple[str, str], str] = {}  # (notebook name, anchor in it): id in the report
        sections = list(zip(chapters, self.body.find_all("section", recursive=False), strict=True))
        for number, (chapter, section) in enumerate(sections, 1):
            self._assign_ids(section, chapter.path.name, number)
            self._number_headings(section, [number] if chapters[1:] else [])
            self._attach_captions(section)
        for chapter, section in sections:
            self._resolve_links(section, chapter.path.name)
        self._number_figures()
        for table in self.body.select("table:not(table *)"):
            _merge_index_name_row(table)
            table.wrap(self.body.new_tag("div", attrs={"class": "wide"}))

        titles = [escape(_clean_argument(title)), self._notebook_title]
        self.title, self.subtitle = (*filter(None, titles), "", "")[:2]
        self.title = self.title or escape(_("Backpropagation: a lab report"))
        self.plain_title = strip_tex(parse_html(self.title).get_text())
        self.details = _collect_details(chapters, cover)

    def note_unconverted_formula(self, tex: str) -> None:
        note = _("the formula {formula} could not be converted, so it is shown as typed.")
        self.notes.append(note.format(formula=" ".join(tex.split())[:60]))

    def format_versions(self) -> str:
        versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in LIBRARIES)]
        sentence = _("Each notebook was run afresh for this report, with {versions}.")
        return sentence.format(versions=", ".join(versions))

    def _assign_ids(self, section: Tag, name: str, number: int) -> None:
        """Give headings and anchors unique ids, since every notebook may have a "Results"."""
        first_heading = section.select_one(HEADINGS)
        if first_heading is None or first_heading.name != "h1":
            title = escape(PurePath(name).stem)
            section.insert(0, parse_html(f'<div class="cell text"><h1>{title}</h1></div>'))
        for index, tag in enumerate(section.select(f"{HEADINGS}, .text [id]:not(svg *), .text a[name]")):
            anchor = _create_slug(str(tag.get("id") or tag.attrs.pop("name", "") or tag.get_text()))
            tag["id"] = f"section-{number}-{index}"
            self._targets.setdefault((name, anchor), str(tag["id"]))
            self._targets.setdefault((name, ""), str(tag["id"]))

    def _number_headings(self, section: Tag, chapter_number: list[int]) -> None:
        """List and number the headings. Without a `chapter_number`, the first becomes the title."""
        title, *headings = section.select(HEADINGS)
        numbered = [(title, chapter_number)]
        levels, counters = sorted({tag.name for tag in headings}), [0] * 6
        for tag in headings:
            depth = min(levels.index(tag.name), len(numbered[-1][1]) - len(chapter_number))  # never "1.0.1"
            counters[depth:] = [counters[depth] + 1] + [0] * (5 - depth)
            numbered.append((tag, chapter_number + counters[: depth + 1]))
        for tag, numbers in numbered:
            if not numbers:
                self._notebook_title = tag.decode_contents()
                tag.name = "span"
                tag.clear()
                continue
            tag.name = f"h{min(len(numbers) + 1, 6)}"
            is_unnumbered = TYPED_NUMBER.match(tag.get_text()) or tag.has_attr("data-appendix")
            number = "" if is_unnumbered else ".".join(map(str, numbers))
            if len(numbers) <= 2:
                html = re.sub(r'</?a\b[^>]*>| id="[^"]*"', "", tag.decode_contents())
                self.contents.append((len(numbers), number, html, str(tag["id"])))
            if number and len(numbers) <= 3:
                tag.insert(0, self.body.new_tag("span", attrs={"class": "number"}, string=f"{number} "))

    def _attach_captions(self, section: Tag) -> None:
        """Make each DataFrame a <figure>, and each paragraph that starts with a bold label its caption."""
        for output in section.select('.output.html:has(table.dataframe, table[id^="T_"])'):
            output.wrap(self.body.new_tag("figure", attrs={"data-kind": "table"}))
        for label in section.select(".text > p > strong:first-child"):
            paragraph, match = label.parent, CAPTION_LABEL.fullmatch(label.get_text().strip())
            if not (match and paragraph) or label.previous_sibling:
                continue
            if subject := _find_caption_subject(paragraph, "table" if match["table"] else "img"):
                figure = subject if subject.name == "figure" else subject.wrap(self.body.new_tag("figure"))
                label.decompose()
                paragraph.name = "figcaption"
                figure["data-kind"] = str(match.lastgroup)
                figure.append(paragraph)

    def _number_figures(self) -> None:
        """Label each figure and table. A caption and a figure's alt text each stand in for the other."""
        labels = {"figure": _("Figure {number}."), "table": _("Table {number}.")}
        counts = Counter[str]()
        for figure in self.body.select("figure[data-kind]"):
            counts[kind := str(figure["data-kind"])] += 1
            caption, image = figure.figcaption, figure.img
            if caption is None:
                caption = self.body.new_tag("figcaption", string=str(image["alt"]) if image else "")
                figure.append(caption)
            elif image:
                image["alt"] = f"{strip_tex(caption.get_text()).strip()} {image['alt']}".strip()
            caption.insert(0, self.body.new_tag("strong", string=labels[kind].format(number=counts[kind])))
            caption.insert(1, " ")

    def _resolve_links(self, section: Tag, name: str) -> None:
        """Point a link to a notebook of the report at its section. A link to any other file becomes text."""
        for link in section.select("a[href]"):
            if not re.match("https?://|//|mailto:", url := str(link["href"]), re.IGNORECASE):
                file, _separator, anchor = map(unquote, url.partition("#"))
                file = PurePath(file).name or name
                if target := self._targets.get((file, _create_slug(anchor))) or self._targets.get((file, "")):
                    link["href"] = f"#{target}"
                else:
                    link.unwrap()


def _collect_details(chapters: list[Chapter], cover: dict[str, Any]) -> dict[str, str]:
    details = {}
    for name, (_variable, label) in COVER_FIELDS.items():
        values = [cover.get(name), *(chapter.cover.get(name) for chapter in chapters)]
        if value := next(filter(None, values), None):
            details[_(label)] = _clean_argument(value)
    for chapter in chapters:
        if chapter.cover.get("student_id") == "":
            chapter.notes.append(_("student_id is empty: fill it in at the top of the notebook."))
    return details | {_("Date"): date.today().isoformat()}


def _find_caption_subject(caption: Tag, tag_name: str) -> Tag | None:
    """Return the image or table above `caption` in its cell, or else the last one in the previous cell."""
    if previous := caption.find_previous_sibling():
        return previous if previous.name == tag_name or previous.find(tag_name) else None
    cell = caption.parent and caption.parent.find_previous_sibling()
    outputs = [tag for tag in cell.select(":scope > :not(details)") if not tag.figcaption] if cell else []
    candidates = [tag for tag in outputs if tag.name == tag_name or tag.find(tag_name)]
    candidates = candidates or [tag for tag in outputs if "html" in tag.get_attribute_list("class")]
    return candidates[-1] if candidates else None


def _merge_index_name_row(table: Tag) -> None:
    """Move the names of a DataFrame's index from their own header row into the empty corner above."""
    rows = [row.select("th") for row in table.select("thead > tr")]
    if len(rows) < 2 or len(rows[-2]) != len(rows[-1]):
        return
    pairs = list(zip(*rows[-2:], strict=True))
    if not any(title.text.strip() and name.text.strip() for title, name in pairs):
        for title, name in pairs:
            title.extend(list(name.children))
        table.select("thead > tr")[-1].decompose()


def _clean_argument(text: str | None) -> str:
    """Return a command-line argument as printable text. In an ASCII locale it arrives as escaped bytes."""
    return CONTROL_CHARACTERS.sub("", (text or "").encode(errors="surrogateescape").decode(errors="replace"))


def _create_slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))
