"""The report as a PDF: pandoc writes Typst, and Typst sets it with bundled fonts only."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from bs4 import Tag
from typst import TypstError

from bplab.i18n import _, get_language
from bplab.report.document import ReportDocument
from bplab.report.writers import BINARY_SIGNATURE
from bplab.report.writers.pandoc import TEMPLATE_DIRECTORY, compile_typst, prepare_html, run_pandoc


def encode_report(report: ReportDocument) -> bytes:
    soup = prepare_html(report, include_contents=False)
    try:
        pdf = _compile_pdf(str(soup), report)
    except TypstError:
        _disable_invalid_formulas(soup.find_all("script"), report)
        try:
            pdf = _compile_pdf(str(soup), report)
        except TypstError as error:
            message = _("The PDF could not be typeset ({error}). Export to Word or HTML instead.")
            raise ValueError(message.format(error=error.message)) from None
    start, keyword, end = pdf.rpartition(b"startxref")  # a comment here moves no object's offset
    return start + BINARY_SIGNATURE + keyword + end


def _compile_pdf(html: str, report: ReportDocument) -> bytes:
    arguments = ["--to=typst", "--extract-media=.", "--lua-filter=literal.lua"]  # Lua needs an ASCII path
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        shutil.copyfile(TEMPLATE_DIRECTORY / "literal.lua", Path(directory, "literal.lua"))
        body = run_pandoc(html, arguments, directory, report)
        source = Path(directory, "report.typ")
        source.write_bytes((TEMPLATE_DIRECTORY / "report.typ").read_bytes() + body)
        return compile_typst(str(source), {"title": report.plain_title, "language": get_language()})


def _disable_invalid_formulas(formulas: list[Tag], report: ReportDocument) -> None:
    """Show as typed each formula whose conversion Typst rejects. They are found by bisection."""
    try:
        _compile_pdf("".join(f"<p>{formula}</p>" for formula in formulas), report)
    except TypstError:
        if middle := len(formulas) // 2:
            _disable_invalid_formulas(formulas[:middle], report)
            _disable_invalid_formulas(formulas[middle:], report)
        elif formulas:
            report.note_unconverted_formula(str(formulas[0].string))
            formulas[0].name = "code"
