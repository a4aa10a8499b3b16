"""The words of the controls and the view, and the book's notation for a network's parts."""

import math
from unicodedata import normalize

from bplab.components.optimizers import Adam, Momentum
from bplab.components.registry import INITIALIZERS
from bplab.i18n import N_, _
from bplab.network import Network
from bplab.plots.style import format_subscript

SETTING_LABELS = {
    "rate": N_("learning rate η"),
    "units": N_("hidden units"),
    "activation": N_("activation"),
    "data": N_("data"),
    "distance": N_("distance d"),
    "noise": N_("noise"),
    "scale": N_("inputs"),
    "depth": N_("hidden layers"),
    "output": N_("output unit"),
    "init": N_("initial weights"),
    "seed": N_("seed"),
    "threshold": N_("decision threshold"),
    "epochs": N_("epochs"),
    "optimizer": N_("optimizer"),
    "schedule": N_("schedule"),
    "batch_size": N_("batch size"),
    "loss": N_("loss"),
    "penalty": N_("penalty 1 − λ"),
    "target_error": N_("target error"),
}
# For ipywidgets a value of None means no selection, so these stand for it.
NONE_OPTIONS = {
    "batch_size": N_("all"),
    "target_error": N_("none"),
    "scale": N_("raw"),
    "optimizer": N_("plain BP"),
}
OPTION_LABELS = {
    "standard": N_("standardised"),
    "max": N_("within ±1"),
    "squared": N_("squared error"),
    "cross-entropy": N_("cross-entropy"),
    "constant": N_("constant"),
    "annealed": N_("annealed"),
    "linear": N_("linear"),
    "adaptive": N_("adaptive"),
    "moons": N_("double moon"),
    "xor": N_("XOR"),
    "circles": N_("circles"),
    "spirals": N_("spirals"),
    "curve": N_("curve (regression)"),
    "watermelon": N_("watermelon"),
    "watermelon, 2 inputs": N_("watermelon, 2 inputs"),
    "wine": N_("wine"),
    "breast cancer": N_("breast cancer"),
    "digits": N_("digits"),
    "your own": N_("your own"),
    "drawn": N_("drawn by you"),
}
SUPERSCRIPTS = str.maketrans("-0123456789()", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")


def get_view_labels() -> dict[str, str]:
    """Return the text of the view's fixed parts."""
    return {
        "data_panel": _("Samples. Arrow keys move the cursor, and Enter applies the tool."),
        "network_panel": _("Network. Arrow keys choose a unit, and Enter opens it in the microscope."),
        "error_panel": _("Error against epoch"),
        "tools": _("Pointer tool"),
        "select": _("Pick a sample for the microscope"),
        "erase": _("Erase points"),
        "clear": _("Remove all points"),
        "undo": _("Undo the last stroke"),
        "play": _("Play"),
        "pause": _("Pause"),
        "epoch": _("epoch"),
        "pin": _("Pin"),
        "microscope": _("Microscope"),
        "settings": _("More settings"),
        "code": _("Show the code"),
        "previous_stage": _("Previous stage"),
        "next_stage": _("Next stage"),
        "keep_step": _("Keep this step"),
        "sample": _("sample k"),
        "layer": _("layer"),
        "source": _("from"),
        "unit": _("to"),
        "value": _("value"),
        "rate": _("learning rate η"),
    }


def get_setting_label(name: str) -> str:
    if name.startswith("units") and name != "units":
        return _("units in layer {number}").format(number=name.removeprefix("units"))
    return _(SETTING_LABELS.get(name, name))


def format_option(name: str, value: object) -> str:
    """Return a value of the setting `name` as its control shows it."""
    if value is None:
        return _(NONE_OPTIONS.get(name, "none"))
    if isinstance(value, str):
        return _(OPTION_LABELS.get(value, value))
    if isinstance(value, tuple):
        return " / ".join(format_option(name, item) for item in value)
    if isinstance(value, int | float):
        return (f"{value:,}" if isinstance(value, int) else f"{value:g}").replace("-", "−")
    if type(value) in INITIALIZERS.values():
        arguments = ", ".join(format_option(name, argument) for argument in vars(value).values())
        return type(value).__name__ + f"({arguments})" * bool(arguments)
    if isinstance(value, Momentum):
        return _("momentum {beta:g}").format(beta=value.beta)
    if isinstance(value, Adam):
        return "Adam"
    names = (getattr(value, attribute, None) for attribute in ("label", "name", "__name__"))
    return str(next(filter(None, names), value))


def join_sentences(*sentences: str) -> str:
    """Join with spaces, which Chinese does not write after a full stop."""
    return " ".join(sentences).replace("。 ", "。")


def format_number(value: float, digits: int = 6) -> str:
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def parse_number(text: str | float) -> float:
    """Parse a number as the view shows it or a person types it: "1,500", "−0.5" or full-width digits."""
    cleaned = "".join(normalize("NFKC", str(text)).split()).replace("−", "-").replace("。", ".")
    first_group, *groups = cleaned.partition(".")[0].split(",")
    is_grouped = not groups or (first_group.strip("-0") and all(len(group) == 3 for group in groups))
    try:
        value = float(cleaned.replace(",", "")) if is_grouped else math.nan
    except ValueError:
        value = math.nan
    if not abs(value) < 1e100:
        raise ValueError(
            _("“{text}” is not a number. Type one such as 1,500 or 0.25.").format(text=str(text)[:40])
        )
    return value


def get_layer_mark(net: Network, layer: int) -> str:
    """Return what tells hidden `layer` (from 1) from the others: a prime, or in a deep network its number."""
    return "′" * (layer - 1) if len(net.sizes) <= 4 else f"({layer})".translate(SUPERSCRIPTS)


def format_unit_name(net: Network, layer: int, index: int) -> str:
    """Return x₁, b₁, b′₁ or ŷ₁. Layer 0 is the inputs, and `index` counts from 0."""
    letter = "x" if layer == 0 else "ŷ" if layer == len(net.weights) else "b" + get_layer_mark(net, layer)
    return letter + format_subscript(index + 1)


def format_parameter_name(net: Network, layer: int, source: int | None, unit: int) -> str:
    """Return v₁₂, γ₂, w₂₁ or θ₁: a weight of `layer` (from 0), or with `source` None a threshold."""
    is_output = layer == len(net.weights) - 1
    mark, subscript = "" if is_output else get_layer_mark(net, layer + 1), format_subscript(unit + 1)
    if source is None:
        return "γθ"[is_output] + mark + subscript
    return "vw"[is_output] + mark + format_subscript(source + 1) + "‚" * (max(source, unit) > 8) + subscript


def format_layer_name(net: Network, layer: int) -> str:
    if layer in (0, len(net.weights)):
        return _("output") if layer else _("input")
    return _("hidden") if len(net.weights) == 2 else _("hidden {number}").format(number=layer)
