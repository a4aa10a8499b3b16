import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bplab as bp
from bplab.training import DivergenceWarning

MELONS = bp.watermelon()


def load_iris_table():
    return bp.Table(*load_iris(return_X_y=True))


def test_classifier_fits_every_melon():
    assert bp.Classifier.fit(MELONS).predict(MELONS.features).tolist() == ["是"] * 8 + ["否"] * 9


def test_classifier_matches_train():
    training = {"rate": 0.1, "epochs": 200, "shuffle": False, "seed": 3}
    model = bp.Classifier.fit(MELONS, units=8, words="index", scale=None, init=bp.Integers(-5, 4), **training)
    start = bp.Network([8, 8, 1], bp.Logistic(), bp.Logistic(), bp.Integers(-5, 4), seed=3)
    data = bp.Encoder.fit(MELONS, "index", None).transform(MELONS)
    assert model.network == bp.train(start, data, **training).network


def test_classifier_obeys_threshold():
    model = bp.Classifier.fit(MELONS, epochs=30, threshold=0.7)
    answers = model.answer(MELONS)
    assert answers["output"].between(0.5, 0.7).any()
    assert ((answers["predicted"] == "是") == (answers["output"] > 0.7)).all()


@pytest.mark.parametrize(("units", "sizes"), [(0, (13, 3)), ([], (13, 3)), ([5, 4], (13, 5, 4, 3))])
def test_classifier_builds_requested_layers(units, sizes):
    assert bp.Classifier.fit(bp.wine(), units=units, epochs=1).network.sizes == sizes


def test_cross_validate_keeps_held_out_rows_unseen():
    features = MELONS.features.copy()
    features.loc[3, ["色泽", "密度"]] = "红", 50.0
    table = bp.Table(features, MELONS.labels)
    check = bp.cross_validate(table, epochs=50)
    assert check.method == "leave-one-out"
    for k in [2, 11]:
        alone = bp.Classifier.fit(table[np.arange(17) != k], epochs=50)
        assert check.models[k].network == alone.network
        assert check.answers["output"].iloc[k] == alone.answer(table[k])["output"].item()
    assert "红" not in check.models[2].encoder.words["色泽"]


def test_cross_validate_stratifies_and_keeps_row_order():
    wine = bp.wine()
    check = bp.cross_validate(wine, epochs=2)
    for label in wine.classes:
        assert np.ptp(np.bincount(check.fold[wine.labels == label], minlength=5)) <= 1
    assert np.array_equal(
        check.answers["predicted"][check.fold == 3], check.models[3].predict(wine[check.fold == 3])
    )
    assert np.array_equal(check.confusion, confusion_matrix(wine.labels, check.answers["predicted"]))
    assert check.baseline == 71 / 178


def test_history_pools_uneven_folds():
    folds = [0, 1, 1, 2] * 4 + [1]
    check = bp.cross_validate(MELONS, folds, target_error=0.05)
    assert len({run.epochs for run in check.runs}) > 1
    history = check.history.set_index("epoch")
    assert history["test_accuracy"].iloc[-1] == pytest.approx(check.accuracy)
    shorter = bp.cross_validate(MELONS, folds, epochs=20)
    right = [
        model.predict(MELONS[shorter.fold != k]) == MELONS.labels[shorter.fold != k]
        for k, model in enumerate(shorter.models)
    ]
    assert history.loc[20, "accuracy"] == pytest.approx(np.concatenate(right).mean())
    assert history.loc[20, "test_accuracy"] == pytest.approx(shorter.accuracy)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.slow
@pytest.mark.parametrize("load", [load_iris_table, bp.wine])
def test_cross_validate_matches_scikit_learn(load):
    table = load()
    ours = bp.cross_validate(table)
    peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
    theirs = cross_val_predict(peer, table.features, table.labels, cv=PredefinedSplit(ours.fold))
    assert ours.accuracy >= np.mean(theirs == table.labels) - 0.02


