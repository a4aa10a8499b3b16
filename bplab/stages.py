"""The stages of one BP step, each with its title, its formula's number and a sentence that explains it."""

from typing import Literal, NamedTuple

from bplab.i18n import _
from bplab.network import Network
from bplab.notation import ParameterIndex, format_layer_name


class Stage(NamedTuple):
    kind: Literal["overview", "forward", "error", "backward", "update"]
    layer: int  # of the units that it computes; 0 if it concerns the whole network
    title: str
    formula: str
    sentence: str


def list_stages(net: Network) -> list[Stage]:
    """Return the stages in order: forward through each layer, the error, backward, and the update."""
    last_layer = len(net.sizes) - 1
    forward, backward = [], []
    for layer, activation in enumerate(net.activations, 1):
        name = format_layer_name(net, layer)
        sentence = _("Each unit sums its weighted inputs, subtracts its threshold, and applies {name}.")
        title = _("Forward: {layer}").format(layer=name)
        forward.append(Stage("forward", layer, title, "5.3", sentence.format(name=activation.label)))
        if layer == last_layer:
            sentence = _("An output's gradient term g says how fast the error falls as its net input rises.")
        else:
            sentence = _(
                "A hidden unit gathers the next layer's gradient terms through its weights. "
                "That sum times its derivative is its own gradient term e."
            )
        title = _("Backward: {layer}").format(layer=name)
        backward.append(Stage("backward", layer, title, "5.10" if layer == last_layer else "5.15", sentence))
    error = _("The error compares the outputs with their targets.")
    update = _("Each weight changes by η × its unit's gradient term × its input. A threshold's input is −1.")
    return [
        *forward,
        Stage("error", last_layer, _("Error"), "5.4", error),
        *reversed(backward),
        Stage("update", 0, _("Update"), "5.11–5.14", update),
    ]


def get_update_formula(net: Network, parameter: ParameterIndex) -> str:
    """Return the number of the formula that updates this weight or threshold."""
    layer, source, _unit = parameter
    if layer == len(net.sizes) - 2:
        return "5.12" if source is None else "5.11"
    return "5.14" if source is None else "5.13"
