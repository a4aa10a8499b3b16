"""Activation functions: each is a scalar function with its derivative."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from bplab import backprop
from bplab.components.user_functions import NET_INPUTS, bind_variables, check_derivative
from bplab.i18n import _
from bplab.simd.tracing import Symbol
from bplab.utils.validation import validate_float

SATURATION = 0.0396  # of the steepest derivative. For the logistic: an output below 0.01 or above 0.99.


class Activation:
    """An activation of your own. It is compiled into the same loops as the built-in ones.

    Parameters
    ----------
    name : str
        Shown in legends, and stored in model files.
    function, derivative : callable
        Scalar functions of the net input. They may use `if`, and NumPy's and `math`'s functions.
        The derivative is checked by finite differences. Outside variables keep their present values.

    Examples
    --------
    >>> elu = Activation("elu", lambda x: x if x > 0 else np.exp(x) - 1, lambda x: 1 if x > 0 else np.exp(x))
    """

    range: tuple[float, float] = (-inf, inf)  # of the output

    def __init__(self, name: str, function: Callable[[float], float], derivative: Callable[[float], float]):
        check_derivative(name, function, derivative, ({"x": x} for x in NET_INPUTS))
        self.name = name
        self._function, self._derivative = bind_variables(function), bind_variables(derivative)

    def compute_output(self, net_input: float) -> float:
        return self._function(net_input)

    def compute_derivative(self, net_input: float, output: float) -> float:
        return self._derivative(net_input)

    def __call__(self, net_inputs: ArrayLike) -> np.ndarray:
        """Return the output at each net input."""
        with np.errstate(all="ignore"):
            return np.vectorize(self._function, otypes=[float])(np.asarray(net_inputs, float))[()]

    def derivative(self, net_inputs: ArrayLike) -> np.ndarray:
        """Return the derivative at each net input."""
        with np.errstate(all="ignore"):
            return np.vectorize(self._derivative, otypes=[float])(np.asarray(net_inputs, float))[()]

    def find_saturated(self, net_inputs: ArrayLike) -> np.ndarray:
        """Return where a unit has all but stopped learning: its derivative is under 4% of its steepest."""
        steepest = np.nanmax(np.abs(self.derivative([0, *NET_INPUTS])))
        return np.abs(self.derivative(net_inputs)) < SATURATION * steepest

    @property
    def label(self) -> str:
        """The name for legends."""
        return self.name

    @property
    def targets(self) -> tuple[float, float]:
        """What an output unit aims at, for "no" and for "yes"."""
        return 0.0, 1.0

    @property
    def midpoint(self) -> float:
        """The default decision threshold: halfway between the two targets."""
        return sum(self.targets) / 2

    def __repr__(self) -> str:
        return f"<Activation {self.name}>"


class BuiltinActivation(Activation):
    """Its functions also take arrays. As in 5.9, the derivative comes from the output, which saves an exp."""

    def __init__(self) -> None:
        """Each subclass is a dataclass of its parameters."""

    def slope(self, output: float) -> float:
        """Return the derivative at the point where the function has this output."""
        raise NotImplementedError

    def compute_derivative(self, net_input: float, output: float) -> float:
        return self.slope(output)

    def __call__(self, net_inputs: ArrayLike) -> np.ndarray:
        # A user's activation may call a built-in one, which is then traced along with it.
        values = net_inputs if isinstance(net_inputs, Symbol) else np.asarray(net_inputs, float)
        with np.errstate(over="ignore"):  # 1 / (1 + inf) is 0, which is right
            return self.compute_output(values)  # type: ignore[arg-type, return-value]

    def derivative(self, net_inputs: ArrayLike) -> np.ndarray:
        outputs = self(net_inputs)
        return self.slope(outputs) + np.zeros_like(outputs)  # type: ignore[arg-type]

    def saturated(self, outputs: ArrayLike) -> np.ndarray:
        """Return `find_saturated` for units with these outputs."""
        derivatives = self.slope(np.asarray(outputs)) + np.zeros_like(outputs)  # type: ignore[arg-type]
        return derivatives < SATURATION * self.slope(self.midpoint)


@dataclass(frozen=True)
class Logistic(BuiltinActivation):
    """1 / (1 + e^(-ax)), from 0 to 1. With a = 1 it is the book's sigmoid."""

    a: float = 1
    range = (0.0, 1.0)

    def __post_init__(self) -> None:
        validate_float("Logistic.a", self.a, above=0)

    def compute_output(self, net_input: float) -> float:
        return backprop.logistic(net_input, float(self.a))

    def slope(self, output: float) -> float:
        return backprop.logistic_slope(output, float(self.a))  # 5.9

    @property
    def label(self) -> str:
        return "logistic" if self.a == 1 else f"logistic, a = {self.a:g}"


