import pickle

import numpy as np
import pytest

import bplab as bp

W1 = [
    [-0.29009224, 0.21190324],
    [0.35378405, 0.26965377],
    [-0.29212524, 0.17753929],
    [0.23700921, -0.21302723],
]
B1 = [-1.77782624, -2.12916261, -1.67842634, -3.00917384]
W2, B2 = [[-1.5978967, -2.91601014, -1.47659465, 2.5554046]], [-0.23817371]


def create_worked_solution(output):
    return bp.Network.from_weights(
        [np.transpose(W1), np.transpose(W2)], [-np.array(B1), -np.array(B2)], output=output
    )


def test_forward_reproduces_published_net_inputs():
    z = create_worked_solution(bp.Identity()).forward([[0, 10], [10, -6]])
    np.testing.assert_allclose(z[:, 0], [-4.95829494, 4.87961672], atol=5e-9, rtol=0)


@pytest.mark.parametrize(
    ("distance", "percent", "tolerance"), [(-4, 99.99, 0.01), (-5, 99.80, 0.02), (-6, 97.77, 0.05)]
)
def test_accuracy_reproduces_published_values(distance, percent, tolerance):
    moons = bp.double_moon(1_000_000, distance)
    assert 100 * create_worked_solution(bp.Logistic()).accuracy(moons) == pytest.approx(
        percent, abs=tolerance
    )


def test_layer_outputs_follow_x_times_w_minus_theta():
    net, x = bp.Network([3, 9, 17, 2], output=bp.Tanh()), np.random.default_rng(0).normal(size=(70, 3))
    outputs = net.layer_outputs(x)
    for w, theta, before, after in zip(net.weights, net.thresholds, outputs[:-1], outputs[1:], strict=True):
        np.testing.assert_allclose(after, np.tanh(before @ w - theta), atol=1e-14)
    assert (net.forward(x) == outputs[-1]).all() and (net.predict(x) == outputs[-1].argmax(1)).all()
    assert net.forward(x[:0]).shape == (0, 2)


def test_predict_threshold_defaults_to_midpoint():
    x = [[-1], [0.1], [1]]
    for output in bp.Logistic(), bp.Tanh(2, 2):
        assert bp.Network.from_weights([[[1]]], [0], output=output).predict(x).tolist() == [0, 1, 1]
    assert bp.Network.from_weights([[[1]]], [0]).predict(x, threshold=0.6).tolist() == [0, 0, 1]


def test_initializers_follow_their_distributions():
    def draw_values(init):
        net = bp.Network([100, 100], init=init)
        return np.append(net.weights[0], net.thresholds[0])

    assert np.quantile(draw_values(bp.Uniform(0, 2)), [0, 0.5, 1]) == pytest.approx([0, 1, 2], abs=0.05)
    assert (draw_values(bp.Normal(1, 3)).mean(), draw_values(bp.Normal(1, 3)).std()) == pytest.approx(
        (1, 3), abs=0.1
    )
    assert set(draw_values(bp.Integers(-5, 4))) == set(range(-5, 5))
    assert not draw_values(bp.Zeros()).any()


def test_network_is_immutable_value():
    net = bp.Network([2, 3, 1], seed=4)
    assert net == bp.Network([2, 3, 1], seed=4) == pickle.loads(pickle.dumps(net)) != bp.Network([2, 3, 1])
    with pytest.raises(ValueError, match="read-only"):
        net.weights[0][0, 0] = 1
    with pytest.raises(AttributeError):
        net.hidden = bp.ReLU()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bp.Network([2, 3, 3, 1], [bp.Tanh()]), "one for each"),
        (lambda: bp.Network([2, 3, 2], bp.Softmax()), "output layer only"),
        (lambda: bp.Network([2, 1], output=bp.Softmax()), "always 1"),
        (lambda: bp.Uniform(-1e308, 1e308), "within ±1,000,000,000"),
        (lambda: bp.Normal(0, 1e308), "within ±1,000,000,000"),
        (lambda: bp.Network([2]), "2 to 50 layers"),
        (lambda: bp.Network([2, 0, 1]), "from 1 to"),
        (lambda: bp.Network([2, 5000, 5000, 1]), "past the limit"),
        (lambda: bp.Network([2, 1], hidden=bp.Tanh), r"Tanh\(\)"),
        (lambda: bp.Network.from_weights([W1, W2], [0, 0]), "transposed"),
        (lambda: bp.Network([2, 1]).forward([[1, 2, 3]]), "a row of 2"),
        (lambda: bp.Network([2, 1]).predict([[1, 2]], threshold=0), "every point one class"),
        (lambda: bp.Network([2, 3]).predict([[1, 2]], threshold=0.5), "largest wins"),
    ],
)
def test_network_rejects_invalid_arguments(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(("init", "variance"), [(bp.Xavier(), 2 / 400), (bp.He(), 2 / 300)], ids=repr)
def test_scaled_initializer_has_published_variance(init, variance):
    net = bp.Network([300, 100], init=init)
    assert net.weights[0].var() == pytest.approx(variance, rel=0.03) and not net.thresholds[0].any()


def test_network_rejects_subclassed_activation():
    class Leaky(bp.ReLU):
        def __call__(self, x):
            return np.maximum(x, 0.1 * x)

    with pytest.raises(TypeError, match="Leaky.*bp.Activation"):
        bp.Network([2, 3, 1], Leaky())
