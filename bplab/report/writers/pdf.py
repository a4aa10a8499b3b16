"""The report as a PDF: pandoc writes Typst, and Typst sets it with bundled fonts only."""

from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import typst
from bs4 import Tag

from bplab.i18n import _, get_language
from bplab.report.document import ReportDocument
from bplab.report.writers import BINARY_SIGNATURE
from bplab.report.writers.pandoc import compile_typst, format_formula_note, prepare_html, run_pandoc

TEMPLATE_DIRECTORY = files("bplab.report") / "templates"


def write_report(report: ReportDocument) -> bytes:
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        directory = Path(name)
        soup = prepare_html(report, directory, include_contents=False)
        try:
            pdf, notes = _compile_pdf(str(soup), directory, report.plain_title)
        except ValueError:
            for formula in _find_invalid_formulas(soup.find_all("script"), directory):
                report.notes.append(format_formula_note(formula.get_text()))
                formula.name, formula.attrs = "code", {}
            pdf, notes = _compile_pdf(str(soup), directory, report.plain_title)
    report.notes += notes
    start, keyword, end = pdf.rpartition(b"startxref")  # a comment here moves no object's offset
    return start + BINARY_SIGNATURE + keyword + end


def _compile_pdf(html: str, directory: Path, title: str) -> tuple[bytes, list[str]]:
    body, notes = run_pandoc(
        html, directory, ["--to=typst-smart", f"--lua-filter={TEMPLATE_DIRECTORY}/literal.lua"]
    )
    source = directory / "report.typ"
    source.write_bytes((TEMPLATE_DIRECTORY / "report.typ").read_bytes() + body)
    inputs = {"title": title, "language": get_language()}
    try:
        return compile_typst(source, inputs, "pdf"), notes
    except typst.TypstError as error:
        message = _("The PDF could not be typeset ({error}). Export to Word or HTML instead.")
        raise ValueError(message.format(error=error.message)) from None


def _find_invalid_formulas(formulas: list[Tag], directory: Path) -> list[Tag]:
    """Return the formulas that pandoc converts into something that Typst rejects, by bisection."""
    try:
        _compile_pdf("".join(f"<p>{formula}</p>" for formula in formulas), directory, title="")
        return []
    except ValueError:
        if len(formulas) <= 1:
            return formulas
    middle = len(formulas) // 2
    return [
        formula
        for half in (formulas[:middle], formulas[middle:])
        for formula in _find_invalid_formulas(half, directory)
    ]
