"""The two-class problems in the plane that the lab generates."""

import numpy as np

from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.utils.validation import MAX_SEED, validate_float, validate_int


def xor() -> Dataset:
    """The four corners of the unit square: class 1 where the two inputs differ."""
    return Dataset([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def double_moon(m: int = 1000, distance: float = -4, seed: int = 0, *, noise: float = 0) -> Dataset:
    """Haykin's two half rings, of radius 10 and width 6.

    Class 0 is the upper one, centred on (0, 0). Class 1 is the lower one, centred on (10, -distance), so
    a negative distance makes them interlock. `noise` is the standard deviation of added Gaussian noise.
    """
    rng, labels = _create_rng_and_labels(m, seed)
    radius, angle = rng.uniform(7, 13, m), rng.uniform(0, np.pi, m)
    center = np.outer(labels, [10, -validate_float("distance", distance)])
    return _create_polar_dataset(center, radius, np.where(labels, -angle, angle), labels, noise, rng)


def circles(m: int = 400, seed: int = 0, *, noise: float = 0) -> Dataset:
    """A disc of radius 1 (class 1) inside a ring from radius 1.4 to 2 (class 0)."""
    rng, labels = _create_rng_and_labels(m, seed)
    radius = np.where(labels, np.sqrt(rng.uniform(0, 1, m)), rng.uniform(1.4, 2, m))
    return _create_polar_dataset(0, radius, rng.uniform(0, 2 * np.pi, m), labels, noise, rng)


def spirals(m: int = 400, seed: int = 0, *, noise: float = 0) -> Dataset:
    """Two arms, one a class, that wind one and a half times round the origin out to radius 2."""
    rng, labels = _create_rng_and_labels(m, seed)
    progress = np.sqrt(rng.uniform(0.01, 1, m))
    return _create_polar_dataset(0, 2 * progress, np.pi * (3 * progress + labels), labels, noise, rng)


def _create_rng_and_labels(m: int, seed: int) -> tuple[np.random.Generator, np.ndarray]:
    labels = np.arange(validate_int("m", m, 2, 10_000_000)) % 2
    return np.random.default_rng(validate_int("seed", seed, 0, MAX_SEED)), labels


def _create_polar_dataset(
    center: np.ndarray | float,
    radius: np.ndarray,
    angle: np.ndarray,
    labels: np.ndarray,
    noise: float,
    rng: np.random.Generator,
) -> Dataset:
    if validate_float("noise", noise) < 0:
        raise ValueError(
            _("noise is a standard deviation and must be at least 0, got {noise!r}.").format(noise=noise)
        )
    x = center + np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    # Processors disagree on the last digit of a sine, and a chaotic run would magnify that: round it off.
    return Dataset((x + rng.normal(0, noise, x.shape)).round(6), labels)
