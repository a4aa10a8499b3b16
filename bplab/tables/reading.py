"""Conversion of a file or a DataFrame to a Table, with a report of how it was read."""

import os
import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.tables.cells import BLANK_CATEGORY, format_list, format_rows, get_comparison_key, parse_categories
from bplab.tables.columns import (
    LABEL_NAME,
    Column,
    infer_label,
    infer_role,
    parse_column,
    resolve_decimal_mark,
)
from bplab.tables.formats import parse_grid, read_bytes
from bplab.tables.layout import TableLayout
from bplab.tables.options import format_option
from bplab.tables.table import ReadReport, Table, Task, check_frame, check_labels, infer_task, name_inputs

ColumnReferences = str | int | Sequence[str | int]
TableLike: TypeAlias = Table | Dataset | pd.DataFrame
EXCLUDED_ROLES = ("id", "date", "text")  # those that keep= overrides


class TableWarning(UserWarning):
    """A table was read, but something in it should be checked."""


def read_table(
    path: str | os.PathLike[str] | pd.DataFrame,
    label: str | int | None = None,
    *,
    drop: ColumnReferences = (),
    keep: ColumnReferences = (),
    header: bool | None = None,
    decimal: str | None = None,
    task: Task | None = None,
) -> Table:
    """Read a table with one sample a row. `table.summary()` says how it was read.

    Parameters
    ----------
    path : str, path or DataFrame
        A delimited text file, a workbook or an ARFF file. A DataFrame's columns follow the same rules.
    label : str or int, optional
        The column to predict: its name, or its number counted from 1.
    drop : str, int or list, optional
        Columns to leave out.
    keep : str, int or list, optional
        Columns to use as inputs although they look like ids, dates or free text.
    header : bool, optional
        Whether the first row names the columns.
    decimal : {".", ","}, optional
        The decimal mark, for a file in which no number shows it.
    task : {"classification", "regression"}, optional
        Whether the label is a class or a measurement.

    Raises
    ------
    ValueError
        If the file is malformed, or if two readings are plausible. The message names the option that decides.
    """
    source = path if isinstance(path, pd.DataFrame) else read_bytes(path)
    table = parse_table(source, label, drop=drop, keep=keep, header=header, decimal=decimal, task=task)
    for note in table.report.notes:
        warnings.warn(note, TableWarning, stacklevel=2)
    return table


def parse_table(
    source: bytes | pd.DataFrame,
    label: str | int | None = None,
    *,
    drop: ColumnReferences = (),
    keep: ColumnReferences = (),
    header: bool | None = None,
    decimal: str | None = None,
    task: Task | None = None,
) -> Table:
    """Do `read_table` on a file's content or a DataFrame. The notes go to `table.report`, with no warning."""
    if isinstance(source, pd.DataFrame):
        check_frame(source)
        cells = source
        header = True
        decimal = resolve_decimal_mark(cells, decimal, "")
        report = ReadReport("", {}, [])
    else:
        layout = TableLayout(parse_grid(source))
        _check_orientation(layout, label)
        header = layout.detect_header() if header is None else header
        cells = layout.extract_cells(header)
        decimal = resolve_decimal_mark(cells, decimal, layout.separator)
        details = [layout.description, _("with decimal commas")] if decimal == "," else [layout.description]
        details.append(
            _("header on line {line}").format(line=layout.first_line) if header else _("no header")
        )
        report = ReadReport(", ".join(details), {}, layout.notes)
    columns = [parse_column(str(name), column, decimal) for name, column in cells.items()]
    roles = {column: infer_role(column) for column in columns}
    chosen = dict.fromkeys(_find_columns(columns, keep), "input") | dict.fromkeys(
        _find_columns(columns, drop), "dropped"
    )
    first = columns[0]
    is_serial_number = first.is_integer and first.is_nearly_unique and first.values.median() >= 10_000
    if not header and is_serial_number and roles[first] == "input" and first not in chosen:  # as in UCI files
        roles[first] = "id"
        note = _("{name} looks like an id and is left out: if it is an input, use {option}.")
        report.notes.append(note.format(name=first.name, option=format_option("keep", first.name)))
    roles |= chosen
    (label_column,) = [infer_label(roles, header)] if label is None else _find_columns(columns, label)
    roles[label_column] = "label"
    report.roles.update({column.name: role for column, role in roles.items()})
    inputs = [column for column in columns if roles[column] == "input"]
    for column in inputs:
        if column.is_row_counter and column not in chosen and len(inputs) > 1:
            message = _("{name} counts the rows: if it is an input, use {keep}; if it is an id, use {drop}.")
            options = {option: format_option(option, column.name) for option in ("keep", "drop")}
            raise ValueError(message.format(name=column.name, **options))
    return _build_table(inputs, label_column, task, report)


