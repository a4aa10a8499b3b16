"""The report as a Word file: pandoc writes the content, and python-docx sets the pages and styles."""

import re
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import docx
from docx.document import Document
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Cm, Pt, RGBColor
from docx.table import Table
from wcwidth import wcswidth

from bplab.i18n import get_language
from bplab.report.document import ReportDocument
from bplab.report.writers import BINARY_SIGNATURE
from bplab.report.writers.pandoc import ALIGNED_ROWS, TEXT_WIDTH_CM, prepare_html, run_pandoc

SERIF, SANS, MONOSPACE = ("Times New Roman", "SimSun"), ("Arial", "SimHei"), ("Consolas", "SimSun")
# Style name: (Latin and Chinese font, size, space before, space after), in points.
PARAGRAPH_STYLES = {
    "Normal": (SERIF, 11, 0, 0),
    "Body Text": (SERIF, 11, 6, 6),
    "Title": (SANS, 24, 170, 12),
    "Subtitle": (SANS, 15, 0, 12),
    "Author": (SERIF, 14, 6, 6),
    "TOC Heading": (SANS, 16, 0, 12),
    "toc 1": (SERIF, 11, 6, 2),
    "toc 2": (SERIF, 11, 0, 2),
    "Heading 1": (SANS, 16, 20, 8),
    "Heading 2": (SANS, 13, 14, 6),
    "Heading 3": (SANS, 11, 10, 4),
    "Source Code": (MONOSPACE, 7.5, 6, 6),
    "Image Caption": (SERIF, 9.5, 2, 10),
    "Table Caption": (SERIF, 9.5, 8, 3),
    "Footnote Text": (SERIF, 8.5, 24, 0),
}
CENTERED_STYLES = ["Title", "Subtitle", "Author", "Captioned Figure", "Image Caption", "Table Caption"]
TABLE_FONT_SIZE, MIN_TABLE_FONT_SIZE = 9.5, 5.0
BRACKETS, BINARY_OPERATORS = set("()[]|"), set("=<>≈≠≤≥+−×⋅*→←⇒")
MAX_COLUMN_LENGTH = 40  # characters; longer text wraps
CELL_PADDING_PT, COLUMN_EMS = 12, 0.62  # both sides of a cell; the width of one character


def write_report(report: ReportDocument) -> bytes:
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        soup = prepare_html(report, Path(name), include_contents=True)
        for formula in soup.find_all("script"):
            tex = str(formula.string).replace(r"\tfrac", r"\frac")  # pandoc writes \tfrac as an ambiguous a/b
            formula.string = ALIGNED_ROWS.sub(_convert_aligned_to_array, tex)
        content, notes = run_pandoc(str(soup), Path(name), ["--to=docx"])
    report.notes += notes
    document = docx.Document(BytesIO(content))
    document.core_properties.title = report.plain_title[:255]
    _set_styles(document)
    _set_pages(document)
    _add_contents_fields(document)
    _collapse_bookmarks(document)
    _mark_literal_runs(document)
    for table in document.tables:
        _format_table(table)
    document.save(file := BytesIO())
    with ZipFile(file, "a") as archive:
        archive.comment = BINARY_SIGNATURE
    return file.getvalue()


