import numpy as np
import pytest

import bplab as bp

NET = bp.Network([2, 4, 3, 2], seed=1)
DATA = bp.circles(7)


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
@pytest.mark.parametrize("penalty", [0, 0.1])
def test_finite_differences_agree_with_bp(loss, penalty):
    estimated = bp.verify.finite_differences(NET, DATA, loss, penalty)
    assert bp.verify.gradients(NET, DATA, loss, penalty).gap(estimated) < 1e-9
    assert bp.verify.gradients(NET, DATA[:3], loss, penalty).gap(estimated) > 1e-3


@pytest.mark.parametrize("net", [NET, bp.Network([2, 4, 3, 3], [bp.LeakyReLU(), bp.Tanh()], bp.Softmax())])
@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
def test_chain_rule_factors_multiply_to_derivative(loss, net):
    for layer, w in enumerate(net.weights):
        for source, unit in [*np.ndindex(w.shape), (None, 1)]:
            chain = bp.verify.chain_rule(net, DATA[2], layer, source, unit, loss)
            assert [chain.product, chain.backprop] == pytest.approx([chain.finite_difference] * 2, abs=1e-9)


def test_chain_rule_matches_worked_example():
    net = bp.Network.from_weights([[[0.5]], [[0.5]]], [0, 0], hidden=bp.Logistic())
    chain = bp.verify.chain_rule(net, bp.Dataset([[1]], [1]), 0, 0, 0)
    y_hat, b = 0.577185, 0.622459
    assert chain.factors == pytest.approx((-0.5 * y_hat * (1 - y_hat) ** 2, b * (1 - b), 1), abs=1e-6)


def test_trace_matches_matrix_formulas():
    net, data = bp.Network([2, 5, 2], bp.Logistic()), bp.circles(3001)
    (v, w), (gamma, theta) = net.weights, net.thresholds
    b = 1 / (1 + np.exp(gamma - data.x @ v))
    y_hat = 1 / (1 + np.exp(theta - b @ w))
    g = y_hat * (1 - y_hat) * (net.targets(data) - y_hat)
    trace = bp.verify.trace(net, data)
    expected = [data.x @ v - gamma, y_hat, b * (1 - b), b * (1 - b) * (g @ w.T), g]
    actual = [trace.net_inputs[0], trace.outputs[1], trace.derivatives[0], *trace.gradient_terms]
    np.testing.assert_allclose(np.hstack(actual), np.hstack(expected), atol=1e-14)


def test_norms_cover_weights_and_thresholds():
    assert bp.verify.Gradients([np.array([[3.0], [4.0]])], [np.array([12.0])]).norms == [13]
