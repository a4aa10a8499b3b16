"""Inference of a column's type, and of whether it can be an input."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from bplab.tables.cells import (
    MAX_CATEGORIES,
    ParsedNumbers,
    get_comparison_key,
    parse_categories,
    parse_numbers,
)

# These patterns match a name's words, in lower case and separated by spaces.
ID_NAME = re.compile(
    r"(.* )?(u?u?id|userid|idx|zip|zipcode|postcode|phone)( (code|no|number))?|id .*|unnamed 0"
    r"|.*(编号|序号|学号|工号|考号|账号|证号|卡号|单号|手机号|电话|邮编|[^\x00-\x7f]id)"
)
SUBJECT_NAME = re.compile(
    r"(subject|patient|participant|customer|user) ?(#|no|nr|nbr|number)?|student ?(#|no|number)"
)
UNIQUE_ID_NAME = re.compile(r"(.* )?(no|nr|num|number|code|#)|index|row|.*号")
DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp)|date .*|.*日期")
PERSON_NAME = re.compile(r"((first|last|full|family|user|customer|student) ?)?name|surname|.*姓名|名字|姓氏?")
REMARK_NAME = re.compile(r"remarks?|comments?|notes|description|备注|说明")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(:\d\d)?.{0,15}"
_DATE_FORMS = [
    r"\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}",
    r"(19|20)\d\d[-/]\d\d?",
    r"\d{8}t\d{6}",
    r"(\d+年)?\d+月\d+日|\d+年\d+月",
    rf"(\w+, )?(\d\d?[ /-])?{_MONTH}[ /-](\d\d?,? )?\d\d(\d\d)?",
]
DATE_VALUE = re.compile(rf"({'|'.join(_DATE_FORMS)})([ t]{_TIME})?|{_TIME}")
SAMPLE_CELL_COUNT = 100
Factorizer = Callable[[pd.Series], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Column:
    """A column's `cells` as given, and their `values`: numbers or indices in `categories`, or else NaN."""

    name: str
    cells: pd.Series
    values: np.ndarray
    categories: np.ndarray | None = None
    numbers: ParsedNumbers | None = None  # None for categories; a cell with another unit counts as invalid
    unit: str = ""

    @classmethod
    def from_categories(
        cls, name: str, cells: pd.Series, factorize: Factorizer = parse_categories
    ) -> "Column":
        indices, categories = factorize(cells)
        return cls(name, cells, np.where(indices < 0, np.nan, indices), categories)

    def to_series(self) -> pd.Series:
        """Return the numbers or the categories, with NaN where they are missing."""
        if self.categories is None:
            return pd.Series(self.values, self.cells.index, name=self.name, copy=False)
        categories = pd.Series([*self.categories, np.nan], dtype=object)
        if all(isinstance(category, str) for category in self.categories):  # integers would become floats
            categories = categories.infer_objects()
        indices = np.fmax(self.values, -1).astype(int)
        return pd.Series(categories.array.take(indices), self.cells.index, name=self.name, copy=False)

    @cached_property
    def name_words(self) -> str:
        """The name as lower-case words: "passenger id" for PassengerId."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:()-]+", " ", self.name)
        return get_comparison_key(words)

    @cached_property
    def present_count(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.values)))

    @property
    def present_values(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def value_range(self) -> tuple[float, float]:
        return np.fmin.reduce(self.values), np.fmax.reduce(self.values)

    @cached_property
    def distinct_values(self) -> np.ndarray:
        """The categories or the distinct numbers, in order of appearance."""
        return pd.unique(self.present_values) if self.categories is None else self.categories

    @property
    def distinct_count(self) -> int:
        return len(self.distinct_values)

    @cached_property
    def is_integer(self) -> bool:
        return self.numbers is not None and is_integer_array(self.values)

    @property
    def is_nearly_unique(self) -> bool:
        min_count = 0.9 * self.present_count
        if self.present_count < 4 or (self.is_integer and np.ptp(self.value_range) + 1 < min_count):
            return False  # the range is faster to find than the distinct values
        return self.distinct_count >= min_count

    @property
    def is_row_counter(self) -> bool:
        """Whether the values are consecutive integers in any order, or mostly step by 1."""
        if not (self.is_integer and self.is_nearly_unique):
            return False
        values = self.present_values
        is_consecutive = np.ptp(values) + 1 == self.distinct_count == len(values)
        return bool(is_consecutive or np.mean(np.abs(np.diff(values)) == 1) > 0.6)

    @property
    def has_id_name(self) -> bool:
        # A subject is an id if it is 7 or S07, but not if it is "maths".
        has_digit = self.categories is None or re.search(r"\d", str(self.categories[0]))
        return bool(
            ID_NAME.fullmatch(self.name_words)
            or (SUBJECT_NAME.fullmatch(self.name_words) and self.distinct_count > 2 and has_digit)
            or (UNIQUE_ID_NAME.fullmatch(self.name_words) and self.is_integer and self.is_nearly_unique)
        )

    @property
    def is_free_text(self) -> bool:
        """Whether the values repeat too rarely to be learned as categories."""
        if self.numbers is not None:
            return False
        row_count = self.present_count
        max_count = min(max(10, row_count / 2), max(50, row_count / 10), MAX_CATEGORIES)
        return self.distinct_count > max_count or self.is_nearly_unique


def parse_column(name: str, cells: pd.Series, decimal: str | None) -> Column:
    """Parse `cells` as numbers if most of them are, and otherwise as categories."""
    if is_bool_dtype(cells) or cells.dtype.kind in "mM":
        return replace(Column.from_categories(name, cells.astype(str).where(cells.notna())), cells=cells)
    if is_numeric_dtype(cells):
        numbers = parse_numbers(cells)
        return Column(name, cells, numbers.values, numbers=numbers)
    # A sample spares a long text column the full parse.
    sample = parse_numbers(cells.iloc[:: len(cells) // SAMPLE_CELL_COUNT + 1])
    is_text = sample.is_invalid.sum() > 3 * np.isfinite(sample.values).sum()
    if is_text or isinstance(cells.dtype, pd.CategoricalDtype):
        return Column.from_categories(name, cells)
    numbers = parse_numbers(cells, decimal)
    is_number = np.isfinite(numbers.values)
    if is_number.sum() <= numbers.is_invalid.sum():
        return Column.from_categories(name, cells)
    unit = str(pd.Series(numbers.units[is_number]).mode()[0])
    has_other_unit = is_number & (numbers.units != unit) & (numbers.values != 0)
    if _is_code_column(cells, numbers, has_other_unit):
        return Column.from_categories(name, cells)
    numbers = numbers._replace(is_invalid=numbers.is_invalid | has_other_unit)
    return Column(name, cells, numbers.values, numbers=numbers, unit=unit)


def _is_code_column(cells: pd.Series, numbers: ParsedNumbers, has_other_unit: np.ndarray) -> bool:
    """Return whether a mix of integers and text is a set of codes, rather than numbers with typing errors."""
    values = numbers.values[np.isfinite(numbers.values)]
    other_counts = cells[numbers.is_invalid | has_other_unit].value_counts()
    if other_counts.empty or not is_integer_array(values):
        return False
    if len(np.unique(values)) <= 10 and other_counts.min() > 1:  # 2, 3, 4, 5more
        return True
    text_count = cells[numbers.is_invalid].nunique()  # 21580, PC 17599, 12B
    return text_count > max(2, 0.02 * len(cells)) or len(np.unique(numbers.units)) > 4


def infer_role(column: Column) -> str:
    """Return "input", or why the column is not one: "empty", "id", "date" or "text"."""
    if not column.present_count:
        return "empty"
    if column.has_id_name or column.is_row_counter:
        return "id"
    if DATE_NAME.fullmatch(column.name_words):
        return "date"
    if column.numbers is not None:
        return "input"
    sample = column.distinct_values[:SAMPLE_CELL_COUNT]
    if np.mean([bool(DATE_VALUE.fullmatch(get_comparison_key(cell))) for cell in sample]) > 0.8:
        return "date"
    has_text_name = PERSON_NAME.fullmatch(column.name_words) or REMARK_NAME.fullmatch(column.name_words)
    return "text" if has_text_name or column.is_free_text else "input"


def find_outliers(column: Column) -> np.ndarray:
    """Return the indices of the few numbers that lie ten times the usual range outside it, and far apart."""
    no_indices = np.empty(0, int)
    if column.present_count < 8:
        return no_indices
    sample = column.values[:: column.present_count // 2000 + 1]
    sample = np.sort(sample[~np.isnan(sample)] if np.isfinite(sample).any() else column.present_values)
    low, high = sample[round(0.1 * (len(sample) - 1))], sample[round(0.9 * (len(sample) - 1))]
    minimum, maximum = column.value_range
    margin = 10 * (high - low)
    if not margin or (low - margin <= minimum and maximum <= high + margin):
        return no_indices
    distances = np.maximum(low - column.values, column.values - high)
    indices = np.flatnonzero(distances > max(margin, 3 * distances[distances <= margin].max()))
    return indices if len(indices) <= 2 + column.present_count / 100 else no_indices


def is_integer_array(values: np.ndarray) -> bool:
    """Return whether every value is an integer or NaN."""
    return not any((part > np.floor(part)).any() for part in (values[:SAMPLE_CELL_COUNT], values))
