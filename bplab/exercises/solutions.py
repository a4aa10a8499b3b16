"""The solutions that decide the marks: the reference ones, or those of a teacher's edited notebook."""

import base64
import copy
import re
import zlib
from dataclasses import dataclass, field
from itertools import takewhile
from types import CodeType

import numpy as np

from bplab.exercises import experiment, reference
from bplab.exercises.answers import StandIns
from bplab.exercises.comparison import Sample, is_close, split_outputs
from bplab.exercises.registry import EXERCISES, Exercise, draw_inputs
from bplab.exercises.values import dump_json, load_json
from bplab.exercises.variants import ACTIVATIONS, COMMON_ACTIVATION, HiddenActivation, bind_activation
from bplab.i18n import _

ALL_ACTIVATIONS = [COMMON_ACTIVATION, *ACTIVATIONS]
HANDOUT_SEED = 2016  # not the grader's, so that a handout's stored results are no use in an answer
STORED_DECIMALS = 7
MAGICS = re.compile(r"(?m)^%time |^[%!].*")


@dataclass(frozen=True)
class ExerciseVariant:
    """One exercise as it is set for one student."""

    exercise: Exercise
    namespace: dict  # the solutions, bound to the student's activation
    is_edited: bool = False  # the teacher's solution differs from the reference, so its mistakes do not apply
    stored_samples: list[Sample] | None = None  # in a handout, all that is known of an edited solution

    @property
    def stand_ins(self) -> StandIns:
        earlier_names = takewhile(lambda name: name != self.exercise.name, EXERCISES)
        return {name: self.namespace[name] for name in earlier_names}

    def create_samples(self, seed: int | None) -> list[Sample]:
        rng = np.random.default_rng(seed)
        return self.stored_samples or [
            self.create_sample(rng, *case) for case in self.exercise.list_settings()
        ]

    def create_sample(self, rng: np.random.Generator, case: str, settings: dict) -> Sample:
        values = draw_inputs(rng, self.exercise.name, settings)
        inputs = tuple(values[name] for name in self.exercise.parameter_names)
        result = self.namespace[self.exercise.name](*copy.deepcopy(inputs))  # it may work in place
        return Sample(case, inputs, split_outputs(result, len(self.exercise.output_names)))


@dataclass
class Solutions:
    namespace: dict = field(default_factory=dict)  # of the teacher's code, if it replaces the reference
    edited_names: set[str] = field(default_factory=set)
    experiment_code: list[CodeType] = field(default_factory=list)
    stored_samples: str | None = None  # from a handout's check cell

    def create_variant(self, name: str, activation: HiddenActivation) -> ExerciseVariant:
        namespace = bind_activation(vars(reference), activation) | bind_activation(self.namespace, activation)
        if not self.stored_samples:
            return ExerciseVariant(EXERCISES[name], namespace, name in self.edited_names)
        inputs, outputs = load_json(zlib.decompress(base64.b64decode(self.stored_samples)))
        pairs = zip(inputs, outputs[ALL_ACTIVATIONS.index(activation)], strict=True)
        samples = [Sample(case, values, expected) for (case, values, _sizes), expected in pairs]
        return ExerciseVariant(EXERCISES[name], namespace, True, samples)

    def encode_samples(self, name: str, uses_variant: bool) -> str:
        """Return the `expected` argument of the handout's check of an edited exercise."""
        if name == experiment.NAME:
            return ""
        outputs = []
        for activation in ALL_ACTIVATIONS if uses_variant else [COMMON_ACTIVATION]:
            samples = self.create_variant(name, activation).create_samples(HANDOUT_SEED)
            outputs.append([[array.round(STORED_DECIMALS)[...] for array in s.expected] for s in samples])
        inputs: list[tuple] = [(sample.case, sample.inputs, {}) for sample in samples]  # no sizes are stored
        return base64.b64encode(zlib.compress(dump_json([inputs, outputs]).encode(), 9)).decode()

    def compute_edited_counts(self, student_id: str) -> list[float] | None:
        """Return the teacher's `my_epochs` for this id, or None if that exercise is not edited."""
        if experiment.NAME not in self.edited_names:
            return None
        namespace = self.namespace | {"student_id": student_id}
        for code in self.experiment_code:
            exec(code, namespace)
        return np.ravel(namespace[experiment.NAME]).tolist()


def run_solutions(cells: list[str], checks: dict[str, bool]) -> Solutions:
    """Run the teacher's code in this process, and find the solutions that differ from the reference.

    Parameters
    ----------
    cells : list of str
        The code cells, without checks and demonstrations.
    checks : dict
        For each name that a check cell checks, whether the check takes the student's id.
    """
    solutions = _execute_cells(cells)
    namespace = solutions.namespace
    for name, uses_variant in checks.items():
        if name not in namespace:
            message = _("The source notebook checks {name}, but its solutions do not define it.")
            raise ValueError(message.format(name=name))
        if name == experiment.NAME:
            published_counts = experiment.compute_counts(namespace["student_id"])
            is_edited = np.ravel(namespace[name]).tolist() != published_counts
        else:
            is_edited = name in EXERCISES and _is_edited(name, namespace, uses_variant)
        if is_edited:
            solutions.edited_names.add(name)
    return solutions


def _execute_cells(cells: list[str]) -> Solutions:
    silent_functions = dict.fromkeys(["print", "display"], lambda *args, **kwargs: None)
    solutions = Solutions({"__name__": "solutions", **silent_functions})
    for source in cells:
        try:
            code = compile(MAGICS.sub("", source), "<solution>", "exec")
            exec(code, solutions.namespace)
        except Exception as error:
            message = _("The source notebook's cell that starts {start!r} raised {error!r}: correct it.")
            raise ValueError(message.format(start=source[:40], error=error)) from None
        if experiment.NAME in source:
            solutions.experiment_code.append(code)
    return solutions


def _is_edited(name: str, namespace: dict, uses_variant: bool) -> bool:
    def is_equal(*namespaces: dict) -> bool:
        variants = (ExerciseVariant(EXERCISES[name], namespace) for namespace in namespaces)
        pairs = zip(*(variant.create_samples(HANDOUT_SEED) for variant in variants), strict=True)
        return all(all(map(is_close, first.expected, second.expected)) for first, second in pairs)

    activation = ACTIVATIONS[-1] if uses_variant else COMMON_ACTIVATION
    bound = bind_activation(namespace, activation)
    try:
        is_edited = not is_equal(bound, bind_activation(vars(reference), activation))
    except Exception as error:
        message = _(
            "The solution {name} raised {error!r} on its check's inputs. Keep its parameters and the "
            "number of values that it returns, or replace the check with assert statements."
        )
        raise ValueError(message.format(name=name, error=error)) from None
    is_tanh = is_equal(namespace, bind_activation(namespace, COMMON_ACTIVATION))
    if not is_tanh or (uses_variant and is_equal(namespace, bound)):
        message = _(
            "The solution {name} must take its activation from the functions hidden and hidden_slope, left "
            "as they are. To give everyone one activation of your own, use other names and remove "
            "student_id from the check."
        )
        raise ValueError(message.format(name=name))
    return is_edited