def test_cross_validate_warns_of_divergence():
    with pytest.warns(DivergenceWarning, match="5 of 5"):
        bp.cross_validate(bp.wine(), activation=bp.Identity(), output=bp.Identity(), rate=50)


def test_estimators_reject_invalid_arguments():
    with pytest.raises(ValueError, match="too few to hold"):
        bp.cross_validate(MELONS[[0, 1, 16]])
    with pytest.raises(ValueError, match="Every row has the label 是"):
        bp.Classifier.fit(MELONS[:8])
    with pytest.raises(ValueError, match="folds must be"):
        bp.cross_validate(MELONS, folds=18)
    with pytest.raises(ValueError, match="Unknown setting hidden.*units"):
        bp.Classifier.fit(MELONS, hidden=4)


def create_passengers():
    ages = np.random.default_rng(0).uniform(1, 70, 40).round(1)
    columns = {"PassengerId": range(40), "Name": [f"Mr. {i}" for i in range(40)], "Age": ages}
    return pd.DataFrame(
        columns | {"adult": ages > 30, "Fare": [f"${i % 7}.50" for i in range(40)]}, index=[7] * 40
    )


def test_estimators_accept_a_data_frame():
    frame = create_passengers()
    with pytest.warns(UserWarning, match="Not used as inputs: PassengerId, Name"):
        training, test = bp.hold_out(frame, label="adult")
        model = bp.Classifier.fit(training, label="adult", test=test, epochs=50)
        assert bp.cross_validate(frame, 2, label="adult", epochs=50).accuracy > 0.8
        assert bp.Encoder.fit(frame, label="adult").names == ["Age", "Fare"]
    assert model.encoder.classes == [False, True]
    assert (
        model.accuracy(test)
        == np.mean(model.predict(test) == test["adult"])
        == model.run.scores["test_accuracy"]
    )


def test_default_training_does_not_fit_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2200, 8))
    table = bp.Table(x, x[:, 0] + rng.normal(size=2200) > 0)  # the best possible accuracy is 75%
    model = bp.Classifier.fit(table[:200])
    assert model.selected == {"epochs": model.run.epochs, "penalty": model.run.trial.penalty}
    assert (
        model.accuracy(table[200:]) > 0.72 > bp.Classifier.fit(table[:200], epochs=1000).accuracy(table[200:])
    )


@pytest.mark.parametrize("settings", [{"epochs": 7}, {"penalty": 0.01}, {"target_error": 0.1}])
def test_explicit_settings_disable_selection(settings):
    model = bp.Classifier.fit(bp.wine(), **settings)
    assert not model.selected
    assert {name: getattr(model.run.trial, name) for name in settings} == settings


def create_ring_table(row_count):
    x = np.random.default_rng(0).normal(size=(row_count, 4))
    return bp.Table(x, np.hypot(x[:, 0], x[:, 1]) > 1.18)  # a linear model scores about 50%


@pytest.mark.parametrize(("row_count", "is_selected"), [(3000, True), (50_000, False)])
def test_default_training_learns_a_large_table_within_the_sample_budget(row_count, is_selected):
    table = create_ring_table(row_count + 2000)
    model = bp.Classifier.fit(table[:row_count])
    assert model.run.trial.batch_size == 64 and model.run.epochs * row_count <= 300_000
    assert bool(model.selected) == is_selected
    assert model.accuracy(table[row_count:]) > 0.97


def test_default_training_does_not_fit_noise_in_a_large_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(13_000, 40))
    table = bp.Table(x, x[:, 0] + rng.normal(size=13_000) > 0)  # the best possible accuracy is 75%
    assert bp.Classifier.fit(table[:3000]).accuracy(table[3000:]) > 0.73


@pytest.mark.parametrize("settings", [{"batch_size": 1}, {"epochs": 2}, {"rate": 0.01}])
def test_explicit_settings_keep_standard_bp_on_a_large_table(settings):
    trial = bp.Classifier.fit(create_ring_table(2600), units=2, **settings).run.trial
    assert (trial.batch_size, trial.optimizer) == (1, None)
