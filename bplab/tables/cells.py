"""Interpretation of cells as numbers, categories or missing values."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bplab.i18n import _

MISSING = frozenset({"", "?", "-", "--", "---", "—", "na", "n/a", "#n/a", "nan", "null"})
MISSING_NUMBERS = MISSING | {"none", "unknown", "missing", "/", "#div/0!", "缺失", "未知"}
BLANK_CATEGORY = "(blank)"  # the other category of a column that holds one value or nothing
UNKNOWN_INDEX = -2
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
    units: np.ndarray  # "" where the cell has none
    is_invalid: np.ndarray


def normalize_whitespace(cell: object) -> str:
    """Return a cell as one line of text, without control characters or repeated spaces."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(unicodedata.normalize("NFC", _CONTROL_CHARACTERS.sub("", text)).split())


@lru_cache(maxsize=4096, typed=True)
def get_comparison_key(cell: object, ignore_case: bool = True) -> str:
    """Return the form in which cells are compared, without full-width forms or a final full stop."""
    key = unicodedata.normalize("NFKC", normalize_whitespace(cell)).rstrip(".。")
    return key.casefold() if ignore_case else key


def parse_quantity(cell: object) -> tuple[dict[str, float], str]:
    """Return a cell's value under each decimal mark that fits it, and its unit. Text has no value."""
    match = _QUANTITY.fullmatch(get_comparison_key(cell).replace("−", "-"))
    if not match:
        return {}, ""
    sign = match["inner_sign"] or match["sign"]
    values = {
        mark: float(sign + match["digits"].translate(_TO_PLAIN_DIGITS[mark]) + (match["exponent"] or ""))
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(match["digits"])
    }
    unit = re.sub(r"(?<=[a-z]{3})s$", "", match["unit"] or "")  # 1 year, 2 years
    return values, match["currency"] + unit


def is_number(cell: object) -> bool:
    return bool(parse_quantity(cell)[0])


def parse_numbers(cells: pd.Series, decimal: str = ".") -> ParsedNumbers:
    """Parse a column as numbers. `decimal` decides a cell that fits both marks, such as 1.200."""
    with suppress(ValueError, TypeError):  # a column of plain numbers converts in one call
        if not is_numeric_dtype(cells) and decimal == "." and "_" not in "".join(cells.tolist()):
            cells = cells.astype(float)
    if is_numeric_dtype(cells):
        values = cells.to_numpy(dtype=float)
        is_invalid = np.abs(values) > MAX_MAGNITUDE
        return ParsedNumbers(np.where(is_invalid, nan, values), np.full(len(cells), ""), is_invalid)
    indices, distinct_cells = pd.factorize(np.asarray(cells, dtype=object))
    texts = [*map(str, distinct_cells), ""]  # NaN has the index -1
    values = np.array([_parse_plain_number(text, decimal) for text in texts])
    units = np.full(len(texts), "", dtype=object)
    is_missing = np.zeros(len(texts), bool)
    for index in np.flatnonzero(np.isnan(values)):
        value_by_mark, units[index] = parse_quantity(texts[index])
        values[index] = value_by_mark.get(decimal, next(iter(value_by_mark.values()), nan))
        is_missing[index] = get_comparison_key(texts[index]) in MISSING_NUMBERS
    values[np.abs(values) > MAX_MAGNITUDE] = nan
    return ParsedNumbers(values[indices], units[indices], (np.isnan(values) & ~is_missing)[indices])


def _parse_plain_number(text: str, decimal: str) -> float:
    """Return the value of a number without a unit or thousands marks, or NaN."""
    if "_" in text or (decimal == "," and "." in text):  # float accepts 1_2
        return nan
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return nan


def parse_categories(cells: pd.Series) -> np.ndarray:
    """Return each cell in the most common spelling of its category, or None if it is missing."""
    indices, distinct_cells = pd.factorize(np.asarray(cells, dtype=object))
    keys = [get_comparison_key(cell) for cell in distinct_cells]
    missing_keys = MISSING - {"-"} if "+" in keys else MISSING
    present_indices = [index for index, key in enumerate(keys) if key not in missing_keys]
    if len(set(keys) - missing_keys) == 1:  # only letter case separates the categories, as in AA, Aa and aa
        keys = [get_comparison_key(cell, ignore_case=False) for cell in distinct_cells]
    counts = np.bincount(indices + 1)[1:]
    commonest: dict[str, str] = {}
    for index in sorted(present_indices, key=lambda index: -counts[index]):
        commonest.setdefault(keys[index], normalize_whitespace(distinct_cells[index]))
    return np.array([*map(commonest.get, keys), None], dtype=object)[indices]


def match_categories(cells: pd.Series, categories: Sequence[Hashable]) -> np.ndarray:
    """Return each cell's index in `categories`, or -1 if it is missing, or UNKNOWN_INDEX."""
    missing_index = categories.index(BLANK_CATEGORY) if BLANK_CATEGORY in categories else -1
    exact = {get_comparison_key(name, ignore_case=False): index for index, name in enumerate(categories)}
    loose = dict.fromkeys(MISSING, missing_index) | {_get_loose_key(key): exact[key] for key in exact}
    indices, distinct_cells = pd.factorize(np.asarray(cells, dtype=object))
    keys = (get_comparison_key(cell, ignore_case=False) for cell in distinct_cells)
    matches = [exact.get(key, loose.get(_get_loose_key(key), UNKNOWN_INDEX)) for key in keys]
    return np.array([*matches, missing_index])[indices]


def _get_loose_key(text: str) -> str:
    """Return a comparison key in which equal numbers, such as 1.0 and 01, are equal too."""
    value = _parse_plain_number(text, ".")
    return get_comparison_key(text if np.isnan(value) else value)


def format_list(items: Iterable[object], max_count: int = 20) -> str:
    """Return the first `max_count` of `items` as one line of a message."""
    items = list(items)
    text = ", ".join(normalize_whitespace(item)[:40] for item in items[:max_count])
    if len(items) <= max_count:
        return text
    return _("{items} and {count:,} more").format(items=text, count=len(items) - max_count)


def format_rows(index: pd.Index) -> str:
    """Return "line 4, 7" for rows of a file, or "row 4, 7" for those of a DataFrame."""
    template = _("line {numbers}") if index.name == "line" else _("row {numbers}")
    return template.format(numbers=format_list(index, 5))
