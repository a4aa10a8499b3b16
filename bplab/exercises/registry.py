"""The exercises whose answer is a function: their inputs, returned values, cases and known mistakes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bplab.exercises import mistakes, reference
from bplab.exercises.inputs import InputGenerator
from bplab.i18n import N_

SAMPLE_COUNT = 8  # sets of inputs in one check
# With equal layers a transposed matrix returns numbers, which can be recognized, and does not raise.
EQUAL_LAYERS = {"d": 3, "q": 3, "l": 3}

Cases = dict[str, dict]  # the settings of InputGenerator, by a description of the case


@dataclass(frozen=True)
class Exercise:
    name: str
    create_inputs: Callable[[InputGenerator], tuple]
    output_names: list[str]
    reading: str  # what to reread
    mistakes: list[mistakes.Mistake]
    special_cases: Cases = field(default_factory=dict)  # tried for the diagnosis only
    scored_cases: Cases = field(default_factory=lambda: {"": {}})
    size_names: str = ""  # the sizes that a wrong factor may be
    returns_activations: bool = False  # so each returned number lies between 0 and 1
    has_variants: bool = False  # its hidden activation can come from the student's id

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(getattr(reference, self.name)).parameters)

    def draw_generators(self, rng: np.random.Generator) -> list[tuple[str, InputGenerator]]:
        """Return each scored case several times, the last time with equal layers."""
        repeats = SAMPLE_COUNT // len(self.scored_cases)
        return [
            (case, InputGenerator.draw(rng, **(EQUAL_LAYERS if repeat == repeats - 1 else {}) | settings))
            for repeat in range(repeats)
            for case, settings in self.scored_cases.items()
        ]


UNIT_STEEPNESS: Cases = {"a = 1": {"a": 1}}
ONE_OUTPUT: Cases = {N_("one output unit"): {"l": 1}}
ONE_SAMPLE: Cases = {N_("one sample"): {"m": 1}}
ONE_HIDDEN_UNIT: Cases = {N_("one hidden unit"): {"q": 1}}
SMALL_NETWORKS: Cases = {
    **ONE_OUTPUT,
    **ONE_HIDDEN_UNIT,
    N_("one input"): {"d": 1},
    N_("layers of equal size"): EQUAL_LAYERS,
    N_("thresholds or biases of 0"): {"threshold_scale": 0},
}

_EXERCISES = [
    Exercise(
        "slope",
        InputGenerator.create_slope_inputs,
        [N_("the slope")],
        N_("Reread formula 5.9 in notebook 1."),
        mistakes.SLOPE,
        {**UNIT_STEEPNESS, "b = 1": {"b": 1}, "a = b = 1": {"a": 1, "b": 1}, "len(A) = 1": {"q": 1}},
        {'kind="logistic"': {"kind": "logistic"}, 'kind="tanh"': {"kind": "tanh"}},
    ),
    Exercise(
        "forward",
        InputGenerator.create_forward_inputs,
        ["b", "y_hat"],
        N_("Reread formula 5.3 in notebook 1."),
        mistakes.FORWARD,
        UNIT_STEEPNESS | SMALL_NETWORKS,
        returns_activations=True,
    ),
    Exercise(
        "mean_error",
        InputGenerator.create_error_inputs,
        ["E"],
        N_("Reread formulas 5.4 and 5.16 in notebook 1."),
        mistakes.MEAN_ERROR,
        ONE_SAMPLE | ONE_OUTPUT,
        {"y.shape = (m, l)": {}, "y.shape = (m,)": {"has_flat_targets": True, "l": 1}},
        "ml",
    ),
    Exercise(
        "output_term",
        InputGenerator.create_output_term_inputs,
        ["g"],
        N_("Reread formula 5.10 in notebook 1."),
        mistakes.OUTPUT_TERM,
        UNIT_STEEPNESS | ONE_OUTPUT,
        size_names="l",
    ),
    Exercise(
        "hidden_term",
        InputGenerator.create_hidden_term_inputs,
        ["e"],
        N_("Reread formula 5.15 in notebook 1."),
        mistakes.HIDDEN_TERM,
        UNIT_STEEPNESS | ONE_OUTPUT | ONE_HIDDEN_UNIT,
        size_names="lq",
    ),
    Exercise(
        "bp_step",
        InputGenerator.create_step_inputs,
        ["v", "gamma", "w", "theta"],
        N_("Reread formulas 5.11 to 5.14 in notebook 1."),
        mistakes.BP_STEP,
        {**UNIT_STEEPNESS, "eta = 1": {"eta": 1}, **SMALL_NETWORKS},
        size_names="lqd",
    ),
    Exercise(
        "gradients",
        InputGenerator.create_gradient_inputs,
        ["dW1", "db1", "dW2", "db2"],
        N_("Reread formulas 5.10, 5.15 and 5.16, and the matrix form in notebook 1."),
        mistakes.GRADIENTS,
        ONE_SAMPLE | SMALL_NETWORKS,
        {'loss="squared"': {"loss": "squared"}, 'loss="cross-entropy"': {"loss": "cross-entropy"}},
        "mlqd",
        has_variants=True,
    ),
    Exercise(
        "annealed_rates",
        InputGenerator.create_schedule_inputs,
        [N_("the list of rates")],
        N_("Reread the annealed rate in notebook 3."),
        mistakes.ANNEALED_RATES,
        {
            "halfway = 10": {"d": 9},
            "halfway = 1": {"d": 0},
            "start = 0.1": {"eta": 0.1},
            "start = 0.1, halfway = 10": {"eta": 0.1, "d": 9},
        },
    ),
    Exercise(
        "train_network",
        InputGenerator.create_training_inputs,
        ["W1", "b1", "W2", "b2"],
        N_("Reread formulas 5.5 and 5.6, and standard against accumulated BP in notebook 1."),
        mistakes.TRAIN_NETWORK,
        {
            N_("one epoch"): {"epochs": 1},
            N_("equal rates in all epochs"): {"has_equal_rates": True},
            N_("one single step"): {"epochs": 1, "batch_size": None},
            **ONE_OUTPUT,
        },
        {
            N_("a shorter last batch"): {"m": 5, "batch_size": 3},
            N_("several full batches"): {"m": 6, "batch_size": 2},
            "batch_size=1": {"m": 4, "batch_size": 1},
            "batch_size=m": {},
        },
        "m",
        has_variants=True,
    ),
    Exercise(
        "pick_melons",
        InputGenerator.create_melon_inputs,
        [N_("the accuracy"), N_("the output for new melons")],
        N_("Reread how notebook 2 prepares its melons and tests its network."),
        mistakes.PICK_MELONS,
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}  # in the order of the notebook
