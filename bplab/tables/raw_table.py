"""Rows of cells with their line numbers, before any column is interpreted."""

import os
from collections import Counter
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from bplab.i18n import _
from bplab.tables.cells import (
    detect_decimal_mark,
    format_list,
    get_comparison_key,
    is_number,
    normalize_whitespace,
)
from bplab.tables.delimited import SAMPLE_ROW_COUNT, DelimitedText
from bplab.tables.formats import convert_to_text, read_bytes
from bplab.tables.limits import MAX_COLUMNS, MAX_FILE_CELLS, MAX_LINE_LENGTH, check_limit
from bplab.tables.records import Records
from bplab.tables.scanning import count_cells

TOTAL_NAMES = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计", "平均", "平均值"}


class RawTable:
    """The rectangular part of a file.

    `sample` maps the line numbers of the first rows to their cells, and `first_line` is the first full row:
    the header, if there is one. `decimal` is None as long as no cell has shown the decimal mark.
    """

    def __init__(self, source: DelimitedText, decimal: str | None = None):
        if decimal not in (None, ".", ","):
            raise ValueError(_("decimal must be '.' or ',', got {value!r}.").format(value=decimal))
        line_lengths = np.diff(source.offsets)
        check_limit(line_lengths.max(initial=0), MAX_LINE_LENGTH, _("bytes on one line"))
        self.source, self.notes = source, list(source.notes)
        self.sample = dict(islice(source.iterate_rows(), SAMPLE_ROW_COUNT))
        if not self.sample:
            raise ValueError(_("The file is empty: save the table in it, one sample a row."))
        widths = Counter(len(row) for row in self.sample.values() if _count_filled(row) > 1)
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        check_limit(self.width, MAX_COLUMNS, _("columns"))
        check_limit(self.width * int(np.count_nonzero(line_lengths > 2)), MAX_FILE_CELLS, _("cells"))
        rows = [row for row in self.sample.values() if len(row) == self.width]
        # A row may omit the empty columns on the right.
        self.min_width = max((j + 1 for row in rows for j, cell in enumerate(row) if cell), default=1)
        self.decimal = decimal or detect_decimal_mark(cell for row in rows for cell in row) or source.decimal
        max_filled = max(map(_count_filled, rows), default=0)
        full_lines = (
            line
            for line, row in self.sample.items()
            if self._has_valid_width(row) and 2 * _count_filled(row) > max_filled
        )
        self.first_line = next(full_lines, min(self.sample))

    def get_column_names(self, has_header: bool) -> list[str]:
        """Return a unique name for each column, using its number where the header has none or repeats one."""
        header = self.sample[self.first_line] if has_header else []
        names: dict[str, str] = {}
        for number, cell in enumerate(self._pad_row(header), 1):
            name = normalize_whitespace(cell) or f"column {number}"
            while get_comparison_key(name) in names:
                name = f"{name} (column {number})"
            names[get_comparison_key(name)] = name
        return list(names.values())

    def describe_format(self, has_header: bool) -> str:
        details = [self.source.description, *([_("with decimal commas")] if self.decimal == "," else [])]
        header = _("header on line {line}").format(line=self.first_line) if has_header else _("no header")
        return ", ".join([*details, header])

    def read_body(self, has_header: bool, keeps_marks: bool = False) -> pd.DataFrame:
        """Return the data rows, indexed by line number. A column of plain numbers has a numeric dtype.

        With `keeps_marks`, a cell such as "none" stays text among numbers, as it may be a model's category.
        """
        data_lines = (line for line, row in self.sample.items() if not self._is_remark(row))
        top_line = self.first_line if has_header else next(data_lines, self.first_line)
        if skipped_lines := [line for line in self.sample if line < top_line]:
            note = _("Skipped above the table: line {lines}.")
            self.notes.append(note.format(lines=format_list(skipped_lines, 5)))
        start = self.source.parse_row(top_line - 1)[1] if has_header else top_line - 1
        sample = [] if keeps_marks else [row for line, row in self.sample.items() if line > start]
        frame, self.decimal = self._collect_records(start).parse_frame(
            self.get_column_names(has_header), self.decimal, [self._pad_row(row) for row in sample]
        )
        return frame

    def _collect_records(self, start: int) -> Records:
        """Return the data rows from line index `start` on, without the remarks and totals below them."""
        source, offsets = self.source, self.source.offsets
        first_codes = np.frombuffer(source.content, np.uint8)[offsets[:-1]]
        is_record = (first_codes != ord("\n")) & (first_codes != ord("\r"))
        is_record[:start] = False
        irregular_rows = {}  # by the index of the first line: the cells, and the index after the last line
        for index in np.flatnonzero(self._find_irregular_lines(is_record)).tolist():
            if is_record[index]:
                row, end = irregular_rows[index] = source.parse_row(index)
                is_record[index], is_record[index + 1 : end] = any(row), False
        line_numbers = np.flatnonzero(is_record) + 1
        if footer_lines := list(takewhile(self._is_footer, line_numbers[::-1])):
            note = _("Skipped below the table: line {lines}.")
            self.notes.append(note.format(lines=format_list(reversed(footer_lines), 5)))
            line_numbers = line_numbers[: -len(footer_lines)]
        if not len(line_numbers):
            raise ValueError(_("The file has no rows of data: give one sample a row."))
        parts, begin = [], 0
        for index, (row, end) in irregular_rows.items():
            if line_numbers[0] <= index + 1 <= line_numbers[-1]:
                record = self._format_record(index + 1, row) if any(row) else ""
                parts += [source.content[begin : offsets[index]], record.encode() + b"\n"]
                begin = offsets[end]
        content = b"".join([*parts, source.content[begin:]])  # without parts, this copies nothing
        footer_size = offsets[-1] - offsets[footer_lines[-1] - 1] if footer_lines else 0
        first_offset = offsets[line_numbers[0] - 1]
        return Records(content, first_offset, len(content) - footer_size, source.separator, line_numbers)

    def _find_irregular_lines(self, is_candidate: np.ndarray) -> np.ndarray:
        """Return which candidate lines may be blank or lack `width` cells, and so need the csv module.

        pandas would pad a short row silently, so the cells must be counted first.
        """
        source, offsets = self.source, self.source.offsets
        is_irregular = count_cells(source.content, offsets, source.separator) != self.width
        codes, padding = np.frombuffer(source.content, np.uint8), source.separator + ' \t"\xa0\u3000\r\n'
        is_padding = np.isin(np.arange(256), list(padding.encode()))
        indices = np.flatnonzero(is_candidate & ~is_irregular)
        for column in range(32):  # narrow down to the lines that begin with nothing but padding
            positions = np.minimum(offsets[indices] + column, offsets[indices + 1] - 1)
            indices = indices[is_padding[codes[positions]]]
        is_irregular[indices] = True
        return is_irregular & is_candidate

    def _format_record(self, line: int, row: list[str]) -> str:
        if not self._has_valid_width(row):
            message = _(
                "Line {line} has {count} cell(s), expected {expected}: write ? for a missing value, "
                "and put quotes around a cell that contains the separator."
            )
            raise ValueError(message.format(line=line, count=len(row), expected=self.min_width))
        cells = (cell.replace('"', '""') for cell in self._pad_row(row))
        return self.source.separator.join(f'"{cell}"' for cell in cells)

    def _pad_row(self, row: list[str]) -> list[str]:
        return [*row, *[""] * self.width][: self.width]

    def _has_valid_width(self, row: list[str]) -> bool:
        return len(row) >= self.min_width and not any(row[self.width :])

    def _is_remark(self, row: list[str]) -> bool:
        """Return whether `row` is a comment, or text in the first cell alone."""
        if row[0].startswith("#") and len(row) != self.width:
            return True
        is_sparse = len(row) < self.min_width or self.min_width > 2
        return is_sparse and not any(row[1:]) and not is_number(row[0])

    def _is_footer(self, line: int) -> bool:
        """Return whether the row at `line` is a remark or a row of totals."""
        row = self.source.parse_row(line - 1)[0]
        first_cell = next(filter(None, row))
        is_category = any(first_cell in other for number, other in self.sample.items() if number != line)
        is_total = get_comparison_key(first_cell).rstrip(":") in TOTAL_NAMES and not is_category
        return self._is_remark(row) or (is_total and len(self.sample) > 3)


def read_text_rows(path: str | os.PathLike[str]) -> list[list[str]]:
    """Return every non-blank row of a text table or a workbook, with each cell as typed."""
    return [row for _line, row in convert_to_text(read_bytes(path)).iterate_rows()]


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))
