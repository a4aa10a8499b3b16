"""Where a table's header and label are. Where two readings are plausible, the error names the option."""

import re
from collections.abc import Sequence

import numpy as np

from bplab.i18n import _
from bplab.tables.cells import MISSING_AMONG_NUMBERS, format_list, get_comparison_key, is_number
from bplab.tables.columns import REMARK_NAME, Column
from bplab.tables.options import format_option
from bplab.tables.raw_table import RawTable
from bplab.tables.table import MAX_CLASSES, infer_task

LABEL_NAME = re.compile(r"(class )?labels?|target|good ?melon|好瓜|标签|类别标签")
LIKELY_LABEL_NAME = re.compile(r"y|class|diagnosis|outcome|species|survived|类别|分类")
# Usual names of a label, which count only in the last column because they are usual for an input too.
LAST_LABEL_NAME = re.compile(
    r"(.* )?(price|salary|sales|charges|score|quality|result|medv)|.*(价格?|成绩|结果)"
)


def detect_header(raw: RawTable) -> bool:
    """Return whether the first full row is unlike the rows below: text above numbers, or unrepeated text."""
    rows = [row for line, row in raw.sample.items() if line >= raw.first_line and len(row) >= raw.min_width]
    integers, number_votes, text_votes, all_recur = [], [], [], True
    for first_cell, *cells in zip(*rows, strict=False):
        first_key = get_comparison_key(first_cell)
        if is_number(first_key) or any(map(is_number, cells[:2])):
            cells = cells[:30]  # only text needs every row, to see whether the first cell recurs
        keys = [key for key in map(get_comparison_key, cells) if key not in MISSING_AMONG_NUMBERS]
        if first_key in MISSING_AMONG_NUMBERS or not keys:
            continue
        if np.mean([is_number(key) for key in keys[:9]]) > 0.5:
            number_votes.append(not is_number(first_key) and first_key not in keys)
            integers += [int(first_key)] if first_key.isdecimal() else []
            all_recur &= first_key in keys
        elif len(set(keys)) < len(keys) and not LABEL_NAME.fullmatch(first_key):
            text_votes.append(first_key not in keys)
    is_sequence = len(integers) > 1 and (np.diff(integers) == 1).all() and not all_recur
    if is_sequence and all(text_votes) and (integers[0] > 1900 or (integers[0] == 0 and len(integers) > 2)):
        return True  # years, or the 0, 1, 2, ... that pandas writes
    votes = number_votes if len(set(number_votes)) == 1 else number_votes + text_votes
    header_share = np.mean(votes) if votes else 1
    if header_share > 0.75 or header_share <= 0.5:
        return bool(header_share > 0.75)
    message = _("Line {line} ({cells}) could be a header or a sample: choose with {yes} or {no}.")
    options = {"yes": format_option("header", True), "no": format_option("header", False)}
    raise ValueError(message.format(line=raw.first_line, cells=format_list(rows[0], 5), **options))


def check_orientation(raw: RawTable) -> None:
    """Reject a wide table whose last row could be class labels while its last column could not."""
    width = raw.min_width
    rows = {line: row[1:width] for line, row in raw.sample.items() if line >= raw.first_line}
    rows = {line: row for line, row in rows.items() if len(row) == width - 1}
    if width <= max(6, len(rows)) or len(rows) < 3:
        return
    if any(LABEL_NAME.fullmatch(get_comparison_key(cell)) for cell in rows[min(rows)]):
        return
    class_count = len(set(rows[max(rows)]))
    if class_count <= min(np.sqrt(width) + 1, len({row[-1] for row in rows.values()})):
        message = _(
            "The table looks transposed, with a sample in each column and the labels on line {line}: "
            "make each row a sample, or name the label column with {option}."
        )
        raise ValueError(message.format(line=max(rows), option=format_option("label")))


