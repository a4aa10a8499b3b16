"""The lab's plots. Each function draws on an `Axes` that is passed in, and none trains."""

from bplab.plots import style
from bplab.plots.diagram import network
from bplab.plots.gradients import gradient_norms
from bplab.plots.history import curves
from bplab.plots.pixels import images
from bplab.plots.plane import boundary, points, unit_lines
from bplab.plots.regression import fitted_curve, predictions
from bplab.plots.samples import outputs
from bplab.plots.starts import sheaf, spread
from bplab.plots.style import figure
from bplab.plots.surface import error_surface
from bplab.plots.theory import activations, neuron

__all__ = [
    "activations",
    "boundary",
    "curves",
    "error_surface",
    "figure",
    "fitted_curve",
    "gradient_norms",
    "images",
    "network",
    "neuron",
    "outputs",
    "points",
    "predictions",
    "sheaf",
    "spread",
    "style",
    "unit_lines",
]
