"""The microscope's state, without widgets: the chosen sample, weight and stage, and the user's edits."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from bplab.i18n import _
from bplab.network import Network
from bplab.notation import ParameterIndex, format_layer_name, format_number, format_unit_name
from bplab.stages import Stage, list_stages
from bplab.training import OptimizerState, get_optimizer_state
from bplab.widgets.frames import Frame, Message, MicroscopePanel
from bplab.widgets.labels import parse_number
from bplab.widgets.microscope.chain_rule import render_caption, render_table
from bplab.widgets.microscope.step import SampleStep, replace_parameter
from bplab.widgets.snapshot import EpochSnapshot


@dataclass
class MicroscopeState:
    """Each method up to `undo_edits` handles the view's event of that name."""

    sample_index: int | None = None
    weight: ParameterIndex | None = None
    stage_index: int = 0  # 0 is the overview
    rate: float | None = None  # in place of the run's
    edited_net: Network | None = None
    kept_state: OptimizerState | None = None  # in place of the run's, after a kept step
    step: SampleStep = field(init=False)  # what is on screen

    def set_sample_number(self, value: str | int) -> None:
        self.sample_index = max(round(parse_number(value)), 1) - 1

    def select_weight(self, layer: int, source: int | None, unit: int) -> None:
        self.weight = layer, source, unit

    def select_stage(self, index: int) -> None:
        self.stage_index = index

    def move_stage(self, offset: int) -> None:
        """Go to another stage. Going past the update keeps its result."""
        self.stage_index = max(self.stage_index + offset, 0)
        if self.stage_index > len(list_stages(self.step.trial.network)):
            self.stage_index = 0
            if self.step.result:
                self.edited_net, self.kept_state = self.step.result

    def set_weight(self, value: str | float) -> None:
        net = self.edited_net or self.step.trial.network
        self.edited_net = replace_parameter(net, self.step.parameter, parse_number(value))

    def set_rate(self, value: str) -> None:
        if (rate := parse_number(value)) <= 0:
            raise ValueError(_("The learning rate must be above 0."))
        self.rate = rate

    def undo_edits(self) -> None:
        self.edited_net = self.kept_state = self.rate = None

    def apply_edits(self, snapshot: EpochSnapshot) -> EpochSnapshot:
        return replace(snapshot, net=self.edited_net) if self.edited_net else snapshot

    def get_messages(self) -> list[Message]:
        text = _("You have changed the weights by hand. The panels show the changed network.")
        return [Message("info", text, "undo_edits")] if self.edited_net else []

    @np.errstate(all="ignore")
    def render(self, original: EpochSnapshot) -> tuple[EpochSnapshot, Frame]:
        """Return the snapshot to draw, with any edits and a previewed update, and its part of the frame."""
        snapshot, run = self.apply_edits(original), original.run
        net, data = snapshot.net, snapshot.data.train
        # The defaults are the first input and sample that are not 0, which would make the step 0.
        default_source, default_index = divmod(int(np.argmax(data.x.T != 0)), len(data))
        index = default_index if self.sample_index is None else min(self.sample_index, len(data) - 1)
        layer, source, unit = self.weight or (0, default_source, 0)
        layer = min(layer, len(net.weights) - 1)
        parameter = layer, source and min(source, net.sizes[layer] - 1), min(unit, net.sizes[layer + 1] - 1)
        trial = replace(run.trial, network=net, data=data[index], test=None, target_error=None)
        state = self.kept_state or get_optimizer_state(run, snapshot.epoch)
        step = self.step = SampleStep(trial, parameter, self.rate or run.get_rate(snapshot.epoch), state)
        hint = _("Beside each unit is its output. Click a weight, or a unit for its threshold.")
        stages = [Stage("overview", layer + 1, _("Overview"), "", hint), *list_stages(net)]
        if self.stage_index >= len(stages):  # it was a stage of a deeper network
            self.stage_index = 0
        stage, value = stages[self.stage_index], step.numbers["old"]
        limit = max(5 * np.ceil(np.abs(original.net.weights[layer]).max(initial=1) / 4), np.ceil(abs(value)))
        names = [format_layer_name(net, n) for n in range(len(net.sizes))]
        sources = [format_unit_name(net, layer, source) for source in range(net.sizes[layer])]
        units = [format_unit_name(net, layer + 1, unit) for unit in range(net.sizes[layer + 1])]
        panel: MicroscopePanel = {
            "sample_index": index,
            "menus": [list(map(" → ".join, pairwise(names))), [*sources, _("the threshold")], units],
            "fields": [
                (f"{index + 1:,}", [index + 1, 1, len(data), 1]),
                (format_number(value, 4), [value, -limit, limit, limit / 250]),
                (format_number(step.rate, 4), []),
            ],
            "stages": [(other.title, other.formula) for other in stages],
            "stage": (self.stage_index, stage.kind, stage.layer),
            "caption": render_caption(step, stage),
            "table": render_table(step, index + 1),
            "unit_values": [_list_unit_values(step, stage, other) for other in range(len(net.sizes))],
        }
        if stage.kind == "update" and step.result:
            snapshot = replace(snapshot, net=step.result[0])
        return snapshot, {"microscope": panel, "highlighted_weight": parameter}


def _list_unit_values(step: SampleStep, stage: Stage, layer: int) -> list[list[tuple[str, str]]]:
    """Return what is known of each unit of `layer` by this stage: its output, gradient term and target."""
    net, sample = step.trial.network, step.trial.data
    is_output = layer == len(net.weights)
    columns = []
    if stage.kind != "forward" or layer <= stage.layer:
        columns.append(("", [sample.x, *step.trace.outputs][layer][0], "ink"))
    if stage.kind in ("backward", "update") and layer >= max(stage.layer, 1):
        columns.append(("g = " if is_output else "e = ", step.trace.gradient_terms[layer - 1][0], "gradient"))
    if stage.kind != "forward" and is_output:
        columns.append(("y = ", net.targets(sample)[0], "muted"))
    units = range(net.sizes[layer])[:64]
    return [[(name + format_number(row[unit], 3), role) for name, row, role in columns] for unit in units]
