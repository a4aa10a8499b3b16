"""The formulas against SymPy's own derivatives, and against published numbers."""

import sys

import numpy as np
import pytest
import sympy as sp

import bplab as bp
from bplab import backprop
from bplab.components.losses import CrossEntropy

x, y, a = sp.symbols("x y a", positive=True)
LOGISTIC = 1 / (1 + sp.exp(-a * x))


def test_derivatives_match_sympy():
    assert sp.simplify(backprop.logistic_slope(LOGISTIC, a) - LOGISTIC.diff(x)) == 0
    tanh = 2 * sp.tanh(3 * x)
    assert sp.simplify(bp.Tanh(2, 3).slope(tanh) - tanh.diff(x)) == 0


def test_output_terms_are_negative_loss_derivatives():
    squared = (LOGISTIC - y) ** 2 / 2
    assert sp.simplify(backprop.output_gradient(LOGISTIC.diff(x), LOGISTIC, y) + squared.diff(x)) == 0
    entropy = -y * sp.log(LOGISTIC) - (1 - y) * sp.log(1 - LOGISTIC)
    assert (
        sp.simplify(
            (CrossEntropy().compute_term(bp.Logistic(2), None, LOGISTIC, y) + entropy.diff(x)).subs(a, 2)
        )
        == 0
    )
    assert CrossEntropy().compute_error(bp.Logistic(2), 0.7, backprop.logistic(0.7, 2), 0.3) == pytest.approx(
        float(entropy.subs({x: 0.7, y: 0.3, a: 2}))
    )


def test_output_term_matches_published_value():
    assert backprop.output_gradient(backprop.logistic_slope(0.8), 0.8, 1) == pytest.approx(0.032)
    assert CrossEntropy().compute_term(bp.Logistic(), None, 0.8, 1) == pytest.approx(0.2)


def test_step_matches_mazurs_example():
    weights = [[[0.15, 0.25], [0.20, 0.30]], [[0.40, 0.50], [0.45, 0.55]]]
    net = bp.Network.from_weights(weights, [-0.35, -0.60], hidden=bp.Logistic())
    run = bp.train(net, bp.Dataset([[0.05, 0.10]], targets=[[0.01, 0.99]]), rate=0.5, epochs=1)
    v, w = run.network.weights
    assert run.history.error[0] == pytest.approx(0.298371109, abs=1e-9)
    np.testing.assert_allclose(v, [[0.14978072, 0.24975114], [0.19956143, 0.29950229]], atol=5e-9, rtol=0)
    np.testing.assert_allclose(w, [[0.35891648, 0.51130127], [0.40866619, 0.56137012]], atol=5e-9, rtol=0)


def test_hidden_term_uses_weights_before_update():
    net = bp.Network.from_weights([[[0.5]], [[0.5]]], [0, 0], hidden=bp.Logistic())
    v, w = bp.train(net, bp.Dataset([[1]], [1]), rate=1, epochs=1).network.weights
    assert net.forward([[1]])[0, 0] == pytest.approx(0.577185, abs=5e-7)
    assert (w[0, 0], v[0, 0]) == pytest.approx((0.564228, 0.512124), abs=5e-7)  # not 0.513682


def test_interpreted_training_enters_backprop_module():
    called = set()

    def record_call(frame, event, argument):
        if frame.f_code.co_filename == backprop.__file__:
            called.add(frame.f_code.co_name)

    previous = sys.gettrace()
    sys.settrace(record_call)  # what a debugger does
    try:
        bp.train(bp.Network([2, 2, 1]), bp.xor(), epochs=1, jit=False)
    finally:
        sys.settrace(previous)
    assert called >= {"train_on_sample", "forward", "compute_hidden_terms", "add_steps", "weight_step"}
