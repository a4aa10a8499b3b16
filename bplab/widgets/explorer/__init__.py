"""The explorer: controls that retrain a network. `widget.explore` is its entry point."""
