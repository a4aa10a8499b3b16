import numpy as np
import pytest

import bplab as bp

ALL = [
    bp.Logistic(),
    bp.Logistic(2),
    bp.Tanh(),
    bp.Tanh(1.7, 0.6),
    bp.ReLU(),
    bp.LeakyReLU(0.2),
    bp.Identity(),
]


@pytest.mark.parametrize("f", ALL, ids=repr)
def test_derivative_matches_finite_difference(f):
    x = np.linspace(-3, 3, 12)
    np.testing.assert_allclose(f.derivative(x), (f(x + 1e-6) - f(x - 1e-6)) / 2e-6, atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("f", ALL, ids=repr)
def test_compiled_activation_matches_numpy(f):
    x = np.concatenate([np.linspace(-40, 40, 20_001), [-1e300, -1000, 0, 1e-9, 1000, 1e300]])
    unit = bp.Network.from_weights([[[1.0]]], [0], output=f)
    np.testing.assert_allclose(unit.forward(x[:, None])[:, 0], f(x), rtol=2e-14, atol=1e-15)


def test_activation_reports_saturation_and_targets():
    assert bp.Logistic(3).saturated([0.009, 0.011, 0.989, 0.991]).tolist() == [True, False, False, True]
    assert bp.ReLU().saturated([0, 0.1]).tolist() == [True, False]
    assert (bp.Tanh(2, 2).targets, bp.Tanh(0.5).targets, bp.Tanh(2).midpoint) == ((-1, 1), (-0.5, 0.5), 0)


@pytest.mark.parametrize("bad", [0, -1, float("nan"), "2"])
def test_activation_rejects_invalid_parameter(bad):
    with pytest.raises(ValueError, match="above 0"):
        bp.Tanh(b=bad)
