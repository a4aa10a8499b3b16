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
from bplab.tables.columns import Column, infer_role, list_label_candidates, parse_column, resolve_decimal_mark
from bplab.tables.formats import parse_grid, read_bytes
from bplab.tables.layout import TableLayout
from bplab.tables.table import ReadReport, Table, Task, check_frame, check_labels, infer_task, name_inputs

ColumnReferences = str | int | Sequence[str | int]
Roles = dict[Column, str]
TableLike: TypeAlias = Table | Dataset | pd.DataFrame


class TableWarning(UserWarning):
    """A table was read, but something in it should be checked."""


def read_table(
    path: str | os.PathLike[str] | bytes | pd.DataFrame,
    label: str | int | None = None,
    *,
    drop: ColumnReferences = (),
    keep: ColumnReferences = (),
    header: bool | None = None,
    decimal: str | None = None,
    task: Task | None = None,
) -> Table:
    """Read a table with one sample a row. `table.summary()` says how it was read.

    If two readings are plausible, ValueError names the option that decides.

    Parameters
    ----------
    path : str, path, bytes or DataFrame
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
    """
    if isinstance(path, pd.DataFrame):
        cells = check_frame(path)
        report = ReadReport("", {}, [])
        header = True
        decimal = resolve_decimal_mark(cells, decimal, "")
    else:
        layout = TableLayout(parse_grid(path if isinstance(path, bytes) else read_bytes(path)))
        layout.check_shape(is_label_given=label is not None)
        header = layout.detect_header() if header is None else header
        cells = layout.extract_cells(header)
        decimal = resolve_decimal_mark(cells, decimal, layout.separator)
        details = [layout.description, _("with decimal commas")] if decimal == "," else [layout.description]
        header_text = _("header on line {line}").format(line=layout.first_line) if header else _("no header")
        report = ReadReport(", ".join([*details, header_text]), {}, layout.notes)
    columns = [parse_column(str(name), column, decimal) for name, column in cells.items()]
    chosen = dict.fromkeys(_find_columns(columns, keep), "input")
    chosen |= dict.fromkeys(_find_columns(columns, drop), "dropped")
    chosen |= dict.fromkeys(_find_columns(columns, [] if label is None else label), "label")
    table = _build_table(_assign_roles(columns, chosen, header, report.notes), task, report)
    for note in report.notes:
        warnings.warn(note, TableWarning, stacklevel=2)
    return table


def to_table(data: TableLike, label: str | int | None = None, task: Task | None = None) -> Table:
    """Return `data` as a Table for `task`. `label` names the label column of a DataFrame."""
    if isinstance(data, pd.DataFrame):
        table = read_table(data, label, task=task)
        if excluded := [name for name, role in table.report.roles.items() if role in ("id", "date", "text")]:
            note = _("Not used as inputs: {names}. To use one, call bp.read_table(frame, label, keep=...).")
            warnings.warn(note.format(names=format_list(excluded)), TableWarning, stacklevel=3)
        return table
    if isinstance(data, Dataset) and data.labels is not None:
        data = Table(name_inputs(data.x), data.labels, task="classification")
    elif isinstance(data, Dataset) and data.targets.shape[1] == 1:
        data = Table(name_inputs(data.x), data.targets[:, 0], task=task or "regression")
    if not isinstance(data, Table):
        message = _("Expected a Table, a DataFrame or a Dataset with one label a row, got {type}.")
        raise ValueError(message.format(type=type(data).__name__))
    if label is not None and label != data.labels.name:
        message = _("label={label!r} is for a DataFrame: the label of this table is {name}.")
        raise ValueError(message.format(label=label, name=data.labels.name))
    if task in (None, data.task):
        return data
    return Table(data.features, data.labels, task=task, units=data.units, report=data.report)


