"""One sample's way through the network, stage by stage: forward, the error, backward, and the update."""

import numpy as np

from bplab import verify
from bplab.i18n import _
from bplab.network import Network
from bplab.plots.dashboard import Frame
from bplab.widgets.chain import SampleStep, Symbols, format_html, get_update_formula
from bplab.widgets.labels import (
    format_number,
    format_option,
    format_parameter_name,
    format_unit_name,
    get_layer_mark,
)

Stage = tuple[str, int]  # its kind, and the layer of units that it computes; layer 0 is the inputs

DIGITS = 4  # in a caption


def list_stages(net: Network) -> list[Stage]:
    layers = range(1, len(net.sizes))
    forward, backward = ([(kind, layer) for layer in layers] for kind in ("forward", "backward"))
    return [("overview", 0), *forward, ("error", layers[-1]), *reversed(backward), ("update", 0)]


def get_stage_label(net: Network, stage: Stage) -> tuple[str, str]:
    """Return the stage's name, and the number of its formula."""
    kind, layer = stage
    is_output, mark = layer == len(net.weights), get_layer_mark(net, layer)
    return {
        "overview": (_("Overview"), ""),
        "forward": ("→ ŷ" if is_output else f"→ b{mark}", "5.3"),
        "error": ("E", "5.4"),
        "backward": ("← g", "5.10") if is_output else (f"← e{mark}", "5.15"),
        "update": ("Δ", "5.11–5.14"),
    }[kind]


def render_stage(step: SampleStep, stage: Stage, max_units: int) -> Frame:
    """Return a stage's caption, the values that are known by then, and what travels along each weight."""
    (kind, layer), net, trace = stage, step.net, step.trace
    outputs = [step.sample.x[0], *(values[0] for values in trace.outputs)]
    terms = [values[0] for values in trace.gradient_terms]
    flows: dict[int, np.ndarray] = {}  # by layer of weights
    if kind == "forward":
        flows[layer - 1] = outputs[layer - 1][:, None] * net.weights[layer - 1]
    elif kind == "backward" and layer < len(net.weights):
        flows[layer] = net.weights[layer] * terms[layer]
    elif kind == "update" and step.stepped:
        flows = {
            index: new - old
            for index, (new, old) in enumerate(zip(step.stepped.weights, net.weights, strict=True))
        }
    flows = {
        index: flow[:max_units, :max_units].clip(-1e38, 1e38).astype(np.float32)
        for index, flow in flows.items()
    }

    def format_values(values: np.ndarray, prefix: str = "") -> list[str]:
        return [prefix + format_number(value, 3) for value in values[:max_units]]

    first_term_layer = {"backward": layer, "update": 1}.get(kind, len(outputs))
    return {
        "kind": kind,
        "layer": layer,
        "caption": "<br>".join(map(format_html, _create_caption(step, stage))),
        "outputs": [format_values(values) for values in outputs[: layer + 1 if kind == "forward" else None]],
        "targets": None if kind == "forward" else format_values(net.targets(step.sample)[0], "y = "),
        "gradient_terms": [
            format_values(terms[index - 1], "g = " if index == len(terms) else "e = ")
            if index >= first_term_layer
            else []
            for index in range(len(outputs))
        ],
        "flows": [flows.get(index) for index in range(len(terms))],
        "flow_scale": max([1e-38, *(float(np.abs(flow).max()) for flow in flows.values())]),
    }


def _create_caption(step: SampleStep, stage: Stage) -> tuple[str, str]:
    """Return what happens in the stage, and its formula with the numbers of one unit."""
    (kind, layer), net, trace, numbers = stage, step.net, step.trace, step.numbers

    def format_operand(value: float) -> str:
        return f"({format_number(value, DIGITS)})" if value < 0 else format_number(value, DIGITS)

    if kind == "overview":
        return (
            _("Beside each unit is its output for this sample. Click a weight, or a unit for its threshold."),
            _("“Next stage” takes the sample through one step of BP."),
        )
    if kind == "error":
        formula = "½ Σⱼ (ŷⱼ − yⱼ)²" if step.loss == "squared" else format_option("loss", step.loss)
        return _(
            "The error compares the outputs with their targets (5.4)."
        ), f"Eₖ = {formula} = {format_operand(numbers['before'])}"
    if kind == "update":
        text = _(
            "Every weight steps by η × its unit's gradient term × its input. The line widths show the steps."
        )
        name, formula = format_parameter_name(net, *step.weight), get_update_formula(net, step.weight)
        if not step.is_plain:
            text = _("The run's update rule turns each gradient into a step. The line widths show the steps.")
            formula = step.describe_rule()
        return text, (
            f"{name} ← {format_operand(numbers['old'])} + {format_operand(numbers['change'])} "
            f"= {format_number(numbers['new'], DIGITS)}  ({formula});  "
            f"Eₖ: {format_operand(numbers['before'])} → {format_operand(numbers['after_all'])}"
        )

    weight_layer, source, target = step.weight
    unit = target if layer == weight_layer + 1 else (source or 0) if layer == weight_layer else 0
    symbols, is_output = Symbols.from_unit(step, layer - 1, unit), layer == len(net.weights)
    if kind == "forward":
        threshold, output = net.thresholds[layer - 1][unit], trace.outputs[layer - 1][0, unit]
        weighted_sum = trace.net_inputs[layer - 1][0, unit] + threshold
        text = _(
            "Forward (5.3): a unit sums its weighted inputs, subtracts its threshold, and applies {name}."
        )
        return text.format(name=net.activations[layer - 1].label), (
            f"{format_unit_name(net, layer, unit)} = f({symbols.net_input} − {symbols.threshold}) "
            f"= f({format_operand(weighted_sum)} − {format_operand(threshold)}) "
            f"= {format_number(output, DIGITS)}"
        )
    if is_output:
        text = _(
            "Backward (5.10): an output's gradient term is its derivative times its distance to the target."
        )
    else:
        text = _(
            "Backward (5.15): a unit gathers the next layer's gradient terms through its weights, "
            "and multiplies their sum by its derivative."
        )
    factors = verify.chain_rule(net, step.sample, layer - 1, None, unit, loss=step.loss).factors
    return text, (
        f"{symbols.gradient_term} = f′ × (−∂Eₖ/∂{symbols.output}) "
        f"= {format_operand(factors[1])} × {format_operand(-factors[0])} "
        f"= {format_number(trace.gradient_terms[layer - 1][0, unit], DIGITS)}"
    )
