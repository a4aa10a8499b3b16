"""Word and PDF, read back with python-docx and pypdf."""

from base64 import b64encode
from io import BytesIO

import docx
import pandas as pd
import pytest
from docx.enum.text import WD_TAB_LEADER
from nbformat.v4 import new_code_cell, new_markdown_cell
from pypdf import PdfReader, PdfWriter
from report_builders import create_chapter, create_figure_cell, create_output_cell, create_report, encode_png

from bplab.report import writers
from bplab.report.writers import pdf, word

pytestmark = pytest.mark.slow
AUTHOR = "学生甲 <b>#x *y* $z$"


def create_sample_report():
    attachments = {"a.png": {"image/png": b64encode(encode_png((9, 9))).decode()}}
    chapter = create_chapter(
        "# My title\n## Theory",
        "$$\\Delta v = \\eta (a + b)^2 \\tag{5.13}$$\n\n**结论：**步长太大 $\\nonsense$",
        new_markdown_cell("![](attachment:a.png)", attachments=attachments),
        "## Results\n[back](#Theory)",
        create_figure_cell(),
        "**Figure.** Two moons.",
        create_output_cell({"text/html": pd.DataFrame({"rate": [0.25]}).to_html()}, source="show(rates)"),
        "**Table.** Rates.",
        create_output_cell({"text/plain": "bell\x07 #let x"}),
    )
    return create_report(chapter, author=AUTHOR, student_id="2024001")


@pytest.fixture(scope="module")
def word_report():
    report = create_sample_report()
    return word.encode_report(report), report.notes


@pytest.fixture(scope="module")
def pdf_content():
    return pdf.encode_report(create_sample_report())


def test_word_has_cover_contents_captions_and_code(word_report):
    lines = [paragraph.text.strip() for paragraph in docx.Document(BytesIO(word_report[0])).paragraphs]
    assert lines[:3] == ["My title", f"Author: {AUTHOR}", "Student id: 2024001"]
    assert lines[4:8] == ["Contents", "1 Theory", "2 Results", "1 Theory"]
    assert {"Figure 1. Two moons.", "Table 1. Rates.", "show(rates)", "bell #let x"} <= set(lines)


def test_word_has_native_equations_tables_and_pages(word_report):
    document = docx.Document(BytesIO(word_report[0]))
    assert "".join(document.element.xpath("//m:oMathPara//m:t/text()")) == "Δv=η(a+b)2"
    assert document.tables[0].rows[0].cells[-1].text == "(5.13)"
    assert [[cell.text for cell in row.cells] for row in document.tables[1].rows] == [
        ["", "rate"],
        ["0", "0.25"],
    ]
    assert len(document.inline_shapes) == 2
    section = document.sections[0]
    assert (round(section.page_width.mm), round(section.page_height.mm)) == (210, 297)
    assert "PAGE" in section.footer._element.xml
    references = [field.split()[1] for field in document.element.xpath("//w:fldSimple/@w:instr")]
    assert len(references) == 2 and set(references) <= set(
        document.element.xpath("//w:bookmarkStart/@w:name")
    )


def test_word_notes_an_unconvertible_formula(word_report):
    assert word_report[1] == [r"the formula \nonsense could not be converted, so it is shown as typed."]


def test_word_contents_have_no_leader_dots_for_unfilled_page_numbers(word_report):
    styles = docx.Document(BytesIO(word_report[0])).styles
    assert [stop.leader for stop in styles["toc 1"].paragraph_format.tab_stops] == [WD_TAB_LEADER.SPACES]


@pytest.mark.parametrize("writer", [word, pdf])
def test_common_student_tex_is_converted(writer):
    formulas = [
        r"{\rm d}x",
        r"a = b \\ c = d",
        r"\color{red}{x}",
        r"\begin{align} a &= b \tag{1} \\ &= c \end{align}",
        r"\begin{equation} E = 1 \tag{2} \label{e} \end{equation}",
        r"\eqref{e} + {1 \over 1 + e^{-x}} + {\cal L} + \Large x",
    ]
    report = create_report(create_chapter(*(f"$${tex}$$" for tex in formulas)))
    writer.encode_report(report)
    assert report.notes == []


def test_word_gives_each_tagged_row_its_number_and_resolves_references():
    tex = r"\begin{align} a &= {1 \over b} \tag{1} \\ c &= d \tag{2} \label{c} \end{align} See $\eqref{c}$"
    document = docx.Document(BytesIO(word.encode_report(create_report(create_chapter(tex)))))
    assert [table.rows[0].cells[-1].text for table in document.tables] == ["(1)", "(2)"]
    assert document.element.xpath("//m:num//m:t/text() | //m:den//m:t/text()") == ["1", "b"]
    assert "".join(document.element.xpath("//w:body/w:p//m:t/text()")) == "(2)"


