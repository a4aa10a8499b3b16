import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from explorers import (
    assert_code_reproduces_scene,
    draw_point,
    erase_points,
    get_messages,
    move_controls,
    send_event,
)

import bplab as bp
from bplab.components import registry
from bplab.i18n import use_language
from bplab.widgets.explorer import rendering

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::pytest.PytestUnhandledThreadExceptionWarning"
)


@pytest.mark.slow
def test_controls_change_run_and_code_reproduces_it():
    explorer = bp.explore(epochs=5)
    moves = {
        "rate": 0.3,
        "activation": bp.Logistic(2),
        "distance": -5,
        "noise": 0.5,
        "depth": 6,
        "units": 5,
        "batch_size": "all",
        "schedule": "adaptive",
        "loss": "cross-entropy",
        "output": bp.Logistic(2),
        "init": bp.Xavier(),
        "scale": "raw",
        "threshold": 0.7,
        "penalty": 0.001,
        "optimizer": bp.Adam(),
        "seed": 7,
        "data": "watermelon",
        "target_error": 0.1,
        "epochs": 20,
    }
    assert set(moves) == set(explorer.controls)
    for name, value in moves.items():
        previous_code = explorer.code
        move_controls(explorer, **{name: value})
        assert getattr(explorer.state.config, name) == (None if value in ("all", "raw") else value)
        assert explorer.code != previous_code, name
        assert_code_reproduces_scene(explorer)


def test_controls_offer_every_registered_component():
    controls = bp.explore("xor", epochs=1).controls
    offered = {
        name: [value for label, value in controls[name].options] for name in ("output", "init", "optimizer")
    }
    assert set(map(type, offered["output"])) == set(registry.ACTIVATIONS.values())
    assert set(map(type, offered["init"])) == set(registry.INITIALIZERS.values())
    assert len(offered["optimizer"]) == len(registry.OPTIMIZERS)


@pytest.mark.parametrize(
    "data, settings",
    [
        ("xor", {"units": [], "schedule": "linear"}),
        ("circles", {"rate": bp.Annealed(0.2, 3), "init": "he"}),
        ("spirals", {"rate": bp.Adaptive(0.1), "units": [6, 5], "activation": ["relu", bp.LeakyReLU()]}),
        ("curve", {"noise": 0.1}),
        ("watermelon, 2 inputs", {"output": bp.Tanh(2, 2), "threshold": 0.3}),
        ("wine", {"schedule": "annealed", "scale": "max", "output": "softmax", "loss": "cross-entropy"}),
        ("breast cancer", {"target_error": 0.01}),
    ],
)
def test_code_reproduces_scrubbed_epoch_of_streamed_run(monkeypatch, data, settings):
    monkeypatch.setattr("bplab.widgets.explorer.run_state.CHUNK_SECONDS", 0)
    explorer = bp.explore(data, epochs=30, **settings)
    send_event(explorer, "set_epoch", value=23)
    assert explorer.scene.epoch == min(23, explorer.scene.run.epochs)
    assert_code_reproduces_scene(explorer)


def test_code_reproduces_divergence():
    explorer = bp.explore(rate=10, activation="identity", output="identity")
    with pytest.warns(RuntimeWarning):
        assert assert_code_reproduces_scene(explorer).stop_reason == "diverged"


@pytest.mark.slow
def test_explore_accepts_custom_components():
    variables = {
        "my_hidden": bp.Activation("<b>sine", np.sin, np.cos),
        "my_loss": bp.Loss(
            "quartic", lambda y_hat, y: (y_hat - y) ** 4, lambda y_hat, y: 4 * (y_hat - y) ** 3
        ),
        "my_optimizer": bp.Optimizer(lambda value, gradient, rate: value - 2 * rate * gradient),
        "my_rate": lambda epoch: 1 / (1 + epoch),
    }
    keywords = dict(zip(("activation", "loss", "optimizer", "rate"), variables.values(), strict=True))
    explorer = bp.explore("xor", epochs=3, units=2, jit=False, **keywords)
    assert_code_reproduces_scene(explorer, **variables)
    assert explorer.controls["rate"].disabled
    table = send_event(explorer, "select_weight", layer=0, source=0, unit=1)["microscope"]["table"]
    numbers = explorer.state.microscope.step.numbers
    assert numbers["rate"] == 0.25 and numbers["chain"].product == pytest.approx(
        numbers["chain"].finite_difference
    )
    assert numbers["change"] == pytest.approx(2 * numbers["plain_change"])
    assert "&lt;b&gt;sine" in table


