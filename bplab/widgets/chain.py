"""One sample's step for one weight, and the table that sets its numbers beside the book's formulas."""

import re
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any
from unicodedata import normalize

import numpy as np

from bplab import verify
from bplab.components.activations import Logistic, Softmax
from bplab.components.optimizers import GradientDescent
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.plots.style import format_subscript
from bplab.training import MAX_PARAMETER, OptimizerState, TrainingConfig, Trial, take_step
from bplab.widgets.labels import (
    format_number,
    format_option,
    format_parameter_name,
    format_unit_name,
    get_layer_mark,
)

Weight = tuple[int, int | None, int]  # layer, source (None for the threshold) and unit, all from 0

DIGITS = 6
ERROR_DIGITS = 9  # one weight's step changes Eₖ very little
RULE, BOLD = "border-top:1px solid #8886;", "font-weight:600;"


def get_parameter(net: Network, weight: Weight) -> float:
    layer, source, unit = weight
    return float(net.thresholds[layer][unit] if source is None else net.weights[layer][source, unit])


def replace_parameter(net: Network, weight: Weight, value: float) -> Network:
    layer, source, unit = weight
    weights, thresholds = [w.copy() for w in net.weights], [theta.copy() for theta in net.thresholds]
    if source is None:
        thresholds[layer][unit] = value
    else:
        weights[layer][source, unit] = value
    return net.replace_parameters(weights, thresholds)


@dataclass(frozen=True, eq=False)
class SampleStep:
    """The step that a run takes if its next batch is one sample, seen from one weight."""

    net: Network
    sample: Dataset
    weight: Weight
    rate: float
    config: TrainingConfig  # the run's, for its loss, penalty, optimizer and jit
    state: OptimizerState

    @property
    def loss(self) -> Any:
        return self.config.loss

    @property
    def is_plain(self) -> bool:
        """Whether the step is that of formulas 5.11 to 5.14."""
        return self.config.optimizer in (None, GradientDescent()) and not self.config.penalty

    @cached_property
    def trace(self) -> verify.Trace:
        return verify.trace(self.net, self.sample, self.loss)

    @cached_property
    def result(self) -> tuple[Network, OptimizerState] | None:
        """The network and the optimizer's state after all parameters step, or None if that overflows."""
        keywords = {name: getattr(self.config, name) for name in ("loss", "penalty", "optimizer", "jit")}
        # Only a schedule may give a rate of 0.
        return take_step(Trial(self.net, self.sample, lambda epoch: self.rate, **keywords), self.state)

    @property
    def stepped(self) -> Network | None:
        return self.result[0] if self.result else None

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """The chain rule, the step, and Eₖ before it, after this weight's alone, and after all weights'."""
        chain = verify.chain_rule(self.net, self.sample, *self.weight, loss=self.loss)
        old, plain_change = get_parameter(self.net, self.weight), -self.rate * chain.product  # 5.6
        change = plain_change  # the difference of two weights would round a tiny step to 0
        if not self.is_plain:
            change = get_parameter(self.stepped, self.weight) - old if self.stepped else np.inf
        new = old + change
        alone = replace_parameter(self.net, self.weight, new) if abs(new) < MAX_PARAMETER else None
        networks = {"before": self.net, "after": alone, "after_all": self.stepped}
        errors = {
            name: net.error(self.sample, self.loss) if net else np.inf for name, net in networks.items()
        }
        return {
            "chain": chain,
            "rate": self.rate,
            "old": old,
            "plain_change": plain_change,
            "change": change,
            "new": new,
            **errors,
        }

    @property
    def rounding_error(self) -> float:
        """How far the rounding of Eₖ can move the finite difference."""
        error = abs(self.numbers["before"])
        if self.loss == "squared":  # the rounding of ŷ reaches Eₖ times ŷ - y
            magnitude = error + np.sqrt(2 * error) * max(1, np.abs(self.trace.outputs[-1]).max())
        else:
            magnitude = error + max(1, np.abs(self.trace.net_inputs[-1]).max())
        return float(np.finfo(float).eps * magnitude / verify.FINITE_DIFFERENCE_STEP)

    def describe_rule(self) -> str:
        """Return the optimizer, any penalty, and the number of this update."""
        rule = format_option("optimizer", self.config.optimizer)
        if self.config.penalty:
            rule = _("{optimizer} with the penalty").format(optimizer=rule)
        return _("update {number:,} of {rule}").format(number=self.state.update_count + 1, rule=rule)


@dataclass(frozen=True)
class Symbols:
    """The book's symbols for one unit, and the formulas of its derivatives."""

    output: str
    net_input: str
    threshold: str
    gradient_term: str
    error_derivative: str  # of Eₖ by the output
    derivative: str  # of the output by the net input

    @classmethod
    def from_unit(cls, step: SampleStep, layer: int, unit: int) -> "Symbols":
        net, index = step.net, format_subscript(unit + 1)
        output, activation = format_unit_name(net, layer + 1, unit), net.activations[layer]
        if layer == len(net.weights) - 1:
            net_input, term = f"β{index}", f"g{index}"
            error_derivative = _("the derivative of {name}").format(name=format_option("loss", step.loss))
            if step.loss == "squared":
                error_derivative = f"{output} − y{index}"
            elif step.loss == "cross-entropy":
                error_derivative = f"({output} − y{index}) / ({output}(1 − {output}))"
        else:
            mark, next_mark = get_layer_mark(net, layer + 1), get_layer_mark(net, layer + 2)
            net_input, term = f"α{mark}{index}", f"e{mark}{index}"
            is_last_hidden = layer == len(net.weights) - 2
            error_derivative = (
                f"−Σⱼ w{index}ⱼ gⱼ" if is_last_hidden else f"−Σₙ v{next_mark}{index}ₙ e{next_mark}ₙ"
            )
        derivative = _("the derivative of {name}").format(name=activation.label)
        if activation == Logistic() or isinstance(activation, Softmax):
            derivative = f"{output}(1 − {output})"
        return cls(
            output,
            net_input,
            format_parameter_name(net, layer, None, unit),
            term,
            error_derivative,
            derivative,
        )


