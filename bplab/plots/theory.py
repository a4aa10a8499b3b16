"""Plots for the derivation: one neuron, and activation functions with their derivatives."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bplab.components.activations import Activation
from bplab.i18n import _
from bplab.plots import style


def neuron(ax: Axes) -> None:
    """Draw the inputs, weights, the sum less the threshold, the activation and the output."""
    box = {"boxstyle": "round,pad=0.7", "fc": "white", "ec": style.INK}
    arrow = {"arrowstyle": "-|>", "color": style.GREY, "shrinkA": 12, "shrinkB": 3}

    def draw_text(x: float, y: float, text: str, boxed: bool = False) -> None:
        ax.text(x, y, text, ha="center", va="center", fontsize=12, bbox=box if boxed else None)

    for y, i in [(1, "1"), (0, "2"), (-1, "d")]:
        draw_text(0, y, f"$x_{i}$")
        draw_text(1.1, 0.66 * y + 0.2, f"$w_{i}$")
        ax.annotate("", (2.65, 0.2 * y), (0, y), arrowprops=arrow)
    draw_text(0, -0.5, "⋮")
    draw_text(3.3, 0, r"$\sum_i w_i x_i - \theta$", boxed=True)
    draw_text(5.6, 0, "$f$", boxed=True)
    draw_text(7.1, 0, r"$\hat y$")
    for start, end in [(3.9, 5.3), (5.6, 6.9)]:
        ax.annotate("", (end, 0), (start, 0), arrowprops=arrow)
    captions = _("inputs"), _("weights"), _("net input"), _("activation"), _("output")
    for x, caption in zip([0, 1.2, 3.3, 5.6, 7.1], captions, strict=True):
        ax.text(x, -1.5, caption, ha="center", color=style.GREY)
    ax.set(xlim=(-0.5, 7.6), ylim=(-1.7, 1.3))
    ax.set_axis_off()


def activations(values: Axes, slopes: Axes, functions: Sequence[Activation]) -> None:
    """Draw each function on the Axes `values`, and its derivative on the Axes `slopes`."""
    x = np.linspace(-5, 5, 401)
    for f in functions:
        values.plot(x, f(x), label=f.label)
        slopes.plot(x, f.derivative(x))
    for ax, name in [(values, _("output f(x)")), (slopes, _("slope f′(x)"))]:
        style.label_axes(ax, _("net input x"), name)
        ax.grid()
    values.legend()
