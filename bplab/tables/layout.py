"""The position of the table among a file's rows: its header, its body, and the remarks around them."""

from collections import Counter
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from bplab.i18n import N_, _
from bplab.tables.cells import (
    MISSING_NUMBERS,
    format_list,
    get_comparison_key,
    is_number,
    normalize_whitespace,
)
from bplab.tables.columns import LABEL_NAME
from bplab.tables.formats import SAMPLE_ROW_COUNT, Grid, Row, check_limit

MAX_COLUMNS = 2_000
TOTAL_NAMES = {"total", "totals", "grand total", "sum", "mean", "average", "合计", "总计", "平均", "平均值"}


class TableLayout:
    """The rectangle of a Grid. `sample` has its first rows, from `first_line`: the header, if it has one."""

    def __init__(self, grid: Grid):
        self.rows, self.description, self.notes, self.separator = grid
        if not self.rows:
            raise ValueError(_("The file is empty: save the table in it, one sample a row."))
        head = dict(islice(self.rows.items(), SAMPLE_ROW_COUNT))
        widths = Counter(len(row) for row in head.values() if row.count("") < len(row) - 1)
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        check_limit(self.width, MAX_COLUMNS, N_("columns"))
        rows = [row for row in head.values() if len(row) == self.width]
        # A row may omit the empty columns on the right.
        self.min_width = max((j + 1 for row in rows for j, cell in enumerate(row) if cell), default=1)
        filled_counts = {line: len(row) - row.count("") for line, row in head.items() if self._is_full(row)}
        lines = [line for line, count in filled_counts.items() if 2 * count > max(filled_counts.values())]
        self.first_line = min(lines or head)
        self.sample = [head[line] for line in lines or head]
        # R writes a header that is one cell short, above a first column of unique row names.
        above = head.get(self.first_line - 1, ())
        is_short_header = len(above) == self.min_width - 1 > 1 and not any(map(is_number, above))
        has_row_names = len({row[0] for row in self.sample}) == len(self.sample)
        if is_short_header and has_row_names and not any(_vote_header(self.sample)[0]):
            self.first_line -= 1
            self.rows[self.first_line] = ("", *above)
            self.sample.insert(0, ("", *above))

    def check_shape(self, is_label_given: bool) -> None:
        """Reject a single column, and a wide table whose labels seem to be in its last row."""
        if self.min_width < 2:
            raise ValueError(_("The file has one column: separate the cells with commas, tabs or spaces."))
        rows = [row[1 : self.min_width] for row in self.sample]
        has_label = is_label_given or any(LABEL_NAME.fullmatch(get_comparison_key(cell)) for cell in rows[0])
        is_wide = len(rows) >= 3 and self.min_width > max(6, len(self.rows))
        max_class_count = min(np.sqrt(self.min_width) + 1, len({row[-1] for row in rows}))
        if is_wide and not has_label and len(set(rows[-1])) <= max_class_count:
            message = _("The table looks transposed: make each row a sample, or set the option label.")
            raise ValueError(message)

    def detect_header(self) -> bool:
        """Return whether the first row is unlike the rows below: text above numbers, or unrepeated text."""
        number_votes, text_votes = _vote_header(self.sample)
        integers = [int(cell) for cell in self.sample[0] if cell.isdecimal()]
        is_sequence = len(integers) == number_votes.count(False) > 1 and (np.diff(integers) == 1).all()
        if is_sequence and (integers[0] > 1900 or integers[:3] == [0, 1, 2]) and all(text_votes):
            return True  # years, or the names that pandas writes
        votes = number_votes if len(set(number_votes)) == 1 else number_votes + text_votes
        if 0.5 < (header_share := np.mean(votes or 1)) <= 0.75:
            message = _("Line {line} could be a header or a sample: set the option header.")
            raise ValueError(message.format(line=self.first_line))
        return bool(header_share > 0.75)

    def extract_cells(self, has_header: bool) -> pd.DataFrame:
        """Return the body as named columns of text, indexed by line number. Skipped lines get a note."""
        lines = list(self.rows)
        start = len(list(takewhile(self._is_remark, lines)))
        if has_header:
            start = lines.index(self.first_line) + 1
            rows = [self.rows[line] for line in lines[start : start + SAMPLE_ROW_COUNT]]
            number_votes, text_votes = _vote_header(rows[:1] + list(filter(self._is_full, rows[1:])))
            if number_votes and all(votes := number_votes + text_votes) and len(votes) > 1:
                start += 1  # a second header, such as a row of units
        end = len(lines) - len(list(takewhile(self._is_footer, reversed(lines))))
        if start >= end:
            raise ValueError(_("The file has no rows of data: give one sample a row."))
        if skipped := [n for n in lines[:start] + lines[end:] if not has_header or n != self.first_line]:
            note = _("Skipped line {lines}: a title, a second header, a remark or totals.")
            self.notes.append(note.format(lines=format_list(skipped, 5)))
        names: dict[str, str] = {}
        header = self._get_cells(self.first_line) if has_header else ("",) * self.width
        for number, cell in enumerate(header, 1):
            name = normalize_whitespace(cell) or f"column {number}"
            while get_comparison_key(name) in names:
                name = f"{name} (column {number})"
            names[get_comparison_key(name)] = name
        index = pd.Index(lines[start:end], name="line")
        return pd.DataFrame(list(map(self._get_cells, index)), index, list(names.values()), dtype=object)

    def _get_cells(self, line: int) -> Row:
        row = self.rows[line]
        if not self._is_full(row):
            message = _("Line {line} has {count} cell(s), expected {expected}: check its separators.")
            raise ValueError(message.format(line=line, count=len(row), expected=self.min_width))
        return row[: self.width] + ("",) * (self.width - len(row))

    def _is_full(self, row: Row) -> bool:
        return len(row) >= self.min_width and not any(row[self.width :])

    def _is_remark(self, line: int) -> bool:
        """Return whether a row is text that does not fit the table: of another width, or one cell alone."""
        row = self.rows[line]
        if self._is_full(row):
            return self.min_width > 2 and not any(row[1:]) and not is_number(row[0])
        return row[0].startswith("#") or not any(map(is_number, row))

    def _is_footer(self, line: int) -> bool:
        """Return whether a row is a remark, or is named as totals by a cell that no other row has."""
        name = next(filter(None, self.rows[line]))
        is_total = get_comparison_key(name).rstrip(":") in TOTAL_NAMES
        return self._is_remark(line) or (is_total and sum(name in row for row in self.rows.values()) == 1)


def _vote_header(rows: list[Row]) -> tuple[list[bool], list[bool]]:
    """Return whether the first cell is unlike the rest, for each numeric and for each categorical column."""
    number_votes = []
    text_votes = []
    for column in zip(*rows, strict=False):
        first_key, *keys = map(get_comparison_key, column)
        keys = [key for key in keys if key not in MISSING_NUMBERS]
        if first_key in MISSING_NUMBERS or not keys:
            continue
        if np.mean([is_number(key) for key in keys[:9]]) > 0.5:
            number_votes.append(not is_number(first_key) and first_key not in keys)
        elif len(set(keys)) < len(keys):
            text_votes.append(first_key not in keys)
    return number_votes, text_votes
