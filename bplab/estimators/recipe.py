"""From a table and the user's settings to a Trial, with defaults for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from bplab.components.activations import Activation, Identity, Logistic, ReLU, Softmax
from bplab.components.initializers import Initializer, Uniform, Xavier
from bplab.components.optimizers import Adam, Momentum
from bplab.components.schedules import MAX_EPOCHS, Annealed, Linear
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.tables.cells import format_list
from bplab.tables.table import MAX_CLASSES, Table
from bplab.training import TrainingConfig, Trial
from bplab.utils.validation import validate_int

MIN_SELECTION_ROWS = {"classification": 51, "regression": 16}  # fewer rows leave too few to validate on
STOPPING_KEYWORDS = {"epochs", "penalty", "target_error"}
UPDATE_KEYWORDS = {"rate", "batch_size", "loss", "optimizer"}
MAX_SMALL_TABLE_ROWS = 2_500
# The penalties to try, times the row count: more rows need a smaller penalty.
SCALED_PENALTIES = (0.005, 0.2, 1, 3)

# A larger table trains with Adam on mini-batches, on a budget of samples instead of epochs.
BATCH_SIZE = 64
BATCH_SAMPLE_COUNT = 300_000
MIN_BATCH_EPOCHS = 6
BATCH_SCALED_PENALTIES = (1, 30)
MAX_BATCH_SELECTION_ROWS = BATCH_SAMPLE_COUNT // MIN_BATCH_EPOCHS  # so few epochs leave no time to overfit


class Defaults(NamedTuple):
    units: int
    activation: Activation
    output: Activation
    init: Initializer
    loss: str
    rate: float
    epochs: int  # with selection, the most that are tried
    is_annealed: bool


@dataclass(frozen=True)
class Recipe:
    """The settings of `Classifier.fit`. None, and a keyword absent from `training`, stand for the default."""

    units: int | Sequence[int] | None = None
    activation: Activation | Sequence[Activation] | None = None
    output: Activation | None = None
    init: Initializer | None = None
    words: str = "one-hot"
    scale: str | None = "standard"
    training: dict[str, Any] = field(default_factory=dict)  # keywords of TrainingConfig

    def __post_init__(self) -> None:
        if unknown := self.training.keys() - {keyword.name for keyword in fields(TrainingConfig)}:
            message = _("Unknown setting {names}: see help(bp.Classifier.fit) for units and the others.")
            raise ValueError(message.format(names=format_list(unknown)))

    @classmethod
    def from_keywords(cls, settings: dict[str, Any]) -> "Recipe":
        training = dict(settings)
        own_names = [own.name for own in fields(cls)[:-1] if own.name in settings]
        return cls(**{name: training.pop(name) for name in own_names}, training=training)

    @property
    def explicit_training(self) -> dict[str, Any]:
        """The keywords of `training` that differ from those of standard BP: None, or 1 for batch_size."""
        return {
            name: value
            for name, value in self.training.items()
            if (value != 1 if name == "batch_size" else value is not None)
        }

    def list_penalties(self, table: Table, row_count: int) -> list[float]:
        """Return the penalties to compare on `row_count` rows of `table`, or none without selection."""
        scaled_penalties: Sequence[float] = ()
        if self._uses_batches(table):
            scaled_penalties = BATCH_SCALED_PENALTIES if len(table) < MAX_BATCH_SELECTION_ROWS else ()
        elif self._is_stopping_automatic(table):
            scaled_penalties = SCALED_PENALTIES[1::2] if row_count >= 10_000 else SCALED_PENALTIES
        return [_round_to_one_digit(scaled / max(row_count, 300)) for scaled in scaled_penalties]

    def create_trial(self, data: Dataset, table: Table) -> Trial:
        """Return the trial that trains on `data`, which encodes `table` or a part of it."""
        explicit, defaults = self.explicit_training, self._choose_defaults(data, table)
        output = self.output or defaults.output
        is_softmax = isinstance(output, Softmax)
        output_count = len(table.classes) if len(table.classes) > 2 or is_softmax else 1
        hidden_sizes = np.ravel(defaults.units if self.units is None else self.units).tolist()
        sizes = [data.x.shape[1], *([] if hidden_sizes == [0] else hidden_sizes), max(1, output_count)]
        activation, init = self.activation or defaults.activation, self.init or defaults.init
        rate = defaults.rate * _get_rate_factor(explicit.get("optimizer"))
        training: dict[str, Any] = {
            "rate": Annealed(rate, max(1, defaults.epochs // 12)) if defaults.is_annealed else rate,
            "epochs": defaults.epochs,
            "loss": "cross-entropy" if is_softmax else defaults.loss,
        }
        if self._uses_batches(table):
            training |= _get_batch_defaults(data, table)
        network = Network(sizes, activation, output, init, explicit.get("seed", 0))
        return Trial(network, data, **(training | explicit))

    @property
    def _is_customized(self) -> bool:
        return any([self.activation, self.output, self.init, UPDATE_KEYWORDS & set(self.explicit_training)])

    def _is_stopping_automatic(self, table: Table) -> bool:
        is_given = STOPPING_KEYWORDS & set(self.explicit_training)
        return len(table) >= MIN_SELECTION_ROWS[table.task] and not is_given

    def _uses_batches(self, table: Table) -> bool:
        is_default = not self._is_customized and "batch_size" not in self.training
        return len(table) > MAX_SMALL_TABLE_ROWS and is_default and self._is_stopping_automatic(table)

    def _choose_defaults(self, data: Dataset, table: Table) -> Defaults:
        """Return the tuned defaults, unless the user sets a part of them: they work only as a whole."""
        textbook = _get_textbook_defaults(data, table)
        if table.task == "regression":  # the textbook's rate is too large for a linear output
            tuned = _get_tuned_defaults(data, table)
            epochs = self.explicit_training.get(
                "epochs", textbook.epochs if self._is_customized else tuned.epochs
            )
            return tuned._replace(epochs=validate_int("epochs", epochs, 0, MAX_EPOCHS))
        is_tuned = self._is_stopping_automatic(table) and not self._is_customized
        return _get_tuned_defaults(data, table) if is_tuned else textbook


def _get_textbook_defaults(data: Dataset, table: Table) -> Defaults:
    """Return the book's network and standard BP, for about a million steps."""
    epochs = int(np.clip(1_000_000 / len(table) / max(1, data.x.shape[1] / 100), 5, 1000))
    units = max(8, 2 * len(table.classes))
    return Defaults(units, Logistic(), Logistic(), Uniform(-0.5, 0.5), "squared", 0.1, epochs, False)


