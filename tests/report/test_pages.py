"""The pages of a report: nothing is lost, and nothing passes the margin."""

import random
import shutil
import subprocess
from base64 import b64encode
from html import escape
from io import BytesIO
from itertools import count

import docx
import pandas as pd
import pypdfium2
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_output
from PIL import ImageOps
from report_builders import create_chapter, create_output_cell, create_report, encode_png

from bplab.report.writers import html, pdf, word

pytestmark = pytest.mark.slow

LEFT_MARGIN, RIGHT_MARGIN = 62.4, 532.9  # points: 2.2 cm from each edge of A4
SYMBOLS = [
    "--",
    "---",
    "...",
    "95%|",
    "x<y",
    "z>w",
    '"q"',
    "it's",
    "#1",
    "a@b",
    "-1",
    "~",
    "//",
    "学习率",
    "✅",
]


@pytest.fixture(scope="module")
def generated():
    """A report of seeded cells, and each text that went into them. Every word is unique."""
    rng, serial_numbers, texts = random.Random(0), count(), []

    def create_text(word_count, separator=" "):
        words = [
            f"{rng.choice(['w', '0.', '权值'])}{next(serial_numbers)}{rng.choice(['', *SYMBOLS])}"
            for _ in range(word_count)
        ]
        texts.append(separator.join(words))
        return texts[-1]

    def create_table(row_count, column_count):
        return pd.DataFrame([[create_text(1) for _ in range(column_count)] for _ in range(row_count)])

    image = f"![](data:image/png;base64,{b64encode(encode_png((3000, 300))).decode()})"
    cells = ["# Title"]
    for _ in range(3):
        printed = "\n".join(create_text(rng.choice([2, 40]), rng.choice(" |,")) for _ in range(8))
        cells += [
            f"## {escape(create_text(3))}\n\n{escape(create_text(60))}\n{image}",
            f"- {escape(create_text(20))}\n  - {escape(create_text(5))}\n{image}",
            f"$${' + '.join(['x_{1}'] * rng.choice([2, 20]))} \\tag{{5.13}}$$",
            "- $$x \\tag{1}$$",
            new_code_cell(create_text(40, ","), outputs=[new_output("stream", text=printed)]),
            create_output_cell({"text/html": create_table(3, rng.choice([2, 25])).to_html()}),
            create_output_cell({"text/html": create_table(rng.choice([2, 60]), 3).style.to_html()}),
        ]
    return create_report(create_chapter(*cells)), texts


def read_pdf_pages(content):
    """Return the text of each page, without its footer."""
    return [page.get_textpage().get_text_bounded(bottom=60) for page in pypdfium2.PdfDocument(content)]


def read_text(writer, report):
    content = writer.encode_report(report)
    if writer is html:
        return BeautifulSoup(content, "html.parser").main.get_text()
    if writer is word:
        return "".join(docx.Document(BytesIO(content)).element.xpath("//w:t/text()"))
    return "".join(read_pdf_pages(content)).replace("\x02", "-")  # PDFium's mark for a hyphen at a line's end


def measure_horizontal_extent(content):
    """Return the leftmost and the rightmost mark on any page of a PDF, in points."""
    images = [page.render().to_pil().convert("L") for page in pypdfium2.PdfDocument(content)]
    boxes = [ImageOps.invert(image).getbbox() for image in images]
    return min(box[0] for box in boxes), max(box[2] for box in boxes)


@pytest.mark.parametrize("writer", [html, word, pdf])
def test_report_keeps_every_word_number_and_printed_line(generated, writer):
    report, texts = generated
    content = "".join(read_text(writer, report).split())
    assert [text for text in texts if "".join(text.split()) not in content] == []


def test_pdf_stays_within_the_margins(generated):
    left, right = measure_horizontal_extent(pdf.encode_report(generated[0]))
    assert left > LEFT_MARGIN - 2 and right < RIGHT_MARGIN + 2


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on the PATH")
def test_word_stays_within_the_margins(generated, tmp_path):
    (tmp_path / "a.docx").write_bytes(word.encode_report(generated[0]))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "pdf", "a.docx"], cwd=tmp_path, check=True
    )
    left, right = measure_horizontal_extent((tmp_path / "a.pdf").read_bytes())
    assert left > LEFT_MARGIN - 2 and right < RIGHT_MARGIN + 2


def test_pdf_equation_number_is_at_the_margin():
    document = pypdfium2.PdfDocument(pdf.encode_report(create_report(create_chapter(r"$$x \tag{5.13}$$"))))
    assert (
        document[1].get_textpage().get_text_bounded(left=RIGHT_MARGIN - 28, bottom=700).startswith("(5.13)")
    )


def test_pdf_keeps_a_table_that_fits_on_one_page():
    table = create_output_cell({"text/html": pd.DataFrame({"a": [f"row{n}" for n in range(35)]}).to_html()})
    pages = read_pdf_pages(pdf.encode_report(create_report(create_chapter("text\n\n" * 15, table))))
    assert [page.count("row") for page in pages if "row" in page] == [35]


def test_pdf_repeats_the_heading_and_row_labels_of_a_long_table():
    frame = pd.DataFrame({"score": 0}, index=pd.MultiIndex.from_product([["group"], range(60)]))
    table = create_output_cell({"text/html": frame.to_html()})
    _cover, *pages = read_pdf_pages(pdf.encode_report(create_report(create_chapter(table))))
    assert len(pages) == 2 and all("score" in page and "group" in page for page in pages)


def test_word_divides_a_wide_table_and_repeats_its_row_labels():
    frame = pd.DataFrame([[0.123456] * 18], index=["label"])
    report = create_report(create_chapter(create_output_cell({"text/html": frame.to_html()})))
    rows = [table.rows[1].cells for table in docx.Document(BytesIO(word.encode_report(report))).tables]
    assert len(rows) > 1 and all(cells[0].text == "label" for cells in rows)
    assert sum(len(cells) - 1 for cells in rows) == 18


@pytest.mark.parametrize(
    "template", [r"\begin{cases} ROWS \end{cases}", r"\left\{ \begin{array}{cc} ROWS \end{array} \right."]
)
def test_pdf_separates_a_case_from_its_condition(template):
    tex = template.replace("ROWS", r"1 & 2 > x \\ 0 & 3 < x")
    assert "1 2" in read_pdf_pages(pdf.encode_report(create_report(create_chapter(f"$${tex}$$"))))[1]
