"""Samples as people write them: named columns of categories and numbers, and a label for each row."""

from collections.abc import Hashable, Mapping, Sequence
from html import escape
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype

from bplab.i18n import N_, _
from bplab.tables.cells import format_list, get_comparison_key
from bplab.utils.files import DATA

Task = Literal["classification", "regression"]
MAX_CLASSES = 100
MAX_LISTED_INPUTS = 40
CLASS_COLUMN_NAMES = {"class", "label", "labels", "类别", "分类", "标签"}
UNUSED_ROLES = {
    "id": N_("id, not used"),
    "date": N_("date or time, not used"),
    "text": N_("names or free text, not used"),
    "dropped": N_("dropped, not used"),
    "empty": N_("empty, not used"),
}


class ReadReport(NamedTuple):
    """How a file or a DataFrame was read."""

    description: str
    roles: dict[str, str]  # for each of its columns: "input", "label" or a key of UNUSED_ROLES
    notes: list[str]  # what the user should check


class Table:
    """Rows of categories and numbers, with a label for each.

    Parameters
    ----------
    features : DataFrame, dict of columns or 2-D array
        Every column is an input. To have ids and free text left out, use `read_table` on a DataFrame.
    labels : array-like of shape (rows,)
    classes : sequence, optional
        By default the distinct labels, sorted. A label's index in it is its class number.
        It is empty for regression.
    task : {"classification", "regression"}, optional
        By default inferred from `labels`.
    units : mapping, optional
        The unit, such as "kg", that was removed from the cells of each column that had one.
    report : ReadReport, optional
        Set by `read_table`.
    """

    def __init__(
        self,
        features: pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike,
        labels: ArrayLike,
        classes: Sequence[Hashable] | None = None,
        *,
        task: Task | None = None,
        units: Mapping[str, str] | None = None,
        report: ReadReport | None = None,
    ):
        self.features = check_frame(pd.DataFrame(features).rename(columns=str))
        self.units = dict(units or {})
        self.report = report or ReadReport("", {}, [])
        if np.shape(labels) != (len(self),):
            message = _("labels must have shape ({count},), one label for each row, got {shape}.")
            raise ValueError(message.format(count=len(self), shape=np.shape(labels)))
        self.labels = pd.Series(labels).set_axis(self.features.index).infer_objects()
        self.labels.name = "label" if self.labels.name is None else str(self.labels.name)
        if self.labels.hasnans:
            message = _("Row {row} has no label: give it one, or leave it out.")
            raise ValueError(message.format(row=self.labels.isna().idxmax()))
        self.task: Task = task or ("classification" if classes else infer_task(self.labels))
        self.classes = list(classes or [])
        if self.task == "classification":
            self.classes = self.classes or sorted(set(self.labels), key=lambda x: (isinstance(x, str), x))
        elif self.task != "regression":
            raise ValueError(_("task must be classification or regression, got {task!r}.").format(task=task))
        elif not is_numeric_dtype(self.labels) or np.isinf(self.labels).any():
            message = _("Regression needs finite numbers as labels, but {name} holds {labels}.")
            raise ValueError(message.format(name=self.labels.name, labels=format_list(self.labels, 3)))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: slice | ArrayLike) -> "Table":
        """Return the rows that an index, a slice or a mask selects, with the same classes."""
        if isinstance(rows, str):
            message = _("table[...] selects rows: for a column, use table.features[{name!r}].")
            raise ValueError(message.format(name=rows))
        indices = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        features, labels = self.features.iloc[indices], self.labels.iloc[indices]
        return Table(features, labels, self.classes, task=self.task, units=self.units)

    def select(self, columns: str | Sequence[str]) -> "Table":
        """Return the same rows with only these input columns, in this order."""
        features = select_columns(self.features, [columns] if isinstance(columns, str) else list(columns))
        return Table(features, self.labels, self.classes, task=self.task, units=self.units)

    @property
    def counts(self) -> pd.Series:
        """The row count of each class."""
        return self.labels.value_counts().reindex(self.classes, fill_value=0)

    def to_frame(self) -> pd.DataFrame:
        """Return the features, with the labels as the last column."""
        return pd.concat([self.features, self.labels], axis=1)

    def summary(self) -> str:
        """Return the row count, each column's role and any notes on how the table was read."""
        roles = self.report.roles or dict.fromkeys(self.features, "input") | {self.labels.name: "label"}
        lines = [_("{count:,} rows").format(count=len(self))]
        lines[0] += f" ({self.report.description})" if self.report.description else ""
        for number, (name, role) in enumerate(roles.items(), 1):
            if role != "input" or number <= MAX_LISTED_INPUTS:
                lines.append(f"{number:>4}  {name}: {self._describe_column(name, role)}")
        if unlisted_count := list(roles.values())[MAX_LISTED_INPUTS:].count("input"):
            lines.append(" " * 6 + _("and {count:,} more inputs").format(count=unlisted_count))
        return "\n".join([*lines, *(_("Note: {note}").format(note=note) for note in self.report.notes)])

    def _describe_column(self, name: str, role: str) -> str:
        if role in UNUSED_ROLES:
            return _(UNUSED_ROLES[role])
        if role == "label":
            return _("LABEL, {values}").format(values=self._describe_labels())
        text = self._describe_values(cells := self.features[name])
        template = _("{values}; {count:,} missing, to be filled in") if cells.hasnans else "{values}"
        return template.format(values=text, count=cells.isna().sum())

    def _describe_values(self, cells: pd.Series) -> str:
        if not is_numeric_dtype(cells):
            categories = format_list(sorted(cells.dropna().unique(), key=str), 6)
            return _("categories ({categories})").format(categories=categories)
        text = _("numbers from {low:g} to {high:g}").format(low=cells.min(), high=cells.max())
        return f"{text} {self.units.get(cells.name, '')}".rstrip()

    def _describe_labels(self) -> str:
        if self.task == "regression":
            return _("{range} (regression)").format(range=self._describe_values(self.labels))
        return format_list(f"{label} ({count:,})" for label, count in self.counts.items())

    def __repr__(self) -> str:
        labels = f"{'classes' if self.classes else 'labels'} {self._describe_labels()}"
        return f"<Table: {len(self):,} rows, {self.features.shape[1]} columns; {labels}>"

    def _repr_html_(self) -> str:
        rows = self.to_frame().to_html(max_rows=20, max_cols=20, show_dimensions="truncate")
        summary = f"<pre>{escape(self.summary())}</pre>" if self.report.roles else ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{summary}{rows}</div>'  # $ is no formula here


