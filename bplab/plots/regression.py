"""A regressor's predictions: against the actual labels, and as a curve over one input."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bplab.estimators.cross_validation import CrossValidation
from bplab.estimators.models import Model
from bplab.i18n import _
from bplab.plots import style
from bplab.tables.cells import format_list, parse_numbers
from bplab.tables.reading import TableLike, to_table


def predictions(ax: Axes, result: CrossValidation | Model, table: TableLike | None = None) -> None:
    """Draw predicted against actual labels. A perfect prediction lies on the diagonal.

    Parameters
    ----------
    ax : Axes
    result : CrossValidation or Regressor
        A cross-validation shows its held-out predictions.
    table : Table or DataFrame, optional
        The labeled rows for a Regressor to predict.
    """
    if isinstance(result, CrossValidation):
        answers, model = result.answers, result.models[0]
    elif table is None:
        raise ValueError(_("Pass the rows to predict: plots.predictions(ax, model, table)."))
    else:
        answers, model = result.compare(table), result
    _check_regressor(model)
    _draw_samples(ax, answers["actual"], answers["predicted"])
    center = answers["actual"].mean()
    ax.axline((center, center), slope=1, color=style.INK, lw=1)
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    labels = _("actual {name}"), _("predicted {name}")
    style.label_axes(ax, *(label.format(name=model.label) for label in labels))


def fitted_curve(ax: Axes, model: Model, table: TableLike, column: str | None = None) -> None:
    """Draw the rows of `table` and the regressor's prediction over one numeric input.

    Parameters
    ----------
    ax : Axes
    model : Regressor
    table : Table or DataFrame
    column : str, optional
        The input, if the model has several numeric ones. The others are held at their training means.
    """
    _check_regressor(model)
    encoder = model.encoder
    numeric_columns = [name for name in encoder.columns if name not in encoder.words]
    column = numeric_columns[0] if column is None and len(numeric_columns) == 1 else column
    if column not in numeric_columns:
        message = _("column must be one of the numeric inputs ({names}), got {column!r}.")
        raise ValueError(message.format(names=format_list(numeric_columns), column=column))
    rows = encoder.convert_frame(table, model.label) if isinstance(table, pd.DataFrame) else to_table(table)
    x = parse_numbers(encoder.align_columns(rows.features)[column]).values
    grid = np.linspace(np.nanmin(x), np.nanmax(x), 200)
    curve = model.predict(pd.DataFrame({column: grid}).reindex(columns=encoder.columns))
    _draw_samples(ax, x, rows.labels)
    (line,) = ax.plot(grid, curve, color=style.HIGHLIGHT, lw=2)
    if len(encoder.columns) > 1:
        style.add_legend(ax, [line], [_("prediction, other inputs at their means")])
    style.label_axes(ax, column, model.label)


def _check_regressor(model: Model) -> None:
    if model.task != "regression":
        message = _("This plot needs a regression model, but {name} is a class.")
        raise ValueError(message.format(name=model.label))


def _draw_samples(ax: Axes, x: ArrayLike, y: ArrayLike) -> None:
    size = float(np.clip(6000 / np.size(x), 2, 18))
    ax.scatter(x, y, s=size, color=style.LINE_COLORS[0], alpha=0.55, lw=0)
