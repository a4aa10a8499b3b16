"""Inference of each column's type, and of its role: an input, the label or neither."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from bplab.i18n import _
from bplab.tables.cells import get_comparison_key, is_number, parse_categories, parse_numbers, parse_quantity
from bplab.tables.table import MAX_CLASSES, infer_task

# These patterns match a name's words, in lower case and separated by spaces. The values must agree.
NO_NAME = re.compile(r"(column|unnamed) \d+")
ID_NAME = re.compile(r"(.* )?(u?u?id|userid|idx)|id .*|.*([编序学工考账证卡单]号|[^\x00-\x7f]id)")
SUBJECT_NAME = re.compile(r"(subject|patient|participant|customer|user|student) ?(#|no|nr|nbr|number)?")
SERIAL_NAME = re.compile(r"(.* )?(no|nr|num|number|code|#|phone|zip)|index|row|rownames|.*(号|电话)")
REMARK_NAME = re.compile(r"remarks?|comments?|notes|description|备注|说明")
LABEL_NAME = re.compile(r"(class )?labels?|target|good ?melon|好瓜|标签|类别标签")
CLASS_NAME = re.compile(r"y|class|diagnosis|outcome|species|survived|类别|分类")
RESULT_NAME = re.compile(r"(.* )?(price|salary|sales|charges|score|quality|result|medv)|.*(价格?|成绩|结果)")

_TIME = r"\d\d?:\d\d(:\d\d)?.{0,15}"
_DATE_FORMS = [
    r"\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}",
    r"(19|20)\d\d([-/]\d\d?|(0\d|1[0-2])[0-3]\d(t\d{6})?)",
    r"(\d+年)?\d+月\d+日|\d+年\d+月",
    r"(\w+, )?(\d\d?[ /-])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ /-](\d\d?,? )?\d{2,4}",
]
DATE_VALUE = re.compile(rf"({'|'.join(_DATE_FORMS)})([ t]{_TIME})?|{_TIME}")


@dataclass(frozen=True, eq=False)
class Column:
    """A column's `cells` as given, and their `values`: floats or categories, with NaN where missing."""

    name: str
    cells: pd.Series
    values: pd.Series
    is_invalid: np.ndarray  # among numbers: the cells with text or another unit
    is_numeric: bool = False
    unit: str = ""

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.asarray(self.values.dropna().unique())

    @cached_property
    def is_integer(self) -> bool:
        return self.is_numeric and not (self.distinct % 1).any()

    @property
    def is_nearly_unique(self) -> bool:
        return len(self.distinct) >= max(4, 0.9 * self.values.count())

    @property
    def is_row_counter(self) -> bool:
        """Whether the values are distinct integers with few gaps, in any order."""
        is_serial = self.is_integer and self.is_nearly_unique
        return is_serial and np.mean(np.diff(np.sort(self.distinct)) == 1) > 0.8

    @property
    def could_be_classes(self) -> bool:
        is_discrete = (self.is_integer or not self.is_numeric) and 2 <= len(self.distinct) <= MAX_CLASSES
        return is_discrete and infer_task(self.values.dropna()) == "classification"

    def has_name(self, pattern: re.Pattern[str]) -> bool:
        """Return whether `pattern` matches the name as lower-case words: "passenger id" for PassengerId."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.:()-]+", " ", self.name)
        return bool(pattern.fullmatch(get_comparison_key(words)))


def resolve_decimal_mark(cells: pd.DataFrame, decimal: str | None, separator: str | None) -> str:
    """Return `decimal`, or else the mark that numbers such as 0.5 or 1,25 show. `separator` is a Grid's."""
    if decimal not in (None, ".", ","):
        raise ValueError(_("decimal must be '.' or ',', got {value!r}.").format(value=decimal))
    if decimal or separator is None:
        return "." if separator is None else str(decimal)
    cells = cells.select_dtypes(exclude="number")
    distinct_cells = (str(cell) for name in cells for cell in cells[name].unique())
    readings = (parse_quantity(cell)[0] for cell in distinct_cells if "." in cell or "," in cell)
    if marks := list(islice((mark for values in readings if len(values) == 1 for mark in values), 50)):
        return max(".,", key=marks.count)
    for name, column in cells.items():
        texts = list(map(str, column.unique()))
        numbers = list(filter(is_number, texts)) if re.search("[.,]", "".join(texts)) else []
        # A point in every number is a decimal point, and a comma in a CSV file separates thousands.
        ambiguous_marks = {".", ","} - {separator, "." if all("." in text for text in numbers) else ""}
        if ambiguous := [text for text in numbers if ambiguous_marks & set(text.strip(" ."))]:
            message = _("{cell!r} in {name} may have decimals or thousands: set the option decimal.")
            raise ValueError(message.format(cell=ambiguous[0], name=name))
    return "."