def _assign_roles(columns: list[Column], chosen: Roles, has_header: bool, notes: list[str]) -> Roles:
    """Return each column's role: the user's, in `chosen`, or else the inferred one."""
    roles = {column: chosen.get(column) or infer_role(column) for column in columns}
    first = columns[0]
    is_serial_number = first.is_integer and first.is_nearly_unique and first.values.median() >= 10_000
    if not has_header and is_serial_number and first not in chosen:  # as in many UCI files
        roles[first] = "id"
        notes.append(_("column 1 looks like an id and is left out: to use it, set the option keep."))
    if "label" not in roles.values():
        if len(candidates := list_label_candidates(roles, has_header)) != 1:
            message = _("The label column could be {names}: name it in the option label.")
            names = format_list(column.name for column in candidates or columns)
            raise ValueError(message.format(names=names))
        roles[candidates[0]] = "label"
    inputs = [column for column in columns if roles[column] == "input"]
    if not inputs:
        raise ValueError(_("No column is left as an input: add one, or set the option keep."))
    for column in inputs:
        if column.is_row_counter and column not in chosen and len(inputs) > 1:
            message = _("{name} counts the rows: name it in the option keep, or in drop if it is an id.")
            raise ValueError(message.format(name=column.name))
    return roles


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


def _build_table(roles: Roles, task: Task | None, report: ReadReport) -> Table:
    (label,) = (column for column, role in roles.items() if role == "label")
    inputs = [column for column, role in roles.items() if role == "input"]
    task = task or infer_task(label.values.dropna())
    labels = _get_labels(label, task)
    has_label = labels.notna().to_numpy()
    for column in [label, *inputs]:
        if len(invalid := column.cells[column.is_invalid & (has_label | label.is_invalid)][:1]):
            message = _("{name} holds numbers, but {row} has {cell!r}: correct it, write ?, or drop {name}.")
            row = format_rows(invalid.index)
            raise ValueError(message.format(name=column.name, row=row, cell=format_list(invalid)))
    if not has_label.any():
        raise ValueError(_("No row has a label in {name}: fill that column in.").format(name=label.name))
    if not has_label.all():
        note = _("Set aside {count:,} row(s) with no label: {rows}.")
        report.notes.append(note.format(count=(~has_label).sum(), rows=format_rows(labels.index[~has_label])))
    labels = labels[has_label]
    if task == "classification" and label.is_integer and not label.unit and labels.abs().max() < 2**53:
        labels = labels.astype(np.int64)
    report.roles.update({column.name: role for column, role in roles.items()})
    report.notes.extend(filter(None, map(_describe_outliers, inputs)))
    features = pd.DataFrame({column.name: _get_input_values(column) for column in inputs})
    units = {column.name: column.unit for column in [*inputs, label] if column.unit}
    table = Table(features[has_label], labels, task=task, units=units, report=report)
    if task == "classification":
        check_labels(table)
        if len(rare := labels[~labels.duplicated(keep=False)]):
            note = _("A class has just one row, so check its spelling: {classes} ({rows}).")
            report.notes.append(note.format(classes=format_list(rare, 5), rows=format_rows(rare.index)))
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


def _describe_outliers(column: Column) -> str:
    """Return a note if a few numbers lie ten times the usual range outside it, and far from the rest."""
    numbers = column.values.dropna()
    if not column.is_numeric or len(numbers) < 8:
        return ""
    low, high = np.quantile(numbers, [0.1, 0.9], method="nearest")
    margin = 10 * (high - low)
    distances = np.maximum(low - numbers, numbers - high).to_numpy()
    outliers = numbers[distances > max(margin, 3 * distances[distances <= margin].max())]
    if not margin or not 0 < len(outliers) <= 2 + len(distances) / 100:
        return ""
    note = _("{name} has a value far outside the rest, so check it: {values} ({rows}).")
    values = format_list((f"{value:g}" for value in outliers), 5)
    return note.format(name=column.name, values=values, rows=format_rows(outliers.index))
