"""An explorer's frames for the HTML report: one for each position of its three sliders."""

import json
import zlib
from base64 import b64encode
from itertools import product

import bplab as bp
from bplab.i18n import _
from bplab.widgets import export, frames, labels, panels, projections, view
from bplab.widgets.explorer.diagnosis import diagnose
from bplab.widgets.explorer.run_state import RunState
from bplab.widgets.explorer.settings import SETTINGS

RESOLUTIONS = (  # the first that fits is used
    projections.Resolution(grid_size=64, map_size=20),
    projections.Resolution(grid_size=48, map_size=12, max_units=20, max_points=500),
    projections.Resolution(grid_size=24, map_size=6, max_units=8, max_points=150),
)


def render_final_frame(run_state: RunState, resolution: projections.Resolution) -> frames.Frame:
    """Train to the end, and return the panels with any diagnosis."""
    end = run_state.train_for().get_snapshot()
    diagnosis = diagnose(end, run_state.config)[0]
    frame = panels.render_panels(end, run_state.config.epochs, {}, resolution)
    return frame | {"messages": [frames.Message("alert", diagnosis)] if diagnosis else []}


def precompute_frames(run_state: RunState, max_bytes: int) -> dict[str, str]:
    """Return the compressed "frames" for report.js, and the distinct characters of their "text"."""
    config = run_state.config
    options: dict[str, list] = {
        "rate": sorted({0.01, 0.1, 1.0, config.rate}),
        "units": sorted({2, 8, 20, config.units}, key=config.list_by_layer),
        "activation": list(dict.fromkeys([bp.Logistic(), bp.Tanh(), bp.ReLU(), config.activation])),
    }
    changes = (dict(zip(options, values, strict=True)) for values in product(*options.values()))
    runs = [RunState(config.change(**change, depth=config.depth), run_state.source) for change in changes]
    remark = _("Precomputed: these sliders choose among {count} runs. In the notebook they train live.")
    content: dict = {"labels": view.get_view_labels(), "remark": remark.format(count=len(runs))}
    content["sliders"] = [
        (_(SETTINGS[name].label), list(map(labels.format_value, values)), values.index(getattr(config, name)))
        for name, values in options.items()
    ]
    for resolution in RESOLUTIONS:
        content["frames"] = [render_final_frame(run, resolution) for run in runs]
        if len(encoded := b64encode(zlib.compress(export.encode_packet(content)))) <= max_bytes:
            break
    text = json.dumps(content, ensure_ascii=False, default=lambda array: None)
    return {"frames": encoded.decode("ascii"), "text": "".join(sorted(set(text)))}
