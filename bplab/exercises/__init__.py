"""The graded exercises: their handout, and checks that name the mistake.

`registry` lists the exercises and their inputs, `checking` compares an answer with `reference` (which holds
the right answers), and `diagnosis` explains a difference.
"""

from bplab.exercises.checking import check
from bplab.exercises.source import handout
from bplab.exercises.variants import get_activation, seed_of

__all__ = ["check", "get_activation", "handout", "seed_of"]
