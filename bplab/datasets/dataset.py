"""Samples as arrays of numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bplab.i18n import _
from bplab.utils.validation import validate_finite_array


class Dataset:
    """m samples, each with a class label or with explicit targets. The arrays are read-only copies.

    Parameters
    ----------
    x : array-like of shape (m, d)
    labels : array-like of shape (m,), optional
        Class indices 0, 1, 2, ...
    targets : array-like of shape (m, l) or (m,), optional
        The desired outputs, instead of `labels`.
    """

    def __init__(self, x: ArrayLike, labels: ArrayLike | None = None, *, targets: ArrayLike | None = None):
        self.x = validate_finite_array("x", x)
        if self.x.ndim != 2 or not self.x.size:
            message = _("x must have shape (m, d), a row for each sample, got {shape}.")
            raise ValueError(message.format(shape=self.x.shape))
        if (labels is None) == (targets is None):
            raise ValueError(_("A Dataset needs labels or targets, and not both."))
        # One of the two is None. Any spares every caller a check that the other one has already made.
        self.labels: Any = None if labels is None else _validate_labels(labels)
        self.targets: Any = None if targets is None else _validate_targets(targets)
        name = "targets" if labels is None else "labels"
        if (count := len(getattr(self, name))) != len(self.x):
            message = _("x and {name} must have the same length, got len(x)={rows} and len({name})={count}.")
            raise ValueError(message.format(name=name, rows=len(self.x), count=count))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: int | slice | list[int] | np.ndarray) -> "Dataset":
        """Return the samples that an index, a slice or a mask selects."""
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        if self.labels is None:
            return Dataset(self.x[rows], targets=self.targets[rows])
        return Dataset(self.x[rows], self.labels[rows])

    def __repr__(self) -> str:
        outputs = "targets" if self.labels is None else f"classes {np.unique(self.labels)}"
        return f"<Dataset: {len(self)} samples, {self.x.shape[1]} inputs; {outputs}>"


def _validate_labels(labels: ArrayLike) -> np.ndarray:
    values = validate_finite_array("labels", labels)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1 or (values != values.round()).any() or ((values < 0) | (values > 1e9)).any():
        raise ValueError(
            _("labels must be classes 0, 1, 2, ..., one for each sample: otherwise pass targets=.")
        )
    indices = values.astype(np.int64)
    indices.flags.writeable = False
    return indices


def _validate_targets(targets: ArrayLike) -> np.ndarray:
    values = validate_finite_array("targets", targets)
    if values.ndim not in (1, 2):
        raise ValueError(_("targets must have shape (m, l) or (m,), got {shape}.").format(shape=values.shape))
    return values if values.ndim == 2 else values[:, None]