def format_html(text: str) -> str:
    """Escape `text`, and turn its subscript characters, which many fonts lack, into tags."""
    return re.sub(
        "[₀-₉ᵢⱼₖₙₕ‚]+",
        lambda match: f"<sub>{normalize('NFKC', match[0]).replace('‚', ',')}</sub>",
        escape(text),
    )


def get_update_formula(net: Network, weight: Weight) -> str:
    is_output, is_threshold = weight[0] == len(net.weights) - 1, weight[1] is None
    return [["5.13", "5.14"], ["5.11", "5.12"]][is_output][is_threshold]


def render_table(step: SampleStep, sample_number: int) -> str:
    """Return the chain rule and the step as an HTML table."""
    (layer, source, unit), numbers = step.weight, step.numbers
    symbols, name = Symbols.from_unit(step, layer, unit), format_parameter_name(step.net, *step.weight)
    output, net_input, term = symbols.output, symbols.net_input, symbols.gradient_term
    if source is None:
        signal, update, net_input = "−1", f"−η {term}", f"({net_input} − {name})"
    else:
        signal = format_unit_name(step.net, layer, source)
        update = f"η {term} {signal}"
    update = _("{update}, formula {formula}, with η = {rate}").format(
        update=update, formula=get_update_formula(step.net, step.weight), rate=format_number(step.rate)
    )
    chain = numbers["chain"]
    difference, note = _format_finite_difference(chain, step.rounding_error)
    rows = [
        (f"∂Eₖ/∂{output}", symbols.error_derivative, chain.factors[0], ""),
        (f"× ∂{output}/∂{net_input}", symbols.derivative, chain.factors[1], ""),
        (f"× ∂{net_input}/∂{name}", signal, chain.factors[2], ""),
        (f"= ∂Eₖ/∂{name}", _("their product"), chain.product, RULE + BOLD),
        ("", _("by finite differences"), difference, ""),
        (term, _("minus the first two factors' product"), step.trace.gradient_terms[layer][0, unit], RULE),
    ]
    if not step.is_plain:
        rows.append((format_option("optimizer", None), update, numbers["plain_change"], ""))
    before = format_number(numbers["before"], ERROR_DIGITS)
    rows += [
        (f"Δ{name}", update if step.is_plain else step.describe_rule(), numbers["change"], BOLD),
        (name, _("goes from {old} to").format(old=format_number(numbers["old"])), numbers["new"], ""),
        ("Eₖ", _("of sample {number:,}, before the step").format(number=sample_number), before, RULE),
        ("", _("after {name} alone steps").format(name=name), _format_trend(numbers, "after"), ""),
        ("", _("after all weights and thresholds step"), _format_trend(numbers, "after_all"), ""),
    ]
    html = '<table class="bplab-chain" style="border-collapse:collapse;font-size:13px;margin:0">{}</table>'
    note = note and f'<div style="font-size:12px;padding:4px 8px;max-width:46em">{format_html(note)}</div>'
    return html.format("".join(_render_row(*row) for row in rows)) + note


def _format_finite_difference(chain: verify.Chain, rounding_error: float) -> tuple[str, str]:
    """Return the finite difference to its significant digits, and a note if it cannot confirm the product."""
    value, bound = chain.finite_difference, format_number(rounding_error, 1)
    digits = int(np.log10(np.clip(np.nan_to_num(abs(value) / max(rounding_error, 1e-300)), 1, 10**DIGITS)))
    if abs(value - chain.product) > 10 * rounding_error + 1e-4 * abs(chain.product):
        note = _("The two differ because Eₖ bends sharply here, within the finite difference's perturbation.")
        return format_number(value, max(digits, 1)), note
    if digits == 0 and (value or chain.product):
        note = _("Rounding dominates: a finite difference cannot resolve a derivative this small.")
        return f"0 ± {format_number(10 * rounding_error, 1)}", note
    if 0 < digits < DIGITS:
        note = _("Rounding moves the finite difference by about {bound}, so it shows fewer digits.")
        return format_number(value, digits), note.format(bound=bound)
    return format_number(value), ""


def _format_trend(numbers: dict[str, Any], name: str) -> str:
    before, after = (format_number(numbers[key], ERROR_DIGITS) for key in ("before", name))
    arrow = "≈" if before == after else "↓" if numbers[name] < numbers["before"] else "↑"
    return f"{arrow} {after}"


def _render_row(symbol: str, meaning: str, value: float | str, style: str) -> str:
    texts = symbol, meaning, value if isinstance(value, str) else format_number(value)
    styles = "text-align:left;white-space:nowrap", "text-align:left", "text-align:right;white-space:nowrap"
    cells = (
        f'<td style="{style}padding:1px 8px;line-height:1.5;{cell_style}">{format_html(text)}</td>'
        for text, cell_style in zip(texts, styles, strict=True)
    )
    return f'<tr style="background:none">{"".join(cells)}</tr>'
