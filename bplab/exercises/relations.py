"""How a wrong output relates to the right one: by a sign, a factor, a transpose or its position."""

import numpy as np

from bplab.exercises.comparison import Sample, is_close
from bplab.exercises.registry import Exercise
from bplab.i18n import _


def describe_relation(exercise: Exercise, samples: list[Sample], index: int) -> str | None:
    """Return a clause, with the placeholder {output}, that is true of output `index` in all of `samples`."""
    if len(samples) < 2 or any(sample.actual[index] is None for sample in samples):
        return None
    pairs = [(np.asarray(sample.actual[index]), sample.expected[index]) for sample in samples]
    if all(is_close(actual.T, expected) for actual, expected in pairs):
        return _("{output} came out transposed")
    for other, name in enumerate(exercise.output_names):
        if all(is_close(sample.actual[index], sample.expected[other]) for sample in samples):
            return _("{output} holds the right value of {other}").format(output="{output}", other=name)
    if any(actual.shape != expected.shape for actual, expected in pairs):
        return None
    if not all(np.isfinite(actual).all() for actual, _expected in pairs):
        return _("{output} came out as NaN or infinity")
    quantities = [dict(zip(exercise.parameter_names, s.inputs, strict=True)) | s.sizes for s in samples]
    if (name := exercise.output_names[index]) in exercise.parameter_names:  # an updated parameter
        changes = [np.array(pair) - values[name] for pair, values in zip(pairs, quantities, strict=True)]
        factor = _find_factor(changes, quantities)
        messages = {"0": _("{output} came back unchanged"), "−1": _("{output} moved in the wrong direction")}
        message = _("{output} changed by {factor} times the right amount")
    else:
        factor = _find_factor(pairs, quantities)
        messages = {"0": _("{output} came out as 0"), "−1": _("{output} came out with the opposite sign")}
        message = _("{output} came out {factor} times the right value")
    return factor and messages.get(factor, message).format(output="{output}", factor=factor)


def _find_factor(pairs: list, quantities: list[dict]) -> str | None:
    """Return actual / expected as a formula: a constant, times a power of a scalar argument or a size."""
    names = [name for name in quantities[0] if all(isinstance(row[name], int | float) for row in quantities)]
    candidates = {"": np.ones(len(pairs))}
    for name in names:
        values = np.array([row[name] for row in quantities], dtype=float)
        candidates |= {
            f"·{name}": values,
            f"/{name}": 1 / values,
            f"·{name}²": values**2,
            f"/{name}²": values**-2,
        }
    actual = np.concatenate([np.ravel(pair[0]) for pair in pairs])
    for suffix, scales in candidates.items():
        scaled = np.concatenate(
            [np.ravel(pair[1]) * scale for pair, scale in zip(pairs, scales, strict=True)]
        )
        constant = scaled @ actual / (scaled @ scaled)  # least squares
        if np.allclose(actual, constant * scaled, rtol=1e-4, atol=2e-7):
            text = f"{abs(constant):.4g}{suffix}".removeprefix("1·")
            return f"−{text}" if constant < 0 else text
    return None