def test_explore_holds_out_own_rows_from_encoder():
    x = np.column_stack([np.arange(40.0) ** 2, np.arange(40) % 7])
    table = bp.Table(pd.DataFrame(x, columns=["长度", "<b>$x$"]), ["rare"] * 8 + ["common"] * 32)
    explorer = bp.explore(table, epochs=5)
    train, test = explorer.scene.data.raw_parts
    assert sorted([*train.x[:, 0], *test.x[:, 0]]) == x[:, 0].tolist()
    assert np.bincount(test.labels).tolist() == [8, 2]
    assert explorer.scene.data.train.x.mean(axis=0) == pytest.approx(0)
    assert_code_reproduces_scene(explorer, my_data=table)


def test_explore_fits_data_frame_with_numeric_label():
    area = np.linspace(20, 200, 60)
    frame = pd.DataFrame({"price": (area**2 / 7).round(2), "area": area.round(2)}).sample(
        frac=1, random_state=0
    )
    explorer = bp.explore(frame, label="price")
    assert explorer.view.frame["data"]["kind"] == "curve" and explorer.scene.errors[1] < 0.01
    assert_code_reproduces_scene(explorer, my_data=frame)


def test_explore_takes_or_omits_test_rows():
    data, test = bp.circles(50, seed=1), bp.circles(20, seed=2)
    explorer = bp.explore(data, test=test, epochs=5)
    assert np.array_equal(explorer.scene.data.raw_parts[1].x, test.x) and len(explorer.dataset) == 50
    assert_code_reproduces_scene(explorer, my_data=data, my_test=test)
    assert bp.explore(bp.watermelon(), test=False, epochs=5).scene.run.trial.test is None


def test_explore_identifies_only_bundled_data():
    datasets = bp.double_moon(), bp.double_moon(seed=1), bp.xor()
    assert [bp.explore(data, epochs=1).controls["data"].value for data in datasets] == [
        "moons",
        "your own",
        "xor",
    ]


@pytest.mark.parametrize("input_count, kind", [(1, "curve"), (3, "scatter")])
def test_explore_fits_explicit_targets(input_count, kind):
    x = np.linspace(-1, 1, 60)[:, None].repeat(input_count, axis=1)
    data = bp.Dataset(x, targets=5 * x[:, 0] ** 2)
    explorer = bp.explore(data)
    assert explorer.scene.errors[1] < 0.02 and not get_messages(explorer, "alert")
    assert explorer.view.frame["data"]["kind"] == kind
    assert_code_reproduces_scene(explorer, my_data=data)


@pytest.mark.parametrize(
    "data, settings, expected",
    [
        ("mons", {}, "'moons'"),
        (bp.Dataset(np.eye(3), [1, 1, 1]), {}, "same label"),
        (np.eye(3), {}, "Dataset"),
        ("xor", {"rates": 1}, "'rates' is unknown"),
        ("xor", {"rate": 0}, "rate"),
        ("xor", {"units": [2] * 7}, "hidden layers"),
        ("xor", {"units": [2, 0]}, "units must be an integer"),
        ("xor", {"activation": "sine"}, "tanh"),
        ("xor", {"activation": []}, "one for each"),
        ("xor", {"activation": ["tanh", "relu"], "units": [3]}, "one for each"),
        ("xor", {"schedule": 5}, "choose from constant"),
        ("moons", {"noise": np.nan}, "noise must be a finite number"),
        (bp.circles(20), {"test": bp.watermelon()}, "test must be a Dataset"),
    ],
)
def test_explore_rejects_bad_arguments(data, settings, expected):
    with pytest.raises(ValueError, match=expected):
        bp.explore(data, **settings)


@pytest.mark.parametrize(
    "schedule", [bp.Annealed(0.3), lambda epoch: epoch / 10], ids=["annealed", "warm-up"]
)
@pytest.mark.parametrize("keyword", ["rate", "schedule"])
def test_explore_follows_given_schedule(keyword, schedule):
    run = bp.explore("xor", epochs=3, target_error=1, **{keyword: schedule}).scene.run
    assert [run.get_rate(epoch) for epoch in range(2)] == [schedule(0), schedule(1)]


def test_advice_skips_change_that_cannot_train(monkeypatch):
    monkeypatch.setattr("bplab.widgets.explorer.diagnosis.GOOD_ACCURACY", 1)  # so that every change is tried
    explorer = bp.explore("xor", epochs=2, rate=lambda epoch: [0.01, 0.02][epoch])
    assert "Not learning" in get_messages(explorer, "alert") and explorer.state.run_state.advice


