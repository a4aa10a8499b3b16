"""Many runs at once, on every core."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, product
from math import ceil, prod
from operator import attrgetter, itemgetter

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from bplab.engine.backend import get_backend
from bplab.engine.trainer import GroupTrainer, TrainingResult
from bplab.i18n import _
from bplab.training import Run, Trial, create_run
from bplab.utils.progress import create_progress_bar

MAX_TRIALS = 100_000
MAX_GROUPED_PARAMETERS = 4096  # a vector of larger networks would not fit the cache
MIN_GROUP_SIZE = 3  # fewer networks are quicker apart
# Trials that train together, each in one lane of a vector, have the same values of these.
get_shared_keywords = attrgetter(
    "epochs", "batch_size", "loss", "optimizer", "shuffle", "target_error", "threshold", "jit"
)
RESULT_COLUMNS = ["error", "accuracy", "test_error", "test_accuracy", "epochs_run", "stop_reason", "run"]


def sweep(trial: Callable[..., Trial], /, **choices: object) -> pd.DataFrame:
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
    if taken := [name for name in choices if name in RESULT_COLUMNS]:
        message = _("The result has a column {name!r} of its own: give that keyword another name.")
        raise ValueError(message.format(name=taken[0]))
    options = [list_options(name, values) for name, values in choices.items()]
    if prod(map(len, options)) > MAX_TRIALS:
        message = _("That is more than the limit of {limit:,} trials: sweep fewer values.")
        raise ValueError(message.format(limit=MAX_TRIALS))
    rows, trials = [], []
    for combination in product(*options):
        rows.append({name: option[0] for name, option in zip(choices, combination, strict=True)})
        trials.append(trial(**{name: option[1] for name, option in zip(choices, combination, strict=True)}))
        if not isinstance(trials[-1], Trial):
            message = _("The function must return bp.Trial(network, data, ...), which sweep then runs.")
            raise ValueError(message)
    for row, run in zip(rows, run_all(trials), strict=True):
        row.update(run.scores, epochs_run=run.epochs, stop_reason=run.stop_reason, run=run)
    return pd.DataFrame(rows)


def run_all(trials: Sequence[Trial]) -> list[Run]:
    """Return each trial's run, the same as `train` would give. `joblib.parallel_config` chooses where."""
    # joblib counts the cores that a cgroup, the affinity mask and LOKY_MAX_CPU_COUNT leave to this process.
    groups = group_trials(trials, cpu_count())
    cancelled = np.zeros(1)
    tasks = (delayed(train_group)(group, cancelled) for group in groups)
    results: dict[int, TrainingResult] = {}
    try:
        with create_progress_bar(_("Sweep"), len(trials), unit=" " + _("runs")) as bar:
            for finished in Parallel(-1, prefer="threads", return_as="generator", pre_dispatch="all")(tasks):
                results |= finished
                bar.update(len(finished))
    finally:
        cancelled[0] = 1  # after Ctrl-C, stop the threads too
    return [create_run(trial, results[index]) for index, trial in enumerate(trials)]


def list_options(name: str, values: object) -> list[tuple[object, object]]:
    """Return each value of a keyword, after what the table shows for it."""
    items = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    pairs = items.items() if isinstance(items, Mapping) else ((value, value) for value in items)
    if not (options := list(islice(pairs, MAX_TRIALS + 1))):
        raise ValueError(_("{name} has no values: give it at least one.").format(name=name))
    return options


def group_trials(trials: Sequence[Trial], core_count: int) -> list[dict[int, Trial]]:
    """Return the trials that train together, each under its index. The longest work comes first."""
    indices_by_key = defaultdict(list)
    for index, trial in enumerate(trials):
        shape = trial.network.sizes, trial.network.activations, len(trial.data), len(trial.test or ())
        indices_by_key[shape, trial.penalty > 0, get_shared_keywords(trial)].append(index)
    groups = []
    for indices in indices_by_key.values():
        trial = trials[indices[0]]
        is_grouped = trial.get_batch_size() == 1 and len(trial.network.parameters) <= MAX_GROUPED_PARAMETERS
        size = min(get_backend(trial.jit).network_lanes if is_grouped else 1, ceil(len(trials) / core_count))
        for start in range(0, len(indices), size):
            group = indices[start : start + size]
            parts = [group] if len(group) >= MIN_GROUP_SIZE else [[index] for index in group]
            groups += [(trial.estimate_seconds(trial.epochs) * len(part), part) for part in parts]
    groups.sort(key=itemgetter(0), reverse=True)
    return [{index: trials[index] for index in group} for _seconds, group in groups]


def train_group(group: dict[int, Trial], cancelled: np.ndarray) -> dict[int, TrainingResult]:
    trials = list(group.values())
    return dict(zip(group, GroupTrainer(trials, None, trials[0].epochs, cancelled).run(), strict=False))
