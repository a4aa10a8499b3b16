"""Learning rates that change from epoch to epoch. Any function of the finished epoch count is one too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bplab.i18n import _
from bplab.utils.validation import validate_float, validate_int

MAX_EPOCHS = 100_000_000


@dataclass(frozen=True)
class Annealed:
    """start / (1 + n / halfway) after n epochs, so that it has halved after `halfway` epochs."""

    start: float
    halfway: float = 10

    def __post_init__(self) -> None:
        validate_float("Annealed.start", self.start, above=0)
        validate_float("Annealed.halfway", self.halfway, above=0)

    def __call__(self, epoch: int) -> float:
        return self.start / (1 + epoch / self.halfway)


@dataclass(frozen=True)
class Linear:
    """Falls evenly from `start` in the first epoch to `end` in the last of `epochs`, and stays there."""

    start: float
    end: float
    epochs: int

    def __post_init__(self) -> None:
        validate_float("Linear.start", self.start, above=0)
        validate_float("Linear.end", self.end, above=0)
        validate_int("Linear.epochs", self.epochs, 1, MAX_EPOCHS)

    def __call__(self, epoch: int) -> float:
        interpolated = self.start + (self.end - self.start) * epoch / max(self.epochs - 1, 1)
        return np.where(epoch >= self.epochs - 1, self.end, interpolated)[()].tolist()


@dataclass(frozen=True)
class Adaptive:
    """Times `grow` after an epoch that lowered the error, and times `shrink` after any other.

    An epoch that more than doubles the error is also undone. While the error falls the rate grows without
    bound, so sooner or later one step would destroy what has been learnt.
    """

    start: float
    grow: float = 1.05
    shrink: float = 0.5

    def __post_init__(self) -> None:
        validate_float("Adaptive.start", self.start, above=0)
        shrink = validate_float("Adaptive.shrink", self.shrink, above=0)
        if not shrink <= 1 <= validate_float("Adaptive.grow", self.grow):
            message = _("Adaptive needs shrink <= 1 <= grow, got shrink={shrink} and grow={grow}.")
            raise ValueError(message.format(shrink=self.shrink, grow=self.grow))


Rate = float | Adaptive | Callable[[int], float]


def compute_rates(schedule: Callable[[int], float], epochs: range) -> list[float] | np.ndarray:
    """Return the rate that follows each of these finished epoch counts."""
    if type(schedule) in (Annealed, Linear):  # these take an array
        return np.asarray(schedule(np.arange(epochs.start, epochs.stop)))  # type: ignore[arg-type]
    rates = [schedule(epoch) for epoch in epochs]
    for epoch, rate in zip(epochs, rates, strict=True):
        if not (type(rate) is float and 0 <= rate < np.inf) and validate_float(f"rate({epoch})", rate) < 0:
            message = _("rate({epoch}) must be 0 or more, got {rate!r}.")
            raise ValueError(message.format(epoch=epoch, rate=rate))
    return rates
