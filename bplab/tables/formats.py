"""Conversion of a file's bytes to rows of text cells: CSV and its relatives, workbooks and ARFF."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import filetype
from python_calamine import CalamineError, CalamineWorkbook

from bplab.i18n import N_, _
from bplab.tables.cells import format_list, normalize_whitespace
from bplab.utils.text import decode_bytes

MAX_BYTES = 100_000_000
MAX_CELLS = 20_000_000
MAX_LINES = 2_000_000
MAX_LINE_LENGTH = 100_000  # below the csv module's limit for a cell
SAMPLE_ROW_COUNT = 200  # the separator and the layout are inferred from this many rows
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip (xlsx, ods) and OLE (xls)
SEPARATORS = "\t;|,， "  # in order of precedence
SEPARATOR_ALIASES = {"，": ",", " ": "\t\xa0\u3000"}  # characters that separate cells as the key does

Row = tuple[str, ...]
Rows = dict[int, Row]  # the stripped cells of each non-blank row, by line number


class Grid(NamedTuple):
    """The rows of a file, before any is interpreted."""

    rows: Rows
    description: str
    notes: list[str]
    separator: str | None = None  # None for a format that stores numbers, which get a decimal point


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a file's content, truncated just past MAX_BYTES so that a huge file is rejected quickly."""
    path = Path(path).expanduser()
    if path.is_dir() or not path.exists():
        raise FileNotFoundError(_("There is no file {path}: check its name and directory.").format(path=path))
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def check_limit(size: int, limit: int, unit: str) -> None:
    """Raise ValueError if `size` exceeds `limit`. `unit` is a plural noun from the catalog."""
    if size > limit:
        message = _("The file exceeds the limit of {limit:,} {unit}: use a part of the table.")
        raise ValueError(message.format(limit=limit, unit=_(unit)))


def parse_grid(content: bytes, separator: str | None = None) -> Grid:
    """Return the rows of a text file, a workbook or an ARFF file. By default `separator` is detected."""
    check_limit(len(content), MAX_BYTES, N_("bytes"))
    if content.startswith(WORKBOOK_SIGNATURES):
        return _parse_workbook(content)
    is_binary = b"\0" in content or content.startswith(b"%PDF-")  # a signature such as BM also begins text
    if is_binary and (extension := filetype.guess_extension(content)):
        message = _("The file is a {type} file, not a table: save the table as CSV or xlsx.")
        raise ValueError(message.format(type=extension.upper()))
    text, encoding = decode_bytes(content)
    check_limit(max(text.count("\n"), text.count("\r")), MAX_LINES, N_("lines"))
    lines = re.sub("\r\n?", "\n", text.replace("\0", "").rstrip("\x1a")).split("\n")
    check_limit(max(map(len, lines)), MAX_LINE_LENGTH, N_("characters on one line"))
    notes = []
    # Windows-1252 text can fit GBK, as characters outside GB2312: Müller reads as M黮ler.
    if encoding == "GBK" and (rare := [c for c in set(text) - set("·—") if not c.encode("gb2312", "ignore")]):
        note = _("Read as GBK, which gives {characters}: if that is garbled, save the file as UTF-8.")
        notes.append(note.format(characters=format_list(sorted(rare), 5)))
    suffix = "" if encoding == "UTF-8" else f", {encoding}"
    if any(re.match(r"\s*@relation\s", line, re.IGNORECASE) for line in lines[:2000]):
        return Grid(_parse_arff(lines), _("an ARFF file") + suffix, notes)
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROW_COUNT))
    separator = separator or max(SEPARATORS, key=lambda candidate: _score_separator(sample, candidate))
    description = _("text separated by {separator!r}").format(separator=separator)
    return Grid(_split_rows(lines, separator), description + suffix, notes, separator)


def _parse_csv(lines: list[str], separator: str, strict: bool = False) -> Any:
    for alias in SEPARATOR_ALIASES.get(separator, ""):
        lines = [line.replace(alias, separator) for line in lines]
    stripped_lines = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(stripped_lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _score_separator(lines: list[str], separator: str) -> float:
    """Return how many of `lines` split into the most common cell count above 1."""
    widths = Counter(len(next(_parse_csv([line], separator))) for line in lines)
    row_count = max((count for width, count in widths.items() if width > 1), default=0)
    return 0.75 * row_count if separator == " " else row_count  # spaces also occur inside cells and titles


def _split_rows(lines: list[str], separator: str) -> Rows:
    rows = {}
    start = cell_count = 0
    reader = _parse_csv([*lines, ""], separator)  # the blank line exposes an unclosed quote on the last one
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # a quoted line break, or an unclosed quote
                next(_parse_csv(lines[start : reader.line_num], separator, strict=True))
            if any(row := tuple(map(str.strip, cells))):
                rows[start + 1] = row
            start = reader.line_num
            check_limit(cell_count := cell_count + len(row), MAX_CELLS, N_("cells"))
    except csv.Error:
        raise ValueError(_("Line {line} has an unclosed quote: close it.").format(line=start + 1)) from None
    return rows


def _parse_workbook(content: bytes) -> Grid:
    """Return the first sheet that is large enough to hold a table."""
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        sheets = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    except (CalamineError, zipfile.BadZipFile):
        raise ValueError(_("The file is not a valid workbook: save the table as CSV or xlsx.")) from None
    sheet = next((sheet for sheet in sheets if sheet.height > 3 and sheet.width > 1), sheets[0])
    note = _("Read the sheet {name}: to use another, move it to the front.").format(name=sheet.name)
    texts = (tuple(map(normalize_whitespace, row)) for row in sheet.to_python(skip_empty_area=False))
    rows = {line: row for line, row in enumerate(texts, 1) if any(row)}
    return Grid(rows, _("a workbook"), [note] if len(sheets) > 1 else [])


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """Reject a workbook that unpacks to a huge size, or whose sheet extends to a distant stray cell."""
    check_limit(sum(part.file_size for part in archive.infolist()), 5 * MAX_BYTES, N_("unpacked bytes"))
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4000))
        if corner:
            column_count = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1])))
            unit = _("cells (a sheet extends to {cell})").format(cell=(corner[1] + corner[2]).decode())
            check_limit(column_count * int(corner[2]), MAX_CELLS, unit)


def _parse_arff(lines: list[str]) -> Rows:
    """Return the attributes' names as a header on the line of @data, and the rows below it."""
    names = []
    rows = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("{"):
            raise ValueError(_("Sparse ARFF rows are not supported: save the table as CSV."))
        if attribute := re.match(r"""@attribute\s+('.*?'|".*?"|[^\s{]+)""", line, re.IGNORECASE):
            names.append(attribute[1].strip("'\""))
        elif line.lower() == "@data":
            rows[number] = tuple(names)
        elif rows and line and not line.startswith("%"):
            quote = "'" if "'" in line.partition('"')[0] else '"'
            (cells,) = csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True)
            rows[number] = tuple(map(str.strip, cells))
    return rows
