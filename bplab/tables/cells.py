"""Interpretation of cells as numbers, categories or missing values."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bplab.i18n import _

MISSING = frozenset({"", "?", "-", "--", "---", "—", "na", "n/a", "#n/a", "nan", "null"})
MISSING_AMONG_NUMBERS = MISSING | {"none", "unknown", "missing", "/", "#div/0!", "缺失", "未知"}
BLANK_CATEGORY = "(blank)"  # the other category of a column that holds one mark or nothing
MAX_CATEGORIES = 1_000
MAX_MAGNITUDE = 1e100  # the square of a number must not overflow

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\ufeff]")
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[$¥€£]?) ?(?P<inner_sign>-?)(?P<digits>[.,]?\d(?:[\d.,]|[ ']\d{3})*)"
    r"(?P<exponent>e[-+]?\d+)? ?(?P<unit>(?:[^\W\d_]|[%‰°$¥€£])[^\d\s]{0,9}[23]?)?"
)
_DIGITS = {  # by decimal mark
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
_TO_PLAIN_DIGITS = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


class ParsedNumbers(NamedTuple):
    """One entry for each cell of a column."""

    values: np.ndarray  # NaN where the cell is missing or invalid
    units: np.ndarray  # "" where the cell has none; one "" for a column with a numeric dtype
    is_invalid: np.ndarray
    is_ambiguous: np.ndarray  # such as 1.200, whose value depends on the decimal mark


def normalize_whitespace(cell: object) -> str:
    """Return a cell as one line of text, without control characters or repeated spaces."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub("", text)).split())


@lru_cache(maxsize=4096, typed=True)
def get_comparison_key(cell: object) -> str:
    """Return the form in which cells are compared: case, width and a final full stop are ignored."""
    return unicodedata.normalize("NFKC", normalize_whitespace(cell)).casefold().rstrip(".。")


def get_label_key(cell: object) -> str:
    """Return a comparison key in which equal numbers, such as 1.0 and 01, are equal too."""
    values, unit = parse_quantity(cell)
    return get_comparison_key(values["."] if "." in values and not unit else cell)


def get_label_keys(cells: pd.Series) -> pd.Series:
    """Return `get_label_key` of each cell, and "" for NaN."""
    indices, distinct_cells = factorize_cells(cells)
    return pd.Series(np.array([*map(get_label_key, distinct_cells), ""], object)[indices], cells.index)


def format_list(items: Iterable[object], max_count: int = 20) -> str:
    """Return the first `max_count` of `items` as one line of a message."""
    items = list(items)
    text = ", ".join(normalize_whitespace(item)[:40] for item in items[:max_count])
    if len(items) <= max_count:
        return text
    return _("{items} and {count:,} more").format(items=text, count=len(items) - max_count)


def parse_quantity(cell: object) -> tuple[dict[str, float], str]:
    """Return a cell's value under each decimal mark that fits it, and its unit. Text has no value."""
    match = _QUANTITY.fullmatch(get_comparison_key(cell).replace("−", "-"))
    if not match:
        return {}, ""
    sign, digits, exponent = match["inner_sign"] or match["sign"], match["digits"], match["exponent"] or ""
    values = {
        mark: float(sign + digits.translate(_TO_PLAIN_DIGITS[mark]) + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    unit = re.sub(r"(?<=[a-z]{3})s$", "", match["unit"]) if match["unit"] else ""  # 1 year, 2 years
    return values, match["currency"] + unit


def is_number(cell: object) -> bool:
    return bool(parse_quantity(cell)[0])


def detect_decimal_mark(cells: Iterable[object]) -> str | None:
    """Return the usual mark of the first unambiguous numbers, such as 0.5 or 1,25; None if there are none."""
    candidates = (parse_quantity(cell)[0] for cell in cells if "." in str(cell) or "," in str(cell))
    marks = list(islice((mark for values in candidates if len(values) == 1 for mark in values), 50))
    return max(".,", key=marks.count) if marks else None


def parse_numbers(cells: pd.Series, decimal: str | None = None) -> ParsedNumbers:
    """Parse a column as numbers. Without `decimal`, an ambiguous cell is read with a decimal point."""
    if is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float)
        is_invalid = (values > MAX_MAGNITUDE) | (values < -MAX_MAGNITUDE)
        values = np.where(is_invalid, nan, values) if is_invalid.any() else values
        return ParsedNumbers(values, np.array(""), is_invalid, np.zeros(len(cells), bool))
    indices, distinct_cells = factorize_cells(cells)
    parsed = [*(_parse_cell(cell, decimal) for cell in distinct_cells), (nan, "", False, False)]
    return ParsedNumbers(*(np.array(field)[indices] for field in zip(*parsed, strict=True)))


def _parse_cell(cell: object, decimal: str | None) -> tuple[float, str, bool, bool]:
    """Return one entry of each field of ParsedNumbers."""
    values, unit = parse_quantity(cell)
    if not values:
        return nan, "", get_comparison_key(cell) not in MISSING_AMONG_NUMBERS, False
    value = values.get(decimal or ".", next(iter(values.values())))
    if abs(value) > MAX_MAGNITUDE:
        return nan, "", True, False
    return value, unit, False, decimal is None and len(set(values.values())) > 1


def factorize_cells(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's index among the distinct cells, or -1 for NaN, and the distinct cells."""
    return pd.factorize(np.asarray(cells, dtype=object))


def parse_categories(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's category index, or -1 if it is missing, and each category's most common spelling."""
    indices, distinct_cells = factorize_cells(cells)
    if len(distinct_cells) > 10 * MAX_CATEGORIES:  # free text, which can never be an input
        return indices, distinct_cells
    keys = [get_comparison_key(cell) for cell in distinct_cells]
    missing = MISSING - {"-"} if "+" in keys else MISSING
    spellings: dict[str, str | None] = dict.fromkeys(missing)
    for index in np.argsort(-np.bincount(indices + 1)[1:], kind="stable"):
        spellings.setdefault(keys[index], normalize_whitespace(distinct_cells[index]))
    category_indices, categories = pd.factorize(np.array([*map(spellings.get, keys), None], dtype=object))
    return category_indices[indices], categories
