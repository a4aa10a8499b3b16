"""The microscope by itself: one sample, one weight, and every number in its step of formula 5.13."""

from typing import Any

from matplotlib.figure import Figure

import bplab as bp
from bplab.i18n import _
from bplab.widgets.export import read_frontend
from bplab.widgets.frames import Message
from bplab.widgets.microscope.state import MicroscopeState
from bplab.widgets.panels import render_panels
from bplab.widgets.snapshot import EpochSnapshot, name_samples
from bplab.widgets.static_image import embed_image, rasterize_figure
from bplab.widgets.static_output import LiveWidget, MimeBundle
from bplab.widgets.view import FrameView, ViewEvent

TABLE_STYLE = read_frontend("chain_rule.css")
MAX_STATIC_VALUES = 25  # weights and thresholds that are legible in the static image


def microscope(
    net: bp.Network,
    data: bp.Dataset,
    rate: Any = 0.1,
    loss: str | bp.Loss = "squared",
    optimizer: bp.Optimizer | None = None,
) -> "Microscope":
    """Show one step of BP for a sample and a weight that you pick, stage by stage.

    Parameters
    ----------
    net : Network
        It is not changed: edits apply to a copy.
    data : Dataset
        The samples to pick from.
    rate : float or schedule
        The learning rate η. Of a schedule, its first rate.
    loss : {"squared", "cross-entropy"} or Loss
    optimizer : Optimizer, optional
        The rule of the step. Its state starts at 0, and each kept step advances it.

    Returns
    -------
    Microscope
        A widget. Make it the last line of a notebook cell.
    """
    return Microscope(bp.train(net, data, rate=rate, epochs=0, loss=loss, optimizer=optimizer))


class Microscope(LiveWidget):
    """See `microscope`. `numbers` holds what is on screen."""

    def __init__(self, run: bp.Run):
        data = name_samples([run.trial.data], run.network.sizes[-1])
        self._snapshot = EpochSnapshot(data, run.network, run, 0, run.get_curve("error"))
        self.state = MicroscopeState()
        self.view = FrameView(self.handle_event)
        super().__init__([self.view])
        self._show_frame([])

    @property
    def numbers(self) -> dict[str, Any]:
        return self.state.step.numbers

    def handle_event(self, event: ViewEvent) -> None:
        """Apply an event from the view, and redraw."""
        arguments, messages = dict(event), []
        try:
            getattr(self.state, arguments.pop("type"))(**arguments)
        except ValueError as error:
            messages.append(Message("alert", str(error)))
        self._show_frame(messages)
        self.update_static()

    def render_static(self) -> MimeBundle:
        frame, step = self.view.frame, self.state.step
        net, figure = step.trial.network, Figure((4.2, 2.9), 150)
        is_small = len(net.parameters) <= MAX_STATIC_VALUES
        bp.plots.network(figure.add_axes((0, 0, 1, 1)), net, lit=step.parameter, show_values=is_small)
        image = embed_image(rasterize_figure(figure), 380, frame["network"]["title"])["text/html"]
        return {"text/html": f"<style>{TABLE_STYLE}</style>{image}{frame['microscope']['table']}"}

    def _show_frame(self, messages: list[Message]) -> None:
        snapshot, frame = self.state.render(self._snapshot)
        panels = render_panels(snapshot, 1, {})
        frame["network"] = panels["network"]
        if len(snapshot.data.train) > 1:
            frame["data"] = panels["data"]
        hint = Message("hint", _("The colour of a tile is that unit's output."))
        frame["messages"] = messages + self.state.get_messages() or [hint]
        self.view.show_frame(frame)
