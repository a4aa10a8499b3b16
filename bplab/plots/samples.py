"""Data with any number of inputs: the network's output for each sample."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.plots import plane, style

if TYPE_CHECKING:
    from bplab.network import Network


def outputs(
    ax: Axes,
    net: "Network",
    data: Dataset,
    test: Dataset | None = None,
    threshold: float | None = None,
    classes: Sequence[object] | None = None,
) -> None:
    """Draw each sample's output in the row of its true class, or against its explicit target."""
    draw_frame(ax, net, data, threshold, classes)
    draw_output_markers(ax, net, data, test)


def draw_frame(
    ax: Axes, net: "Network", data: Dataset, threshold: float | None, classes: Sequence[object] | None
) -> None:
    """Draw the part of `outputs` that training does not change."""
    if data.labels is None:
        low, high = data.targets.min(), data.targets.max()
        padding = (high - low) / 10 or 1
        ax.set(xlim=(low - padding, high + padding), ylim=(low - padding, high + padding))
        ax.axline((low, low), slope=1, color=style.INK, lw=1)
        style.label_axes(ax, _("output ŷ"), _("target y"))
        return
    class_count, (low, high) = max(2, net.sizes[-1]), net.output.targets
    if net.sizes[-1] == 1:
        split = net.output.midpoint if threshold is None else threshold
        style.label_axes(ax, _("output ŷ, and the threshold"), _("true class"))
    else:
        low, high, split = -1, 1, 0
        style.label_axes(ax, _("margin of the true class's output (below 0: wrong)"), _("true class"))
    padding = (high - low) / 20
    ax.set(xlim=(low - padding, high + padding), ylim=(-0.5, class_count - 0.5))
    ax.locator_params(axis="x", nbins=6)
    rows = range(0, class_count, 1 + class_count // 16)
    ax.set_yticks(
        rows, [style.truncate_text(classes[c] if classes else c, 7) for c in rows], **style.LITERAL_TEXT
    )
    for c in range(class_count):
        x_range = (low - padding, split) if c == 0 and net.sizes[-1] == 1 else (split, high + padding)
        ax.fill_between(x_range, c - 0.47, c + 0.47, color=style.get_class_color(c), alpha=0.13, lw=0)
    ax.axvline(split, color=style.INK, lw=1.5)


def draw_output_markers(ax: Axes, net: "Network", data: Dataset, test: Dataset | None) -> None:
    """Draw the markers of `outputs`. A marker on its class's tint is a correct prediction."""
    point_count = len(data) + (0 if test is None else len(test))
    for subset, hollow in [(data, False)] + ([] if test is None else [(test, True)]):
        y_hat, labels, k = net.forward(subset.x), subset.labels, np.arange(len(subset))
        if labels is None:
            x, y, labels = y_hat.ravel(), subset.targets.ravel(), np.indices(y_hat.shape)[1].ravel()
        else:
            x = y_hat[:, 0] if net.sizes[-1] == 1 else plane.compute_margins(net, y_hat)[k, labels]
            y = labels + 0.8 * ((0.618034 * (k - hollow * len(subset)) + 0.5) % 1 - 0.5)  # even jitter
        plane.draw_markers(ax, np.column_stack([x.clip(*ax.get_xlim()), y]), labels, point_count, hollow)