def find_column(columns: Sequence[Column], reference: str | int) -> Column:
    """Return the column with the name `reference`, or else with that number, counted from 1."""
    key = get_comparison_key(reference)
    matches = [column for column in columns if column.name == str(reference)]
    matches += [column for column in columns if get_comparison_key(column.name) == key]
    if matches:
        return matches[0]
    if key.isdecimal() and 1 <= int(key) <= len(columns):
        return columns[int(key) - 1]
    message = _("There is no column {name}: give its number from 1, or one of {names}.")
    names = format_list(column.name for column in columns if column.present_count)
    raise ValueError(message.format(name=format_list([reference]), names=names))


def infer_label(roles: dict[Column, str], has_header: bool) -> Column:
    """Return the column that is named as a label, or else the last one, if no other is as plausible."""
    columns = [column for column, role in roles.items() if not _is_ignorable(column, role)]
    usable = [column for column in columns if roles[column] == "input" or _is_named_class(column, roles)]
    candidates = [column for column in columns if LABEL_NAME.fullmatch(column.name_words)]
    if not candidates and usable:
        candidates = _list_label_candidates(usable, usable[-1] is columns[-1], has_header)
    if len(candidates) == 1:
        return candidates[0]
    option = format_option("label")
    if not candidates:
        raise ValueError(_("The label column is unclear: name it with {option}.").format(option=option))
    message = _("The label column is unclear, as it could be {names}: name it with {option}.")
    raise ValueError(message.format(names=format_list(column.name for column in candidates), option=option))


def _list_label_candidates(columns: list[Column], is_last_in_file: bool, has_header: bool) -> list[Column]:
    first, last = columns[0], columns[-1]
    if LIKELY_LABEL_NAME.fullmatch(last.name_words):
        return [last]
    classes = [column for column in columns if _could_be_classes(column)]
    named = [column for column in classes if LIKELY_LABEL_NAME.fullmatch(column.name_words)]
    # Except in the first column, y may be a coordinate.
    named = [column for column in named if column is first or column.name_words != "y"]
    has_likely_last = LAST_LABEL_NAME.fullmatch(last.name_words)
    if named:
        return [*named, last] if last in classes or has_likely_last else named
    if has_likely_last:
        return [last]
    is_first_likely = LAST_LABEL_NAME.fullmatch(first.name_words) and last.distinct_count > 2
    if not is_last_in_file or is_first_likely:  # the label may be anywhere
        return list(dict.fromkeys([first, *classes, last]))
    if last not in classes:
        is_label_first = classes == [first] and not has_header and first.distinct_count <= 10
        return [first] if is_label_first and _is_sorted(first) else [*classes, last]
    if first is last or first not in classes:
        return [last]
    # Either end could hold the classes. Two classes in the last column decide it, unless the first has two.
    is_like_neighbor = (
        set(last.distinct_values) == set(columns[-2].distinct_values) != set(first.distinct_values)
    )
    is_tied = first.distinct_count == 2 and (not has_header or is_like_neighbor)
    is_first_sorted = _is_sorted(first) and not _is_sorted(last)
    return [first, last] if last.distinct_count > 2 or is_tied or is_first_sorted else [last]


def _is_ignorable(column: Column, role: str) -> bool:
    """Return whether a column says nothing of the label's position. A named empty one may be the label."""
    is_unnamed = re.fullmatch(r"(column|unnamed) \d+", column.name_words)
    is_remark = role != "input" and REMARK_NAME.fullmatch(column.name_words)
    return bool(role == "dropped" or is_remark or (role == "empty" and is_unnamed))


def _is_named_class(column: Column, roles: dict[Column, str]) -> bool:
    """Return whether the last column is excluded by a name such as "Name", but could hold the classes."""
    is_last = column is next(reversed(roles))
    return is_last and roles[column] == "text" and _could_be_classes(column)


def _could_be_classes(column: Column) -> bool:
    if column.numbers is None:
        return column.distinct_count <= MAX_CLASSES and not column.is_free_text
    return column.is_integer and infer_task(column.to_series().dropna()) == "classification"


def _is_sorted(column: Column) -> bool:
    """Return whether the rows are grouped by this column's values, as they often are by the label."""
    values = column.present_values
    group_count = (values[1:] != values[:-1]).sum() + 1
    return bool(1 < column.distinct_count == group_count <= len(values) / 5)
