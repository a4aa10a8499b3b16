"""The explorer's settings as one value, and the table of their controls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

import bplab as bp
from bplab.components.registry import ACTIVATIONS, INITIALIZERS, LOSSES, REGISTRIES, SCHEDULES
from bplab.i18n import N_, _
from bplab.training import TrainingConfig
from bplab.utils.validation import validate_float, validate_int
from bplab.widgets.explorer.data import DEFAULT_EPOCHS
from bplab.widgets.labels import format_value
from bplab.widgets.snapshot import EncodedData

MAX_DEPTH, MAX_UNITS, MAX_EPOCHS = 6, 100_000, 10_000_000
LINEAR_DECAY = 10_000  # the "linear" schedule ends at the first rate divided by this
# Round values on a log scale. A FloatLogSlider would turn a rate of 0.5 into 0.501.
RATES = [float(f"{a}e{b}") for b in range(-4, 2) for a in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)] + [100.0]
EPOCHS = [a * 10**b for b in range(5) for a in (1, 2, 5)] + [100_000]
SCHEDULE_NAMES = [N_("constant"), N_("annealed"), N_("linear"), N_("adaptive")]
# The lab sheet's settings, each offered after the default of its class.
VARIANTS = (bp.Logistic(2), bp.Tanh(2, 2), bp.Uniform(-0.5, 0.5), bp.Uniform(0, 1), bp.Normal(0, 1))


class Setting(NamedTuple):
    label: str
    row: int  # 0 is above the panels, and the others are under "More settings"
    options: Sequence[Any]
    is_slider: bool = True
    none_option: str = ""  # stands for None, which to ipywidgets means no selection


def _list_components(classes: Mapping[str, type], excluded: type | None = None) -> list[Any]:
    groups = ([cls(), *(variant for variant in VARIANTS if type(variant) is cls)] for cls in classes.values())
    return [component for group in groups for component in group if type(component) is not excluded]


SETTINGS = {
    "rate": Setting(N_("learning rate η"), 0, RATES),
    "units": Setting(N_("hidden units"), 0, range(1, 41)),
    "activation": Setting(N_("activation"), 0, _list_components(ACTIVATIONS, bp.Softmax)),
    "data": Setting(N_("data"), 1, list(DEFAULT_EPOCHS), False),
    "scale": Setting(N_("inputs"), 1, ["standard", "max", "raw"], False, N_("raw")),
    "distance": Setting(N_("distance d"), 1, [step / 4 for step in range(-32, 17)]),
    "noise": Setting(N_("noise"), 1, [step / 20 for step in range(61)]),
    "depth": Setting(N_("hidden layers"), 2, range(MAX_DEPTH + 1)),
    "output": Setting(N_("output unit"), 2, _list_components(ACTIVATIONS), False),
    "loss": Setting(N_("loss"), 2, ["squared", N_("cross-entropy")], False),
    "threshold": Setting(N_("decision threshold"), 2, []),  # its options depend on the output unit
    "init": Setting(N_("initial weights"), 2, _list_components(INITIALIZERS), False),
    "seed": Setting(N_("seed"), 2, range(51)),
    "epochs": Setting(N_("epochs to train"), 3, EPOCHS),
    "optimizer": Setting(N_("optimizer"), 3, ["plain BP", bp.Momentum(), bp.Adam()], False, N_("plain BP")),
    "schedule": Setting(N_("schedule"), 3, SCHEDULE_NAMES, False),
    "batch_size": Setting(N_("batch size"), 3, [1, 2, 4, 8, 16, 32, 64, 128, "all"], True, N_("all")),
    "penalty": Setting(N_("penalty 1 − λ"), 3, [0, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1]),
    "target_error": Setting(N_("target error"), 3, ["none", 1e-4, 1e-3, 0.01, 0.03, 0.1], True, N_("none")),
}


@dataclass(frozen=True)
class ExplorerConfig(TrainingConfig):
    """The keywords of `train`, and those of the data and the network. `rate` is the schedule's first rate."""

    rate: float = 0.1
    epochs: int = 100
    schedule: Any = "constant"  # one of SCHEDULE_NAMES, a built-in schedule, or a function of the epoch
    data: str = "moons"
    distance: float = -4
    noise: float = 0
    scale: str | None = "standard"
    depth: int = 1
    units: Any = 8  # of every hidden layer, or a tuple by layer, whose last item repeats; so too `activation`
    activation: Any = bp.Tanh()
    output: bp.Activation = bp.Logistic()
    init: Any = bp.Uniform(-1, 1)

    def change(self, **changes: Any) -> "ExplorerConfig":
        """Return a copy with `changes`, which are keywords of `explore`."""
        changes = {_validate_name(name, vars(self)): _resolve_value(name, changes[name]) for name in changes}
        if isinstance(units := changes.get("units"), tuple):
            changes = {"depth": len(units), **changes, "units": units or self.units}
        if isinstance(changes.get("rate"), bp.Adaptive) or callable(changes.get("rate")):
            changes["schedule"] = changes.pop("rate")
        schedule = changes.get("schedule", "constant")
        if isinstance(schedule, bp.Adaptive) or callable(schedule):
            first_rate = schedule.start if hasattr(schedule, "start") else float(schedule(0))
            changes.setdefault("rate", first_rate or self.rate)  # a function may start from 0
        else:
            _validate_name(schedule, SCHEDULE_NAMES)
        config = replace(self, **changes)
        validate_int("epochs", config.epochs, 1, MAX_EPOCHS)
        validate_int(_("The number of hidden layers"), config.depth, 0, MAX_DEPTH)
        for unit_count in config.list_by_layer(config.units):
            validate_int("units", unit_count, 1, MAX_UNITS)
        for name in ("distance", "noise"):
            validate_float(name, getattr(config, name))
        return config

    def list_by_layer(self, value: Any) -> list[Any]:
        values = value if isinstance(value, tuple) else (value,)
        return [*values, *values[-1:] * MAX_DEPTH][: self.depth]

    def get_option(self, name: str) -> Any:
        """Return the value that a setting's control shows."""
        if (value := getattr(self, name)) is not None:
            return value
        return self.output.midpoint if name == "threshold" else SETTINGS[name].none_option

    def format_diff(self, baseline: "ExplorerConfig", has_main: bool = True) -> str:
        """Return the settings that differ from `baseline`, with the three main ones if `has_main`."""
        return ", ".join(
            f"{_(setting.label)} = {format_value(self.get_option(name))}"
            for name, setting in SETTINGS.items()
            if (has_main and setting.row == 0) or getattr(self, name) != getattr(baseline, name)
        )

    def get_network_keywords(self, data: EncodedData) -> dict[str, Any]:
        hidden = self.list_by_layer(self.activation) if type(self.activation) is tuple else self.activation
        output_count = len(data.classes) or data.train.targets.shape[1]
        if len(data.classes) == 2 and not isinstance(self.output, bp.Softmax):
            output_count = 1
        sizes = [data.train.x.shape[1], *self.list_by_layer(self.units), output_count]
        return {"sizes": sizes, "hidden": hidden, "output": self.output, "init": self.init, "seed": self.seed}

    def get_training_keywords(self) -> dict[str, Any]:
        """Return `rate`, `epochs`, and the other keywords of `train` that differ from its defaults."""
        names = [field.name for field in fields(TrainingConfig) if getattr(self, field.name) != field.default]
        return {name: getattr(self, name) for name in ["rate", "epochs", *names]} | {"rate": self._get_rate()}

    def _get_rate(self) -> Any:
        if self.schedule == "linear":
            return bp.Linear(self.rate, float(f"{self.rate / LINEAR_DECAY:.3g}"), self.epochs)
        if isinstance(self.schedule, str):
            return self.rate if self.schedule == "constant" else SCHEDULES[self.schedule](self.rate)
        return replace(self.schedule, start=self.rate) if hasattr(self.schedule, "start") else self.schedule


def _resolve_value(setting: str, value: Any) -> Any:
    """Return a component for its name, a built-in loss's name, a tuple for a list, or a Python number."""
    if isinstance(value, list | tuple) and setting in ("units", "activation"):
        return tuple(_resolve_value(setting, item) for item in value)
    if isinstance(value, str) and setting in REGISTRIES:
        return REGISTRIES[setting][_validate_name(value.lower(), REGISTRIES[setting])]()
    if type(value) in LOSSES.values():
        return value.name
    return value.item() if isinstance(value, np.generic) else value


def _validate_name(name: str, names: Any) -> str:
    if name not in names:
        raise ValueError(_("{0!r} is unknown: choose from {1}.").format(name, ", ".join(names)))
    return name
