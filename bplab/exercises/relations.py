"""How a wrong output relates to the right one: by a sign, a factor, an offset, a transpose or a position."""

from itertools import combinations, product

import numpy as np

from bplab.exercises.comparison import Sample, compare_entries, is_close
from bplab.i18n import N_, _

Pair = tuple[np.ndarray, np.ndarray]  # actual, expected

PARTS: dict[str, tuple[slice | tuple, bool]] = {
    N_("only the first entry or row of {output} is right"): (np.s_[:1], True),
    N_("only the last entry or row of {output} is right"): (np.s_[-1:], True),
    N_("only the first column of {output} is right"): (np.s_[..., :1], True),
    N_("only the last column of {output} is right"): (np.s_[..., -1:], True),
    N_("only the first entry or row of {output} is wrong"): (np.s_[:1], False),
    N_("only the last entry or row of {output} is wrong"): (np.s_[-1:], False),
    N_("only the first column of {output} is wrong"): (np.s_[..., :1], False),
    N_("only the last column of {output} is wrong"): (np.s_[..., -1:], False),
}


def describe_relation(
    samples: list[Sample], index: int, output_names: list[str], parameter_names: list[str]
) -> str | None:
    """Return a clause, with the placeholder {output}, that is true of output `index` in all of `samples`."""
    if len(samples) < 2 or any(sample.actual[index] is None for sample in samples):
        return None
    pairs = [(np.asarray(sample.actual[index]), sample.expected[index]) for sample in samples]
    if all(is_close(actual.T, expected) for actual, expected in pairs):
        return _("{output} is transposed")
    for other, name in enumerate(output_names):
        if all(is_close(sample.actual[index], sample.expected[other]) for sample in samples):
            return _("{output} holds the right value of {other}").format(output="{output}", other=name)
    if any(actual.shape != expected.shape for actual, expected in pairs):
        return None
    if any(not np.isfinite(actual).all() for actual, _expected in pairs):
        return _("{output} contains NaN or infinity")
    arguments = [dict(zip(parameter_names, sample.inputs, strict=True)) for sample in samples]
    quantities = [values | sample.sizes for values, sample in zip(arguments, samples, strict=True)]
    name = output_names[index]
    if name in parameter_names:  # an updated parameter
        old = [values[name] for values in arguments]
        changes = [(actual - x, expected - x) for (actual, expected), x in zip(pairs, old, strict=True)]
        if not any(actual.any() for actual, _expected in changes):
            return _("{output} is returned unchanged")
        if (factor := _find_factor(changes, quantities)) == "−1":
            return _("{output} moves in the opposite direction")
        if factor:
            message = _("the change of {output} is {factor} times the right change")
            return message.format(output="{output}", factor=factor)
    if not any(actual.any() for actual, _expected in pairs):
        return _("{output} is always 0")
    if (factor := _find_factor(pairs, quantities)) == "−1":
        return _("{output} has the opposite sign")
    if factor:
        return _("{output} is {factor} times the right value").format(output="{output}", factor=factor)
    return _describe_entries(pairs)


def _describe_entries(pairs: list[Pair]) -> str | None:
    offset = (pairs[0][0] - pairs[0][1]).flat[0]
    if all(is_close(actual - offset, expected) for actual, expected in pairs):
        return _("{output} is off by {offset:+.4g}").format(output="{output}", offset=offset)
    if all(is_close(1 - actual, expected) for actual, expected in pairs):
        return _("{output} is 1 minus the right value")
    if all(is_close(abs(actual), abs(expected)) for actual, expected in pairs):
        return _("{output} has the right size, but some wrong signs")
    for power, message in [
        (2, _("{output} is the square of the right value")),
        (0.5, _("{output} is the square root of the right value")),
    ]:
        if all(is_close(actual, abs(expected) ** power) for actual, expected in pairs):
            return message
    if pairs[0][1].ndim == 0:
        return None
    if all(is_close(np.sort(actual, None), np.sort(expected, None)) for actual, expected in pairs):
        return _("{output} has the right numbers in another order")
    matches = [compare_entries(*pair) for pair in pairs]
    for message, (part, is_right) in PARTS.items():
        masks = [_create_mask(match.shape, part) for match in matches]
        is_proper_part = not all(mask.all() for mask in masks)
        if is_proper_part and all(map(np.array_equal, masks, (match == is_right for match in matches))):
            return _(message)
    if all(actual.size > 1 and np.ptp(actual) == 0 for actual, _expected in pairs):
        return _("all entries of {output} are equal")
    for decimals in range(6):
        if all(is_close(actual, expected.round(decimals)) for actual, expected in pairs):
            return _("{output} is rounded")
    return None


def describe_range(samples: list[Sample], index: int) -> str | None:
    """Return a clause about an output that should lie between 0 and 1, if it does not."""
    values = (sample.actual[index] for sample in samples)
    if any(value is not None and (abs(value - 0.5) > 0.5).any() for value in values):
        return _("{output} has values outside 0 to 1, which a logistic unit cannot give")
    return None


def _create_mask(shape: tuple[int, ...], part: slice | tuple) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[part] = True
    return mask


def _find_factor(pairs: list[Pair], quantities: list[dict]) -> str | None:
    """Return the simplest formula, a constant times up to two quantities' powers, for actual / expected."""
    actual, expected = (
        np.concatenate([array.ravel() for array in arrays]) for arrays in zip(*pairs, strict=True)
    )
    columns = _spread_quantities(quantities, [expected.shape for _actual, expected in pairs])
    candidates = [
        dict(zip(names, powers, strict=True))
        for size in range(3)
        for names, powers in product(combinations(columns, size), product([1, -1, 2, -2], repeat=size))
    ]
    exponents = np.array([[powers.get(name, 0) for name in columns] for powers in candidates])
    scaled = np.tile(expected, (len(candidates), 1))  # one row for each candidate
    for column, column_exponents in zip(columns.values(), exponents.T, strict=True):
        scaled *= column ** column_exponents[:, None]
    constants = scaled @ actual / (scaled**2).sum(axis=1)  # least squares
    for index in np.flatnonzero(np.isclose(actual, constants[:, None] * scaled, 1e-4, 2e-7).all(axis=1)):
        return _format_factor(float(f"{constants[index]:.4g}"), candidates[index])
    return None


def _spread_quantities(quantities: list[dict], shapes: list[tuple]) -> dict[str, np.ndarray]:
    """Return each quantity that could be a factor, with one value for each entry of the flattened outputs."""
    columns = {}
    for name in quantities[0]:
        values = [row[name] for row in quantities]
        is_scalar = all(isinstance(value, int | float) for value in values)
        if is_scalar or [getattr(value, "shape", None) for value in values] == shapes:
            arrays = [
                np.full(shape, value, dtype=float).ravel()
                for shape, value in zip(shapes, values, strict=True)
            ]
            columns[name] = np.concatenate(arrays)
            if not is_scalar:
                columns[f"(1 − {name})"] = 1 - columns[name]
            elif name == "m":
                columns["(m − 1)"] = columns[name] - 1
    return columns


def _format_factor(constant: float, powers: dict[str, int]) -> str:
    terms = {name + "²" * (abs(power) == 2): power for name, power in powers.items()}
    numerator = [f"{abs(constant):.4g}"] * (abs(constant) != 1) + [name for name in terms if terms[name] > 0]
    denominators = [name for name in terms if terms[name] < 0]
    return "−" * (constant < 0) + "/".join(["·".join(numerator) or "1", *denominators])
