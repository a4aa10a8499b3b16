import json
from pathlib import Path

import numpy as np
import pytest

import bplab as bp

# Users keep such files. Never edit this one: a new format gets a new fixture beside it.
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "model-v1.json"


def test_load_opens_version_1():
    answers = bp.Classifier.load(VERSION_1).answer([["硬滑", 0.7], ["软粘", 0.3], [None, 0.53]])
    x = np.array([[1, 0, 1], [0, 1, -1], [0.75, 0.25, 0.15]])
    b = 2 * np.tanh(0.5 * (x @ [[0.5, -1], [-0.5, 0.25], [1, 0.5]] - [0.1, -0.2]))
    assert np.allclose(answers["output"], 1 / (1 + np.exp(-3 * (b @ [0.75, -0.25] - 0.3))))
    assert 0.5 < answers["output"][2] < 0.6
    assert answers["predicted"].tolist() == ["是", "否", "否"]


@pytest.mark.parametrize(
    ("load", "settings"),
    [
        (bp.watermelon, {"words": "index", "threshold": 0.3, "output": bp.Tanh(2, 2)}),
        (bp.wine, {"units": [5, 4], "activation": bp.ReLU(), "scale": "max"}),
        (bp.double_moon, {"units": 0}),
    ],
)
def test_load_restores_identical_outputs(tmp_path, load, settings):
    model = bp.Classifier.fit(load(), epochs=10, **settings)
    model.save(tmp_path / "m.json")
    assert bp.Classifier.load(tmp_path / "m.json").answer(load()).equals(model.answer(load()))


def test_save_overwrites_only_when_asked(tmp_path):
    model, path = bp.Classifier.load(VERSION_1), tmp_path / "m.json"
    path.write_bytes(b"my notes")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        model.save(path)
    assert path.read_bytes() == b"my notes"
    model.save(path, overwrite=True)
    model.save(path)  # as when a cell is run again
    assert bp.Classifier.load(path).network == model.network
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "change",
    [
        {"classes": ["a", "b", "c"]},
        {"classes": "ab"},
        {"columns": ["密度"]},
        {"words": {"触感": "ab"}},
        {"coding": "other"},
        {"layout": ["input"]},
        {"spread": [1, 1, 0]},
        {"fill": [0, 0, float("nan")]},
        {"centre": None},
        {"threshold": 7},
        {"hidden": {"kind": "eval"}},
        {"weights": [[[1, 2]], [[1], [2]]]},
        {"version": "one"},
    ],
)
def test_load_rejects_damaged_content(tmp_path, change):
    (tmp_path / "m.json").write_bytes(json.dumps(json.loads(VERSION_1.read_bytes()) | change).encode())
    with pytest.raises(ValueError, match="is damaged"):
        bp.Classifier.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSION_1.read_bytes()[:300], "is damaged"),
        (b'{"format": "bplab classifier", "version": 3}', "newer bplab.*upgrade"),
        (b"a,b\n1,2\n", "not a bplab model"),
        (b"[1]", "not a bplab model"),
        (b"\x80\x04pickle", "not a bplab model"),
    ],
)
def test_load_rejects_other_files(tmp_path, content, message):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        bp.Classifier.load(tmp_path / "m.json")


@pytest.mark.slow
def test_load_asks_for_a_custom_activation(tmp_path):
    softsign = bp.Activation("softsign", lambda x: x / (1 + abs(x)), lambda x: 1 / (1 + abs(x)) ** 2)
    quartic = bp.Loss("quartic", lambda y_hat, y: (y_hat - y) ** 4, lambda y_hat, y: 4 * (y_hat - y) ** 3)
    model = bp.Classifier.fit(bp.watermelon(), activation=softsign, loss=quartic, epochs=5)
    model.save(tmp_path / "m.json")
    with pytest.raises(ValueError, match="custom activation 'softsign'.*activations="):
        bp.Classifier.load(tmp_path / "m.json")
    assert bp.Classifier.load(tmp_path / "m.json", [softsign]).network == model.network
    assert bp.Classifier.load(tmp_path / "m.json", softsign).network == model.network
    with pytest.raises(ValueError, match="must be bp.Activation objects"):
        bp.Classifier.load(tmp_path / "m.json", [np.sin])


def test_model_file_rejects_two_activations_with_one_name(tmp_path):
    sine, cosine = bp.Activation("wave", np.sin, np.cos), bp.Activation("wave", np.cos, lambda x: -np.sin(x))
    model = bp.Classifier.fit(bp.watermelon(), units=[2, 2], activation=[sine, cosine], epochs=1, jit=False)
    with pytest.raises(ValueError, match="Two different activations are named 'wave'"):
        model.save(tmp_path / "m.json")
    assert not (tmp_path / "m.json").exists()
    with pytest.raises(ValueError, match="Two different activations"):
        bp.Classifier.load(VERSION_1, [sine, cosine])


def test_load_opens_version_2():
    predicted = bp.Regressor.load(VERSION_1.with_name("model-v2.json")).predict([["5 kg"], [1]])
    net_inputs = np.array([0.5 - 0.025, -0.05 + 0.25]) - 0.1
    assert np.allclose(predicted, 10 + 4 * (2 * np.tanh(net_inputs) + 0.5))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "gbk"])
def test_load_opens_a_file_that_an_editor_saved_again(tmp_path, encoding):
    (tmp_path / "m.json").write_bytes(VERSION_1.read_text(encoding="utf-8").encode(encoding))
    assert bp.Classifier.load(tmp_path / "m.json").encoder.classes == ["否", "是"]
