"""One whole step of standard BP in numbers, as a teacher writes it on the board."""

import io
import re
from collections.abc import Iterator
from itertools import product
from math import isclose
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from matplotlib.figure import Figure

from bplab import backprop, notation, plots, verify
from bplab.components.activations import Logistic, Softmax
from bplab.components.losses import CrossEntropy, Loss, SquaredError
from bplab.components.registry import get_loss
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.plots.diagram import MAX_VALUES
from bplab.stages import get_update_formula, list_stages
from bplab.utils.validation import validate_float, validate_int

BLANK = r"\_" * 10
LATEX_LETTERS = {"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "θ": r"\theta", "η": r"\eta", "ŷ": r"\hat{y}"}
LATEX_LETTERS |= {"Δ": r"\Delta ", "∂": r"\partial ", "−": "-"}
OPERAND = re.compile(r"<(?P<symbol>.+?)\|(?P<value>.+?)>")


class Quantity(NamedTuple):
    symbol: str  # in plain text, as `notation` writes it
    value: float

    def __str__(self) -> str:
        """Return an OPERAND, which an equation shows first as the symbol and then as the value."""
        return f"<{self.symbol}|{self.value}>"


def explain_step(
    net: Network,
    sample: Dataset,
    rate: float = 0.5,
    loss: str | Loss = "squared",
    digits: int = 4,
    show_answers: bool = True,
) -> "WorkedExample":
    """Return one step of `net` on one sample, with every formula worked out to `digits` significant digits.

    The result displays itself with a diagram, and its `markdown` holds the text. With `show_answers=False`
    it is an exam question: the given values, and a blank for each result.
    """
    if len(net.targets(sample)) != 1:
        message = _("E_k is the error of one sample, not of {count}: pass data[k].")
        raise ValueError(message.format(count=len(sample)))
    if len(net.parameters) > MAX_VALUES:
        message = _("A worked example fits {limit} weights and thresholds, not {count:,}: use fewer units.")
        raise ValueError(message.format(limit=MAX_VALUES, count=len(net.parameters)))
    rate = validate_float("rate", rate, above=0)
    validate_int("digits", digits, 1, 15)
    return WorkedExample(net, sample, rate, get_loss(loss, net.output), digits, show_answers)


class WorkedExample:
    """What `explain_step` returns, with the numbers of `verify.trace`. Layer 0 is the inputs."""

    def __init__(self, net: Network, sample: Dataset, eta: float, loss: Loss, digits: int, has_answers: bool):
        self.net = net
        self.sample = sample
        self.eta = Quantity("η", eta)
        self.loss = loss
        self.digits = digits
        self.has_answers = has_answers
        self.trace = verify.trace(net, sample, loss)
        targets = enumerate(net.targets(sample)[0])
        self.targets = [Quantity(f"y{notation.format_subscript(j)}", y) for j, y in targets]
        self.outputs = [self._name_units(0, "output", sample.x)]
        self.terms: list[list[Quantity]] = [[]]
        self.parameters: dict[notation.ParameterIndex, Quantity] = {}  # in the order of `net.parameters`
        for n, (w, theta) in enumerate(zip(net.weights, net.thresholds, strict=True)):
            self.outputs.append(self._name_units(n + 1, "output", self.trace.outputs[n]))
            self.terms.append(self._name_units(n + 1, "gradient_term", self.trace.gradient_terms[n]))
            for i, h in product([*range(len(w)), None], range(len(theta))):
                value = theta[h] if i is None else w[i, h]
                self.parameters[n, i, h] = Quantity(notation.format_parameter_name(net, n, i, h), value)
        self.markdown = "\n\n".join([*self._list_givens(), *self._list_stages(), *self._list_results()])

    def __repr__(self) -> str:
        return self.markdown

    def _ipython_display_(self) -> None:
        from IPython.display import Image, Markdown, display

        figure = Figure((6.5, 2 + 0.45 * min(max(self.net.sizes), 12)), dpi=150, layout="constrained")
        names = [notation.format_number(x.value, self.digits) for x in self.outputs[0]]
        plots.network(figure.subplots(), self.net, names=names, show_values=True, digits=self.digits)
        figure.savefig(image := io.BytesIO(), format="png")
        display(Image(image.getvalue(), width=650), Markdown(self.markdown))

    def _list_givens(self) -> Iterator[str]:
        givens = [*self.outputs[0], *self.targets, self.eta]
        values = _(", ").join(f"${_format_symbol(x.symbol)} = {self._format_value(x.value)}$" for x in givens)
        message = _("**Given:** {values}, and the weights and thresholds in the table below.")
        yield message.format(values=values)
        template = _("{activation} ({layer})")
        layers = _(", ").join(
            template.format(layer=notation.format_layer_name(self.net, n), activation=f.label)
            for n, f in enumerate(self.net.activations, 1)
        )
        message = _("Activations: {layers}. Loss: {loss}. Results are shown to {digits} significant digits.")
        yield _escape_markdown(message.format(layers=layers, loss=_(self.loss.name), digits=self.digits))

    def _list_stages(self) -> Iterator[str]:
        for number, stage in enumerate(list_stages(self.net), start=1):
            yield f"**{number}. {stage.title}**"
            if self.has_answers:
                yield _escape_markdown(stage.sentence)
            yield "\n".join(getattr(self, f"_list_{stage.kind}")(stage.layer))

    def _list_forward(self, layer: int) -> Iterator[str]:
        arguments = []
        for h, total in enumerate(self._name_totals(layer)):
            terms = [f"{self.parameters[layer - 1, i, h]}*{x}" for i, x in enumerate(self.outputs[layer - 1])]
            yield self._format_equation("", total, " + ".join(terms))
            arguments.append(f"{total} - {self.parameters[layer - 1, None, h]}")
        for output, argument in zip(self.outputs[layer], arguments, strict=True):
            if isinstance(self.net.activations[layer - 1], Softmax):
                denominator = " + ".join(rf"\exp({other})" for other in arguments)
                yield self._format_equation("", output, rf"\exp({argument}) / [{denominator}]")
            else:
                yield self._format_equation("5.3", output, f"f({argument})")

    def _list_error(self, layer: int) -> Iterator[str]:
        error = Quantity("Eₖ", self.net.error(self.sample, self.loss))
        pairs = zip(self.targets, self.outputs[layer], strict=True)
        if isinstance(self.loss, SquaredError):
            terms = [rf"\frac{{1}}{{2}}({y} - {y_hat})^2" for y, y_hat in pairs]
            yield self._format_equation("5.4", error, " + ".join(terms))
        elif isinstance(self.loss, CrossEntropy):
            term = r"{0}*\ln {1}"
            if isinstance(self.net.output, Logistic):
                term += r" + (1 - {0})*\ln(1 - {1})"
            yield self._format_equation("", error, f"-[{' + '.join(term.format(*pair) for pair in pairs)}]")
        else:
            yield self._format_equation("", error)

    def _list_backward(self, layer: int) -> Iterator[str]:
        activation = self.net.activations[layer - 1]
        is_output = layer == len(self.net.activations)
        for h, total in enumerate(self._name_totals(layer)):
            term, b = self.terms[layer][h], self.outputs[layer][h]
            if is_output and (isinstance(activation, Softmax) or not isinstance(self.loss, SquaredError)):
                term = term._replace(symbol=f"{term.symbol} = −∂Eₖ/∂{total.symbol}")
                y = self.targets[h]
                has_cancelled = isinstance(self.loss, CrossEntropy) and isclose(term.value, y.value - b.value)
                yield self._format_equation("", term, f"{y} - {b}" if has_cancelled else "")
                continue
            symbol = f"f'({total.symbol} − {self.parameters[layer - 1, None, h].symbol})"
            slope = Quantity(symbol, self.trace.derivatives[layer - 1][0, h])
            if activation == Logistic():
                yield self._format_equation("5.9", slope, f"{b}*(1 - {b})")
            else:
                yield self._format_equation("", slope)
            if is_output:
                yield self._format_equation("5.10", term, f"{slope}*({self.targets[h]} - {b})")
            else:
                terms = [f"{self.parameters[layer, h, j]}*{g}" for j, g in enumerate(self.terms[layer + 1])]
                yield self._format_equation("5.15", term, f"{slope}*({' + '.join(terms)})")

    def _list_update(self, layer: int) -> Iterator[str]:
        for index, parameter in self.parameters.items():
            step, expression = self._compute_step(*index)
            result = Quantity(f"Δ{parameter.symbol}", step)
            yield self._format_equation(get_update_formula(self.net, index), result, expression)

    def _compute_step(self, n: int, i: int | None, h: int) -> tuple[float, str]:
        """Return a parameter's step, and its expression."""
        eta, e = self.eta, self.terms[n + 1][h]
        if i is None:
            return backprop.threshold_step(eta.value, e.value), f"-{eta}*{e}"  # 5.12, 5.14
        x = self.outputs[n][i]
        return backprop.weight_step(eta.value, e.value, x.value), f"{eta}*{e}*{x}"  # 5.11, 5.13

    def _list_results(self) -> Iterator[str]:
        new_values = self.net.parameters + [self._compute_step(*index)[0] for index in self.parameters]  # 5.5
        rows = [_("| parameter | before | after (5.5) |"), "|---|--:|--:|"]
        for old, new in zip(self.parameters.values(), new_values, strict=True):
            before = self._format_value(old.value)
            rows.append(f"| ${_format_symbol(old.symbol)}$ | ${before}$ | {self._format_answer(new)} |")
        yield "\n".join(rows)
        error = self._format_answer(self.net.with_parameters(new_values).error(self.sample, self.loss))
        yield _("After the step, the error $E_k$ is {error}.").format(error=error)

    def _name_totals(self, layer: int) -> list[Quantity]:
        """Return each unit's weighted sum."""
        totals = self.trace.net_inputs[layer - 1] + self.net.thresholds[layer - 1]
        return self._name_units(layer, "net_input", totals)

    def _name_units(self, layer: int, quantity: str, values: np.ndarray) -> list[Quantity]:
        names = (notation.format_unit_name(self.net, layer, h, quantity) for h in range(values.shape[1]))
        return list(map(Quantity, names, values[0]))

    def _format_equation(self, number: str, result: Quantity, expression: str = "") -> str:
        """Return a list item. `expression` is LaTeX with OPERANDs, and with * for a product."""
        parts = [_format_symbol(result.symbol)]
        if self.has_answers and expression:
            parts.append(OPERAND.sub(lambda x: _format_symbol(x["symbol"]), expression).replace("*", r"\,"))
            parts.append(OPERAND.sub(self._format_operand, expression).replace("*", r" \times "))
        text = "$ ${}= ".join(parts).replace(" + ", "$ ${}+ ")  # a formula for each term, so a line can wrap
        answer = f"${{}}= {self._format_value(result.value)}$" if self.has_answers else f"= {BLANK}"
        return f"- ({number}) ${text}$ {answer}" if number else f"- ${text}$ {answer}"

    def _format_answer(self, value: float) -> str:
        return f"${self._format_value(value)}$" if self.has_answers else BLANK

    def _format_operand(self, operand: re.Match[str]) -> str:
        text = self._format_value(float(operand["value"]))
        return f"({text})" if text[0] == "-" or "times" in text else text

    def _format_value(self, value: float) -> str:
        mantissa, _e, exponent = f"{value + 0.0:.{self.digits}g}".partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _format_symbol(symbol: str) -> str:
    """Return b⁽²⁾₁ as the LaTeX b^{(2)}_{1}."""
    symbol = re.sub("[₀-₉ₖ‚]+", r"_{\g<0>}", re.sub("⁽.+?⁾", r"^{\g<0>}", symbol))
    return normalize("NFKC", symbol).translate(str.maketrans(LATEX_LETTERS | {"‚": ","}))


def _escape_markdown(text: str) -> str:
    """An activation's or a loss's name is the user's text."""
    return re.sub(r"[\\`*_<>\[\]$&|~]", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
