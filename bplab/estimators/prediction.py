"""A model's predictions for rows that a user types or brings in a file."""

import re
from collections.abc import Hashable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from bplab.estimators.models import Model, compute_r2, compute_rmse
from bplab.i18n import _
from bplab.tables.cells import UNKNOWN_INDEX, format_list, get_comparison_key, is_number, match_categories
from bplab.tables.columns import resolve_decimal_mark
from bplab.tables.formats import parse_grid
from bplab.tables.layout import TableLayout

OUTLIER_FACTOR = 5  # times an input's largest deviation in the training rows
ClassNames = Mapping[Hashable, str]


class Predictions(NamedTuple):
    lines: list[str]  # for each row, its prediction or its error
    rejected_count: int
    notes: list[str]


def predict_line(model: Model, text: str, class_names: ClassNames | None = None) -> str:
    """Return the prediction for one typed row of values. `class_names` renames the classes."""
    text = text.replace("；", ";").replace("、", ",").strip(" \r\n")
    if "\n" in text or not text.strip(",，; \t"):
        raise ValueError(_("That is not one line of values: give one row at a time."))
    layout = _parse_layout(model, text.encode(errors="replace"))
    width = max(layout.min_width, len(model.encoder.columns))
    cells = pd.DataFrame([layout.sample[0][:width]], dtype=object)
    return predict_row(model, _name_columns_by_position(model, cells), class_names)


def predict_row(model: Model, row: pd.DataFrame, class_names: ClassNames | None = None) -> str:
    """Return the prediction for one row with named columns."""
    predictions = _predict_cells(model, row, resolve_decimal_mark(row, None, ","), class_names or {})
    if predictions.rejected_count:
        raise ValueError(predictions.lines[0])
    return predictions.lines[0]


def predict_file(model: Model, content: bytes, decimal: str | None = None) -> Predictions:
    """Return the predictions for a file's rows. Columns are matched by name, or without names by position."""
    encoder = model.encoder
    names = encoder.columns
    layout = _parse_layout(model, content)
    first_row = set(map(get_comparison_key, layout.sample[0]))
    has_model_names = 2 * sum(get_comparison_key(c) in first_row for c in names) > len(names)
    known_values = set(map(get_comparison_key, chain(encoder.classes, *encoder.words.values())))
    has_header = has_model_names or not any(cell in known_values or is_number(cell) for cell in first_row)
    cells = layout.extract_cells(has_header)
    decimal = resolve_decimal_mark(cells, decimal, layout.separator)
    is_model_unnamed = all(re.fullmatch(r"(column |x)?\d+", name) for name in encoder.columns)
    if not has_model_names and (is_model_unnamed or not has_header):
        cells = _name_columns_by_position(model, cells.iloc[:, : max(layout.min_width, len(encoder.columns))])
    lines, rejected_count, notes = _predict_cells(model, cells, decimal, {})
    template = _("line {number}: {prediction}")
    lines = [template.format(number=n, prediction=line) for n, line in zip(cells.index, lines, strict=True)]
    return Predictions(lines, rejected_count, layout.notes + notes)


def _parse_layout(model: Model, content: bytes) -> TableLayout:
    """Return a file's layout. The only input's name, or its value with a unit (2 kg), is not split."""
    grid = parse_grid(content)
    first_row = next(iter(grid.rows.values()), ())
    key, *other_keys = map(get_comparison_key, model.encoder.columns)
    has_unit = is_number(" ".join(first_row)) and not all(map(is_number, first_row))
    is_one_cell = not other_keys and (has_unit or get_comparison_key(" ".join(first_row)) == key)
    return TableLayout(parse_grid(content, "\t") if is_one_cell else grid)


