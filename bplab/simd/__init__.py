"""Compiles plain Python loops to SIMD code with Numba. It knows nothing of networks.

The markers below are all that vectorized code imports. In the interpreter they do nothing special.
"""

from typing import NamedTuple


class Plan(NamedTuple):
    """How the markers are compiled."""

    widths: tuple[int, ...] = (1,)  # `simd_range` takes blocks of these many indices, the widest first
    in_lanes: bool = False  # a block fills a vector's lanes; otherwise each index has a whole vector
    sums_lanes: bool = False  # `simd_sum` adds up the lanes
    is_trusted: bool = True  # otherwise `simd_range` is a plain `range`, and every index is checked


class UnsupportedStatementError(TypeError):
    """The source of a kernel has no compiled form that would do what the interpreter does."""


simd_range = range
"""A loop whose iterations are independent. Compiled, it runs several of them at once.

Of two nested ones, the inner does so for the outer indices that are left over.
"""

sum_range = range
"""A loop whose body is `total += term`. Compiled, it may add up the terms in groups of four.

With any other body, it is a plain `range`.
"""


def simd_sum(value: float) -> float:
    """Mark the end of a sum over samples. Compiled, it adds up the lanes that hold different samples."""
    return value
