"""The report as a Word file. Pandoc writes it with the styles and page setup of templates/reference.docx."""

import re
from io import BytesIO
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import docx
from docx.document import Document
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT, WD_TABLE_ALIGNMENT
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt
from docx.table import Table

from bplab.i18n import get_language
from bplab.report.document import ReportDocument
from bplab.report.rendering import parse_html
from bplab.report.writers import BINARY_SIGNATURE
from bplab.report.writers.pandoc import TEMPLATE_DIRECTORY, prepare_html, run_pandoc

TABLE_FONT_SIZE = Pt(9)
PAGE_ROW_COUNT = 45  # of a table that fills a page
BRACKETS = set("()[]|")
BINARY_OPERATORS = set("=<>≈≠≤≥+−×⋅*→←⇒")
ALIGNED_ROWS = re.compile(r"\\begin\{(aligned|split)\}(.*?)\\end\{\1\}", re.DOTALL)
EQUATION_TABLE = "<table><col width=9%><col width=82%><col width=9%><tr><td></td><td>{}</td><td>{}</table>"


def encode_report(report: ReportDocument) -> bytes:
    soup = prepare_html(report, include_contents=True)
    for formula in soup.find_all("script"):
        tex = str(formula.string).replace(r"\tfrac", r"\frac")  # pandoc writes \tfrac as an ambiguous a/b
        formula.string = ALIGNED_ROWS.sub(_convert_aligned_to_array, tex)
    for equation in soup.select("#equation"):  # beside text, a formula would have the smaller inline style
        equation.replace_with(parse_html(EQUATION_TABLE.format(*equation.children)))
    arguments = ["--to=docx", f"--reference-doc={TEMPLATE_DIRECTORY / 'reference.docx'}"]
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        document = docx.Document(BytesIO(run_pandoc(str(soup), arguments, directory, report)))
    document.core_properties.title = report.plain_title[:255]
    if get_language() == "zh":  # quotation marks and dashes belong to the Chinese font
        document.styles["Normal"].element.rPr.rFonts.set(qn("w:hint"), "eastAsia")
    _format_front_matter(document)
    _mark_literal_runs(document)
    for image in document.element.xpath("//wp:inline"):  # LibreOffice's default gap would pass the margin
        image.attrib.update({"distL": "0", "distR": "0"})
    for table in document.tables:
        _format_table(table)
    document.save(file := BytesIO())
    with ZipFile(file, "a") as archive:
        archive.comment = BINARY_SIGNATURE
    return file.getvalue()


def _format_front_matter(document: Document) -> None:
    """Start the text on a new page, and end each line of the contents with a page reference.

    A program that does not update fields leaves the references blank, so no leader dots point at them. They
    are not inside a TOC field, where LibreOffice would not update them.
    """
    lines = document.element.xpath("//w:p[w:pPr/w:pStyle[@w:val='Author' or starts-with(@w:val, 'TOC')]]")
    lines[0].pPr.spacing_before = Cm(3)
    lines[-1].xpath("following::w:p")[0].get_or_add_pPr().pageBreakBefore_val = True
    for line in lines:
        for link in line.xpath("w:hyperlink"):
            for run in link.xpath("w:r"):
                run.style = None
            line.add_r().add_tab()
            line.append(
                OxmlElement("w:fldSimple", {qn("w:instr"): f"PAGEREF {link.get(qn('w:anchor'))} \\h"})
            )
    # Move each section's bookmark into its heading: LibreOffice loses one that ends right after a table.
    ends = {end.get(qn("w:id")): end for end in document.element.xpath("//w:bookmarkEnd")}
    for start in document.element.xpath("//w:body/w:bookmarkStart"):
        next(start.itersiblings(qn("w:p")))[1:1] = [start, ends[start.get(qn("w:id"))]]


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
                run.insert(0, OxmlElement("m:rPr"))
            run.find(qn("m:rPr")).insert(0, OxmlElement("m:lit"))


def _format_table(table: Table) -> None:
    """Set a table's font size and keep it on one page if it fits; or remove an equation's rules."""
    table.alignment = WD_TABLE_ALIGNMENT.CENTER
    if table._tbl.xpath(".//w:pStyle[@w:val='EquationNumber']") and len(table.rows) == 1:
        table.style = "Equation Table"
        table.rows[0].cells[-1].vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
        return
    for run in table._tbl.xpath(".//w:r"):
        run.get_or_add_rPr().sz_val = TABLE_FONT_SIZE
    if len(table.rows) <= PAGE_ROW_COUNT:
        for paragraph in table._tbl.xpath("w:tr[position() < last()]//w:p"):
            paragraph.get_or_add_pPr().keepNext_val = True
