"""Why a run failed, from measurements of it; and a change of settings that was tried and helps."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

import bplab as bp
from bplab.i18n import _
from bplab.widgets.explorer.run_state import RunState
from bplab.widgets.explorer.settings import EPOCHS, RATES, ExplorerConfig
from bplab.widgets.snapshot import EpochSnapshot

Changes = list[dict[str, Any]]  # of settings: those that address a cause, most likely first

ERROR_EXPLOSION = 1000  # times the initial error
MAX_UNEXPLAINED_VARIANCE = 0.75  # a network that ignores its inputs leaves 1
SATURATED = 0.75  # the fraction of outputs from which a layer counts as saturated
VANISHING_RATIO = 1e-3  # of the first layer's gradient norm to the last's
SMALL_MOVEMENT = 0.1  # of the weights, relative to their initial norm
FALLING_ERROR_RATIO = 0.98  # E at the end, relative to E halfway
GOOD_ACCURACY = 0.9
TRIAL_TIMEOUT, SEARCH_TIMEOUT = 5.0, 20.0  # seconds for trying one change, and all


@np.errstate(all="ignore")
def diagnose(end: EpochSnapshot, config: ExplorerConfig) -> tuple[str, Changes]:
    """Return what went wrong in the run whose last snapshot is `end`, or "" if it learned."""
    errors, smaller_steps = end.error_curve[:, 1], _scale_rate(config, 0.1, 0.01, 1e-3, 1e-4)
    if config.scale is None and np.abs(end.data.train.x).max() > 5:
        smaller_steps.insert(0, {"scale": "standard"})
    if end.run.stop_reason == "diverged" or errors[-1] > ERROR_EXPLOSION * max(errors[0], 1):
        return _("Diverged: each step overshoots the last, so the weights blow up."), smaller_steps
    if end.run.stop_reason != "target_error" and not _has_learned(end):
        cause, changes = _find_cause(end, config, smaller_steps)
        return _("Not learning: {cause}").format(cause=cause), changes
    if not config.penalty and errors[-1] > 5 * errors.min() + 0.01:
        text = _("Unsteady: E was down to {error:.2g}, and then large steps raised it again.")
        return text.format(error=errors.min()), smaller_steps
    return "", []


def find_advice(failed: RunState, candidates: Changes, locked: set[str]) -> Generator[float, None, str]:
    """Set `failed.advised_config` to the first change that ends well, or else the best, and describe it.

    It yields between chunks of training, as a job does. No change touches a `locked` setting.
    """
    config, deadline = failed.config, perf_counter() + SEARCH_TIMEOUT
    more_epochs = {"epochs": _find_nearest(EPOCHS, 10 * config.epochs)}
    general = [*_scale_rate(config, 10, 0.1, 100, 0.01, 1000), more_epochs]
    combined = [change | other for change in [*candidates[:2], {"units": 20}] for other in general]
    text, best_accuracy = _("Several changes were tried, and none was enough."), 0.0
    for changes in [*candidates, *general, {"units": 20}, {"seed": config.seed + 1}, *combined]:
        if best_accuracy > GOOD_ACCURACY or perf_counter() > deadline or changes.keys() & locked:
            continue
        with suppress(Exception):  # a user's schedule may raise anything past the epochs it was written for
            attempt = RunState(config.change(**changes), failed.source)
            timeout = perf_counter() + TRIAL_TIMEOUT
            while not attempt.train_for(0.02).is_finished and perf_counter() < timeout:
                yield 0
            end = attempt.get_snapshot()
            accuracy = end.accuracies[0] if end.accuracies else 1
            if attempt.is_finished and accuracy > best_accuracy and not diagnose(end, attempt.config)[0]:
                failed.advised_config, best_accuracy = attempt.config, accuracy
                text = _("With {changes}, the training accuracy reaches {accuracy:.1%}.")
                text = text if end.accuracies else _("With {changes}, E falls to {error:.2g}.")
                description = attempt.config.format_diff(config, has_main=False)
                text = text.format(changes=description, accuracy=accuracy, error=end.errors[0])
        yield 0
    return text


def _fits_targets(snapshot: EpochSnapshot) -> bool:
    targets = snapshot.net.targets(snapshot.data.train)
    residuals = snapshot.net.forward(snapshot.data.train.x) - targets
    return bool(np.square(residuals).mean() < MAX_UNEXPLAINED_VARIANCE * targets.var(axis=0).mean())


def _has_learned(end: EpochSnapshot) -> bool:
    """Whether the network beats one that ignores its inputs."""
    if (labels := end.data.train.labels) is None:
        return _fits_targets(end)
    accuracy, majority = end.accuracies[0], np.bincount(labels).max() / len(labels)
    return accuracy == 1 or (accuracy > majority and (accuracy > GOOD_ACCURACY or _fits_targets(end)))


def _find_cause(end: EpochSnapshot, config: ExplorerConfig, smaller_steps: Changes) -> tuple[str, Changes]:
    start, errors = replace(end, net=end.run.at(0)), np.array_split(end.error_curve[:, 1], 2)[1]
    initial, final = (np.concatenate(snapshot.net.weights, axis=None) for snapshot in (start, end))
    if config.threshold is not None and _fits_targets(end):
        return _("the outputs fit, but the decision threshold does not divide them."), [{"threshold": None}]
    if config.depth and not initial.any():
        return _("from all-zero weights, the hidden units stay identical."), [{"init": bp.Uniform()}]
    if config.penalty and np.linalg.norm(final) < np.linalg.norm(initial) / 2:
        return _("the penalty holds the weights near 0."), [{"penalty": 0}]
    new_start: Changes = [{"init": "xavier"}, {"scale": "standard"}]
    # Cross-entropy cancels the output's derivative, so a saturated output does not stop it.
    if config.loss != "cross-entropy" and (last := end.saturation[-1].mean()) > SATURATED:
        text = _("the output is dead or saturated on {last:.0%} of samples ({first:.0%} at the start).")
        first = start.saturation[-1].mean()
        changes: Changes = [{"output": bp.Logistic(), "threshold": None}, *new_start]
        return text.format(last=last, first=first), changes if first > 0.5 else smaller_steps + changes
    if (last := end.hidden_saturation) > SATURATED:
        text = _("{last:.0%} of the hidden outputs are dead or saturated ({first:.0%} at the start).")
        changes = new_start if (first := start.hidden_saturation) > 0.6 else smaller_steps
        return text.format(last=last, first=first), [*changes, {"activation": "leaky-relu"}]
    if np.abs(np.diff(errors)).sum() > 3 * abs(errors[0] - errors[-1]) + 0.02 * errors.sum():
        return _("the steps are so large that E jumps about."), smaller_steps
    if config.depth > 1 and (norms := end.gradient_norms)[0] < VANISHING_RATIO * norms[-1]:
        text = _("the gradient vanishes, from {last:.2g} in the last layer to {first:.2g} in the first.")
        changes = [{"activation": bp.Tanh(), "init": bp.Xavier()}, {"depth": 1}]
        return text.format(first=norms[0], last=norms[-1]), changes
    if all(isinstance(activation, bp.Identity) for activation in end.net.activations[:-1]):
        text = _("with no nonlinear hidden unit, this network can only draw a straight line.")
        return text, [{"depth": max(config.depth, 1), "activation": bp.Tanh()}]
    movement = np.linalg.norm(final - initial) / np.linalg.norm(initial)
    if movement < SMALL_MOVEMENT or errors[-1] < FALLING_ERROR_RATIO * errors[0]:
        text = _("the steps are too small or too few. The weights moved by {movement:.1%}.")
        return text.format(movement=movement), _scale_rate(config, 10, 100, 1000, 1e4)
    return _("E has levelled off, on a plateau or in a local minimum."), []


def _scale_rate(config: ExplorerConfig, *factors: float) -> Changes:
    return [{"rate": _find_nearest(RATES, config.rate * factor)} for factor in factors]


def _find_nearest(options: list[Any], value: float) -> Any:
    return min(options, key=lambda option: abs(np.log(option / value)))
