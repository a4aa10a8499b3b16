"""Why a run failed, from measurements of it; and a change of settings that was tried and helps."""

from collections.abc import Collection, Generator
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from bplab.components.activations import Identity, LeakyReLU, Logistic, Softmax, Tanh
from bplab.components.initializers import Uniform, Xavier
from bplab.i18n import _
from bplab.widgets.choices import EPOCHS, RATES
from bplab.widgets.labels import format_number
from bplab.widgets.problems import Source, encode_source
from bplab.widgets.scene import Scene, Trainer
from bplab.widgets.settings import UNIT_SETTINGS, Settings, describe_values

Changes = dict[str, Any]

ERROR_EXPLOSION = 1000  # times the initial error
MAX_UNEXPLAINED_VARIANCE = 0.75  # a network that ignores its inputs leaves 1
SATURATED = 0.75  # the fraction of outputs from which a layer counts as saturated
VANISHING_RATIO = 1e-3  # of the first layer's gradient norm to the last's
SMALL_MOVEMENT = 0.1  # of the parameters, relative to their initial norm
FALLING_ERROR_RATIO = 0.98  # E at the end, relative to E halfway
GOOD_ACCURACY = 0.9
TRIAL_TIMEOUT, SEARCH_TIMEOUT = 5.0, 20.0  # seconds for trying one change, and all


@dataclass(frozen=True)
class Diagnosis:
    text: str
    candidates: list[Changes]  # the changes that address this cause, most likely first


@dataclass(frozen=True)
class Advice:
    text: str
    changes: Changes


@np.errstate(all="ignore")
def diagnose(end: Scene, settings: Settings) -> Diagnosis | None:
    """Return what went wrong in the run whose last scene is `end`, or None if it learned."""
    errors = end.get_curve("error")[:, 1]
    has_large_inputs = settings.scale is None and np.abs(end.problem.train.x).max() > 5
    smaller_steps = [{"scale": "standard"}] * int(has_large_inputs) + _scale_rate(
        settings, 0.1, 0.01, 1e-3, 1e-4
    )
    if end.run.stop_reason == "diverged" or errors[-1] > ERROR_EXPLOSION * max(errors[0], 1):
        return Diagnosis(_("Diverged: each step overshoots the last, so the weights blow up."), smaller_steps)
    if not _has_learned(end):
        return _find_cause(end, settings, errors, smaller_steps)
    if not settings.penalty and errors[-1] > 5 * errors.min() + 0.01:
        text = _("Unsteady: E was down to {error}, and then large steps raised it again.")
        return Diagnosis(text.format(error=format_number(errors.min(), 2)), smaller_steps)
    return None


def find_advice(
    diagnosis: Diagnosis, settings: Settings, source: Source, locked: Collection[str]
) -> Generator[float, None, Advice | None]:
    """Train with each candidate change, and return the first that ends well, or else the best that helps.

    It yields between chunks of training, as a worker's job does. No change touches a `locked` setting.
    """
    more_units = dict.fromkeys(UNIT_SETTINGS[: settings.depth], 20)
    more_epochs = {"epochs": _find_nearest(EPOCHS, 10 * settings.epochs)}
    rates = _scale_rate(settings, 10, 0.1, 100, 0.01, 1000)
    changes_list = [
        *diagnosis.candidates,
        *rates,
        more_epochs,
        more_units,
        {"seed": settings.seed + 1},
        *(candidate | rate for candidate in diagnosis.candidates[:2] for rate in [*rates, more_epochs]),
        more_units | more_epochs,
    ]
    tried, advice, best_accuracy, search_deadline = [settings], None, 0.0, perf_counter() + SEARCH_TIMEOUT
    for changes in changes_list:
        if changes.keys() & set(locked) or (candidate := settings.change(**changes)) in tried:
            continue
        tried.append(candidate)
        yield 0
        end = yield from _train_candidate(candidate, source)
        if end and diagnose(end, candidate) is None:
            accuracy = end.accuracies[0] if end.accuracies else 1.0
            if accuracy > best_accuracy:
                changes = {name: value for name, value in changes.items() if value != getattr(settings, name)}
                advice, best_accuracy = Advice(_describe_advice(changes, end), changes), accuracy
        if best_accuracy > GOOD_ACCURACY or perf_counter() > search_deadline:
            break
    return advice


def _train_candidate(settings: Settings, source: Source) -> Generator[float, None, Scene | None]:
    """Return the run's last scene, or None if it exceeds TRIAL_TIMEOUT or cannot be trained."""
    deadline = perf_counter() + TRIAL_TIMEOUT
    try:
        trainer = Trainer(settings, encode_source(source, settings.scale))
        while not trainer.is_finished and perf_counter() < deadline:
            yield 0
            trainer.advance(0.02)
    except Exception:  # a user's schedule may raise anything past the epochs that it was written for
        return None
    return trainer.get_scene() if trainer.is_finished else None


def _describe_advice(changes: Changes, end: Scene) -> str:
    shown = {name: end.net.output.midpoint if value is None else value for name, value in changes.items()}
    if end.accuracies:
        text = _("With {changes}, the training accuracy reaches {accuracy:.1%}.")
        return text.format(changes=describe_values(shown), accuracy=end.accuracies[0])
    text = _("With {changes}, E falls to {error}.")
    return text.format(changes=describe_values(shown), error=format_number(end.errors[0], 2))


