"""The microscope: one sample, one weight, and every number in its step of formula 5.13."""

from typing import Any

from bplab.components.losses import Loss
from bplab.components.optimizers import Optimizer
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.plots.dashboard import Frame, render_network
from bplab.training import train
from bplab.widgets.frames import Resolution, create_message, render_data_panel, render_network_panel
from bplab.widgets.inspection import Inspection
from bplab.widgets.live import LiveWidget, MimeBundle, encode_png, format_image_tag
from bplab.widgets.problems import create_problem
from bplab.widgets.projections import get_projection
from bplab.widgets.scene import Scene
from bplab.widgets.view import Event, View


def microscope(
    net: Network,
    data: Dataset,
    rate: Any = 0.1,
    loss: str | Loss = "squared",
    optimizer: Optimizer | None = None,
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
    return Microscope(net, data, rate, loss, optimizer)


class Microscope(LiveWidget):
    """See `microscope`. `numbers` holds what is on screen."""

    def __init__(self, net: Network, data: Dataset, rate: Any, loss: str | Loss, optimizer: Optimizer | None):
        run = train(net, data, rate=rate, epochs=0, loss=loss, optimizer=optimizer)  # validates the arguments
        raw_parts = [data] if data.x.shape[1] <= 2 else []
        classes = [_("class {label}").format(label=label) for label in range(max(2, net.sizes[-1]))]
        self._scene = Scene(create_problem([data], raw_parts, classes=classes), net, run, 0)
        self._inspection, self.view = Inspection(), View(self.handle_event)
        super().__init__([self.view])
        self._show_frame([])

    @property
    def numbers(self) -> dict[str, Any]:
        return self._inspection.step.numbers

    def handle_event(self, event: Event) -> None:
        """Apply an event from the view, and redraw."""
        arguments, messages = dict(event), []
        try:
            if (name := arguments.pop("type")) in Inspection.EVENTS:
                getattr(self._inspection, name)(**arguments)
        except ValueError as error:
            messages.append(create_message("alert", str(error)))
        self._show_frame(messages)
        self.update_static()

    def render_static(self) -> MimeBundle:
        frame = self.view.frame
        image = format_image_tag(encode_png(render_network(frame)), 380, frame["network"]["title"])
        style = "display:flex;flex-wrap:wrap;align-items:center;gap:12px"
        return {"text/html": f'<div style="{style}">{image}<div>{frame["microscope"]["table"]}</div></div>'}

    def _show_frame(self, messages: list[Frame]) -> None:
        scene, frame = self._inspection.render(self._scene)
        frame["network"] = render_network_panel(scene, Resolution())
        hint = create_message("hint", _("The colour of a tile is that unit's output."))
        if len(scene.problem.train) > 1:
            frame["data"] = render_data_panel(scene, {}, Resolution())
            hint = create_message("hint", get_projection(scene.problem).get_captions()[0])
        self.view.show_frame(frame | {"messages": messages + self._inspection.get_messages() or [hint]})
