"""The arrays that the view draws, against NumPy."""

import re

import numpy as np
import pytest

import bplab as bp
from bplab.widgets import frames
from bplab.widgets.export import read_frontend


def compute_layer_outputs(net, x):
    first = np.tanh(x @ net.weights[0] - net.thresholds[0])
    second = np.tanh(first @ net.weights[1] - net.thresholds[1])
    return first, second, 1 / (1 + np.exp(net.thresholds[2] - second @ net.weights[2]))


@pytest.fixture(scope="module")
def explorer():
    return bp.explore("xor", units=[4, 3], scale=None)  # the axes run from -0.1 to 1.1


def test_heat_maps_show_unit_outputs_with_top_row_first(explorer):
    layers = explorer.view.frame["network"]["layers"][1:]
    corners = np.array([[-0.1, 1.1], [1.1, 1.1], [-0.1, -0.1]])
    for layer, expected in zip(layers, compute_layer_outputs(explorer.scene.net, corners), strict=True):
        assert pytest.approx(expected, abs=0.01) == layer["maps"][:, [0, 0, -1], [0, -1, 0]].T / 127


def test_boundary_lies_where_output_is_half(explorer):
    points = np.vstack([points for role, points in explorer.view.frame["data"]["lines"]]) / 65535 * 1.2 - 0.1
    assert compute_layer_outputs(explorer.scene.net, points)[-1] == pytest.approx(0.5, abs=0.01)


def test_gradient_norms_match_finite_differences(explorer):
    expected = bp.verify.finite_differences(explorer.scene.net, bp.xor()).norms
    layers = explorer.view.frame["network"]["layers"][1:]
    shown = [float(layer["gradient"][0].replace("−", "-")) for layer in layers]
    assert shown == pytest.approx(expected, rel=0.05)


def test_saturation_is_fraction_of_flat_hidden_outputs():
    scene = bp.explore(activation="logistic", rate=3).scene
    b = 1 / (1 + np.exp(scene.net.thresholds[0] - scene.data.train.x @ scene.net.weights[0]))
    assert 0.1 < scene.hidden_saturation == pytest.approx(np.mean((b < 0.01) | (b > 0.99)))


def test_typescript_declares_fields_of_each_frame_type():
    interfaces = re.findall(
        r"interface (\w+)(?: extends (\w+))? \{(.*?)\}", read_frontend("frames.d.ts"), re.S
    )
    fields = {"": set()}
    for name, base, body in interfaces:
        fields[name] = fields[base] | set(re.findall(r"(?m)^  (\w+)\??:", body))
        assert fields[name] == set(getattr(frames, name).__annotations__), name
    assert "Frame" in fields
