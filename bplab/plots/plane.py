"""Data with two inputs: its points, and the regions into which a network divides their plane."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.path import Path

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.plots import style
from bplab.tables.reading import to_table

if TYPE_CHECKING:
    from bplab.network import Network

MAX_POINTS = 3000  # more markers would only overlap
TINT_BY_MARGIN = {0.0: 0.06, 0.3: 0.11, 0.6: 0.16, 0.9: 0.21}  # the tint of a region from each margin up


def points(
    ax: Axes,
    data: Any,
    test: Any = None,
    names: Sequence[str] | None = None,
    classes: Sequence[object] | None = None,
    legend: bool = True,
    label: str | None = None,
) -> list[Line2D]:
    """Draw data with two inputs: training points filled, `test` points hollow.

    `data` and `test` are each a Dataset, a Table, or a DataFrame whose class column is `label`.
    """
    data, test = (to_table(part, label) if isinstance(part, pd.DataFrame) else part for part in (data, test))
    if not isinstance(data, Dataset):
        names, classes = names or list(data.features.columns), classes or list(data.classes)
    data = _convert_to_dataset(data, classes)
    test = None if test is None else _convert_to_dataset(test, classes)
    x = data.x if test is None else np.vstack([data.x, test.x])
    low, high = x.min(axis=0), x.max(axis=0)
    span = np.where(high > low, high - low, 1.0)
    ax.set_xlim(low[0] - span[0] / 10, high[0] + span[0] / 10)
    ax.set_ylim(low[1] - span[1] / 10, high[1] + span[1] / 10)
    style.label_axes(ax, *(names or ("x₁", "x₂")))
    lines = [] if test is None else draw_markers(ax, test.x, test.labels, len(x), hollow=True)
    lines += draw_markers(ax, data.x, data.labels, len(x))
    if legend:
        style.add_legend(
            ax, *create_legend_entries(data.labels, classes, test is not None), loc="best", handletextpad=0
        )
    return lines


def boundary(
    ax: Axes,
    net: "Network",
    data: Any,
    test: Any = None,
    threshold: float | None = None,
    names: Sequence[str] | None = None,
    encoder: Any = None,
    classes: Sequence[object] | None = None,
    legend: bool = True,
    label: str | None = None,
) -> None:
    """Draw the points over the class that `net` predicts. A deeper tint is a larger margin.

    With an `encoder`, `data` and `test` are raw, and the network sees each position through the encoder.
    """
    points(ax, data, test, names, classes, legend, label)
    draw_regions(ax, net, threshold, encoder)


def draw_regions(ax: Axes, net: "Network", threshold: float | None, encoder: Any, steps: int = 160) -> None:
    """Tint each class's region, and draw the line between them."""
    grid_x, grid_y, inputs = _create_grid(ax.get_xlim(), ax.get_ylim(), steps, encoder)
    margins = compute_margins(net, net.forward(inputs), threshold)
    bands, tints = [], []
    edges: list[np.ndarray] = []
    for label in np.unique(margins.argmax(axis=1)):
        contours: Any = contour_generator(
            grid_x, grid_y, margins[:, label].reshape(steps, steps), fill_type="ChunkCombinedCode"
        )
        for level, tint in TINT_BY_MARGIN.items():
            (corners,), (codes,) = contours.filled(level, np.inf)
            if corners is not None:
                bands.append(Path(corners, codes))
                tints.append(1 - tint * (1 - np.array(to_rgb(style.get_class_color(label)))))
        edges += contours.lines(0) if label else []  # every edge has a class other than 0 on one side
    ax.add_collection(PathCollection(bands, facecolors=tints, linewidths=0, zorder=0), autolim=False)
    ax.add_collection(LineCollection(edges, colors=style.INK, linewidths=1.5, zorder=3), autolim=False)


