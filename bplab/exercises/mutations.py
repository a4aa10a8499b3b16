"""Wrong versions of a reference solution, each with some of the exercise's known mistakes."""

import inspect
from functools import cache
from itertools import chain, combinations, islice
from types import CodeType

from bplab.exercises import reference
from bplab.exercises.mistakes import Mistake
from bplab.exercises.registry import EXERCISES

MAX_COMBINATIONS = 400  # of known mistakes, smallest first: every pair, and more where the list is short


@cache
def list_mistaken_versions(name: str) -> list[tuple[tuple[Mistake, ...], CodeType]]:
    """Return each combination of known mistakes that do not overlap, with the function's code."""
    mistakes = EXERCISES[name].mistakes
    subsets = chain.from_iterable(combinations(mistakes, size) for size in range(1, len(mistakes) + 1))
    reference_source = inspect.getsource(getattr(reference, name))
    versions = []
    for subset in islice(subsets, MAX_COMBINATIONS):
        source = reference_source
        for old, new in chain.from_iterable(mistake.edits.items() for mistake in subset):
            if old not in source:
                break
            source = source.replace(old, new)
        else:
            exec(source, namespace := dict(vars(reference)))
            versions.append((subset, namespace[name].__code__))
    return versions