def to_table(data: TableLike, label: str | int | None = None, task: Task | None = None) -> Table:
    """Return `data` as a Table for `task`. `label` names the label column of a DataFrame."""
    if isinstance(data, pd.DataFrame):
        table = parse_table(data, label, task=task)
        if excluded := [name for name, role in table.report.roles.items() if role in EXCLUDED_ROLES]:
            note = _("Not used as inputs: {names}. To use one, call bp.read_table(frame, label, keep=...).")
            table.report.notes.append(note.format(names=format_list(excluded)))
        for note in table.report.notes:
            warnings.warn(note, TableWarning, stacklevel=3)
        return table
    if isinstance(data, Dataset) and (data.labels is not None or data.targets.shape[1] == 1):
        if data.labels is None:
            data = Table(name_inputs(data.x), data.targets[:, 0], task=task or "regression")
        else:
            data = Table(name_inputs(data.x), data.labels, task="classification")
    if not isinstance(data, Table):
        message = _("Expected a Table, a DataFrame or a Dataset with one label a row, got {type}.")
        raise ValueError(message.format(type=type(data).__name__))
    if label is not None and label != data.labels.name:
        message = _("label={label!r} is for a DataFrame: the label of this table is {name}.")
        raise ValueError(message.format(label=label, name=data.labels.name))
    if task in (None, data.task):
        return data
    return Table(data.features, data.labels, task=task, units=data.units, report=data.report)


def _check_orientation(layout: TableLayout, label: str | int | None) -> None:
    """Reject a single column, and a wide table whose last row is more like labels than its last column."""
    if layout.min_width < 2:
        raise ValueError(_("The file has one column: separate inputs and label with commas, tabs or spaces."))
    rows = [row[1 : layout.min_width] for row in layout.sample]
    if label is not None or layout.min_width <= max(6, len(rows)) or len(rows) < 3:
        return
    has_label_name = any(LABEL_NAME.fullmatch(get_comparison_key(cell)) for cell in rows[0])
    max_class_count = min(np.sqrt(layout.min_width) + 1, len({row[-1] for row in rows}))
    if len(set(rows[-1])) <= max_class_count and not has_label_name:
        message = _(
            "The table looks transposed, with a sample in each column and the labels in the last row: "
            "make each row a sample, or name the label column with {option}."
        )
        raise ValueError(message.format(option=format_option("label")))


def _find_columns(columns: list[Column], references: ColumnReferences) -> list[Column]:
    """Return the column with each name in `references`, or else with that number, counted from 1."""
    by_key = {str(number): column for number, column in enumerate(columns, 1)}
    by_key |= {get_comparison_key(column.name): column for column in columns}
    by_key |= {column.name: column for column in columns}
    matches = []
    for reference in [references] if isinstance(references, str | int) else references:
        if not (match := by_key.get(str(reference)) or by_key.get(get_comparison_key(reference))):
            message = _("There is no column {name}: give its number from 1, or one of {names}.")
            names = format_list(column.name for column in columns if len(column.distinct))
            raise ValueError(message.format(name=format_list([reference]), names=names))
        matches.append(match)
    return matches


