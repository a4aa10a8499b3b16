"""Exercise 9: the experiment whose answer depends on the student's id."""

import numpy as np

from bplab.exercises.answers import Answers
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.variants import seed_of
from bplab.i18n import _

NAME = "my_epochs"
MAX_EPOCHS = 50_000
BATCH_SIZES = (1, None)  # standard BP, accumulated BP


def compute_counts(student_id: str) -> list[int]:
    """Return the epochs that each kind of BP takes. Answered handouts depend on these settings."""
    import bplab as bp  # its names load on first use, so the other checks do not wait for Numba

    seed = seed_of(student_id)
    moons = bp.double_moon(100, distance=-4, seed=seed)
    data = bp.Dataset(moons.x / 10, moons.labels)
    counts = []
    for batch_size in BATCH_SIZES:
        network = bp.Network([2, 8, 1], seed=seed)
        run = bp.train(network, data, 0.5, MAX_EPOCHS, batch_size, seed=seed, target_error=0.02)
        counts.append(run.epochs)
    return counts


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
    else:
        reason = _("neither count is the one for your id")
        if is_right[0]:
            reason = _("the count for accumulated BP is wrong")
        elif is_right[1]:
            reason = _("the count for standard BP is wrong")
        hint = _("Your id is {id}. The data, the network and the training all take its seed.")
    reading = _("Reread the exercise's recipe, and standard against accumulated BP in notebook 1.")
    raise IncorrectAnswerError(reason, [hint.format(id=student_id), reading], score=sum(is_right) / 2)
