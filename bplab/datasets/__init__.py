"""Samples and tables: generated, bundled, or read from a user's file."""
