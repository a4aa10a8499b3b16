"""Backpropagation, numbered as in Zhou's *Machine Learning*, section 5.3. This is the code that trains.

Start at `train_on_sample`, which is the book's figure 5.8, and follow its four calls. Everything works on a
batch of m samples, counted by k. In standard BP m is 1, so k is always 0.

Numba compiles these very lines: edit one, restart the kernel, and training changes with it. With
`bp.train(..., jit=False)` Python runs them itself, and a debugger can stop in them. Read `simd_range` and
`sum_range` as `range`, and `simd_sum(x)` as `x`: they only show the compiler what it may do side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

from numpy import exp, maximum, ndarray

from bplab.simd import simd_range, simd_sum, sum_range


class Layer(NamedTuple):
    """One layer of units. One set of names serves every layer.

    In a hidden layer, the book writes v for w and gamma for theta. In the output layer it writes y_hat
    for b, and g for e.
    """

    input_count: int
    unit_count: int
    w: ndarray  # w[i, h]: the weight from input i to unit h
    theta: ndarray  # theta[h]: the threshold of unit h
    x: ndarray  # x[k, i]: input i for sample k. After the first layer, this is the previous layer's b.
    net_input: ndarray  # net_input[k, h]: the weighted sum, less the threshold
    b: ndarray  # b[k, h]: the output of unit h
    e: ndarray  # e[k, h]: its gradient term, which is minus the derivative of E_k by its net input
    activate: Callable[[float], float]  # f(net input)
    differentiate: Callable[[float, float], float]  # f', from the net input or from the output
    is_softmax: bool


class Totals(NamedTuple):
    """Where one layer's steps are added: its own w and theta, or sums of the same shape."""

    w: ndarray
    theta: ndarray


class Objective(NamedTuple):
    """The targets, and the two formulas of the loss. By default those are 5.4 and 5.10."""

    y: ndarray  # y[k, j]: the target of output j for sample k
    compute_error: Callable[[float, float, float], float]  # of (net input, y_hat, y)
    compute_term: Callable[[float, float, float], float]  # of (f', y_hat, y)


# The formulas, for one unit or one weight. Other activations and losses are in `components`.


def logistic(x: float, a: float = 1.0) -> float:
    return 1 / (1 + exp(-a * x))


def logistic_slope(output: float, a: float = 1.0) -> float:
    # 5.9: f' = f (1 - f), times a
    return a * output * (1 - output)


def squared_error(y_hat: float, y: float) -> float:
    # 5.4: E_k = 1/2 sum_j (y_hat_j - y_j)^2
    return 0.5 * (y_hat - y) ** 2


def output_gradient(slope: float, y_hat: float, y: float) -> float:
    # 5.10: g_j = y_hat_j (1 - y_hat_j) (y_j - y_hat_j), whose first two factors are the slope f'
    return slope * (y - y_hat)


def hidden_gradient(slope: float, sum_wg: float) -> float:
    # 5.15: e_h = b_h (1 - b_h) sum_j w_hj g_j
    return slope * sum_wg


def weight_step(eta: float, e: float, x: float) -> float:
    # 5.13: delta v_ih = eta e_h x_i, and 5.11: delta w_hj = eta g_j b_h
    return eta * e * x


def threshold_step(eta: float, e: float) -> float:
    # 5.14: delta gamma_h = -eta e_h, and 5.12: delta theta_j = -eta g_j
    return -eta * e


def penalized_gradient(gradient: float, w: float, penalty: float) -> float:
    # The derivative of 5.17: E = lambda mean(E_k) + (1 - lambda) sum w^2, where penalty = 1 - lambda
    return (1 - penalty) * gradient + 2 * penalty * w


# The algorithm.


def train_on_sample(layers: list[Layer], objective: Objective, eta: float, totals: list[Totals]) -> None:
    """Take one step of standard BP. All gradient terms come first, so 5.15 sees w from before the step."""
    forward(layers, 1)
    compute_output_terms(layers[-1], objective, 1)
    compute_hidden_terms(layers, 1)
    add_steps(layers, 1, eta, totals)


def forward(layers: list[Layer], m: int) -> None:
    """Compute every unit's output, from the first layer to the last."""
    for layer in layers:
        for h in simd_range(layer.unit_count):
            for k in range(m):
                net_input = -layer.theta[h]
                for i in sum_range(layer.input_count):
                    net_input += layer.w[i, h] * layer.x[k, i]
                layer.net_input[k, h] = net_input
                layer.b[k, h] = layer.activate(net_input)  # 5.3
    if layers[-1].is_softmax:
        apply_softmax(layers[-1], m)


