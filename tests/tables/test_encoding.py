import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import bplab as bp

MELONS = bp.watermelon()
FIRST = MELONS.features.iloc[0].to_dict()


def test_encoder_matches_pandas_and_scikit_learn():
    encoder = bp.Encoder.fit(MELONS)
    data = encoder.transform(MELONS)
    dummies = pd.get_dummies(MELONS.features.iloc[:, :6], prefix_sep="=")
    assert encoder.names == [*dummies, "密度", "含糖率"]
    assert np.array_equal(data.x[:, :17], dummies)
    assert np.allclose(data.x[:, 17:], StandardScaler().fit_transform(MELONS.features.iloc[:, 6:]))
    assert data.labels.tolist() == [1] * 8 + [0] * 9


def test_encoder_indexes_one_sorted_category_list():
    cells = MELONS.features.to_numpy()
    words = sorted(set(cells[:, :6].ravel()))
    expected = [[*map(words.index, row[:6]), *row[6:]] for row in cells]
    assert bp.Encoder.fit(MELONS, "index", None).transform(MELONS).x.tolist() == expected


def test_encoder_scales_by_maximum():
    data = bp.Dataset([[0, 0.1], [1, 0.1], [5, 0.1]], targets=[1, 2, 3])
    encoder = bp.Encoder.fit(data, scale="max")
    assert np.allclose(encoder.transform(data).x, [[-2 / 3, 0], [-1 / 3, 0], [1, 0]])
    assert encoder.transform(data).targets.tolist() == [[1], [2], [3]]
    assert np.allclose(encoder.transform(np.array([[8, 0.2]])), [[2, 0.1]])


def test_encoder_fills_missing_and_unknown_with_means():
    table = bp.Table({"w": ["a", "a", "a", "b", None, "c"], "n": [1, 2, 3, 6, 3, None]}, [0, 1] * 3)
    assert bp.Encoder.fit(table[:4], scale=None).transform(table[4:]).x.tolist() == [[0.75, 0.25, 3]] * 2


@pytest.mark.parametrize(
    "rows",
    [
        FIRST,
        [FIRST],
        list(FIRST.values()),
        pd.Series(FIRST),
        pd.DataFrame([FIRST]).iloc[:, ::-1].assign(more=1),
    ],
)
def test_encoder_accepts_any_row_container(rows):
    encoder = bp.Encoder.fit(MELONS)
    assert np.array_equal(encoder.transform(rows), encoder.transform(MELONS).x[:1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FIRST | {"色泽": "红"}, "红 is an unknown category for 色泽.*乌黑, 浅白, 青绿"),
        ([FIRST, FIRST | {"密度": "high"}], "row 1: high is not a number"),
        ({"密度": 1}, "no column 色泽"),
        ([1, 2], "8 values, got 2"),
    ],
)
def test_encoder_rejects_invalid_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        bp.Encoder.fit(MELONS).transform(rows)


def test_encoder_enforces_input_limit():
    with pytest.raises(ValueError, match="5,001 inputs exceed the limit"):
        bp.Encoder.fit(bp.Table({"w": [f"w{i}" for i in range(5001)]}, np.arange(5001) % 2))
