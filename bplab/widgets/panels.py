"""A snapshot as the three panels of a frame: the data, the network and the error."""

import numpy as np

from bplab.i18n import N_, _
from bplab.notation import SUPERSCRIPTS, format_layer_name, format_number, format_unit_name
from bplab.plots.style import truncate_text
from bplab.widgets import projections
from bplab.widgets.frames import Frame, LayerFrame, NetworkPanel, PlotPanel, Score
from bplab.widgets.projections import Overlays, Resolution
from bplab.widgets.snapshot import EpochSnapshot

FULL = Resolution()
MAX_CURVE_POINTS = 240
ERROR_DECADES = 5.5  # the height of the error axis
GRADIENT_DECADES = (-8, 1)  # the range of a gradient norm's bar
MAX_MAP_PIXELS = 50_000  # of all units together
ROLE_LABELS = {"training": N_("training"), "test": N_("test"), "pinned": N_("pinned"), "student": N_("yours")}


@np.errstate(all="ignore")  # a diverging network is still drawn
def render_panels(snapshot: EpochSnapshot, epochs: int, overlays: Overlays, size: Resolution = FULL) -> Frame:
    """Return the three panels of a run that is to last `epochs`."""
    data = projections.get_projection(snapshot.data, size).render(snapshot, overlays)
    data["scores"] = _list_scores(snapshot, overlays, "accuracies", "{:.1%}")
    network, error = _render_network_panel(snapshot, size), _render_error_panel(snapshot, epochs, overlays)
    return {"data": data, "network": network, "error": error, "timeline": (snapshot.epoch, epochs)}


def _render_network_panel(snapshot: EpochSnapshot, resolution: Resolution) -> NetworkPanel:
    net = snapshot.net
    counts = [min(size, resolution.max_units) for size in net.sizes]
    if sum(counts) * resolution.map_size**2 > MAX_MAP_PIXELS:
        resolution = resolution._replace(map_size=resolution.map_size // 2)
    projection = projections.get_projection(snapshot.data, resolution)
    layers = []
    for layer, outputs in enumerate(net.layer_outputs(projection.map_inputs.reshape(-1, net.sizes[0]))):
        count, caption = counts[layer], format_layer_name(net, layer)
        values = np.ascontiguousarray(outputs[:, :count].T)
        if layer == 0:
            names = [truncate_text(name, 32) for name in snapshot.data.input_names[:count]]
            scale = np.abs(values).max(axis=1, keepdims=True, initial=1)
        else:
            names = [format_unit_name(net, layer, unit) for unit in range(count)]
            bound = np.abs(net.activations[layer - 1].range).max()
            scale = bound if np.isfinite(bound) else np.abs(values).max(initial=1e-300)
        maps = (values * (127 / scale)).astype(np.int8).reshape(count, *projection.map_inputs.shape[:2])
        if count < net.sizes[layer]:
            caption += f" {count}/{net.sizes[layer]}"
        content = LayerFrame(caption=caption, names=names, maps=maps)
        if projection.kind == "rows":
            maps.sort()
        if layer:
            norm = snapshot.gradient_norms[layer - 1]
            weights = net.weights[layer - 1][: counts[layer - 1], :count]
            content["weights"] = weights.clip(-1e38, 1e38).astype(np.float32)
            content["saturation"] = snapshot.saturation[layer - 1][:count].round(3).tolist()
            bar_length = np.fmin(np.interp(np.log10(norm), GRADIENT_DECADES, (0, 1)), 1)
            content["gradient"] = format_number(norm, 2), bar_length
        layers.append(content)
    return {
        "title": _("Network {sizes}").format(sizes="-".join(map(str, net.sizes))),
        "scores": [(_("saturated"), f"{snapshot.hidden_saturation:.0%}")] if len(layers) > 2 else [],
        "legend": [
            (_("positive"), "line", "positive"),
            (_("negative"), "line", "negative"),
            (_("saturated"), "marker0", "ink"),
            (_("gradient size"), "bar", "gradient"),
        ],
        "layers": layers,
    }


def _render_error_panel(snapshot: EpochSnapshot, epoch_count: int, overlays: Overlays) -> PlotPanel:
    # The error axis depends on the data alone, so that two runs can be compared by eye.
    targets = snapshot.data.train.targets
    top = 0 if targets is None else int(np.ceil(np.log10(max(np.square(targets).sum(axis=1).mean(), 1))))
    bottom = top - int(ERROR_DECADES)

    def project_curve(curve: np.ndarray) -> np.ndarray:
        curve = curve[curve[:, 0] <= epoch_count]  # a pinned run may be longer
        epochs, errors = projections.sample_evenly(curve, min(len(curve), MAX_CURVE_POINTS)).T
        bounds = (0, bottom), (epoch_count, bottom + ERROR_DECADES)
        return projections.quantize_points(np.column_stack([epochs, np.log10(errors)]), bounds)

    curves = {"training": snapshot.error_curve}
    if len(snapshot.data.parts) > 1:
        curves["test"] = snapshot.run.get_curve("test_error")
    curves |= {role: other.error_curve for role, other in overlays.items()}
    labels = [f"10{str(power).translate(SUPERSCRIPTS)}" for power in range(bottom, top + 1)]
    ticks = [(index / ERROR_DECADES, label) for index, label in enumerate(labels)]
    return {
        "title": _("Error E"),
        "scores": _list_scores(snapshot, overlays, "errors", "{:.2g}"),
        "legend": [(_(ROLE_LABELS[role]), "dashes" if role in overlays else "line", role) for role in curves],
        "axes": [projections.create_axis(_("epoch"), 0, epoch_count, True), ("", ticks)],
        "lines": [(role, project_curve(curve)) for role, curve in curves.items()],
        "points": project_curve(np.array([[snapshot.epoch, snapshot.errors[0]]])),
    }


def _list_scores(snapshot: EpochSnapshot, overlays: Overlays, measure: str, template: str) -> list[Score]:
    values = dict(zip(("training", "test"), getattr(snapshot, measure), strict=False))
    if values and "student" in overlays:
        values["student"] = getattr(overlays["student"], measure)[0]
    return [(_(ROLE_LABELS[role]), template.format(value)) for role, value in values.items()]
