"""Splits of the rows, so that a network can be tested on samples that it was not trained on."""

from typing import TypeVar

import numpy as np
import pandas as pd

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.tables.reading import to_table
from bplab.tables.table import Table
from bplab.utils.validation import MAX_SEED, validate_int

Rows = TypeVar("Rows", Table, Dataset, pd.DataFrame)


def assign_folds(data: Table | Dataset, fold_count: int, seed: int = 0) -> np.ndarray:
    """Return a random fold, 0 to `fold_count` - 1, for each row.

    Each fold gets an equal share of every class or, for regression on a Table, of every range of labels.
    """
    strata: np.ndarray
    if isinstance(data, Table) and data.task == "regression":
        strata = np.argsort(np.argsort(data.labels.to_numpy(), kind="stable")) // fold_count
    else:
        strata = np.zeros(len(data)) if data.labels is None else pd.factorize(data.labels)[0]
    sort_keys = np.random.default_rng(validate_int("seed", seed, 0, MAX_SEED)).random(len(data))
    return np.argsort(np.lexsort([sort_keys, strata])) % fold_count


def hold_out(data: Rows, seed: int = 0, *, label: str | int | None = None) -> tuple[Rows, Rows]:
    """Split off a quarter of each class as test rows.

    Parameters
    ----------
    data : Table, Dataset or DataFrame
    seed : int
    label : str or int, optional
        The label column of a DataFrame.

    Returns
    -------
    training_rows, test_rows
        Of the same type as `data`. A DataFrame's rows without a label are in neither.
    """
    if len(data) < 4:
        raise ValueError(_("hold_out needs at least 4 rows, got {count}.").format(count=len(data)))
    if isinstance(data, pd.DataFrame):
        parts = hold_out(to_table(data.reset_index(drop=True), label), seed)
        return data.iloc[parts[0].features.index], data.iloc[parts[1].features.index]
    is_test = assign_folds(data, 4, seed) == 3
    return data[~is_test], data[is_test]
