"""The live explorer: it connects the state to the controls, the view and a background job."""

from collections.abc import Callable
from threading import Timer
from typing import Any

import pandas as pd
from IPython import get_ipython
from PIL.Image import Image

import bplab as bp
from bplab.i18n import N_, _
from bplab.widgets import export, static_image
from bplab.widgets.explorer import rendering, report
from bplab.widgets.explorer.controls import Controls
from bplab.widgets.explorer.data import OWN, create_own_source, identify_data
from bplab.widgets.explorer.run_state import RunState
from bplab.widgets.explorer.settings import ExplorerConfig
from bplab.widgets.explorer.state import STEP_SETTINGS, ExplorerState
from bplab.widgets.frames import Message
from bplab.widgets.jobs import Job, JobRunner
from bplab.widgets.projections import Resolution
from bplab.widgets.snapshot import EpochSnapshot
from bplab.widgets.static_output import STATIC_IMAGE_WIDTH, LiveWidget, MimeBundle
from bplab.widgets.view import FrameView, ViewEvent

DISPLAY_TIMEOUT = 1.0  # seconds of training before the explorer first appears
MAX_REPORT_BYTES = 495_000  # of the frames, the static image and the script
BUSY_DELAY = 0.4  # seconds without a frame before the status says so


def explore(
    data: bp.Dataset | bp.Table | pd.DataFrame | str = "moons",
    test: bp.Dataset | bp.Table | pd.DataFrame | bool | None = None,
    *,
    label: str | int | None = None,
    step: Callable[..., Any] | None = None,
    **settings: Any,
) -> "Explorer":
    """Show sliders that retrain a network, and redraw it as they move.

    Parameters
    ----------
    data : Dataset, Table, DataFrame or str
        Your rows, or "moons", "xor", "circles", "spirals", "curve", "watermelon", "watermelon, 2 inputs",
        "wine", "breast cancer" or "digits".
    test : Dataset, Table, DataFrame or False, optional
        Test rows of the same type. By default a quarter of the rows is held out; False holds none out.
    label : str or int, optional
        The column to predict, if `data` is a DataFrame.
    step : callable, optional
        Your `bp_step` from exercise 4. It trains beside the reference, from the same start.
    **settings
        The first value of any control: the keywords of `train`, and `units` (a number, or a list of up to six
        layers), `activation`, `output`, `init`, `schedule`, `scale`, `distance` and `noise`.

    Returns
    -------
    Explorer
        A widget. Make it the last line of a notebook cell.
    """
    if isinstance(data, str) and test is not None:
        raise ValueError(_("Bundled data has its own test points: leave out test=, or pass rows."))
    if label is not None and not isinstance(data, pd.DataFrame):
        raise ValueError(_("label= names a column of a DataFrame: leave it out for other data."))
    requested = ExplorerConfig().change(**settings)
    name = identify_data(data, requested.distance, requested.noise) if test is None else OWN
    state = ExplorerState(requested, create_own_source(data, test, label) if name == OWN else None, step)
    defaults = {"data": name, **state.get_data_defaults(name)}
    if isinstance(requested.activation, tuple):
        defaults["depth"] = len(requested.activation)
    if step is not None:
        activation = requested.activation if "activation" in settings else bp.Logistic()
        defaults |= {"activation": activation, "output": activation, "rate": 0.5, **STEP_SETTINGS}
    config = ExplorerConfig().change(**defaults).change(**settings)
    if isinstance(config.activation, tuple) and not 0 < len(config.activation) == config.depth:
        raise ValueError(_("A list of activations must have one for each hidden layer."))
    if step is not None:
        _validate_step(step, config)
    state.start_run(config)
    return Explorer(state)


def _validate_step(step: object, config: ExplorerConfig) -> None:
    if not callable(step):
        raise ValueError(_("step must be the function itself: write step=bp_step, without parentheses."))
    conflicts = [name for name, value in STEP_SETTINGS.items() if getattr(config, name) != value]
    if not isinstance(config.activation, bp.Logistic) or config.output != config.activation:
        conflicts.append("activation, output")
    if isinstance(config.get_training_keywords()["rate"], bp.Adaptive):  # it undoes some epochs
        conflicts.append("schedule")
    if conflicts:
        message = _("step= is standard BP on one hidden layer of logistic units: leave out {names}.")
        raise ValueError(message.format(names=", ".join(conflicts)))


