"""Encoding of categories and raw numbers as a network's inputs, learned from the training rows alone."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_numeric_dtype

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.tables.cells import (
    UNKNOWN_INDEX,
    format_list,
    format_rows,
    match_categories,
    parse_categories,
    parse_numbers,
)
from bplab.tables.reading import TableLike, to_table
from bplab.tables.table import Table, Task, name_inputs, select_columns

MAX_INPUTS = 5_000
MAX_ENCODED_VALUES = 25_000_000  # rows x inputs

UnlabeledRows: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object] | Sequence[object] | np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Encoder:
    """Encodes categories, fills missing values and scales numbers. Create one with `Encoder.fit`."""

    columns: list[str]
    words: dict[str, list[str]]  # the known categories of each categorical column
    coding: str
    classes: list[Hashable]
    # One value for each input: a missing x becomes its mean, and then x becomes (x - offset) / scale.
    means: np.ndarray
    offsets: np.ndarray
    scales: np.ndarray
    max_deviations: np.ndarray  # the training rows' greatest distance from the mean, unscaled
    units: dict[str, str] = field(default_factory=dict)
    # A regression label y becomes the target (y - target_offset) / target_scale.
    target_offset: float = 0.0
    target_scale: float = 1.0

    @classmethod
    def fit(
        cls,
        data: TableLike,
        words: str = "one-hot",
        scale: str | None = "standard",
        *,
        label: str | int | None = None,
    ) -> "Encoder":
        """Learn the encoding from training rows.

        Parameters
        ----------
        data : Table, Dataset or DataFrame
        words : {"one-hot", "index"}
            "one-hot" gives each category an input of 0 or 1, which is never scaled. "index" gives a column
            one input: its category's index in the sorted list of all the table's categories.
        scale : {"standard", "max", None}
            "standard" centers a number and divides it by the standard deviation, "max" centers it and
            divides it by the largest magnitude, and None leaves it unchanged.
        label : str or int, optional
            The label column of a DataFrame.
        """
        if words not in ("one-hot", "index"):
            raise ValueError(_("words must be 'one-hot' or 'index', got {value!r}.").format(value=words))
        if scale not in ("standard", "max", None):
            raise ValueError(_("scale must be 'standard', 'max' or None, got {value!r}.").format(value=scale))
        if isinstance(data, Dataset):  # it may have several targets, which a Table cannot hold
            return replace(cls.fit(Table(name_inputs(data.x), np.zeros(len(data))), words, scale), classes=[])
        table = to_table(data, label)
        text_columns = (item for item in table.features.items() if not is_numeric_dtype(item[1]))
        categories = {name: sorted(set(parse_categories(cells)) - {None}) for name, cells in text_columns}
        empty = np.empty(0)
        encoder = cls(list(table.features), categories, words, table.classes, empty, empty, empty, empty)
        if table.task == "regression":
            y = table.labels.to_numpy(dtype=float)
            encoder = replace(encoder, target_offset=float(y.mean()), target_scale=float(y.std()) or 1.0)
        return replace(encoder, units=table.units)._fit_scaling(table.features, scale)

    def _fit_scaling(self, features: pd.DataFrame, scale: str | None) -> "Encoder":
        x = self.parse_rows(features)[0]
        means = np.nansum(x, axis=0) / np.maximum(np.isfinite(x).sum(axis=0), 1)
        deviations = np.nan_to_num(x - means, copy=False)
        max_deviations = np.abs(deviations).max(axis=0)
        scales = max_deviations if scale == "max" else deviations.std(axis=0)
        is_scaled = np.array([scale is not None and category is None for _name, category in self.inputs])
        scales = np.where(is_scaled & (scales > 1e-12 * np.abs(means)), scales, 1)  # not by rounding error
        offsets = np.where(is_scaled, means, 0)
        return replace(self, means=means, offsets=offsets, scales=scales, max_deviations=max_deviations)

    @property
    def names(self) -> list[str]:
        """A name for each input."""
        return [name if category is None else f"{name}={category}" for name, category in self.inputs]

    def transform(self, data: Table | Dataset | UnlabeledRows, *, label: str | None = None) -> Any:
        """Return a Dataset for labeled rows, or an array of inputs for unlabeled ones.

        A missing value gets its inputs' means. So does an unknown category in labeled rows, since a held-out
        row may hold one. In unlabeled rows it raises ValueError, as it is probably mistyped.

        Parameters
        ----------
        data : Table, Dataset, DataFrame, dict or values in the order of `columns`
        label : str, optional
            The label column of a DataFrame, which is otherwise treated as unlabeled.
        """
        if isinstance(data, pd.DataFrame) and label is not None:
            data = self.convert_frame(data, label)
        if isinstance(data, Dataset):
            return Dataset(self.transform(data.x), data.labels, targets=data.targets)
        if not isinstance(data, Table):
            return self.encode_inputs(self.align_columns(data))
        x = self.encode_inputs(self.align_columns(data.features), allow_unknown=True)
        if not self.classes and data.task == "regression":
            return Dataset(x, targets=(data.labels - self.target_offset) / self.target_scale)
        indices = pd.Index(self.classes or data.classes).get_indexer(data.labels)
        for label in data.labels[indices < 0]:
            message = _("The label {label!r} is unknown: the classes are {classes}.")
            raise ValueError(message.format(label=label, classes=format_list(self.classes or data.classes)))
        return Dataset(x, indices)

    def encode_inputs(self, rows: pd.DataFrame, allow_unknown: bool = False) -> np.ndarray:
        """Return the scaled inputs of aligned `rows`. `allow_unknown` fills in an unknown category."""
        x, errors = self.parse_rows(rows, allow_unknown=allow_unknown)
        for index, error in errors.items():
            raise ValueError(error if len(rows) == 1 else f"{format_rows(rows.index[[index]])}: {error}")
        return self.scale_inputs(x)

    def scale_inputs(self, x: np.ndarray) -> np.ndarray:
        """Return the inputs `x` of `parse_rows`, filled in and scaled."""
        return (np.where(np.isnan(x), self.means, x) - self.offsets) / self.scales

    def convert_frame(self, frame: pd.DataFrame, label: str) -> Table:
        """Return the labeled rows of `frame` as a Table with this encoder's columns and class names."""
        labels = self.parse_labels(frame, label)
        has_label = labels.notna().to_numpy()
        task: Task = "classification" if self.classes else "regression"
        return Table(self.align_columns(frame)[has_label], labels[has_label], self.classes, task=task)

    def parse_labels(self, frame: pd.DataFrame, label: str, decimal: str = ".") -> pd.Series:
        """Return the column `label` as numbers or class names, with NaN for a missing label."""
        cells = select_columns(frame, [label])[label]
        if not self.classes:
            return pd.Series(parse_numbers(cells, decimal).values, cells.index, name=label)
        indices = match_categories(cells, self.classes)
        known_labels = np.array([*self.classes, None, None])[indices]
        return cells.astype(object).where(indices == UNKNOWN_INDEX, known_labels)

    def align_columns(self, rows: UnlabeledRows) -> pd.DataFrame:
        """Return `rows` with this encoder's columns, matched by name or, without names, by position."""
        if not isinstance(rows, pd.DataFrame):
            first_item = next(iter(rows.values() if isinstance(rows, Mapping) else rows), None)
            rows = pd.DataFrame(rows if is_list_like(first_item) else [rows])  # several rows, or one
        if rows.columns.tolist() == self.columns:
            return rows
        if isinstance(rows.columns, pd.RangeIndex) and rows.shape[1] == len(self.columns):
            return rows.set_axis(self.columns, axis=1)
        if isinstance(rows.columns, pd.RangeIndex) and not set(self.columns) <= set(rows.columns.map(str)):
            message = _("Expected {expected} values, got {count}.")
            raise ValueError(message.format(expected=len(self.columns), count=rows.shape[1]))
        return select_columns(rows, self.columns)

    @cached_property
    def inputs(self) -> list[tuple[str, str | None]]:
        """The column of each input, and its category if it is one-hot."""
        one_hot: Mapping[str, Sequence[str | None]] = self.words if self.coding == "one-hot" else {}
        return [(name, category) for name in self.columns for category in one_hot.get(name, [None])]

    def parse_rows(
        self, rows: pd.DataFrame, decimal: str = ".", allow_unknown: bool = False
    ) -> tuple[np.ndarray, dict[int, str]]:
        """Return the unscaled inputs of aligned `rows`, NaN where missing, and each invalid row's error."""
        if len(self.inputs) > (limit := min(MAX_INPUTS, MAX_ENCODED_VALUES // max(1, len(rows)))):
            message = _("{count:,} inputs exceed the limit of {limit:,}: use fewer rows or categories.")
            raise ValueError(message.format(count=len(self.inputs), limit=limit))
        all_categories = sorted({category for categories in self.words.values() for category in categories})
        blocks = []
        errors: dict[int, str] = {}
        for name, cells in rows.items():
            if name in self.words:
                categories = self.words[name]
                indices = match_categories(cells, categories)
                if self.coding == "one-hot":
                    codes: np.ndarray = np.eye(len(categories))
                else:
                    codes = np.searchsorted(all_categories, categories)[:, None]
                missing_codes = np.full((2, codes.shape[1]), np.nan)  # the rows of the two negative indices
                blocks.append(np.vstack([codes, missing_codes])[indices])
                is_invalid = (indices == UNKNOWN_INDEX) & (not allow_unknown)
            else:
                values, units, is_text = parse_numbers(cells, decimal)
                blocks.append(values[:, None])
                is_invalid = is_text | ((units != "") & (units != self.units.get(name, "")))
            for index in np.flatnonzero(is_invalid).tolist():
                errors.setdefault(index, self._describe_error(name, format_list([cells.iloc[index]])))
        return np.hstack(blocks), errors

    def _describe_error(self, name: str, cell: str) -> str:
        if name in self.words:
            message = _("{cell} is an unknown category for {name}. Use one of: {expected}.")
            return message.format(cell=cell, name=name, expected=format_list(self.words[name], 100))
        if name in self.units:
            message = _("{cell} is not a number in {expected}, which {name} must be.")
            return message.format(cell=cell, name=name, expected=self.units[name])
        return _("{cell} is not a number, which {name} must be.").format(cell=cell, name=name)

    def __repr__(self) -> str:
        names = format_list(self.names)
        return f"<Encoder: {len(self.columns)} columns to {len(self.names)} inputs: {names}>"
