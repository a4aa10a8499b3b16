"""Samples as arrays of numbers, and the generators of the lab's two-class problems."""