def _get_tuned_defaults(data: Dataset, table: Table) -> Defaults:
    """Return the settings that benchmarks/accuracy.py measures."""
    row_count, input_count = len(table), data.x.shape[1]
    units = 32 if row_count <= MAX_SMALL_TABLE_ROWS else 64
    epochs = min(max(100, 20_000 / row_count), 4000 / np.sqrt(row_count)) / np.sqrt(max(1, input_count / 40))
    # A step changes a net input by the rate times the squared length of x, so long inputs need a lower rate.
    squared_length = np.einsum("ij,ij", data.x, data.x) / len(data) + 1
    if table.task == "regression":
        output: Activation = Identity()
        loss, rate = "squared", min(0.03, 0.5 / squared_length)
    else:
        output = Softmax() if len(table.classes) > 2 else Logistic()
        loss, rate = "cross-entropy", min(0.05, 3 / squared_length)
    return Defaults(
        units, ReLU(), output, Xavier(), loss, _round_to_one_digit(rate), max(10, int(epochs)), True
    )


def _get_batch_defaults(data: Dataset, table: Table) -> dict[str, Any]:
    """Return the keywords of TrainingConfig that replace the tuned ones on a large table."""
    epochs = max(MIN_BATCH_EPOCHS, round(BATCH_SAMPLE_COUNT / len(table)))
    # Adam moves each weight by about the rate, and so a net input by up to the rate times the sum of |x|.
    rate = _round_to_one_digit(min(0.02, 0.5 / (np.abs(data.x).sum() / len(data) + 1)))
    return {
        "optimizer": Adam(),
        "batch_size": BATCH_SIZE,
        "epochs": epochs,
        "rate": Linear(rate, _round_to_one_digit(rate / 40), epochs),
        "penalty": _round_to_one_digit(BATCH_SCALED_PENALTIES[0] / len(data)),
    }


def _round_to_one_digit(value: float) -> float:
    return float(f"{value:.1g}")


def _get_rate_factor(optimizer: object) -> float:
    """Return the factor on the default rate that keeps an optimizer's steps about as long as plain BP's."""
    if isinstance(optimizer, Momentum):
        return 1 - optimizer.beta
    return 0.1 if isinstance(optimizer, Adam) else 1


def check_labels(table: Table) -> None:
    """Raise ValueError if `table` has nothing to learn, or too many classes."""
    if table.labels.nunique() < 2:
        message = _("Every row has the label {label}: add rows with another label.")
        raise ValueError(message.format(label=table.labels.iloc[0]))
    if (
        table.labels.dtype.kind == "f"
        and (table.labels % 1).any()
        and len(table.classes) > max(10, len(table) / 2)
    ):
        message = _(
            "{name} holds measurements, which rarely repeat and so cannot be classes: use bp.Regressor."
        )
        raise ValueError(message.format(name=table.labels.name))
    if len(table.classes) > MAX_CLASSES:
        message = _(
            "{name} has {count:,} classes, above the limit of {limit}: for a measurement, use bp.Regressor."
        )
        raise ValueError(message.format(name=table.labels.name, count=len(table.classes), limit=MAX_CLASSES))