def test_word_converts_svg_to_png():
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="4"/></svg>'
    outputs = [create_output_cell({"image/svg+xml": content}) for content in (svg, "<svg")]
    report = create_report(create_chapter(*outputs))
    document = docx.Document(BytesIO(word.encode_report(report)))
    assert [part.content_type for part in document.part.package.image_parts] == ["image/png"]
    assert report.notes == ["an SVG image is invalid, so it was omitted."]


def test_pdf_has_cover_contents_chinese_and_page_numbers(pdf_content):
    pages = PdfReader(BytesIO(pdf_content), strict=True).pages
    cover, contents, body = ("".join(page.extract_text().split()) for page in pages)
    assert "".join(AUTHOR.split()) in cover and "2024001" in cover
    assert contents.replace(".", "") == "Contents1Theory32Results32"
    for expected in (
        "(5.13)",
        "结论：步长太大",
        "Figure1.Twomoons.",
        "Table1.Rates.",
        "show(rates)",
        "#letx",
    ):
        assert expected in body
    assert [round(float(side) / 72 * 25.4) for side in pages[2].mediabox[2:]] == [210, 297]
    assert len(pages[2].images) == 2


def test_pdf_survives_a_formula_that_typst_rejects(monkeypatch):
    def run_pandoc(*arguments):
        return original_run_pandoc(*arguments).replace(b"$q$", b"$unknownsymbol$")

    original_run_pandoc = pdf.run_pandoc
    monkeypatch.setattr(pdf, "run_pandoc", run_pandoc)
    report = create_report(create_chapter("# A\n$a$ and $q$"))
    assert pdf.encode_report(report).startswith(b"%PDF")
    assert report.notes == ["the formula q could not be converted, so it is shown as typed."]


def test_check_output_path_protects_an_edited_report(word_report, pdf_content, tmp_path):
    word_path, pdf_path = tmp_path / "a.docx", tmp_path / "a.pdf"
    word_path.write_bytes(word_report[0])
    pdf_path.write_bytes(pdf_content)
    writers.check_output_path(word_path)
    writers.check_output_path(pdf_path)
    docx.Document(word_path).save(word_path)
    annotated = PdfWriter(BytesIO(pdf_content), incremental=True)
    annotated.add_metadata({"/Subject": "marked"})
    annotated.write(pdf_path)
    for path in (word_path, pdf_path):
        with pytest.raises(FileExistsError, match="not an unedited bplab report"):
            writers.check_output_path(path)


@pytest.mark.parametrize("text", ["--out a---b ... -1 x-?y ~", '= "a" \\ #b', "- x", "/ z", "7. q"])
def test_pdf_text_is_not_typst_markup(text):
    table = create_output_cell({"text/html": pd.DataFrame({"cell": [text]}).to_html(index=False)})
    content = pdf.encode_report(create_report(create_chapter("# Title", table)))
    assert text in PdfReader(BytesIO(content)).pages[-1].extract_text()


def test_pdf_wraps_a_long_code_line():
    source = "x=[" + ",".join(f"0.{number}" for number in range(101, 160)) + "]"
    content = pdf.encode_report(create_report(create_chapter(new_code_cell(source))))
    lines = PdfReader(BytesIO(content)).pages[-1].extract_text().splitlines()
    assert source in "".join(lines) and max(len(line) for line in lines if "0.1" in line) < 115


def test_pdf_has_glyphs_for_emoji_and_task_boxes():
    content = pdf.encode_report(create_report(create_chapter("✅ ❌ 🌟\n\n- [x] done\n- [ ] open")))
    page = PdfReader(BytesIO(content)).pages[-1]
    assert set("✅❌🌟☑☐") <= set(page.extract_text())
    assert "NotoEmoji" in str(
        [font.get_object()["/BaseFont"] for font in page["/Resources"]["/Font"].values()]
    )


def test_check_output_path_explains_a_file_that_word_has_locked(tmp_path, monkeypatch):
    def fail_as_locked(path, mode):
        raise PermissionError(13, "Permission denied")

    (tmp_path / "a.docx").touch()
    monkeypatch.setattr(type(tmp_path), "open", fail_as_locked)
    with pytest.raises(PermissionError, match="open in another program: close it"):
        writers.check_output_path(tmp_path / "a.docx")
