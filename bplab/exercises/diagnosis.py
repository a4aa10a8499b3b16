"""Explain a wrong answer from its behavior alone, so that it does not matter how the code is written."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bplab.exercises.comparison import Sample, compute_score, split_outputs, tabulate_results
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.inputs import InputGenerator
from bplab.exercises.mutations import Mutant, find_suspect_steps, list_edited_versions, list_mistaken_versions
from bplab.exercises.problem import Problem
from bplab.exercises.relations import describe_range, describe_relation
from bplab.exercises.values import dump_json
from bplab.exercises.variants import ACTIVATIONS, COMMON_ACTIVATION, bind_activation
from bplab.i18n import N_, _

INPUT_PARTS = {
    N_("its result does not depend on {names}"): slice(None),
    N_("its result does not depend on the last entry or column of {names}"): slice(-1, None),
    N_("its result does not depend on the first entry or column of {names}"): slice(1),
}


@dataclass
class Diagnosis:
    problem: Problem
    answer: Callable  # the student's function
    samples: list[Sample]  # with its results

    def __post_init__(self) -> None:
        self.exercise = self.problem.exercise
        self.failed = [sample for sample in self.samples if not sample.is_correct]
        self.output_names = list(map(_, self.exercise.output_names))

    def create_error(self) -> IncorrectAnswerError:
        """Return the verdict, with the known mistakes if they explain every result, or else a description."""
        score, right_parts = compute_score(self.samples), self._describe_right_parts()
        if mutant := self._find_mutant(list_mistaken_versions, self.problem.namespace):
            (title, hint), *later = [(_(mistake.title), _(mistake.hint)) for mistake in mutant.mistakes]
            return IncorrectAnswerError(
                title, [hint, *right_parts, _(self.exercise.reading)], later, "", score
            )
        findings, observations, special_cases = (
            self._describe_relations(self.failed) or self._describe_form(),
            [],
            "",
        )
        with suppress(IncorrectAnswerError):  # an extra call may time out, which must not change the mark
            if self._is_random():
                findings = [_("it returns different values for the same inputs")]
                observations = [_("Remove any shuffling, random numbers, and values kept between calls.")]
            else:
                findings = findings or self._describe_other_activation() or self._describe_edit()
                findings = findings or self._describe_swapped_cases() or self._describe_range()
                findings += self._describe_ignored_inputs()
                passed_cases, special_findings = self._try_special_cases()
                special_cases = _(" or ").join(passed_cases)
                findings = findings or special_findings[:1] or self._describe_error_dependence()
        if findings and special_cases:
            observations = [_("It becomes right with: {cases}.").format(cases=special_cases)]
        reason, *others = findings or [self._describe_wrong_parts(special_cases)]
        hints = [_("Also, {finding}.").format(finding=finding) for finding in others]
        hints += [*right_parts, *observations, *self._describe_suspect_steps(), _(self.exercise.reading)]
        return IncorrectAnswerError(reason, hints, (), self._format_example(), score)

    def _find_mutant(self, list_mutants: Callable[[str], list[Mutant]], namespace: dict) -> Mutant | None:
        mutants = [] if self.problem.is_edited else list_mutants(self.exercise.name)
        return next((mutant for mutant in mutants if self._is_like(mutant.create_function(namespace))), None)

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

    def _is_random(self) -> bool:
        return not all(self._repeats_result(sample) for sample in self.failed if sample.returned_values)

    def _repeats_result(self, sample: Sample) -> bool:
        again = sample.call(self.answer)
        return again.returned_values is not None and dump_json(again.result) == dump_json(sample.result)

    def _describe_form(self) -> list[str]:
        """Describe the first exception, or result of the wrong length, type or shape."""
        for sample in self.failed:
            if isinstance(sample.result, CallError):
                return [str(sample.result)]
            if sample.result is None:
                return [_("it returns nothing: the return line may be missing")]
            if sample.returned_values is None:
                message = _("it should return {count} values: {names}")
                return [message.format(count=len(sample.expected), names=", ".join(self.output_names))]
            for name, actual, expected in zip(self.output_names, sample.actual, sample.expected, strict=True):
                if actual is None:
                    return [_("{output} should be made of numbers").format(output=name)]
                if actual.shape != expected.shape:
                    message = _("{output} should have shape {expected}, not {actual}")
                    return [message.format(output=name, expected=expected.shape, actual=actual.shape)]
        return []

    def _describe_relations(self, samples: list[Sample]) -> list[str]:
        """Describe each wrong output by a relation that holds in all its failures, or in all of one case."""
        names_by_relation = defaultdict(list)
        for index, name in enumerate(self.output_names):
            failed = [sample for sample in samples if not sample.correct_outputs[index]]
            names = self.output_names, self.exercise.parameter_names
            if relation := describe_relation(failed, index, *names):
                names_by_relation[relation].append(name)
                continue
            for case in dict.fromkeys(sample.case for sample in failed if sample.case):
                if relation := describe_relation([s for s in failed if s.case == case], index, *names):
                    message = _("with {case}, {relation}").format(case=_(case), relation=relation)
                    names_by_relation[message].append(name)
        return [
            relation.format(
                output=_("each of {names}").format(names=", ".join(names)) if names[1:] else names[0]
            )
            for relation, names in names_by_relation.items()
        ]

    def _describe_other_activation(self) -> list[str]:
        if self.problem.is_edited or not self.exercise.has_variants:
            return []
        for activation in [COMMON_ACTIVATION, *ACTIVATIONS]:
            if self._is_like(bind_activation(self.problem.namespace, activation)[self.exercise.name]):
                return [_("it is right for another hidden activation than yours")]
        tanh_namespace = bind_activation(self.problem.namespace, COMMON_ACTIVATION)
        if mutant := self._find_mutant(list_mistaken_versions, tanh_namespace):
            titles = [_(mistake.title) for mistake in mutant.mistakes]
            return [_("it uses plain tanh, not your own hidden activation"), *titles]
        return []

    def _describe_edit(self) -> list[str]:
        if not (mutant := self._find_mutant(list_edited_versions, self.problem.namespace)):
            return []
        return [_(mutant.description).format(step=mutant.step or _("the result"), name=mutant.name)]

    def _describe_swapped_cases(self) -> list[str]:
        """Recognize an answer that reads a string argument, such as the loss, the other way round."""
        options = {value for sample in self.samples for value in sample.inputs if isinstance(value, str)}
        if len(options) != 2 or not (solution := self.problem.solution):
            return []

        def solve_swapped(*inputs: object) -> object:
            return solution(
                *(min(options - {value}) if isinstance(value, str) else value for value in inputs)
            )

        message = _("the cases {first} and {second} are swapped").format(
            first=min(options), second=max(options)
        )
        return [message] if self._is_like(solve_swapped) else []

    def _describe_range(self) -> list[str]:
        names = self.output_names if self.exercise.returns_activations and not self.problem.is_edited else []
        return [
            text.format(output=name)
            for index, name in enumerate(names)
            if (text := describe_range(self.failed, index))
        ]

    def _describe_ignored_inputs(self) -> list[str]:
        """Name each argument, or end of one, whose change alters the right result, and never the answer's."""
        samples = [sample for sample in self.failed if _has_fractions(sample)][:2]
        if not (solution := self.problem.solution) or not samples:
            return []

        def is_ignored(index: int, part: slice) -> bool:
            changed = [
                replace(sample, inputs=_perturb_input(sample.inputs, index, part)) for sample in samples
            ]
            is_relevant = not any(sample.call(solution).is_correct for sample in changed)
            return is_relevant and all(map(self._repeats_result, changed))

        for message, part in INPUT_PARTS.items():
            if names := [
                name for index, name in enumerate(self.exercise.parameter_names) if is_ignored(index, part)
            ]:
                return [_(message).format(names=", ".join(names))]
        return []

    def _describe_error_dependence(self) -> list[str]:
        """If the first wrong output is off by a factor that only some arguments alter, name those."""
        index, names = self.failed[0].correct_outputs.index(False), self.exercise.parameter_names
        samples = [sample for sample in self.failed if not sample.correct_outputs[index]][:2]
        if not (solution := self.problem.solution):
            return []

        def compute_ratio(inputs: tuple) -> np.ndarray:
            sample = replace(samples[0], inputs=inputs)
            sample = replace(sample, expected=split_outputs(solution(*inputs), len(sample.expected)))
            actual, expected = sample.call(self.answer).actual[index], sample.expected[index]
            if actual is None or actual.shape != expected.shape:
                return np.array(np.nan)
            old = inputs[names.index(name)] if (name := self.output_names[index]) in names else 0
            return (actual - old) / (expected - old)

        def alters_ratio(position: int, sample: Sample) -> bool:
            before, after = (
                compute_ratio(sample.inputs),
                compute_ratio(_perturb_input(sample.inputs, position)),
            )
            return before.shape != after.shape or not np.allclose(before, after, rtol=1e-4)

        causes = [
            name
            for position, name in enumerate(names)
            if any(alters_ratio(position, sample) for sample in samples)
        ]
        if not 0 < len(causes) <= min(2, sum(not isinstance(value, str) for value in samples[0].inputs) - 1):
            return []
        message = _("{output} is off by a factor that depends only on {names}")
        return [message.format(output=self.output_names[index], names=", ".join(causes))]

    def _try_special_cases(self) -> tuple[list[str], list[str]]:
        """Return the widest special cases in which the answer is right, and the relations in the others."""
        rng = np.random.default_rng(0)
        findings: list[str] = []
        passed: dict[str, dict] = {}
        failed_cases = list(dict.fromkeys(sample.case for sample in self.failed))
        for special_case, settings in self.exercise.special_cases.items() if self.problem.solution else []:
            if any(wider.items() <= settings.items() for wider in passed.values()):
                continue
            generators = (
                InputGenerator.draw(rng, **self.exercise.scored_cases[case] | settings)
                for case in failed_cases * 4
            )
            samples = [
                self.problem.create_sample("", generator).call(self.answer) for generator in generators
            ]
            if all(sample.is_correct for sample in samples):
                passed[_(special_case)] = settings
            elif not findings and all(
                sample.correct_outputs == samples[0].correct_outputs for sample in samples
            ):
                message = _("with {case}, {relation}")
                findings += [
                    message.format(case=_(special_case), relation=text)
                    for text in self._describe_relations(samples)
                ]
        if len(failed_cases) < len(self.exercise.scored_cases):  # one that undoes a failed case says nothing
            keys = {key for case in failed_cases for key in self.exercise.scored_cases[case]}
            passed = {case: settings for case, settings in passed.items() if not keys & settings.keys()}
        return list(passed), [] if passed else findings

    def _describe_suspect_steps(self) -> list[str]:
        correct_outputs = np.all([sample.correct_outputs for sample in self.samples], axis=0).tolist()
        steps = [] if self.problem.is_edited else find_suspect_steps(self.exercise.name, correct_outputs)
        return [_("Look first at how you compute {steps}.").format(steps=", ".join(steps))] if steps else []

    def _describe_right_parts(self) -> list[str]:
        table = tabulate_results(self.samples)
        outputs = self._select_names(map(all, zip(*table.values(), strict=True)))
        cases = "; ".join(_(case) for case, row in table.items() if all(row))
        sentences = [_("Already right: {outputs}.").format(outputs=outputs)] if outputs else []
        return sentences + ([_("It is right with: {cases}.").format(cases=cases)] if cases else [])

    def _describe_wrong_parts(self, special_cases: str) -> str:
        table = tabulate_results(self.samples)
        outputs = self._select_names(not all(column) for column in zip(*table.values(), strict=True))
        reason = _("{outputs} came out wrong").format(outputs=outputs)
        if special_cases:
            reason = _("{outputs} came out wrong, except with {cases}").format(
                outputs=outputs, cases=special_cases
            )
        cases = [_(case) for case, row in table.items() if not all(row)]
        if len(cases) == 1 < len(table):
            return _("with {case}, {relation}").format(case=cases[0], relation=reason)
        return reason

    def _select_names(self, mask: Iterable[bool]) -> str:
        return ", ".join(
            name for name, is_selected in zip(self.output_names, mask, strict=True) if is_selected
        )

    def _format_example(self) -> str:
        sample = self.failed[0]
        index = sample.correct_outputs.index(False)
        lines = [
            _("Try these inputs:"),
            *map(_format_assignment, self.exercise.parameter_names, sample.inputs),
        ]
        if (actual := sample.actual[index]) is not None:
            lines += [_("For {output} they give:").format(output=self.output_names[index])]
            lines += map(_format_assignment, ["expected", "actual"], [sample.expected[index], actual])
        return "\n".join(lines)


def _has_fractions(sample: Sample) -> bool:
    """Rounded outputs would hide the effect of a small change."""
    return sample.actual[-1] is not None and bool(np.any(sample.actual[-1] % 1))


def _perturb_input(inputs: tuple, index: int, part: slice = slice(None)) -> tuple:
    """Return `inputs` with one argument changed. Of an array or list, only `part` of the last axis."""
    value = inputs[index]
    if isinstance(value, np.ndarray | list):
        array = np.array(value)
        array[..., part] = 0.9 * array[..., part] + 0.003
        value = array.tolist() if isinstance(value, list) else array
    elif not isinstance(value, str):
        value = value + 1 if isinstance(value, int) else 0.9 * value
    return *inputs[:index], value, *inputs[index + 1 :]


def _format_assignment(name: str, value: object) -> str:
    """Return a line that can be pasted into a cell."""
    if not isinstance(value, np.ndarray):
        return f"    {name} = {value!r}"
    prefix = f"    {name} = np.array("
    text = np.array2string(
        value, precision=6, suppress_small=True, separator=", ", prefix=prefix, threshold=99
    )
    return f"{prefix}{text})"