class Explorer(LiveWidget):
    """See `explore`. `controls` holds each setting's widget, and `scene` what is on screen."""

    def __init__(self, state: ExplorerState):
        self.state = state
        self._jobs = JobRunner()
        self.view, self.controls = FrameView(self.handle_event), Controls(self.handle_event)
        self.controls.show_state(state)
        super().__init__([self.controls.main, self.view, self.controls.more])
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if kernel else {}  # the message that runs this cell
        self._cell_id = request.get("metadata", {}).get("cellId")
        if self._cell_id:
            get_ipython().events.register("pre_run_cell", self._stop_before_rerun)
        if request.get("content", {}).get("allow_stdin"):  # a person runs the cell, so a long run streams in
            self._jobs.submit(self._show_frames())
            self._jobs.wait(DISPLAY_TIMEOUT)
        else:  # a program runs the notebook, and needs the end of the run, or its exception
            self.view.show_frame([f for f in rendering.generate_frames(state) if isinstance(f, dict)][-1])

    @property
    def scene(self) -> EpochSnapshot:
        """What is on screen: its `run`, `epoch`, `net`, `errors` and `accuracies`."""
        if not hasattr(self.state, "shown") and not hasattr(self.wait().state, "shown"):
            raise RuntimeError(self.view.frame["messages"][0].text)
        return self.state.microscope.apply_edits(self.state.shown[1])

    @property
    def code(self) -> str:
        """The lines of bplab that give the numbers on screen."""
        epoch = self.scene.epoch
        return self.state.shown[0].create_script(epoch)

    @property
    def dataset(self) -> bp.Dataset:
        """The training samples, drawn ones included. One or two numeric inputs are in raw coordinates."""
        data = self._create_run_state().data
        return (data.raw_parts or data.parts)[0]

    def picture(self, caption: bool = True, **changes: Any) -> Image:
        """Return the image for these settings with `changes`, trained to the end. The widget is unchanged."""
        run_state = self._create_run_state(**changes)
        frame = report.render_final_frame(run_state, Resolution())
        lines = [run_state.config.format_diff(ExplorerConfig()), *(note.text for note in frame["messages"])]
        return static_image.render_image(frame, run_state.run.network, lines if caption else [])

    def wait(self) -> "Explorer":
        """Return once the view shows the controls' values."""
        self._jobs.wait()
        return self

    def handle_event(self, event: ViewEvent) -> None:
        """Apply an event from the view or a control, and redraw in the background."""
        self.state.handle_event(event)
        self.controls.show_state(self.state)
        self._jobs.submit(self._show_frames())

    def render_static(self, note: str = N_("Run this cell to get the sliders.")) -> MimeBundle:
        if "data" not in (frame := self.view.frame):
            return {"text/html": _(note)}
        config, epoch = self.state.shown[0].config, _("Epoch {epoch:,}").format(epoch=frame["timeline"][0])
        notes = [message.text for message in frame["messages"] if message.level != "hint"]
        caption = [f"{epoch}: {config.format_diff(ExplorerConfig())}", *(notes or [note and _(note)])]
        panels = map(static_image.describe_panel, [frame["data"], frame["network"], frame["error"]])
        image = static_image.render_image(frame, self.scene.net, caption)
        return static_image.embed_image(image, STATIC_IMAGE_WIDTH, "; ".join([epoch, *panels]))

    def render_report(self) -> MimeBundle:
        bundle = self.wait().render_static(note="")
        max_bytes = MAX_REPORT_BYTES - len(bundle.pop("text/html")) - len(export.get_report_script())
        return bundle | {
            export.EXPLORER_MIME_TYPE: report.precompute_frames(self._create_run_state(), max_bytes)
        }

    def _create_run_state(self, **changes: Any) -> RunState:
        if run_state := self.state.create_run_state(self.state.config.change(**changes)):
            return run_state
        raise ValueError(_(rendering.NO_POINTS_MESSAGE))

    def _stop_before_rerun(self, cell: Any) -> None:
        if cell.cell_id == self._cell_id:
            get_ipython().events.unregister("pre_run_cell", self._stop_before_rerun)
            self._jobs.submit(iter(()))

    def _show_frames(self) -> Job:
        """Show the state's frames. If the first is late, as it is while a loop compiles, say so."""
        text = _("Preparing the run. The first use of a component compiles it, which takes a few seconds…")
        notice = Timer(BUSY_DELAY, self._show_notice, [Message("busy", text)])
        notice.start()
        try:
            for item in rendering.generate_frames(self.state):
                notice.cancel()
                notice.join()
                if isinstance(item, dict):
                    self.view.show_frame(item)
                    self.update_static()
                else:
                    yield item
        except Exception as error:  # a thread has no cell in which to report it
            notice.cancel()
            self._show_notice(Message("alert", _("Cannot train. {error}").format(error=error)))

    def _show_notice(self, message: Message) -> None:
        self.view.show_frame(self.view.frame | {"is_stale": True, "messages": [message]})
