"""The microscope: one step of BP on one sample. `widget.microscope` is its entry point."""
