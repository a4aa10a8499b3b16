"""Parts of the text that `bplab train` and the upload form show about a cross-validation."""

import pandas as pd

from bplab.estimators.models import Model
from bplab.i18n import _


def describe_training(model: Model) -> list[str]:
    """Return the network's sizes, and the settings that were chosen for the user."""
    sizes = "-".join(map(str, model.network.sizes))
    if model.run is None:
        return [_("Network {sizes}").format(sizes=sizes)]
    trial = model.run.trial
    lines = [_("Network {sizes}, trained for {epochs:,} epochs").format(sizes=sizes, epochs=model.run.epochs)]
    if model.selected:
        message = _("Chosen by cross-validation on the training rows: {epochs} epochs, penalty {penalty:g}")
        lines.append(message.format(**model.selected))
    if model.selected or trial.optimizer:
        settings = {"activation": model.network.hidden, "output": model.network.output}
        names = ["loss", "rate", *(["optimizer", "batch_size", "penalty"] if trial.optimizer else [])]
        settings |= {name: getattr(trial, name) for name in names if name not in model.selected}
        text = ", ".join(f"{name}={value!r}" for name, value in settings.items())
        lines.append(_("Other settings: {settings}").format(settings=text))
    return lines


def format_frame(frame: pd.DataFrame) -> str:
    """Return `frame` as columns of text that align in a terminal, with Chinese names too."""
    with pd.option_context("display.unicode.east_asian_width", True):
        return frame.rename_axis(index=None, columns=None).to_string()
