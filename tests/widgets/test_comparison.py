import sys
import threading

import numpy as np
import pytest
from explorers import get_messages, move_controls

import bplab as bp


def bp_step(x, y, v, gamma, w, theta, a, eta):
    b = 1 / (1 + np.exp(-a * (x @ v - gamma)))
    y_hat = 1 / (1 + np.exp(-a * (b @ w - theta)))
    g = a * y_hat * (1 - y_hat) * (y - y_hat)
    e = a * b * (1 - b) * (w @ g)
    v += eta * np.outer(x, e)  # in place, as students write it
    return v, gamma - eta * e, w + eta * np.outer(b, g), theta - eta * g


def test_correct_step_follows_reference(capsys):
    def print_and_step(*arguments):
        print("debugging")
        return bp_step(*arguments)

    explorer = bp.explore("wine", step=print_and_step, epochs=3, schedule="annealed")
    move_controls(explorer, activation=bp.Logistic(2))
    assert "agrees" in get_messages(explorer, "success") and "debugging" not in capsys.readouterr().out
    student = explorer.state.run_state.comparison.networks[3]
    assert student.parameters == pytest.approx(explorer.scene.net.parameters) and student.output.a == 2


def test_correct_step_at_large_rate_reports_rounding_drift():
    explorer = bp.explore(step=bp_step, rate=20, epochs=20)
    assert "rounding errors grow" in get_messages(explorer, "success")
    assert "coincide" in get_messages(bp.explore(step=bp_step, rate=0.1, epochs=2), "success")


def test_wrong_step_shows_first_difference_and_both_boundaries():
    def flip_gamma_step(x, y, v, gamma, w, theta, a, eta):
        new_v, new_gamma, new_w, new_theta = bp_step(x, y, v, gamma, w, theta, a, eta)
        return new_v, 2 * gamma - new_gamma, new_w, new_theta

    explorer = bp.explore("moons", step=flip_gamma_step, epochs=1)
    assert "γ₁ (gamma[0]), at sample 1 of epoch 1" in get_messages(explorer, "alert")
    assert "formula 5.14" in get_messages(explorer, "alert")
    assert {role for role, points in explorer.view.frame["data"]["lines"]} == {"boundary", "student"}


def test_late_difference_is_located():
    calls = []

    def drift_step(*arguments):
        calls.append(None)
        v, gamma, w, theta = bp_step(*arguments)
        w[2, 0] += 1e-6 * (len(calls) == 4 * 5 + 3)
        return v, gamma, w, theta

    explorer = bp.explore("xor", step=drift_step, epochs=10)
    assert "w₃₁ (w[2, 0]), at sample 3 of epoch 6" in get_messages(explorer, "alert")


def loop_forever(*arguments):
    while True:
        pass


@pytest.mark.parametrize(
    "step, expected",
    [
        (lambda x, y, v, *rest: v @ x, "“(lambda x, y, v, *rest: v @ x,"),
        (lambda x: x, "TypeError"),
        (lambda *arguments: sys.exit(), "SystemExit"),
        (lambda *arguments: None, "four arrays"),
        (
            lambda x, y, v, gamma, w, theta, a, eta: (v.T, gamma, w, theta),
            "v with shape (8, 2), expected (2, 8)",
        ),
        (lambda x, y, v, gamma, w, theta, a, eta: (v / 0, gamma, w, theta), "infinite or NaN"),
        pytest.param(loop_forever, "never ends", marks=pytest.mark.slow),
    ],
)
def test_failing_step_gives_message(monkeypatch, step, expected):
    if step is loop_forever:
        monkeypatch.setattr("bplab.widgets.explorer.comparison.STEP_TIMEOUT", 0.5)
    assert expected in get_messages(bp.explore("xor", step=step, epochs=5), "alert")
    assert "bplab-step" not in [thread.name for thread in threading.enumerate()]


def test_correct_step_agrees_at_scheduled_rate_of_zero():
    explorer = bp.explore("xor", step=bp_step, rate=lambda epoch: max(0, 2 - epoch), epochs=4)
    assert "agrees" in get_messages(explorer, "success")
    assert "adaptive" not in [value for label, value in explorer.controls["schedule"].options]


@pytest.mark.parametrize(
    "keywords", [{"activation": "tanh"}, {"units": [3, 3]}, {"batch_size": None}, {"rate": bp.Adaptive(0.5)}]
)
def test_step_rejects_other_algorithms(keywords):
    with pytest.raises(ValueError, match="standard BP"):
        bp.explore("xor", step=bp_step, **keywords)
