"""A run that trains in short chunks, so that it can be shown or abandoned on the way; and its script."""

import warnings
from functools import cached_property
from time import perf_counter

import numpy as np

import bplab as bp
from bplab.components.registry import ACTIVATIONS, INITIALIZERS, OPTIMIZERS, SCHEDULES
from bplab.training import DivergenceWarning
from bplab.widgets.explorer.comparison import StepComparison
from bplab.widgets.explorer.data import DataSource, encode_source, find_variable_name
from bplab.widgets.explorer.settings import ExplorerConfig
from bplab.widgets.snapshot import EpochSnapshot

CHUNK_SECONDS = 0.03


class RunState:
    """Creating it trains nothing, and raises a ValueError if `config` does not suit the data."""

    def __init__(self, config: ExplorerConfig, source: DataSource):
        self.config, self.source = config, source
        self.data = encode_source(source, config.scale)
        self._net = bp.Network(**config.get_network_keywords(self.data))
        self._keywords: dict = config.get_training_keywords() | {"test": [*self.data.parts, None][1]}
        seconds = bp.Trial(self._net, self.data.train, **self._keywords).estimate_seconds(100) / 100
        self._keywords["epochs"] = min(max(1, int(CHUNK_SECONDS / seconds)), config.epochs)  # of a chunk
        self.comparison: StepComparison | None = None
        self.advice = ""  # until the search for it ends
        self.advised_config: ExplorerConfig | None = None

    @cached_property
    def run(self) -> bp.Run:
        """The run so far. The first access trains the first chunk. The view reports a divergence."""
        warnings.filterwarnings("ignore", category=DivergenceWarning, module="bplab.widgets")
        return bp.train(self._net, self.data.train, **self._keywords)

    @property
    def is_finished(self) -> bool:
        return self.run.epochs >= self.config.epochs or self.run.stop_reason != "epochs"

    def train_for(self, seconds: float = np.inf) -> "RunState":
        """Train for about this many seconds, or to the end."""
        deadline = perf_counter() + seconds
        while not self.is_finished and perf_counter() < deadline:
            self.run = self.run.more(min(self._keywords["epochs"], self.config.epochs - self.run.epochs))
        return self

    def get_snapshot(self, epoch: int | None = None) -> EpochSnapshot:
        """Return the run at `epoch`, or at its last epoch so far."""
        epoch = self.run.epochs if epoch is None else min(epoch, self.run.epochs)
        return EpochSnapshot(self.data, self.run.at(epoch), self.run, epoch, self.run.get_curve("error"))

    def create_script(self, epoch: int) -> str:
        """Return the lines of bplab that repeat the run up to `epoch`, or up to its divergence."""
        network, training = self.config.get_network_keywords(self.data), self.config.get_training_keywords()
        if self.run.stop_reason != "diverged" or epoch < self.run.epochs:
            training["epochs"] = epoch
        parts = ["train", "test"][: len(self.data.parts)]
        test = "test=test_set, " if "test" in parts else ""
        lines = [
            f"encoder = bp.Encoder.fit(train_rows, scale={self.config.scale!r})",
            *(f"{part}_set = encoder.transform({part}_rows)" for part in parts),
            f"net = bp.Network({network.pop('sizes')}, {_format_keywords(network)})",
            f"run = bp.train(net, train_set, {test}{_format_keywords(training)})",
        ]
        return "\n".join(["import bplab as bp", self.source.code, *lines, "print(run)"])


def _format_keywords(keywords: dict[str, object]) -> str:
    return ", ".join(f"{name}={_format_argument(name, value)}" for name, value in keywords.items())


def _format_argument(keyword: str, value: object) -> str:
    """Return a literal, a built-in component's constructor call, or the name of the user's own object."""
    if isinstance(value, list):
        return f"[{', '.join(_format_argument(keyword, item) for item in value)}]"
    if isinstance(value, int | float | str | None):
        return repr(value)
    is_builtin = type(value) in (ACTIVATIONS | INITIALIZERS | OPTIMIZERS | SCHEDULES).values()
    return f"bp.{value!r}" if is_builtin else find_variable_name(value, f"my_{keyword}")