def _predict_cells(model: Model, cells: pd.DataFrame, decimal: str, class_names: ClassNames) -> Predictions:
    x, errors = model.encoder.parse_rows(model.encoder.align_columns(cells), decimal)
    for index in np.flatnonzero(np.isnan(x).all(axis=1)).tolist():
        errors.setdefault(index, _("This row has no values."))
    answers = model.answer_inputs(model.encoder.scale_inputs(x))
    # Show a measurement to about a thousandth of the training labels' standard deviation.
    decimal_count = max(0, 3 - int(np.floor(np.log10(model.encoder.target_scale))))
    warnings = _find_warnings(model, x)
    output_template = _("output {value:.3f}")
    lines = []
    for index, (label, output) in enumerate(answers.itertuples(index=False)):
        details = [warnings[index]] if index in warnings else []
        if model.task == "regression":
            text = f"{label:.{decimal_count}f} {model.encoder.units.get(model.label, '')}".rstrip()
        else:
            text = class_names.get(label, str(label))
            details.insert(0, output_template.format(value=output))
        lines.append(errors.get(index, f"{text} ({'; '.join(details)})" if details else text))
    has_label = get_comparison_key(model.label) in map(get_comparison_key, cells)
    answers["actual"] = model.encoder.parse_labels(cells, model.label, decimal).array if has_label else None
    answers = answers.drop(list(errors)).dropna()
    answers = answers[answers["actual"].isin(model.encoder.classes)] if model.encoder.classes else answers
    return Predictions(lines, len(errors), [_format_score(model, answers)] if len(answers) else [])


def _find_warnings(model: Model, x: np.ndarray) -> dict[int, str]:
    """Return, by row index, a warning for each row of unscaled inputs with a missing value or an outlier."""
    encoder = model.encoder
    names = np.array([name for name, _category in encoder.inputs])
    is_numeric = ~np.isin(names, list(encoder.words)) & (encoder.max_deviations > 0)
    is_outlier = (np.abs(x - encoder.means) > OUTLIER_FACTOR * encoder.max_deviations) & is_numeric
    checks = {_("filled in {names}"): np.isnan(x), _("{names} is far outside the training rows"): is_outlier}
    return {
        index: message.format(names=format_list(dict.fromkeys(names[is_flagged[index]]), 5))
        for message, is_flagged in checks.items()
        for index in np.flatnonzero(is_flagged.any(axis=1)).tolist()
    }


def _format_score(model: Model, answers: pd.DataFrame) -> str:
    if model.task == "regression":
        message = _("Against the file's {count:,} label(s): R² {r2:.3f}, RMSE {rmse:.5g}.")
        return message.format(count=len(answers), r2=compute_r2(answers), rmse=compute_rmse(answers))
    is_correct = answers["actual"] == answers["predicted"]
    message = _("{correct:,} of {count:,} answers match the file's labels ({share:.1%}).")
    return message.format(correct=is_correct.sum(), count=len(answers), share=is_correct.mean())


def _name_columns_by_position(model: Model, cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns of rows without a header, which may hold an id and a label beside the inputs."""
    names = model.encoder.columns
    inputs = ["input"] * len(names)
    width = cells.shape[1]
    layouts = [inputs, list(model.layout), [role for role in model.layout if role != "label"]]
    layouts += [["id", *inputs], [*inputs, "label"], ["id", *inputs, "label"]]
    trimmed = [roles[:width] for roles in layouts if len(roles) >= width and set(roles[width:]) <= {"empty"}]
    matches = [np.array(roles) for roles in trimmed if _matches_layout(model, cells[:200], roles)]
    if not matches:
        message = _("Found {count} value(s), expected {expected}, optionally after an id: {names}.")
        raise ValueError(message.format(count=width, expected=len(names), names=format_list(names)))
    if "id" not in model.layout and len({tuple(roles == "input") for roles in matches}) > 1:
        raise ValueError(_("The first value could be an id, or the last a label: leave that one out."))
    rows = cells.loc[:, matches[0] == "input"].set_axis(names, axis=1)
    if "label" in matches[0] and model.label not in names:
        rows[model.label] = cells.loc[:, matches[0] == "label"].iloc[:, 0]
    return rows


def _matches_layout(model: Model, cells: pd.DataFrame, roles: list[str]) -> bool:
    """Return whether the columns that `roles` takes for the label and for a leading id could be those."""
    categories = [name for name in chain(*model.encoder.words.values()) if not is_number(name)]
    if "label" in roles:
        labels = cells.iloc[:, roles.index("label")]
        is_input = labels.isin(categories) | (labels.map(is_number) & (model.task == "classification"))
        if (is_input & (match_categories(labels, model.encoder.classes) == UNKNOWN_INDEX)).mean() > 0.1:
            return False
    ids = cells.iloc[:, 0]
    is_repeated = "id" not in model.layout and ids.nunique() <= len(ids) / 2
    is_input = ids.isin(categories) | ids.str.contains(r"^[-+]?\d*[.,]\d")
    return roles[0] != "id" or not (is_repeated or is_input.any())
