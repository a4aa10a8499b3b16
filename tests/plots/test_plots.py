import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import bplab as bp
from bplab import plots
from bplab.i18n import use_language

# Class 1 where x₁ + 2x₂ > 3.
LINE = bp.Network.from_weights([[[1.0], [2.0]]], [[3.0]])
SQUARE = bp.Dataset([[0, 0], [0, 4], [4, 0], [4, 4]], [0, 1, 1, 1])


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure((5, 4), 80)).figure.subplots()


def get_boundary_points(ax):
    return np.vstack(ax.collections[0].get_segments())


def get_pixel_color(ax, x, y):
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return np.asarray(ax.figure.canvas.buffer_rgba())[-row, column, :3].astype(int)


@pytest.mark.parametrize("threshold, level", [(None, 3), (0.8, 3 + np.log(4))])
def test_boundary_follows_threshold(ax, threshold, level):
    plots.boundary(ax, LINE, SQUARE, threshold=threshold, legend=False)
    assert get_boundary_points(ax) @ [1, 2] == pytest.approx(level, abs=0.01)
    (red, _, blue), (other_red, _, other_blue) = get_pixel_color(ax, 0.5, 0.3), get_pixel_color(ax, 3, 3)
    assert blue > red and other_red > other_blue  # class 0 is blue, class 1 orange


def test_boundary_uses_raw_coordinates_with_encoder(ax):
    encoder = bp.Encoder.fit(SQUARE)  # (x - 2) / 2, so a net input of 1 is x₁ + 2x₂ = 8
    plots.boundary(ax, bp.Network.from_weights([[[1.0], [2.0]]], [[1.0]]), SQUARE, encoder=encoder)
    assert get_boundary_points(ax) @ [1, 2] == pytest.approx(8, abs=0.01)


def test_unit_lines_mark_zero_net_input(ax):
    net = bp.Network([2, 5, 1], seed=3)
    encoder = bp.Encoder.fit(SQUARE)
    plots.points(ax, SQUARE)
    plots.unit_lines(ax, net, encoder)
    lines = ax.collections[0].get_segments()
    assert len(lines) >= 4
    for segment in lines:
        raw = ax.transLimits.inverted().transform(segment)
        net_input = encoder.transform(raw) @ net.weights[0] - net.thresholds[0]
        assert np.abs(net_input).max(axis=0).min() < 1e-9


def test_boundary_tints_three_classes(ax):
    net = bp.Network.from_weights([[[-3, 3, 0], [0, 0, 3]]], [[-6, 6, 6]])
    data = bp.Dataset([[0, 0], [4, 0], [2, 4]], [0, 1, 2])
    plots.boundary(ax, net, data, legend=False)
    strongest = [get_pixel_color(ax, *position).argmax() for position in [(0.3, 0.5), (3.7, 0.5), (2, 3.6)]]
    assert strongest == [2, 0, 1]  # blue, orange, green


def test_points_draws_test_set_hollow(ax):
    plots.points(ax, SQUARE, bp.Dataset([[1, 3]], [1]))
    (hollow,) = [line for line in ax.lines if line.get_markerfacecolor() == "white"]
    assert hollow.get_xydata().tolist() == [[1, 3]]


def test_boundary_takes_a_dataframe(ax):
    frame = pd.DataFrame({"kind": ["a", "b", "b", "a"], "u": [0.5, 0.1, 4.2, 3.3], "v": [0.2, 4.1, 0.3, 0.7]})
    plots.boundary(ax, LINE, frame, label="kind")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("u", "v")
    assert ax.lines[0].get_xydata().tolist() == [[0.5, 0.2], [3.3, 0.7]]


def test_points_rejects_three_inputs(ax):
    with pytest.raises(ValueError, match="plots.outputs"):
        plots.points(ax, bp.Dataset(np.eye(3), [0, 1, 0]))


def test_outputs_puts_each_sample_in_its_true_class_row(ax):
    plots.outputs(ax, LINE, SQUARE)
    marks = np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])
    assert marks[:, 0] == pytest.approx(1 / (1 + np.exp(-np.array([-3, 5, 1, 9]))))
    assert marks[:, 1].round().tolist() == [0, 1, 1, 1]


