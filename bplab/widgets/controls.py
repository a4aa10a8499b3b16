"""One ipywidgets control for each of the explorer's settings."""

from collections.abc import Callable, Collection, Mapping
from math import inf
from typing import Any

import ipywidgets as w

from bplab.i18n import N_, _
from bplab.widgets.labels import NONE_OPTIONS, format_option, get_setting_label, parse_number
from bplab.widgets.settings import MAX_DEPTH, UNIT_SETTINGS, Settings

MAIN_SETTINGS = ("rate", "units", "activation")
GROUPS = {
    N_("Data"): ("data", "scale", "distance", "noise", "threshold"),
    N_("Network"): ("depth", "output", "init", "seed", *UNIT_SETTINGS[1:]),
    N_("Training"): ("epochs", "optimizer", "schedule", "loss", "batch_size", "penalty", "target_error"),
}
SLIDER_RANGES: dict[str, tuple[float, float, float]] = {  # low, high, step
    **dict.fromkeys(UNIT_SETTINGS, (1, 40, 1)),
    "depth": (0, MAX_DEPTH, 1),
    "seed": (0, 50, 1),
    "distance": (-8, 4, 0.25),
    "noise": (0, 3, 0.05),
}
NUMERIC_CHOICES = ("rate", "epochs", "batch_size", "target_error", "penalty")
THRESHOLD_STEP = 0.01


def set_changed(widget: w.Widget, trait: str, value: object) -> None:
    """Skip an assignment that changes nothing, since validating it delays the next frame."""
    if getattr(widget, trait) != value:
        setattr(widget, trait, value)


class Controls(dict[str, Any]):
    """The controls, by the names of their settings. A move calls `on_move(name, value)`.

    A displayed control never changes its range or options: the browser would clip the old value and report
    that as the user's move. Such a control is replaced.
    """

    def __init__(
        self,
        settings: Settings,
        choices: Mapping[str, list[Any]],
        on_move: Callable[[str, Any], None],
        on_type: Callable[[str, str], None],
    ):
        self._on_type = on_type
        self._rows: dict[str, w.Box] = {}
        self.readouts: dict[str, w.Text] = {}
        self._settings, self._on_move, self._is_updating = settings, on_move, False
        self._choices = {name: list(options) for name, options in choices.items()}
        self._last_move: tuple[str, Any] = "", None  # a setting, and the value that it had
        self._domains: dict[str, Any] = {}
        self.main = w.GridBox().add_class("bplab-controls")
        self._boxes: dict[w.GridBox, tuple[list[w.Label], tuple[str, ...]]] = {self.main: ([], MAIN_SETTINGS)}
        self._boxes |= {
            w.GridBox().add_class("bplab-controls").add_class("bplab-group"): ([w.Label(_(title))], names)
            for title, names in GROUPS.items()
        }
        self.more = w.VBox(list(self._boxes)[1:], layout={"display": "none", "flex": "none"})

    def show_settings(self, settings: Settings, disabled: Collection[str]) -> None:
        """Move the controls to `settings`, without reporting that as moves."""
        self._settings, self._is_updating = settings, True
        try:
            for box, (heading, names) in self._boxes.items():
                for name in names:
                    self._update_control(name)
                    set_changed(self[name], "disabled", name in disabled)
                    self._update_readout(name)
                hidden = UNIT_SETTINGS[max(settings.depth, 1) :]
                set_changed(
                    box, "children", (*heading, *(self._rows[name] for name in names if name not in hidden))
                )
        finally:
            self._is_updating = False

    def parse_value(self, name: str, text: str) -> Any:
        """Return the option that `text` names, or else the number that it spells."""
        for option in self._choices.get(name, []):
            if format_option(name, option).casefold() == text.strip().casefold():
                return option
        number = parse_number(text)
        return int(number) if number.is_integer() else number

    def _update_readout(self, name: str) -> None:
        """A slider's own readout accepts typing and ignores it, so a text box takes its place."""
        control = self[name]
        if name not in self._rows:
            self._rows[name] = w.Box().add_class("bplab-control")
            if not isinstance(control, w.Dropdown):
                box = self.readouts[name] = w.Text(continuous_update=False)
                box.observe(lambda change: self._is_updating or self._on_type(name, change.new), "value")
        children = [control]
        if name in self.readouts:
            control.readout = False
            set_changed(self.readouts[name], "value", format_option(name, control.value))
            set_changed(self.readouts[name], "disabled", control.disabled)
            children.append(self.readouts[name])
        set_changed(self._rows[name], "children", tuple(children))

    def list_next_moves(self) -> list[tuple[str, Any]]:
        """Return the moves of one step on the main sliders, those that continue the last move first."""
        moves = []
        for name in MAIN_SETTINGS:
            domain, value = self._domains[name], getattr(self._settings, name)
            options = domain if name in self._choices else range(domain[0], domain[1] + 1)
            index = options.index(value)
            moves += [(name, options[other]) for other in (index + 1, index - 1) if 0 <= other < len(options)]
        last_name, previous_value = self._last_move
        moves = [(name, value) for name, value in moves if not self[name].disabled]
        return sorted(moves, key=lambda move: (move[0] != last_name, move[1] == previous_value))

    def _update_control(self, name: str) -> None:
        value = getattr(self._settings, name)
        if name == "threshold" and value is None:
            value = self._settings.output.midpoint
        domain = self._get_domain(name, value)
        value = NONE_OPTIONS[name] if value is None else value
        if domain == self._domains.get(name):
            set_changed(self[name], "value", value)
            return
        if name in self._choices:
            options = [(format_option(name, v), NONE_OPTIONS[name] if v is None else v) for v in domain]
            control_type = w.SelectionSlider if name in (*NUMERIC_CHOICES, "activation") else w.Dropdown
            control = control_type(options=options, value=value, description=get_setting_label(name))
        else:
            low, high, step = domain
            control_type = w.IntSlider if step == 1 else w.FloatSlider
            control = control_type(value, min=low, max=high, step=step, description=get_setting_label(name))
        control.observe(lambda change: self._report_move(name, change.new), "value")
        self[name], self._domains[name] = control, domain

    def _get_domain(self, name: str, value: Any) -> tuple[Any, ...]:
        """Return a control's options, or its range and step, widened to include `value`."""
        if name in self._choices:
            options = self._choices[name]
            if value not in options:
                options.append(value)
                if name in NUMERIC_CHOICES:
                    options.sort(key=lambda option: option or (inf if name == "batch_size" else 0))
            return tuple(options)
        if name == "threshold":
            low, high = self._settings.output.targets
            low, high, step = low + THRESHOLD_STEP, high - THRESHOLD_STEP, THRESHOLD_STEP
        else:
            low, high, step = self._domains.get(name) or SLIDER_RANGES[name]
        if name == "threshold" and self._settings.threshold is not None:
            low, high = self._domains.get(name, (low, high))[:2]
        return min(low, value), max(high, value), step

    def _report_move(self, name: str, value: Any) -> None:
        if self._is_updating:
            return
        if isinstance(self[name], w.FloatSlider):
            current = getattr(self._settings, name)
            if current is not None and abs(value - current) < 0.51 * self[name].step:
                return  # not a move: when it is first displayed, a slider rounds its value to a step
        self._last_move = name, getattr(self._settings, name)
        self._on_move(name, None if value == NONE_OPTIONS.get(name) else value)
