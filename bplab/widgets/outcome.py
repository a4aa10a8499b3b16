"""What is known about the explorer's run, and the status messages that say it."""

from dataclasses import dataclass
from functools import cached_property

from bplab.components.activations import Identity, Softmax
from bplab.i18n import _
from bplab.plots.dashboard import Frame
from bplab.widgets.comparison import StepComparison
from bplab.widgets.diagnosis import Advice, Diagnosis, diagnose
from bplab.widgets.frames import create_message, render_panels
from bplab.widgets.labels import join_sentences
from bplab.widgets.problems import Problem, Source
from bplab.widgets.projections import get_projection
from bplab.widgets.scene import Scene, Trainer
from bplab.widgets.settings import Settings, describe_values


@dataclass
class Outcome:
    """One run, and what has been found out about it so far."""

    source: Source
    trainer: Trainer
    comparison: StepComparison | None = None
    advice: Advice | None = None
    is_advised: bool = False

    # These need a finished run.

    @cached_property
    def end(self) -> Scene:
        return self.trainer.get_scene()

    @cached_property
    def end_panels(self) -> Frame:
        return render_panels(self.end, self.trainer.settings.epochs)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return diagnose(self.end, self.trainer.settings)

    def fill_caches(self) -> None:
        for name in ("end_panels", "diagnosis"):
            getattr(self, name)


def describe_outcome(outcome: Outcome) -> list[Frame]:
    """Return the messages on the run's progress, its diagnosis, and the student's step."""
    run, messages = outcome.trainer.run, []
    if not outcome.trainer.is_finished:
        text = _("Training: epoch {epoch:,} of {epoch_count:,}…")
        return [
            create_message("busy", text.format(epoch=run.epochs, epoch_count=outcome.trainer.settings.epochs))
        ]
    if outcome.comparison:
        messages += _describe_comparison(outcome.comparison)
    if run.stop_reason == "target_error":
        text = _("Reached the target error at epoch {epoch:,}.").format(epoch=run.epochs)
        messages.append(create_message("success", text))
    if outcome.diagnosis:
        text, action = outcome.diagnosis.text, None
        if outcome.advice:
            text, action = join_sentences(text, outcome.advice.text), (_("Apply"), "apply_advice")
        elif outcome.is_advised:
            text = join_sentences(text, _("Several changes were tried, and none was enough."))
        messages.append(create_message("alert", text, action))
    return messages


def _describe_comparison(comparison: StepComparison) -> list[Frame]:
    messages = [create_message("alert", text) for text in (comparison.difference, comparison.failure) if text]
    if not comparison.is_finished:
        text = _("Training with your step: epoch {epoch:,}…").format(epoch=comparison.epoch)
        return [*messages, create_message("busy", text)]
    text = _("Your step agrees with the reference in every epoch, so the two boundaries coincide.")
    if comparison.has_drifted:
        text = _(
            "Every step of yours agrees with the formulas. "
            "The two runs still drift apart, because rounding errors grow at this learning rate."
        )
    return messages or [create_message("success", text)]


def create_hint(problem: Problem) -> str:
    """Return how to read the panels, for when there is nothing to report."""
    counts = _("{train_count:,} training and {test_count:,} test points.")
    sentences = [
        counts.format(train_count=len(problem.train), test_count=len(problem.test or ())),
        get_projection(problem).get_captions()[0],
        _("Hover to enlarge it; click a weight or a point."),
    ]
    return join_sentences(*sentences)


def find_conflict(settings: Settings, problem: Problem) -> str:
    """Return, in the words of the controls, why the output unit cannot reach the targets; or ""."""
    if problem.classes:
        return ""
    low, high = settings.output.range
    targets = [part.targets for part in problem.parts]
    lowest, highest = min(t.min() for t in targets), max(t.max() for t in targets)
    if (
        low <= lowest
        and highest <= high
        and not (isinstance(settings.output, Softmax) and targets[0].shape[1] == 1)
    ):
        return ""
    text = _(
        "The targets run from {lowest:.3g} to {highest:.3g}, out of this output's reach. Choose {setting}."
    )
    return text.format(lowest=lowest, highest=highest, setting=describe_values({"output": Identity()}))
