import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import bplab as bp
from bplab.estimators.summary import find_determining_inputs

NOISE = np.random.default_rng(0).normal(size=(120, 2))


def test_summary_reports_a_class_that_is_never_predicted():
    table = bp.Table(NOISE, np.arange(120) % 20 == 0)
    result = bp.cross_validate(table, epochs=5)
    assert (
        result.recall.tolist()
        == recall_score(table.labels, result.predicted, average=None).tolist()
        == [1, 0]
    )
    assert "no better than the baseline" in result.summary()
    assert "never predicts True" in result.summary()


def test_summary_has_no_caveat_for_a_sound_model():
    assert "Note" not in bp.cross_validate(bp.Table(NOISE, NOISE.sum(axis=1) > 0), epochs=20).summary()


@pytest.mark.parametrize("labels", [NOISE[:, 0] > 0, NOISE[:, 0]], ids=["classes", "measurement"])
def test_find_determining_inputs_finds_copies_of_the_label(labels):
    frame = pd.DataFrame(
        {"noise": NOISE[:, 1], "copy": 3 * NOISE[:, 0], "sign": np.where(NOISE[:, 0] > 0, "y", "n")}
    )
    expected = ["copy", "sign"] if labels.dtype == bool else ["copy"]
    assert find_determining_inputs(bp.Table(frame, labels)) == expected


def test_summary_lists_the_optimizer_when_nothing_is_selected():
    melons, settings = bp.watermelon(), {"optimizer": bp.Adam(), "batch_size": 4, "epochs": 5}
    summary = bp.cross_validate(melons, 2, **settings).summary(bp.Classifier.fit(melons, **settings))
    assert "optimizer=Adam(" in summary and "batch_size=4, penalty=0" in summary
