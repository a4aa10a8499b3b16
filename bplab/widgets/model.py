"""The explorer without widgets: its state, the events that change it, and the frames that show it.

Events arrive on the kernel's main thread and return at once. `generate_frames` runs on the worker's.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from bplab.components.activations import Logistic
from bplab.i18n import N_, _
from bplab.plots.dashboard import Frame
from bplab.widgets.choices import create_choices
from bplab.widgets.comparison import LOCKED_SETTINGS, StepComparison, StepFunction, validate_step_settings
from bplab.widgets.diagnosis import find_advice
from bplab.widgets.drawing import Drawing
from bplab.widgets.frames import create_message, render_panels
from bplab.widgets.inspection import THRESHOLD_SOURCE, Inspection
from bplab.widgets.labels import parse_number
from bplab.widgets.outcome import Outcome, create_hint, describe_outcome, find_conflict
from bplab.widgets.problems import (
    CURVE,
    DRAWN,
    GENERATORS,
    OWN,
    Problem,
    Source,
    create_own_source,
    encode_source,
    identify_problem,
    load_bundled_source,
)
from bplab.widgets.scene import Scene, Trainer
from bplab.widgets.script import create_script
from bplab.widgets.settings import UNIT_SETTINGS, Settings, get_data_defaults
from bplab.widgets.worker import Job

FIRST_FRAME_TIMEOUT = 0.04  # seconds of training before a move's first frame
STREAM_INTERVAL = 0.06  # seconds of training between later frames
PLAYBACK_INTERVAL = 1 / 40
PLAYBACK_FRAME_COUNT = 200
PREFETCH_DELAY = 0.1  # seconds without a move, in which the browser has the processor to draw the frame
MAX_OUTCOMES = 8
ADVICE_DELAY = 0.25  # seconds without a move before changes are tried, so that a drag is not slowed
NO_POINTS_MESSAGE = N_("There are no training points. Pick a class under the plot, and draw.")

ShowFrame = Callable[[Frame], None]


class ExplorerModel:
    """Each method in EVENTS handles the view's event of that name. `scene` is what the last frame showed."""

    EVENTS = (
        *("set_epoch", "toggle_playback", "toggle_pin", "toggle_drawer", "apply_advice"),
        *("add_point", "erase_points", "clear_points", "undo_drawing"),
    )
    scene: Scene
    outcome: Outcome

    def __init__(
        self,
        data: Any,
        test: Any,
        label: str | int | None,
        step: StepFunction | None,
        keywords: dict[str, Any],
    ):
        requested = Settings().change(**keywords)
        name = identify_problem(data, requested.distance, requested.noise)
        if isinstance(data, str) and name != OWN and test is not None:
            raise ValueError(
                _("{name!r} has its own test points: leave out test=, or pass rows.").format(name=name)
            )
        self._own_source = create_own_source(data, test, label) if name == OWN or test is not None else None
        if label is not None and not isinstance(data, pd.DataFrame):
            raise ValueError(_("label= names a column of a DataFrame: leave it out for other data."))
        name, self._step = OWN if self._own_source else name, step
        defaults = {"data": name, **self._get_data_defaults(name)}
        if not isinstance(keywords.get("units"), list | tuple):
            defaults |= dict.fromkeys(UNIT_SETTINGS, requested.units)
        if isinstance(requested.activation, tuple):
            defaults["depth"] = len(requested.activation)
        if step is not None:
            activation = requested.activation if "activation" in keywords else Logistic()
            defaults |= {"activation": activation, "output": activation, "rate": 0.5, **LOCKED_SETTINGS}
        self.settings = Settings().change(**defaults).change(**keywords)
        if (
            isinstance(layers := self.settings.activation, tuple)
            and not 0 < len(layers) == self.settings.depth
        ):
            message = _(
                "activation lists {actual} item(s) for {expected} hidden layer(s): give one for each."
            )
            raise ValueError(message.format(actual=len(layers), expected=self.settings.depth))
        if step is not None:
            validate_step_settings(step, self.settings)
        self.epoch: int | None = None  # None follows the end of the run
        self.is_playing = False
        self.drawer: str | None = None  # "microscope", "settings" or "code"
        self.inspection = Inspection()
        self._drawings: list[Drawing] = []  # after each stroke
        self._undrawn_data = name  # what the first stroke was drawn on
        self._pinned: tuple[Scene, Settings] | None = None
        self._outcomes: list[Outcome] = []  # the run on screen, and prefetched ones
        self.input_error = ""
        self._frame: Frame = {"messages": []}

    def get_choices(self) -> dict[str, list[Any]]:
        choices = create_choices()
        if self._step:
            choices["activation"] = choices["output"] = [Logistic(0.5), Logistic(), Logistic(2)]
            choices["data"].remove(CURVE)
            choices["schedule"].remove("adaptive")
        return choices

    def get_disabled_settings(self) -> set[str]:
        """Return the settings that cannot change or that have no effect at present."""
        settings, source = self.settings, self.get_source(self.settings)
        problem = source and encode_source(source, settings.scale)
        has_effect = {
            "units": settings.depth,
            "activation": settings.depth,
            "rate": not callable(settings.schedule) or hasattr(settings.schedule, "start"),
            "distance": settings.data == "moons",
            "noise": settings.data in (*GENERATORS, CURVE),
            "threshold": problem
            and problem.classes
            and settings.get_network_keywords(problem)["sizes"][-1] == 1,
        }
        return {name for name, value in has_effect.items() if not value} | self._get_locked_settings()

    def get_source(self, settings: Settings) -> Source | None:
        """Return the rows for `settings`, or None if every point has been erased."""
        if settings.data == DRAWN and self._drawings:
            return self._drawings[-1].source
        if settings.data == OWN:
            return self._own_source
        return load_bundled_source(settings.data, settings.distance, settings.noise)

    def get_problem(self, settings: Settings) -> Problem:
        source = self.get_source(settings)
        if source is None:
            raise ValueError(_(NO_POINTS_MESSAGE))
        return encode_source(source, settings.scale)

    def get_script(self) -> str:
        return create_script(self.outcome.trainer.settings, self.outcome.source, self.scene)

    # Events

    def handle_event(self, event: dict[str, Any]) -> None:
        arguments, self.input_error = dict(event), ""
        name = arguments.pop("type")
        if self.is_playing:
            self.epoch = self.scene.epoch  # playback pauses here, or continues from here
        try:
            if name in self.EVENTS:
                getattr(self, name)(**arguments)
            elif name in Inspection.EVENTS:
                self.is_playing, self.drawer = False, "microscope"
                getattr(self.inspection, name)(**arguments)
        except ValueError as error:
            self.input_error = str(error)

    def move_control(self, name: str, value: Any) -> None:
        defaults = self._get_data_defaults(value) if name == "data" else {}
        if name == "data" and value == DRAWN and not self._drawings:
            return
        settings = self.settings.move_control(name, value, defaults)
        self._start_run(replace(settings, output=settings.activation) if self._step else settings)

    def set_epoch(self, value: str | int) -> None:
        epoch = max(round(parse_number(value)), 0)
        self.epoch, self.is_playing = epoch if epoch < self.settings.epochs else None, False
        self.inspection.undo_edits()

    def toggle_playback(self) -> None:
        self.is_playing = not self.is_playing
        self.inspection.undo_edits()

    def toggle_pin(self) -> None:
        self._pinned = None if self._pinned else (self.scene, self.outcome.trainer.settings)

    def toggle_drawer(self, name: str) -> None:
        self.drawer = None if name == self.drawer else name

    def apply_advice(self) -> None:
        if advice := self.outcome.advice:
            self._start_run(self.outcome.trainer.settings.change(**advice.changes))

    def add_point(self, position: Sequence[float], label: int, is_drag: bool = False) -> None:
        self._edit_drawing(lambda drawing: drawing.add_point(position, label), is_drag)

    def erase_points(self, position: Sequence[float], radii: Sequence[float], is_drag: bool = False) -> None:
        self._edit_drawing(lambda drawing: drawing.erase_points(position, radii), is_drag)

    def clear_points(self) -> None:
        self.erase_points((0, 0), (np.inf, np.inf))

    def undo_drawing(self) -> None:
        del self._drawings[-1:]
        self._start_run(replace(self.settings, data=DRAWN if self._drawings else self._undrawn_data))

    def _edit_drawing(self, edit: Callable[[Drawing], Drawing], is_drag: bool) -> None:
        is_drawn = self.settings.data == DRAWN
        old = self._drawings[-1] if is_drawn else Drawing.from_problem(self.scene.problem)
        if not is_drag:
            self._stroke_start = len(self._drawings)
        if (new := edit(old)) is not old:
            if not self._drawings:
                self._undrawn_data = self.settings.data
            self._drawings[self._stroke_start :] = [new]
            self._start_run(replace(self.settings, data=DRAWN))

    def _start_run(self, settings: Settings) -> None:
        self.settings, self.epoch, self.input_error = settings, None, ""
        self.inspection.undo_edits()

    def _get_locked_settings(self) -> set[str]:
        return {*LOCKED_SETTINGS, "output"} if self._step else set()

    def _get_data_defaults(self, name: str) -> dict[str, Any]:
        if name == DRAWN:
            return get_data_defaults("circles")
        if name == OWN and self._own_source:
            return get_data_defaults(name, encode_source(self._own_source, "standard").train)
        return get_data_defaults(name)

    # Frames

    def generate_frames(self, show: ShowFrame) -> Job:
        """Train whatever the state still needs, and pass each frame on the way to `show`."""
        settings = self.settings
        source = self.get_source(settings)
        if source is None:
            self._show_without_points(show)
            return
        # No yield before the first frame: otherwise a steady drag would cancel every one.
        outcome = self._get_outcome(settings, source)
        yield from self._finish_run(outcome, show)
        if self.is_playing:
            yield from self._play_run(outcome, show)
        if outcome.diagnosis and not outcome.is_advised:
            yield ADVICE_DELAY
            locked = self.get_disabled_settings() & {"rate"} | self._get_locked_settings()
            locked |= {"activation"} if self._step else set()
            outcome.advice = yield from find_advice(outcome.diagnosis, settings, source, locked)
            outcome.is_advised = True
            self._show_scene(outcome, self.epoch, show)

    def prefetch_runs(self, moves: Sequence[tuple[str, Any]]) -> Job:
        """While the user is idle, prepare the runs that these moves of a control would ask for."""
        settings, source = self.settings, self.get_source(self.settings)
        if source is None or self._step or not self.outcome.trainer.is_brief:
            return
        yield PREFETCH_DELAY
        neighbors = [settings.move_control(name, value, {}) for name, value in moves]
        self._outcomes = [
            other for other in self._outcomes if other.trainer.settings in (settings, *neighbors)
        ]
        for neighbor in neighbors:
            outcome = self._get_outcome(neighbor, source)
            if outcome.trainer.is_finished:
                outcome.fill_caches()
            yield 0

    def _get_outcome(self, settings: Settings, source: Source) -> Outcome:
        """Return the known run with these settings, or start it."""
        for outcome in self._outcomes:
            if outcome.source is source and outcome.trainer.settings == settings:
                return outcome
        problem = encode_source(source, settings.scale)
        if conflict := find_conflict(settings, problem):
            raise ValueError(conflict)
        outcome = Outcome(source, Trainer(settings, problem).advance(FIRST_FRAME_TIMEOUT))
        brief_outcomes = [other for other in self._outcomes if other.trainer.is_brief]  # long runs are large
        self._outcomes = [*brief_outcomes[-MAX_OUTCOMES:], outcome]
        return outcome

    def show_stale(self, show: ShowFrame, level: str, text: str) -> None:
        """Show a message under the previous panels, faded."""
        show(self._frame | {"stale": True, "drawer": self.drawer, "messages": [create_message(level, text)]})

    def _finish_run(self, outcome: Outcome, show: ShowFrame) -> Job:
        trainer = outcome.trainer
        while not trainer.is_finished:
            self._show_scene(outcome, self.epoch, show)
            yield 0
            trainer.advance(STREAM_INTERVAL)
        if self._step and outcome.comparison is None:
            outcome.comparison = StepComparison(self._step, outcome.end)
        while outcome.comparison and not outcome.comparison.is_finished:
            self._show_scene(outcome, outcome.comparison.epoch if self.epoch is None else self.epoch, show)
            yield 0
            outcome.comparison.advance(STREAM_INTERVAL)
        if not self.is_playing:
            self._show_scene(outcome, self.epoch, show)

    def _play_run(self, outcome: Outcome, show: ShowFrame) -> Job:
        last_epoch = outcome.trainer.run.epochs
        # Slow at the start, where most happens.
        epochs = np.unique((last_epoch * np.linspace(0, 1, PLAYBACK_FRAME_COUNT) ** 2).round().astype(int))
        first_epoch = self.epoch if self.epoch is not None and self.epoch < last_epoch else 0
        for epoch in epochs[epochs >= first_epoch][:-1].tolist():
            deadline = perf_counter() + PLAYBACK_INTERVAL
            self._show_scene(outcome, epoch, show)
            yield deadline - perf_counter()
        self.is_playing, self.epoch = False, None
        self._show_scene(outcome, None, show)

    def _show_scene(self, outcome: Outcome, epoch: int | None, show: ShowFrame) -> None:
        trainer, comparison, pinned, drawer = outcome.trainer, outcome.comparison, self._pinned, self.drawer
        is_end = trainer.is_finished and epoch is None
        self.outcome, self.scene = outcome, outcome.end if is_end else trainer.get_scene(epoch)
        scene = self.inspection.apply_edits(self.scene)
        frame: Frame = {}
        overlays = {"pinned": pinned[0]} if pinned else {}
        if comparison:
            overlays["student"] = comparison.get_scene(scene.epoch)
            if comparison.differing_weight:
                layer, source, unit = comparison.differing_weight
                frame["highlighted_weight"] = layer, THRESHOLD_SOURCE if source is None else source, unit
        if drawer == "microscope":
            scene, frame = self.inspection.render(self.scene)
        is_cached = is_end and scene is outcome.end and not overlays
        frame |= outcome.end_panels if is_cached else render_panels(scene, trainer.settings.epochs, overlays)
        self._frame = frame | {
            "editable": frame["data"]["kind"] == "plane",
            "can_undo": bool(self._drawings) and self.settings.data == DRAWN,
            "drawer": drawer,
            "code": self.get_script() if drawer == "code" else None,
            "messages": self._create_messages(outcome, pinned),
            "timeline": {
                "epoch": scene.epoch,
                "text": f"{scene.epoch:,}",
                "epoch_count": trainer.settings.epochs,
                "playing": self.is_playing,
                "pinned": bool(pinned),
            },
        }
        show(self._frame)

    def _show_without_points(self, show: ShowFrame) -> None:
        data = self._frame["data"]
        data = data | {name: data[name][:0] for name in ("points", "labels", "samples", "lines", "scores")}
        changes = {
            "data": data | {"regions": None, "points_key": 0},
            "network": self._frame["network"] | {"scores": []},
            "error": self._frame["error"] | {"scores": [], "lines": []},
            "can_undo": True,
            "drawer": self.drawer,
            "messages": [create_message("info", _(NO_POINTS_MESSAGE))],
        }
        show(self._frame | changes | {"microscope": None, "code": None, "highlighted_weight": None})

    def _create_messages(self, outcome: Outcome, pinned: tuple[Scene, Settings] | None) -> list[Frame]:
        messages = [create_message("alert", self.input_error)] if self.input_error else []
        messages += describe_outcome(outcome) + self.inspection.get_messages()
        if pinned:
            text = _("Pinned, in grey: {settings}. E = {error:.2g} at epoch {epoch:,}.")
            settings = pinned[1].describe(outcome.trainer.settings)
            messages.append(
                create_message(
                    "info", text.format(settings=settings, error=pinned[0].errors[0], epoch=pinned[0].epoch)
                )
            )
        return messages or [create_message("hint", create_hint(self.scene.problem))]
