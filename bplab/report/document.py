"""The structure that all formats share: numbered sections, figures and tables, and internal links."""

import platform
import re
from collections import Counter
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import unquote

from bs4 import Tag

from bplab.i18n import _
from bplab.report.rendering import CONTROL_CHARACTERS, parse_html
from bplab.report.sources import Chapter

LIBRARIES = ["bplab", "NumPy", "Numba", "pandas", "Matplotlib", "SymPy", "nbconvert"]
HEADINGS = ", ".join(f".text h{level}" for level in range(1, 7))
CAPTION_LABEL = re.compile(r"(?:(?P<figure>Figure|图)|(?P<table>Table|表)) ?\d*[.:：。]?")
TYPED_NUMBER = re.compile(r"\W*(\d|第?[一二三四五六七八九十]+[\W章节部]|[IVX]+\.)")
TEX_DELIMITERS = re.compile(r"\\[][()]?|[{}]")


class ContentsEntry(NamedTuple):
    depth: int
    number: str
    html: str
    id: str


class ReportDocument:
    """The chapters as one HTML tree, with what goes before and after them.

    Attributes
    ----------
    body : BeautifulSoup
        A <section> for each chapter. Headings start at <h2>.
    title, subtitle : str
        HTML. A single notebook's own title is one of the two.
    details : dict
        The author, student id and date, by their labels.
    notes : list of str
        Messages for the author. A writer may add to them.
    """

    def __init__(
        self, chapters: list[Chapter], title: str | None, author: str | None, student_id: str | None
    ):
        self.body = parse_html("".join(f"<section>{chapter.html}</section>" for chapter in chapters))
        self.contents: list[ContentsEntry] = []
        self.notes: list[str] = []
        self._notebook_title = ""
        self._targets: dict[tuple[str, str], str] = {}  # (notebook name, anchor in it): id in the report
        sections = list(zip(chapters, self.body.find_all("section", recursive=False), strict=True))
        for number, (chapter, section) in enumerate(sections, 1):
            self._assign_ids(section, chapter.name, number)
            self._number_headings(section, [number] if chapters[1:] else [])
            self._attach_captions(section)
        for chapter, section in sections:
            self._resolve_links(section, chapter.name)
        self._number_figures()
        for table in self.body.select("table:not(table *)"):
            _merge_index_name_row(table)
            table.wrap(self.body.new_tag("div", attrs={"class": "wide"}))

        titles = [escape(_clean_argument(title)), self._notebook_title]
        self.title, self.subtitle = (*filter(None, titles), "", "")[:2]
        self.title = self.title or escape(_("Backpropagation: a lab report"))
        self.details = self._collect_details(chapters, author, student_id)

    @property
    def plain_title(self) -> str:
        return TEX_DELIMITERS.sub("", parse_html(self.title).get_text())

    def format_versions(self) -> str:
        versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in LIBRARIES)]
        return _("Each notebook was run afresh for this report, with {versions}.").format(
            versions=", ".join(versions)
        )

    def _collect_details(
        self, chapters: list[Chapter], author: str | None, student_id: str | None
    ) -> dict[str, str]:
        for chapter in chapters:
            author = author or chapter.variables.get("student_name")
            student_id = student_id or chapter.variables.get("student_id")
            if chapter.variables.get("student_id") == "":
                chapter.notes.append(_("student_id is empty: fill it in at the top of the notebook."))
        details = {_("Author"): author, _("Student id"): student_id, _("Date"): date.today().isoformat()}
        return {label: _clean_argument(value) for label, value in details.items() if value}

    def _assign_ids(self, section: Tag, name: str, number: int) -> None:
        """Give headings and anchors unique ids, since every notebook may have a "Results"."""
        first_heading = section.select_one(HEADINGS)
        if first_heading is None or first_heading.name != "h1":
            section.insert(
                0, parse_html(f'<div class="cell text"><h1>{escape(PurePath(name).stem)}</h1></div>')
            )
        for index, tag in enumerate(section.select(f"{HEADINGS}, .text [id]:not(svg *), .text a[name]")):
            anchor = _slugify(str(tag.get("id") or tag.attrs.pop("name", "") or tag.get_text()))
            tag["id"] = f"section-{number}-{index}"
            self._targets.setdefault((name, anchor), str(tag["id"]))
            self._targets.setdefault((name, ""), str(tag["id"]))

    def _number_headings(self, section: Tag, chapter_number: list[int]) -> None:
        """Number the headings and list them. Without a `chapter_number`, the first becomes the title."""
        title, *headings = section.select(HEADINGS)
        numbered = [(title, chapter_number)]
        levels, counters = sorted({tag.name for tag in headings}), [0] * 6
        for tag in headings:
            depth = min(levels.index(tag.name), len(numbered[-1][1]) - len(chapter_number))  # never "1.0.1"
            counters[depth:] = [counters[depth] + 1] + [0] * (5 - depth)
            numbered.append((tag, chapter_number + counters[: depth + 1]))
        for tag, numbers in numbered:
            if not numbers:
                self._notebook_title, tag.name = tag.decode_contents(), "span"
                tag.clear()
                continue
            tag.name, number = f"h{min(len(numbers) + 1, 6)}", ".".join(map(str, numbers))
            if TYPED_NUMBER.match(tag.get_text()):
                number = ""
            if len(numbers) <= 2:
                html = re.sub(r'</?a\b[^>]*>| id="[^"]*"', "", tag.decode_contents())
                self.contents.append(ContentsEntry(len(numbers), number, html, str(tag["id"])))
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
                paragraph.name, figure["data-kind"] = "figcaption", str(match.lastgroup)
                figure.append(paragraph)

    def _number_figures(self) -> None:
        """Label each figure and table. A caption and a figure's alt text each stand in for the other."""
        labels, counts = {"figure": _("Figure {number}."), "table": _("Table {number}.")}, Counter[str]()
        for figure in self.body.select("figure[data-kind]"):
            counts[kind := str(figure["data-kind"])] += 1
            caption, image = figure.figcaption, figure.img
            if caption is None:
                caption = self.body.new_tag("figcaption", string=str(image["alt"]) if image else "")
                figure.append(caption)
            elif image:
                sentence = re.split(r"(?<=\.) |(?<=。)", TEX_DELIMITERS.sub("", caption.get_text()).strip())[
                    0
                ]
                image["alt"] = f"{sentence} {image['alt']}".strip()
            caption.insert(0, self.body.new_tag("strong", string=labels[kind].format(number=counts[kind])))
            caption.insert(1, " ")
        for image in self.body.select('img[alt=""]'):
            heading = image.find_previous(re.compile("^h[2-6]$"))
            image["alt"] = (
                _("An image in {name}").format(name=heading.get_text()) if heading else _("An image")
            )

    def _resolve_links(self, section: Tag, name: str) -> None:
        """Point a link to a notebook of the report at its section. A link to any other file becomes text."""
        for link in section.select("a[href]"):
            if not re.match("https?://|//|mailto:", url := str(link["href"]), re.IGNORECASE):
                file, _separator, anchor = map(unquote, url.partition("#"))
                file = PurePath(file).name or name
                if target := self._targets.get((file, _slugify(anchor))) or self._targets.get((file, "")):
                    link["href"] = f"#{target}"
                else:
                    link.unwrap()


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
    if len(rows := table.select("thead > tr")) < 2:
        return
    titles, names = rows[-2].select("th"), rows[-1].select("th")
    if not names or names[-1].text.strip():
        return
    names_by_column = {column: name for column, name in enumerate(names) if name.text.strip()}
    for name in names_by_column.values():
        name["class"] = "index_name"
    if len(titles) == len(names) and not any(titles[column].text.strip() for column in names_by_column):
        for column, name in names_by_column.items():
            titles[column].replace_with(name)
        rows[-1].decompose()


def _clean_argument(text: str | None) -> str:
    """Return a command-line argument as printable text. In an ASCII locale it arrives as escaped bytes."""
    return CONTROL_CHARACTERS.sub("", (text or "").encode(errors="surrogateescape").decode(errors="replace"))


def _slugify(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))
