"""One ipywidgets control for each of the explorer's settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w
import numpy as np

from bplab.i18n import _
from bplab.widgets.explorer.settings import SETTINGS
from bplab.widgets.explorer.state import ExplorerState
from bplab.widgets.labels import format_value
from bplab.widgets.view import ViewEvent


class Controls(dict[str, Any]):
    """The controls, by the names of their settings. They report moves and typed text to `handle_event`.

    A displayed control never changes its options: the browser would clip the old value and report that as the
    user's move. Such a control is replaced. A slider's own readout accepts typing and ignores it, so a text
    box takes its place.
    """

    def __init__(self, handle_event: Callable[[ViewEvent], None]):
        self._handle_event = handle_event
        self._is_updating = False
        self._offered: dict[str, list[Any]] = {}
        self._cells = {name: w.Box().add_class("bplab-control") for name in SETTINGS}
        self.readouts = {name: w.Text(continuous_update=False) for name in SETTINGS}
        for name, readout in self.readouts.items():
            readout.observe(partial(self._report_change, "type_setting", name), "value")
        cells = ([self._cells[name] for name in SETTINGS if SETTINGS[name].row == row] for row in range(4))
        self.main, *rows = (w.GridBox(row).add_class("bplab-controls") for row in cells)
        self.more = w.VBox(rows, layout={"flex": "none"}).add_class("bplab-more")

    def show_state(self, state: ExplorerState) -> None:
        """Move the controls to the state's values, without reporting that as moves."""
        disabled = state.get_disabled_settings()
        self._is_updating = True
        for name in SETTINGS:
            value, options = state.config.get_option(name), state.get_options(name)
            if options != self._offered.get(name) or value not in dict(self[name].options).values():
                self._create_control(name, options, value)
            self[name].value, self.readouts[name].value = value, format_value(value)
            self[name].disabled = self.readouts[name].disabled = name in disabled
        self.more.layout.display = None if state.drawer == "settings" else "none"
        self._is_updating = False

    def _create_control(self, name: str, options: list[Any], value: Any) -> None:
        """Create the control with `options`, and with `value` among them."""
        setting, self._offered[name] = SETTINGS[name], options
        if value not in options:
            is_larger = [isinstance(other, int | float) and other > np.ravel(value)[0] for other in options]
            index = [*is_larger, True].index(True)
            options = [*options[:index], value, *options[index:]]
        pairs = [(format_value(option), option) for option in options]
        control_type = partial(w.SelectionSlider, readout=False) if setting.is_slider else w.Dropdown
        self[name] = control_type(options=pairs, value=value, description=_(setting.label))
        self[name].observe(partial(self._report_change, "set_setting", name), "value")
        self._cells[name].children = [self[name], self.readouts[name]] if setting.is_slider else [self[name]]

    def _report_change(self, event_type: str, name: str, change: Any) -> None:
        if not self._is_updating:
            self._handle_event({"type": event_type, "name": name, "value": change.new})
