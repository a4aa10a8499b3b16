"""The data panel's content: four ways to project a problem's samples onto the unit square."""

from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from contourpy import contour_generator
from matplotlib.ticker import MaxNLocator

from bplab.i18n import _
from bplab.plots.dashboard import COORDINATE_SCALE, Frame
from bplab.plots.plane import compute_margins
from bplab.plots.style import get_class_color, truncate_text
from bplab.widgets.labels import format_number
from bplab.widgets.problems import Problem, compute_bounds
from bplab.widgets.scene import Scene

MAX_POINTS = 3000  # of each part; more only hide each other
MAX_MAP_ROWS = 16
GOLDEN_RATIO = 0.618034  # its multiples spread evenly modulo 1

Overlays = dict[str, Scene]  # other networks to draw, by line role: "pinned" or "student"


def quantize_points(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return unit-square coordinates as (points, 2) uint16, clipped to the square."""
    points = np.column_stack([u, v]).clip(0, 1)
    points[np.isnan(points)] = 1
    return (points * COORDINATE_SCALE).astype(np.uint16)


@lru_cache(maxsize=16)
def create_axis(label: str, low: float, high: float) -> Frame:
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    positions = [((tick - low) / (high - low), format_number(tick)) for tick in ticks if low <= tick <= high]
    return {"label": truncate_text(label, 48), "ticks": positions}


def sample_evenly(values: np.ndarray, count: int) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, count).round().astype(int)]


class Projection:
    """Holds what depends on the problem alone. A subclass places the points and chooses the map inputs."""

    kind: str

    def __init__(self, problem: Problem, max_points: int):
        self.problem = problem
        generator = np.random.default_rng(0)
        self.indices = [np.sort(generator.permutation(len(part))[:max_points]) for part in problem.parts]
        shown = [part[indices] for part, indices in zip(problem.parts, self.indices, strict=True)]
        self.x = np.vstack([part.x for part in shown])
        self.answers = np.concatenate([part.labels if problem.classes else part.targets for part in shown])
        self.labels = self.answers if problem.classes else np.zeros(len(self.x), int)
        self._map_inputs: dict[int, np.ndarray] = {}

    def get_map_inputs(self, size: int) -> np.ndarray:
        """Return the inputs, (rows, columns, d), at which a unit's heat map samples its output."""
        if size not in self._map_inputs:
            self._map_inputs[size] = self.create_map_inputs(size)
        return self._map_inputs[size]

    def create_map_inputs(self, size: int) -> np.ndarray:
        raise NotImplementedError

    def get_captions(self) -> tuple[str, str]:
        """Return how to read the panel, and a caption for the enlarged map of {unit}."""
        raise NotImplementedError

    def project_samples(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        """Return the axes "x" and "y", the "points", and any "lines", "regions" or "bands"."""
        raise NotImplementedError

    def render(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        content = {
            "lines": [],
            "bands": [],
            "regions": None,
            **self.project_samples(scene, overlays, grid_size),
        }
        names = [truncate_text(name, 20) for name in self.problem.classes or [_("training point")]]
        classes = [
            {
                "name": name,
                "color": get_class_color(label),
                "draw_label": _("Draw points: {name}").format(name=name),
            }
            for label, name in enumerate(names)
        ]
        labels = self.labels.astype(np.uint16)
        return content | {
            "kind": self.kind,
            "classes": classes,
            "labels": labels,
            "samples": self.indices[0].astype(np.uint32),  # the points after these are test points
            "points_key": crc32(content["points"].tobytes() + labels.tobytes(), len(self.indices[0])),
        }

    def _get_raw_inputs(self) -> np.ndarray:
        return np.vstack(
            [part.x[rows] for part, rows in zip(self.problem.raw_parts, self.indices, strict=True)]
        )


@lru_cache(maxsize=8)
def create_grid(shown: Problem, encoded_for: Problem, shape: tuple[int, int]) -> np.ndarray:
    """Return even steps over the bounds of `shown`, top row first, as inputs of the problem `encoded_for`."""
    assert shown.bounds is not None
    low, high = shown.bounds
    steps = [np.linspace(low[0], high[0], shape[1]), np.linspace(high[-1], low[-1], shape[0])]
    points = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)[:, : len(low)]
    return points if encoded_for.encoder is None else encoded_for.encoder.transform(points)


class PlaneProjection(Projection):
    """Two inputs and classes: the points over the decision regions."""

    kind = "plane"

    def __init__(self, problem: Problem, max_points: int):
        super().__init__(problem, max_points)
        assert problem.bounds is not None
        low, high = problem.bounds
        x, y = map(create_axis, problem.input_names, low, high)
        self.fixed = {
            "x": x,
            "y": y,
            "points": quantize_points(*((self._get_raw_inputs() - low) / (high - low)).T),
        }

    def create_map_inputs(self, size: int) -> np.ndarray:
        return create_grid(self.problem, self.problem, (size, size)).reshape(size, size, 2)

    def get_captions(self) -> tuple[str, str]:
        return _("Each tile is one unit's output over the plane."), _("{unit} over the plane")

    def project_samples(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        content: Frame = {**self.fixed, "lines": []}
        steps = np.linspace(0, 1, grid_size)
        for role, shown in {"boundary": scene, **overlays}.items():
            outputs = shown.net.forward(create_grid(self.problem, shown.problem, (grid_size, grid_size)))
            margins = np.ascontiguousarray(compute_margins(shown.net, outputs, shown.threshold).T)
            margins = margins.reshape(-1, grid_size, grid_size)
            if shown is scene:
                labels = margins[1] > 0 if len(margins) == 2 else margins.argmax(axis=0)
                confidence = np.fmin(margins.max(axis=0), 1) * 255
                content["regions"] = {
                    "labels": labels.astype(np.min_scalar_type(len(margins))),
                    "confidence": confidence.astype(np.uint8),
                }
            for margin in margins[1:]:  # every boundary has a class other than 0 on one side
                lines: Any = contour_generator(steps, steps[::-1], margin).lines(0)
                content["lines"] += [{"role": role, "points": quantize_points(*line.T)} for line in lines]
        return content


class CurveProjection(Projection):
    """One input and one target: the points and the fitted curve."""

    kind = "curve"

    def __init__(self, problem: Problem, max_points: int):
        super().__init__(problem, max_points)
        assert problem.bounds is not None
        (x_low, x_high), (self.low, self.high) = problem.bounds[:, 0], compute_bounds(self.answers)[:, 0]
        u = (self._get_raw_inputs() - x_low) / (x_high - x_low)
        self.fixed = {
            "x": create_axis(problem.input_names[0], x_low, x_high),
            "y": create_axis("y", self.low, self.high),
            "points": quantize_points(u, (self.answers - self.low) / (self.high - self.low)),
        }

    def create_map_inputs(self, size: int) -> np.ndarray:
        return create_grid(self.problem, self.problem, (1, 3 * size))[None]

    def get_captions(self) -> tuple[str, str]:
        return _("Each tile is one unit's output against the input."), _("{unit}, on a scale of its own")

    def project_samples(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        lines, steps = [], np.linspace(0, 1, 3 * grid_size)
        for role, shown in {"boundary": scene, **overlays}.items():
            y_hat = shown.net.forward(create_grid(self.problem, shown.problem, (1, len(steps))))
            lines.append(
                {"role": role, "points": quantize_points(steps, (y_hat - self.low) / (self.high - self.low))}
            )
        return {**self.fixed, "lines": lines}


class RowsProjection(Projection):
    """Classes and any number of inputs: each sample's output, in a row for its true class."""

    kind = "rows"

    def create_map_inputs(self, size: int) -> np.ndarray:
        train, class_count = self.problem.train, len(self.problem.classes)
        labels = sample_evenly(np.arange(class_count), min(class_count, MAX_MAP_ROWS))[::-1]
        rows = [train.x[train.labels == label] for label in labels]
        return np.array([sample_evenly(x if len(x) else train.x * 0, size) for x in rows])

    def get_captions(self) -> tuple[str, str]:
        hint = _("A point on the tint is classified correctly. A tile has one row for each class.")
        return hint, _("{unit} on each class, lowest to highest")

    def project_samples(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        net, classes, indices = scene.net, self.problem.classes, np.arange(len(self.x))
        y_hat, has_one_output = net.forward(self.x), net.sizes[-1] == 1
        if has_one_output:
            values, label, (low, high) = y_hat[:, 0], _("output ŷ, and the threshold"), net.output.targets
            threshold = net.output.midpoint if scene.threshold is None else scene.threshold
        else:
            values, label = compute_margins(net, y_hat)[indices, self.labels], _("margin of the true class")
            low, high, threshold = -1, 1, 0
        low, high = low - (high - low) / 20, high + (high - low) / 20
        split = float(np.clip((threshold - low) / (high - low), 0, 1))
        rows = (self.labels + 0.5 + 0.8 * (GOLDEN_RATIO * indices % 1 - 0.5)) / len(classes)
        bands = []
        for row in range(len(classes)):
            left, right = (0, split) if has_one_output and row == 0 else (split, 1)
            bands.append((row, left, (row + 0.02) / len(classes), right, (row + 0.98) / len(classes)))
        ticks = [((row + 0.5) / len(classes), truncate_text(name, 14)) for row, name in enumerate(classes)]
        return {
            "x": create_axis(label, low, high),
            "y": {"label": _("true class"), "ticks": ticks[:: 1 + len(classes) // MAX_MAP_ROWS]},
            "points": quantize_points(((values - low) / (high - low)).clip(0.015, 0.985), rows),
            "bands": bands,
            "lines": [{"role": "boundary", "points": quantize_points(np.full(2, split), np.arange(2))}],
        }


class ScatterProjection(Projection):
    """Any other explicit targets: each sample's first output against its target."""

    kind = "scatter"

    def create_map_inputs(self, size: int) -> np.ndarray:
        train = self.problem.train
        return sample_evenly(train.x[np.argsort(train.targets[:, 0])], size)[None]

    def get_captions(self) -> tuple[str, str]:
        hint = _(
            "A point on the diagonal is fitted exactly. A tile shows samples in the order of their targets."
        )
        return hint, _("{unit} on samples from the lowest target to the highest")

    def project_samples(self, scene: Scene, overlays: Overlays, grid_size: int) -> Frame:
        low, high = compute_bounds(self.answers)[:, 0]
        coordinates = (np.array([self.answers[:, 0], scene.net.forward(self.x)[:, 0]]) - low) / (high - low)
        return {
            "x": create_axis(_("target y₁"), low, high),
            "y": create_axis(_("output ŷ₁"), low, high),
            "points": quantize_points(*coordinates),
            "lines": [{"role": "boundary", "points": quantize_points(np.arange(2), np.arange(2))}],
        }


@lru_cache(maxsize=8)
def get_projection(problem: Problem, max_points: int = MAX_POINTS) -> Projection:
    input_count = problem.train.x.shape[1] if problem.raw_parts else None
    if problem.classes:
        return (PlaneProjection if input_count == 2 else RowsProjection)(problem, max_points)
    is_curve = input_count == 1 and problem.train.targets.shape[1] == 1
    return (CurveProjection if is_curve else ScatterProjection)(problem, max_points)
