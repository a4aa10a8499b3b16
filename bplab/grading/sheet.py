"""The grade sheet as a file: a workbook, or a CSV file that survives Excel."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from zipfile import BadZipFile

import openpyxl
from openpyxl.formula.translate import Translator

from bplab.i18n import _
from bplab.utils.files import check_file_is_writable, write_atomically
from bplab.utils.text import CONTROL_CHARACTERS, decode_text

LEADING_COLUMNS = ["file", "student_id", "name"]
KEY_COLUMN = "key·revision"  # the bytes of its middle dot tell in which encoding a CSV file was saved
FORMULA_ORIGIN = "A100000"  # a formula is stored in braces, as if it stood in this row
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d+)?")


def check_sheet_is_closed(path: Path) -> None:
    """Raise PermissionError if Excel, WPS or LibreOffice has the sheet open."""
    for lock_path in (path.with_name(f"~${path.name}"), path.with_name(f".~lock.{path.name}#")):
        if lock_path.exists():
            message = _("{path} is open in another program: save and close it. If it is not, delete {lock}.")
            raise PermissionError(message.format(path=path, lock=lock_path.name))
    check_file_is_writable(path)


def list_standard_columns(item_ids: Iterable[str]) -> list[str]:
    return [*LEADING_COLUMNS, *item_ids, "total", "report", "overall", "notes", "comment", KEY_COLUMN]


@contextmanager
def locate_errors(path: Path, row_number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = _("Row {row} of {path}: {error}")
        raise ValueError(message.format(row=row_number, path=path, error=error)) from None


def read_sheet(path: Path, known_columns: list[str]) -> tuple[list[str], dict[int, dict[str, str]], str]:
    """Return the headings, the cells of each non-empty row by its row number, and the encoding."""
    [headings, *rows], encoding = _read_table(path)
    header: list[str] = []
    for heading in headings:
        unused = [column for column in known_columns if column not in header + headings]
        originals = [name for name in unused if re.fullmatch(create_saved_pattern(name, encoding), heading)]
        header.append(originals[0] if originals and heading not in known_columns else heading)
    lines = {}
    for row_number, row in enumerate(rows, start=2):
        pairs = list(zip_longest(header, row, fillvalue=""))
        cells = {heading: value for heading, value in pairs if heading}
        with locate_errors(path, row_number):
            if any(value and cells.get(heading) != value for heading, value in pairs):
                raise ValueError(_("a cell stands under a missing or repeated heading. Name its column."))
        if any(cells.values()):
            lines[row_number] = cells
    return list(dict.fromkeys(filter(None, header))), lines, encoding


def check_headings(path: Path, header: list[str], old_header: list[str], item_ids: Iterable[str]) -> None:
    """Raise ValueError if a standard column is gone and an unknown one has come, as after a renaming."""
    standard_columns = list_standard_columns(item_ids)
    added = [column for column in header if column not in old_header + standard_columns]
    for column in standard_columns:
        if added and column in old_header and column not in header:
            message = _("{path} has no column {column} (unknown headings: {headings}): restore that heading.")
            raise ValueError(message.format(path=path, column=column, headings=", ".join(added)))


def _read_table(path: Path) -> tuple[list[list[str]], str]:
    """Return the rows, from the header on, and the encoding that limited their characters."""
    if path.suffix.lower() == ".xlsx":
        return [list(map(_read_cell, row)) for row in _open_worksheet(path).iter_rows()] or [[]], "utf-8"
    content = path.read_bytes()
    encoding = next((name for name in ("utf-8", "gbk", "cp1252") if KEY_COLUMN.encode(name) in content), None)
    codec = {"utf-8": "utf-8-sig", "gbk": "gb18030", "cp1252": "cp1252"}.get(encoding or "")
    text = content.decode(codec, "replace") if codec else decode_text(content)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    except csv.Error as error:
        message = _("{path} is not valid CSV ({error}): save it again as CSV.")
        raise ValueError(message.format(path=path, error=error)) from None
    return [list(map(_unescape_formula, row)) for row in rows] or [[]], encoding or "utf-8"


def write_sheet(path: Path, rows: list[list[str]], text_columns: list[str], entries: Collection[str]) -> None:
    """Write `rows`, from the header on. Only one of the teacher's `entries` can be a formula."""
    is_text = [heading in text_columns for heading in rows[0]]
    if path.suffix.lower() == ".csv":
        text = io.StringIO()
        csv.writer(text).writerows(map(_escape_csv_cell, row, is_text) for row in rows)
        return write_atomically(path, text.getvalue(), "utf-8-sig")  # the BOM tells Excel that it is UTF-8
    worksheet = _open_worksheet(path) if path.exists() else openpyxl.Workbook().active
    worksheet.delete_rows(1, worksheet.max_row)
    for row_number, row in enumerate(rows, start=1):
        for index, value in enumerate(row):
            cell = worksheet.cell(row_number, index + 1, value or None)
            if value.startswith("{=") and value in entries:
                cell.value = Translator(value[1:-1], FORMULA_ORIGIN).translate_formula(f"A{row_number}")
            elif is_text[index]:
                cell.data_type, cell.number_format = "s", "@"
            elif PLAIN_NUMBER.fullmatch(value):
                cell.value = float(value)
            elif value:
                cell.data_type = "s"
    if not path.exists():
        worksheet.freeze_panes = "A2"
        for cells in worksheet.columns:
            width = max(len(str(cell.value or "").encode("gbk", "replace")) for cell in cells)
            worksheet.column_dimensions[cells[0].column_letter].width = min(width + 2, 40)
    worksheet.parent.save(content := io.BytesIO())
    write_atomically(path, content.getvalue())