def check_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty or frame.columns.map(str).has_duplicates:
        raise ValueError(_("A table needs at least one row and one column, and unique column names."))
    return frame


def select_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    columns_by_key = {get_comparison_key(column): column for column in frame}
    if absent := [name for name in names if get_comparison_key(name) not in columns_by_key]:
        message = _("There is no column {absent}: the columns are {names}.")
        raise ValueError(message.format(absent=format_list(absent), names=format_list(frame)))
    columns = [name if name in frame else columns_by_key[get_comparison_key(name)] for name in names]
    return frame[columns].set_axis(names, axis=1)


def check_labels(table: Table) -> None:
    """Raise ValueError if `table` has nothing to learn, or too many classes."""
    labels = table.labels
    if labels.nunique() < 2:
        message = _("Every row has the label {label} in {name}: add other rows, or choose another label.")
        raise ValueError(message.format(label=labels.iloc[0], name=labels.name))
    is_fractional = labels.dtype.kind == "f" and (labels % 1).any()
    if len(table.classes) > (min(MAX_CLASSES, max(10, len(table) / 2)) if is_fractional else MAX_CLASSES):
        message = _("{name} has {count:,} values, too many classes: use bp.Regressor or the option task.")
        raise ValueError(message.format(name=labels.name, count=len(table.classes)))


def infer_task(labels: pd.Series) -> Task:
    """Return "regression" if `labels` are measurements, and "classification" if they are classes.

    Numbers are classes if there are at most two; or if they are repeated integers, and either at most ten,
    or consecutive with similar counts, or in a column that is named as classes.
    """
    if not is_numeric_dtype(labels) or labels.nunique() <= 2:
        return "classification"
    values, counts = np.unique(labels.to_numpy(dtype=float), return_counts=True)
    if (values != values.round()).any() or len(values) > min(MAX_CLASSES, len(labels) / 2):
        return "regression"
    is_balanced = np.ptp(values) + 1 == len(values) and counts.min() >= max(5, counts.max() / 2)
    is_classes = len(values) <= 10 or is_balanced or str(labels.name).lower() in CLASS_COLUMN_NAMES
    return "classification" if is_classes else "regression"


def name_inputs(x: np.ndarray) -> pd.DataFrame:
    """Return an array of inputs as the columns x1, x2, ..."""
    return pd.DataFrame(x).rename(columns=lambda index: f"x{index + 1}")


def watermelon() -> Table:
    """The book's watermelon data set 3.0: 17 melons, 8 of them good. The id is the index, and no input."""
    return _load_bundled_table("watermelon-3.0.csv", index_col=0)


def wine() -> Table:
    """UCI Wine: 13 chemical measurements of 178 wines from three cultivars."""
    return _load_bundled_table("wine.csv")


def breast_cancer() -> Table:
    """UCI Breast Cancer Wisconsin (Diagnostic): 30 measurements of the cell nuclei in 569 images."""
    return _load_bundled_table("breast-cancer.csv")


def digits() -> Table:
    """UCI Optical Recognition of Handwritten Digits: 1,797 images of 8×8 pixels from 0 to 16, row by row."""
    return _load_bundled_table("digits.csv")


def _load_bundled_table(name: str, index_col: int | None = None) -> Table:
    frame = pd.read_csv(DATA / name, encoding="utf-8", index_col=index_col)
    return Table(frame.iloc[:, :-1], frame.iloc[:, -1])
