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
    BLANK_CATEGORY,
    MISSING,
    factorize_cells,
    format_list,
    get_comparison_key,
    get_label_key,
    get_label_keys,
    parse_categories,
    parse_numbers,
)
from bplab.tables.checks import describe_rows
from bplab.tables.reading import TableLike, to_table
from bplab.tables.table import Table, Task, name_inputs

MAX_INPUTS = 5_000
MAX_ENCODED_VALUES = 25_000_000  # rows x inputs
OUTLIER_FACTOR = 5  # times an input's largest deviation in the training rows
_MISSING_INDEX, _UNKNOWN_INDEX = -1, -2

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
        table = None if isinstance(data, Dataset) else to_table(data, label)
        features = name_inputs(data.x) if table is None else table.features  # type: ignore[union-attr]
        categories = {
            name: sorted({*map(str, parse_categories(cells)[1])})
            for name, cells in features.items()
            if not is_numeric_dtype(cells)
        }
        classes, units = ([], {}) if table is None else (table.classes, table.units)
        empty = np.empty(0)
        encoder = cls(list(features), categories, words, classes, empty, empty, empty, empty, units)
        if table is not None and table.task == "regression":
            y = table.labels.to_numpy(dtype=float)
            encoder = replace(encoder, target_offset=float(y.mean()), target_scale=float(y.std()) or 1.0)
        return encoder._fit_scaling(encoder._encode_unscaled(features), scale)

    def _fit_scaling(self, x: np.ndarray, scale: str | None) -> "Encoder":
        is_missing = np.isnan(x)
        x[is_missing] = 0
        means = x.sum(axis=0) / np.maximum(len(x) - is_missing.sum(axis=0), 1)
        x -= means
        x[is_missing] = 0
        max_deviations = np.maximum(x.max(axis=0), -x.min(axis=0))
        scales = max_deviations if scale == "max" else x.std(axis=0)
        is_scaled = np.array([scale is not None and category is None for _name, category in self._inputs])
        is_varying = scales > 1e-12 * np.abs(means)  # a constant column leaves only rounding error
        return replace(
            self,
            means=means,
            offsets=np.where(is_scaled, means, 0),
            scales=np.where(is_scaled & is_varying, scales, 1),
            max_deviations=max_deviations,
        )

    @property
    def names(self) -> list[str]:
        """A name for each input."""
        return [name if category is None else f"{name}={category}" for name, category in self._inputs]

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
        if isinstance(data, Table):
            x = self.encode_inputs(data.features)
            if not self.classes and data.task == "regression":
                return Dataset(x, targets=(data.labels - self.target_offset) / self.target_scale)
            return Dataset(x, self._get_class_indices(data.labels, self.classes or data.classes))
        rows = self.align_columns(data)
        for index, error in self.find_row_errors(rows).items():
            raise ValueError(error if len(rows) == 1 else f"{describe_rows(rows.index[[index]])}: {error}")
        return self.encode_inputs(rows)

    def encode_inputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the scaled inputs of `rows`, treating an unknown category as missing."""
        x = self._encode_unscaled(self.align_columns(rows))
        np.copyto(x, self.means, where=np.isnan(x))
        x -= self.offsets
        x /= self.scales
        return x

    def convert_frame(self, frame: pd.DataFrame, label: str) -> Table:
        """Return the labeled rows of `frame` as a Table with this encoder's columns and class names."""
        cells = _select_columns(frame, [label])[label]
        if not self.classes:
            labels = pd.Series(parse_numbers(cells).values, cells.index, name=label)
        else:
            classes = {get_label_key(name): name for name in self.classes}
            keys = get_label_keys(cells)
            labels = cells.astype(object).mask(keys.isin(MISSING))
            labels = keys.map(classes).astype(object).where(keys.isin(classes), labels)
        has_label = labels.notna().to_numpy()
        task: Task = "classification" if self.classes else "regression"
        return Table(self.align_columns(frame)[has_label], labels[has_label], self.classes, task=task)

    def find_row_errors(self, rows: pd.DataFrame) -> dict[int, str]:
        """Return, by row index, why each of the aligned `rows` that cannot be encoded is invalid."""
        errors: dict[int, str] = {}
        for name, cells in rows.items():
            if name in self.words:
                is_invalid = _get_category_indices(cells, self.words[name]) == _UNKNOWN_INDEX
                message = _("{cell} is an unknown category for {name}. Use one of: {expected}.")
                expected = format_list(self.words[name], 100)
            else:
                is_invalid, expected = self._parse_numbers(name, cells)[1], self.units.get(name, "")
                if expected:
                    message = _("{cell} is not a number in {expected}, which {name} must be.")
                else:
                    message = _("{cell} is not a number, which {name} must be.")
            for index in np.flatnonzero(is_invalid).tolist():
                cell = format_list([cells.iloc[index]])
                errors.setdefault(index, message.format(cell=cell, name=name, expected=expected))
        return errors

    def find_row_warnings(self, rows: pd.DataFrame) -> dict[int, str]:
        """Return, by row index, a warning for each aligned row with a missing value or an outlier."""
        x, names = self._encode_unscaled(rows), np.array([name for name, _category in self._inputs])
        is_numeric = np.array([name not in self.words for name in names]) & (self.max_deviations > 0)
        is_outlier = (np.abs(x - self.means) > OUTLIER_FACTOR * self.max_deviations) & is_numeric
        checks = [
            (_("filled in {names}"), np.isnan(x)),
            (_("{names} is far outside the training rows"), is_outlier),
        ]
        return {
            index: message.format(names=format_list(dict.fromkeys(names[is_flagged[index]]), 5))
            for message, is_flagged in checks
            for index in np.flatnonzero(is_flagged.any(axis=1)).tolist()
        }

    def align_columns(self, rows: UnlabeledRows) -> pd.DataFrame:
        """Return `rows` with this encoder's columns, matched by name or, without names, by position."""
        if not isinstance(rows, pd.DataFrame):
            first_item = next(iter(rows.values() if isinstance(rows, Mapping) else rows), None)
            rows = pd.DataFrame(rows if is_list_like(first_item) else [rows])  # several rows, or one
        if rows.columns.tolist() == self.columns:
            return rows
        if isinstance(rows.columns, pd.RangeIndex):
            if rows.shape[1] == len(self.columns):
                return rows.set_axis(self.columns, axis=1)
            if not set(self.columns) <= set(rows.columns.map(str)):
                message = _("Expected {expected} values, got {count}: {names}.")
                names = format_list(self.columns)
                raise ValueError(message.format(expected=len(self.columns), count=rows.shape[1], names=names))
        return _select_columns(rows, self.columns)

    @cached_property
    def _inputs(self) -> list[tuple[str, str | None]]:
        """The column of each input, and its category if it is one-hot."""
        one_hot: Mapping[str, Sequence[str | None]] = self.words if self.coding == "one-hot" else {}
        return [(name, category) for name in self.columns for category in one_hot.get(name, [None])]

    def _encode_unscaled(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the unscaled inputs of aligned rows, with NaN for a missing or unknown value."""
        input_count = len(self._inputs)
        if input_count > MAX_INPUTS or len(rows) * input_count > MAX_ENCODED_VALUES:
            message = _(
                "{rows:,} rows of {inputs:,} inputs (one for each category) exceed the limit of "
                "{max_inputs:,} inputs or {max_values:,} values: use fewer rows or categorical columns."
            )
            limits = {"max_inputs": MAX_INPUTS, "max_values": MAX_ENCODED_VALUES}
            raise ValueError(message.format(rows=len(rows), inputs=input_count, **limits))
        all_categories = sorted({category for categories in self.words.values() for category in categories})
        blocks = []
        for name, cells in rows.items():
            if name not in self.words:
                values, is_invalid = self._parse_numbers(name, cells)
                if is_invalid.any():
                    message = _("{cell} is not a number, which {name} must be.")
                    raise ValueError(message.format(cell=format_list(cells[is_invalid].iloc[:1]), name=name))
                blocks.append(values[:, None])
                continue
            categories = self.words[name]
            if self.coding == "one-hot":
                codes = np.eye(len(categories))
            else:
                codes = np.array([all_categories.index(category) for category in categories])[:, None]
            missing_codes = np.full((2, codes.shape[1]), np.nan)  # the rows of the two negative indices
            blocks.append(np.vstack([codes, missing_codes])[_get_category_indices(cells, categories)])
        return np.hstack(blocks)

    def _parse_numbers(self, name: str, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's values, and which cells are not numbers or have another unit."""
        numbers = parse_numbers(cells)
        has_other_unit = (numbers.units != "") & (numbers.units != self.units.get(name, ""))
        return numbers.values, numbers.is_invalid | has_other_unit

    @staticmethod
    def _get_class_indices(labels: pd.Series, classes: list[Hashable]) -> np.ndarray:
        indices = pd.Index(classes).get_indexer(labels)
        if (indices < 0).any():
            message = _("The label {label!r} is unknown: the classes are {classes}.")
            raise ValueError(
                message.format(label=labels.iloc[indices.argmin()], classes=format_list(classes))
            )
        return indices

    def __repr__(self) -> str:
        return (
            f"<Encoder: {len(self.columns)} columns to {len(self.names)} inputs: {format_list(self.names)}>"
        )


def _select_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns_by_key = {get_comparison_key(column): column for column in frame}
    if absent := [name for name in names if get_comparison_key(name) not in columns_by_key]:
        message = _("The model needs a column {absent}, but these rows have {names}.")
        raise ValueError(message.format(absent=format_list(absent), names=format_list(frame)))
    columns = [name if name in frame else columns_by_key[get_comparison_key(name)] for name in names]
    return frame[columns].set_axis(names, axis=1)


def _get_category_indices(cells: pd.Series, categories: list[str]) -> np.ndarray:
    """Return each cell's index in `categories`, or _MISSING_INDEX or _UNKNOWN_INDEX."""
    missing_index = categories.index(BLANK_CATEGORY) if BLANK_CATEGORY in categories else _MISSING_INDEX
    lookup = dict.fromkeys(MISSING, missing_index)
    # A file's reader may have parsed a category such as 01 or 1.50 as a number.
    for get_key in (get_label_key, get_comparison_key):
        lookup |= {get_key(category): index for index, category in enumerate(categories)}
    cell_indices, distinct_cells = factorize_cells(cells)
    indices = [lookup.get(get_comparison_key(cell), _UNKNOWN_INDEX) for cell in distinct_cells]
    return np.array([*indices, missing_index])[cell_indices]
