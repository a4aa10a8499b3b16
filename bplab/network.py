"""A network as an immutable value: its layer sizes, activations, weights and thresholds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from bplab.components.activations import Activation, Logistic, Softmax, Tanh
from bplab.components.initializers import Initializer, Uniform, Zeros
from bplab.components.losses import Loss
from bplab.components.registry import ACTIVATIONS, INITIALIZERS, validate_component
from bplab.datasets.dataset import Dataset
from bplab.engine import evaluation
from bplab.engine.buffers import split_parameters
from bplab.i18n import _
from bplab.utils.validation import MAX_CELLS, MAX_SEED, validate_finite_array, validate_float, validate_int

MAX_LAYERS, MAX_UNITS, MAX_PARAMETERS = 50, 100_000, 2_000_000
DEFAULT_HIDDEN, DEFAULT_OUTPUT, DEFAULT_INITIALIZER = Tanh(), Logistic(), Uniform()


@dataclass(frozen=True, init=False, eq=False)
class Network:
    """Fully connected layers. A layer's net input is x @ W - θ: as in the book, a threshold is subtracted.

    Parameters
    ----------
    sizes : sequence of int
        The number of inputs, then the number of units in each layer.
    hidden : Activation, or a list with one for each hidden layer
    output : Activation
    init : Uniform, Normal, Integers, Zeros, Xavier or He
        How the initial weights and thresholds are drawn.
    seed : int
        Fixes that draw.
    """

    sizes: tuple[int, ...]
    hidden: Activation | tuple[Activation, ...]
    output: Activation
    parameters: np.ndarray  # in one read-only row: the first layer's weights, its thresholds, and so on

    def __init__(
        self,
        sizes: Sequence[int],
        hidden: Activation | Sequence[Activation] = DEFAULT_HIDDEN,
        output: Activation = DEFAULT_OUTPUT,
        init: Initializer = DEFAULT_INITIALIZER,
        seed: int = 0,
    ):
        sizes = validate_sizes(sizes)
        hidden = validate_activations(hidden, output, sizes)
        if not isinstance(init, Initializer):
            choices = ", ".join(f"bp.{kind.__name__}()" for kind in INITIALIZERS.values())
            message = _("init must be one of {choices}: or use Network.from_weights.")
            raise ValueError(message.format(choices=choices))
        rng = np.random.default_rng(validate_int("seed", seed, 0, MAX_SEED))
        layers = [init.draw(rng, d, q) for d, q in pairwise(sizes)]
        parameters = np.concatenate(layers, axis=None, dtype=float)
        parameters.flags.writeable = False
        vars(self).update(sizes=sizes, hidden=hidden, output=output, parameters=parameters)

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        thresholds: Sequence[ArrayLike],
        hidden: Activation | Sequence[Activation] = DEFAULT_HIDDEN,
        output: Activation = DEFAULT_OUTPUT,
    ) -> "Network":
        """Each layer has weights, (inputs, units), and thresholds, (units,) or one number for all."""
        matrices = [validate_finite_array(f"weights[{n}]", w) for n, w in enumerate(weights)]
        vectors = [validate_finite_array(f"thresholds[{n}]", theta) for n, theta in enumerate(thresholds)]
        if not matrices or len(matrices) != len(vectors) or any(w.ndim != 2 for w in matrices):
            message = _("Give each layer one weight matrix, (inputs, units), and one array of thresholds.")
            raise ValueError(message)
        sizes = [len(matrices[0]), *(w.shape[1] for w in matrices)]
        parts = []
        for n, (w, theta) in enumerate(zip(matrices, vectors, strict=True)):
            if len(w) != sizes[n] or theta.shape not in [(), w.shape[1:]]:
                message = _("Layer {n} has {d} inputs, weights {w}, thresholds {theta}: is it transposed?")
                raise ValueError(message.format(n=n, d=sizes[n], w=w.shape, theta=theta.shape))
            parts += [w, np.broadcast_to(theta, w.shape[1:])]
        return cls(sizes, hidden, output, Zeros()).with_parameters(np.concatenate(parts, axis=None))

    def with_parameters(self, parameters: ArrayLike) -> "Network":
        """Return a network like this one, with a copy of these values as its `parameters`."""
        values = np.array(parameters, float).reshape(self.parameters.shape)
        values.flags.writeable = False
        network = object.__new__(Network)
        vars(network).update(vars(self), parameters=values)
        return network

    @property
    def weights(self) -> list[np.ndarray]:
        """An array for each layer, (inputs, units)."""
        return [layer.w for layer in split_parameters(self.parameters, self.sizes)]

    @property
    def thresholds(self) -> list[np.ndarray]:
        """An array for each layer, (units,)."""
        return [layer.theta for layer in split_parameters(self.parameters, self.sizes)]

    @property
    def activations(self) -> tuple[Activation, ...]:
        """Each layer's activation, the output's last."""
        hidden = self.hidden if isinstance(self.hidden, tuple) else (self.hidden,) * (len(self.sizes) - 2)
        return *hidden, self.output

    def layer_outputs(self, x: ArrayLike) -> list[np.ndarray]:
        """Return the inputs, each hidden layer's outputs, and the network's outputs: each (m, units)."""
        rows = self._validate_inputs(x)
        fields = [(index, "b") for index in range(len(self.sizes) - 1)]
        return [rows, *evaluation.compute_unit_values(self, rows, fields)]

    def forward(self, x: ArrayLike) -> np.ndarray:
        """Return the outputs, (m, l)."""
        return evaluation.compute_unit_values(self, self._validate_inputs(x), [(-1, "b")])[0]

    def predict(self, x: ArrayLike, threshold: float | None = None) -> np.ndarray:
        """Return the classes, (m,). One output says 1 above the threshold; of several, the largest wins."""
        threshold = self.decision_threshold(threshold)
        y_hat = self.forward(x)
        return (y_hat[:, 0] > threshold).astype(np.int64) if self.sizes[-1] == 1 else y_hat.argmax(axis=1)

    def accuracy(self, data: Dataset, threshold: float | None = None) -> float:
        """Return the share of the samples that get their own class."""
        self.check_data(data)
        if data.labels is None:
            raise ValueError(_("Accuracy needs classes, and these samples have targets: give them labels."))
        return float(np.mean(self.predict(data.x, threshold) == data.labels))

    def error(self, data: Dataset, loss: str | Loss = "squared") -> float:
        """Return E of formula 5.16: the mean of E_k over the samples."""
        return evaluation.compute_error(self, data, loss)

    def targets(self, data: Dataset) -> np.ndarray:
        """Return the outputs, (m, l), that training aims at."""
        self.check_data(data)
        return self.encode_targets(data)

    def encode_targets(self, data: Dataset) -> np.ndarray:
        """Return `targets` for samples that have passed `check_data`."""
        if data.labels is None:
            return data.targets
        l = self.sizes[-1]
        no, yes = self.output.targets
        return np.where(data.labels[:, None] == (np.arange(l) if l > 1 else 1), yes, no)

    def check_data(self, data: Dataset) -> None:
        """Raise a ValueError unless the network fits these samples."""
        if not isinstance(data, Dataset):
            message = _("Expected a bp.Dataset, got a {kind}: bp.Encoder converts a Table.")
            raise ValueError(message.format(kind=type(data).__name__))
        d, l = self.sizes[0], self.sizes[-1]
        if data.x.shape[1] != d:
            message = _("The data has {count} inputs, not {size}: make that the first size.")
            raise ValueError(message.format(count=data.x.shape[1], size=d))
        if data.labels is None and (count := data.targets.shape[1]) != l:
            message = _("The data has {count} targets, for {size} output(s): make {count} the last size.")
            raise ValueError(message.format(count=count, size=l))
        if data.labels is not None and (count := int(data.labels.max()) + 1) > max(l, 2):
            message = _(
                "The data has {count} classes, counted from 0, for {size} output(s): "
                "make {count} the last size."
            )
            raise ValueError(message.format(count=count, size=l))
        if len(data) * l > MAX_CELLS:
            message = _("Rows times outputs is past the limit of {limit:,}: use fewer rows.")
            raise ValueError(message.format(limit=MAX_CELLS))

    def decision_threshold(self, threshold: float | None) -> float:
        """Return `threshold` if it can split this network's outputs, or the default for None."""
        if threshold is None:
            return self.output.midpoint if self.sizes[-1] == 1 else -np.inf
        if self.sizes[-1] > 1:
            raise ValueError(_("With several outputs the largest wins: leave the threshold out."))
        low, high = self.output.range
        if not low < validate_float("threshold", threshold) < high:
            message = _(
                "Threshold {threshold:g} gives every point one class, as a {output} output lies "
                "between {low:g} and {high:g}: try {midpoint:g}."
            )
            details = {"output": self.output.label, "midpoint": self.output.midpoint}
            raise ValueError(message.format(threshold=threshold, low=low, high=high, **details))
        return float(threshold)

    def _validate_inputs(self, x: ArrayLike) -> np.ndarray:
        rows = np.atleast_2d(validate_finite_array("x", x))
        if rows.shape[1:] != self.sizes[:1]:
            message = _("x has shape {shape}: give it a row of {size} for each sample.")
            raise ValueError(message.format(shape=rows.shape, size=self.sizes[0]))
        return rows

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        return self.sizes, self.activations, (self.parameters + 0.0).tobytes()  # -0.0 + 0.0 is 0.0

    def __repr__(self) -> str:
        labels = [f.label for f in self.activations[:-1]]
        hidden = f"{' / '.join(labels if len(set(labels)) > 1 else labels[:1])} hidden; " if labels else ""
        shape = "-".join(map(str, self.sizes))
        count = len(self.parameters)
        return f"<Network {shape}: {hidden}{self.output.label} output; {count:,} weights and thresholds>"


