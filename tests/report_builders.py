"""Small notebooks for the report's tests, and their reports without a kernel."""

import json
from base64 import b64encode
from io import BytesIO
from pathlib import Path

from bs4 import BeautifulSoup
from nbformat import v4
from PIL import Image

from bplab.report.document import ReportDocument
from bplab.report.sources import Chapter
from bplab.report.writers import html


def encode_png(size=(8, 6)):
    Image.new("RGB", size, "teal").save(file := BytesIO(), "png")
    return file.getvalue()


def create_output_cell(data, source="x"):
    return v4.new_code_cell(source, outputs=[v4.new_output("display_data", data)])


def create_figure_cell():
    return create_output_cell(
        {"image/png": b64encode(encode_png()).decode(), "text/plain": "<Figure size 1x1>"}
    )


def create_chapter(*cells, path="a.ipynb"):
    """Return a chapter whose cells have their outputs already. A str is a Markdown cell."""
    cells = [v4.new_markdown_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    for cell in cells:
        cell.metadata.update({"nbgrader": {}, "tags": []} | cell.metadata)
    return Chapter(Path(path), v4.new_notebook(cells=cells))


def create_report(*chapters, title=None, include_code=True, **cover):
    return ReportDocument(list(chapters), title, cover, include_code)


def render_page(*chapters, **options):
    return BeautifulSoup(html.encode_report(create_report(*chapters, **options)), "html.parser")


def select_text(soup, selector):
    return [" ".join(tag.get_text().split()) for tag in soup.select(selector)]


def save_notebook(path, *cells):
    kernel = {"name": "someone-elses", "display_name": "Someone else's"}
    notebook = v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernel})
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return str(path)