def create_saved_pattern(text: str, encoding: str) -> str:
    """Return a pattern for `text` as saved: a character that `encoding` lacks becomes "?" or a look-alike."""

    def create_character_pattern(character: str) -> str:
        if character.encode(encoding, "ignore"):
            return re.escape(character)
        return r"\?\??" if character > "\uffff" else r"\?" if unicodedata.category(character) == "Lo" else "."

    return "".join(map(create_character_pattern, text))


def remove_notes(text: str, notes: list[str], encoding: str = "utf-8") -> str:
    """Return what is left of a `notes` cell without the given notes."""
    for note in sorted(notes, key=len, reverse=True):
        text = re.sub(create_saved_pattern(note, encoding), "", text, count=1)
    return "; ".join(filter(str.strip, text.split("; "))).strip("; ")


def replace_unprintable(text: str) -> str:
    """Replace control characters, and the lone surrogates that a damaged file or file name can hold."""
    return CONTROL_CHARACTERS.sub("\ufffd", text)


def _open_worksheet(path: Path) -> "openpyxl.worksheet.worksheet.Worksheet":
    try:
        worksheets = openpyxl.load_workbook(io.BytesIO(path.read_bytes())).worksheets
    except (BadZipFile, KeyError, SyntaxError):
        raise ValueError(_("{path} is not a workbook: save it again as .xlsx.").format(path=path)) from None
    return next((sheet for sheet in worksheets if KEY_COLUMN in next(sheet.values, ())), worksheets[0])


def _read_cell(cell: "openpyxl.cell.Cell") -> str:
    if cell.data_type == "f":
        formula = getattr(cell.value, "text", cell.value)  # an array formula is an object
        return "{" + Translator(formula, f"A{cell.row}").translate_formula(FORMULA_ORIGIN) + "}"
    return "" if cell.value is None else str(cell.value).strip()


def _escape_csv_cell(value: str, is_text: bool) -> str:
    """A spreadsheet evaluates what starts like a formula, and damages an id such as 007 or 2021-1."""
    if is_text and re.fullmatch(r"\d[\d.,:/eE+-]*", value) and not PLAIN_NUMBER.fullmatch(value):
        return f"\t{value}"
    return f"'{value}" if re.match(r"(?!-?[\d.]+$)\W*?[=+\-@]", value) else value


def _unescape_formula(value: str) -> str:
    is_escaped = value[:1] == "'" and _escape_csv_cell(value[1:], is_text=False) == value
    return (value[1:] if is_escaped else value).strip()
