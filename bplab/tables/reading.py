"""Conversion of a file or a DataFrame to a Table, with a report of how it was read."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.tables.cells import BLANK_CATEGORY, factorize_cells, format_list
from bplab.tables.checks import check_classes, check_input, check_numbers, describe_rows
from bplab.tables.columns import Column, infer_role, parse_column
from bplab.tables.formats import convert_to_text, read_bytes
from bplab.tables.layout import check_orientation, detect_header, find_column, infer_label
from bplab.tables.options import format_option
from bplab.tables.raw_table import RawTable
from bplab.tables.table import ReadReport, Table, Task, check_frame, infer_task, name_inputs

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

    Returns
    -------
    Table

    Raises
    ------
    ValueError
        If the file is malformed, or if two readings are plausible. The message names the option that decides.
    """
    source = path if isinstance(path, pd.DataFrame) else read_bytes(path)
    table = parse_table(source, label, drop=drop, keep=keep, header=header, decimal=decimal, task=task)
    for note in table.report.notes if table.report else []:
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
        frame, has_header, description, notes = source, True, "", []
    else:
        raw = RawTable(convert_to_text(source), decimal)
        if raw.min_width < 2:
            raise ValueError(
                _("The file has one column: separate inputs and label with commas, tabs or spaces.")
            )
        if label is None:
            check_orientation(raw)
        has_header = detect_header(raw) if header is None else header
        frame = raw.read_body(has_header)
        decimal, description, notes = raw.decimal, raw.describe_format(has_header), raw.notes
    columns = [parse_column(str(name), cells, decimal) for name, cells in frame.items()]
    roles = _assign_roles(columns, label, drop, keep, has_header)
    if roles[columns[0]] == "id" and not has_header and not columns[0].is_row_counter:
        note = _("{name} looks like an id and is left out: if it is an input, use {option}.")
        notes.append(note.format(name=columns[0].name, option=format_option("keep", columns[0].name)))
    return _build_table(roles, task, description, notes)


def to_table(data: TableLike, label: str | int | None = None, task: Task | None = None) -> Table:
    """Return `data` as a Table for `task`. `label` names the label column of a DataFrame."""
    if isinstance(data, pd.DataFrame):
        table = parse_table(data, label, task=task)
        assert table.report is not None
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


def _assign_roles(
    columns: list[Column],
    label: str | int | None,
    drop: ColumnReferences,
    keep: ColumnReferences,
    has_header: bool,
) -> dict[Column, str]:
    roles = {column: infer_role(column) for column in columns}
    first = columns[0]
    if (
        not has_header
        and first.is_integer
        and first.is_nearly_unique
        and np.nanmedian(first.values) >= 10_000
    ):
        roles[first] = "id"  # a serial number, as in many UCI files
    for references, role in [(keep, "input"), (drop, "dropped")]:
        for reference in [references] if isinstance(references, str | int) else references:
            roles[find_column(columns, reference)] = role
    roles[infer_label(roles, has_header) if label is None else find_column(columns, label)] = "label"
    excluded = [column for column, role in roles.items() if role in EXCLUDED_ROLES]
    if "input" in roles.values():
        return roles
    # In a table of x and y, x = 1, 2, 3, ... is the input and not an id.
    if len(excluded) == 1 and has_header and excluded[0].is_row_counter and not excluded[0].has_id_name:
        return roles | {excluded[0]: "input"}
    message = _("No column is left as an input: add one, or use an id, a date or text with {option}.")
    raise ValueError(message.format(option=format_option("keep")))


def _build_table(roles: dict[Column, str], task: Task | None, description: str, notes: list[str]) -> Table:
    (label_column,) = (column for column, role in roles.items() if role == "label")
    inputs = [column for column, role in roles.items() if role == "input"]
    parsed_label, task = _parse_labels(label_column, task, notes)
    labels, has_label = parsed_label.to_series(), ~np.isnan(parsed_label.values)
    if not has_label.all():
        note = _("Set aside {count:,} row(s) with no label: {rows}.")
        notes.append(note.format(count=(~has_label).sum(), rows=describe_rows(labels.index[~has_label])))
        labels = labels[has_label]
    if task == "classification":
        if parsed_label.is_integer and labels.abs().max() < 2**53:
            labels = labels.astype(np.int64)
        check_classes(labels, parsed_label.present_values, notes)
    for column in inputs:
        check_input(column, has_label, column is next(iter(roles)), notes)
    features = pd.DataFrame({column.name: _get_input_values(column) for column in inputs}, copy=False)
    report = ReadReport(description, {column.name: role for column, role in roles.items()}, notes)
    units = {column.name: column.unit for column in [*inputs, label_column] if column.unit}
    features = features if has_label.all() else features[has_label]
    return Table(features, labels, task=task, units=units, report=report)


def _get_input_values(column: Column) -> pd.Series:
    """Return a column's values. In a column of one mark and blanks, blank is a second category."""
    if column.present_count < len(column.values) and np.ptp(column.value_range) == 0:
        return Column.from_categories(column.name, column.cells).to_series().fillna(BLANK_CATEGORY)
    return column.to_series()


def _parse_labels(column: Column, task: Task | None, notes: list[str]) -> tuple[Column, Task]:
    """Return the label column, with NaN for a row without a label, and the task."""
    if column.numbers is not None:
        check_numbers(column.name, column.cells, column.numbers)
        task = task or _infer_numeric_task(column, notes)
        is_class_name = task == "classification" and column.unit
        return Column.from_categories(column.name, column.cells) if is_class_name else column, task
    task = task or "classification"
    if is_bool_dtype(column.cells) or isinstance(column.cells.dtype, pd.CategoricalDtype):
        return Column.from_categories(column.name, column.cells.astype(object), factorize_cells), task
    none_indices = np.flatnonzero(np.isin(column.distinct_values, ["None", "none", "NONE"]))
    if not len(none_indices):
        return column, task
    is_none = column.values == none_indices[0]
    # Rows to be predicted are few, or come last. Otherwise "none" is a class like any other.
    if is_none.mean() < 0.2 or is_none[is_none.argmax() :].all():
        return replace(column, values=np.where(is_none, np.nan, column.values)), task
    note = _("{label} is read as a class: if it means no label, write ? instead.")
    notes.append(note.format(label=column.distinct_values[none_indices[0]]))
    return column, task


def _infer_numeric_task(column: Column, notes: list[str]) -> Task:
    task = infer_task(column.to_series().dropna())
    if (
        task == "regression"
        and column.is_integer
        and column.distinct_count <= min(30, len(column.values) / 3)
    ):
        note = _("{name} is read as a measurement: if its {count} values are classes, use {option}.")
        option = format_option("task", "classification")
        notes.append(note.format(name=column.name, count=column.distinct_count, option=option))
    return task
