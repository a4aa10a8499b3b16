import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bplab as bp
from bplab.sklearn import BPClassifier, BPRegressor


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator_class", [BPClassifier, BPRegressor])
def test_adapter_passes_check_estimator(estimator_class):
    check_estimator(estimator_class())


def test_bp_classifier_matches_classifier():
    x, y = load_iris(return_X_y=True)
    adapter = BPClassifier(4, epochs=5, random_state=3).fit(x, np.array(list("abc"))[y])
    assert adapter.model_.network == bp.Classifier.fit(bp.Table(x, y), units=4, epochs=5, seed=3).network


def test_bp_classifier_has_classifier_defaults_on_a_large_table():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    y = (x[:, 0] > 0).astype(int)
    assert BPClassifier(2).fit(x, y).model_.network == bp.Classifier.fit(bp.Table(x, y), units=2).network


def test_bp_classifier_works_in_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), BPClassifier())
    search = GridSearchCV(pipeline, {"bpclassifier__epochs": [0, 50]}, cv=2).fit(*load_iris(return_X_y=True))
    assert search.best_params_ == {"bpclassifier__epochs": 50}
    assert search.best_score_ > 0.9
