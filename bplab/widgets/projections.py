"""The data panel: samples and a network's answers, projected onto the unit square."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.notation import format_number
from bplab.plots import plane, samples, style
from bplab.widgets.frames import COORDINATE_SCALE, Axis, DataPanel
from bplab.widgets.snapshot import EncodedData, EpochSnapshot

MAX_CLASS_ROWS = 16
MAX_LEGEND_CLASSES = 4

Overlays = dict[str, EpochSnapshot]  # other networks to draw, by role: "pinned" or "student"


class Resolution(NamedTuple):
    grid_size: int = 96  # steps across the decision regions
    map_size: int = 40  # steps across a unit's heat map
    max_units: int = 64  # drawn in a layer
    max_points: int = plane.MAX_POINTS  # of each part


def quantize_points(points: Any, bounds: Any) -> np.ndarray:
    """Return `points` as fractions of `bounds`, its lowest and highest corner, clipped to the unit square."""
    low, high = np.array(bounds, float)
    return (np.fmax(np.fmin((points - low) / (high - low), 1), 0) * COORDINATE_SCALE).astype(np.uint16)


@lru_cache(maxsize=16)
def create_axis(label: str, low: float, high: float, is_count: bool = False) -> Axis:
    values = MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_count).tick_values(low, high)
    ticks = [((x - low) / (high - low), f"{x:,.0f}" if is_count else format_number(x)) for x in values]
    return style.truncate_text(label, 48), [tick for tick in ticks if 0 <= tick[0] <= 1]


def sample_evenly(values: np.ndarray, count: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, count).round().astype(int)]


class Projection:
    """What depends on the data alone. `map_inputs`, (rows, columns, d), is where heat maps sample a unit."""

    def __init__(self, data: EncodedData, resolution: Resolution):
        self.data, self.grid_size = data, resolution.grid_size
        permute = np.random.default_rng(0).permutation
        self.indices = [np.sort(permute(len(part))[: resolution.max_points]) for part in data.parts]
        x, answers = self._stack_parts(data.parts)
        self.samples = Dataset(x, answers) if data.classes else Dataset(x, targets=answers)
        input_count, size = x.shape[1] if data.raw_parts else None, resolution.map_size
        self._get_grid = lru_cache(4)(lambda *arguments: plane.create_grid(self._input_bounds, *arguments))
        if data.classes and input_count == 2:
            self.kind, self.points = "plane", self._stack_parts(data.raw_parts)[0]
            bounds = plane.compute_bounds(self.points) if data.fixed_bounds is None else data.fixed_bounds
            self.bounds = self._input_bounds = bounds
            self.map_inputs = self._get_grid(size, data.encoder).reshape(size, size, 2)
        elif data.classes:
            labels = sample_evenly(np.arange(len(data.classes)), min(len(data.classes), MAX_CLASS_ROWS))
            rows = [x[answers == label] if label in answers else x * 0 for label in labels[::-1]]
            self.kind, self.map_inputs = "rows", np.array([sample_evenly(row, size) for row in rows])
        elif input_count == answers.shape[1] == 1:
            self.kind, self.points = "curve", np.hstack([self._stack_parts(data.raw_parts)[0], answers])
            self.bounds = plane.compute_bounds(self.points)
            self._input_bounds = self.bounds[:, :1]
            self.map_inputs = self._get_grid(3 * size, data.encoder)[None]
        else:
            self.kind, self.map_inputs = "scatter", sample_evenly(x[np.argsort(answers[:, 0])], size)[None]

    def render(self, snapshot: EpochSnapshot, overlays: Overlays) -> DataPanel:
        """Return the panel, without its scores."""
        data, regions = self.data, None
        names = [style.truncate_text(name, 20) for name in data.classes or [_("training point")]]
        if self.kind in ("rows", "scatter"):
            layout = samples.lay_out_outputs(snapshot.net, self.samples, snapshot.run.trial.threshold)
            points, bounds, axis_labels, line, bands = layout
            lines = [("boundary", line)]
        else:
            points, bounds, bands, lines = self.points, self.bounds, [], []
            axis_labels = data.input_names[0], [*data.input_names, "y"][1]
            for role, shown in {**overlays, "boundary": snapshot}.items():
                has_same_task = bool(shown.data.classes) == bool(data.classes)
                if has_same_task and shown.data.raw_parts and shown.data.input_names == data.input_names:
                    regions, found = self._find_lines(shown)
                    lines = [(role, line) for line in found] + lines
        axes = list(map(create_axis, axis_labels, *bounds))
        if bands:
            ticks = [((row + 0.5) / len(bands), name) for row, name in enumerate(names)]
            axes[1] = axis_labels[1], ticks[:: 1 + len(names) // MAX_CLASS_ROWS]
        classes = [(name, f"marker{n % 5}", style.get_class_color(n)) for n, name in enumerate(names)]
        test_entries = [(_("test"), "hollow", "muted") for part in data.parts[1:]]
        return {
            "title": _("Accuracy") if data.classes else _("Fit"),
            "scores": [],
            "legend": classes + test_entries if len(classes) <= MAX_LEGEND_CLASSES else test_entries,
            "axes": axes,
            "lines": [(role, quantize_points(line, bounds)) for role, line in lines],
            "points": quantize_points(points, bounds),
            "kind": self.kind,
            "classes": classes,
            "labels": (self.samples.labels if data.classes else np.zeros(len(points))).astype(np.uint16),
            "samples": self.indices[0].astype(np.uint32),
            "regions": regions,
            "bands": [quantize_points(band, bounds) for band in bands],
        }

    def _find_lines(self, shown: EpochSnapshot) -> tuple:
        """Return the regions and the boundary between them, or else None and the fitted curve."""
        size = self.grid_size if self.kind == "plane" else 3 * self.grid_size
        grid = self._get_grid(size, shown.data.encoder)
        if self.kind == "plane":
            return plane.find_regions(shown.net, grid, self.bounds, shown.run.trial.threshold)
        return None, [np.hstack([self._get_grid(size, None), shown.net.forward(grid)])]

    def _stack_parts(self, parts: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs, and the labels or targets, of the samples that are drawn."""
        shown = [part[indices] for part, indices in zip(parts, self.indices, strict=True)]
        answers = [part.labels if self.data.classes else part.targets for part in shown]
        return np.vstack([part.x for part in shown]), np.concatenate(answers)


get_projection = lru_cache(maxsize=8)(Projection)