def test_curves_match_history(ax):
    run = bp.train(LINE, SQUARE, epochs=5, test=SQUARE[:2])
    plots.curves(ax, {"_first": run})
    assert [line.get_ydata().tolist() for line in ax.lines] == run.history[
        ["error", "test_error"]
    ].T.values.tolist()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_first", "test"]
    with pytest.raises(ValueError, match="accuracy"):
        plots.curves(ax, run, "acuracy")


def test_network_encodes_weight_as_width_and_color(ax):
    plots.network(ax, bp.Network.from_weights([[[-4.0], [1.0]]], [[0.0]]))
    edges = ax.collections[0]
    upper = int(np.argmax([segment[0, 1] for segment in edges.get_segments()]))
    assert edges.get_linewidths()[upper] > 3 * edges.get_linewidths()[1 - upper]
    assert edges.get_colors()[upper].argmax() != 1 and edges.get_colors()[1 - upper, :3].argmax() == 1


@pytest.mark.parametrize(
    "sizes, symbols",
    [
        ([3, 2], ["$x_i$", "$w_{ij}$", r"$\theta_j$"]),
        ([3, 5, 3], ["$x_d$", "$v_{ih}$", r"$\gamma_h$", "$b_h$", "$w_{hj}$", r"$\hat y_l$"]),
        ([19, 100, 100, 1], ["$v_{ih}^{(1)}$", "$v_{hr}^{(2)}$", "$w_{rj}$"]),
    ],
)
def test_network_draws_book_symbols(ax, sizes, symbols):
    plots.network(ax, bp.Network(sizes), symbols=True)
    ax.figure.canvas.draw()
    assert set(symbols) <= {text.get_text() for text in ax.texts}
    assert sum(len(edges.get_segments()) for edges in ax.collections) <= 400


@pytest.mark.parametrize("sizes", [[1, 1], [2, 2, 1], [4, 6, 4], [2, 14, 1], [2, 4, 4, 4, 1]])
def test_network_writes_each_weight_on_its_line(ax, sizes):
    net = bp.Network(sizes)
    plots.network(ax, net, show_values=True, digits=6)
    positions = {text.get_text().replace("−", "-"): text.get_position() for text in ax.texts}
    for w, edges in zip(net.weights, ax.collections, strict=True):
        for value, (start, end) in zip(sorted(w.flat, key=abs), edges.get_segments(), strict=True):
            x, y = positions[f"{value:.6g}"]
            assert y == pytest.approx(np.interp(x, *np.transpose([start, end])))


def test_network_writes_thresholds_with_their_symbols(ax):
    net = bp.Network.from_weights([[[1.0, 2.0]], [[3.0], [4.0]]], [[-0.35, 0.5], [0.6]])
    plots.network(ax, net, show_values=True)
    assert {"γ₁=−0.35", "γ₂=0.5", "θ₁=0.6"} <= {text.get_text() for text in ax.texts}


def test_network_rejects_values_that_cannot_fit(ax):
    with pytest.raises(ValueError, match="60 weights and thresholds, not 81"):
        plots.network(ax, bp.Network([2, 20, 1]), show_values=True)


def test_plots_keep_user_text_literal(ax):
    table = bp.Table(pd.DataFrame(SQUARE.x, columns=[r"$\nonsense$", "$x$"]), ["$a^$", "b", "b", "b"])
    plots.boundary(ax, LINE, table)
    plots.network(ax.figure.add_subplot(331), LINE, names=list(table.features))
    plots.outputs(ax.figure.add_subplot(332), LINE, SQUARE, classes=table.classes)
    ax.figure.canvas.draw()  # as maths, these would not parse
    assert ax.get_xlabel() == r"$\nonsense$"


def test_truncate_text_counts_columns():
    names = [
        plots.style.truncate_text(name, 6) for name in ("length", "lengths", "含糖率", "含糖比率", "a\nb")
    ]
    assert names == ["length", "lengt…", "含糖率", "含糖…", "a b"]


def test_plots_label_axes_in_chinese(ax):
    table = pd.DataFrame({"loss": ["squared", "mine"], "test_accuracy": [0.5, 0.7]})
    with use_language("zh"):
        plots.spread(ax, table, by="loss", column="test_accuracy")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("损失函数", "测试准确率")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["均方误差", "mine"]