@dataclass(frozen=True)
class Tanh(BuiltinActivation):
    """a tanh(bx), from -a to a. Its targets are ±1, or ±a if a is below 1."""

    a: float = 1
    b: float = 1

    def __post_init__(self) -> None:
        a = validate_float("Tanh.a", self.a, above=0)
        validate_float("Tanh.b", self.b, above=0)
        vars(self)["range"] = -a, a

    def compute_output(self, net_input: float) -> float:
        return float(self.a) * np.tanh(float(self.b) * net_input)

    def slope(self, output: float) -> float:
        return self.b / self.a * ((float(self.a) - output) * (float(self.a) + output))

    @property
    def label(self) -> str:
        return (f"{self.a:g}·" if self.a != 1 else "") + "tanh" + (f"({self.b:g}x)" if self.b != 1 else "")

    @property
    def targets(self) -> tuple[float, float]:
        return -min(self.range[1], 1.0), min(self.range[1], 1.0)


@dataclass(frozen=True)
class ReLU(BuiltinActivation):
    """max(x, 0)."""

    range = (0.0, inf)
    name = "ReLU"

    def compute_output(self, net_input: float) -> float:
        return np.maximum(net_input, 0)

    def slope(self, output: float) -> float:
        return np.heaviside(output, 0.0)


@dataclass(frozen=True)
class LeakyReLU(BuiltinActivation):
    """x above 0, and `leak` times x below it."""

    leak: float = 0.01

    def __post_init__(self) -> None:
        if validate_float("LeakyReLU.leak", self.leak, above=0) > 1:
            raise ValueError(_("LeakyReLU.leak must be at most 1, got {leak!r}.").format(leak=self.leak))

    def compute_output(self, net_input: float) -> float:
        return np.maximum(net_input, float(self.leak) * net_input)

    def slope(self, output: float) -> float:
        return np.maximum(output > 0, float(self.leak))

    @property
    def label(self) -> str:
        return "leaky ReLU" if self.leak == 0.01 else f"leaky ReLU, {self.leak:g}"


@dataclass(frozen=True)
class Identity(BuiltinActivation):
    """x itself: a linear unit."""

    name = "identity"

    def compute_output(self, net_input: float) -> float:
        return net_input

    def slope(self, output: float) -> float:
        return 1.0


@dataclass(frozen=True)
class Softmax(BuiltinActivation):
    """e^(x_j) / sum_i e^(x_i): outputs that are positive and add up to 1. For the output layer only."""

    range = (0.0, 1.0)
    name = "softmax"

    def compute_output(self, net_input: float) -> float:
        return net_input  # `backprop.apply_softmax` replaces it, once all net inputs are known

    def compute_derivative(self, net_input: float, output: float) -> float:
        return output  # through the numerator. `backprop.couple_softmax_terms` adds the denominator's share.

    def slope(self, output: float) -> float:
        return output * (1 - output)  # of one output by its own net input

    def __call__(self, net_inputs: ArrayLike) -> np.ndarray:
        """Return the outputs, for net inputs whose last axis is the units."""
        array = np.asarray(net_inputs, float)
        return np.exp(array - np.logaddexp.reduce(array, axis=-1, keepdims=True))
