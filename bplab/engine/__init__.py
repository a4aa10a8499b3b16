"""Runs `backprop`: allocates its arrays, feeds it samples, and compiles it. All tuning for speed is here."""
