"""The error as a surface over the weights, with the paths of runs on it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from bplab.i18n import _
from bplab.i18n.notebook_translation import tr
from bplab.plots import style
from bplab.training import Run

GRID_SIZE, PATH_POINTS, MARGIN = 41, 120, 0.25


def error_surface(ax: Axes, runs: Run | Mapping[str, Run]) -> None:
    """Draw the training error around a Run, or around each in {label: Run}, and each run's path.

    The runs share a network's shape, their data and their loss. With one weight and one threshold, those are
    the axes, and the paths lie on the surface. With more, the surface is a slice along the two directions in
    which the paths vary most, and the paths are projected onto it.
    """
    labeled_runs = runs if isinstance(runs, Mapping) else {"": runs}
    trial = next(iter(labeled_runs.values())).trial
    if any(run.trial.network.sizes != trial.network.sizes for run in labeled_runs.values()):
        raise ValueError(_("The runs must have networks of the same sizes: draw each on its own Axes."))
    fractions = np.linspace(0, 1, PATH_POINTS) ** 1.5  # closer together at the start
    epochs = {run: np.unique(np.round(run.epochs * fractions).astype(int)) for run in labeled_runs.values()}
    paths = [np.array([run.at(epoch).parameters for epoch in epochs[run]]) for run in labeled_runs.values()]
    points = np.vstack(paths)
    if points.shape[1] == 2:
        origin, directions = np.zeros(2), np.eye(2)
        style.label_axes(ax, _("weight w"), _("threshold θ"))
    else:
        origin = points.mean(axis=0)
        directions = np.linalg.svd(np.vstack([points - origin] * 2), full_matrices=False)[2][:2]
        style.label_axes(ax, _("first principal direction"), _("second principal direction"))
    projected = (points - origin) @ directions.T
    margin = MARGIN * (np.ptp(projected, axis=0).max() or 1)
    x, y = np.linspace(projected.min(axis=0) - margin, projected.max(axis=0) + margin, GRID_SIZE).T
    grid = origin + np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2) @ directions
    errors = [trial.network.with_parameters(point).error(trial.data, trial.loss) for point in grid]
    contours = ax.contourf(x, y, np.reshape(errors, (len(y), -1)), levels=20, cmap="Greys", alpha=0.55)
    ax.figure.colorbar(contours, ax=ax, label=_("error E"))
    handles = []
    for index, path in enumerate(paths):
        color = style.get_line_color(index)
        path_x, path_y = directions @ (path - origin).T
        handles += ax.plot(path_x, path_y, color=color)
        ax.plot(path_x[0], path_y[0], "o", color="white", mec=style.INK, ms=6, zorder=4)
        ax.plot(path_x[-1], path_y[-1], "s", color=color, mec="white", ms=6, zorder=3)
    if labeled_runs is runs:
        style.add_legend(ax, handles, list(map(tr, labeled_runs)))
