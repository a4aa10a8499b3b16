"""One whole step of standard BP in numbers, as a teacher writes it on the board."""

import io
import re
from collections.abc import Iterator
from unicodedata import normalize

from matplotlib.figure import Figure

from bplab import plots
from bplab.components.losses import Loss
from bplab.components.registry import get_loss
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.notation import format_layer_name, format_number
from bplab.plots.diagram import MAX_VALUES
from bplab.stages import list_stages
from bplab.utils.validation import validate_float, validate_int
from bplab.worked_example.equations import Equation, Quantity, StepEquations

BLANK = r"\_" * 10
LATEX_LETTERS = {"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "θ": r"\theta", "η": r"\eta", "ŷ": r"\hat{y}"}
LATEX_LETTERS |= {"Δ": r"\Delta ", "∂": r"\partial ", "−": "-"}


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
    step = StepEquations(net, sample, validate_float("rate", rate, above=0), get_loss(loss, net.output))
    return WorkedExample(step, validate_int("digits", digits, 1, 15), show_answers)


class WorkedExample:
    """What `explain_step` returns."""

    def __init__(self, step: StepEquations, digits: int, show_answers: bool):
        self.step = step
        self.digits = digits
        self.show_answers = show_answers
        self.markdown = "\n\n".join([*self._list_givens(), *self._list_stages(), *self._list_results()])

    def __repr__(self) -> str:
        return self.markdown

    def _ipython_display_(self) -> None:
        from IPython.display import Image, Markdown, display

        net = self.step.net
        figure = Figure((6.5, 2 + 0.45 * min(max(net.sizes), 12)), dpi=150, layout="constrained")
        names = [format_number(x.value, self.digits) for x in self.step.outputs[0]]
        plots.network(figure.subplots(), net, names=names, show_values=True, digits=self.digits)
        figure.savefig(image := io.BytesIO(), format="png")
        display(Image(image.getvalue(), width=650), Markdown(self.markdown))

    def _list_givens(self) -> Iterator[str]:
        step = self.step
        givens = [*step.outputs[0], *step.targets, step.eta]
        values = _(", ").join(f"${_format_symbol(x.symbol)} = {self._format_value(x.value)}$" for x in givens)
        layers = [
            _("{activation} ({layer})").format(layer=format_layer_name(step.net, n), activation=f.label)
            for n, f in enumerate(step.net.activations, 1)
        ]
        yield _("**Given:** {values}, and the weights and thresholds in the table below.").format(
            values=values
        )
        message = _("Activations: {layers}. Loss: {loss}. Results are shown to {digits} significant digits.")
        yield _escape_markdown(
            message.format(layers=_(", ").join(layers), loss=_(step.loss.name), digits=self.digits)
        )

    def _list_stages(self) -> Iterator[str]:
        for number, stage in enumerate(list_stages(self.step.net), start=1):
            yield f"**{number}. {stage.title}**"
            if self.show_answers:
                yield _escape_markdown(stage.sentence)
            yield "\n".join(map(self._format_equation, getattr(self.step, f"list_{stage.kind}")(stage.layer)))

    def _list_results(self) -> Iterator[str]:
        step = self.step
        new_values = step.net.parameters + [equation.result.value for equation in step.list_update(0)]  # 5.5
        rows = [_("| parameter | before | after (5.5) |"), "|---|--:|--:|"]
        for old, new in zip(step.parameters.values(), new_values, strict=True):
            cells = [
                f"${_format_symbol(old.symbol)}$",
                f"${self._format_value(old.value)}$",
                self._format_answer(new),
            ]
            rows.append(f"| {' | '.join(cells)} |")
        yield "\n".join(rows)
        error = self._format_answer(step.net.with_parameters(new_values).error(step.sample, step.loss))
        yield _("After the step, the error $E_k$ is {error}.").format(error=error)

    def _format_equation(self, equation: Equation) -> str:
        """Return a list item. Each term is a formula of its own, so that a long line can wrap."""
        number = f"({equation.number}) " if equation.number else ""
        parts = [_format_symbol(equation.result.symbol)]
        if self.show_answers and equation.template:
            template = equation.template.replace("{", "{{").replace("}", "}}").replace("#", "{}")
            symbols = [_format_symbol(operand.symbol) for operand in equation.operands]
            parts.append(template.replace("*", r"\,").format(*symbols))
            parts.append(
                template.replace("*", r" \times ").format(*map(self._format_operand, equation.operands))
            )
        text = "$ ${}= ".join(parts).replace(" + ", "$ ${}+ ")
        result = f"${{}}= {self._format_value(equation.result.value)}$" if self.show_answers else f"= {BLANK}"
        return f"- {number}${text}$ {result}"

    def _format_answer(self, value: float) -> str:
        return f"${self._format_value(value)}$" if self.show_answers else BLANK

    def _format_operand(self, operand: Quantity) -> str:
        text = self._format_value(operand.value)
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
