"""The explorer's one state object, and the events that change it. It has no widgets, and never trains."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import bplab as bp
from bplab.i18n import _
from bplab.plots.plane import compute_bounds
from bplab.widgets.explorer import data as sources
from bplab.widgets.explorer.run_state import RunState
from bplab.widgets.explorer.settings import SETTINGS, ExplorerConfig
from bplab.widgets.labels import format_value, parse_number
from bplab.widgets.microscope.state import MicroscopeState
from bplab.widgets.snapshot import EpochSnapshot

# Exercise 4 is standard BP on one hidden layer of logistic units.
STEP_SETTINGS = {"depth": 1, "loss": "squared", "batch_size": 1, "penalty": 0, "optimizer": None}
STEP_SETTINGS["shuffle"] = False  # both sides take the samples in the same order


@dataclass
class ExplorerState:
    """Events arrive on the kernel's main thread. A background job reads the state, and sets `shown`."""

    config: ExplorerConfig
    own_source: sources.DataSource | None
    step: Callable[..., Any] | None
    run_state: RunState | None = None  # for `config`; None while every point is erased
    epoch: int | None = None  # None follows the end of the run
    is_playing: bool = False
    drawer: str = ""  # "microscope", "settings" or "code"
    input_error: str = ""
    drawings: list[sources.Drawing] = field(default_factory=list)  # after each stroke
    stroke_index: int = 0  # in `drawings`, of the stroke in progress
    microscope: MicroscopeState = field(default_factory=MicroscopeState)
    pinned: tuple[RunState, EpochSnapshot] | None = None
    shown: tuple[RunState, EpochSnapshot] = field(init=False)  # in the last frame

    def create_run_state(self, config: ExplorerConfig) -> RunState | None:
        if config.data in sources.DEFAULT_EPOCHS:
            return RunState(config, sources.load_bundled_source(config.data, config.distance, config.noise))
        source = self.drawings[-1].source if config.data == sources.DRAWN else self.own_source
        return RunState(config, source) if source else None

    def start_run(self, config: ExplorerConfig) -> None:
        """Adopt `config`, unless it raises a ValueError. So the controls always show what is trained."""
        self.run_state = self.create_run_state(config)
        self.config, self.epoch = config, None
        self.microscope.undo_edits()

    def get_options(self, name: str) -> list[Any]:
        if name == "threshold":
            low, high = (round(100 * target) for target in self.config.output.targets)
            return [step / 100 for step in range(low + 1, high)]
        if self.step and name in ("activation", "output"):
            return [bp.Logistic(0.5), bp.Logistic(), bp.Logistic(2)]
        excluded = ["curve", "adaptive"] if self.step else []
        options = [option for option in SETTINGS[name].options if option not in excluded]
        extras = {sources.OWN: self.own_source, sources.DRAWN: self.drawings} if name == "data" else {}
        return options + [extra for extra, exists in extras.items() if exists]

    def get_disabled_settings(self) -> set[str]:
        """Return the settings that cannot change, or that have no effect at present."""
        config, class_count = self.config, self.run_state and len(self.run_state.data.classes)
        has_effect = {
            "units": config.depth,
            "activation": config.depth,
            "rate": not callable(config.schedule) or hasattr(config.schedule, "start"),
            "distance": config.data == "moons",
            "noise": config.data in (*sources.GENERATORS, "curve"),
            "threshold": class_count == 2 and not isinstance(config.output, bp.Softmax),
        }
        locked = {*STEP_SETTINGS, "output"} if self.step else set()
        return locked | {name for name, value in has_effect.items() if not value}

    def get_data_defaults(self, name: str) -> dict[str, Any]:
        """Return the settings that suit a data set. Only regression sets the output unit, rate and loss."""
        epochs, targets = sources.DEFAULT_EPOCHS.get(name, 200), None
        if name == sources.OWN and self.own_source:
            rows = sources.encode_source(self.own_source, "standard").train
            epochs = next((n for n in (2000, 1000, 500, 200, 100) if n * len(rows) <= 100_000), 20)
            targets = rows.targets
        regression = {"epochs": epochs, "output": bp.Identity(), "rate": 0.01, "loss": "squared"}
        if targets is None:
            return regression | {"rate": 0.03} if name == "curve" else {"epochs": epochs}
        bounded = {"output": bp.Tanh() if targets.min() < 0 else bp.Logistic(), "rate": 0.1}
        return regression if np.abs(targets).max() > 1 else regression | bounded

    def handle_event(self, event: dict[str, Any]) -> None:
        """Call the method below, or the microscope's, that the event's "type" names."""
        arguments = dict(event)
        name, self.input_error = arguments.pop("type"), ""
        if self.is_playing:
            self.epoch = self.shown[1].epoch  # playback pauses here, or continues from here
        if hasattr(MicroscopeState, name):
            self.is_playing, self.drawer = False, "microscope"
        try:
            getattr(self.microscope if hasattr(MicroscopeState, name) else self, name)(**arguments)
        except ValueError as error:
            self.input_error = _("Nothing was changed. {error}").format(error=error)

    def set_setting(self, name: str, value: Any) -> None:
        """Change one setting, and those that cannot go with its new value."""
        config, changes = self.config, {name: None if value == SETTINGS[name].none_option else value}
        is_regression = self.run_state and not self.run_state.data.classes
        if name == "data":
            if is_regression:
                changes |= {"output": bp.Logistic(), "rate": 0.1}
            changes |= self.get_data_defaults(value) | {"noise": 0}
        elif name == "loss" and (value == "cross-entropy") != isinstance(config.output, bp.Softmax):
            is_kept = is_regression or isinstance(config.output, bp.Logistic)
            changes["output"] = config.output if is_kept else bp.Logistic()
        elif name == "output" and not isinstance(value, bp.Logistic) and isinstance(config.loss, str):
            changes["loss"] = "cross-entropy" if isinstance(value, bp.Softmax) else "squared"
        if self.step:
            changes["output"] = changes.get("activation", config.activation)
        if name == "data" or changes.get("output", config.output) != config.output:
            changes["threshold"] = None
        self.start_run(config.change(**changes))

    def type_setting(self, name: str, value: str) -> None:
        """Set a setting from text: an option's label, a number, or for `units` a number for each layer."""
        options = {format_value(option).casefold(): option for option in self.get_options(name)}
        text = value.strip().casefold()
        if text in options or name == "activation":
            self.set_setting(name, options.get(text, text))
        elif name == "units" and len(items := re.split(r"[/,，、\s]+|\b-", text)) > 1:
            self.set_setting(name, tuple(map(parse_number, items)))
        else:
            self.set_setting(name, parse_number(text))

    def set_epoch(self, value: str | int) -> None:
        epoch = max(round(parse_number(value)), 0)
        self.epoch = epoch if epoch < self.config.epochs else None
        self.is_playing = False
        self.microscope.undo_edits()

    def toggle_playback(self) -> None:
        self.is_playing = not self.is_playing
        self.microscope.undo_edits()

    def toggle_pin(self) -> None:
        self.pinned = None if self.pinned else self.shown

    def toggle_drawer(self, name: str) -> None:
        self.drawer = "" if name == self.drawer else name

    def apply_advice(self) -> None:
        if self.run_state and self.run_state.advised_config:
            self.start_run(self.run_state.advised_config)

    def edit_points(self, position: list, label: int | None, radii: list, is_drag: bool) -> None:
        """Add a point of class `label`, or for None erase an ellipse. A drag continues the last stroke."""
        if self.config.data == sources.DRAWN:
            old = self.drawings[-1]
        else:
            name, data = self.shown[0].config.data, self.shown[0].data
            points = [np.column_stack([part.x, part.labels]) for part in data.raw_parts]
            bounds = compute_bounds(np.vstack(points)[:, :2])
            old = sources.Drawing(name, replace(data, fixed_bounds=bounds), points)
        if not is_drag:
            self.stroke_index = len(self.drawings)
        new = old.erase_points(position, radii) if label is None else old.add_point(position, label)
        if new is not old:
            self.drawings[self.stroke_index :] = [new]
            self.start_run(replace(self.config, data=sources.DRAWN))

    def undo_drawing(self) -> None:
        if self.drawings:
            original_name = self.drawings.pop().original_name
            self.start_run(replace(self.config, data=sources.DRAWN if self.drawings else original_name))
