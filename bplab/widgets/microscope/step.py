"""The numbers of one sample's step, seen from one weight or threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

import bplab as bp
from bplab.notation import ParameterIndex
from bplab.training import MAX_PARAMETER, OptimizerState, Trial, take_step


def find_parameter(net: bp.Network, parameter: ParameterIndex) -> int:
    """Return the index of a weight or a threshold in `net.parameters`."""
    layer, source, unit = parameter
    indices = net.with_parameters(np.arange(len(net.parameters)))
    return int(indices.thresholds[layer][unit] if source is None else indices.weights[layer][source, unit])


def replace_parameter(net: bp.Network, parameter: ParameterIndex, value: float) -> bp.Network:
    values = net.parameters.copy()
    values[find_parameter(net, parameter)] = value
    return net.with_parameters(values)


@dataclass(frozen=True, eq=False)
class SampleStep:
    """The step that a run takes if its next batch is one sample."""

    trial: Trial  # the run's, with the network on screen and the one sample as its data
    parameter: ParameterIndex
    rate: float
    state: OptimizerState

    @property
    def is_plain(self) -> bool:
        """Whether the step is that of formulas 5.11 to 5.14."""
        return self.trial.optimizer in (None, bp.GradientDescent()) and not self.trial.penalty

    @cached_property
    def trace(self) -> bp.verify.Trace:
        return bp.verify.trace(self.trial.network, self.trial.data, self.trial.loss)

    @cached_property
    def result(self) -> tuple[bp.Network, OptimizerState] | None:
        """The network and the optimizer's state after all parameters step, or None if that overflows."""
        trial = replace(self.trial, rate=lambda epoch: self.rate)  # only a schedule may give a rate of 0
        return take_step(trial, self.state)

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """The chain rule, the step, and Eₖ before it, after this weight's alone, and after all weights'."""
        net, sample, loss = self.trial.network, self.trial.data, self.trial.loss
        chain = bp.verify.chain_rule(net, sample, *self.parameter, loss=loss)
        index = find_parameter(net, self.parameter)
        old = float(net.parameters[index])
        change = plain_change = -self.rate * chain.product  # 5.6; a difference of weights could round to 0
        if not self.is_plain:
            change = self.result[0].parameters[index] - old if self.result else np.inf
        new = old + change
        alone = replace_parameter(net, self.parameter, new)
        return {
            "chain": chain,
            "rate": self.rate,
            "old": old,
            "plain_change": plain_change,
            "change": change,
            "new": new,
            "before": net.error(sample, loss),
            "after": alone.error(sample, loss) if abs(new) < MAX_PARAMETER else np.inf,
            "after_all": self.result[0].error(sample, loss) if self.result else np.inf,
        }

    @property
    def rounding_error(self) -> float:
        """How far the rounding of Eₖ can move the finite difference."""
        error = abs(self.numbers["before"])
        if self.trial.loss == "squared":  # the rounding of ŷ reaches Eₖ times ŷ - y
            magnitude = error + np.sqrt(2 * error) * max(1, np.abs(self.trace.outputs[-1]).max())
        else:
            magnitude = error + max(1, np.abs(self.trace.net_inputs[-1]).max())
        return float(np.finfo(float).eps * magnitude / bp.verify.FINITE_DIFFERENCE_STEP)
