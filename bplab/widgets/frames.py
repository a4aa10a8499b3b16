"""A scene as a frame: the arrays and translated text that the view and the static image draw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from matplotlib.ticker import MaxNLocator

from bplab.i18n import _
from bplab.plots.dashboard import Frame
from bplab.plots.style import truncate_text
from bplab.widgets.labels import SUPERSCRIPTS, format_layer_name, format_number, format_unit_name
from bplab.widgets.projections import MAX_POINTS, Overlays, get_projection, quantize_points, sample_evenly
from bplab.widgets.scene import Scene

MAX_CURVE_POINTS = 240
ERROR_DECADES = 5.5  # the height of the error axis
GRADIENT_DECADES = (-8, 1)  # the range of a gradient norm's bar
SATURATED_FRACTION = 0.9  # of the samples, from which a unit is marked
MAX_MAP_PIXELS = 50_000  # of all units together
MAX_LEGEND_CLASSES = 4


@dataclass(frozen=True)
class Resolution:
    grid_size: int = 96  # steps across the decision regions
    map_size: int = 40  # steps across a unit's heat map
    max_units: int = 64  # drawn in a layer
    max_points: int = MAX_POINTS


def create_message(level: str, text: str, action: tuple[str, str] | None = None) -> Frame:
    """Return a line of the status. `action` is a button's label and the type of the event that it sends."""
    return {"level": level, "text": text, "action": action and {"label": action[0], "type": action[1]}}


def render_panels(
    scene: Scene, epoch_count: int, overlays: Overlays | None = None, resolution: Resolution | None = None
) -> Frame:
    """Return the three panels of a run that is to reach `epoch_count`."""
    overlays, resolution = overlays or {}, resolution or Resolution()
    return {
        "data": render_data_panel(scene, overlays, resolution),
        "network": render_network_panel(scene, resolution),
        "error": render_error_panel(scene, epoch_count, overlays),
    }


@np.errstate(all="ignore")  # a diverging network is still drawn
def render_data_panel(scene: Scene, overlays: Overlays, resolution: Resolution) -> Frame:
    problem = scene.problem
    comparable = {
        role: other
        for role, other in overlays.items()
        if other.problem.raw_parts
        and (other.problem.input_names, bool(other.problem.classes))
        == (problem.input_names, bool(problem.classes))
    }
    content = get_projection(problem, resolution.max_points).render(scene, comparable, resolution.grid_size)
    classes = content["classes"] if len(content["classes"]) <= MAX_LEGEND_CLASSES else []
    legend = [
        {"label": entry["name"], "symbol": f"marker{label}", "color": entry["color"]}
        for label, entry in enumerate(classes)
    ]
    if problem.test is not None:
        legend.append({"label": _("test"), "symbol": "hollow", "role": "muted"})
    scores = _create_scores(scene, overlays, lambda shown: [f"{value:.1%}" for value in shown.accuracies])
    return content | {
        "title": _("Accuracy") if problem.classes else _("Fit"),
        "scores": scores,
        "legend": legend,
    }


@np.errstate(all="ignore")
def render_network_panel(scene: Scene, resolution: Resolution) -> Frame:
    net, projection = scene.net, get_projection(scene.problem, resolution.max_points)
    unit_counts = [min(size, resolution.max_units) for size in net.sizes]
    map_size = resolution.map_size // (2 if sum(unit_counts) * resolution.map_size**2 > MAX_MAP_PIXELS else 1)
    map_inputs = projection.get_map_inputs(map_size)
    layers = []
    for layer, outputs in enumerate(net.layer_outputs(map_inputs.reshape(-1, net.sizes[0]))):
        count, size = unit_counts[layer], net.sizes[layer]
        name = format_layer_name(net, layer)
        content: Frame = {"caption": name if count == size else f"{name} {count}/{size}"}
        values = np.ascontiguousarray(outputs[:, :count].T)
        if layer == 0:
            content["names"] = [truncate_text(name, 32) for name in scene.problem.input_names[:count]]
            scale = np.abs(values).max(axis=1, keepdims=True, initial=1)
        else:
            content |= _describe_weight_layer(scene, layer, unit_counts)
            bound = np.abs(net.activations[layer - 1].range).max()
            scale = bound if np.isfinite(bound) else np.abs(values).max()
        maps = (values * (127 / np.fmax(scale, 1e-300))).astype(np.int8)
        maps = maps.reshape(count, *map_inputs.shape[:2])
        layers.append(content | {"maps": np.sort(maps) if projection.kind == "rows" else maps})
    saturation = {"label": _("saturated"), "value": f"{scene.hidden_saturation:.0%}", "role": "saturation"}
    return {
        "title": _("Network {sizes}").format(sizes="-".join(map(str, net.sizes))),
        "scores": [saturation] if len(layers) > 2 else [],
        "legend": [
            {"label": _("positive"), "symbol": "line", "role": "positive"},
            {"label": _("negative"), "symbol": "line", "role": "negative"},
            {"label": _("saturated"), "symbol": "marker0", "role": "warning"},
        ],
        "layers": layers,
        "weight_scale": max(3.0, *(float(np.abs(layer["weights"]).max()) for layer in layers[1:])),
        "has_smooth_maps": projection.kind in ("plane", "curve"),
        "map_caption": projection.get_captions()[1],
    }


