"""The microscope's state, without widgets: the chosen sample, weight and stage, and the user's edits."""

from dataclasses import replace
from typing import Any

import numpy as np

from bplab.i18n import _
from bplab.network import Network
from bplab.plots.dashboard import Frame
from bplab.training import OptimizerState, get_optimizer_state
from bplab.widgets.chain import SampleStep, render_table, replace_parameter
from bplab.widgets.frames import Resolution, create_message
from bplab.widgets.labels import format_layer_name, format_number, format_unit_name, parse_number
from bplab.widgets.scene import Scene
from bplab.widgets.stages import get_stage_label, list_stages, render_stage

THRESHOLD_SOURCE = -1  # the view's `source` for a threshold


class Inspection:
    """Each method in EVENTS handles the view's event of that name. `step` holds the numbers on screen."""

    EVENTS = (
        *("select_sample", "set_sample_number", "select_weight", "select_stage", "move_stage"),
        *("set_weight", "set_rate", "undo_edits"),
    )
    step: SampleStep

    def __init__(self) -> None:
        self.sample_index: int | None = None
        self.weight: tuple[int, int, int] | None = None
        self.stage_index = 0
        self.rate: float | None = None  # in place of the run's
        self.edited_net: Network | None = None
        self._kept_state: OptimizerState | None = None  # in place of the run's, after a kept step

    def select_sample(self, index: int) -> None:
        self.sample_index = index

    def set_sample_number(self, value: str | int) -> None:
        self.sample_index = max(round(parse_number(value)), 1) - 1

    def select_weight(self, layer: int, source: int, unit: int) -> None:
        self.weight = layer, source, unit

    def select_stage(self, index: int) -> None:
        self.stage_index = index

    def move_stage(self, offset: int) -> None:
        """Go to another stage. Going past the update keeps its result."""
        self.stage_index = max(self._get_stage_index(self.step.net) + offset, 0)
        if self.stage_index >= len(list_stages(self.step.net)):
            self.stage_index = 0
            if self.step.result:
                self.edited_net, self._kept_state = self.step.result

    def set_weight(self, value: str | float) -> None:
        self.edited_net = replace_parameter(
            self.edited_net or self.step.net, self.step.weight, parse_number(value)
        )

    def set_rate(self, value: str) -> None:
        if (rate := parse_number(value)) <= 0:
            raise ValueError(_("The learning rate must be above 0."))
        self.rate = rate

    def undo_edits(self) -> None:
        self.edited_net = self._kept_state = self.rate = None

    def apply_edits(self, scene: Scene) -> Scene:
        return replace(scene, net=self.edited_net) if self.edited_net else scene

    def get_messages(self) -> list[Frame]:
        text = _("You have changed the weights by hand. The panels show the changed network.")
        return [create_message("info", text, (_("Undo"), "undo_edits"))] if self.edited_net else []

    @np.errstate(all="ignore")
    def render(self, original: Scene) -> tuple[Scene, dict[str, Any]]:
        """Return the scene to draw, with any edits and a previewed update, and the frame's items."""
        scene = self.apply_edits(original)
        net, data = scene.net, scene.problem.train
        # The defaults are the first input and sample that are not 0, which would make the step 0.
        default_source, default_index = divmod(int(np.argmax(data.x.T != 0)), len(data))
        index = default_index if self.sample_index is None else min(self.sample_index, len(data) - 1)
        layer, source, unit = self.weight or (0, default_source, 0)
        layer = min(layer, len(net.weights) - 1)
        source, unit = min(source, net.sizes[layer] - 1), min(unit, net.sizes[layer + 1] - 1)
        weight = layer, None if source == THRESHOLD_SOURCE else source, unit
        rate = self.rate or scene.run.get_rate(scene.epoch)
        state = self._kept_state or get_optimizer_state(scene.run, scene.epoch)
        step = self.step = SampleStep(net, data[index], weight, rate, scene.run.trial, state)

        stages, stage_index, value = list_stages(net), self._get_stage_index(net), step.numbers["old"]
        largest_weight = max(np.abs(original.net.weights[layer]).max(), 1)
        slider_limit = max(5 * np.ceil(largest_weight / 4), np.ceil(abs(value)))
        content = {
            "sample_index": index,
            "sample_count": len(data),
            "sample_text": f"{index + 1:,}",
            "weight": (layer, source, unit),
            "menus": _create_menus(net, layer),
            "value": value,
            "value_text": format_number(value, 4),
            "value_range": (-slider_limit, slider_limit, slider_limit / 250),
            "rate_text": format_number(rate, 4),
            "stages": [get_stage_label(net, stage) for stage in stages],
            "stage_index": stage_index,
            "stage": render_stage(step, stages[stage_index], Resolution.max_units),
            "table": render_table(step, index + 1),
        }
        if stages[stage_index][0] == "update" and step.stepped:
            scene = replace(scene, net=step.stepped)
        return scene, {"microscope": content, "highlighted_weight": (layer, source, unit)}

    def _get_stage_index(self, net: Network) -> int:
        """Return the chosen stage, or the first if that was a stage of a deeper network."""
        return self.stage_index if self.stage_index < len(list_stages(net)) else 0


def _create_menus(net: Network, layer: int) -> list[list[tuple[int, str]]]:
    names = [format_layer_name(net, index) for index in range(len(net.sizes))]
    layers = [(index, f"{names[index]} → {names[index + 1]}") for index in range(len(net.weights))]
    sources, units = (
        [(unit, format_unit_name(net, index, unit)) for unit in range(net.sizes[index])]
        for index in (layer, layer + 1)
    )
    return [layers, [*sources, (THRESHOLD_SOURCE, _("the threshold"))], units]