def compute_output_terms(output: Layer, objective: Objective, m: int) -> None:
    """Compute g_j for each output unit."""
    for k in range(m):
        for j in range(output.unit_count):
            y_hat = output.b[k, j]
            slope = output.differentiate(output.net_input[k, j], y_hat)
            output.e[k, j] = objective.compute_term(slope, y_hat, objective.y[k, j])  # 5.10
    if output.is_softmax:
        couple_softmax_terms(output, m)


def compute_hidden_terms(layers: list[Layer], m: int) -> None:
    """Compute e_h for each hidden unit, from the last hidden layer back to the first."""
    for n in range(len(layers) - 2, -1, -1):
        layer, following = layers[n], layers[n + 1]
        for h in simd_range(layer.unit_count):
            for k in range(m):
                sum_wg = 0.0
                for j in range(following.unit_count):
                    sum_wg += following.w[h, j] * following.e[k, j]
                slope = layer.differentiate(layer.net_input[k, h], layer.b[k, h])
                layer.e[k, h] = hidden_gradient(slope, sum_wg)  # 5.15


def add_steps(layers: list[Layer], m: int, eta: float, totals: list[Totals]) -> None:
    """Add the steps of m samples to `totals`.

    In standard BP `totals` holds the weights themselves, so this is 5.5: v <- v + delta v. With a batch, a
    penalty or an optimizer it holds sums, eta is 1, and `update_parameters` takes the step. A large batch
    takes several calls.
    """
    for n in range(len(layers)):
        layer, total = layers[n], totals[n]
        for h in simd_range(layer.unit_count):
            for i in simd_range(layer.input_count):
                step = 0.0
                for k in range(m):
                    step += weight_step(eta, layer.e[k, h], layer.x[k, i])  # 5.11, 5.13
                total.w[i, h] += simd_sum(step)
            step = 0.0
            for k in range(m):
                step += threshold_step(eta, layer.e[k, h])  # 5.12, 5.14
            total.theta[h] += simd_sum(step)


def compute_sample_error(output: Layer, objective: Objective, k: int) -> float:
    """Return E_k, after `forward`."""
    error = 0.0
    for j in range(output.unit_count):
        error += objective.compute_error(output.net_input[k, j], output.b[k, j], objective.y[k, j])  # 5.4
    return error


# Accumulated BP and mini-batches: sum the steps of a batch, then update once.


class Descent(NamedTuple):
    """All weights and thresholds in one row, and the rule that moves them."""

    parameters: ndarray  # every layer's w and theta are views of this
    sums: ndarray  # and every layer's `Totals` of this
    state: ndarray  # state[:, p]: what the optimizer remembers about parameter p
    update: Callable[[float, float, float, ndarray, int], float]  # by default 5.6: value - eta * gradient


def update_parameters(descent: Descent, m: int, eta: float, penalty: float, step_number: int) -> None:
    """Move each parameter by the mean gradient of the m samples whose steps were summed."""
    share = 1 / m
    for p in simd_range(len(descent.parameters)):
        value = descent.parameters[p]
        gradient = -share * descent.sums[p]  # of 5.16. By 5.6, a step at rate 1 is minus the derivative.
        gradient = penalized_gradient(gradient, value, penalty)  # 5.17
        descent.parameters[p] = descent.update(value, gradient, eta, descent.state[:, p], step_number)  # 5.5
        descent.sums[p] = 0.0


# Beyond the book: softmax, where each output depends on every net input of its layer.


def apply_softmax(output: Layer, m: int) -> None:
    """y_hat_j = e^(z_j) / sum_i e^(z_i). Subtracting the largest z changes nothing, and avoids overflow."""
    for k in range(m):
        largest = output.net_input[k, 0]
        for j in range(1, output.unit_count):
            largest = maximum(largest, output.net_input[k, j])
        total = 0.0
        for j in range(output.unit_count):
            output.b[k, j] = exp(output.net_input[k, j] - largest)
            total += output.b[k, j]
        for j in range(output.unit_count):
            output.b[k, j] /= total


def couple_softmax_terms(output: Layer, m: int) -> None:
    """Raising one net input also lowers every output, through the denominator: add those paths to g_j."""
    for k in range(m):
        total = 0.0
        for j in range(output.unit_count):
            total += output.e[k, j]
        for j in range(output.unit_count):
            output.e[k, j] -= output.b[k, j] * total
