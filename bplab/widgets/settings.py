"""The explorer's settings as one value: TrainingConfig's, plus those of the network and the data."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeGuard

import numpy as np

from bplab.components.activations import Activation, Identity, Logistic, Softmax, Tanh
from bplab.components.initializers import Uniform
from bplab.components.registry import ACTIVATIONS, INITIALIZERS, LOSSES, OPTIMIZERS, SCHEDULES
from bplab.components.schedules import Adaptive, Linear
from bplab.i18n import _
from bplab.network import MAX_UNITS, Network
from bplab.training import TrainingConfig, Trial
from bplab.utils.validation import validate_float, validate_int
from bplab.widgets.labels import format_option, get_setting_label
from bplab.widgets.problems import CURVE, DEFAULT_EPOCHS, Problem

MAX_DEPTH = 6
MAX_EPOCHS = 10_000_000
UNIT_SETTINGS = ("units", *(f"units{layer}" for layer in range(2, MAX_DEPTH + 1)))
LINEAR_DECAY = 10_000  # the "linear" schedule ends at the first rate divided by this
REGISTRIES: dict[str, Mapping[str, Any]] = {
    "activation": ACTIVATIONS,
    "output": ACTIVATIONS,
    "optimizer": OPTIMIZERS,
    "init": INITIALIZERS,
}


@dataclass(frozen=True)
class Settings(TrainingConfig):
    """`rate` is always a number here: the first rate of `schedule`."""

    rate: float = 0.1
    epochs: int = 100
    schedule: Any = "constant"  # a name in SCHEDULES, a built-in schedule, or a function of the epoch
    data: str = "moons"
    distance: float = -4
    noise: float = 0
    scale: str | None = "standard"
    depth: int = 1
    units: int = 8
    units2: int = 8
    units3: int = 8
    units4: int = 8
    units5: int = 8
    units6: int = 8
    activation: Any = Tanh()  # an Activation, or a tuple with one for each hidden layer
    output: Activation = Logistic()
    init: Any = Uniform(-1, 1)

    def change(self, **changes: Any) -> "Settings":
        """Return a copy with `changes`, which are keywords of `explore`."""
        names = [field.name for field in fields(self)]
        for name in changes.keys() - names:
            message = _("There is no setting {name!r}: choose from {names}.")
            raise ValueError(message.format(name=name, names=", ".join(names)))
        changes = {
            name: value.item() if isinstance(value, np.generic) else value for name, value in changes.items()
        }
        if isinstance(changes.get("units"), list | tuple):
            layers = changes.pop("units")
            changes |= dict(zip(UNIT_SETTINGS, layers, strict=False), depth=len(layers))
        if _is_schedule(changes.get("rate")):
            changes["schedule"] = changes.pop("rate")
        if _is_schedule(schedule := changes.get("schedule")):
            first_rate = schedule.start if hasattr(schedule, "start") else float(schedule(0))
            changes.setdefault("rate", first_rate or self.rate)  # a function may start from 0
        for name in changes.keys() & REGISTRIES:
            changes[name] = _resolve_component(name, changes[name])
        if type(changes.get("loss")) in LOSSES.values():
            changes["loss"] = changes["loss"].name
        settings = replace(self, **changes)
        validate_int("epochs", settings.epochs, 1, MAX_EPOCHS)
        validate_int(_("The number of hidden layers"), settings.depth, 0, MAX_DEPTH)
        for unit_count in settings.hidden_sizes:
            validate_int("units", unit_count, 1, MAX_UNITS)
        for name in ("distance", "noise"):
            validate_float(name, getattr(settings, name))
        if not _is_schedule(settings.schedule):
            _validate_name("schedule", settings.schedule, ["constant", *SCHEDULES])
        return settings

    def move_control(self, name: str, value: Any, data_defaults: Mapping[str, Any]) -> "Settings":
        """Return the settings after one control moves. Settings that cannot go with it follow.

        `data_defaults` holds the settings that suit the data after the move.
        """
        changes = {name: value}
        if name == "data":
            is_same_task = isinstance(self.output, Identity) == isinstance(data_defaults["output"], Identity)
            kept = ("output", "rate", "loss") if is_same_task else ()
            changes |= {key: default for key, default in data_defaults.items() if key not in kept}
            changes |= {"noise": 0, "threshold": None}
        elif name == "output":
            changes["threshold"] = None
            if isinstance(value, Softmax):
                changes["loss"] = "cross-entropy"
            elif self.loss == "cross-entropy" and not isinstance(value, Logistic):
                changes["loss"] = "squared"
        elif name == "loss":
            is_cross_entropy = value == "cross-entropy"
            if not isinstance(self.output, Logistic) and is_cross_entropy != isinstance(self.output, Softmax):
                changes |= {"output": Logistic(), "threshold": None}
        return self.change(**changes)

    @property
    def hidden_sizes(self) -> list[int]:
        return [getattr(self, name) for name in UNIT_SETTINGS[: self.depth]]

    def get_network_keywords(self, problem: Problem) -> dict[str, Any]:
        """Return the arguments of `Network`. A list of activations repeats its last in further layers."""
        hidden: Any = self.activation
        if isinstance(hidden, tuple):
            hidden = [*hidden, *hidden[-1:] * MAX_DEPTH][: self.depth] or hidden[0]
        output_count = len(problem.classes) or problem.train.targets.shape[1]
        if len(problem.classes) == 2 and not isinstance(self.output, Softmax):
            output_count = 1
        sizes = [problem.train.x.shape[1], *self.hidden_sizes, output_count]
        return {"sizes": sizes, "hidden": hidden, "output": self.output, "init": self.init, "seed": self.seed}

    def create_trial(self, problem: Problem) -> Trial:
        network = Network(**self.get_network_keywords(problem))
        return Trial(network, problem.train, test=problem.test, **self.get_training_keywords())

    def get_training_keywords(self) -> dict[str, Any]:
        """Return `rate`, `epochs`, and the other keywords of `train` that differ from its defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(TrainingConfig))
        changed = {field.name: value for field, value in values if value != field.default}
        return {"rate": self._create_schedule(), "epochs": self.epochs} | {
            name: value for name, value in changed.items() if name not in ("rate", "epochs")
        }

    def describe(self, baseline: "Settings") -> str:
        """Return the three main settings, and any that differ from `baseline`."""
        layers = "-".join(map(str, self.hidden_sizes)) or None
        shown = {"rate": self.rate, "units": layers, "activation": self.activation}
        for field in fields(self):
            value = getattr(self, field.name)
            if value != getattr(baseline, field.name) and field.name not in (*UNIT_SETTINGS, "depth"):
                shown[field.name] = value
        return describe_values(shown)

    def _create_schedule(self) -> Any:
        if self.schedule == "constant":
            return self.rate
        if self.schedule == "linear":
            return Linear(self.rate, float(f"{self.rate / LINEAR_DECAY:.3g}"), self.epochs)
        if isinstance(self.schedule, str):
            return SCHEDULES[self.schedule](self.rate)
        return replace(self.schedule, start=self.rate) if hasattr(self.schedule, "start") else self.schedule


