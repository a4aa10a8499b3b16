"""Parsing of a file's data rows with pandas."""

import io
import warnings
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from bplab.tables.cells import (
    MISSING,
    MISSING_AMONG_NUMBERS,
    detect_decimal_mark,
    factorize_cells,
    is_number,
)
from bplab.tables.scanning import count_characters, has_pair

# A dash is left out, since it is a category beside a plus sign.
MISSING_SPELLINGS = {"NaN", *(spell(key) for key in MISSING - {"-"} for spell in (str.lower, str.upper))}


class Records(NamedTuple):
    """The data rows of a file. Each line of `content[start:end]` is empty or has a cell for every column."""

    content: bytes
    start: int
    end: int
    separator: str
    line_numbers: np.ndarray

    def parse_frame(
        self, names: list[str], decimal: str | None, sample: list[list[str]]
    ) -> tuple[pd.DataFrame, str | None]:
        """Return the rows, and the decimal mark if it is given or a cell shows it.

        A column is numeric where pandas reads it as `parse_numbers` would, which is far slower. Any other
        is text. The rows of `sample` show which marks for a missing value to expect among numbers.
        """
        point_count = 0 if decimal else count_characters(self.content, ".", self.start, self.end)
        if self.separator == "," and not point_count:
            decimal = decimal or "."
        marks = {
            name: _find_missing_marks({row[index] for row in sample}) for index, name in enumerate(names)
        }
        na_values = {name: MISSING_SPELLINGS | marks[name] for name in names}
        frame = self._read_frame(names=names, decimal=decimal or ".", na_values=na_values)
        # pandas infers types chunk by chunk, so a column can come back as part text and part numbers.
        text_names = [
            name
            for name, cells in frame.select_dtypes(exclude="number").items()
            if marks[name] or infer_dtype(cells).startswith("mixed")
        ]
        if point_count and (text_names or _has_partial_points(frame, point_count)):
            text_names += frame.select_dtypes(float).columns.tolist()
        if text_names:
            texts = self._read_frame(
                names=names, usecols=text_names, dtype=object, na_values=MISSING_SPELLINGS
            )
            frame[text_names] = texts[text_names]
        for name, cells in frame.select_dtypes(bool).items():
            frame[name] = pd.Series(np.array(["False", "True"], object)[cells.astype(int)], dtype=object)
        if not decimal:
            text_columns = frame.select_dtypes(exclude="number").items()
            decimal = detect_decimal_mark(
                cell for _name, cells in text_columns for cell in factorize_cells(cells)[1]
            )
        return frame.set_axis(pd.Index(self.line_numbers, name="line")), decimal

    def _read_frame(self, **options: object) -> pd.DataFrame:
        # Skipping spaces slows the parser by half, so it is done only where there are some to skip.
        is_padded = self.content.startswith(b" ") or has_pair(self.content, self.separator + "\n", " ")
        has_trailing_spaces = self.separator == " " and has_pair(self.content, " ", "\r\n")
        file = io.BytesIO(self.content)
        file.seek(self.start)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                file,
                sep=r"\s+" if has_trailing_spaces else self.separator,
                skipinitialspace=is_padded,
                nrows=len(self.line_numbers),
                keep_default_na=False,
                **options,
            )


def _find_missing_marks(cells: set[str]) -> set[str]:
    """Return the `cells`, such as "-" or "unknown", that mean a missing value if the rest are numbers."""
    marks = {cell for cell in cells - MISSING_SPELLINGS if cell.lower() in MISSING_AMONG_NUMBERS}
    # Beside a single number, a mark is a second category.
    return marks if marks and len(list(islice(filter(is_number, cells), 2))) == 2 else set()


def _has_partial_points(frame: pd.DataFrame, point_count: int) -> bool:
    """Return whether some floats were written with a point and some without, as in 1.200 beside 850.

    Only their text can tell 1.200 from 1.2. `point_count` is the number of points in all the cells.
    """
    for _name, cells in frame.select_dtypes(exclude="number").items():
        indices, texts = factorize_cells(cells)
        point_count -= np.array([*(str(text).count(".") for text in texts), 0])[indices].sum()
    return 0 < point_count < frame.select_dtypes(float).count().sum()
