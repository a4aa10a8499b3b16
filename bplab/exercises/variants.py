"""What a student's id decides: a random seed, and the hidden activation of exercises 5, 7 and 10(a)."""

import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from types import FunctionType

import numpy as np

from bplab.i18n import _

TEACHER_ID = "solutions"  # gets plain tanh, which no student's id does


@dataclass(frozen=True)
class Sigmoid:
    """An S-shaped function of u, and its derivative, as code and as LaTeX."""

    function: Callable[[np.ndarray], np.ndarray]
    derivative: Callable[[np.ndarray], np.ndarray]
    latex: str
    derivative_latex: str


TANH = Sigmoid(np.tanh, lambda u: 1 - np.tanh(u) ** 2, r"\tanh(U)", r"\big(1 - \tanh^2(U)\big)")
SIGMOIDS = [
    TANH,
    Sigmoid(np.arctan, lambda u: 1 / (1 + u**2), r"\arctan(U)", r"\frac{1}{1 + (U)^2}"),
    Sigmoid(
        lambda u: u / np.sqrt(1 + u**2),
        lambda u: (1 + u**2) ** -1.5,
        r"\frac{U}{\sqrt{1 + (U)^2}}",
        r"\big(1 + (U)^2\big)^{-3/2}",
    ),
    Sigmoid(
        lambda u: u / (1 + abs(u)),
        lambda u: (1 + abs(u)) ** -2,
        r"\frac{U}{1 + |U|}",
        r"\frac{1}{(1 + |U|)^2}",
    ),
]


@dataclass(frozen=True)
class HiddenActivation:
    """The function f(z) = height * sigmoid(steepness * z). A notebook displays it as a formula."""

    sigmoid: Sigmoid
    height: float
    steepness: float

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return self.height * self.sigmoid.function(self.steepness * z)

    def compute_derivative(self, z: np.ndarray) -> np.ndarray:
        return self.height * self.steepness * self.sigmoid.derivative(self.steepness * z)

    def format_latex(self, derivative: bool = False) -> str:
        factor = self.height * self.steepness if derivative else self.height
        formula = self.sigmoid.derivative_latex if derivative else self.sigmoid.latex
        formula = formula.replace("U", "z" if self.steepness == 1 else f"{self.steepness:g} z")
        formula = formula if factor == 1 else rf"{factor:g} \cdot {formula}"
        return f"f'(z) = {formula}" if derivative else f"f(z) = {formula}"

    def __repr__(self) -> str:
        return self.format_latex()

    def _repr_latex_(self) -> str:
        return f"$${self.format_latex()}$$"


COMMON_ACTIVATION = HiddenActivation(TANH, 1, 1)  # of a format-1 handout
# Answered handouts depend on this list and its order.
ACTIVATIONS = [HiddenActivation(*values) for values in product(SIGMOIDS, [0.8, 1.2, 1.5], [1.2, 1.5, 2])]


def normalize_id(student_id: object) -> str:
    """Return the id as text, without the spaces and full-width digits that an input method adds."""
    return "".join(unicodedata.normalize("NFKC", str(student_id)).split())


def seed_of(student_id: str | int) -> int:
    """Return the random seed that belongs to this student."""
    if not normalize_id(student_id):
        raise ValueError(_("student_id is empty: fill it in at the top of the notebook, and run that cell."))
    return zlib.crc32(normalize_id(student_id).encode())


def get_activation(student_id: str | int) -> HiddenActivation:
    """Return this student's hidden activation."""
    if normalize_id(student_id) == TEACHER_ID:
        return COMMON_ACTIVATION
    return ACTIVATIONS[seed_of(student_id) % len(ACTIVATIONS)]


def bind_activation(namespace: dict, activation: HiddenActivation) -> dict:
    """Return a copy of a namespace of solutions, whose `hidden` and `hidden_slope` are `activation`'s."""
    bound = dict(namespace)
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is namespace:
            bound[name] = FunctionType(value.__code__, bound, name, value.__defaults__, value.__closure__)
            bound[name].__kwdefaults__ = value.__kwdefaults__
    bound["__name__"] = "bplab.stand_ins"  # an answer may call these, unlike those of `reference` itself
    bound.update(hidden=activation, hidden_slope=activation.compute_derivative)
    return bound