def get_data_defaults(name: str, own_rows: Any = None) -> dict[str, Any]:
    """Return the settings that suit the bundled problem `name`, or else the user's rows."""
    defaults = {"output": Logistic(), "rate": 0.1, "loss": "squared"}
    if name in DEFAULT_EPOCHS:
        regression = {"output": Identity(), "rate": 0.03} if name == CURVE else {}
        return defaults | regression | {"epochs": DEFAULT_EPOCHS[name]}
    defaults["epochs"] = next((n for n in (2000, 1000, 500, 200, 100) if n * len(own_rows) <= 100_000), 20)
    if own_rows.labels is None:
        low, high = own_rows.targets.min(), own_rows.targets.max()
        if low < -1 or high > 1:
            defaults |= {"output": Identity(), "rate": 0.01}
        elif low < 0:
            defaults["output"] = Tanh()
    return defaults


def describe_values(values: Mapping[str, Any]) -> str:
    """Return settings in the words of their controls."""
    return ", ".join(
        f"{get_setting_label(name)} = {format_option(name, value)}" for name, value in values.items()
    )


def _is_schedule(value: object) -> TypeGuard[Any]:
    return callable(value) or isinstance(value, Adaptive)


def _resolve_component(setting: str, value: Any) -> Any:
    if isinstance(value, list | tuple) and setting == "activation":
        return tuple(_resolve_component(setting, item) for item in value)
    if not isinstance(value, str):
        return value
    registry = REGISTRIES[setting]
    return registry[_validate_name(setting, value.lower(), list(registry))]()


def _validate_name(setting: str, name: str, names: list[str]) -> str:
    if name not in names:
        message = _("{setting} must be one of {names}, not {name!r}.")
        raise ValueError(message.format(setting=setting, names=", ".join(names), name=name))
    return name
