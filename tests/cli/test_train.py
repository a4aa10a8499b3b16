"""bplab train, and bplab classify on what it saves."""

import io
import shutil
from pathlib import Path

import pytest

import bplab as bp
from bplab.cli import main
from bplab.utils.files import DATA


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    shutil.copy(DATA / "watermelon-3.0.csv", tmp_path / "melons.csv")
    monkeypatch.chdir(tmp_path)


def run_train(options=""):
    return main(["train", "melons.csv", *options.split()])


def test_classify_uses_the_trained_model(capsys, monkeypatch):
    assert run_train("--save m.json") == 0
    out, check = capsys.readouterr().out, bp.cross_validate(bp.watermelon())
    for part in [
        "17 rows",
        "编号: id, not used",
        "LABEL, 否 (9), 是 (8)",
        "Training accuracy  100.0%",
        "52.9%",
    ]:
        assert part in out
    assert f"{check.accuracy:.1%}  (leave-one-out)" in out
    assert ["是", *map(str, check.confusion.loc["是"]), f"{check.recall['是']:.1%}"] in [
        line.split() for line in out.splitlines()
    ]

    assert main(["classify", "m.json", "melons.csv"]) == 0
    assert "line 18: 否 (output 0.0" in capsys.readouterr().out

    typed = "红,蜷缩,浊响,清晰,凹陷,硬滑,0.697,0.46\n\n1，青绿，蜷缩，浊响，清晰，凹陷，硬滑，0.697，0.46\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert main(["classify", "m.json"]) == 1
    first, second = capsys.readouterr().out.splitlines()
    assert "乌黑, 浅白, 青绿" in first and second.startswith("好瓜: 是 (output 0.9")


def test_train_passes_the_seven_settings():
    options = "--units 5 3 --activation tanh:2,2 --rate annealed:0.02 --init normal:0,0.3 --epochs 300"
    assert (
        run_train(f"{options} --target-error 0.1 --threshold 0.4 --label 触感 --drop 10 --save m.json") == 0
    )
    direct = bp.Classifier.fit(
        bp.read_table("melons.csv", "触感", drop="好瓜"),
        **{
            "units": [5, 3],
            "activation": bp.Tanh(2, 2),
            "rate": bp.Annealed(0.02),
            "init": bp.Normal(0, 0.3),
        },
        **{"epochs": 300, "target_error": 0.1},
    )
    saved = bp.Classifier.load("m.json")
    assert direct.run.stop_reason == "target_error"
    assert (saved.network, saved.threshold, saved.label) == (direct.network, 0.4, "触感")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--save notes.txt", "--overwrite"),
        ("--save melons.csv --overwrite", "the table itself"),
        ("--save nowhere/m.json", "directory nowhere does not exist"),
        ("--label colour", "no column colour"),
        ("--rate fast", "--rate fast"),
        ("--rate annealed", "--rate annealed"),
        ("--activation tanh:0", "Tanh.a"),
        ("--init uniform:-1e308,1e308", "Uniform.low must be within"),
        ("--optimizer sgd", "plain, momentum, adam"),
        ("--activation softmax", "output layer only"),
        ("--task regression", "needs finite numbers"),
        ("--threshold 0", "one class"),
        ("--activation identity --output identity --rate 50 --save m.json", "diverged"),
    ],
)
def test_train_fails_with_one_line_and_writes_nothing(capsys, options, message):
    Path("notes.txt").write_bytes(b"mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run_train(options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_train_overwrites_when_asked():
    Path("m.json").write_bytes(b"old")
    assert run_train("--epochs 1 --save m.json --overwrite") == 0
    assert bp.Classifier.load("m.json").encoder.classes == ["否", "是"]


@pytest.mark.slow
def test_train_passes_registry_components():
    options = "--units 4 3 --activation leaky-relu:0.1 --activation tanh --output softmax --init he"
    assert run_train(f"{options} --optimizer momentum:0.8 --epochs 5 --folds 2 --save m.json") == 0
    settings = {"activation": [bp.LeakyReLU(0.1), bp.Tanh()], "output": bp.Softmax(), "init": bp.He()}
    direct = bp.Classifier.fit(
        bp.watermelon(), units=[4, 3], optimizer=bp.Momentum(0.8), epochs=5, **settings
    )
    assert bp.Classifier.load("m.json").network == direct.network
    assert direct.network.sizes == (19, 4, 3, 2)


def test_classify_predicts_a_measurement(capsys):
    assert run_train("--label 密度 --folds 2 --save m.json") == 0
    assert "RMSE" in capsys.readouterr().out
    assert main(["classify", "m.json", "melons.csv"]) == 0
    expected = bp.Regressor.load("m.json").predict(bp.watermelon().to_frame())[0]
    assert f"line 2: {expected:.4f}\n" in capsys.readouterr().out


def test_train_names_its_own_flags(capsys):
    Path("melons.csv").write_bytes(b"price;quality\n850;bad\n1.200;good\n")
    assert run_train() == 1
    assert "the option decimal" in capsys.readouterr().err
