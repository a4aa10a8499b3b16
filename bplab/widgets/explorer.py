"""The live explorer: it connects the model to the controls, the view and a background worker."""

from collections.abc import Callable
from threading import Timer
from typing import Any

import pandas as pd
from IPython import get_ipython
from PIL.Image import Image

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.plots.dashboard import Frame, describe_panel, render_dashboard
from bplab.tables.table import Table
from bplab.widgets.comparison import StepFunction
from bplab.widgets.controls import Controls
from bplab.widgets.export import EXPLORER_MIME_TYPE, get_report_script
from bplab.widgets.frames import render_panels
from bplab.widgets.live import (
    STATIC_IMAGE_WIDTH,
    LiveWidget,
    MimeBundle,
    encode_png,
    format_image_tag,
    get_execute_request,
)
from bplab.widgets.model import ExplorerModel
from bplab.widgets.precompute import precompute_frames, train_to_end
from bplab.widgets.scene import Scene
from bplab.widgets.settings import Settings
from bplab.widgets.view import Event, View
from bplab.widgets.worker import Job, Worker, raise_if_cancelled

DISPLAY_TIMEOUT = 1.0  # seconds of training before the explorer first appears
MAX_REPORT_BYTES = 495_000  # of the frames, the static image and the script
BUSY_DELAY = 0.4  # seconds without a frame before the status says so


