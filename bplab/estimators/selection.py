"""Choice of the epoch count and the penalty by cross-validation inside the training rows."""

from dataclasses import replace

import numpy as np

from bplab.components.schedules import Annealed
from bplab.sweeps import run_all
from bplab.tables.splits import assign_folds
from bplab.tables.table import Table
from bplab.training import Run, Trial

INNER_FOLD_COUNT = 4
MIN_VALIDATION_ROWS = 300  # if one fold has this many rows, the other folds are not tried
MISCLASSIFICATION_WEIGHT = 2  # the error alone rises while the accuracy still improves
SMOOTHING_EPOCHS = 5
TOLERANCE = 0.02
MAX_RATE_HALVINGS = 10


def select_hyperparameters(trial: Trial, table: Table, penalties: list[float], may_lower_rate: bool) -> Trial:
    """Return `trial`, which trains on `table`, with the one of `penalties` and the epochs that validate best.

    `trial.epochs` is the most that are tried. `may_lower_rate` is as for `run_trials`.
    """
    folds = assign_folds(table, INNER_FOLD_COUNT, trial.seed)
    # The engine trains networks together only on equal row counts, so up to three rows are left out.
    fold_size = len(table) // INNER_FOLD_COUNT
    rows = np.array([np.flatnonzero(folds == fold)[:fold_size] for fold in range(INNER_FOLD_COUNT)])
    splits = [
        (trial.data[np.sort(np.delete(rows, fold, axis=0), axis=None)], trial.data[rows[fold]])
        for fold in range(1 if fold_size >= MIN_VALIDATION_ROWS else INNER_FOLD_COUNT)
    ]
    candidates = [replace(trial, data=data, test=test, penalty=p) for p in penalties for data, test in splits]
    runs = run_trials(candidates, may_lower_rate)
    costs = np.reshape([_compute_costs(run) for run in runs], (len(penalties), len(splits), -1)).mean(axis=1)
    best = int(costs.min(axis=1).argmin())
    # Of the epochs that are nearly the best, take the last, whose weights vary least under a falling rate.
    epochs = np.flatnonzero(costs[best] <= (1 + TOLERANCE) * costs[best].min())[-1] + 1
    rate = runs[best * len(splits)].trial.rate
    return replace(trial, rate=rate, penalty=penalties[best], epochs=int(epochs))


def run_trials(trials: list[Trial], may_lower_rate: bool) -> list[Run]:
    """Run `trials`. With `may_lower_rate`, repeat each annealed run that diverges with half its rate."""
    runs = run_all(trials)
    for _attempt in range(MAX_RATE_HALVINGS if may_lower_rate else 0):
        retries = {
            index: replace(run.trial, rate=replace(rate, start=rate.start / 2))
            for index, run in enumerate(runs)
            if run.stop_reason == "diverged" and isinstance(rate := run.trial.rate, Annealed)
        }
        if not retries:
            break
        for index, run in zip(retries, run_all(list(retries.values())), strict=True):
            runs[index] = run
    return runs


def _compute_costs(run: Run) -> np.ndarray:
    """Return the smoothed validation cost after each epoch from 1. It is infinite after a divergence."""
    history = run.history
    values = history["test_error"].to_numpy()
    if "test_accuracy" in history:
        values = values + MISCLASSIFICATION_WEIGHT * (1 - history["test_accuracy"].to_numpy())
    costs = np.full(run.trial.epochs, np.inf)
    costs[: run.epochs] = np.nan_to_num(values[1:], nan=np.inf)
    padded = np.pad(costs, SMOOTHING_EPOCHS // 2, mode="edge")
    return np.lib.stride_tricks.sliding_window_view(padded, SMOOTHING_EPOCHS).mean(axis=1)
