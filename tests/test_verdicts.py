import pandas as pd
import pytest
from scipy.stats import binomtest

from bplab.verdicts import compute_interval, judge


@pytest.mark.parametrize(("k", "n"), [(0, 20), (1, 1), (7, 20), (26, 40), (40, 40)])
def test_interval_matches_scipy_wilson(k, n):
    assert compute_interval(k, n) == pytest.approx(tuple(binomtest(k, n).proportion_ci(method="wilson")))


def test_judge_needs_whole_interval_on_one_side():
    came_true = pd.Series({(k, seed): seed < k for k in (15, 14, 6, 5) for seed in range(20)})
    table = judge("a claim", came_true)
    assert table.verdict.tolist() == ["holds", "undecided", "undecided", "fails"]
    assert table.loc[("a claim", "14"), "came true in"] == "14 of 20"
    assert judge("a claim", came_true[15]).verdict.tolist() == ["holds"]


def test_judge_rejects_numbers():
    with pytest.raises(ValueError, match="True or False"):
        judge("a claim", pd.Series([0.9, 1.0]))