def unit_lines(ax: Axes, net: "Network", encoder: Any = None) -> None:
    """Each unit of the first layer has a straight line, where its net input α − γ is 0: draw them all."""
    corners = _create_grid(ax.get_xlim(), ax.get_ylim(), 2, encoder)[2][:3]
    z = corners @ net.weights[0] - net.thresholds[0]
    # In the axes' own unit square the net input is z[0] + normal · position.
    normal = (z[1:] - z[0]).T
    length = np.hypot(*normal.T)
    is_visible = np.abs(z[0]) < 2 * length
    normal, offset = normal[is_visible] / length[is_visible, None], z[0, is_visible] / length[is_visible]
    nearest_point, direction = -offset[:, None] * normal, 2 * normal[:, ::-1] * [1, -1]
    lines = list(np.stack([nearest_point - direction, nearest_point + direction], axis=1))
    line_options: dict[str, Any] = {"colors": style.INK, "alpha": 0.25, "linewidths": 0.6, "zorder": 1}
    ax.add_collection(LineCollection(lines, transform=ax.transAxes, **line_options), autolim=False)


def compute_margins(net: "Network", y_hat: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """Return each class's output less the best other, (m, classes): 1 on target, 0 on the boundary."""
    low, high = net.output.targets
    if y_hat.shape[1] == 1:
        margins = (y_hat - (net.output.midpoint if threshold is None else threshold)) / (high - low) * 2
        return np.hstack([-margins, margins])
    if threshold is not None:
        raise ValueError(_("With several outputs the largest one decides the class: omit threshold."))
    second, first = np.sort(y_hat, axis=1)[:, -2:].T[:, :, None]
    return (y_hat - np.where(y_hat == first, second, first)) / (high - low)


def draw_markers(
    ax: Axes, xy: np.ndarray, labels: np.ndarray, point_count: int, hollow: bool = False
) -> list[Line2D]:
    """Draw a marker for each sample in its class's color and shape, smaller as `point_count` grows."""
    if len(xy) > MAX_POINTS:
        subset = np.random.default_rng(0).choice(len(xy), MAX_POINTS, replace=False)
        xy, labels = xy[subset], labels[subset]
    size = float(np.clip(14 / point_count**0.2, 2.8, 8))
    return [ax.add_line(_create_marker_line(xy[labels == c], c, size, hollow)) for c in np.unique(labels)]


def create_legend_entries(
    labels: np.ndarray, classes: Sequence[object] | None, test: bool
) -> tuple[list[Line2D], list[str]]:
    """Return the handles and labels of a legend for `draw_markers`."""
    classes_present = np.unique(labels)[: len(style.CLASS_COLORS)]
    handles = [_create_marker_line(np.empty((0, 2)), c, 5.5, False) for c in classes_present]
    names = [
        style.truncate_text(classes[c], 16) if classes else _("class {label}").format(label=c)
        for c in classes_present
    ]
    if test:
        handles.append(Line2D([], [], ls="", marker="o", ms=5, mfc="white", mec=style.GREY))
    return handles, names + [_("test point")] * test


@lru_cache(maxsize=8)
def _create_grid(
    xlim: tuple[float, float], ylim: tuple[float, float], steps: int, encoder: Any
) -> tuple[Any, ...]:
    """Return the x and y coordinates of a grid, and the network's inputs at its nodes, bottom row first."""
    grid_x, grid_y = np.linspace(*xlim, steps), np.linspace(*ylim, steps)
    nodes = np.stack(np.meshgrid(grid_x, grid_y), axis=-1).reshape(-1, 2)
    return grid_x, grid_y, nodes if encoder is None else encoder.transform(nodes)


def _create_marker_line(xy: np.ndarray, label: int, size: float, hollow: bool) -> Line2D:
    color, shape = style.get_class_color(label), style.CLASS_MARKERS[label % len(style.CLASS_MARKERS)]
    face, edge = ("white", size / 6) if hollow else (color, 0)
    return Line2D(xy[:, 0], xy[:, 1], ls="", marker=shape, ms=size, mfc=face, mec=color, mew=edge)


def _convert_to_dataset(data: Any, classes: Any) -> Dataset:
    if not isinstance(data, Dataset):
        data = Dataset(data.features, pd.Index(classes).get_indexer(data.labels))
    if data.x.shape[1] != 2 or data.labels is None:
        raise ValueError(_("This plot needs two inputs and class labels: use plots.outputs for other data."))
    return data
