"""Initial values. `draw` returns one layer's weights, (inputs, units), with its thresholds as a last row."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.random import Generator

from bplab.i18n import _
from bplab.utils.validation import validate_float, validate_int

MAX_MAGNITUDE = 10**9


def validate_magnitude(name: str, value: float, above: float = -np.inf) -> float:
    if abs(validate_float(name, value, above)) > MAX_MAGNITUDE:
        message = _("{name} must be within ±{limit:,}, got {value!r}: initial weights are usually within ±1.")
        raise ValueError(message.format(name=name, limit=MAX_MAGNITUDE, value=value))
    return value


@dataclass(frozen=True)
class Uniform:
    """Weights and thresholds spread evenly from `low` to `high`."""

    low: float = -1
    high: float = 1

    def __post_init__(self) -> None:
        validate_magnitude("Uniform.high", self.high, above=validate_magnitude("Uniform.low", self.low))

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        return self.low + (self.high - self.low) * rng.random((input_count + 1, unit_count))


@dataclass(frozen=True)
class Normal:
    """Weights and thresholds from a normal distribution with this mean and standard deviation."""

    mean: float = 0
    sd: float = 0.01

    def __post_init__(self) -> None:
        validate_magnitude("Normal.mean", self.mean)
        validate_magnitude("Normal.sd", self.sd, above=0)

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        return self.mean + self.sd * rng.standard_normal((input_count + 1, unit_count))


@dataclass(frozen=True)
class Integers:
    """Weights and thresholds that are integers from `low` to `high`, both included."""

    low: int = -5
    high: int = 4

    def __post_init__(self) -> None:
        low = validate_int("Integers.low", self.low, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        validate_int("Integers.high", self.high, low, MAX_MAGNITUDE)

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        return rng.integers(self.low, self.high, (input_count + 1, unit_count), endpoint=True)


@dataclass(frozen=True)
class Zeros:
    """Every weight and threshold starts at 0."""

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        return np.zeros((input_count + 1, unit_count))


@dataclass(frozen=True)
class Xavier:
    """For tanh (Glorot and Bengio): uniform weights of variance 2 / (inputs + units), thresholds 0."""

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        limit = sqrt(6 / (input_count + unit_count))
        return np.vstack([rng.uniform(-limit, limit, (input_count, unit_count)), np.zeros(unit_count)])


@dataclass(frozen=True)
class He:
    """For ReLU (He and others): normal weights of variance 2 / inputs, thresholds 0."""

    def draw(self, rng: Generator, input_count: int, unit_count: int) -> np.ndarray:
        weights = rng.normal(0, sqrt(2 / input_count), (input_count, unit_count))
        return np.vstack([weights, np.zeros(unit_count)])


Initializer = Uniform | Normal | Integers | Zeros | Xavier | He
