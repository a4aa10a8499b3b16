"""Random inputs for the checks: short decimals, and small layers of unequal sizes."""

from typing import Any

import numpy as np


def draw_inputs(rng: np.random.Generator, name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the sizes, and a value for each parameter of exercise `name`. `settings` override any."""

    def draw_signed(*shape: int) -> np.ndarray:
        return rng.uniform(0.1, 1, shape).round(2) * rng.choice([-1, 1], shape)

    def draw_outputs(*shape: int) -> np.ndarray:
        return rng.uniform(0.1, 0.9, shape).round(2)

    values = dict(zip("dqlm", rng.permutation([2, 3, 4, 5]).tolist(), strict=True)) | settings
    d, q, l, m = (values[size] for size in "dqlm")
    a, b, eta = rng.uniform([1.2, 0.3, 0.5], [2, 0.8, 0.9]).round(2).tolist()
    gamma, theta = (draw_signed(size) * settings.get("threshold_scale", 1) for size in (q, l))
    X, Y = draw_signed(d, m), rng.integers(0, 2, (l, m)).astype(float)
    if settings.get("has_equal_samples"):
        X[:], Y[:] = X[:, :1], Y[:, :1]
    rates = (rng.choice(range(10, 51), settings.get("epochs", 3), replace=False) / 100).tolist()
    v, w = draw_signed(d, q), draw_signed(q, l)
    values |= {"x": X[:, 0], "y": Y[:, 0], "v": v, "gamma": gamma, "w": w, "theta": theta, "a": a, "eta": eta}
    values |= {"b": draw_outputs(q), "y_hat": draw_outputs(l), "g": draw_signed(l)}
    values |= {"X": X, "Y": Y, "W1": v.T, "b1": gamma[:, None], "W2": w.T, "b2": theta[:, None]}
    values |= {"start": eta, "halfway": d + 1, "epochs": m + 2, "rates": rates, "batch_size": m}
    if name == "slope":
        values |= {"A": draw_outputs(q), "b": b}
    elif name == "mean_error":
        values |= {"y_hat": draw_outputs(m, l), "y": draw_outputs(m) if settings.get("is_flat") else Y.T}
    return values | settings
