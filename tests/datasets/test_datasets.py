import numpy as np
import pytest

import bplab as bp


def test_double_moon_draws_two_half_rings():
    moons = bp.double_moon(20_000, distance=-4)
    for label, centre, side in [(0, (0, 0), 1), (1, (10, 4), -1)]:
        x, y = (moons.x[moons.labels == label] - centre).T
        assert len(x) == 10_000 and (side * y >= 0).all()
        assert np.quantile(np.hypot(x, y), [0, 0.25, 0.5, 1]) == pytest.approx([7, 8.5, 10, 13], abs=0.1)
        assert np.quantile(abs(np.arctan2(y, x)), [0.25, 0.75]) / np.pi == pytest.approx(
            [0.25, 0.75], abs=0.02
        )


@pytest.mark.parametrize("make", [bp.double_moon, bp.circles, bp.spirals])
def test_generators_obey_seed_and_noise(make):
    assert (make(seed=1).x == make(seed=1).x).all() and (make(seed=1).x != make(seed=2).x).any()
    assert (make(noise=0.5).x - make().x).std() == pytest.approx(0.5, abs=0.05)


def test_dataset_copies_its_arrays():
    x = np.zeros((2, 1))
    data = bp.Dataset(x, [0, 1])
    x[0] = 5
    assert data.x.tolist() == [[0], [0]] and data[1].labels.tolist() == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [[0, 1], [2, np.nan]], "labels": [0, 1]}, r"x\[1, 1\] is NaN"),
        ({"x": [["green"]], "labels": [0]}, "Encoder"),
        ({"x": [0, 1], "labels": [0, 1]}, "a row for each sample"),
        ({"x": [[0], [1]], "labels": [-1, 1]}, "classes 0, 1, 2"),
        ({"x": [[0], [1]], "labels": [0]}, "len.x.=2 and len.labels.=1"),
        ({"x": [[0]], "targets": [np.inf]}, "infinite"),
        ({"x": [[0]]}, "labels or targets"),
    ],
)
def test_dataset_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bp.Dataset(**arguments)
