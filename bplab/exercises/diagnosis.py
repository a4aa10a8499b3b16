"""Explain a wrong answer from its behavior alone, so that it does not matter how the code is written."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import FunctionType

import numpy as np

from bplab.exercises import reference
from bplab.exercises.comparison import Sample, compute_score, split_outputs, tabulate_results
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.registry import EQUAL_LAYERS
from bplab.exercises.solutions import ALL_ACTIVATIONS, ExerciseVariant
from bplab.exercises.values import dump_json
from bplab.exercises.variants import bind_activation
from bplab.i18n import N_, _

SPECIAL_CASES: dict[str, dict] = {  # settings of `draw_inputs` under which a wrong answer may be right
    N_("it is right for a = 1, but not for other values of a"): {"a": 1},
    N_("it is right for eta = 1, but not for other values of eta"): {"eta": 1},
    N_("it does not take each sample once, in the order given"): {"has_equal_samples": True},
    N_("it is right for one sample, but not for several"): {"m": 1},
    N_("it is right for one output unit, but not for several"): {"l": 1},
    N_("it is right for one hidden unit, but not for several"): {"q": 1},
    N_("it is right for one input, but not for several"): {"d": 1},
    N_("it is right only if the layers are of equal size"): EQUAL_LAYERS,
    N_("it is right only if the thresholds or biases are 0"): {"threshold_scale": 0},
    N_("it is right only for notebook 3's start and halfway"): {"start": 0.1, "halfway": 10},
    N_("it is right for one epoch, but not for several"): {"epochs": 1},
}


class AnswerDiagnosis:
    """The search for what is wrong with `answer`, whose results `samples` hold."""

    def __init__(self, variant: ExerciseVariant, answer: Callable, samples: list[Sample]):
        self.variant = variant
        self.exercise = variant.exercise
        self.answer = answer
        self.samples = samples
        self.failed = [sample for sample in samples if not sample.is_correct]

    def create_error(self) -> IncorrectAnswerError:
        """Return the verdict, with the known mistakes if they explain every result, or else a description."""
        score = compute_score(self.samples)
        last_hints = self._describe_right_parts()
        if formulas := self.exercise.formulas:
            last_hints.append(_("Formulas to reread in notebook 1: {numbers}.").format(numbers=formulas))
        if mistakes := self._find_mistakes():
            (title, hint), *later = mistakes
            return IncorrectAnswerError(title, [hint, *last_hints], later, score=score)
        reason = self._describe_form() or self._describe_other_activation()
        with suppress(IncorrectAnswerError):  # an extra call may time out, which must not change the mark
            if any(self._is_random(sample) for sample in self.failed if sample.returned_values):
                hint = _("Remove any shuffling, random numbers, and values kept between calls.")
                reason = _("it returns different values for the same inputs")
                return IncorrectAnswerError(reason, [hint], score=score)
            reason = reason or self._describe_special_case()
        wrong_names = _(", ").join(self._select_outputs(is_correct=False))
        reason = reason or _("{outputs} came out wrong").format(outputs=wrong_names)
        return IncorrectAnswerError(reason, last_hints, example=self._format_example(), score=score)

    def _find_mistakes(self) -> list[tuple[str, str]]:
        """Return the title and hint of each known mistake in the version that behaves like the answer."""
        for mistakes, code in [] if self.variant.is_edited else self.exercise.mistaken_versions:
            if self._is_like(FunctionType(code, self.variant.namespace)):
                return [(_(mistake.title), _(mistake.hint)) for mistake in mistakes]
        return []

    def _is_like(self, function: Callable) -> bool:
        """Whether the answer returns what `function` does, wherever that runs, and so fails."""
        is_explained = False
        for sample in reversed(self.samples):  # most candidates already differ on the equal layers
            try:
                outputs = split_outputs(function(*sample.inputs), len(sample.expected))
            except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
                continue  # a mistake may run only on layers of equal size
            if not replace(sample, expected=outputs).is_correct:
                return False
            is_explained |= not sample.is_correct
        return is_explained

    def _is_random(self, sample: Sample) -> bool:
        again = sample.call(self.answer)
        return again.returned_values is None or dump_json(again.result) != dump_json(sample.result)

    def _describe_form(self) -> str:
        """Describe the first exception, or result of the wrong length, type or shape."""
        names = self.exercise.output_names
        for sample in self.failed:
            if isinstance(sample.result, CallError):
                return str(sample.result)
            if sample.result is None:
                return _("it returns nothing: the return line may be missing")
            if sample.returned_values is None:
                message = _("it should return {count} values: {names}")
                return message.format(count=len(names), names=", ".join(names))
            for name, actual, expected in zip(names, sample.actual, sample.expected, strict=True):
                if actual is None:
                    return _("{output} should be made of numbers").format(output=name)
                if not np.isfinite(actual).all():
                    return _("{output} came out as NaN or infinity").format(output=name)
                if actual.shape != expected.shape:
                    message = _("{output} should have shape {expected}, not {actual}")
                    return message.format(output=name, expected=expected.shape, actual=actual.shape)
        return ""

    def _describe_other_activation(self) -> str:
        for activation in [] if self.variant.is_edited else ALL_ACTIVATIONS:
            if self._is_like(bind_activation(vars(reference), activation)[self.exercise.name]):
                return _("it is right for another hidden activation than yours")
        return ""

    def _describe_special_case(self) -> str:
        """Describe the first special case in which the answer is right."""
        rng = np.random.default_rng(0)
        for description, settings in {} if self.variant.is_edited else SPECIAL_CASES.items():
            cases = (settings | self.exercise.scored_cases[sample.case] for sample in self.failed)
            if all(self.variant.create_sample(rng, "", case).call(self.answer).is_correct for case in cases):
                return _(description)
        return ""

    def _describe_right_parts(self) -> list[str]:
        cases = [case for case, row in tabulate_results(self.samples).items() if all(row)]
        parts = self._select_outputs(is_correct=True) + cases
        return [_("Already right: {parts}.").format(parts=_("; ").join(parts))] if parts else []

    def _select_outputs(self, is_correct: bool) -> list[str]:
        verdicts = np.all([sample.correct_outputs for sample in self.samples], axis=0)
        return [self.exercise.output_names[index] for index in np.flatnonzero(verdicts == is_correct)]

    def _format_example(self) -> str:
        sample = self.failed[0]
        index = sample.correct_outputs.index(False)
        lines = [_("Try these inputs:")]
        lines += map(_format_assignment, self.exercise.parameter_names, sample.inputs)
        if (actual := sample.actual[index]) is not None:
            lines += [_("For {output} they give:").format(output=self.exercise.output_names[index])]
            lines += map(_format_assignment, ["expected", "actual"], [sample.expected[index], actual])
        return "\n".join(lines)


def _format_assignment(name: str, value: object) -> str:
    """Return a line that can be pasted into a cell."""
    code = f"np.array({value.round(6).tolist()})" if isinstance(value, np.ndarray) else repr(value)
    return f"    {name} = {code}"