def test_scene_raises_error_of_first_run(monkeypatch):
    kernel = SimpleNamespace(get_parent=lambda: {"content": {"allow_stdin": True}})
    monkeypatch.setattr("bplab.widgets.explorer.widget.get_ipython", lambda: SimpleNamespace(kernel=kernel))
    explorer = bp.explore("xor", rate=lambda epoch: 1 - epoch).wait()
    for name in ("scene", "code"):
        with pytest.raises(RuntimeError, match="must be 0 or more"):
            getattr(explorer, name)


def test_controls_follow_incompatible_move():
    explorer = bp.explore("xor", epochs=5, output="tanh")
    assert move_controls(explorer, loss="cross-entropy").controls["output"].value == bp.Logistic()
    assert move_controls(explorer, output=bp.Softmax()).scene.net.sizes == (2, 8, 2)
    assert move_controls(explorer, output=bp.ReLU()).controls["loss"].value == "squared"
    assert move_controls(explorer, data="curve").controls["output"].value == bp.Identity()


def test_status_reports_slow_first_frame(monkeypatch):
    explorer, is_reported = bp.explore("xor", epochs=5), threading.Event()
    explorer.view.channel.observe(
        lambda change: "compiles" in get_messages(explorer, "busy") and is_reported.set()
    )
    monkeypatch.setattr("bplab.widgets.explorer.widget.BUSY_DELAY", 0)
    monkeypatch.setattr(rendering, "diagnose", lambda *arguments: is_reported.wait(60) and ("", []))
    move_controls(explorer, seed=1)
    assert is_reported.is_set() and not get_messages(explorer, "busy")


@pytest.mark.slow
def test_explorer_streams_long_run_until_next_move():
    explorer, frames = bp.explore(units=40, epochs=1), threading.Semaphore(0)
    explorer.view.channel.observe(
        lambda change: "Training" in get_messages(explorer, "busy") and frames.release()
    )
    explorer.controls["epochs"].value = 100_000
    assert all(frames.acquire(timeout=60) for _ in range(3)) and 0 < explorer.scene.epoch < 100_000
    for units in range(39, 2, -1):
        explorer.controls["units"].value = units
    move_controls(explorer, epochs=10)
    assert explorer.view.channel.packet == bp.explore(units=3, epochs=10).view.channel.packet


@pytest.mark.slow
def test_picture_leaves_widget_unchanged():
    explorer = bp.explore("xor", rate=0.25, epochs=50)
    packet = explorer.view.channel.packet
    picture = explorer.picture(units=2)
    assert picture == bp.explore("xor", rate=0.25, epochs=50, units=2).picture() != explorer.picture()
    assert explorer.view.channel.packet == packet and explorer.state.config.units == 8


def test_playback_shows_each_epoch_and_stops():
    explorer, epochs = bp.explore("xor", epochs=5), []
    explorer.view.channel.observe(lambda change: epochs.append(explorer.scene.epoch))
    frame = send_event(explorer, "toggle_playback")
    assert epochs[:6] == [0, 1, 2, 3, 4, 5] and "play" not in frame["active_buttons"]


@pytest.mark.parametrize(
    "text, epoch", [("1,500", 1500), (" １，５００ ", 1500), ("1e3", 1000), ("99999", 2000)]
)
def test_epoch_box_parses_typed_number(text, epoch):
    assert send_event(bp.explore("xor"), "set_epoch", value=text)["timeline"][0] == epoch


@pytest.mark.parametrize("text", ["", "many", "1,5", "0,500", "nan", "inf"])
def test_epoch_box_rejects_other_text(text):
    explorer = bp.explore("xor")
    assert send_event(explorer, "set_epoch", value=text)["timeline"][0] == 2000
    assert "not a number" in get_messages(explorer, "alert")


def test_new_run_shows_its_last_epoch():
    explorer = bp.explore("xor")
    send_event(explorer, "set_epoch", value=0)
    assert move_controls(explorer, seed=1).scene.epoch == 2000


def test_pinned_run_stays_until_unpinned():
    explorer = bp.explore("xor", seed=3)
    boundary = explorer.view.frame["data"]["lines"][0][1]
    send_event(explorer, "toggle_pin")
    lines = move_controls(explorer, seed=4).view.frame["data"]["lines"]
    assert np.array_equal(next(points for role, points in lines if role == "pinned"), boundary)
    assert "seed = 3" in get_messages(explorer, "info")
    send_event(explorer, "toggle_pin")
    assert explorer.view.channel.packet == bp.explore("xor", seed=4).view.channel.packet


