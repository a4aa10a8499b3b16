"""The grade sheet as a CSV file that survives Excel: reading, validation and writing."""

import csv
import io
import re
from itertools import zip_longest
from pathlib import Path

from bplab.i18n import _
from bplab.utils.files import write_atomically
from bplab.utils.text import decode_text

LEADING_COLUMNS = ["file", "student_id", "name"]
TRAILING_COLUMNS = ["total", "notes", "comment"]

Cells = dict[str, str]


def read_sheet(path: Path) -> tuple[list[str], dict[int, Cells]]:
    """Return the headings, and the cells of each non-empty row by its row number."""
    text = decode_text(path.read_bytes())
    if not (match := re.match(r'(?:[^\n]*?[,;\t])??"?file"?([,;\t])', text)):
        message = _("Line 1 of {path} has no heading `file`: put the header back in line 1.")
        raise ValueError(message.format(path=path))
    try:
        header, *lines = csv.reader(io.StringIO(text, newline=""), delimiter=match[1], strict=True)
    except csv.Error as error:
        message = _("{path} is not valid CSV ({error}): save it again as CSV.")
        raise ValueError(message.format(path=path, error=error)) from None
    header, rows = list(map(_unescape_formula, header)), {}
    for row_number, line in enumerate(lines, start=2):
        pairs = list(zip_longest(header, map(_unescape_formula, line), fillvalue=""))
        cells = {heading: value for heading, value in pairs if heading}
        if any(value and cells.get(heading) != value for heading, value in pairs):
            message = _(
                "Row {row} of {path} has a cell under a missing or repeated heading: name its column."
            )
            raise ValueError(message.format(row=row_number, path=path))
        if any(cells.values()):
            rows[row_number] = cells
    return list(dict.fromkeys(filter(None, header))), rows


def write_sheet(path: Path, columns: list[str], rows: list[Cells]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_escape_formula, columns))
    for row in rows:
        cells = {column: _escape_formula(row.get(column, "")) for column in columns}
        # Excel would drop an id's leading zeros, round it to 15 digits or read it as a date. A tab stops it.
        if re.fullmatch(r"(?![1-9]\d{0,10}$)\d[\d.,:/eE+-]*", cells["student_id"]):
            cells["student_id"] = "\t" + cells["student_id"]
        writer.writerow(cells.values())
    try:
        write_atomically(path, text.getvalue(), "utf-8-sig")  # the BOM tells Excel that it is UTF-8
    except PermissionError:
        message = _("{path} cannot be written: close it in Excel, or choose another --out.")
        raise PermissionError(message.format(path=path)) from None


def replace_unprintable(text: str) -> str:
    """Replace control characters, and the lone surrogates that a damaged file or file name can hold."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "\ufffd", text)


def _escape_formula(value: str) -> str:
    """A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if re.match(r"(?!-?[\d.]+$)\W*?[=+\-@]", value) else value


def _unescape_formula(value: str) -> str:
    return value[1:].strip() if value[:1] == "'" and _escape_formula(value[1:]) == value else value.strip()
