"""Decide whether an answer is right. The notebook's `check` and the grader both end in `check_answer`."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from bplab.exercises import experiment, repair
from bplab.exercises.answers import Answers, Namespace, StandIns
from bplab.exercises.comparison import Sample, compute_score
from bplab.exercises.diagnosis import AnswerDiagnosis
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.registry import EXERCISES
from bplab.exercises.solutions import HANDOUT_SEED, ExerciseVariant, Solutions
from bplab.exercises.variants import COMMON_ACTIVATION, get_activation, normalize_id
from bplab.i18n import _

GRADER_VARIABLE = "BPLAB_GRADER"  # set in the grader's worker, whose answers are judged outside it


def check(name: str, student_id: str | int | None = None, *, expected: str | None = None) -> None:
    """Check the notebook's answer called `name` on fixed inputs, and then on fresh random ones.

    Parameters
    ----------
    name : str
        The function or variable to check.
    student_id : str or int, optional
        Selects the hidden activation of exercises 5 and 7. Without it, that activation is tanh.
    expected : str, optional
        Stored results of a solution that the teacher has edited. `bplab start` writes this argument.

    Raises
    ------
    IncorrectAnswerError
        If the answer is missing or wrong. The message says why.
    """
    if GRADER_VARIABLE in os.environ:
        return
    answers = Namespace(sys._getframe(1).f_globals)
    if name == experiment.NAME and expected is not None:
        experiment.read_counts(answers)
        print(_("{name} has the right form. Its values are checked when you hand it in.").format(name=name))
        return
    for seed in (HANDOUT_SEED, None):  # the fixed inputs give the same hint on every run
        check_answer(name, answers, Solutions(stored_samples=expected), student_id, seed)
    print("✓ " + _("{name} is right.").format(name=name))


def check_answer(
    name: str, answers: Answers, solutions: Solutions, student_id: str | int | None, seed: int | None
) -> None:
    """Raise IncorrectAnswerError for a wrong answer, with its score and a diagnosis."""
    if name == experiment.NAME:
        student_id = _validate_id(answers.get_value("student_id"))
        return experiment.check_counts(answers, student_id, solutions.compute_edited_counts(student_id))
    if name == repair.NAME:
        return repair.check_repair(answers, seed)
    if name not in EXERCISES:
        message = _("There is no check called {name!r}: use one of {names}.")
        names = [*EXERCISES, repair.NAME, experiment.NAME]
        raise ValueError(message.format(name=name, names=", ".join(names)))
    activation = COMMON_ACTIVATION if student_id is None else get_activation(_validate_id(student_id))
    with np.errstate(all="ignore"):
        return _check_function(solutions.create_variant(name, activation), answers, seed)


def _check_function(variant: ExerciseVariant, answers: Answers, seed: int | None) -> None:
    samples = variant.create_samples(seed)

    def call_answer(stand_ins: StandIns) -> tuple[Callable, list[Sample]]:
        def answer(*inputs: object) -> object:
            return answers.call_function(variant.exercise.name, inputs, {}, stand_ins)

        return answer, [sample.call(answer) for sample in samples]

    # Right answers stand in for the earlier exercises, so that a mistake there costs nothing here.
    attempts = [call_answer(variant.stand_ins)]
    if compute_score(attempts[0][1]) < 1 and variant.stand_ins:
        # The student's own versions may do better: they can take other arguments, or be another function.
        with suppress(IncorrectAnswerError):
            attempts.append(call_answer({}))
    answer, results = max(attempts, key=lambda attempt: _rank_results(attempt[1]))
    if compute_score(results) < 1:
        raise AnswerDiagnosis(variant, answer, results).create_error()


def _rank_results(samples: list[Sample]) -> tuple[float, int]:
    return compute_score(samples), sum(sample.returned_values is not None for sample in samples)


def _validate_id(student_id: object) -> str:
    if not normalize_id(student_id):
        hint = _("Fill it in at the top of the notebook, and run that cell.")
        raise IncorrectAnswerError(_("student_id is empty"), [hint])
    return normalize_id(student_id)
