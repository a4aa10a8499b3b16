import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import r2_score, root_mean_squared_error

import bplab as bp
from bplab.estimators.prediction import predict_file, predict_line

X = np.random.default_rng(0).uniform(-3, 3, 200)
FRAME = pd.DataFrame({"x": X, "price": 5e5 + 1e5 * np.sin(X)})


@pytest.fixture(scope="module")
def model():
    return bp.Regressor.fit(FRAME, label="price")


def test_regressor_fits_a_curve_far_from_unit_scale(model):
    assert model.predict([[-1.5], [0], [1.5]]) == pytest.approx(5e5 + 1e5 * np.sin([-1.5, 0, 1.5]), abs=5e3)
    assert model.r2(FRAME) == pytest.approx(r2_score(FRAME["price"], model.predict(FRAME)))


def test_cross_validate_scores_regression_as_scikit_learn_does():
    result = bp.cross_validate(FRAME, label="price", epochs=20)
    assert result.r2 == pytest.approx(r2_score(FRAME["price"], result.answers["predicted"]))
    assert result.rmse == pytest.approx(root_mean_squared_error(FRAME["price"], result.answers["predicted"]))
    assert list(result.history) == ["epoch", "error", "test_error"]
    with pytest.raises(AttributeError, match="r2, rmse"):
        result.accuracy  # noqa: B018


def test_regressor_survives_save_and_load(model, tmp_path):
    model.save(tmp_path / "m.json")
    assert np.array_equal(bp.Regressor.load(tmp_path / "m.json").predict(FRAME), model.predict(FRAME))
    with pytest.raises(ValueError, match="bp.Regressor.load"):
        bp.Classifier.load(tmp_path / "m.json")


def test_estimators_reject_the_other_task():
    with pytest.raises(ValueError, match="bp.Regressor|task='regression'"):
        bp.Classifier.fit(bp.read_table(FRAME[:40], "price"))
    with pytest.raises(ValueError, match="needs finite numbers"):
        bp.Regressor.fit(bp.watermelon())


def test_predict_file_scores_regression(model):
    predictions = predict_file(model, FRAME.to_csv(sep=";", decimal=",").encode())
    assert float(predictions.lines[0].removeprefix("line 2: ")) == round(model.predict(FRAME)[0])
    assert f"R² {model.r2(FRAME):.3f}" in predictions.notes[0]


def test_prediction_requires_the_training_unit():
    frame = pd.DataFrame(
        {"mass": [f"{i / 4} kg" for i in range(9)], "price": [f"${i * 2.5}" for i in range(9)]}
    )
    model = bp.Regressor.fit(frame, label="price")
    assert predict_line(model, "1.5 kg") == predict_line(model, "1.5")
    first, second = predict_file(model, b"mass\n1.5 kg\n500 g\n").lines
    assert first == f"line 2: {predict_line(model, '1.5')}"
    assert "500 g is not a number in kg" in second


def test_plots_draw_the_predictions(model):
    left, right = Figure().subplots(1, 2)
    bp.plots.predictions(left, model, FRAME)
    assert np.allclose(left.collections[0].get_offsets(), np.c_[FRAME["price"], model.predict(FRAME)])
    bp.plots.fitted_curve(right, model, FRAME)
    x, y = right.lines[0].get_data()
    assert (x[0], x[-1]) == (X.min(), X.max())
    assert np.allclose(y, model.predict(x[:, None]))


def test_regressor_lowers_a_default_rate_that_diverges():
    x = np.random.default_rng(0).normal(size=(600, 3))
    x[::150] *= 1000  # after scaling, these rows are still 12 standard deviations out
    model = bp.Regressor.fit(bp.Table(x, x.sum(axis=1)))
    assert model.run.trial.rate.start < 0.03
    assert model.run.stop_reason == "epochs"
