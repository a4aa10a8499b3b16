"""Models that are fitted to a table, their cross-validation and their file format."""
