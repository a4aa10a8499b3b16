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


UNIT_STEEPNESS: Cases = {N_("it is right for a = 1, but not for other values of a"): {"a": 1}}
ONE_OUTPUT: Cases = {N_("it is right for one output unit, but not for several"): {"l": 1}}
ONE_SAMPLE: Cases = {N_("it is right for one sample, but not for several"): {"m": 1}}
SMALL_NETWORKS: Cases = {
    **ONE_OUTPUT,
    N_("it is right for one hidden unit, but not for several"): {"q": 1},
    N_("it is right for one input, but not for several"): {"d": 1},
    N_("it is right only if the layers are of equal size"): EQUAL_LAYERS,
    N_("it is right only if the thresholds or biases are 0"): {"threshold_scale": 0},
}

_EXERCISES = [
    Exercise(
        "slope",
        InputGenerator.create_slope_inputs,
        ["dA/dx"],
        N_("Reread formula 5.9 in notebook 1."),
        mistakes.SLOPE,
        UNIT_STEEPNESS,
        {'kind="logistic"': {"kind": "logistic"}, 'kind="tanh"': {"kind": "tanh"}},
    ),
    Exercise(
        "forward",
        InputGenerator.create_forward_inputs,
        ["b", "y_hat"],
        N_("Reread formula 5.3 in notebook 1."),
        mistakes.FORWARD,
        UNIT_STEEPNESS | SMALL_NETWORKS,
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
        UNIT_STEEPNESS | SMALL_NETWORKS,
        size_names="lq",
    ),
    Exercise(
        "bp_step",
        InputGenerator.create_step_inputs,
        ["v", "gamma", "w", "theta"],
        N_("Reread formulas 5.11 to 5.14 in notebook 1."),
        mistakes.BP_STEP,
        UNIT_STEEPNESS | SMALL_NETWORKS,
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
        ["rates"],
        N_("Reread the annealed rate in notebook 3."),
        mistakes.ANNEALED_RATES,
        {N_("it is right only for notebook 3's start and halfway"): {"eta": 0.1, "d": 9}},
    ),
    Exercise(
        "train_network",
        InputGenerator.create_training_inputs,
        ["W1", "b1", "W2", "b2"],
        N_("Reread formulas 5.5 and 5.6, and standard against accumulated BP in notebook 1."),
        mistakes.TRAIN_NETWORK,
        {
            N_("it does not take the samples in the order given"): {"has_equal_samples": True},
            N_("it is right for one epoch, but not for several"): {"epochs": 1},
        },
        {
            "m=5, batch_size=3": {"m": 5, "batch_size": 3},
            "m=6, batch_size=2": {"m": 6, "batch_size": 2},
            "batch_size=1": {"m": 4, "batch_size": 1},
            "batch_size=m": {},
        },
        "m",
        has_variants=True,
    ),
    Exercise(  # `repair` judges it, unless the teacher has edited its solution
        "pick_melons",
        InputGenerator.create_melon_inputs,
        ["accuracy", "output(x_new)"],
        N_("Reread how notebook 2 prepares its melons and tests its network."),
        [],
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}  # in the order of the notebook