def test_drawing_adds_and_erases_points():
    explorer = bp.explore("xor", epochs=20)
    draw_point(explorer, (0.5, 0.25), 1)  # the axes run from -0.1 to 1.1
    erase_points(explorer, (0.08, 0.08), 0.05)
    assert explorer.dataset.x.tolist() == [[0, 1], [1, 0], [1, 1], [0.5, 0.2]]
    assert (
        explorer.dataset.labels.tolist() == [1, 1, 0, 1] and explorer.controls["data"].value == "drawn by you"
    )
    assert_code_reproduces_scene(explorer)
    assert (
        len(move_controls(move_controls(explorer, data="circles"), data="drawn by you").scene.data.train) == 4
    )


def test_drawing_restarts_from_empty_plane():
    explorer = bp.explore(epochs=5)
    assert not len(erase_points(explorer)["data"]["points"])
    draw_point(explorer, (0.2, 0.2), 0)
    draw_point(explorer, (0.8, 0.8), 1)
    assert move_controls(explorer, epochs=100).scene.accuracies == [1.0]


def test_undo_restores_drawing_that_other_data_replaced():
    explorer = bp.explore("xor", epochs=5)
    draw_point(explorer, (0.5, 0.25), 1)
    move_controls(explorer, data="circles")
    draw_point(explorer, (0.5, 0.5), 0)
    send_event(explorer, "undo_drawing")
    assert explorer.dataset.x.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [0.5, 0.2]]
    send_event(explorer, "undo_drawing")
    assert explorer.controls["data"].value == "xor"


def test_erasing_all_points_removes_scores_until_undone():
    explorer = bp.explore(epochs=5)
    frame = erase_points(explorer)
    assert not any(frame[name]["scores"] for name in ("data", "network", "error"))
    assert not frame["error"]["lines"]
    assert send_event(explorer, "undo_drawing")["error"]["scores"] and len(explorer.dataset) == 1000


def test_playback_continues_after_other_event():
    state = bp.explore("xor", epochs=5).state
    state.handle_event({"type": "toggle_playback"})
    frames = (item for item in rendering.generate_frames(state) if isinstance(item, dict))
    assert [next(frames)["timeline"][0] for _ in range(3)] == [0, 1, 2]
    state.handle_event({"type": "toggle_pin"})
    assert next(rendering.generate_frames(state))["timeline"][0] == 2


def test_controls_reject_loss_that_curve_cannot_train_with():
    explorer = move_controls(bp.explore("curve", epochs=5), loss="cross-entropy")
    assert "Nothing was changed" in get_messages(explorer, "alert")
    assert (explorer.controls["loss"].value, explorer.controls["output"].value) == ("squared", bp.Identity())
    assert "is_stale" not in explorer.view.frame


def test_controls_reset_output_unit_after_regression():
    explorer = move_controls(bp.explore("curve", epochs=5), data="xor")
    assert explorer.scene.net.output == bp.Logistic()


@pytest.mark.parametrize("text", ["6, 5, 4", "6-5-4", "6 / 5 / 4", "６，５，４"])
def test_units_readout_sets_each_layer(text):
    explorer = bp.explore("xor", epochs=1)
    explorer.controls.readouts["units"].value = text
    assert explorer.wait().scene.net.sizes == (2, 6, 5, 4, 1) and explorer.controls["depth"].value == 3


def test_pinned_long_run_leaves_error_axis_to_current_run():
    explorer = bp.explore("xor", epochs=2000)
    send_event(explorer, "toggle_pin")
    lines = dict(move_controls(explorer, epochs=20).view.frame["error"]["lines"])
    assert lines["training"][-1, 0] == 65535
    assert np.array_equal(lines["pinned"], lines["training"])  # the same first 20 epochs


@pytest.mark.parametrize("language, name, label", [("en", "colour=green", "good"), ("zh", "色泽=青绿", "是")])
def test_watermelon_labels_follow_language(language, name, label):
    with use_language(language):
        frame = bp.explore(bp.watermelon(), test=False, epochs=1).view.frame
    assert name in frame["network"]["layers"][0]["names"]
    assert label in [entry[0] for entry in frame["data"]["legend"]]


@pytest.mark.parametrize("data", ["moons", "curve", "wine", "digits"])
def test_static_image_describes_its_panels(data):
    explorer = bp.explore(data, epochs=2)
    bundle = explorer.render_static()
    assert f"training {explorer.scene.errors[0]:.2g}" in bundle["text/plain"]
    assert bundle["image/png"] in bundle["text/html"]
