import numpy as np
from sklearn.metrics import recall_score

import bplab as bp

NOISE = np.random.default_rng(0).normal(size=(120, 2))


def test_summary_reports_a_class_that_is_never_predicted():
    table = bp.Table(NOISE, np.arange(120) % 20 == 0)
    result = bp.cross_validate(table, epochs=5)
    assert (
        result.recall.tolist()
        == recall_score(table.labels, result.answers["predicted"], average=None).tolist()
        == [1, 0]
    )
    assert "no better than the baseline" in result.summary()
    assert "never predicts True" in result.summary()


def test_summary_has_no_caveat_for_a_sound_model():
    assert "Note" not in bp.cross_validate(bp.Table(NOISE, NOISE.sum(axis=1) > 0), epochs=20).summary()


def test_summary_lists_the_optimizer_when_nothing_is_selected():
    melons, settings = bp.watermelon(), {"optimizer": bp.Adam(), "batch_size": 4, "epochs": 5}
    summary = bp.cross_validate(melons, 2, **settings).summary(bp.Classifier.fit(melons, **settings))
    assert "optimizer=Adam(" in summary and "batch_size=4, penalty=0" in summary
