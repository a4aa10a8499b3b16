"""The hyperparameters of training, declared once."""

from dataclasses import dataclass
from functools import cached_property

from bplab.components.closures import bind_variables
from bplab.components.losses import CrossEntropy, Loss
from bplab.components.optimizers import Optimizer
from bplab.components.registry import get_loss, get_optimizer
from bplab.components.schedules import MAX_EPOCHS, Adaptive, Rate
from bplab.datasets.dataset import Dataset
from bplab.engine.groups import Settings
from bplab.engine.trainer import estimate_seconds
from bplab.i18n import _
from bplab.network import Network
from bplab.utils.validation import MAX_SEED, validate_float, validate_fraction, validate_int


@dataclass(frozen=True)
class TrainingConfig:
    """The keywords of `train`, which describes them."""

    rate: Rate = 0.1
    epochs: int = 1000
    batch_size: int | None = 1
    loss: str | Loss = "squared"
    penalty: float = 0
    shuffle: bool = True
    seed: int = 0
    target_error: float | None = None
    test: Dataset | None = None
    threshold: float | None = None
    optimizer: Optimizer | None = None
    jit: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.rate, type) or not (callable(self.rate) or isinstance(self.rate, Adaptive)):
            validate_float("rate", self.rate, above=0)
        validate_int("epochs", self.epochs, 0, MAX_EPOCHS)
        validate_int("seed", self.seed, 0, MAX_SEED)
        validate_fraction("penalty", self.penalty)
        get_optimizer(self.optimizer)
        if self.batch_size is not None:
            validate_int("batch_size", self.batch_size, 1, 10**9)
        if self.target_error is not None and validate_float("target_error", self.target_error) < 0:
            message = _("An error is never negative: give a target_error above 0, got {value!r}.")
            raise ValueError(message.format(value=self.target_error))


@dataclass(frozen=True)
class Problem:
    network: Network
    data: Dataset


@dataclass(frozen=True)
class Trial(TrainingConfig, Problem):
    """The arguments of `train`, checked but not yet run."""

    def __post_init__(self) -> None:
        if not isinstance(self.network, Network):
            message = _("The first argument must be a bp.Network, got a {kind}.")
            raise ValueError(message.format(kind=type(self.network).__name__))
        super().__post_init__()
        vars(self)["rate"] = bind_variables(self.rate)  # `Run.at` calls a schedule again later
        self.network.decision_threshold(self.threshold)
        is_cross_entropy = isinstance(get_loss(self.loss, self.network.output), CrossEntropy)
        self._check_targets(self.data, must_be_reachable=True)
        if self.test is not None:
            self._check_targets(self.test, must_be_reachable=is_cross_entropy)

    def _check_targets(self, data: Dataset, must_be_reachable: bool) -> None:
        self.network.check_data(data)
        if data.labels is None and must_be_reachable:
            (low, high), smallest, largest = self.network.output.range, data.targets.min(), data.targets.max()
            if smallest < low or largest > high:
                message = _(
                    "A {output} output needs targets from {low:g} to {high:g}, "
                    "got {smallest:g} to {largest:g}: "
                    "use output=bp.Identity() with squared error, or rescale the targets."
                )
                details = {"output": self.network.output.label, "smallest": smallest, "largest": largest}
                raise ValueError(message.format(low=low, high=high, **details))

    def estimate_seconds(self, epochs: int) -> float:
        """Return a rough time for this many epochs."""
        return estimate_seconds(self.settings, len(self.network.parameters), epochs + 1)

    @cached_property
    def settings(self) -> Settings:
        """The part that trials must share for the engine to train them together."""
        return Settings(
            model=self.network.get_model(self.loss),
            optimizer=get_optimizer(self.optimizer),
            sample_count=len(self.data),
            test_count=0 if self.test is None else len(self.test),
            batch_size=min(int(self.batch_size or len(self.data)), len(self.data)),
            has_penalty=bool(self.penalty),
            shuffle=bool(self.shuffle),
            target_error=float(self.target_error or 0),
            threshold=self.network.decision_threshold(self.threshold),
            jit=bool(self.jit),
        )
