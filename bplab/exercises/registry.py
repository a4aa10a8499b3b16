"""The exercises whose answer is a function: their inputs, returned values, cases and known mistakes."""

import inspect
from dataclasses import dataclass, field

from bplab.exercises import mistakes, reference

SAMPLE_COUNT = 8  # sets of inputs in one check
# With equal layers a transposed matrix returns numbers, which can be recognized, and does not raise.
EQUAL_LAYERS = {"d": 3, "q": 3, "l": 3}

Cases = dict[str, dict]  # the settings of `draw_inputs`, by a description of the case


@dataclass(frozen=True)
class Exercise:
    name: str
    output_names: list[str]
    formulas: str  # the numbers of those to reread
    mistakes: list[mistakes.Mistake]
    scored_cases: Cases = field(default_factory=lambda: {"": {}})

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(getattr(reference, self.name)).parameters)

    def list_settings(self) -> list[tuple[str, dict]]:
        """Return each scored case several times, the last time with equal layers."""
        layers: list[dict] = [{}] * (SAMPLE_COUNT // len(self.scored_cases) - 1) + [EQUAL_LAYERS]
        return [(case, sizes | settings) for sizes in layers for case, settings in self.scored_cases.items()]


KINDS: Cases = {f'kind="{kind}"': {"kind": kind} for kind in ("logistic", "tanh")}
LOSSES: Cases = {f'loss="{loss}"': {"loss": loss} for loss in ("squared", "cross-entropy")}
TARGET_SHAPES: Cases = {"y.shape = (m, l)": {}, "y.shape = (m,)": {"is_flat": True, "l": 1}}
BATCH_SIZES: Cases = {
    "m=5, batch_size=3": {"m": 5, "batch_size": 3},
    "m=6, batch_size=2": {"m": 6, "batch_size": 2},
    "batch_size=1": {"m": 4, "batch_size": 1},
    "batch_size=m": {},
}

_EXERCISES = [
    Exercise("slope", ["dA/dx"], "5.9", mistakes.SLOPE, KINDS),
    Exercise("forward", ["b", "y_hat"], "5.3", mistakes.FORWARD),
    Exercise("mean_error", ["E"], "5.4, 5.16", mistakes.MEAN_ERROR, TARGET_SHAPES),
    Exercise("output_term", ["g"], "5.10", mistakes.OUTPUT_TERM),
    Exercise("hidden_term", ["e"], "5.15", mistakes.HIDDEN_TERM),
    Exercise("bp_step", ["v", "gamma", "w", "theta"], "5.11–5.14", mistakes.BP_STEP),
    Exercise("gradients", ["dW1", "db1", "dW2", "db2"], "5.10, 5.15, 5.16", mistakes.GRADIENTS, LOSSES),
    Exercise("annealed_rates", ["rates"], "", mistakes.ANNEALED_RATES),
    Exercise(
        "train_network", ["W1", "b1", "W2", "b2"], "5.5, 5.6, 5.16", mistakes.TRAIN_NETWORK, BATCH_SIZES
    ),
]
EXERCISES = {exercise.name: exercise for exercise in _EXERCISES}  # in the order of the notebook
