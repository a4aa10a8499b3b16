"""The built-in components by name, for the command line, the widgets and model files."""

from collections.abc import Mapping
from typing import get_args

from bplab.components.activations import Activation, Identity, LeakyReLU, Logistic, ReLU, Softmax, Tanh
from bplab.components.initializers import Initializer
from bplab.components.losses import CrossEntropy, Loss, SquaredError
from bplab.components.optimizers import Adam, GradientDescent, Momentum, Optimizer
from bplab.components.schedules import Adaptive, Annealed, Linear
from bplab.i18n import _

ACTIVATIONS: dict[str, type] = {  # model files store these names
    "logistic": Logistic,
    "tanh": Tanh,
    "relu": ReLU,
    "leaky-relu": LeakyReLU,
    "identity": Identity,
    "softmax": Softmax,
}
LOSSES: dict[str, type] = {"squared": SquaredError, "cross-entropy": CrossEntropy}
OPTIMIZERS: dict[str, type] = {"plain": GradientDescent, "momentum": Momentum, "adam": Adam}
SCHEDULES: dict[str, type] = {"annealed": Annealed, "linear": Linear, "adaptive": Adaptive}
INITIALIZERS: dict[str, type] = {kind.__name__.lower(): kind for kind in get_args(Initializer)}
REGISTRIES = {"activation": ACTIVATIONS, "output": ACTIVATIONS, "optimizer": OPTIMIZERS, "init": INITIALIZERS}


def validate_component(name: str, value: object, base: type, builtins: Mapping[str, type]) -> None:
    """Raise unless `value` is a built-in component, or one made by calling `base`.

    A subclass is rejected, since training would ignore most of what it overrides.
    """
    if type(value) is base or type(value) in builtins.values():
        return
    choices = ", ".join(f"bp.{kind.__name__}()" for kind in builtins.values())
    message = _("{name} must be {choices} or a bp.{base}, and not a subclass: got {value!r}.")
    error_class = TypeError if isinstance(value, base) else ValueError
    raise error_class(message.format(name=name, choices=choices, base=base.__name__, value=value))


def get_loss(loss: str | Loss, output: Activation) -> Loss:
    """Return the loss with this name, or `loss` itself, if it suits the output activation."""
    if isinstance(loss, str) and loss in LOSSES:
        loss = LOSSES[loss]()
    if not isinstance(loss, Loss):
        message = _("loss must be 'squared' or 'cross-entropy', or a bp.Loss, got {loss!r}.")
        raise ValueError(message.format(loss=loss))
    validate_component("loss", loss, Loss, LOSSES)
    if isinstance(loss, CrossEntropy) and not isinstance(output, Logistic | Softmax):
        message = _(
            "Cross-entropy needs outputs from 0 to 1: "
            "use output=bp.Logistic(), bp.Softmax() or squared error."
        )
        raise ValueError(message)
    return loss


def get_optimizer(optimizer: Optimizer | None) -> Optimizer:
    """Return `optimizer`, or plain gradient descent for None."""
    optimizer = GradientDescent() if optimizer is None else optimizer
    validate_component("optimizer", optimizer, Optimizer, OPTIMIZERS)
    return optimizer
