"""The lab's plots. Each function draws on an `Axes` that is passed in, and none trains."""

from bplab.plots import style as style
from bplab.plots.diagram import network as network
from bplab.plots.gradients import gradient_norms as gradient_norms
from bplab.plots.history import curves as curves
from bplab.plots.pixels import images as images
from bplab.plots.plane import boundary as boundary
from bplab.plots.plane import points as points
from bplab.plots.plane import unit_lines as unit_lines
from bplab.plots.regression import fitted_curve as fitted_curve
from bplab.plots.regression import predictions as predictions
from bplab.plots.samples import outputs as outputs
from bplab.plots.style import figure as figure
from bplab.plots.surface import error_surface as error_surface
from bplab.plots.sweeps import sheaf as sheaf
from bplab.plots.sweeps import spread as spread
from bplab.plots.theory import activations as activations
from bplab.plots.theory import neuron as neuron
