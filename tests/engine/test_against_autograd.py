"""Gradients and whole runs against automatic differentiation, on random shapes and batch sizes."""

import math
from itertools import pairwise

import autograd.numpy as anp
import numpy as np
import pytest
from autograd import grad

import bplab as bp

ELU = bp.Activation("elu", lambda x: x if x > 0 else math.exp(x) - 1, lambda x: 1 if x > 0 else np.exp(x))
HUBER = bp.Loss(
    "huber",
    lambda y_hat, y: (y_hat - y) ** 2 / 2 if abs(y_hat - y) < 0.3 else 0.3 * abs(y_hat - y) - 0.045,
    lambda y_hat, y: np.clip(y_hat - y, -0.3, 0.3),
)
ACTIVATIONS = {
    bp.Logistic(): lambda z: 1 / (1 + anp.exp(-z)),
    bp.Logistic(1.7): lambda z: 1 / (1 + anp.exp(-1.7 * z)),
    bp.Softmax(): lambda z: anp.exp(z) / anp.sum(anp.exp(z), axis=1, keepdims=True),
    bp.Tanh(1.5, 0.7): lambda z: 1.5 * anp.tanh(0.7 * z),
    bp.ReLU(): lambda z: anp.maximum(z, 0),
    bp.LeakyReLU(0.2): lambda z: anp.where(z > 0, z, 0.2 * z),
    bp.Identity(): lambda z: z,
    ELU: lambda z: anp.where(z > 0, z, anp.exp(z) - 1),
}
BUILTINS = [f for f in ACTIVATIONS if f is not ELU]
HIDDEN = [f for f in BUILTINS if f != bp.Softmax()]
BATCHES = [(1, 9), (1, 70), (3, 10), (8, 21), (40, 90), (500, 1100), (None, 50)]


def update_with_adagrad(value, gradient, rate, state):
    state[0] += gradient**2
    return value - rate * gradient / math.sqrt(state[0] + 1e-4)


ADAGRAD = bp.Optimizer(update_with_adagrad, 1)


def compute_step(optimizer, gradient, means, step):
    """The published rules, on whole vectors."""
    if optimizer == bp.Momentum():
        means[0] = 0.9 * means[0] + gradient
        return means[0]
    if optimizer == bp.Adam():
        means[:] = 0.9 * means[0] + 0.1 * gradient, 0.999 * means[1] + 0.001 * gradient**2
        return means[0] / (1 - 0.9**step) / (np.sqrt(means[1] / (1 - 0.999**step)) + 1e-8)
    if optimizer is ADAGRAD:
        means[0] += gradient**2
        return gradient / np.sqrt(means[0] + 1e-4)
    return gradient


def compute_objective(parameters, net, x, y, loss, penalty):
    """Formula 5.17."""
    start = 0
    for (d, q), f in zip(pairwise(net.sizes), net.activations, strict=True):
        rows, start = parameters[start : start + (d + 1) * q].reshape(d + 1, q), start + (d + 1) * q
        x = ACTIVATIONS[f](x @ rows[:-1] - rows[-1])
    if loss == "cross-entropy":
        errors = -y * anp.log(x) - (0 if net.output == bp.Softmax() else (1 - y) * anp.log(1 - x))
    else:
        errors = (x - y) ** 2 / 2
    if loss is HUBER:
        errors = anp.where(anp.abs(x - y) < 0.3, errors, 0.3 * anp.abs(x - y) - 0.045)
    return (1 - penalty) * anp.sum(errors) / len(y) + penalty * anp.sum(parameters**2)


def create_case(seed, m, is_custom=False):
    rng = np.random.default_rng(seed)
    loss = HUBER if is_custom else ["squared", "cross-entropy"][rng.integers(2)]
    sizes = rng.choice([1, 2, 3, 8, 9, 21, 35], rng.integers(2 + is_custom, 6))
    hidden = [HIDDEN[index] for index in rng.integers(len(HIDDEN), size=len(sizes) - 2)]
    output = BUILTINS[rng.integers(3 if loss == "cross-entropy" else len(BUILTINS))]
    sizes[-1] += output == bp.Softmax()
    net = bp.Network(sizes, [ELU, *hidden[1:]] if is_custom else hidden, output, bp.Uniform(-0.3, 0.3), seed)
    data = bp.Dataset(rng.normal(size=(m, sizes[0])), targets=rng.uniform(size=(m, sizes[-1])))
    return net, data, loss, [0, 0.05][rng.integers(2)]


def assert_run_matches_autograd(net, data, loss, penalty, batch_size, optimizer):
    run = bp.train(
        net, data, lambda n: 0.02 / (1 + n), 2, batch_size, loss, penalty, False, optimizer=optimizer
    )
    parameters, means, step = net.parameters, [0, 0], 0
    for rate in 0.02, 0.01:
        for start, stop in pairwise([*range(0, len(data), batch_size or len(data)), len(data)]):
            batch, step = data[start:stop], step + 1
            gradient = grad(compute_objective)(parameters, net, batch.x, batch.targets, loss, penalty)
            parameters = parameters - rate * compute_step(optimizer, gradient, means, step)
    np.testing.assert_allclose(run.network.parameters, parameters, atol=1e-10, rtol=0)
    expected_error = compute_objective(parameters, net, data.x, data.targets, loss, 0)
    assert run.scores["error"] == pytest.approx(expected_error, rel=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_gradients_match_autograd(seed):
    net, data, loss, penalty = create_case(seed, m=[1, 5, 33, 700][seed % 4])
    expected = net.with_parameters(
        grad(compute_objective)(net.parameters, net, data.x, data.targets, loss, penalty)
    )
    assert bp.verify.gradients(net, data, loss, penalty).gap(expected) < 1e-12


@pytest.mark.parametrize("seed", range(42))
def test_train_matches_autograd(seed):
    (batch_size, m), optimizer = BATCHES[seed % 7], [None, bp.Momentum(), bp.Adam()][seed % 3]
    assert_run_matches_autograd(*create_case(100 + seed, m), batch_size, optimizer)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(14))
def test_custom_components_match_autograd(seed):
    batch_size, m = BATCHES[seed % 7]
    assert_run_matches_autograd(*create_case(200 + seed, m, is_custom=True), batch_size, ADAGRAD)


@pytest.mark.parametrize("seed", range(12))
def test_interpreted_training_matches_compiled(seed):
    net, data, loss, penalty = create_case(300 + seed, 10)
    options = {
        "batch_size": [1, 3, None][seed % 3],
        "optimizer": [None, bp.Momentum()][seed % 2],
        "test": data[:3],
    }
    compiled, interpreted = (
        bp.train(net, data, 0.05, 2, loss=loss, penalty=penalty, jit=jit, **options) for jit in (True, False)
    )
    np.testing.assert_allclose(
        interpreted.network.parameters, compiled.network.parameters, atol=1e-12, rtol=0
    )
    np.testing.assert_allclose(interpreted.history, compiled.history, atol=1e-12, rtol=0)
