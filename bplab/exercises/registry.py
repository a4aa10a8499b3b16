"""The exercises whose answer is a function: their inputs, returned values, cases and known mistakes."""

import inspect
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations, islice
from types import CodeType

import numpy as np

from bplab.exercises import mistakes, reference

MAX_COMBINATIONS = 400  # of known mistakes, smallest first: every pair, and more where the list is short
SAMPLE_COUNT = 8  # sets of inputs in one check
# With equal layers a transposed matrix returns numbers, which can be recognized, and does not raise.
EQUAL_LAYERS = {"d": 3, "q": 3, "l": 3}

Cases = dict[str, dict]  # the settings of `draw_inputs`, by a description of the case


@dataclass(frozen=True)
class Exercise:
    name: str
    output_names: list[str]
    formulas: str  # the numbers of those to reread
    known_mistakes: list[mistakes.Mistake]
    scored_cases: Cases = field(default_factory=lambda: {"": {}})

    @property
    def parameter_names(self) -> list[str]:
        return list(inspect.signature(getattr(reference, self.name)).parameters)

    @cached_property
    def mistaken_versions(self) -> list[tuple[tuple[mistakes.Mistake, ...], CodeType]]:
        """Return each combination of known mistakes that do not overlap, with the function's code."""
        sizes = range(1, len(self.known_mistakes) + 1)
        subsets = chain.from_iterable(combinations(self.known_mistakes, size) for size in sizes)
        reference_source = inspect.getsource(getattr(reference, self.name))
        versions = []
        for subset in islice(subsets, MAX_COMBINATIONS):
            source = reference_source
            for old, new in chain.from_iterable(mistake.edits.items() for mistake in subset):
                if old not in source:
                    break
                source = source.replace(old, new)
            else:
                exec(source, namespace := dict(vars(reference)))
                versions.append((subset, namespace[self.name].__code__))
        return versions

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


def draw_inputs(rng: np.random.Generator, name: str, settings: dict) -> dict:
    """Return the sizes, and a value for each parameter of exercise `name`. `settings` override any.

    The values are short decimals, and the layers are small and of unequal sizes.
    """

    def draw_signed(*shape: int) -> np.ndarray:
        return rng.uniform(0.1, 1, shape).round(2) * rng.choice([-1, 1], shape)

    def draw_outputs(*shape: int) -> np.ndarray:
        return rng.uniform(0.1, 0.9, shape).round(2)

    values = dict(zip("dqlm", rng.permutation([2, 3, 4, 5]).tolist(), strict=True)) | settings
    d, q, l, m = (values[size] for size in "dqlm")
    a, b, eta = rng.uniform([1.2, 0.3, 0.5], [2, 0.8, 0.9]).round(2).tolist()
    gamma, theta = (draw_signed(size) * settings.get("threshold_scale", 1) for size in (q, l))
    X, Y = draw_signed(d, m), rng.integers(0, 2, (l, m)).astype(float)
    if settings.get("has_equal_samples"):
        X[:], Y[:] = X[:, :1], Y[:, :1]
    rates = (rng.choice(range(10, 51), settings.get("epochs", 3), replace=False) / 100).tolist()
    v, w = draw_signed(d, q), draw_signed(q, l)
    values |= {"x": X[:, 0], "y": Y[:, 0], "v": v, "gamma": gamma, "w": w, "theta": theta, "a": a, "eta": eta}
    values |= {"b": draw_outputs(q), "y_hat": draw_outputs(l), "g": draw_signed(l)}
    values |= {"X": X, "Y": Y, "W1": v.T, "b1": gamma[:, None], "W2": w.T, "b2": theta[:, None]}
    values |= {"start": eta, "halfway": d + 1, "epochs": m + 2, "rates": rates, "batch_size": m}
    if name == "slope":
        values |= {"A": draw_outputs(q), "b": b}
    elif name == "mean_error":
        values |= {"y_hat": draw_outputs(m, l), "y": draw_outputs(m) if settings.get("is_flat") else Y.T}
    return values | settings
