"""Users' own activations, losses and optimizers. Their gradients are tested against autograd elsewhere."""

import pickle

import numpy as np
import pytest
from scipy import special

import bplab as bp


def test_activation_rejects_wrong_derivative():
    # The derivative of the logistic, in terms of its output instead of its net input.
    with pytest.raises(ValueError, match=r"x = 0.7331: expected 0.219\d* .* got 0.195"):
        bp.Activation("sigmoid", lambda x: 1 / (1 + np.exp(-x)), lambda x: x * (1 - x))


def test_activation_rejects_derivative_wrong_on_one_branch():
    with pytest.raises(ValueError, match="x = -0.7331: expected 0.1 .* got 0"):
        bp.Activation("leaky", lambda x: max(x, 0.1 * x), lambda x: x > 0)


def test_loss_rejects_derivative_by_target():
    with pytest.raises(ValueError, match="y_hat = 0.7331, y = 1: expected -0.2669 .* got 0.2669"):
        bp.Loss("squared", lambda y_hat, y: (y_hat - y) ** 2 / 2, lambda y_hat, y: y - y_hat)


def test_activation_accepts_restricted_domain_and_corners():
    root = bp.Activation("root", np.sqrt, lambda x: 0.5 / np.sqrt(x))
    corner = bp.Activation("corner", lambda x: abs(x - 1.618), lambda x: 1 if x > 1.618 else -1)
    assert root([4, 9]).tolist() == [2, 3] and corner.derivative([[0, 2]]).tolist() == [[-1, 1]]


@pytest.mark.parametrize(
    ("update", "error"),
    [
        (lambda value, gradient: value, TypeError),
        (lambda value, gradient, rate: None, TypeError),
        (lambda value, gradient, rate, state: value - state[1], ValueError),
        (lambda value, gradient, rate, state: state.append(gradient) or value, ValueError),
    ],
)
def test_optimizer_rejects_invalid_update(update, error):
    with pytest.raises(error, match="update"):
        bp.Optimizer(update, 1)


def test_train_names_call_that_cannot_compile():
    f = bp.Activation(
        "expit", lambda x: 2 * special.expit(x), lambda x: 2 * special.expit(x) * special.expit(-x)
    )
    net = bp.Network([2, 3, 1], f)
    with pytest.raises(ValueError, match=r"special.expit\(x\)") as error:
        bp.train(net, bp.xor())
    assert len(str(error.value).splitlines()) == 3 and "jit=False" in str(error.value)
    run = bp.train(net, bp.xor(), epochs=3, jit=False)
    assert run.at(2).error(bp.xor()) == pytest.approx(run.history.error[2])
    assert bp.verify.gradients(net, bp.xor()).gap(bp.verify.finite_differences(net, bp.xor())) < 1e-9


@pytest.mark.slow
def test_activation_overflows_as_numpy_does():
    softplus = bp.Activation("softplus", lambda x: np.log(1 + np.exp(x)), lambda x: 1 / (1 + np.exp(-x)))
    net = bp.Network.from_weights([[[1]]], [0], output=softplus)
    assert net.forward([[-800], [709], [800]])[:, 0].tolist() == [0, pytest.approx(709), np.inf]


NOTEBOOK_CELL = """
def scale(x):
    return sum(factor * term for term in [x])

runs = []
for factor in 0.5, 0.9:
    runs.append(bp.train(
        bp.Network([2, 3, 1], bp.Activation("sine", lambda x: scale(np.sin(x)), lambda x: scale(np.cos(x)))),
        bp.xor(),
        rate=lambda epoch: factor / (1 + epoch),
        epochs=9,
        loss=bp.Loss("scaled", lambda p, y: factor * (p - y) ** 2, lambda p, y: 2 * factor * (p - y)),
        optimizer=bp.Optimizer(lambda value, gradient, rate: value - factor * rate * gradient),
        jit=jit,
    ))
"""


@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_run_keeps_values_of_global_variables(jit):
    namespace = {"bp": bp, "np": np, "jit": jit}
    exec(NOTEBOOK_CELL, namespace)
    first, second = namespace["runs"]
    assert first.scores["error"] != second.scores["error"]
    assert first.at(5).error(bp.xor(), first.trial.loss) == pytest.approx(first.history.error[5], rel=1e-12)


def test_activation_keeps_values_of_enclosing_variables():
    def compute_power(x, exponent=2):
        return scale if exponent == 0 else x * compute_power(x, exponent - 1)

    scale = 2.0
    square = bp.Activation("square", compute_power, lambda x: 2 * compute_power(x, 1))
    scale = 3.0
    assert square(5) == 50 and square.derivative(5) == 20


def compute_sine(x):
    return np.sin(x)


def test_activation_without_outside_variables_can_be_pickled():
    assert pickle.loads(pickle.dumps(bp.Activation("sine", compute_sine, np.cos)))(2) == np.sin(2)


def test_loss_accepts_function_of_class_targets_alone():
    weights = {0: 1, 1: 5}
    loss = bp.Loss(
        "weighted",
        lambda y_hat, y: weights[y] * (y_hat - y) ** 2,
        lambda y_hat, y: 2 * weights[y] * (y_hat - y),
    )
    assert loss.function(0.5, 1) == 1.25


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        (lambda value, gradient, rate, state, step=1: step, 7),
        (lambda value, gradient, rate=0.1, state=None: state[0] * rate, 1.5),
        (lambda value, gradient, rate, state, beta=0.9: beta, 0.9),
        (lambda value, gradient, rate, state, step, **options: step, 7),
        (lambda *arguments: arguments[4], 7),
    ],
)
def test_optimizer_passes_arguments_by_usual_names(update, expected):
    assert bp.Optimizer(update, 1).compute_value(1.0, 2.0, 0.5, [3.0], 7) == expected


@pytest.mark.parametrize("jit", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_optimizer_state_is_list(jit):
    def add_delayed_step_number(value, gradient, rate, state, step):
        previous = state[:]
        state.pop(0)
        state.append(step)
        return value + previous[0]

    net, optimizer = bp.Network([2, 1], init=bp.Zeros()), bp.Optimizer(add_delayed_step_number, 2)
    run = bp.train(net, bp.xor(), epochs=5, batch_size=None, optimizer=optimizer, jit=jit)
    assert run.network.parameters.tolist() == [1 + 2 + 3] * 3
