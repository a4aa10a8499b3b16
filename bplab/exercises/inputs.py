"""Random inputs for the checks: short decimals, and small layers of unequal sizes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class InputGenerator:
    """One draw of sizes and settings. Each `create_` method returns the arguments of one exercise."""

    rng: np.random.Generator
    d: int
    q: int
    l: int
    m: int
    a: float
    b: float
    eta: float
    kind: str = "logistic"
    loss: str = "squared"
    epochs: int = 3
    batch_size: int | None = None  # None: all m samples
    threshold_scale: float = 1
    has_flat_targets: bool = False
    has_equal_samples: bool = False

    @classmethod
    def draw(cls, rng: np.random.Generator, **settings: Any) -> "InputGenerator":
        """Draw four different sizes and the scalars. `settings` override any of them."""
        d, q, l, m = rng.permutation([2, 3, 4, 5]).tolist()
        a, b, eta = rng.uniform([1.2, 0.3, 0.5], [2, 0.8, 0.9]).round(2).tolist()
        return replace(cls(rng, d, q, l, m, a, b, eta), **settings)

    def create_slope_inputs(self) -> tuple:
        return self._draw_outputs(self.q), self.kind, self.a, self.b

    def create_forward_inputs(self) -> tuple:
        return self._draw_signed(self.d), *self._draw_layers(), self.a

    def create_error_inputs(self) -> tuple:
        if self.has_flat_targets:
            return self._draw_outputs(self.m, 1), self._draw_outputs(self.m)
        return self._draw_outputs(self.m, self.l), self._draw_targets(self.m, self.l)

    def create_output_term_inputs(self) -> tuple:
        return self._draw_outputs(self.l), self._draw_targets(self.l), self.a

    def create_hidden_term_inputs(self) -> tuple:
        w, g = self._draw_signed(self.q, self.l), self._draw_signed(self.l)
        return self._draw_outputs(self.q), w, g, self.a

    def create_step_inputs(self) -> tuple:
        return self._draw_signed(self.d), self._draw_targets(self.l), *self._draw_layers(), self.a, self.eta

    def create_gradient_inputs(self) -> tuple:
        return *self._draw_batch(), self.loss

    def create_schedule_inputs(self) -> tuple:
        return self.eta, self.d + 1, self.m + 2

    def create_training_inputs(self) -> tuple:
        rates = (self.rng.choice(range(10, 51), self.epochs, replace=False) / 100).tolist()
        return *self._draw_batch(), rates, self.batch_size or self.m

    def create_melon_inputs(self) -> tuple:
        """Return made-up melons, with ids sorted by label like the book's: training, test and new rows."""
        is_good = np.arange(20) < 10
        density, sugar = self._draw_uniform(0.3, 0.8, 20), self._draw_uniform(0.05, 0.4, 20) + is_good / 10
        table = np.column_stack([range(1, 21), density, sugar, is_good])
        train, test, new = np.split(self.rng.permutation(table), [7, 18])
        return train, test, new[:, :3]

    def _draw_layers(self) -> tuple:
        gamma, theta = (self._draw_signed(size) * self.threshold_scale for size in (self.q, self.l))
        return self._draw_signed(self.d, self.q), gamma, self._draw_signed(self.q, self.l), theta

    def _draw_batch(self) -> tuple:
        v, gamma, w, theta = self._draw_layers()
        X, Y = self._draw_signed(self.d, self.m), self._draw_targets(self.l, self.m)
        if self.has_equal_samples:
            X[:], Y[:] = X[:, :1], Y[:, :1]
        return X, Y, v.T.copy(), gamma[:, None], w.T.copy(), theta[:, None]

    def _draw_uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return self.rng.uniform(low, high, shape).round(2)

    def _draw_signed(self, *shape: int) -> np.ndarray:
        return self._draw_uniform(0.1, 1, *shape) * self.rng.choice([-1, 1], shape)

    def _draw_outputs(self, *shape: int) -> np.ndarray:
        return self._draw_uniform(0.1, 0.9, *shape)

    def _draw_targets(self, *shape: int) -> np.ndarray:
        return self.rng.integers(0, 2, shape).astype(float)
