"""The exercises whose answer is a function: their inputs, returned values, cases and known mistakes."""

import inspect
from dataclasses import dataclass, field

from bplab.exercises import mistakes, reference
from bplab.i18n import N_

SAMPLE_COUNT = 8  # sets of inputs in one check
# With equal layers a transposed matrix returns numbers, which can be recognized, and does not raise.
EQUAL_LAYERS = {"d": 3, "q": 3, "l": 3}

Cases = dict[str, dict]  # the settings of `draw_inputs`, by a description of the case


@dataclass(frozen=True)
class Exercise:
    name: str
    output_names: list[str]
    reading: str  # what to reread
    mistakes: list[mistakes.Mistake]
    special_cases: Cases = field(default_factory=dict)  # tried for the diagnosis only
    scored_cases: Cases = field(default_factory=lambda: {"": {}})

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(getattr(reference, self.name)).parameters)

    def list_settings(self) -> list[tuple[str, dict]]:
        """Return each scored case several times, the last time with equal layers."""
        layers: list[dict] = [{}] * (SAMPLE_COUNT // len(self.scored_cases) - 1) + [EQUAL_LAYERS]
        return [(case, sizes | settings) for sizes in layers for case, settings in self.scored_cases.items()]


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
        ["dA/dx"],
        N_("Reread formula 5.9 in notebook 1."),
        mistakes.SLOPE,
        UNIT_STEEPNESS,
        {'kind="logistic"': {"kind": "logistic"}, 'kind="tanh"': {"kind": "tanh"}},
    ),
    Exercise(
        "forward",
        ["b", "y_hat"],
        N_("Reread formula 5.3 in notebook 1."),
        mistakes.FORWARD,
        UNIT_STEEPNESS | SMALL_NETWORKS,
    ),
    Exercise(
        "mean_error",
        ["E"],
        N_("Reread formulas 5.4 and 5.16 in notebook 1."),
        mistakes.MEAN_ERROR,
        ONE_SAMPLE | ONE_OUTPUT,
        {"y.shape = (m, l)": {}, "y.shape = (m,)": {"is_flat": True, "l": 1}},
    ),
    Exercise(
        "output_term",
        ["g"],
        N_("Reread formula 5.10 in notebook 1."),
        mistakes.OUTPUT_TERM,
        UNIT_STEEPNESS | ONE_OUTPUT,
    ),
    Exercise(
        "hidden_term",
        ["e"],
        N_("Reread formula 5.15 in notebook 1."),
        mistakes.HIDDEN_TERM,
        UNIT_STEEPNESS | SMALL_NETWORKS,
    ),
    Exercise(
        "bp_step",
        ["v", "gamma", "w", "theta"],
        N_("Reread formulas 5.11 to 5.14 in notebook 1."),
        mistakes.BP_STEP,
        UNIT_STEEPNESS | SMALL_NETWORKS,
    ),
    Exercise(
        "gradients",
        ["dW1", "db1", "dW2", "db2"],
        N_("Reread formulas 5.10, 5.15 and 5.16, and the matrix form in notebook 1."),
        mistakes.GRADIENTS,
        ONE_SAMPLE | SMALL_NETWORKS,
        {'loss="squared"': {"loss": "squared"}, 'loss="cross-entropy"': {"loss": "cross-entropy"}},
    ),
    Exercise(
        "annealed_rates",
        ["rates"],
        N_("Reread the annealed rate in notebook 3."),
        mistakes.ANNEALED_RATES,
        {N_("it is right only for notebook 3's start and halfway"): {"start": 0.1, "halfway": 10}},
    ),
    Exercise(
        "train_network",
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
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}  # in the order of the notebook
