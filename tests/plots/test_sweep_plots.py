"""The plots of a sweep show the numbers that they are given."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bplab as bp


def test_spread_has_a_dot_for_each_start_and_a_bar_at_each_median():
    table = pd.DataFrame({"units": [10, 10, 10, 4, 4], "accuracy": [0.1, 0.2, 0.9, 0.5, 0.7]})
    ax = Figure().subplots()
    bp.plots.spread(ax, table, by="units", column="accuracy")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["10", "4"]
    assert [list(line.get_ydata()) for line in ax.lines] == [[0.1, 0.2, 0.9], [0.5, 0.7]]
    assert [round(np.mean(line.get_xdata())) for line in ax.lines] == [0, 1]
    assert [bar.get_segments()[0][0, 1] for bar in ax.collections] == [0.2, 0.6]


def test_sheaf_draws_each_history_in_group_color():
    def trial(rate, seed):
        return bp.Trial(bp.Network([2, 2, 1], seed=seed), bp.xor(), rate, epochs=5)

    table, ax = bp.sweep(trial, rate=[0.1, 1], seed=[0, 1]), Figure().subplots()
    bp.plots.sheaf(ax, table, by="rate")
    assert [line.get_ydata()[-1] for line in ax.lines] == table.error.tolist()
    a, b, c, d = (line.get_color() for line in ax.lines)
    assert a == b != c == d