def _describe_weight_layer(scene: Scene, layer: int, unit_counts: list[int]) -> Frame:
    net, count = scene.net, unit_counts[layer]
    weights = net.weights[layer - 1][: unit_counts[layer - 1], :count]
    norm, saturation = scene.gradient_norms[layer - 1], scene.saturation[layer - 1][:count].tolist()
    level = np.interp(np.log10(norm), GRADIENT_DECADES, (0, 1))
    note = _("saturated on {fraction:.0%} of the samples")
    is_hidden = layer < len(net.weights)  # an output that has learned its classes is saturated too
    return {
        "names": [format_unit_name(net, layer, unit) for unit in range(count)],
        "weights": weights.clip(-1e38, 1e38).astype(np.float32),
        "notes": [note.format(fraction=fraction) for fraction in saturation],
        "saturated": [is_hidden and fraction >= SATURATED_FRACTION for fraction in saturation],
        "gradient": {"text": format_number(norm, 2), "level": float(np.fmin(level, 1))},
    }


@np.errstate(all="ignore")
def render_error_panel(scene: Scene, epoch_count: int, overlays: Overlays) -> Frame:
    # The error axis depends on the data alone, so that two runs can be compared by eye.
    targets = scene.problem.train.targets
    top = 0 if targets is None else int(np.ceil(np.log10(max(np.square(targets).sum(axis=1).mean(), 1))))
    bottom = top - int(ERROR_DECADES)
    epoch_count = max([epoch_count, *(other.run.epochs for other in overlays.values())])

    def project_errors(epochs: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return quantize_points(epochs / epoch_count, (np.log10(errors) - bottom) / ERROR_DECADES)

    curves = {"test": scene.get_curve("test_error")} if scene.problem.test is not None else {}
    curves["training"] = scene.get_curve("error")
    curves |= {role: other.get_curve("error") for role, other in overlays.items()}
    lines = [
        {"role": role, "points": project_errors(*sample_evenly(curve, min(len(curve), MAX_CURVE_POINTS)).T)}
        for role, curve in curves.items()
    ]
    labels = _get_role_labels()
    return {
        "title": _("Error E"),
        "scores": _create_scores(scene, overlays, lambda shown: [format_number(e, 2) for e in shown.errors]),
        "legend": [
            {"label": label, "symbol": "dashes" if role in overlays else "line", "role": role}
            for role, label in labels.items()
            if role in curves
        ],
        "x": {"label": _("epoch"), "ticks": _get_epoch_ticks(epoch_count)},
        "y": {
            "label": "",
            "ticks": [
                ((power - bottom) / ERROR_DECADES, _format_power(power)) for power in range(bottom, top + 1)
            ],
        },
        "lines": lines,
        "marker": project_errors(np.array([scene.epoch]), np.array(scene.errors[:1])),
        "epoch_count": epoch_count,
    }


def _create_scores(
    scene: Scene, overlays: Overlays, format_values: Callable[[Scene], list[str]]
) -> list[Frame]:
    values = dict(zip(("training", "test"), format_values(scene), strict=False))
    if values and "student" in overlays:
        values["student"] = format_values(overlays["student"])[0]
    labels = _get_role_labels()
    return [{"label": labels[role], "value": value, "role": role} for role, value in values.items()]


def _get_role_labels() -> dict[str, str]:
    return {"training": _("training"), "test": _("test"), "pinned": _("pinned"), "student": _("yours")}


@lru_cache(maxsize=8)
def _get_epoch_ticks(epoch_count: int) -> list[tuple[float, str]]:
    ticks = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(0, epoch_count)
    return [(tick / epoch_count, f"{tick:,.0f}") for tick in ticks if 0 <= tick <= epoch_count]


def _format_power(power: int) -> str:
    return f"{10.0**power:g}" if abs(power) < 3 else "10" + str(power).translate(SUPERSCRIPTS)
