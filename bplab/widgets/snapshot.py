"""What a frame shows: samples, and the measurements of one network on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import bplab as bp
from bplab.i18n import _
from bplab.notation import format_subscript

MAX_SATURATION_SAMPLES = 5000


@dataclass(frozen=True, eq=False)
class EncodedData:
    """Samples as the network sees them and, if they have one or two numeric inputs, in raw coordinates."""

    parts: Sequence[bp.Dataset]  # the training samples, then any test samples
    raw_parts: Sequence[bp.Dataset]
    input_names: Sequence[str]
    classes: Sequence[str]  # empty for explicit targets
    encoder: bp.Encoder | None = None
    fixed_bounds: Any = None  # so that the axes stay put while the user draws

    @property
    def train(self) -> bp.Dataset:
        return self.parts[0]


def name_samples(parts: Sequence[bp.Dataset], min_class_count: int = 2) -> EncodedData:
    """Return unencoded samples, with default names for their inputs and classes."""
    names = [f"x{format_subscript(index)}" for index in range(parts[0].x.shape[1])]
    counts = [max(min_class_count, 2, part.labels.max() + 1) for part in parts if part.labels is not None]
    classes = [_("class {label}").format(label=label) for label in range(max(counts, default=0))]
    return EncodedData(parts, parts if len(names) <= 2 else [], names, classes)


@dataclass(frozen=True, eq=False)
class EpochSnapshot:
    """`net` is the network of `run` at `epoch`, unless the user has edited it or trained it with `step=`."""

    data: EncodedData
    net: bp.Network
    run: bp.Run
    epoch: int
    error_curve: np.ndarray  # epochs beside the training error, (rows, 2)

    @cached_property
    def errors(self) -> list[float]:
        """E on the training samples, then on any test samples."""
        return [self.net.error(part, self.run.trial.loss) for part in self.data.parts]

    @cached_property
    def accuracies(self) -> list[float]:
        parts = self.data.parts if self.data.classes else []
        return [self.net.accuracy(part, self.run.trial.threshold) for part in parts]

    @cached_property
    def gradient_norms(self) -> list[float]:
        return bp.verify.gradients(self.net, self.data.train, self.run.trial.loss).norms

    @cached_property
    def saturation(self) -> list[np.ndarray]:
        """For each unit after the inputs, by layer: the fraction of the training samples that saturate it."""
        rows = np.random.default_rng(0).permutation(len(self.data.train))[:MAX_SATURATION_SAMPLES]
        net_inputs = bp.verify.trace(self.net, self.data.train[rows], self.run.trial.loss).net_inputs
        return [f.find_saturated(z).mean(0) for f, z in zip(self.net.activations, net_inputs, strict=True)]

    @property
    def hidden_saturation(self) -> float:
        return float(np.concatenate(self.saturation[:-1]).mean()) if len(self.saturation) > 1 else 0.0