def _set_styles(document: Document) -> None:
    styles = {style.name.lower(): style for style in document.styles}
    for name, (fonts, size, before, after) in PARAGRAPH_STYLES.items():
        if style := styles.get(name.lower()):
            style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()  # theme fonts take precedence
            style.font.name, style.font.size, style.font.italic = fonts[0], Pt(size), False
            style.font.color.rgb, style.font.bold = RGBColor(0, 0, 0), fonts is SANS
            style.element.rPr.rFonts.set(qn("w:eastAsia"), fonts[1])
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
            if name.startswith("toc"):
                style.paragraph_format.left_indent = Cm(0.6 * (name == "toc 2"))
                tab_stops = style.paragraph_format.tab_stops
                tab_stops.add_tab_stop(Cm(TEXT_WIDTH_CM), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)
    for name in CENTERED_STYLES:
        styles[name.lower()].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["body text"].paragraph_format.line_spacing = 1.15
    styles["toc heading"].paragraph_format.page_break_before = True
    # Code takes its size from its paragraph, so that inline code matches the text and blocks fit 110 columns.
    styles["verbatim char"].font.size = None
    shading = parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:fill="F5F6F8"/>')
    styles["source code"].element.pPr.insert(0, shading)
    for language in document.styles.element.xpath("//w:docDefaults//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    if get_language() == "zh":  # quotation marks and dashes belong to the Chinese font
        styles["normal"].element.rPr.rFonts.set(qn("w:hint"), "eastAsia")


def _set_pages(document: Document) -> None:
    """Set A4 pages that are numbered after the cover, and start the text on a page of its own."""
    section = document.sections[0]
    section.page_width, section.page_height = Cm(21), Cm(29.7)
    section.left_margin = section.right_margin = Cm((21 - TEXT_WIDTH_CM) / 2)
    section.top_margin = section.bottom_margin = Cm(2.4)
    section.header_distance = section.footer_distance = Cm(1.25)
    section.gutter = Cm(0)
    section.different_first_page_header_footer = True
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.extend([*_begin_field("PAGE"), _end_field()])
    author_lines = _find_paragraphs(document, "Author")
    author_lines[0].get_or_add_pPr().spacing_before = Cm(3)
    last_line = [*author_lines, *_find_paragraphs(document, "toc")][-1]
    last_line.xpath("following::w:p")[0].get_or_add_pPr().pageBreakBefore_val = True


def _add_contents_fields(document: Document) -> None:
    """End each line of the contents with a page reference, which Word fills in when it opens the file.

    They are not inside a TOC field, where LibreOffice would leave them blank.
    """
    if not (entries := _find_paragraphs(document, "toc")):
        return
    for entry in entries:
        for link in entry.xpath("w:hyperlink"):
            for link_style in link.xpath(".//w:rStyle[@w:val='Hyperlink']"):
                link_style.getparent().remove(link_style)
            page_reference = _begin_field(f"PAGEREF {link.get(qn('w:anchor'))} \\h")
            entry.extend([_parse_element("r", "<w:tab/>"), *page_reference, _end_field()])
    settings = document.settings.element
    following = settings.xpath("w:footnotePr | w:compat | w:rsids | m:mathPr | w:themeFontLang")[0]
    following.addprevious(parse_xml(f'<w:updateFields {nsdecls("w")} w:val="true"/>'))


def _convert_aligned_to_array(environment: re.Match[str]) -> str:
    """Rewrite an `aligned` environment as an array, since LibreOffice prints the former's ampersands."""
    column_count = 1 + max(row.count("&") for row in environment[2].split(r"\\"))
    return rf"\begin{{array}}{{{'l' * column_count}}}{environment[2]}\end{{array}}"


def _mark_literal_runs(document: Document) -> None:
    """Mark brackets, spaces and operators that lack an operand as literal text in each equation.

    Word draws them the same. LibreOffice would otherwise drop the spaces, and reject "(a + b)^2" and "= c".
    """
    for empty_cell in document.element.xpath("//m:e[not(*)]"):
        empty_cell.append(parse_xml(f"<m:r {nsdecls('m')}><m:t>\u200b</m:t></m:r>"))
    for text in document.element.xpath("//m:r/m:t"):
        run, content = text.getparent(), text.text or ""
        siblings = [other for other in run.getparent() if other.tag != qn("m:ctrlPr")]
        lacks_operand = content in BINARY_OPERATORS and run in (siblings[0], siblings[-1])
        if content in BRACKETS or lacks_operand or not content.replace("\u200b", "").strip():
            text.set(qn("xml:space"), "preserve")
            if run.find(qn("m:rPr")) is None:
                run.insert(0, parse_xml(f"<m:rPr {nsdecls('m')}/>"))
            run.find(qn("m:rPr")).insert(0, parse_xml(f"<m:lit {nsdecls('m')}/>"))


def _collapse_bookmarks(document: Document) -> None:
    """Move each section's bookmark into its heading: LibreOffice loses one that ends right after a table."""
    ends = {end.get(qn("w:id")): end for end in document.element.xpath("//w:bookmarkEnd")}
    for start in document.element.xpath("//w:body/w:bookmarkStart"):
        paragraph = next(start.itersiblings(qn("w:p")))
        paragraph[1:1] = [start, ends[start.get(qn("w:id"))]]


def _format_table(table: Table) -> None:
    """Center a table, rule it above and below, and fit its font and columns to its text."""
    column_lengths = [1] * len(table.columns)
    for row in table._tbl.tr_lst:
        row.get_or_add_trPr().insert(0, _parse_element("cantSplit", ""))
        index = 0
        for cell in row.tc_lst:
            text, formulas = (
                "".join(node.text or "" for node in cell.iter(qn(tag))) for tag in ("w:t", "m:t")
            )
            length = min(MAX_COLUMN_LENGTH, (wcswidth(text) + round(1.5 * len(formulas))) // cell.grid_span)
            column_lengths[index] = max(column_lengths[index], length)
            index += cell.grid_span
    available = Cm(TEXT_WIDTH_CM).pt - CELL_PADDING_PT * len(column_lengths)
    character_width = max(1, min(COLUMN_EMS * TABLE_FONT_SIZE, available / sum(column_lengths)))
    smallest_size = MIN_TABLE_FONT_SIZE if len(column_lengths) > 6 else TABLE_FONT_SIZE  # few columns wrap
    font_size = Pt(round(2 * max(smallest_size, character_width / COLUMN_EMS)) / 2)
    for column, length in zip(table.columns, column_lengths, strict=True):
        column.width = Pt(CELL_PADDING_PT + length * character_width)
    table.alignment = WD_TABLE_ALIGNMENT.CENTER
    rules = "".join(f'<w:{side} w:val="single" w:sz="8"/>' for side in ("top", "bottom"))
    table._tbl.tblPr.find(qn("w:jc")).addnext(_parse_element("tblBorders", rules))
    for run in table._tbl.xpath(".//w:r"):
        run.get_or_add_rPr().sz_val = font_size
    if len(table.rows) <= 25:  # keep a short table on one page
        for paragraph in table._tbl.xpath("w:tr[position() < last()]//w:p"):
            paragraph.get_or_add_pPr().keepNext_val = True


def _find_paragraphs(document: Document, style_prefix: str) -> list[BaseOxmlElement]:
    return document.element.xpath(f"//w:p[starts-with(w:pPr/w:pStyle/@w:val, '{style_prefix}')]")


def _begin_field(instruction: str) -> list[BaseOxmlElement]:
    contents = [
        '<w:fldChar w:fldCharType="begin"/>',
        f'<w:instrText xml:space="preserve"> {instruction} </w:instrText>',
        '<w:fldChar w:fldCharType="separate"/>',
    ]
    return [_parse_element("r", content) for content in contents]


def _end_field() -> BaseOxmlElement:
    return _parse_element("r", '<w:fldChar w:fldCharType="end"/>')


def _parse_element(name: str, content: str) -> BaseOxmlElement:
    return parse_xml(f"<w:{name} {nsdecls('w')}>{content}</w:{name}>")
