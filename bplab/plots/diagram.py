"""A network as circles and lines, from its inputs on the left to its outputs on the right."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from bplab.i18n import _
from bplab.plots import style

if TYPE_CHECKING:
    from bplab.network import Network

MAX_EDGES = 400  # beyond this count, only the largest weights are drawn
MAX_NAMES = 32


def network(
    ax: Axes,
    net: "Network",
    symbols: bool = False,
    names: Sequence[str] | None = None,
    lit: tuple[int, int | None, int] | None = None,
) -> None:
    """Draw `net`: a line's width is its weight's size, green if positive and purple if negative.

    `symbols` draws the book's notation in place of the weights. `names` labels the inputs. `lit` is a
    weight's (layer, source, unit), with source None for a threshold: highlight its paths to the outputs.
    """
    draw_frame(ax, net, names)
    draw_edges(ax, net, is_muted=symbols or lit is not None)
    if lit is not None:
        _highlight_paths(ax, net, *lit)
    if symbols:
        _draw_symbols(ax, net)
    for layer in range(len(net.sizes)):
        diameter = draw_units(ax, net, layer)
        if not symbols and diameter >= 13:
            for n, position in enumerate(get_unit_positions(net, layer)):
                _draw_text(ax, position, format_unit_name(net, layer, n), fontsize=min(10, diameter / 2.3))
        caption = _format_layer_caption(net, layer, symbols)
        _draw_text(ax, (layer / len(net.weights), -0.04), caption, fontsize=8, color=style.GREY)


def _format_layer_caption(net: "Network", layer: int, symbols: bool) -> str:
    if layer == 0:
        name, singular, plural = _("input layer"), _("1 input"), _("{count:,} inputs")
    elif layer == len(net.weights):
        name, singular, plural = _("output layer"), _("1 output"), _("{count:,} outputs")
    else:
        name, singular, plural = _("hidden layer"), _("1 hidden"), _("{count:,} hidden")
    return name if symbols else singular if net.sizes[layer] == 1 else plural.format(count=net.sizes[layer])


def format_unit_name(net: "Network", layer: int, index: int) -> str:
    """Return x₁, b₁, b′₁ (second hidden layer) or ŷ₁. Layer 0 is the inputs, and `index` counts from 0."""
    letter = "x" if layer == 0 else "ŷ" if layer == len(net.weights) else "b" + "′" * (layer - 1)
    return letter + style.format_subscript(index + 1)


def get_unit_positions(net: "Network", layer: int) -> np.ndarray:
    """Return the centers of a layer's units, in the unit square."""
    size = net.sizes[layer]
    heights = 0.5 - (np.arange(size) - (size - 1) / 2) / max(size, 4)
    return np.column_stack([np.full(size, layer / len(net.weights)), heights])


def draw_frame(ax: Axes, net: "Network", names: Sequence[str] | None = None) -> None:
    """Draw the part of the diagram that depends on the inputs alone."""
    ax.set_axis_off()
    label_width = 0.0
    if names is not None and len(names) <= MAX_NAMES:
        size = min(8.5, 0.85 * _get_size_in_points(ax)[1] / len(names))
        for name, position in zip(names, get_unit_positions(net, 0), strict=True):
            text = ax.annotate(
                style.truncate_text(name, 18),
                tuple(position),
                (-_get_unit_diameter(ax, len(names)) / 2 - 3, 0),
                textcoords="offset points",
                **{"ha": "right", "va": "center", "fontsize": size, **style.LITERAL_TEXT},
            )
            label_width = max(label_width, text.get_window_extent().width / ax.bbox.width)
    ax.set(xlim=(-0.16 - 1.3 * min(label_width, 0.5) / (1 - min(label_width, 0.5)), 1.16), ylim=(-0.08, 1))


def draw_edges(ax: Axes, net: "Network", is_muted: bool = False) -> None:
    edges_per_layer = MAX_EDGES // len(net.weights)
    max_weight = max(3.0, *(np.abs(w).max() for w in net.weights))  # it gets the widest line
    for layer, w in enumerate(net.weights):
        source, unit = np.unravel_index(np.argsort(np.abs(w), axis=None)[-edges_per_layer:], w.shape)
        segments = np.stack(
            [get_unit_positions(net, layer)[source], get_unit_positions(net, layer + 1)[unit]], axis=1
        )
        size = np.abs(w[source, unit]) / max_weight
        max_line_width = np.clip(24 / len(segments) ** 0.5, 1.6, 4.5)
        colors = to_rgba_array([style.NEGATIVE, style.POSITIVE])[(w[source, unit] > 0).astype(int)]
        colors[:, 3] = 0.35 + 0.55 * size
        options = (
            {"colors": "#C5CAD1", "lw": 0.8}
            if is_muted
            else {"colors": colors, "lw": 0.2 + max_line_width * size}
        )
        ax.add_collection(LineCollection(list(segments), zorder=1, **options), autolim=False)


