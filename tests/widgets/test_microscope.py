import numpy as np
import pytest
from explorers import assert_code_reproduces_scene, get_messages, move_controls, send_event, strip_tags
from matplotlib.figure import Figure

import bplab as bp

# Matt Mazur's worked step.
NET = bp.Network.from_weights(
    [[[0.15, 0.25], [0.20, 0.30]], [[0.40, 0.50], [0.45, 0.55]]], [-0.35, -0.60], hidden=bp.Logistic()
)
SAMPLE = bp.Dataset([[0.05, 0.10]], targets=[[0.01, 0.99]])


def get_table_text(widget):
    return strip_tags(widget.view.frame["microscope"]["table"])


def test_microscope_shows_worked_step():
    microscope = bp.microscope(NET, SAMPLE, rate=0.5)
    numbers = microscope.numbers
    assert numbers["chain"].factors == pytest.approx((0.036350306, 0.241300709, 0.05))
    assert numbers["before"] == pytest.approx(0.298371109)
    assert numbers["new"] == pytest.approx(0.14978072)
    assert numbers["after"] - numbers["before"] == pytest.approx(-0.5 * 0.000438568**2, rel=1e-3)
    assert numbers["after_all"] == pytest.approx(bp.train(NET, SAMPLE, rate=0.5, epochs=1).scores["error"])
    for line in [
        "∂Ek/∂b1 −Σj w1j gj 0.0363503",
        "∂b1/∂α1 b1(1 − b1) 0.241301",
        "their product 0.000438568",
        "by finite differences 0.000438568",
        "η e1 x1, formula 5.13, with η = 0.5 −0.000219284",
        "before the step 0.298371109",
        "alone steps ↓ 0.298371013",
    ]:
        assert line in get_table_text(microscope)


def test_microscope_selects_output_weight_and_threshold():
    microscope = bp.microscope(NET, SAMPLE, rate=0.5)
    send_event(microscope, "select_weight", layer=1, source=1, unit=0)
    assert microscope.numbers["new"] == pytest.approx(0.40866619)
    assert "Δw21 η g1 b2, formula 5.11" in get_table_text(microscope)
    send_event(microscope, "select_weight", layer=1, source=None, unit=0)
    assert microscope.numbers["change"] == pytest.approx(0.5 * 0.138498562)
    assert "Δθ1 −η g1, formula 5.12" in get_table_text(microscope)


def test_stages_follow_worked_step_and_keep_it():
    microscope = bp.microscope(NET, SAMPLE, rate=0.5)
    expected_captions = [
        ("5.3", "b1 = f(α1 − γ1) = f(0.0275 − (−0.35)) = 0.5933"),
        ("5.3", "= 0.7514"),
        ("5.4", "= 0.2984"),
        ("5.10", "0.1868 × (−0.7414) = −0.1385"),
        ("5.15", "0.2413 × (−0.03635) = −0.008771"),
        ("5.11–5.14", "v11 ← 0.15 + (−0.0002193) = 0.1498"),
    ]
    for formula, expected in expected_captions:
        panel = send_event(microscope, "move_stage", offset=1)["microscope"]
        assert panel["stages"][panel["stage"][0]][1] == formula and expected in strip_tags(panel["caption"])
    stepped_error = microscope.numbers["after_all"]
    send_event(microscope, "move_stage", offset=1)
    assert microscope.numbers["before"] == stepped_error


def test_finite_difference_shows_only_significant_digits():
    for threshold, expected in [(14, "fewer digits"), (32, "Rounding dominates")]:
        net = bp.Network.from_weights([[[1.0]], [[1.0]]], [threshold, 0], hidden=bp.Logistic())
        microscope = bp.microscope(net, bp.Dataset([[1.0]], [1]))
        shown = get_table_text(microscope).split("by finite differences ")[1].split()[0].replace("−", "-")
        assert expected in get_table_text(microscope)
        last_digit = 10.0 ** (
            int(shown.partition("e")[2] or 0) - len(shown.partition("e")[0].partition(".")[2])
        )
        assert float(shown) == pytest.approx(microscope.numbers["chain"].product, abs=last_digit)


