"""A network as circles and lines, from its inputs on the left to its outputs on the right."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from bplab.i18n import _
from bplab.network import Network
from bplab.notation import ParameterIndex, format_layer_name, format_number, format_unit_name
from bplab.plots import style

MAX_EDGES = 400  # beyond this count, only the largest weights are drawn
MAX_NAMES = 32
MAX_VALUES = 60  # weights and thresholds that fit on a diagram
MIN_NAMED_DIAMETER = 13  # points
LABEL_BOX = {"fc": "white", "ec": "none", "pad": 0.9, "alpha": 0.9}


def network(
    ax: Axes,
    net: Network,
    symbols: bool = False,
    names: Sequence[str] | None = None,
    lit: ParameterIndex | None = None,
    show_values: bool = False,
    digits: int = 3,
) -> None:
    """Draw `net`: a line's width is its weight's size, green if positive and purple if negative.

    `symbols` draws the book's notation in place of the weights. `names` labels the inputs. `lit` is a
    weight's (layer, source, unit), with source None for a threshold: highlight its paths to the outputs.
    `show_values` writes each weight and threshold, to `digits` significant digits.
    """
    if show_values and len(net.parameters) > MAX_VALUES:
        message = _("show_values fits {limit} weights and thresholds, not {count:,}: use fewer units.")
        raise ValueError(message.format(limit=MAX_VALUES, count=len(net.parameters)))
    diagram = NetworkDiagram(ax, net, names, min_rows=2 if show_values else 4)
    diagram.draw_edges(is_muted=symbols or lit is not None)
    if lit is not None:
        diagram.highlight_paths(*lit)
    if symbols:
        diagram.draw_symbols()
    else:
        diagram.draw_unit_names()
    if show_values:
        diagram.draw_values(digits)


class NetworkDiagram:
    """Creating it draws the units, and the names of the inputs and layers.

    By layer, `centers` has the units' positions in the unit square, and `diameters` their size in points.
    """

    def __init__(self, ax: Axes, net: Network, names: Sequence[str] | None, min_rows: int = 4):
        self.ax, self.net = ax, net
        self.centers: list[np.ndarray] = []
        self.diameters: list[float] = []
        width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        font_size = min(8, width / 6 / len(net.sizes))
        for layer, size in enumerate(net.sizes):
            x, row_count = layer / len(net.weights), max(size, min_rows)
            y = 0.5 - (np.arange(size) - (size - 1) / 2) / row_count
            diameter = np.clip(min(0.72 * height / row_count, width / max(8, 1.8 * len(net.sizes))), 2, 27)
            self.centers.append(np.column_stack([np.full(size, x), y]))
            self.diameters.append(diameter)
            outline: dict[str, Any] = {"mfc": "white", "mec": style.INK, "mew": min(1, diameter / 10)}
            ax.plot(*self.centers[-1].T, "o", ms=diameter, zorder=3, clip_on=False, **outline)
            count = f"\n({size:,})" if diameter < MIN_NAMED_DIAMETER else ""
            self._draw_text((x, -0.02), format_layer_name(net, layer) + count, font_size, c="grey", va="top")
        name_width = 0.0  # as a fraction of the Axes
        if names is not None and len(names) <= MAX_NAMES:
            font_size = min(8.5, 0.85 * height / len(names))
            offset = (-self.diameters[0] / 2 - 3, 0)
            for name, center in zip(names, self.centers[0], strict=True):
                name = style.truncate_text(name, 24)
                text = self._draw_text(center, name, font_size, offset, ha="right", **style.LITERAL_TEXT)
                name_width = np.clip(text.get_window_extent().width / ax.bbox.width, name_width, 0.5)
        ax.set(xlim=(-0.16 - 1.3 * name_width / (1 - name_width), 1.16), ylim=(-0.1, 1))
        ax.set_axis_off()

    def draw_edges(self, is_muted: bool = False) -> None:
        weights = self.net.weights
        max_weight = max(3.0, *(np.abs(w).max() for w in weights))  # it gets the widest line
        for layer, w in enumerate(weights):
            largest = np.argsort(np.abs(w), axis=None)[-(MAX_EDGES // len(weights)) :]
            source, unit = np.unravel_index(largest, w.shape)
            segments = list(np.stack([self.centers[layer][source], self.centers[layer + 1][unit]], axis=1))
            strength = np.abs(w[source, unit]) / max_weight
            colors = to_rgba_array(list(np.where(w[source, unit] > 0, style.POSITIVE, style.NEGATIVE)))
            colors[:, 3] = 0.35 + 0.55 * strength
            widths = 0.4 + np.clip(24 / len(segments) ** 0.5, 1.6, 4.5) * strength
            line_style = {"colors": "#C5CAD1", "lw": 0.8} if is_muted else {"colors": colors, "lw": widths}
            self.ax.add_collection(LineCollection(segments, zorder=1, **line_style), autolim=False)

    def draw_unit_names(self) -> None:
        for layer, diameter in enumerate(self.diameters):
            for unit, center in enumerate(self.centers[layer] if diameter >= MIN_NAMED_DIAMETER else []):
                self._draw_text(center, format_unit_name(self.net, layer, unit), min(10, diameter / 2.6))

    def highlight_paths(self, layer: int, source: int | None, unit: int) -> None:
        """Highlight one weight, and every path from its unit to the outputs."""
        starts = self.centers[layer + 1][[unit]]
        highlight: dict[str, Any] = {"color": style.HIGHLIGHT, "zorder": 2, "clip_on": False}
        self.ax.plot(*starts.T, "o", ms=self.diameters[layer + 1] + 7, **highlight)
        if source is not None:
            self.ax.plot(*np.vstack([self.centers[layer][source], starts]).T, lw=4, **highlight)
        for centers in self.centers[layer + 2 :]:
            ends = centers[:: 1 + len(centers) // 30]
            paths = [[start, end] for start in starts for end in ends]
            self.ax.add_collection(LineCollection(paths, lw=min(1.8, 6 / len(paths) ** 0.5), **highlight))
            starts = ends

    def draw_symbols(self) -> None:
        """Label the middle unit of each layer, its threshold, and the weights that join them (figure 5.7)."""
        last = len(self.net.weights)
        indices = ["i", *("hrstu"[n % 5] for n in range(last - 1)), "j"]
        path = np.array([centers[len(centers) // 2] for centers in self.centers])
        self.ax.plot(*path.T, color=style.HIGHLIGHT, lw=2.2, zorder=2)
        size = 11 if last < 3 else 9
        label: dict[str, Any] = {"color": style.HIGHLIGHT, "va": "bottom", "bbox": LABEL_BOX}
        for layer, (centers, diameter) in enumerate(zip(self.centers, self.diameters, strict=True)):
            mark = f"^{{({layer})}}" if last > 2 and 0 < layer < last else ""
            letter, count = ("x", "d") if layer == 0 else (r"\hat y", "l") if layer == last else ("b", "q")
            subscripts = {len(centers) - 1: count, 0: "1"} if diameter >= MIN_NAMED_DIAMETER else {}
            for unit, subscript in (subscripts | {len(centers) // 2: indices[layer]}).items():
                self._draw_text(centers[unit], f"${letter}_{subscript}{mark}$", max(7, diameter / 2.7))
            if layer:
                weight, threshold = ("w", r"\theta") if layer == last else ("v", r"\gamma")
                text = f"${weight}_{{{indices[layer - 1]}{indices[layer]}}}{mark}$"
                self._draw_text((path[layer - 1] + path[layer]) / 2, text, size, (0, 4), **label)
                offset = (0.5 * diameter + 6, -0.25 * diameter - 15)
                self._draw_text(path[layer], f"${threshold}_{indices[layer]}{mark}$", size, offset, **label)

    def draw_values(self, digits: int) -> None:
        """Write each threshold beside its unit, and each weight along its line, where there is most room."""
        net = self.net
        origin, corner = self.ax.transData.transform([(0, 0), (1, 1)]) * 72 / self.ax.figure.dpi
        scale = corner - origin  # points for each unit of the coordinates
        area_per_value = scale.prod() / len(net.weights) / max(w.size for w in net.weights)
        size = np.clip(area_per_value**0.5 / 4.8, 5.5, 10)
        units = np.vstack(self.centers) * scale
        occupied = [*(units - (7, 0)), *(units + (7, 0))]  # positions that a weight's label avoids
        for layer, thresholds in enumerate(net.thresholds, 1):
            radius, fits_below = self.diameters[layer] / 2, scale[1] / len(thresholds) > 27 + 1.4 * size
            offset = (0, -radius - 0.8 * size) if fits_below else (radius + 3.3 * size, 0)
            for unit, center in enumerate(self.centers[layer]):
                name = format_unit_name(net, layer, unit, "threshold")
                text = f"{name}={format_number(thresholds[unit], digits)}"
                self._draw_text(center, text, size, offset, bbox=LABEL_BOX)
                occupied += [center * scale + offset + (size * step, 0) for step in range(-2, 3)]
        for layer, w in enumerate(net.weights):
            lines = np.array(list(product(*self.centers[layer : layer + 2]))) * scale
            for index, value in enumerate(w.flat):
                text = format_number(value, digits)
                footprint = _position_label(lines, index, 0.5 * size * len(text), size, occupied)
                occupied += list(footprint)
                dx, dy = (footprint[-1] - footprint[0]) / scale
                rotation = {"rotation": np.degrees(np.arctan2(dy, dx)), "transform_rotates_text": True}
                x, y = footprint.mean(axis=0) / scale
                label = {"color": "#14592A" if value > 0 else "#5E2F82", "bbox": LABEL_BOX, **rotation}
                self.ax.text(x, y, text, size=size, ha="center", va="center", **label)

    def _draw_text(self, xy: Any, text: str, size: float, offset: Any = (0, 0), **options: Any) -> Any:
        options = {"ha": "center", "va": "center", "zorder": 4, "annotation_clip": False, **options}
        return self.ax.annotate(text, tuple(xy), offset, textcoords="offset points", size=size, **options)


def _position_label(lines: Any, index: int, length: float, height: float, occupied: list[Any]) -> np.ndarray:
    """Return points along a label on lines[index], clear of `occupied` and far from the other lines."""
    starts, ends = np.swapaxes(lines, 0, 1)
    directions = (ends - starts) / np.hypot(*(ends - starts).T)[:, None]
    fractions = np.linspace(0.12, 0.88, 39)
    centers = starts[index] + np.outer(fractions, ends[index] - starts[index])
    footprints = centers[:, None] + np.outer(np.linspace(-0.5, 0.5, 5), length * directions[index])
    clearance = np.linalg.norm(footprints[:, :, None] - occupied, axis=-1).min(axis=(1, 2))
    line_distances = np.abs(((centers[:, None] - starts) * directions[:, ::-1] * (1, -1)).sum(axis=-1))
    isolation = np.delete(line_distances, index, axis=1).min(axis=1, initial=1.5 * height)
    scores = 10 * np.fmin(clearance, 1.35 * height) + isolation - np.abs(fractions - 0.35)
    return footprints[scores.argmax()]