def parse_column(name: str, cells: pd.Series, decimal: str) -> Column:
    """Parse `cells` as numbers if most of them are and the rest are not codes, or else as categories."""
    if not is_bool_dtype(cells) and not isinstance(cells.dtype, pd.CategoricalDtype):
        values, units, is_text = parse_numbers(cells, decimal)
        is_parsed = ~np.isnan(values)
        if is_parsed.sum() > is_text.sum():
            unit_indices, distinct_units = pd.factorize(units[is_parsed])
            unit = str(distinct_units[np.bincount(unit_indices).argmax()])
            is_invalid = is_text | (is_parsed & (units != unit) & (values != 0))
            column = Column(name, cells, pd.Series(values, cells.index, name=name), is_invalid, True, unit)
            if not is_invalid.any() or not _has_codes(column, cells[is_text].nunique(), len(distinct_units)):
                return column
    categories = pd.Series(parse_categories(cells), cells.index, name=name)
    return Column(name, cells, categories, np.zeros(len(cells), bool))


def _has_codes(column: Column, text_count: int, unit_count: int) -> bool:
    """Return whether a mix of numbers and text is a set of codes, rather than numbers with typing errors."""
    if len(column.distinct) <= min(10, len(column.cells) / 2):  # 2, 3, 4, 5more; or 1Story, 2Story, 1.5Fin
        return bool(column.unit or column.cells[column.is_invalid].duplicated().any())
    # 21580, PC 17599, 12B
    return column.is_integer and (text_count > max(2, 0.02 * len(column.cells)) or unit_count > 4)


def infer_role(column: Column) -> str:
    """Return "input", or why the column is not one: "empty", "id", "date" or "text"."""
    row_count = column.values.count()
    if not row_count:
        return "empty"
    if _is_id(column):
        return "id"
    sample = map(get_comparison_key, column.distinct[:100])
    if np.mean([bool(DATE_VALUE.fullmatch(key)) for key in sample]) > 0.8:
        return "date"
    if column.is_numeric:
        return "input"
    is_binary = len(column.distinct) == 2 and 2 * row_count > len(column.cells)
    max_category_count = min(max(10, row_count / 2), max(50, row_count / 10), 1000)
    is_free_text = len(column.distinct) > max_category_count or column.is_nearly_unique
    return "text" if is_free_text or (column.has_name(REMARK_NAME) and not is_binary) else "input"


def _is_id(column: Column) -> bool:
    if len(column.distinct) <= 2 or (column.is_numeric and not column.is_integer):
        return False
    if column.has_name(SUBJECT_NAME):  # 7 or S07, but not "maths"
        return bool(re.search(r"\d", str(column.distinct[0])))
    if column.has_name(SERIAL_NAME) and column.is_integer and column.is_nearly_unique:
        return True
    return column.has_name(ID_NAME) or (column.has_name(NO_NAME) and column.is_row_counter)


def list_label_candidates(roles: dict[Column, str], has_header: bool) -> list[Column]:
    """Return the columns that are named as a label, or else the last one and any that is as plausible."""
    # A blank column says nothing of the label's position, unless it has a name: then it may be the label.
    columns = [c for c in roles if roles[c] != "dropped" and not c.has_name(REMARK_NAME)]
    columns = [c for c in columns if roles[c] != "empty" or not c.has_name(NO_NAME)]
    inputs = [column for column in columns if roles[column] == "input"]
    if (named := [column for column in columns if column.has_name(LABEL_NAME)]) or not inputs:
        return named
    first, last = inputs[0], inputs[-1]
    if last.has_name(CLASS_NAME):
        return [last]
    classes = [column for column in inputs if column.could_be_classes]
    # Except in the first column, y may be a coordinate.
    named = [c for c in classes if c.has_name(CLASS_NAME) and (c is first or c.name.lower() != "y")]
    if last.has_name(RESULT_NAME) or (named and last in classes):
        return [*named, last]
    if named:
        return named
    if last is not columns[-1] or (first.has_name(RESULT_NAME) and len(last.distinct) > 2):
        return list(dict.fromkeys([first, *classes, last]))
    group_count = (first.values != first.values.shift()).sum()
    if classes == [first] and not has_header and group_count == len(first.distinct) <= len(first.cells) / 5:
        return [first]  # a UCI file that starts with the label is grouped by it
    if last not in classes or first not in classes or first is last:
        return [last] if last in classes else [*classes, last]
    # Either end could hold the classes. Two in the last column decide it, unless it is like its neighbor.
    is_like_neighbor = set(last.distinct) == set(inputs[-2].distinct) != set(first.distinct)
    is_tied = len(first.distinct) == 2 and (is_like_neighbor or not has_header)
    return [first, last] if len(last.distinct) > 2 or is_tied else [last]