def explore(
    data: Dataset | Table | pd.DataFrame | str = "moons",
    test: Dataset | Table | pd.DataFrame | bool | None = None,
    *,
    label: str | int | None = None,
    step: StepFunction | None = None,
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
    return Explorer(ExplorerModel(data, test, label, step, settings))


class Explorer(LiveWidget):
    """See `explore`. `controls` holds each setting's widget, and `scene` what is on screen."""

    def __init__(self, model: ExplorerModel):
        self.model, self._worker = model, Worker()
        model.settings.create_trial(model.get_problem(model.settings))  # so that bad keywords fail the cell
        self.view = View(self.handle_event)
        self.controls = Controls(model.settings, model.get_choices(), self._move_control, self._type_value)
        super().__init__([self.controls.main, self.view, self.controls.more])
        self._update_controls()
        request = get_execute_request()
        is_interactive = request.get("content", {}).get("allow_stdin")
        if is_interactive:  # a long run streams in
            self._worker.submit(self._generate_frames())
            self._worker.wait(DISPLAY_TIMEOUT)
        else:  # a program runs the notebook, and needs the end of the run
            for _delay in model.generate_frames(self._show_frame):
                pass
        if cell_id := request.get("metadata", {}).get("cellId"):
            _call_before_rerun(cell_id, self.stop)

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def scene(self) -> Scene:
        """What is on screen: its `run`, `epoch`, `net`, `errors` and `accuracies`."""
        self._wait_for_first_scene()
        return self.model.inspection.apply_edits(self.model.scene)

    @property
    def code(self) -> str:
        """The lines of bplab that give the numbers on screen."""
        self._wait_for_first_scene()
        return self.model.get_script()

    @property
    def dataset(self) -> Dataset:
        """The training samples, drawn ones included. One or two numeric inputs are in raw coordinates."""
        problem = self.model.get_problem(self.settings)
        return problem.raw_parts[0] if problem.raw_parts else problem.train

    def picture(self, caption: bool = True, **changes: Any) -> Image:
        """Return the image for these settings with `changes`, trained to the end. The widget is unchanged."""
        settings = self.settings.change(**changes)
        scene, messages = train_to_end(settings, self.model.get_problem(settings))
        lines = [settings.describe(Settings()), *(message["text"] for message in messages)]
        return render_dashboard(render_panels(scene, settings.epochs), lines if caption else [])

    def wait(self) -> "Explorer":
        """Return once the view shows the controls' values."""
        self._worker.wait()
        return self

    def stop(self) -> None:
        """End any training or playback in the background. The next move resumes it."""
        self.model.is_playing = False
        self._worker.cancel()
        self._worker.wait()

    def handle_event(self, event: Event) -> None:
        """Apply an event from the view, and redraw in the background."""
        self.model.handle_event(event)
        self._refresh_view()

    def render_static(self) -> MimeBundle:
        frame = self.view.frame
        if "data" not in frame:
            return {"text/html": _("Run this cell to get the sliders.")}
        png, description = self._render_png(frame, _("Run this cell to get the sliders."))
        html = format_image_tag(png, STATIC_IMAGE_WIDTH, description)
        return {"text/html": html, "image/png": png, "text/plain": description}

    def render_report(self) -> MimeBundle:
        png, description = self._render_png(self.wait().view.frame, "")
        max_bytes = MAX_REPORT_BYTES - len(png) - len(get_report_script())
        frames = precompute_frames(self.settings, self.model.get_problem(self.settings), max_bytes)
        return {EXPLORER_MIME_TYPE: frames, "image/png": png, "text/plain": description}

    def _render_png(self, frame: Frame, default_note: str) -> tuple[str, str]:
        settings = self.model.outcome.trainer.settings.describe(Settings())
        epoch = _("Epoch {epoch:,}").format(epoch=frame["timeline"]["epoch"])
        notes = [message["text"] for message in frame["messages"] if message["level"] != "hint"]
        caption = [f"{epoch}: {settings}", *(notes or [default_note])]
        image = render_dashboard(frame | {"microscope": {}}, caption, raise_if_cancelled)
        panels = (describe_panel(frame[name]) for name in ("data", "network", "error"))
        return encode_png(image), "; ".join([epoch, *panels])

    def _wait_for_first_scene(self) -> None:
        if not hasattr(self.model, "scene") and not hasattr(self.wait().model, "scene"):
            raise RuntimeError(" ".join(message["text"] for message in self.view.frame["messages"]))

    def _move_control(self, name: str, value: Any) -> None:
        self.model.move_control(name, value)
        self._refresh_view()

    def _type_value(self, name: str, text: str) -> None:
        try:
            value = self.controls.parse_value(name, text)
            settings = self.settings.move_control(name, value, {})
            if self.model.get_source(settings):
                settings.create_trial(self.model.get_problem(settings))
            self.model.move_control(name, value)
        except ValueError as error:
            self.model.input_error = str(error)
        self._refresh_view()

    def _refresh_view(self) -> None:
        self._update_controls()
        self._worker.submit(self._generate_frames())
        self.update_static()  # a static image in progress would compete for the interpreter lock

    def _update_controls(self) -> None:
        self.controls.show_settings(self.settings, self.model.get_disabled_settings())
        self.controls.more.layout.display = None if self.model.drawer == "settings" else "none"

    def _generate_frames(self) -> Job:
        """Run the model's job. If its first frame is late, as it is while a loop compiles, say so."""
        text = _("Preparing the run. The first use of a component compiles it, which takes a few seconds…")
        notice = Timer(BUSY_DELAY, self.model.show_stale, [self._show_frame, "busy", text])

        def show_frame(frame: Frame) -> None:
            notice.cancel()
            notice.join()
            self._show_frame(frame)

        notice.start()
        try:
            yield from self.model.generate_frames(show_frame)
            if self._is_displayed:
                yield from self.model.prefetch_runs(self.controls.list_next_moves())
        except Exception as error:  # a thread has no cell in which to report it
            self.model.show_stale(show_frame, "alert", _("Cannot train. {error}").format(error=error))
        finally:
            notice.cancel()

    def _show_frame(self, frame: Frame) -> None:
        self.view.show_frame(frame)
        self.update_static()


def _call_before_rerun(cell_id: str, callback: Callable[[], None]) -> None:
    events = get_ipython().events

    def check_cell(info: Any) -> None:
        if info.cell_id == cell_id:
            events.unregister("pre_run_cell", check_cell)
            callback()

    events.register("pre_run_cell", check_cell)