def _fits_targets(scene: Scene) -> bool:
    targets = scene.net.targets(scene.problem.train)
    residuals = scene.net.forward(scene.problem.train.x) - targets
    return bool(np.square(residuals).mean() < MAX_UNEXPLAINED_VARIANCE * targets.var(axis=0).mean())


def _has_learned(end: Scene) -> bool:
    """Whether the network beats one that ignores its inputs."""
    labels = end.problem.train.labels
    if end.run.stop_reason == "target_error":
        return True
    if labels is None:
        return _fits_targets(end)
    accuracy, majority_fraction = end.accuracies[0], np.bincount(labels).max() / len(labels)
    return accuracy == 1 or (
        accuracy > majority_fraction and (accuracy > GOOD_ACCURACY or _fits_targets(end))
    )


def _find_cause(
    end: Scene, settings: Settings, errors: np.ndarray, smaller_steps: list[Changes]
) -> Diagnosis:
    start, net = replace(end, net=end.run.at(0), epoch=0), end.net
    if settings.threshold is not None and _fits_targets(end):
        text = _(
            "Not learning: the outputs fit their targets, but the decision threshold does not divide them."
        )
        return Diagnosis(text, [{"threshold": None}])
    if settings.depth and not any(weights.any() for weights in start.net.weights):
        text = _("Not learning: from all-zero weights, every hidden unit stays a copy of the others.")
        return Diagnosis(text, [{"init": Uniform(-1, 1)}, {"init": Xavier()}])

    initial, final = (np.concatenate([w.ravel() for w in scene.net.weights]) for scene in (start, end))
    if settings.penalty and np.linalg.norm(final) < np.linalg.norm(initial) / 2:
        return Diagnosis(_("Not learning: the penalty holds the weights near 0."), [{"penalty": 0}])
    if saturation := _diagnose_saturation(start, end, smaller_steps):
        return saturation

    late_errors = errors[len(errors) // 2 :]
    noise_floor = 3 * abs(late_errors[0] - late_errors[-1]) + 0.02 * late_errors.sum()
    if np.abs(np.diff(late_errors)).sum() > noise_floor:
        return Diagnosis(_("Not learning: the steps are so large that E jumps about."), smaller_steps)
    if settings.depth > 1 and end.gradient_norms[0] < VANISHING_RATIO * end.gradient_norms[-1]:
        text = _(
            "Not learning: the gradient vanishes, from {last} in the last layer to {first} in the first."
        )
        first, last = (format_number(end.gradient_norms[layer], 2) for layer in (0, -1))
        candidates: list[Changes] = [{"activation": Tanh(), "init": Xavier()}, {"depth": 1}]
        return Diagnosis(text.format(first=first, last=last), candidates)
    if all(isinstance(activation, Identity) for activation in net.activations[:-1]):
        text = _("Not learning: with no nonlinear hidden unit, this network can only draw a straight line.")
        return Diagnosis(text, [{"depth": max(settings.depth, 1), "activation": Tanh()}])
    movement = np.linalg.norm(final - initial) / np.linalg.norm(initial)
    if movement < SMALL_MOVEMENT or late_errors[-1] < FALLING_ERROR_RATIO * late_errors[0]:
        text = _("Not learning yet: the steps are too small or too few. The weights moved by {movement:.1%}.")
        return Diagnosis(text.format(movement=movement), _scale_rate(settings, 10, 100, 1000, 1e4))
    return Diagnosis(_("Not learning: E has levelled off, on a plateau or in a local minimum."), [])


def _diagnose_saturation(start: Scene, end: Scene, smaller_steps: list[Changes]) -> Diagnosis | None:
    """Return a diagnosis if the output layer or the hidden units have almost no derivative."""
    # Cross-entropy cancels the output's derivative, so a saturated output does not stop it.
    has_output_derivative = end.run.trial.loss != "cross-entropy" and not isinstance(end.net.output, Softmax)
    if has_output_derivative and (fraction := end.saturation[-1].mean()) > SATURATED:
        bounded_output: list[Changes] = [{"output": Logistic(), "threshold": None}] * bool(
            end.problem.classes
        )
        if start.saturation[-1].mean() > SATURATED:
            text = _(
                "Not learning: from the start, the output is dead or saturated on {fraction:.0%} of samples."
            )
            return Diagnosis(text.format(fraction=fraction), [*bounded_output, {"init": Xavier()}])
        text = _("Not learning: training left the output dead or saturated on {fraction:.0%} of samples.")
        return Diagnosis(text.format(fraction=fraction), smaller_steps + bounded_output)
    if (fraction := end.hidden_saturation) > SATURATED:
        if start.hidden_saturation > 0.8 * SATURATED:
            text = _(
                "Not learning: from the start, {fraction:.0%} of the hidden outputs are dead or saturated."
            )
            return Diagnosis(
                text.format(fraction=start.hidden_saturation), [{"init": Xavier()}, {"scale": "standard"}]
            )
        text = _("Not learning: large steps left {fraction:.0%} of the hidden outputs dead or saturated.")
        return Diagnosis(text.format(fraction=fraction), [*smaller_steps, {"activation": LeakyReLU()}])
    return None


def _scale_rate(settings: Settings, *factors: float) -> list[Changes]:
    return [{"rate": _find_nearest(RATES, settings.rate * factor)} for factor in factors]


def _find_nearest(options: list[Any], value: float) -> Any:
    return min(options, key=lambda option: abs(np.log(option / value)))