def _build_table(inputs: list[Column], label: Column, task: Task | None, report: ReadReport) -> Table:
    if not inputs:
        message = _("No column is left as an input: add one, or use an id, a date or text with {option}.")
        raise ValueError(message.format(option=format_option("keep")))
    _check_numbers(label, np.ones(len(label.cells), bool))
    task = task or infer_task(label.values.dropna())
    labels = _get_labels(label, task)
    has_label = labels.notna().to_numpy()
    if not has_label.all():
        note = _("Set aside {count:,} row(s) with no label: {rows}.")
        report.notes.append(note.format(count=(~has_label).sum(), rows=format_rows(labels.index[~has_label])))
    labels = labels[has_label]
    if task == "classification" and label.is_integer and not label.unit and labels.abs().max() < 2**53:
        labels = labels.astype(np.int64)
    for column in inputs:
        _check_numbers(column, has_label)
        report.notes.extend(_describe_outliers(column))
    features = pd.DataFrame({column.name: _get_input_values(column) for column in inputs})
    units = {column.name: column.unit for column in [*inputs, label] if column.unit}
    table = Table(features[has_label], labels, task=task, units=units, report=report)
    if task == "classification":
        check_labels(table)
        if len(singletons := labels[~labels.duplicated(keep=False)]):
            note = _("A class has just one row, so check its spelling: {classes} ({rows}).")
            report.notes.append(
                note.format(classes=format_list(singletons, 5), rows=format_rows(singletons.index))
            )
    return table


def _get_labels(column: Column, task: Task) -> pd.Series:
    """Return the labels, with NaN for a row that has none."""
    if is_bool_dtype(column.cells) or isinstance(column.cells.dtype, pd.CategoricalDtype):
        return column.cells.astype(object)
    if column.unit and task == "classification":
        return pd.Series(parse_categories(column.cells), column.cells.index, name=column.name)
    is_none = column.values.isin(["None", "none", "NONE"]).to_numpy()
    # Rows to be predicted are few, or come last. Otherwise "none" is a class like any other.
    is_unlabeled = is_none.mean() < 0.2 or is_none[is_none.argmax() :].all()
    return column.values.mask(is_none) if is_unlabeled else column.values


def _get_input_values(column: Column) -> pd.Series:
    """Return a column's values. In a column of one value and blanks, blank is a second category."""
    if len(column.distinct) == 1 and column.values.hasnans:
        return pd.Series(parse_categories(column.cells), column.cells.index).fillna(BLANK_CATEGORY)
    return column.values


def _check_numbers(column: Column, is_used: np.ndarray) -> None:
    if column.is_invalid is not None and len(invalid := column.cells[column.is_invalid & is_used][:1]):
        message = _(
            "{name} is a column of numbers, but {row} has {cell!r}: write a number in the column's unit "
            "or ?, or leave the column out with {option}."
        )
        details = {"cell": format_list(invalid), "option": format_option("drop", column.name)}
        raise ValueError(message.format(name=column.name, row=format_rows(invalid.index), **details))


def _describe_outliers(column: Column) -> list[str]:
    """Return a note if a few numbers lie ten times the usual range outside it, and far from the rest."""
    numbers = column.values.dropna()
    if not column.is_numeric or len(numbers) < 8:
        return []
    low, high = np.quantile(numbers, [0.1, 0.9], method="nearest")
    margin = 10 * (high - low)
    distances = np.maximum(low - numbers, numbers - high).to_numpy()
    outliers = numbers[distances > max(margin, 3 * distances[distances <= margin].max())]
    if not margin or not 0 < len(outliers) <= 2 + len(distances) / 100:
        return []
    note = _("{name} has a value far outside the rest, so check it: {values} ({rows}).")
    values = format_list((f"{value:g}" for value in outliers), 5)
    return [note.format(name=column.name, values=values, rows=format_rows(outliers.index))]