def validate_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    given = list(sizes) if isinstance(sizes, Iterable) else []
    if not 2 <= len(given) <= MAX_LAYERS:
        message = _("sizes must list 2 to {limit} layers, inputs first, such as [2, 20, 1].")
        raise ValueError(message.format(limit=MAX_LAYERS))
    result = tuple(validate_int(f"sizes[{n}]", size, 1, MAX_UNITS) for n, size in enumerate(given))
    if (count := sum((d + 1) * q for d, q in pairwise(result))) > MAX_PARAMETERS:
        message = _("{count:,} weights is past the limit of {limit:,}: use fewer units.")
        raise ValueError(message.format(count=count, limit=MAX_PARAMETERS))
    return result


def validate_activations(
    hidden: Activation | Sequence[Activation], output: Activation, sizes: tuple[int, ...]
) -> Activation | tuple[Activation, ...]:
    """Return `hidden`, as a tuple if it is a list."""
    layers = tuple(hidden) if isinstance(hidden, list | tuple) else None
    if layers is not None and len(layers) != len(sizes) - 2:
        message = _("hidden lists {actual} activation(s) for {expected} hidden layer(s): give one for each.")
        raise ValueError(message.format(actual=len(layers), expected=len(sizes) - 2))
    for activation in [hidden] if layers is None else layers:
        validate_component("hidden", activation, Activation, ACTIVATIONS)
        if isinstance(activation, Softmax):
            raise ValueError(_("Softmax is for the output layer only: pass it as output=."))
    validate_component("output", output, Activation, ACTIVATIONS)
    if isinstance(output, Softmax) and sizes[-1] == 1:
        message = _("Softmax of one unit is always 1: give each class an output, or use bp.Logistic().")
        raise ValueError(message)
    return hidden if layers is None else layers  # type: ignore[return-value]
