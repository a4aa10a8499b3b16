"""The book's symbols for a network's parts, and numbers, as plain text.

Layer 0 of units is the inputs, and layer 0 of weights is those that leave the inputs.
With several hidden layers, a superscript tells them apart: b⁽²⁾₁ is the first unit of the second.
"""

from bplab.i18n import _
from bplab.network import Network

ParameterIndex = tuple[int, int | None, int]  # layer of weights, source (None for the threshold), unit

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPTS = str.maketrans("-0123456789()", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")
LETTERS = {  # in a hidden layer, and in the output layer
    "output": ("b", "ŷ"),
    "net_input": ("α", "β"),
    "gradient_term": ("e", "g"),
    "weight": ("v", "w"),
    "threshold": ("γ", "θ"),
}


def format_number(value: float, digits: int = 6) -> str:
    """Return `value` to this many significant digits, with a true minus sign."""
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def format_subscript(*indices: int) -> str:
    """Return indices, which count from 0, as a subscript that counts from 1."""
    separator = "‚" if max(indices) > 8 else ""
    return separator.join(str(index + 1) for index in indices).translate(SUBSCRIPTS)


def format_letter(net: Network, layer: int, quantity: str) -> str:
    """Return the symbol, without a subscript, of a quantity in LETTERS for a layer of units."""
    hidden, output = LETTERS[quantity]
    if layer in (0, len(net.sizes) - 1):
        return output if layer else "x"
    return hidden + f"({layer})".translate(SUPERSCRIPTS) if len(net.sizes) > 3 else hidden


def format_unit_name(net: Network, layer: int, unit: int, quantity: str = "output") -> str:
    """Return x₁, b₁ or ŷ₁, or the symbol of another quantity of that unit, such as α₁ or g₁."""
    return format_letter(net, layer, quantity) + format_subscript(unit)


def format_parameter_name(net: Network, layer: int, source: int | None, unit: int) -> str:
    """Return v₁₂, γ₂, w₂₁ or θ₁ for a ParameterIndex."""
    if source is None:
        return format_unit_name(net, layer + 1, unit, "threshold")
    return format_letter(net, layer + 1, "weight") + format_subscript(source, unit)


def format_layer_name(net: Network, layer: int) -> str:
    if layer in (0, len(net.sizes) - 1):
        return _("output layer") if layer else _("input layer")
    return _("hidden layer") if len(net.sizes) == 3 else _("hidden {number}").format(number=layer)
