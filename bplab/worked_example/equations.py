"""The equations of one BP step, with the numbers of `verify.trace`."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from math import isclose
from typing import NamedTuple

import numpy as np

from bplab import backprop, verify
from bplab.components.activations import Logistic, Softmax
from bplab.components.losses import CrossEntropy, Loss, SquaredError
from bplab.datasets.dataset import Dataset
from bplab.network import Network
from bplab.notation import ParameterIndex, format_parameter_name, format_subscript, format_unit_name
from bplab.stages import get_update_formula


class Quantity(NamedTuple):
    symbol: str  # in plain text, as `notation` writes it
    value: float


class Equation(NamedTuple):
    number: str  # in the book
    result: Quantity
    template: str = ""  # LaTeX, with # for each operand and * for a product
    operands: Sequence[Quantity] = ()


class StepEquations:
    """The equations of each stage. Layers are those of units, so layer 0 is the inputs."""

    def __init__(self, net: Network, sample: Dataset, rate: float, loss: Loss):
        self.net = net
        self.sample = sample
        self.loss = loss
        self.eta = Quantity("η", rate)
        self.trace = verify.trace(net, sample, loss)
        self.targets = [Quantity(f"y{format_subscript(j)}", y) for j, y in enumerate(net.targets(sample)[0])]
        self.outputs = [self._name_units(0, "output", sample.x)]
        self.terms: list[list[Quantity]] = [[]]
        self.parameters: dict[ParameterIndex, Quantity] = {}  # in the order of `net.parameters`
        for n, (w, theta) in enumerate(zip(net.weights, net.thresholds, strict=True)):
            self.outputs.append(self._name_units(n + 1, "output", self.trace.outputs[n]))
            self.terms.append(self._name_units(n + 1, "gradient_term", self.trace.gradient_terms[n]))
            for i, h in product([*range(len(w)), None], range(len(theta))):
                value = theta[h] if i is None else w[i, h]
                self.parameters[n, i, h] = Quantity(format_parameter_name(net, n, i, h), value)

    def list_forward(self, layer: int) -> Iterator[Equation]:
        arguments = self._list_arguments(layer)
        for h, (total, _threshold) in enumerate(arguments):
            pairs = [(self.parameters[layer - 1, i, h], x) for i, x in enumerate(self.outputs[layer - 1])]
            yield Equation("", total, *_format_sum("#*#", pairs))
        for output, argument in zip(self.outputs[layer], arguments, strict=True):
            if isinstance(self.net.activations[layer - 1], Softmax):
                denominator, operands = _format_sum(r"\exp(# - #)", arguments)
                yield Equation("", output, rf"\exp(# - #) / [{denominator}]", [*argument, *operands])
            else:
                yield Equation("5.3", output, "f(# - #)", argument)

    def list_error(self, layer: int) -> Iterator[Equation]:
        error = Quantity("Eₖ", self.net.error(self.sample, self.loss))
        pairs = list(zip(self.targets, self.outputs[layer], strict=True))
        if isinstance(self.loss, SquaredError):
            yield Equation("5.4", error, *_format_sum(r"\frac{1}{2}(# - #)^2", pairs))
        elif isinstance(self.loss, CrossEntropy):
            template, operands = _format_sum(r"#*\ln #", pairs)
            if isinstance(self.net.output, Logistic):
                template, operands = _format_sum(r"#*\ln # + (1 - #)*\ln(1 - #)", [p + p for p in pairs])
            yield Equation("", error, f"-[{template}]", operands)
        else:
            yield Equation("", error)

    def list_backward(self, layer: int) -> Iterator[Equation]:
        activation = self.net.activations[layer - 1]
        derivatives = self.trace.derivatives[layer - 1][0]
        is_output = layer == len(self.net.activations)
        for h, (total, threshold) in enumerate(self._list_arguments(layer)):
            term, b = self.terms[layer][h], self.outputs[layer][h]
            if is_output and (isinstance(activation, Softmax) or not isinstance(self.loss, SquaredError)):
                term = term._replace(symbol=f"{term.symbol} = −∂Eₖ/∂{total.symbol}")
                y = self.targets[h]
                has_cancelled = isinstance(self.loss, CrossEntropy) and isclose(term.value, y.value - b.value)
                yield Equation("", term, "# - #", [y, b]) if has_cancelled else Equation("", term)
                continue
            slope = Quantity(f"f'({total.symbol} − {threshold.symbol})", derivatives[h])
            is_sigmoid = activation == Logistic()
            yield Equation("5.9", slope, "#*(1 - #)", [b, b]) if is_sigmoid else Equation("", slope)
            if is_output:
                yield Equation("5.10", term, "#*(# - #)", [slope, self.targets[h], b])
            else:
                pairs = [(self.parameters[layer, h, j], g) for j, g in enumerate(self.terms[layer + 1])]
                template, operands = _format_sum("#*#", pairs)
                yield Equation("5.15", term, f"#*({template})", [slope, *operands])

    def list_update(self, layer: int) -> Iterator[Equation]:
        for (n, i, h), parameter in self.parameters.items():
            eta, e = self.eta, self.terms[n + 1][h]
            number, symbol = get_update_formula(self.net, (n, i, h)), f"Δ{parameter.symbol}"
            if i is None:
                step = backprop.threshold_step(eta.value, e.value)  # 5.12, 5.14
                yield Equation(number, Quantity(symbol, step), "-#*#", [eta, e])
            else:
                x = self.outputs[n][i]
                step = backprop.weight_step(eta.value, e.value, x.value)  # 5.11, 5.13
                yield Equation(number, Quantity(symbol, step), "#*#*#", [eta, e, x])

    def _list_arguments(self, layer: int) -> list[tuple[Quantity, Quantity]]:
        """Return each unit's weighted sum and threshold."""
        totals = self.trace.net_inputs[layer - 1] + self.net.thresholds[layer - 1]
        named_totals = self._name_units(layer, "net_input", totals)
        return [(total, self.parameters[layer - 1, None, h]) for h, total in enumerate(named_totals)]

    def _name_units(self, layer: int, quantity: str, values: np.ndarray) -> list[Quantity]:
        return [Quantity(format_unit_name(self.net, layer, h, quantity), x) for h, x in enumerate(values[0])]


def _format_sum(term: str, operands_by_term: Sequence[Sequence[Quantity]]) -> tuple[str, list[Quantity]]:
    return " + ".join([term] * len(operands_by_term)), [*chain(*operands_by_term)]