def draw_units(ax: Axes, net: "Network", layer: int) -> float:
    """Draw a layer's circles, and return their diameter in points."""
    x, y = get_unit_positions(net, layer).T
    diameter = _get_unit_diameter(ax, net.sizes[layer])
    options: dict[str, Any] = {"mfc": "white", "mec": style.INK, "mew": min(1, diameter / 10)}
    ax.add_line(Line2D(x, y, ls="", marker="o", ms=diameter, zorder=3, clip_on=False, **options))
    return diameter


def _highlight_paths(ax: Axes, net: "Network", layer: int, source: int | None, unit: int) -> None:
    """Highlight one weight, and every path from its unit to the outputs."""
    sources = get_unit_positions(net, layer + 1)[[unit]]
    highlight: dict[str, Any] = {"color": style.HIGHLIGHT, "zorder": 2, "clip_on": False}
    ax.plot(
        *sources.T,
        "o",
        ms=_get_unit_diameter(ax, net.sizes[layer + 1]) + (10 if source is None else 5),
        **highlight,
    )
    if source is not None:
        ax.plot(*np.vstack([get_unit_positions(net, layer)[source], sources]).T, lw=4, **highlight)
    for next_layer in range(layer + 2, len(net.sizes)):
        targets = get_unit_positions(net, next_layer)[:: 1 + net.sizes[next_layer] // 30]
        paths = [[a, b] for a in sources for b in targets]
        ax.add_collection(
            LineCollection(paths, lw=min(1.8, 6 / len(paths) ** 0.5), **highlight), autolim=False
        )
        sources = targets


def _draw_symbols(ax: Axes, net: "Network") -> None:
    """Label the middle unit of each layer, its threshold, and the weights that join them (figure 5.7)."""
    last = len(net.weights)
    indices = ["i", *("hrstu"[n % 5] for n in range(last - 1)), "j"]
    middle_units = [size // 2 for size in net.sizes]
    path = np.array([get_unit_positions(net, layer)[n] for layer, n in enumerate(middle_units)])
    ax.plot(*path.T, color=style.HIGHLIGHT, lw=2.2, zorder=2)
    label_options: dict[str, Any] = {
        "fontsize": 11 if last < 3 else 9,
        "color": style.HIGHLIGHT,
        "textcoords": "offset points",
        "zorder": 4,
    }
    label_options |= {
        "ha": "center",
        "va": "bottom",
        "bbox": {"fc": "white", "ec": "none", "pad": 0.5, "alpha": 0.85},
    }
    for layer, size in enumerate(net.sizes):
        superscript = f"^{{({layer})}}" if last > 2 and 0 < layer < last else ""
        letter, count = ("x", "d") if layer == 0 else (r"\hat y", "l") if layer == last else ("b", "q")
        index, diameter = indices[layer], _get_unit_diameter(ax, size)
        for n, name in {size - 1: count, 0: "1"}.items():
            if diameter >= 13 and n != middle_units[layer]:
                _draw_text(
                    ax,
                    get_unit_positions(net, layer)[n],
                    f"${letter}_{name}{superscript}$",
                    fontsize=diameter / 2.7,
                )
        _draw_text(ax, path[layer], f"${letter}_{index}{superscript}$", fontsize=max(8, diameter / 2.7))
        if layer:
            weight, threshold = ("w", r"\theta") if layer == last else ("v", r"\gamma")
            middle = (path[layer - 1] + path[layer]) / 2
            ax.annotate(
                f"${weight}_{{{indices[layer - 1]}{index}}}{superscript}$",
                tuple(middle),
                (0, 4),
                **label_options,
            )
            offset = (0.5 * diameter + 6, -0.25 * diameter - 15)
            ax.annotate(f"${threshold}_{index}{superscript}$", tuple(path[layer]), offset, **label_options)


def _draw_text(ax: Axes, position: Any, text: str, **options: Any) -> None:
    ax.text(position[0], position[1], text, ha="center", va="center", zorder=4, **options)


def _get_size_in_points(ax: Axes) -> np.ndarray:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def _get_unit_diameter(ax: Axes, size: int) -> float:
    axes_width, axes_height = _get_size_in_points(ax)
    return float(np.clip(min(0.72 * axes_height / max(size, 4), axes_width / 8), 2, 27))
