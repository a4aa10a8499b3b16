"""Delimited text: its separator, its lines and their cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

import numpy as np

from bplab.i18n import N_, _
from bplab.tables.scanning import find_line_offsets

SAMPLE_ROW_COUNT = 200  # the layout of a file is inferred from this many rows
SEPARATORS = {  # in order of precedence
    "\t": N_("text separated by tabs"),
    ";": N_("text separated by semicolons"),
    "|": N_("text separated by bars"),
    ",": N_("text separated by commas"),
    "，": N_("text separated by commas"),  # full-width commas, alone or mixed with ASCII ones
    " ": N_("text separated by spaces"),
}
SEPARATOR_VARIANTS = {"，": "，", " ": "\t\xa0\u3000"}  # characters that become the ASCII separator


@dataclass(frozen=True)
class DelimitedText:
    """A table as UTF-8 lines, each ending in LF or CRLF. Line n of a workbook is row n of its sheet."""

    content: bytes
    separator: str  # a space stands for any run of spaces
    description: str
    decimal: str | None = None  # the decimal mark, if the format stores numbers
    notes: list[str] = field(default_factory=list)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each line starts in `content`, and where the last one ends."""
        return find_line_offsets(self.content)

    @property
    def line_count(self) -> int:
        return len(self.offsets) - 1

    def get_line(self, index: int) -> str:
        """Return the line at `index`, counted from 0, without trailing spaces and ending in LF."""
        return self.content[self.offsets[index] : self.offsets[index + 1]].decode().rstrip(" \r\n") + "\n"

    def iterate_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the stripped cells of each non-blank row."""
        start = 0
        while start < self.line_count:
            row, end = self.parse_row(start)
            if any(row):
                yield start + 1, row
            start = end

    def parse_row(self, start: int) -> tuple[list[str], int]:
        """Return the stripped cells of the row at line index `start`, and the index of the line after it."""
        lines = chain(map(self.get_line, range(start, self.line_count)), [""])
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        try:
            row = next(reader)
            end = start + reader.line_num
            if end > start + 1:  # a quoted line break, or an unclosed quote that has consumed later rows
                row_lines = map(self.get_line, range(start, min(end, self.line_count)))
                next(csv.reader(row_lines, reader.dialect, strict=True))
        except csv.Error:
            message = _("Line {line} has an unclosed quote or a cell of over 100,000 characters: fix it.")
            raise ValueError(message.format(line=start + 1)) from None
        return [cell.strip() for cell in row], end


def detect_separator(content: bytes) -> DelimitedText:
    """Return UTF-8 `content` with the separator that splits the most lines into an equal number of cells."""
    lines = filter(bytes.strip, islice(io.BytesIO(content[:500_000]), 10 * SAMPLE_ROW_COUNT))
    sample = b"\n".join(line[:100_000].rstrip(b"\r\n") for line in islice(lines, SAMPLE_ROW_COUNT))
    candidates = [separator for separator in SEPARATORS if separator.encode() in sample or separator in ", "]
    separator = max(candidates, key=lambda candidate: _score_separator(sample, candidate))
    content, delimiter = _normalize_separators(content, separator)
    content += b"" if content.endswith(b"\n") else b"\n"
    return DelimitedText(content, delimiter, _(SEPARATORS[separator]))


def _normalize_separators(content: bytes, separator: str) -> tuple[bytes, str]:
    """Return `content` with one ASCII character for every variant of `separator`, and that character."""
    delimiter = separator.replace("，", ",")
    for variant in map(str.encode, SEPARATOR_VARIANTS.get(separator, "")):
        if variant[0] in content:  # a search for one byte is many times faster
            content = content.replace(variant, delimiter.encode())
    return content, delimiter


def _score_separator(sample: bytes, separator: str) -> float:
    """Return how many lines of `sample` split into the most common cell count above 1."""
    sample, delimiter = _normalize_separators(sample, separator)
    rows = (
        next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
        for line in sample.decode(errors="ignore").split("\n")
    )
    row_count = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    # Spaces also occur inside cells and titles, so they must fit clearly more rows.
    return 0.75 * row_count if separator == " " else row_count
