"""The background job that trains what the explorer's state still needs, and the frames that it shows."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from bplab.i18n import N_, _
from bplab.widgets.explorer.comparison import StepComparison
from bplab.widgets.explorer.diagnosis import diagnose, find_advice
from bplab.widgets.explorer.run_state import RunState
from bplab.widgets.explorer.state import ExplorerState
from bplab.widgets.frames import Frame, Message
from bplab.widgets.labels import join_sentences
from bplab.widgets.panels import render_panels
from bplab.widgets.snapshot import EpochSnapshot

STREAM_INTERVAL = 0.05  # seconds of training before each frame
PLAYBACK_INTERVAL = 1 / 40
PLAYBACK_FRACTIONS = np.linspace(0, 1, 200) ** 2  # of the run; slow at the start, where most happens
ADVICE_DELAY = 0.25  # seconds without a move before changes are tried, so that a drag is not slowed
NO_POINTS_MESSAGE = N_("There are no training points. Pick a class under the plot, and draw.")
PANEL_HINTS = {  # by kind of projection
    "plane": N_("Each tile is one unit's output over the plane."),
    "curve": N_("Each tile is one unit's output against the input."),
    "rows": N_("A point on the tint is classified correctly. A tile has one row for each class."),
    "scatter": N_("A point on the diagonal is fitted exactly. A tile shows samples in order of target."),
}


def generate_frames(state: ExplorerState) -> Iterator[Frame | float]:
    """Yield frames, and between them the delays of a job: train, compare, play back and search for advice."""
    if (run_state := state.run_state) is None:
        yield _render_empty_frame(state)
        return
    # No delay comes before the first frame: otherwise a steady drag would cancel every one.
    while not run_state.train_for(STREAM_INTERVAL).is_finished:
        text = _("Training: epoch {0:,} of {1:,}…").format(run_state.run.epochs, run_state.config.epochs)
        yield _render_frame(state, run_state, run_state.get_snapshot(state.epoch), [Message("busy", text)])
        yield 0
    end = run_state.get_snapshot()
    diagnosis, candidates = diagnose(end, run_state.config)
    if state.step:
        comparison = run_state.comparison = run_state.comparison or StepComparison(state.step, end)
        while not comparison.is_finished:
            yield _render_frame(state, run_state, run_state.get_snapshot(len(comparison.networks) - 1), [])
            yield 0
            comparison.train_for(STREAM_INTERVAL)
    if state.is_playing:
        first_epoch = state.epoch if state.epoch is not None and state.epoch < end.epoch else 0
        epochs = np.unique((end.epoch * PLAYBACK_FRACTIONS).round().astype(int))
        for epoch in epochs[epochs >= first_epoch][:-1].tolist():
            deadline = perf_counter() + PLAYBACK_INTERVAL
            yield _render_frame(state, run_state, run_state.get_snapshot(epoch), [])
            yield deadline - perf_counter()
        state.is_playing, state.epoch = False, None
    shown = end if state.epoch is None else run_state.get_snapshot(state.epoch)
    if diagnosis and not run_state.advice:
        yield _render_frame(state, run_state, shown, [Message("alert", diagnosis)])
        yield ADVICE_DELAY
        locked = state.get_disabled_settings() - {"activation"} | ({"activation"} if state.step else set())
        run_state.advice = yield from find_advice(run_state, candidates, locked)
    action = "apply_advice" if run_state.advised_config else ""
    notes = [Message("alert", join_sentences(diagnosis, run_state.advice), action)] if diagnosis else []
    if end.run.stop_reason == "target_error":
        notes.append(Message("success", _("Reached the target error at epoch {0:,}.").format(end.epoch)))
    yield _render_frame(state, run_state, shown, notes)


def _render_frame(state: ExplorerState, run: RunState, original: EpochSnapshot, notes: list) -> Frame:
    state.shown = run, original
    snapshot = state.microscope.apply_edits(original)
    frame: Frame = {}
    overlays, messages = {}, notes + state.microscope.get_messages()
    if state.pinned:
        pinned, overlays["pinned"] = state.pinned
        text = _("Pinned, in grey: {settings}. E = {end.errors[0]:.2g} at epoch {end.epoch:,}.")
        settings = pinned.config.format_diff(run.config)
        messages.append(Message("info", text.format(settings=settings, end=overlays["pinned"])))
    if run.comparison:
        overlays["student"] = run.comparison.get_snapshot(snapshot.epoch)
        messages = run.comparison.get_messages() + messages
        frame["highlighted_weight"] = run.comparison.differing_parameter
    if state.drawer == "microscope":
        snapshot, frame = state.microscope.render(original)
    if state.drawer == "code":
        frame["code"] = run.create_script(original.epoch)
    frame |= render_panels(snapshot, run.config.epochs, overlays)
    hint = join_sentences(
        _("{0:,} training and {1:,} test points.").format(*map(len, run.data.parts), 0),
        _(PANEL_HINTS[frame["data"]["kind"]]),
        _("Hover to enlarge it; click a weight or a point."),
        _("The bar under a layer is the size of its gradient: with a short bar, that layer barely changes."),
        _("A saturated unit has almost no slope, which is a problem only while E is still high."),
    )
    return _complete_frame(frame, state, messages or [Message("hint", hint)])


def _complete_frame(frame: Frame, state: ExplorerState, messages: list[Message]) -> Frame:
    """Add the state of the buttons, and the messages, after the reason if the last input was rejected."""
    buttons = {"play": state.is_playing, "pin": state.pinned, "undo": state.drawings, state.drawer: True}
    frame["active_buttons"] = [name for name, is_active in buttons.items() if is_active]
    frame["data_name"] = state.config.data
    frame["messages"] = [Message("alert", state.input_error), *messages] if state.input_error else messages
    return frame


def _render_empty_frame(state: ExplorerState) -> Frame:
    """Return the last panels with no points and no results."""
    frame = render_panels(state.shown[1], state.shown[0].config.epochs, {})
    data, error = frame["data"], frame["error"]
    data["labels"] = data["samples"] = data["labels"][:0]
    data["points"] = error["points"] = data["points"][:0]
    data["scores"] = error["scores"] = frame["network"]["scores"] = []
    error["legend"] = []
    data["lines"] = error["lines"] = []
    data["regions"] = None
    return _complete_frame(frame, state, [Message("info", _(NO_POINTS_MESSAGE))])
