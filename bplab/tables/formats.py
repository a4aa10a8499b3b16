"""Conversion of a file's bytes to delimited text: CSV and its relatives, workbooks and ARFF."""

import codecs
import csv
import html
import io
import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bplab.i18n import _
from bplab.tables.delimited import DelimitedText, detect_separator
from bplab.tables.limits import MAX_BYTES, MAX_FILE_CELLS, check_limit
from bplab.utils.text import decode_bytes

WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip (xlsx, ods) and OLE (xls)
ARFF_START = re.compile(rb"^[ \t]*@relation\s", re.IGNORECASE | re.MULTILINE)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a file's content, truncated just past MAX_BYTES so that a huge file is rejected quickly."""
    path = Path(path).expanduser()
    if path.is_dir() or not path.exists():
        raise FileNotFoundError(_("There is no file {path}: check its name and directory.").format(path=path))
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def convert_to_text(content: bytes) -> DelimitedText:
    """Return the table in a text file, a workbook or an ARFF file."""
    check_limit(len(content), MAX_BYTES, _("bytes"))
    if content.startswith(WORKBOOK_SIGNATURES):
        return _convert_workbook(content)
    try:
        text, encoding, is_ambiguous = decode_bytes(content)
    except ValueError:
        _check_file_type(content)
        raise
    if text.startswith("%PDF-") or "\0" in text:  # other signatures, such as BM, also begin ordinary text
        _check_file_type(content)
    utf8 = content.removeprefix(codecs.BOM_UTF8) if encoding == "UTF-8" else text.encode(errors="replace")
    utf8 = utf8.replace(b"\0", b"") if b"\0" in utf8 else utf8
    utf8 = re.sub(rb"\r(?!\n)", b"\n", utf8) if b"\r" in utf8 else utf8
    is_arff = ARFF_START.search(utf8, endpos=100_000)
    source = (
        _convert_arff(utf8.decode().replace("\r", "")) if is_arff else detect_separator(utf8.rstrip(b"\x1a"))
    )
    description = source.description if encoding == "UTF-8" else f"{source.description}, {encoding}"
    return replace(source, description=description, notes=[_describe_ambiguity(text)] if is_ambiguous else [])


def _describe_ambiguity(text: str) -> str:
    """Return a note that quotes the first word of `text` that is not ASCII."""
    start = next(re.finditer(r"[^\0-\x7f]", text)).start()
    word = re.findall(r"\w*[^\0-\x7f]\w*", text[max(0, start - 10) : start + 10])[0]
    note = _(
        "Read as GBK, which gives {word!r}: if that is garbled (as Windows-1252 is), save the file as UTF-8."
    )
    return note.format(word=word)


def _check_file_type(content: bytes) -> None:
    """Raise ValueError if `content` has the signature of a format that holds no table."""
    import filetype

    file_type = filetype.guess(content)
    if file_type is None or file_type.extension in ("xlsx", "xls", "ods"):
        return
    if file_type.mime.startswith("image/"):
        message = _("The file is a {type} image, not a table: save the table as CSV or xlsx.")
    else:
        message = _("The file is a {type} file, not a table: save the table as CSV or xlsx.")
    raise ValueError(message.format(type=file_type.extension.upper())) from None


def _convert_workbook(content: bytes) -> DelimitedText:
    """Return the first sheet that is large enough to hold a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except (CalamineError, zipfile.BadZipFile):
        _check_file_type(content)
        raise ValueError(_("The workbook cannot be opened: save it again as xlsx or CSV.")) from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return DelimitedText(b"", ",", _("a workbook"))
    sheet = next((sheet for sheet in sheets if sheet.height > 3 and sheet.width > 1), sheets[0])
    note = _("Read the sheet {name}: to use another, move it to the front.").format(name=sheet.name)
    rows = sheet.to_python(skip_empty_area=False)
    return DelimitedText(_format_rows(rows), ",", _("a workbook"), ".", [note] if len(sheets) > 1 else [])


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    """Reject a workbook that unpacks to a huge size, or whose sheet extends to a distant stray cell."""
    check_limit(sum(part.file_size for part in archive.infolist()), 5 * MAX_BYTES, _("unpacked bytes"))
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4000))
        if corner:
            column_count = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1])))
            unit = _("cells (a sheet extends to {cell})").format(cell=(corner[1] + corner[2]).decode())
            check_limit(column_count * int(corner[2]), MAX_FILE_CELLS, unit)


def _convert_arff(text: str) -> DelimitedText:
    from scipy.io import arff

    # SciPy stores nominal values as ASCII, so other characters pass through it as character references.
    lines = text.replace("&", "&amp;").encode("ascii", "xmlcharrefreplace").decode().split("\n")
    data_line = next((n for n, line in enumerate(lines, 1) if line.strip().lower() == "@data"), len(lines))
    body = enumerate(lines[data_line:], data_line + 1)
    rows = {number: line for number, line in body if line.strip() and not line.lstrip().startswith("%")}
    try:
        quoted_text = "\n".join([*lines[:data_line], *map(_quote_arff_row, rows.values())])
        records, metadata = arff.loadarff(io.StringIO(quoted_text))
    except (arff.ArffError, ValueError, NotImplementedError, IndexError, StopIteration, csv.Error) as error:
        message = _("The ARFF file cannot be read ({cause}): fix it, or save the table as CSV.")
        raise ValueError(message.format(cause=html.unescape(str(error))[:100])) from None
    table: list[list[object]] = [[] for _line in lines]  # keeps the file's line numbers for messages
    table[data_line - 1] = [html.unescape(name).strip("'\"") for name in metadata.names()]
    for number, record in zip(rows, records.tolist(), strict=True):
        table[number - 1] = [
            html.unescape(cell.decode()) if isinstance(cell, bytes) else cell for cell in record
        ]
    return DelimitedText(_format_rows(table), ",", _("an ARFF file"), ".")


def _quote_arff_row(line: str) -> str:
    """Quote every value, since SciPy applies the first row's quoting and spacing to all rows."""
    quote = "'" if "'" in line.partition('"')[0] else '"'
    (values,) = csv.reader([line.strip()], quotechar=quote, escapechar="\\", skipinitialspace=True)
    return ",".join(f'"{value.strip()}"' for value in values)


def _format_rows(rows: Iterable[Sequence[object]]) -> bytes:
    """Return one CSV line for each row of typed cells."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_format_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")


def _format_cell(cell: object) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return " ".join(str(cell).split())
