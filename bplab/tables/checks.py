"""Checks of the label and the inputs. A fault raises ValueError, and a suspicion adds a note."""

import numpy as np
import pandas as pd

from bplab.i18n import _
from bplab.tables.cells import MAX_CATEGORIES, ParsedNumbers, format_list
from bplab.tables.columns import Column, find_outliers
from bplab.tables.options import format_option
from bplab.tables.table import MAX_CLASSES


def check_classes(labels: pd.Series, class_keys: np.ndarray, notes: list[str]) -> None:
    """Check the class counts. `class_keys` has a number for each label, which counts faster than text."""
    class_indices = pd.factorize(class_keys)[0]
    counts = np.bincount(class_indices)
    if labels.dtype.kind in "fi" and len(counts) > MAX_CLASSES:
        message = _("{name} has {count:,} values, too many for classes: use bp.Regressor or {option}.")
        raise ValueError(
            message.format(name=labels.name, count=len(counts), option=format_option("task", "regression"))
        )
    if not 2 <= len(counts) <= MAX_CLASSES:
        message = _(
            "The label column {name} has {count:,} class(es) ({classes}), expected 2 to {limit}: "
            "fix it, or name another column with {option}."
        )
        details = {"classes": format_list(labels.unique(), 3), "option": format_option("label")}
        raise ValueError(message.format(name=labels.name, count=len(counts), limit=MAX_CLASSES, **details))
    if counts.min() == 1:
        singletons = labels[counts[class_indices] == 1]
        note = _("A class has just one row, so check its spelling: {classes} ({rows}).")
        notes.append(note.format(classes=format_list(singletons, 5), rows=describe_rows(singletons.index)))


def check_numbers(
    name: str, cells: pd.Series, numbers: ParsedNumbers, is_used: np.ndarray | bool = True
) -> None:
    """Raise ValueError for the first used cell of a numeric column that is invalid or ambiguous."""
    if (is_invalid := numbers.is_invalid & is_used).any():
        invalid = cells[is_invalid]
        message = _(
            "{name} is a column of numbers, but {row} has {cell!r}: write a number in the column's unit "
            "or ?, or leave the column out with {option}."
        )
        row, cell = describe_rows(invalid.index[:1]), format_list(invalid.iloc[:1])
        raise ValueError(message.format(name=name, row=row, cell=cell, option=format_option("drop", name)))
    check_decimal_mark(name, cells, numbers)


def check_decimal_mark(name: str, cells: pd.Series, numbers: ParsedNumbers) -> None:
    """Raise ValueError for a cell such as 1,200, or for 1.200 beside 850."""
    if not numbers.is_ambiguous.any():
        return
    ambiguous = cells[numbers.is_ambiguous]
    if len(ambiguous) < np.isfinite(numbers.values).sum() or "," in str(ambiguous.iloc[0]):
        message = _(
            "{cell!r} in {name} ({row}) is ambiguous, as its mark could separate decimals or thousands: "
            "give the decimal mark with {point} or {comma}."
        )
        options = {"point": format_option("decimal", "."), "comma": format_option("decimal", ",")}
        row = describe_rows(ambiguous.index[:1])
        raise ValueError(message.format(cell=format_list(ambiguous.iloc[:1]), name=name, row=row, **options))


def check_input(column: Column, is_used: np.ndarray, is_first: bool, notes: list[str]) -> None:
    option = format_option("drop", column.name)
    if column.numbers is None:
        if column.distinct_count > MAX_CATEGORIES:
            message = _("{name} has {count:,} categories, above the limit of {limit:,}: use {option}.")
            count = column.distinct_count
            raise ValueError(
                message.format(name=column.name, count=count, limit=MAX_CATEGORIES, option=option)
            )
        return
    check_numbers(column.name, column.cells, column.numbers, is_used)
    if column.is_integer and (is_first or (np.diff(column.values) >= 0).all()) and column.is_nearly_unique:
        note = _("{name} might be an id, which can leak the label: if so, use {option}.")
        notes.append(note.format(name=column.name, option=option))
    elif len(indices := find_outliers(column)):
        outliers = column.to_series().iloc[indices]
        note = _("{name} has a value far outside the rest, so check it: {values} ({rows}).")
        values = format_list((f"{value:g}" for value in outliers), 5)
        notes.append(note.format(name=column.name, values=values, rows=describe_rows(outliers.index)))


def describe_rows(index: pd.Index) -> str:
    """Return "line 4, 7" for rows of a file, or "row 4, 7" for those of a DataFrame."""
    return (_("line {numbers}") if index.name == "line" else _("row {numbers}")).format(
        numbers=format_list(index, 5)
    )
