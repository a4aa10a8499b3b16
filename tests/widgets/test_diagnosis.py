import pytest
from explorers import get_messages, send_event

import bplab as bp
from bplab.widgets.explorer.data import DEFAULT_EPOCHS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "data, settings, cause",
    [
        ("moons", {"rate": 10, "activation": "identity", "output": "identity"}, "Diverged"),
        ("moons", {"rate": 100, "activation": "relu"}, "dead or saturated"),
        (
            "moons",
            {"rate": 1e-4, "output": "relu", "activation": "logistic", "init": bp.Uniform(-1, 0)},
            "the output is dead",
        ),
        ("xor", {"rate": 1e-4, "output": "relu"}, "too small"),
        ("xor", {"rate": 1e-4}, "too small"),
        ("xor", {"init": bp.Zeros()}, "all-zero"),
        ("xor", {"units": []}, "straight line"),
        ("xor", {"penalty": 0.1}, "penalty"),
        ("xor", {"threshold": 0.9999}, "threshold"),
        ("circles", {"init": bp.Integers(-50, 50), "rate": 0.001}, "99% at the start"),
        ("circles", {"units": [4] * 6, "activation": "logistic", "epochs": 50}, "gradient vanishes"),
        ("curve", {"rate": 1}, "Diverged"),
    ],
)
def test_diagnosis_names_cause_and_advice_helps(data, settings, cause):
    explorer = bp.explore(data, **settings)
    assert cause in get_messages(explorer, "alert")
    failed, changes = (
        explorer.scene,
        vars(explorer.state.run_state.advised_config).items() - vars(explorer.state.config).items(),
    )
    assert not any(explorer.controls[name].disabled for name, value in changes if name != "activation")
    send_event(explorer, "apply_advice")
    assert not get_messages(explorer, "alert")
    if failed.accuracies:
        assert explorer.scene.accuracies[0] > failed.accuracies[0] + 0.1
    else:
        assert explorer.scene.errors[0] < failed.errors[0] / 2


@pytest.mark.parametrize("data", DEFAULT_EPOCHS)
def test_diagnosis_is_silent_on_defaults(data):
    assert not get_messages(bp.explore(data), "alert")
