"""Fitting a table to the page: its columns' widths, and its division into parts if it is too wide."""

from copy import copy
from itertools import zip_longest

from bs4 import BeautifulSoup, Tag
from wcwidth import wcswidth

from bplab.report.extension import strip_tex

LINE_LENGTH = 90  # characters of a table's font in the text width
CELL_PADDING = 3  # characters
MAX_WORD_LENGTH = 24  # a longer word wraps
SHORT_TABLE_ROW_COUNT = 20  # a longer table may continue on another page


def fit_table(table: Tag, soup: BeautifulSoup) -> None:
    """Replace `table` by parts that fit the text width. Each row of each part has its labels."""
    for cell in table.select(".dataframe :is(td, th), [id^=T_] :is(td, th)"):
        cell["style"] = "text-align: center"
    grid = _read_grid(table)
    rows = [[" ".join(strip_tex(cell.get_text()).split()) for cell in cells] for cells in grid]
    columns = list(zip_longest(*rows, fillvalue=""))
    full_lengths = [CELL_PADDING + max(map(wcswidth, texts)) for texts in columns]
    word_lengths = [max(map(wcswidth, " ".join(texts).split()), default=0) for texts in columns]
    min_lengths = [CELL_PADDING + min(length, MAX_WORD_LENGTH) for length in word_lengths]
    label_count = next((index for index, cell in enumerate(grid[-1]) if cell.name == "td"), 0)
    parts = [list(range(label_count))]
    for column in range(label_count, len(columns)):
        part_length = sum(min_lengths[index] for index in [*parts[-1], column])
        if part_length > LINE_LENGTH and parts[-1][label_count:]:
            parts.append(list(range(label_count)))
        parts[-1].append(column)
    for indices in parts:
        part = copy(table)
        if len(parts) > 1 or len(grid) > SHORT_TABLE_ROW_COUNT:
            for row, cells in zip(part.find_all("tr"), grid, strict=True):
                row.clear()
                row.extend([copy(cells[index]) for index in indices if index < len(cells)])
        # Each column gets its minimum, and the same fraction of the rest of its full length.
        min_total = sum(min_lengths[index] for index in indices)
        full_total = sum(full_lengths[index] for index in indices)
        fraction = min(1, max(0, LINE_LENGTH - min_total) / max(1, full_total - min_total))
        for index in indices:
            length = min_lengths[index] + fraction * (full_lengths[index] - min_lengths[index])
            width = f"{100 * length / max(LINE_LENGTH, min_total):.1f}%"
            part.select("thead, tbody, tfoot")[0].insert_before(soup.new_tag("col", width=width))
        table.insert_before(part)
    table.decompose()


def _read_grid(table: Tag) -> list[list[Tag]]:
    """Return copies of the cells by row and column. A merged cell is in each position that it covers."""
    rows = table.find_all("tr")
    grid: list[dict[int, Tag]] = [{} for _row in rows]
    for row_index, row in enumerate(rows):
        for cell in map(copy, row.select("td, th")):
            spans = [str(cell.attrs.pop(name, "")) for name in ("rowspan", "colspan")]
            row_span, column_span = (min(int(span), 1000) if span.isdecimal() else 1 for span in spans)
            start = next(index for index in range(len(grid[row_index]) + 1) if index not in grid[row_index])
            for cells in grid[row_index : row_index + max(1, row_span)]:
                cells.update(dict.fromkeys(range(start, start + max(1, column_span)), cell))
    return [[cells[index] for index in sorted(cells)] for cells in grid]