def test_microscope_shows_digits_in_which_tiny_step_differs():
    net = bp.Network.from_weights([[[-1.8917]], [[1.0]]], [0, 0], hidden=bp.Logistic())
    microscope = bp.microscope(net, bp.Dataset([[1.0]], [1]), rate=1e-6)
    assert "goes from −1.8917 to −1.89169999" in get_table_text(microscope)


def test_microscope_and_diagram_name_deep_unit_alike():
    net, ax = bp.Network([2, 2, 2, 2, 1]), Figure().subplots()
    bp.plots.network(ax, net)
    name = bp.microscope(net, bp.xor()).view.frame["network"]["layers"][3]["names"][0]
    assert name == "b⁽³⁾₁" and name in [text.get_text() for text in ax.texts]


def test_microscope_accepts_softmax_and_optimizer():
    net = bp.Network([2, 3, 3, 2], hidden=[bp.LeakyReLU(), bp.Tanh()], output=bp.Softmax())
    microscope = bp.microscope(net, bp.xor(), loss="cross-entropy", optimizer=bp.Momentum())
    for layer in range(3):
        send_event(microscope, "select_weight", layer=layer, source=0, unit=1)
        chain = microscope.numbers["chain"]
        assert chain.product == pytest.approx(chain.finite_difference) and "momentum" in get_table_text(
            microscope
        )


def test_microscope_follows_explorer():
    explorer = bp.explore("circles", epochs=5, units=[6, 4], loss="cross-entropy")
    send_event(explorer, "set_sample_number", value=400)
    send_event(explorer, "select_weight", layer=1, source=5, unit=3)
    scene = move_controls(explorer, depth=0, data="xor").scene
    numbers = explorer.state.microscope.step.numbers
    assert numbers["before"] == scene.net.error(scene.data.train[3], "cross-entropy")
    assert numbers["chain"].product == pytest.approx(numbers["chain"].finite_difference)


def test_microscope_uses_scheduled_rate():
    explorer = bp.explore("xor", rate=0.01, schedule="annealed", epochs=1000)
    send_event(explorer, "set_epoch", value=990)
    send_event(explorer, "toggle_drawer", name="microscope")
    assert "with η = 0.0001 " in get_table_text(explorer)


def keep_step(widget, sample_index):
    send_event(widget, "set_sample_number", value=sample_index + 1)
    send_event(widget, "move_stage", offset=len(widget.view.frame["microscope"]["stages"]))


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": bp.Momentum()},
        {"optimizer": bp.Adam(), "schedule": "annealed", "penalty": 0.01},
        {"penalty": 0.01},
    ],
)
def test_kept_steps_repeat_next_epoch_of_run(settings):
    explorer = bp.explore("xor", epochs=20, shuffle=False, **settings)
    send_event(explorer, "set_epoch", value=7)
    for index in range(4):
        keep_step(explorer, index)
    assert explorer.scene.net.parameters == pytest.approx(explorer.scene.run.at(8).parameters, rel=1e-12)
    send_event(explorer, "undo_edits")
    assert "update 29 of" in get_table_text(explorer)


@pytest.mark.parametrize("batch_size", [1, 3, None])
def test_step_follows_adam_formula_from_run_state(batch_size):
    explorer = bp.explore("xor", epochs=2, shuffle=False, batch_size=batch_size, optimizer=bp.Adam())
    send_event(explorer, "set_sample_number", value=4)
    data, size = explorer.scene.data.train, batch_size or 4
    net, mean, mean_square = explorer.scene.run.at(0), 0, 0
    batches = [data[start : start + size] for start in range(0, 4, size)] * 2 + [data[3]]
    for number, batch in enumerate(batches, 1):
        gradients = bp.verify.gradients(net, batch)
        gradient = bp.Network.from_weights(gradients.weights, gradients.thresholds).parameters
        mean, mean_square = 0.9 * mean + 0.1 * gradient, 0.999 * mean_square + 0.001 * gradient**2
        change = -0.1 * mean / (1 - 0.9**number) / (np.sqrt(mean_square / (1 - 0.999**number)) + 1e-8)
        net = net.with_parameters(net.parameters + change)
    numbers = explorer.state.microscope.step.numbers
    assert numbers["change"] == pytest.approx(change[0])
    assert numbers["after_all"] == pytest.approx(net.error(data[3]))


