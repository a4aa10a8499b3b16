"""The size of the gradient in each layer of a deep network."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

import bplab as bp
from bplab.i18n import _
from bplab.i18n.notebook_translation import tr
from bplab.plots import style
from bplab.verify import gradients

Networks = bp.Network | Sequence[bp.Network]


def gradient_norms(
    ax: Axes, networks: Networks | Mapping[str, Networks], data: bp.Dataset, loss: str | bp.Loss = "squared"
) -> None:
    """Draw the norm of each layer's gradient on `data`, on a log scale.

    Parameters
    ----------
    ax : Axes
    networks : Network, a list of networks of one depth, or {label: either of those}
        A list is drawn as its median, in a band from its lowest norm to its highest.
    data : Dataset
    loss : str or Loss
    """
    groups, handles = networks if isinstance(networks, Mapping) else {"": networks}, []
    for index, group in enumerate(groups.values()):
        members = group if isinstance(group, Sequence) else [group]
        norms = np.array([gradients(net, data, loss).norms for net in members])
        layers, color = np.arange(1, norms.shape[1] + 1), style.get_line_color(index)
        marker = style.CLASS_MARKERS[index % len(style.CLASS_MARKERS)]
        ax.fill_between(layers, norms.min(axis=0), norms.max(axis=0), color=color, alpha=0.15, lw=0)
        handles += ax.plot(layers, np.median(norms, axis=0), color=color, marker=marker, ms=4)
    ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True))
    ax.grid(color=style.GRID)
    style.label_axes(ax, _("layer, counted from the inputs"), _("gradient norm"))
    if groups is networks:
        style.add_legend(ax, handles, list(map(tr, groups)))
