"""Data with any number of inputs: the network's output for each sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

import bplab as bp
from bplab.i18n import _
from bplab.plots import plane, style

GOLDEN_RATIO = 0.618034  # its multiples spread evenly modulo 1


class OutputLayout(NamedTuple):
    points: np.ndarray
    bounds: np.ndarray  # the lowest and the highest corner of the plot
    axis_labels: tuple[str, str]
    line: np.ndarray  # the ends of the decision threshold, or of the diagonal
    bands: list[np.ndarray]  # for each class, two corners of where it is predicted correctly


def outputs(
    ax: Axes,
    net: bp.Network,
    data: bp.Dataset,
    test: bp.Dataset | None = None,
    threshold: float | None = None,
    classes: Sequence[object] | None = None,
) -> None:
    """Draw each sample's output in the row of its true class, or its first against an explicit target."""
    layout = lay_out_outputs(net, data, threshold)
    ax.set(xlim=layout.bounds[:, 0], ylim=layout.bounds[:, 1])
    style.label_axes(ax, *layout.axis_labels)
    ax.plot(*layout.line.T, color=style.INK, lw=1.5)
    for label, corners in enumerate(layout.bands):
        ax.fill_between(corners[:, 0], *corners[:, 1], color=style.get_class_color(label), alpha=0.13, lw=0)
    if rows := range(0, len(layout.bands), 1 + len(layout.bands) // 16):
        names = [style.truncate_text(classes[row] if classes else row, 7) for row in rows]
        ax.set_yticks(rows, names, **style.LITERAL_TEXT)
    parts = [data] if test is None else [data, test]
    points = [lay_out_outputs(net, part, threshold).points for part in parts]
    labels = [np.zeros(len(part), int) if part.labels is None else part.labels for part in parts]
    plane.draw_markers(ax, np.vstack(points), np.concatenate(labels), len(data))


def lay_out_outputs(net: bp.Network, data: bp.Dataset, threshold: float | None) -> OutputLayout:
    y_hat, k = net.forward(data.x), np.arange(len(data))
    if data.labels is None:
        bounds = plane.compute_bounds(data.targets[:, :1]).repeat(2, axis=1)
        points = np.column_stack([data.targets[:, 0], y_hat[:, 0]]).clip(*bounds)
        return OutputLayout(points, bounds, (_("target y"), _("output ŷ")), bounds, [])
    if net.sizes[-1] == 1:
        x, label = y_hat[:, 0], _("output ŷ, and the threshold")
        (low, high), split = net.output.targets, net.decision_threshold(threshold)
    else:
        x, label = plane.compute_margins(net, y_hat)[k, data.labels], _("margin of the true class")
        low, high, split = -1, 1, 0
    padding, class_count = (high - low) / 20, max(2, net.sizes[-1])
    bounds = np.array([[low - padding, -0.5], [high + padding, class_count - 0.5]])
    y = data.labels + 0.8 * ((GOLDEN_RATIO * k + 0.5) % 1 - 0.5)
    points = np.column_stack([x.clip(low - 0.7 * padding, high + 0.7 * padding), y])
    bands = [np.array([[split, row - 0.48], [high + padding, row + 0.48]]) for row in range(class_count)]
    if net.sizes[-1] == 1:
        bands[0][:, 0] = low - padding, split
    line = np.column_stack([[split, split], bounds[:, 1]])
    return OutputLayout(points, bounds, (label, _("true class")), line, bands)
