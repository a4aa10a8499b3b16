"""Checks on the gradient: what BP computes, beside what finite differences show."""

from dataclasses import dataclass

import numpy as np

from bplab import backprop
from bplab.components.activations import Softmax
from bplab.components.losses import CrossEntropy, Loss
from bplab.components.registry import get_loss
from bplab.datasets.dataset import Dataset
from bplab.engine import evaluation
from bplab.engine.buffers import split_parameters
from bplab.i18n import _
from bplab.network import Network
from bplab.utils.validation import validate_fraction, validate_int

FINITE_DIFFERENCE_STEP = 1e-5  # a smaller step loses digits to rounding, a larger one to curvature


@dataclass(frozen=True)
class Gradients:
    """The derivative of the error by each weight and threshold, shaped like the network's own."""

    weights: list[np.ndarray]
    thresholds: list[np.ndarray]

    @property
    def norms(self) -> list[float]:
        """The length of each layer's gradient, over its weights and thresholds."""
        layers = zip(self.weights, self.thresholds, strict=True)
        return [float(np.hypot(np.linalg.norm(w), np.linalg.norm(theta))) for w, theta in layers]

    def gap(self, other: "Gradients") -> float:
        """Return the largest difference between one of these derivatives and the other's."""
        pairs = zip(self.weights + self.thresholds, other.weights + other.thresholds, strict=True)
        return max(float(np.abs(mine - theirs).max()) for mine, theirs in pairs)


@dataclass(frozen=True)
class Chain:
    """The chain rule for one weight and one sample."""

    factors: tuple[float, float, float]  # ∂E_k/∂output, ∂output/∂net input, ∂net input/∂weight
    product: float
    backprop: float  # the same derivative, from `backprop.py`
    finite_difference: float


@dataclass(frozen=True)
class Trace:
    """What `backprop.py` computes for each sample. Each list has an array, (m, units), for each layer."""

    net_inputs: list[np.ndarray]
    outputs: list[np.ndarray]
    derivatives: list[np.ndarray]
    gradient_terms: list[np.ndarray]  # e_h of 5.15, and last g_j of 5.10


def trace(net: Network, data: Dataset, loss: str | Loss = "squared") -> Trace:
    """Return every unit's net input, output, derivative and gradient term."""
    depth = len(net.activations)
    targets = net.targets(data)
    fields = [(layer, name) for name in ("net_input", "b", "e") for layer in range(depth)]
    arrays = evaluation.compute_unit_values(net, data.x, fields, targets, loss)
    derivatives = [f.derivative(net_inputs) for f, net_inputs in zip(net.activations, arrays, strict=False)]
    return Trace(arrays[:depth], arrays[depth : 2 * depth], derivatives, arrays[2 * depth :])


def gradients(net: Network, data: Dataset, loss: str | Loss = "squared", penalty: float = 0) -> Gradients:
    """Return the gradient of 5.16 (5.17 with a penalty), as training computes it."""
    gradient = evaluation.compute_gradient(net, data, loss)
    penalty = validate_fraction("penalty", penalty)
    return _split_by_layer(net, backprop.penalized_gradient(gradient, net.parameters, penalty))  # type: ignore[arg-type]


def finite_differences(
    net: Network, data: Dataset, loss: str | Loss = "squared", penalty: float = 0
) -> Gradients:
    """Return the same gradient without BP: perturb each parameter up and down, and compare the errors."""
    penalty = validate_fraction("penalty", penalty)
    gradient = [_estimate_derivative(net, data, loss, penalty, index) for index in range(len(net.parameters))]
    return _split_by_layer(net, np.array(gradient))


def chain_rule(
    net: Network, sample: Dataset, layer: int, source: int | None, unit: int, loss: str | Loss = "squared"
) -> Chain:
    """Return ∂E_k/∂weight for the weight from `source` (None: the threshold) into `unit` of `layer`.

    All three are counted from 0.
    """
    if len(sample) != 1:
        message = _("E_k is the error of one sample, not of {count}: pass data[k].")
        raise ValueError(message.format(count=len(sample)))
    last = len(net.sizes) - 2
    validate_int("unit", unit, 0, net.sizes[validate_int("layer", layer, 0, last) + 1] - 1)
    if source is not None:
        validate_int("source", source, 0, net.sizes[layer] - 1)
    loss = get_loss(loss, net.output)
    values = trace(net, sample, loss)
    output, derivative = values.outputs[layer][0, unit], values.derivatives[layer][0, unit]
    if layer < last:
        by_output = -net.weights[layer + 1][unit] @ values.gradient_terms[layer + 1][0]  # -sum_j w_hj g_j
    elif isinstance(loss, CrossEntropy) or isinstance(net.output, Softmax):
        # g_j has no separate factor for the loss. An output that rounded to 0 or 1 is really just inside.
        derivative = net.output.slope(np.clip(output, 1e-300, 1 - 2**-53))  # type: ignore[attr-defined]
        by_output = -values.gradient_terms[layer][0, unit] / derivative
    else:
        by_output = -loss.compute_term(net.output, 1.0, output, net.targets(sample)[0, unit])
    by_weight = -1.0 if source is None else [sample.x, *values.outputs][layer][0, source]
    w_indices, theta_indices = split_parameters(np.arange(len(net.parameters)), net.sizes)[layer]
    index = theta_indices[unit] if source is None else w_indices[source, unit]
    by_backprop = evaluation.compute_gradient(net, sample, loss)[index]
    factors = float(by_output), float(derivative), float(by_weight)
    finite_difference = _estimate_derivative(net, sample, loss, 0, index)
    return Chain(factors, float(np.prod(factors)), float(by_backprop), finite_difference)


def _split_by_layer(net: Network, gradient: np.ndarray) -> Gradients:
    shaped = net.with_parameters(gradient)
    return Gradients(shaped.weights, shaped.thresholds)


def _estimate_derivative(net: Network, data: Dataset, loss: str | Loss, penalty: float, index: int) -> float:
    def compute_error(step: float) -> float:
        parameters = net.parameters.copy()
        parameters[index] += step
        error = net.with_parameters(parameters).error(data, loss)
        return (1 - penalty) * error + penalty * float(parameters @ parameters)  # 5.17

    step = FINITE_DIFFERENCE_STEP
    return (compute_error(step) - compute_error(-step)) / (2 * step)
