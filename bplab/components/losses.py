"""Losses: the share of E_k that comes from one output unit, and that unit's gradient term."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from bplab import backprop
from bplab.components.activations import Activation, Logistic
from bplab.components.user_functions import ScalarCallable, bind_variables, check_derivative


class Loss:
    """A loss of your own. E_k is its sum over the output units.

    Parameters
    ----------
    name : str
    function, derivative : callable
        Scalar functions of (y_hat, y). The derivative is by y_hat, and is checked by finite differences.

    Examples
    --------
    >>> quartic = Loss("quartic", lambda y_hat, y: (y_hat - y) ** 4, lambda y_hat, y: 4 * (y_hat - y) ** 3)
    """

    def __init__(self, name: str, function: ScalarCallable, derivative: ScalarCallable):
        points = product([0.7331, 0.2718, 0.0571, 0.9137], [1, 0, 0.4142, -1, 3.1416, -7.389])
        check_derivative(name, function, derivative, ({"y_hat": y_hat, "y": y} for y_hat, y in points))
        self.name = name
        self.function, self.derivative = bind_variables(function), bind_variables(derivative)

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        return self.function(y_hat, y)

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        return -slope * self.derivative(y_hat, y)  # 5.10, for any loss

    def __repr__(self) -> str:
        return f"<Loss {self.name}>"


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared difference, formula 5.4."""

    name: str = field(default="squared", init=False, repr=False)

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        return backprop.squared_error(y_hat, y)  # 5.4

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        return backprop.output_gradient(slope, y_hat, y)  # 5.10


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """-[y ln y_hat + (1 - y) ln(1 - y_hat)] for a logistic output, and -y ln y_hat for softmax."""

    name: str = field(default="cross-entropy", init=False, repr=False)

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        if not isinstance(output, Logistic):
            return -y * np.log(np.maximum(y_hat, 1e-300))
        # ln y_hat - ln(1 - y_hat) = z, so only the larger of the two is needed, and ln(0) never arises.
        z = float(output.a) * net_input
        return np.maximum(z, 0) - y * z - np.log1p(-np.minimum(y_hat, 1 - y_hat))

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        # 5.10, where the loss's derivative cancels the slope. Softmax's coupling then makes it y - y_hat too.
        return float(output.a) * (y - y_hat) if isinstance(output, Logistic) else y
