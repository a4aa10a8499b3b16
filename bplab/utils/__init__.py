"""Helpers that know nothing of networks: validation, files, text, progress and translation."""
