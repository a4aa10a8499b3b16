"""An explorer's frames for the HTML report: one for each position of its three sliders."""

import json
import zlib
from base64 import b64encode
from itertools import product
from typing import Any

from bplab.components.activations import Logistic, ReLU, Tanh
from bplab.i18n import _
from bplab.plots.dashboard import Frame
from bplab.widgets.diagnosis import diagnose
from bplab.widgets.frames import Resolution, create_message, render_panels
from bplab.widgets.labels import format_option, get_setting_label, get_view_labels, join_sentences
from bplab.widgets.packets import encode_packet
from bplab.widgets.problems import Problem
from bplab.widgets.projections import get_projection
from bplab.widgets.scene import Scene, Trainer
from bplab.widgets.settings import Settings

RESOLUTIONS = (  # the first that fits is used
    Resolution(grid_size=64, map_size=20),
    Resolution(grid_size=48, map_size=14),
    Resolution(grid_size=40, map_size=10, max_units=20, max_points=500),
    Resolution(grid_size=24, map_size=6, max_units=8, max_points=150),
)


def get_slider_options(settings: Settings) -> dict[str, list[Any]]:
    """Return a few values worth comparing for each main control, the present ones among them."""
    return {
        "rate": sorted({0.01, 0.1, 1.0, settings.rate}),
        "units": sorted({2, 8, 20, settings.units}),
        "activation": list(dict.fromkeys([Logistic(), Tanh(), ReLU(), settings.activation])),
    }


def train_to_end(settings: Settings, problem: Problem) -> tuple[Scene, list[Frame]]:
    """Return the run's last scene, and the message of its diagnosis if it has one."""
    scene = Trainer(settings, problem).advance().get_scene()
    diagnosis = diagnose(scene, settings)
    return scene, [create_message("alert", diagnosis.text)] if diagnosis else []


def precompute_frames(settings: Settings, problem: Problem, max_bytes: int) -> dict[str, str]:
    """Return the compressed "frames" for report.js, and the distinct characters of their "text"."""
    options = get_slider_options(settings)
    results = [
        train_to_end(settings.change(**dict(zip(options, values, strict=True))), problem)
        for values in product(*options.values())
    ]
    remark = _("Precomputed: these sliders choose among {count} runs. In the notebook they train live.")
    content = {
        "labels": get_view_labels(),
        "remark": join_sentences(
            remark.format(count=len(results)), get_projection(problem).get_captions()[0]
        ),
        "sliders": [
            {
                "label": get_setting_label(name),
                "options": [format_option(name, value) for value in values],
                "index": values.index(getattr(settings, name)),
            }
            for name, values in options.items()
        ],
    }
    for resolution in RESOLUTIONS:
        frames = [
            render_panels(scene, settings.epochs, resolution=resolution) | {"messages": messages}
            for scene, messages in results
        ]
        encoded = b64encode(zlib.compress(encode_packet(content | {"frames": frames}))).decode("ascii")
        if len(encoded) <= max_bytes:
            break
    text = json.dumps([content, frames], ensure_ascii=False, default=lambda array: None)
    return {"frames": encoded, "text": "".join(sorted(set(text)))}
