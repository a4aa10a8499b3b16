"""Data with two inputs: its points, and the regions into which a network divides their plane."""

from collections.abc import Sequence
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

import bplab as bp
from bplab.i18n import _
from bplab.plots import style
from bplab.tables.reading import to_table

GRID_SIZE = 160
MAX_POINTS = 3000  # more markers would only overlap


def points(
    ax: Axes,
    data: Any,
    test: Any = None,
    names: Sequence[str] | None = None,
    classes: Sequence[object] | None = None,
    legend: bool = True,
    label: str | None = None,
) -> None:
    """Draw data with two inputs: training points filled, `test` points hollow.

    `data` and `test` are each a Dataset, a Table, or a DataFrame whose class column is `label`.
    """
    data, test = (to_table(part, label) if isinstance(part, pd.DataFrame) else part for part in (data, test))
    if not isinstance(data, bp.Dataset):
        names, classes = names or list(data.features.columns), classes or list(data.classes)
    parts = [_convert_to_dataset(part, classes) for part in (data, test) if part is not None]
    x, labels = np.vstack([part.x for part in parts]), np.concatenate([part.labels for part in parts])
    xlim, ylim = compute_bounds(x).T
    ax.set(xlim=xlim, ylim=ylim)
    style.label_axes(ax, *(names or ("x₁", "x₂")))
    draw_markers(ax, x, labels, len(data))
    if legend:
        present = np.unique(labels)[: len(style.CLASS_COLORS)]
        entries = [(classes[c] if classes else _("class {label}").format(label=c), c) for c in present]
        add_class_legend(ax, entries + ([] if test is None else [(_("test point"), None)]))


def boundary(
    ax: Axes,
    net: bp.Network,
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
    bounds = np.transpose([ax.get_xlim(), ax.get_ylim()])
    pixels, lines = find_regions(net, create_grid(bounds, GRID_SIZE, encoder), bounds, threshold)
    ax.imshow(pixels, extent=(*ax.get_xlim(), *ax.get_ylim()), aspect=ax.get_aspect(), zorder=0)
    ax.add_collection(LineCollection(lines, colors=style.INK, linewidths=1.5, zorder=3), autolim=False)


def unit_lines(ax: Axes, net: bp.Network, encoder: Any = None) -> None:
    """Each unit of the first layer has a straight line, where its net input α − γ is 0: draw them all."""
    corners = create_grid(np.transpose([ax.get_xlim(), ax.get_ylim()]), 2, encoder)[[2, 3, 0]]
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


def create_grid(bounds: np.ndarray, size: int, encoder: Any) -> np.ndarray:
    """Return a network's inputs at `size` steps along each axis of `bounds`, top row first."""
    x, *y = np.linspace(bounds[0], bounds[1], size).T
    nodes = np.stack(np.meshgrid(x, *np.flip(y)), axis=-1).reshape(-1, bounds.shape[1])
    return nodes if encoder is None else encoder.transform(nodes)


def find_regions(net: bp.Network, grid: np.ndarray, bounds: np.ndarray, threshold: float | None) -> tuple:
    """Return an RGBA image of the predicted classes on a square grid, and the lines between them."""
    x, y = np.linspace(bounds[0], bounds[1], isqrt(len(grid))).T
    margins = compute_margins(net, net.forward(grid), threshold).T.copy().reshape(-1, len(y), len(x))
    colors = (to_rgba_array(list(map(style.get_class_color, range(len(margins))))) * 255).astype(np.uint8)
    pixels = colors.take(margins.argmax(axis=0), axis=0)
    pixels[..., 3] = 10 + 47 * np.fmin(margins.max(axis=0), 1)
    # Every boundary has a class other than 0 on one side.
    return pixels, [line for margin in margins[1:] for line in contour_generator(x, y[::-1], margin).lines(0)]


def compute_margins(net: bp.Network, y_hat: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """Return each class's output less the best other, (m, classes): 1 on target, 0 on the boundary."""
    threshold, span = net.decision_threshold(threshold), np.ptp(net.output.targets)
    if y_hat.shape[1] == 1:
        return np.hstack([threshold - y_hat, y_hat - threshold]) * 2 / span
    second, first = np.sort(y_hat, axis=1)[:, -2:].T[:, :, None]
    return (y_hat - np.where(y_hat == first, second, first)) / span


def compute_bounds(values: np.ndarray) -> np.ndarray:
    """Return the lowest and highest value of each column, (2, columns), widened by a margin."""
    low, high = values.min(axis=0), values.max(axis=0)
    margin = np.where(high > low, high - low, 1.0) / 10
    return np.array([low - margin, high + margin])


def draw_markers(ax: Axes, xy: np.ndarray, labels: np.ndarray, train_count: int) -> None:
    """Draw each sample in its class's color and shape. Those after the first `train_count` are hollow."""
    size = float(np.clip(14 / max(len(xy), 1) ** 0.2, 2.8, 8))
    for is_test, rows in [(True, np.arange(train_count, len(xy))), (False, np.arange(train_count))]:
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_POINTS])
        for label in np.unique(labels[rows]):
            ax.add_line(_create_marker_line(xy[rows[labels[rows] == label]], label, size, is_test))


def add_class_legend(ax: Axes, entries: Sequence[tuple[object, int | None]], **options: Any) -> None:
    """Add a legend of names, each with the label of its class, or None for the test points."""
    handles = [_create_marker_line(np.empty((0, 2)), label, 5.5, label is None) for _name, label in entries]
    style.add_legend(ax, handles, [name for name, _label in entries], handletextpad=0, **options)


def _create_marker_line(xy: np.ndarray, label: int | None, size: float, hollow: bool) -> Line2D:
    color = style.GREY if label is None else style.get_class_color(label)
    shape = style.CLASS_MARKERS[(label or 0) % len(style.CLASS_MARKERS)]
    face, edge = ("white", size / 6) if hollow else (color, 0)
    return Line2D(xy[:, 0], xy[:, 1], ls="", marker=shape, ms=size, mfc=face, mec=color, mew=edge)


def _convert_to_dataset(data: Any, classes: Any) -> bp.Dataset:
    if not isinstance(data, bp.Dataset):
        data = bp.Dataset(data.features, pd.Index(classes).get_indexer(data.labels))
    if data.x.shape[1] != 2 or data.labels is None:
        raise ValueError(_("This plot needs two inputs and class labels: use plots.outputs for other data."))
    return data
