"""A step's numbers beside the book's formulas, as HTML: the chain rule's table, and each stage's caption."""

import re
from functools import partial
from html import escape
from unicodedata import normalize

import numpy as np

import bplab as bp
from bplab import notation
from bplab.i18n import _
from bplab.notation import format_letter, format_number, format_parameter_name, format_unit_name
from bplab.stages import Stage, get_update_formula
from bplab.widgets.labels import format_value
from bplab.widgets.microscope.step import SampleStep

DIGITS, ERROR_DIGITS, CAPTION_DIGITS = 6, 9, 4  # one weight's step changes Eₖ very little


def render_table(step: SampleStep, sample_number: int) -> str:
    """Return the chain rule and the step as a table. chain_rule.css has its style."""
    net, numbers, chain = step.trial.network, step.numbers, step.numbers["chain"]
    layer, source, unit = step.parameter
    name = format_parameter_name(net, *step.parameter)
    unit_name = partial(format_unit_name, net, layer + 1, unit)
    output, term = unit_name(), unit_name("gradient_term")
    signal = "−1" if source is None else format_unit_name(net, layer, source)
    net_input = f"({unit_name('net_input')} − {name})" if source is None else unit_name("net_input")
    update = f"−η {term}" if source is None else f"η {term} {signal}"
    formula = get_update_formula(net, step.parameter)
    update = _("{0}, formula {1}, with η = {2}").format(update, formula, format_number(step.rate))
    difference, note = _format_finite_difference(chain, step.rounding_error)
    error_derivative, derivative = _format_derivatives(step)
    old, new = _format_apart(numbers["old"], numbers["new"], DIGITS)
    rows = [
        (f"∂Eₖ/∂{output}", error_derivative, chain.factors[0], ""),
        (f"× ∂{output}/∂{net_input}", derivative, chain.factors[1], ""),
        (f"× ∂{net_input}/∂{name}", signal, chain.factors[2], ""),
        (f"= ∂Eₖ/∂{name}", _("their product"), chain.product, "rule bold"),
        ("", _("by finite differences"), difference, ""),
        (term, _("minus the first two factors' product"), step.trace.gradient_terms[layer][0, unit], "rule"),
    ]
    if not step.is_plain:
        rows.append((_("plain BP"), update, numbers["plain_change"], ""))
    before = format_number(numbers["before"], ERROR_DIGITS)
    rows += [
        (f"Δ{name}", update if step.is_plain else _describe_rule(step), numbers["change"], "bold"),
        (name, _("stays at") if old == new else _("goes from {old} to").format(old=old), new, ""),
        ("Eₖ", _("of sample {number:,}, before the step").format(number=sample_number), before, "rule"),
        ("", _("after {name} alone steps").format(name=name), _format_trend(numbers, "after"), ""),
        ("", _("after all weights and thresholds step"), _format_trend(numbers, "after_all"), ""),
    ]
    html = "".join(_render_row(*row) for row in rows)
    return f'<div class="bplab-chain"><table>{html}</table><small>{_format_html(note)}</small></div>'


def render_caption(step: SampleStep, stage: Stage) -> str:
    """Return what happens in the stage, above its formula with the numbers of one unit."""
    net, numbers, layer = step.trial.network, step.numbers, stage.layer
    weight_layer, source, target = step.parameter
    unit = {weight_layer: source or 0, weight_layer + 1: target}.get(layer, 0)
    sentence, output = stage.sentence, format_unit_name(net, layer, unit)
    if stage.kind == "overview":
        formula = _("“Next stage” takes the sample through one step of BP.")
    elif stage.kind == "forward":
        threshold = net.thresholds[layer - 1][unit]
        symbols = " − ".join(format_unit_name(net, layer, unit, q) for q in ("net_input", "threshold"))
        values = _join_operands(" − ", step.trace.net_inputs[layer - 1][0, unit] + threshold, threshold)
        result = format_number(step.trace.outputs[layer - 1][0, unit], CAPTION_DIGITS)
        formula = f"{output} = f({symbols}) = f({values}) = {result}"
    elif stage.kind == "error":
        loss = "½ Σⱼ (ŷⱼ − yⱼ)²" if step.trial.loss == "squared" else format_value(step.trial.loss)
        formula = f"Eₖ = {loss} = {format_number(numbers['before'], CAPTION_DIGITS)}"
    elif stage.kind == "backward":
        factors = bp.verify.chain_rule(net, step.trial.data, layer - 1, None, unit, step.trial.loss).factors
        result = format_number(step.trace.gradient_terms[layer - 1][0, unit], CAPTION_DIGITS)
        formula = f"{format_unit_name(net, layer, unit, 'gradient_term')} = f′ × (−∂Eₖ/∂{output})"
        formula += f" = {_join_operands(' × ', factors[1], -factors[0])} = {result}"
    else:
        rule = get_update_formula(net, step.parameter) if step.is_plain else _describe_rule(step)
        if not step.is_plain:
            sentence = _("The run's update rule turns each gradient into a step.")
        old, new = _format_apart(numbers["old"], numbers["new"], CAPTION_DIGITS)
        errors = " → ".join(_format_apart(numbers["before"], numbers["after_all"], CAPTION_DIGITS))
        formula = f"{format_parameter_name(net, *step.parameter)} ← {old}"
        formula += f" + {_join_operands('', numbers['change'])} = {new}  ({rule});  Eₖ: {errors}"
    return f"{_format_html(sentence)}<br>{_format_html(formula)}"


