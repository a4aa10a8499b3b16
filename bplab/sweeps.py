"""Many runs at once, on every core."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, product, repeat
from math import prod
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from bplab.engine.backend import get_backend
from bplab.engine.trainer import Result
from bplab.i18n import _
from bplab.training import Run, Trial, create_run, create_trainer
from bplab.utils.progress import create_progress_bar

if TYPE_CHECKING:
    import pandas as pd

MAX_TRIALS = 100_000
MAX_GROUPED_PARAMETERS = 4096  # a vector of larger networks would not fit the cache
MIN_GROUP_SIZE = 3  # fewer networks are quicker apart
BRIEF_SWEEP_SECONDS = 0.5  # of its trials, were each trained alone
RESULT_COLUMNS = ["error", "accuracy", "test_error", "test_accuracy", "epochs_run", "stop_reason", "run"]


def sweep(trial: Callable[..., Trial], /, **choices: object) -> "pd.DataFrame":
    """Run `trial(**combination)` for every combination of the keywords' values.

    Parameters
    ----------
    trial : callable
        Takes the keywords, and returns a `Trial`.
    **choices
        The values of each keyword. Of a dict, the trial gets a value and the table shows its key.

    Returns
    -------
    DataFrame
        A row for each combination: its keywords, its final scores, `epochs_run`, `stop_reason` and the `run`.
    """
    import pandas as pd  # here, so that `run_all` does not wait for it

    if taken := [name for name in choices if name in RESULT_COLUMNS]:
        message = _("The result has a column {name!r} of its own: give that keyword another name.")
        raise ValueError(message.format(name=taken[0]))
    options = [list_options(name, values) for name, values in choices.items()]
    if prod(map(len, options)) > MAX_TRIALS:
        raise ValueError(
            _("That is more than the limit of {limit:,} trials: sweep fewer values.").format(limit=MAX_TRIALS)
        )
    rows, trials = [], []
    for combination in product(*options):
        rows.append({name: option[0] for name, option in zip(choices, combination, strict=True)})
        trials.append(trial(**{name: option[1] for name, option in zip(choices, combination, strict=True)}))
        if not isinstance(trials[-1], Trial):
            raise ValueError(
                _("The function must return bp.Trial(network, data, ...), which sweep then runs.")
            )
    for row, run in zip(rows, run_all(trials), strict=True):
        row.update(run.scores, epochs_run=run.epochs, stop_reason=run.stop_reason, run=run)
    return pd.DataFrame(rows)


def run_all(trials: Sequence[Trial]) -> list[Run]:
    """Return each trial's run, the same as `train` would give. `joblib.parallel_config` chooses where."""
    is_brief = sum(trial.estimate_seconds(trial.epochs) for trial in trials) < BRIEF_SWEEP_SECONDS
    cancelled = np.zeros(1, np.int64)
    try:
        results = dict((run_in_threads if is_brief else run_with_joblib)(trials, cancelled))
    finally:
        cancelled[0] = 1  # after Ctrl-C, stop the threads too
    return [create_run(trial, results[index]) for index, trial in enumerate(trials)]


def run_in_threads(trials: Sequence[Trial], cancelled: np.ndarray) -> Iterator[tuple[int, Result]]:
    """For brief work, which would wait for joblib's import, and for its polling every 10 ms."""
    core_count = os.cpu_count() or 1
    groups = group_trials(trials, core_count)
    with ThreadPoolExecutor(core_count) as pool:
        yield from chain(*pool.map(train_group, groups, repeat(cancelled)))


def run_with_joblib(trials: Sequence[Trial], cancelled: np.ndarray) -> Iterator[tuple[int, Result]]:
    from joblib import Parallel, cpu_count, delayed  # its count respects a container's limit

    tasks = (delayed(train_group)(group, cancelled) for group in group_trials(trials, cpu_count()))
    with create_progress_bar(_("Sweep"), len(trials), unit=" " + _("runs")) as bar:
        for results in Parallel(-1, prefer="threads", return_as="generator", pre_dispatch="all")(tasks):
            yield from results
            bar.update(len(results))


def list_options(name: str, values: object) -> list[tuple[object, object]]:
    """Return each value of a keyword, after what the table shows for it."""
    items = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    pairs = items.items() if isinstance(items, Mapping) else ((value, value) for value in items)
    if not (options := list(islice(pairs, MAX_TRIALS + 1))):
        raise ValueError(_("{name} has no values: give it at least one.").format(name=name))
    return options


def group_trials(trials: Sequence[Trial], core_count: int) -> list[dict[int, Trial]]:
    """Return the trials that train together, each under its index. The longest work comes first."""
    alike = defaultdict(list)
    for index, trial in enumerate(trials):
        alike[trial.settings, trial.epochs].append(index)
    groups = []
    for (settings, epochs), indices in alike.items():
        parameter_count = len(trials[indices[0]].network.parameters)
        seconds = trials[indices[0]].estimate_seconds(epochs)
        is_grouped = settings.batch_size == 1 and parameter_count <= MAX_GROUPED_PARAMETERS
        size = min(
            get_backend(settings.jit).max_group_size if is_grouped else 1, -(-len(trials) // core_count)
        )
        for start in range(0, len(indices), size):
            group = {index: trials[index] for index in indices[start : start + size]}
            if len(group) >= MIN_GROUP_SIZE:
                groups.append((MIN_GROUP_SIZE * seconds, group))
            else:
                groups += [(seconds, {index: trial}) for index, trial in group.items()]
    return [group for _seconds, group in sorted(groups, key=itemgetter(0), reverse=True)]


def train_group(group: dict[int, Trial], cancelled: np.ndarray) -> list[tuple[int, Result]]:
    trials = list(group.values())
    return list(zip(group, create_trainer(trials, None, trials[0].epochs, cancelled).run(), strict=True))
