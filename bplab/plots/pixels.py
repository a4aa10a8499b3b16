"""Rows of numbers as small square images: samples, or the weights into units."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from bplab.i18n import _
from bplab.plots import style

SIGNED_COLORS = LinearSegmentedColormap.from_list("signed", [style.NEGATIVE, "white", style.POSITIVE])
PITCH_X, PITCH_Y = 1.15, 1.4  # in image widths


def images(ax: Axes, rows: ArrayLike, titles: Sequence[object] = (), columns: int = 8) -> None:
    """Draw each row, whose length is a square number, as an image under its title.

    If any value is negative, the colors are those of weights: green above 0 and purple below.
    """
    array = np.atleast_2d(np.asarray(rows, float))
    side = isqrt(array.shape[1])
    if side * side != array.shape[1]:
        raise ValueError(_("A row has {0} values, which is not a square number.").format(array.shape[1]))
    limit, is_signed = float(np.abs(array).max(initial=0)) or 1.0, bool((array < 0).any())
    colors = SIGNED_COLORS if is_signed else "Greys"
    for index, row in enumerate(array):
        left, top = index % columns * PITCH_X, index // columns * PITCH_Y
        extent = left, left + 1, top + 1, top
        ax.imshow(row.reshape(side, side), colors, vmin=-limit if is_signed else 0, vmax=limit, extent=extent)
        if index < len(titles):
            title = style.truncate_text(titles[index], 12)
            ax.text(left + 0.5, top - 0.04, title, ha="center", va="bottom", size=8, **style.LITERAL_TEXT)
    ax.set(xlim=(0, columns * PITCH_X), ylim=(max(-(-len(array) // columns), 1) * PITCH_Y - 0.3, -0.3))
    ax.set_axis_off()
