"""Optimizers: the rule that turns one parameter's gradient into its new value."""

from collections.abc import Callable, MutableSequence
from dataclasses import dataclass
from inspect import Parameter, signature

import numpy as np

from bplab.components.user_functions import bind_variables
from bplab.i18n import N_, _
from bplab.utils.validation import validate_float, validate_fraction, validate_int

MAX_STATE_SIZE = 16
ARGUMENT_NAMES = ("value", "gradient", "rate", "state", "step")
USAGE = N_("update(value, gradient, rate, state, step) must return the new value, and may change state.")
State = MutableSequence[float]


def count_arguments(update: Callable[..., float]) -> int:
    """Return how many arguments to pass. A parameter with a default gets one only by its usual name."""
    count = 0
    for position, parameter in enumerate(signature(update).parameters.values(), start=1):
        if parameter.kind is Parameter.VAR_POSITIONAL:
            return max(count, len(ARGUMENT_NAMES))
        is_positional = parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        has_usual_name = (position, parameter.name) in enumerate(ARGUMENT_NAMES, start=1)
        if is_positional and (parameter.default is Parameter.empty or has_usual_name):
            count = position
    return count


class Optimizer:
    """An update rule of your own, applied to each weight and threshold after each batch.

    Parameters
    ----------
    update : callable
        `update(value, gradient, rate, state, step)` returns the parameter's new value. `state` is this
        parameter's own list of numbers, which start at 0 and which the function may change. `step` counts
        the updates from 1. The function may leave out `step`, or both `state` and `step`.
    state_size : int
        The length of `state`.

    Examples
    --------
    >>> def adagrad(value, gradient, rate, state):
    ...     state[0] += gradient**2
    ...     return value - rate * gradient / (np.sqrt(state[0]) + 1e-8)
    >>> optimizer = Optimizer(adagrad, state_size=1)
    """

    state_size = 0

    def __init__(self, update: Callable[..., float], state_size: int = 0):
        self._argument_count = count_arguments(update)
        self._update = bind_variables(update)
        self.name = getattr(update, "__name__", "update")
        self.state_size = validate_int("state_size", state_size, 0, MAX_STATE_SIZE)
        if not 3 <= self._argument_count <= len(ARGUMENT_NAMES):
            raise TypeError(_(USAGE))
        try:
            result = self.compute_value(0.5, 0.25, 0.1, [0.0] * self.state_size, 1)
        except IndexError:
            message = _("update indexes past state_size={size}: raise it.")
            raise ValueError(message.format(size=state_size)) from None
        if result is None or np.ndim(result):
            raise TypeError(_(USAGE))

    def compute_value(self, value: float, gradient: float, rate: float, state: State, step: int) -> float:
        items = list(state)  # the interpreter passes a view of an array, whose slices would be views too
        new_value = self._update(*(value, gradient, rate, items, step)[: self._argument_count])
        if len(items) != self.state_size:
            message = _("update changed the length of state from {size} to {length}: assign to its items.")
            raise ValueError(message.format(size=self.state_size, length=len(items)))
        state[:] = items
        return new_value

    def __repr__(self) -> str:
        return f"<Optimizer {self.name}>"


@dataclass(frozen=True)
class GradientDescent(Optimizer):
    """The book's rule, and the default."""

    name = "plain"

    def __init__(self) -> None:
        """It has no parameters."""

    def compute_value(self, value: float, gradient: float, rate: float, state: State, step: int) -> float:
        return value - rate * gradient  # 5.5, 5.6


@dataclass(frozen=True)
class Momentum(Optimizer):
    """Steps along a velocity, which keeps the share `beta` of its previous value."""

    beta: float = 0.9
    name, state_size = "momentum", 1

    def __post_init__(self) -> None:
        validate_fraction("Momentum.beta", self.beta)

    def compute_value(self, value: float, gradient: float, rate: float, state: State, step: int) -> float:
        state[0] = self.beta * state[0] + gradient
        return value - rate * state[0]


@dataclass(frozen=True)
class Adam(Optimizer):
    """Kingma and Ba's rule: the running mean of the gradient, over the root of that of its square."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    name, state_size = "adam", 2

    def __post_init__(self) -> None:
        validate_fraction("Adam.beta1", self.beta1)
        validate_fraction("Adam.beta2", self.beta2)
        validate_float("Adam.epsilon", self.epsilon, above=0)

    def compute_value(self, value: float, gradient: float, rate: float, state: State, step: int) -> float:
        state[0] = self.beta1 * state[0] + (1 - self.beta1) * gradient
        state[1] = self.beta2 * state[1] + (1 - self.beta2) * gradient**2
        # Both means start at 0, so the early ones are scaled up: the bias correction.
        mean, mean_square = state[0] * (1 / (1 - self.beta1**step)), state[1] * (1 / (1 - self.beta2**step))
        return value - rate * mean / (np.sqrt(mean_square) + self.epsilon)
