"""Exercise 9: the experiment whose answer depends on the student's id."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from bplab.exercises.answers import Answers
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.variants import seed_of
from bplab.i18n import _

NAME = "my_epochs"
MAX_EPOCHS = 50_000
BATCH_SIZES = (1, None)  # standard BP, accumulated BP


@dataclass(frozen=True)
class ExperimentConfig:
    """The exercise's settings. Answered handouts depend on them."""

    data_seed: int
    network_seed: int
    order_seed: int
    distance: float = -4
    divisor: float = 10
    rate: float = 0.5
    target_error: float = 0.02

    def count_epochs(self, batch_size: int | None, limit: int = MAX_EPOCHS) -> int:
        """Return how many epochs training takes to reach the target error."""
        import bplab as bp  # its names load on first use, so the other checks do not wait for Numba

        moons = bp.double_moon(100, distance=self.distance, seed=self.data_seed)
        network = bp.Network([2, 8, 1], seed=self.network_seed)
        data = bp.Dataset(moons.x / self.divisor, moons.labels)
        return bp.train(
            network, data, self.rate, limit, batch_size, seed=self.order_seed, target_error=self.target_error
        ).epochs

    def gives_counts(self, counts: list[float]) -> bool:
        return all(
            self.count_epochs(batch_size, int(np.clip(count + 1, 1, MAX_EPOCHS))) == count
            for batch_size, count in zip(BATCH_SIZES, counts, strict=True)
        )


def compute_counts(student_id: str) -> list[int]:
    config = ExperimentConfig(*[seed_of(student_id)] * 3)
    return [config.count_epochs(batch_size) for batch_size in BATCH_SIZES]


def read_counts(answers: Answers) -> list[float]:
    try:
        counts = np.asarray(answers.get_value(NAME), dtype=float).reshape(2)
        return np.asarray_chkfinite(counts).tolist()
    except (TypeError, ValueError, OverflowError):
        reason = _("my_epochs should be two whole numbers")
        raise IncorrectAnswerError(reason, [_("Put the count for standard BP first.")]) from None


def check_counts(answers: Answers, student_id: str, edited_counts: list[float] | None) -> None:
    """Raise IncorrectAnswerError unless both counts are right. The right counts are never shown."""
    actual, expected = read_counts(answers), edited_counts or compute_counts(student_id)
    is_right = [actual[0] == expected[0], actual[1] == expected[1]]
    if all(is_right):
        return
    if actual[::-1] == expected:
        reason = _("the two counts are swapped")
        hint = _("Standard BP, which steps after every sample, comes first.")
    elif actual[0] == actual[1]:
        reason = _("the two counts are equal")
        hint = _("The two runs differ in batch_size, and each stops at its target_error.")
    else:
        reason = _("neither count is the one for your id")
        if is_right[0]:
            reason = _("the count for accumulated BP is wrong")
        elif is_right[1]:
            reason = _("the count for standard BP is wrong")
        hint = _("Your id is {id}. Run the cell again if you have changed it.").format(id=student_id)
        deviations = [] if edited_counts else _list_deviations(seed_of(student_id))
        reason = next((text for config, text in deviations if config.gives_counts(actual)), reason)
    reading = _("Reread the exercise's recipe, and standard against accumulated BP in notebook 1.")
    raise IncorrectAnswerError(reason, [hint, reading], score=sum(is_right) / 2)


def _list_deviations(seed: int) -> Iterator[tuple[ExperimentConfig, str]]:
    """Yield each configuration that differs in one step, with a description."""
    for seeds in product([0, seed], repeat=3):
        yield ExperimentConfig(*seeds), _("the data, the network and the training do not all take your seed")
    config = ExperimentConfig(seed, seed, seed)
    yield replace(config, divisor=1), _("the coordinates are not divided by 10")
    for distance in (1, 4):
        yield replace(config, distance=distance), _("the distance is not −4")
    for rate in (0.1, 0.05):
        yield replace(config, rate=rate), _("the learning rate is not 0.5")
    for target_error in (0.2, 0.01, 0.002):
        yield replace(config, target_error=target_error), _("the target error is not 0.02")
