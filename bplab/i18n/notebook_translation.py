"""A notebook's edition in another language: its Markdown, and the labels that its code cells display."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, TypeVar, cast

from bplab.i18n import _, get_language, read_catalog

if TYPE_CHECKING:
    import pandas as pd

Labeled = TypeVar("Labeled")

# A message is one paragraph or heading. Code fences and nbgrader's BEGIN and END lines are not translated.
_MARKER = r".*(?:BEGIN|END) (?:SOLUTION|MARK SCHEME|HIDDEN TESTS).*"
_BLOCK = re.compile(
    rf"^```(?s:.*?)^```|^{_MARKER}|(?P<message>^#+ .*|^.*\S.*(?:\n(?!```|#+ |{_MARKER}).*\S.*)*)",
    re.MULTILINE,
)
CODE_MESSAGE = re.compile(r'(?<=""")\w(?s:.*?)(?=""")|(?<=(?<!#)# ).*')  # a docstring or a comment
_LINK_ANCHOR = re.compile(r"(\]\((?:[\w-]+\.ipynb)?#)([^)]+)")


def tr(value: Labeled) -> Labeled:
    """Translate a label, or the labels of a table, into the notebook's language.

    Parameters
    ----------
    value : str, DataFrame or Series
        Text that has no translation, and a value of any other type, is returned unchanged.

    Returns
    -------
    str, DataFrame or Series
        For a table, a copy to display, with its headings, index and text cells translated.
    """
    if isinstance(value, str):
        return cast(Labeled, _(value))
    if hasattr(value, "rename_axis") and get_language() != "en":
        return cast(Labeled, _translate_table(value))
    return value


def list_markdown_messages(source: str) -> list[str]:
    """Return the paragraphs and headings of a Markdown cell."""
    return [block["message"] for block in _BLOCK.finditer(source) if block["message"]]


def translate_markdown(source: str, language: str) -> str:
    """Translate each paragraph that the catalog has, and point links at the translated headings."""
    catalog = read_catalog(language)
    anchors = _map_anchors(language)
    source = _BLOCK.sub(lambda block: catalog.get(block[0], block[0]), source)
    return _LINK_ANCHOR.sub(lambda link: link[1] + anchors.get(link[2], link[2]), source)


def translate_cells(cells: list[dict], language: str) -> None:
    """Translate Markdown, and the comments and docstrings that the catalog has, in place."""
    catalog = read_catalog(language)
    for cell in cells:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            cell["source"] = translate_markdown(source, language)
        else:
            cell["source"] = CODE_MESSAGE.sub(lambda match: catalog.get(match[0], match[0]), source)


def translate_notebook(notebook_json: str, language: str) -> str:
    """Return the edition of an English notebook in `language`, which is recorded in its metadata.

    The stored outputs are in English, so other editions have none.
    """
    notebook = json.loads(notebook_json)
    notebook["metadata"].setdefault("bplab", {})["language"] = language
    translate_cells(notebook["cells"], language)
    for cell in notebook["cells"]:
        cell["source"] = cell["source"].splitlines(keepends=True)
        if cell["cell_type"] == "code" and language != "en":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _translate_table(table: "pd.DataFrame | pd.Series") -> "pd.DataFrame | pd.Series":
    table = table.map(tr).rename(index=tr).rename_axis(index=list(map(tr, table.index.names)))
    if table.ndim == 1:
        return table.rename(tr(table.name))
    return table.rename(columns=tr).rename_axis(columns=list(map(tr, table.columns.names)))


@cache
def _map_anchors(language: str) -> dict[str, str]:
    """Return {English anchor: translated anchor}. JupyterLab's anchor is the heading with - for spaces."""
    pairs = [pair for pair in read_catalog(language).items() if pair[0].startswith("#")]
    return dict([heading.lstrip("# ").replace(" ", "-") for heading in pair] for pair in pairs)
