"""Explain a wrong answer from its behavior alone, so that it does not matter how the code is written."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import FunctionType

import numpy as np

from bplab.exercises import reference
from bplab.exercises.comparison import Sample, compute_score, is_close, split_outputs, tabulate_results
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.registry import EQUAL_LAYERS
from bplab.exercises.solutions import ExerciseVariant
from bplab.exercises.values import dump_json
from bplab.exercises.variants import ACTIVATIONS, COMMON_ACTIVATION, bind_activation
from bplab.i18n import N_, _

SPECIAL_CASES: dict[str, dict] = {  # settings of `draw_inputs` under which a wrong answer may be right
    N_("it is right for a = 1, but not for other values of a"): {"a": 1},
    N_("it does not take each sample once, in the order given"): {"has_equal_samples": True},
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
        if mistakes := self._find_mistakes(self.variant.namespace):
            (title, hint), *later = mistakes
            return IncorrectAnswerError(title, [hint, *last_hints], later, score=score)
        findings = self._describe_relations() or self._describe_form() or self._describe_other_activation()
        with suppress(IncorrectAnswerError):  # an extra call may time out, which must not change the mark
            if any(self._is_random(sample) for sample in self.failed if sample.returned_values):
                hint = _("Remove any shuffling, random numbers, and values kept between calls.")
                reason = _("it returns different values for the same inputs")
                return IncorrectAnswerError(reason, [hint], score=score)
            findings = findings or self._describe_special_case()
        wrong_names = _(", ").join(self._select_outputs(is_correct=False))
        reason, *others = findings or [_("{outputs} came out wrong").format(outputs=wrong_names)]
        hints = [_("Also, {finding}.").format(finding=finding) for finding in others]
        return IncorrectAnswerError(reason, hints + last_hints, example=self._format_example(), score=score)

    def _find_mistakes(self, namespace: dict) -> list[tuple[str, str]]:
        """Return the title and hint of each known mistake in the version that behaves like the answer."""
        for mistakes, code in [] if self.variant.is_edited else self.exercise.mistaken_versions:
            if self._is_like(FunctionType(code, namespace)):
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

    def _describe_form(self) -> list[str]:
        """Describe the first exception, or result of the wrong length, type or shape."""
        names = self.exercise.output_names
        for sample in self.failed:
            if isinstance(sample.result, CallError):
                return [str(sample.result)]
            if sample.result is None:
                return [_("it returns nothing: the return line may be missing")]
            if sample.returned_values is None:
                message = _("it should return {count} values: {names}")
                return [message.format(count=len(names), names=", ".join(names))]
            for name, actual, expected in zip(names, sample.actual, sample.expected, strict=True):
                if actual is None:
                    return [_("{output} should be made of numbers").format(output=name)]
                if not np.isfinite(actual).all():
                    return [_("{output} came out as NaN or infinity").format(output=name)]
                if actual.shape != expected.shape:
                    message = _("{output} should have shape {expected}, not {actual}")
                    return [message.format(output=name, expected=expected.shape, actual=actual.shape)]
        return []

    def _describe_relations(self) -> list[str]:
        """Describe each wrong output by a relation that holds wherever it is wrong."""
        names_by_relation = defaultdict(list)
        for index, name in enumerate(self.exercise.output_names):
            failed = [sample for sample in self.failed if not sample.correct_outputs[index]]
            if relation := self._describe_relation(failed, index):
                names_by_relation[relation].append(name)
        return [relation.format(output=_(", ").join(names)) for relation, names in names_by_relation.items()]

    def _describe_relation(self, samples: list[Sample], index: int) -> str:
        """Return a clause about {output} if it is always transposed, or if it or its change is a multiple."""
        if len(samples) < 2 or any(sample.actual[index] is None for sample in samples):
            return ""
        pairs = [(np.asarray(sample.actual[index]), sample.expected[index]) for sample in samples]
        if all(is_close(actual.T, expected) for actual, expected in pairs):
            return _("{output} came out transposed")
        if any(actual.shape != expected.shape for actual, expected in pairs):
            return ""
        names = self.exercise.parameter_names
        rows = [dict(zip(names, sample.inputs, strict=True)) | sample.sizes for sample in samples]
        name = self.exercise.output_names[index]
        factor = _find_factor(
            [np.array(pair) - row.get(name, 0) for pair, row in zip(pairs, rows, strict=True)], rows
        )
        message = _("{output} came out {factor} times the right value")
        if name in names:  # an updated parameter
            message = _("{output} changed by {factor} times the right amount")
        return factor and message.replace("{factor}", factor)

    def _describe_other_activation(self) -> list[str]:
        if self.variant.is_edited:
            return []
        for activation in [COMMON_ACTIVATION, *ACTIVATIONS]:
            if self._is_like(bind_activation(vars(reference), activation)[self.exercise.name]):
                return [_("it is right for another hidden activation than yours")]
        if mistakes := self._find_mistakes(bind_activation(vars(reference), COMMON_ACTIVATION)):
            return [_("it uses plain tanh, not your own hidden activation"), *dict(mistakes)]
        return []

    def _describe_special_case(self) -> list[str]:
        """Describe the first special case in which the answer is right."""
        rng = np.random.default_rng(0)
        for description, settings in {} if self.variant.is_edited else SPECIAL_CASES.items():
            cases = (settings | self.exercise.scored_cases[sample.case] for sample in self.failed)
            if all(self.variant.create_sample(rng, "", case).call(self.answer).is_correct for case in cases):
                return [_(description)]
        return []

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


def _find_factor(pairs: list[np.ndarray], quantities: list[dict]) -> str:
    """Return actual / expected as a constant, perhaps times or over a scalar argument or the sample count."""
    candidates = {"": [1.0] * len(pairs)}
    for name in quantities[0]:
        values = [row[name] for row in quantities]
        if all(isinstance(value, int | float) for value in values):
            candidates |= {f"·{name}": values, f"/{name}": [1 / value for value in values]}
    actual = np.concatenate([pair[0] for pair in pairs], axis=None)
    for suffix, scales in candidates.items():
        scaled = np.concatenate([pair[1] * x for pair, x in zip(pairs, scales, strict=True)], axis=None)
        constant = scaled @ actual / (scaled @ scaled)  # least squares
        if np.allclose(actual, constant * scaled, rtol=1e-4, atol=2e-7):
            return f"{constant + 0:.4g}{suffix}".removeprefix("1·").replace("-", "−")
    return ""


def _format_assignment(name: str, value: object) -> str:
    """Return a line that can be pasted into a cell."""
    code = f"np.array({value.round(6).tolist()})" if isinstance(value, np.ndarray) else repr(value)
    return f"    {name} = {code}"
