"""Losses: the share of E_k that comes from one output unit, and that unit's gradient term."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from bplab import backprop
from bplab.components.activations import Activation, Logistic, Softmax
from bplab.components.checks import check_derivative
from bplab.components.closures import bind_variables
from bplab.i18n import _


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

    def __init__(
        self,
        name: str,
        function: Callable[[float, float], float],
        derivative: Callable[[float, float], float],
    ):
        points = product([0.7331, 0.2718, 0.0571, 0.9137], [1, 0, 0.4142, -1, 3.1416, -7.389])
        check_derivative(name, function, derivative, ({"y_hat": y_hat, "y": y} for y_hat, y in points))
        self.name, self.function, self.derivative = name, bind_variables(function), bind_variables(derivative)

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        return self.function(y_hat, y)

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        return -slope * self.derivative(y_hat, y)  # 5.10, for any loss

    def check_output(self, output: Activation) -> None:
        """Raise a ValueError unless this loss suits the output activation."""

    def __repr__(self) -> str:
        return f"<Loss {self.name}>"


@dataclass(frozen=True)
class SquaredError(Loss):
    """Half the squared difference, formula 5.4."""

    name = "squared"

    def __init__(self) -> None:
        """It has no parameters."""

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        return backprop.squared_error(y_hat, y)  # 5.4

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        return backprop.output_gradient(slope, y_hat, y)  # 5.10


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """-[y ln y_hat + (1 - y) ln(1 - y_hat)] for a logistic output, and -y ln y_hat for softmax."""

    name = "cross-entropy"

    def __init__(self) -> None:
        """It has no parameters."""

    def compute_error(self, output: Activation, net_input: float, y_hat: float, y: float) -> float:
        if not isinstance(output, Logistic):
            return -y * np.log(np.maximum(y_hat, 1e-300))
        # ln y_hat - ln(1 - y_hat) = z, so only the larger of the two is needed, and ln(0) never arises.
        z = float(output.a) * net_input
        return np.maximum(z, 0) - y * z - np.log1p(-np.minimum(y_hat, 1 - y_hat))

    def compute_term(self, output: Activation, slope: float, y_hat: float, y: float) -> float:
        # 5.10, where the loss's derivative cancels the slope. Softmax's coupling then makes it y - y_hat too.
        return float(output.a) * (y - y_hat) if isinstance(output, Logistic) else y

    def check_output(self, output: Activation) -> None:
        if not isinstance(output, Logistic | Softmax):
            raise ValueError(
                _(
                    "Cross-entropy needs outputs from 0 to 1: "
                    "use output=bp.Logistic(), bp.Softmax() or squared error."
                )
            )