def _format_derivatives(step: SampleStep) -> tuple[str, str]:
    """Return the formulas of ∂Eₖ/∂output and ∂output/∂net input, for the unit that the weight enters."""
    net, (layer, _source, unit) = step.trial.network, step.parameter
    output, index = format_unit_name(net, layer + 1, unit), notation.format_subscript(unit)
    activation, loss = net.activations[layer], step.trial.loss
    derivative = _("the derivative of {name}").format(name=activation.label)
    if activation == bp.Logistic() or isinstance(activation, bp.Softmax):
        derivative = f"{output}(1 − {output})"
    if layer < len(net.weights) - 1:
        weight, term = (format_letter(net, layer + 2, quantity) for quantity in ("weight", "gradient_term"))
        return f"−Σⱼ {weight}{index}ⱼ {term}ⱼ", derivative
    if loss == "squared":
        return f"{output} − y{index}", derivative
    if loss == "cross-entropy":
        return f"({output} − y{index}) / ({output}(1 − {output}))", derivative
    return _("the derivative of {name}").format(name=format_value(loss)), derivative


def _describe_rule(step: SampleStep) -> str:
    """Return the optimizer, any penalty, and the number of this update."""
    rule = format_value(step.trial.optimizer or "plain BP")
    if step.trial.penalty:
        rule = _("{optimizer} with the penalty").format(optimizer=rule)
    return _("update {number:,} of {rule}").format(number=step.state.update_count + 1, rule=rule)


def _format_finite_difference(chain: bp.verify.Chain, rounding_error: float) -> tuple[str, str]:
    """Return the finite difference to its significant digits, and a note if it cannot confirm the product."""
    value = chain.finite_difference
    digits = int(np.log10(np.clip(np.nan_to_num(abs(value) / max(rounding_error, 1e-300)), 1, 10**DIGITS)))
    if abs(value - chain.product) > 10 * rounding_error + 1e-4 * abs(chain.product):
        note = _("The two differ because Eₖ bends sharply here, within the finite difference's perturbation.")
        return format_number(value, max(digits, 1)), note
    if digits == 0 and (value or chain.product):
        note = _("Rounding dominates: a finite difference cannot resolve a derivative this small.")
        return f"0 ± {format_number(10 * rounding_error, 1)}", note
    if 0 < digits < DIGITS:
        note = _("Rounding moves the finite difference by about {bound}, so it shows fewer digits.")
        return format_number(value, digits), note.format(bound=format_number(rounding_error, 1))
    return format_number(value), ""


def _format_apart(old: float, new: float, min_digits: int) -> tuple[str, str]:
    """Return two numbers with as many digits as it takes to tell them apart."""
    pairs = [(format_number(old, digits), format_number(new, digits)) for digits in range(min_digits, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _format_trend(numbers: dict[str, float], name: str) -> str:
    before, after = (format_number(numbers[key], ERROR_DIGITS) for key in ("before", name))
    arrow = "≈" if before == after else "↓" if numbers[name] < numbers["before"] else "↑"
    return f"{arrow} {after}"


def _join_operands(operator: str, *values: float) -> str:
    texts = (format_number(value, CAPTION_DIGITS) for value in values)
    return operator.join(f"({text})" if text.startswith("−") else text for text in texts)


def _format_html(text: str) -> str:
    """Escape `text`, and turn its subscript characters, which many fonts lack, into tags."""
    tagged = re.sub("[₀-₉ᵢⱼₖₙₕ‚]+", lambda match: f"<sub>{normalize('NFKC', match[0])}</sub>", escape(text))
    return tagged.replace("‚", ",")


def _render_row(symbol: str, meaning: str, value: float | str, style: str) -> str:
    texts = symbol, meaning, value if isinstance(value, str) else format_number(value)
    return f'<tr class="{style}">{"".join(f"<td>{_format_html(text)}</td>" for text in texts)}</tr>'