@pytest.mark.slow
def test_custom_components_compile_in_explorer_and_microscope():
    def update(value, gradient, rate, state, step):
        state[0] += gradient**2
        return value - rate * gradient / np.sqrt(state[0] / step + 0.01)

    elu = bp.Activation("elu", lambda x: x if x > 0 else np.exp(x) - 1, lambda x: 1 if x > 0 else np.exp(x))
    loss = bp.Loss("quartic", lambda y_hat, y: (y_hat - y) ** 4, lambda y_hat, y: 4 * (y_hat - y) ** 3)
    keywords = {"loss": loss, "optimizer": bp.Optimizer(update, state_size=1)}
    explorer = bp.explore("xor", epochs=3, units=2, shuffle=False, activation=elu, **keywords)
    assert_code_reproduces_scene(explorer, my_hidden=elu, my_loss=loss, my_optimizer=keywords["optimizer"])
    start, data = explorer.scene.run.at(0), explorer.scene.data.train
    for widget, epochs in [(explorer, 4), (bp.microscope(start, data, **keywords), 1)]:
        for index in range(4):
            keep_step(widget, index)
        expected = bp.train(start, data, epochs=epochs, shuffle=False, jit=False, **keywords).network
        weights = widget.view.frame["network"]["layers"][1]["weights"]
        assert weights == pytest.approx(expected.weights[0], rel=1e-6)
        product, difference = (
            get_table_text(widget).split(label)[1].split()[0] for label in ("their product", "differences")
        )
        assert product == difference != "0"


def test_microscope_accepts_scheduled_rate_of_zero():
    explorer = bp.explore("xor", rate=lambda epoch: max(0, 1 - epoch / 500), epochs=500)
    keep_step(explorer, 0)
    assert explorer.state.microscope.step.rate == 0 and explorer.scene.net == explorer.scene.run.network


def test_next_stage_continues_from_shown_stage_after_depth_change():
    explorer = bp.explore("xor", units=[3, 3, 3], epochs=5)
    send_event(explorer, "select_stage", index=9)
    assert move_controls(explorer, depth=1).view.frame["microscope"]["stage"][0] == 0
    assert send_event(explorer, "move_stage", offset=1)["microscope"]["stage"][0] == 1


def test_microscope_opens_on_nonzero_input():
    microscope = bp.microscope(bp.Network([3, 2, 1]), bp.Dataset([[0, 0, 1], [0, 2, 1]], [0, 1]))
    assert microscope.numbers["chain"].factors[2] == 2


def test_microscope_shows_value_of_huge_step():
    numbers = bp.microscope(NET, SAMPLE, rate=1e50, optimizer=bp.Momentum()).numbers
    assert numbers["change"] == pytest.approx(-1e50 * 0.000438568)


def test_kept_steps_stop_before_overflow():
    net = bp.Network([2, 3, 3, 3, 1], hidden=bp.Identity(), output=bp.Identity())
    microscope = bp.microscope(net, bp.xor(), rate=1e90, optimizer=bp.Momentum())
    for _ in range(3):
        keep_step(microscope, 3)
        send_event(microscope, "select_stage", index=10)
    assert 1e80 < abs(microscope.numbers["old"]) < 1e100 and not np.isfinite(microscope.numbers["after_all"])
    assert "<img" in microscope.render_static()["text/html"]


def test_edited_weight_moves_boundary_until_undone():
    explorer = bp.explore("xor")
    regions = send_event(explorer, "select_weight", layer=1, source=None, unit=0)["data"]["regions"]
    frame = send_event(explorer, "set_weight", value="100")
    assert not frame["data"]["lines"] and explorer.scene.accuracies == [0.5]
    assert "by hand" in get_messages(explorer, "info")
    assert np.array_equal(send_event(explorer, "undo_edits")["data"]["regions"], regions)


def test_microscope_rejects_table():
    with pytest.raises(ValueError, match="Encoder"):
        bp.microscope(NET, bp.watermelon())
