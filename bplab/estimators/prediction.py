"""A model's predictions for rows that a user types or brings in a file."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from bplab.estimators.models import Model, compute_r2, compute_rmse
from bplab.i18n import _
from bplab.tables.cells import (
    BLANK_CATEGORY,
    MISSING,
    format_list,
    get_comparison_key,
    get_label_key,
    get_label_keys,
    is_number,
    parse_numbers,
)
from bplab.tables.checks import check_decimal_mark
from bplab.tables.delimited import detect_separator
from bplab.tables.formats import convert_to_text
from bplab.tables.raw_table import RawTable

NO_LABEL = MISSING | {"none"}
ClassNames = Mapping[Hashable, str]


@dataclass(frozen=True)
class Predictions:
    lines: list[str]  # for each row, its prediction or its error
    rejected_count: int
    notes: list[str]


def predict_line(model: Model, text: str, class_names: ClassNames | None = None) -> str:
    """Return the prediction for one typed row of values. `class_names` renames the classes."""
    text = text.replace("；", ";").replace("、", ",").replace("，", ",").strip()
    if "\n" in text or not text.strip(",; "):
        raise ValueError(_("That is not one line of values: give one row at a time."))
    source = detect_separator(text.encode(errors="replace"))
    if len(model.encoder.columns) == 1 and source.separator == " ":  # one value, such as 2 kg
        source = replace(source, separator="\t")
    raw = RawTable(source)
    cells = pd.DataFrame([raw.sample[1][: max(raw.min_width, len(model.encoder.columns))]], dtype=object)
    decimal = raw.decimal or "."
    return predict_row(model, _name_columns_by_position(model, cells), class_names, decimal)


def predict_row(
    model: Model, row: pd.DataFrame, class_names: ClassNames | None = None, decimal: str = "."
) -> str:
    """Return the prediction for one row with named columns."""
    predictions = _predict_cells(model, row, decimal, class_names or {})
    if predictions.rejected_count:
        raise ValueError(predictions.lines[0])
    return predictions.lines[0]


def predict_file(model: Model, content: bytes, decimal: str | None = None) -> Predictions:
    """Return the predictions for a file's rows. Columns are matched by name, or without names by position."""
    encoder = model.encoder
    source = convert_to_text(content)
    column_keys = set(map(get_comparison_key, encoder.columns))
    if source.content and {get_comparison_key(source.get_line(0))} == column_keys:
        source = replace(source, separator="\t")  # one column, so a space or a comma separates nothing
    raw = RawTable(source, decimal)
    first_row = {get_comparison_key(cell) for cell in raw.sample[raw.first_line]}
    known_values = set(map(get_comparison_key, chain(encoder.classes, *encoder.words.values())))
    has_model_names = 2 * len(first_row & column_keys) > len(encoder.columns)
    has_header = has_model_names or not any(cell in known_values or is_number(cell) for cell in first_row)
    cells = raw.read_body(has_header, keeps_marks=True)
    is_model_unnamed = all(re.fullmatch(r"(column |x)?\d+", name) for name in encoder.columns)
    if not has_model_names and (is_model_unnamed or not has_header):
        cells = _name_columns_by_position(model, cells.iloc[:, : max(raw.min_width, len(encoder.columns))])
    predictions = _predict_cells(model, cells, raw.decimal, {})
    template = _("line {number}: {prediction}")
    lines = [
        template.format(number=number, prediction=line)
        for number, line in zip(cells.index, predictions.lines, strict=True)
    ]
    return Predictions(lines, predictions.rejected_count, raw.notes + predictions.notes)


def _predict_cells(
    model: Model, cells: pd.DataFrame, decimal: str | None, class_names: ClassNames
) -> Predictions:
    encoder = model.encoder
    rows = encoder.align_columns(cells).copy()
    lines = encoder.find_row_errors(rows)
    is_empty = np.ones(len(rows), bool)
    for name in encoder.columns:
        if name in encoder.words:
            categories = encoder.words[name]
            is_missing = rows[name].isna() | rows[name].isin(MISSING.difference(categories))
            is_empty &= is_missing.to_numpy() & (BLANK_CATEGORY not in categories)
        else:
            rows[name] = _parse_column(rows[name], decimal)
            is_empty &= rows[name].isna().to_numpy()
    lines = dict.fromkeys(np.flatnonzero(is_empty).tolist(), _("This row has no values.")) | lines
    rejected_count, notes = len(lines), []
    valid_indices = np.setdiff1d(np.arange(len(rows)), list(lines))
    if len(valid_indices):
        rows = rows.iloc[valid_indices]
        answers = model.answer(rows)
        texts = _format_answers(model, answers, encoder.find_row_warnings(rows), class_names)
        lines |= dict(zip(valid_indices.tolist(), texts, strict=True))
        for name in cells:
            if get_comparison_key(name) == get_comparison_key(model.label):
                notes = _score_answers(model, answers["predicted"], cells[name].iloc[valid_indices], decimal)
    return Predictions([lines[index] for index in range(len(lines))], rejected_count, notes)


def _parse_column(cells: pd.Series, decimal: str | None) -> np.ndarray:
    numbers = parse_numbers(cells, decimal)
    check_decimal_mark(str(cells.name), cells, numbers)
    return numbers.values


def _format_answers(
    model: Model, answers: pd.DataFrame, warnings: dict[int, str], class_names: ClassNames
) -> list[str]:
    lines, output_template = [], _("output {value:.3f}")
    # Show a measurement to about a thousandth of the training labels' standard deviation.
    decimal_count = max(0, 3 - int(np.floor(np.log10(model.encoder.target_scale))))
    unit = model.encoder.units.get(model.label, "")
    for index, (label, output) in enumerate(answers.itertuples(index=False)):
        details = [warnings[index]] if index in warnings else []
        if model.task == "regression":
            text = f"{label:.{decimal_count}f} {unit}".rstrip()
        else:
            text = class_names.get(label, str(label))
            details.insert(0, output_template.format(value=output))
        lines.append(f"{text} ({'; '.join(details)})" if details else text)
    return lines


def _score_answers(model: Model, predicted: pd.Series, actual: pd.Series, decimal: str | None) -> list[str]:
    """Return a note that compares the predictions with the file's own labels, if it has any."""
    if model.task == "regression":
        answers = pd.DataFrame({"actual": _parse_column(actual, decimal), "predicted": predicted}).dropna()
        message = _("Against the file's {count:,} label(s): R² {r2:.3f}, RMSE {rmse:.5g}.")
        if answers.empty:
            return []
        return [message.format(count=len(answers), r2=compute_r2(answers), rmse=compute_rmse(answers))]
    actual_keys = get_label_keys(actual)
    is_correct = (actual_keys == get_label_keys(predicted))[actual_keys.isin(_get_class_keys(model))]
    message = _("{correct:,} of {count:,} answers match the file's labels ({share:.1%}).")
    if is_correct.empty:
        return []
    return [message.format(correct=is_correct.sum(), count=len(is_correct), share=is_correct.mean())]


def _name_columns_by_position(model: Model, cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns of rows without a header, which may hold an id and a label beside the inputs."""
    encoder = model.encoder
    inputs = ["input"] * len(encoder.columns)
    training_layout = list(model.layout)
    while training_layout[-1:] == ["empty"]:
        training_layout.pop()
    layouts = [inputs, training_layout, [role for role in training_layout if role != "label"]]
    layouts += [["id", *inputs], [*inputs, "label"], ["id", *inputs, "label"]]
    layouts = [
        roles for roles in layouts if len(roles) == cells.shape[1] and _matches_layout(model, cells, roles)
    ]
    if not layouts:
        message = _(
            "Found {count} value(s), expected {expected}, optionally after an id, in the order {names}."
        )
        raise ValueError(
            message.format(count=cells.shape[1], expected=len(inputs), names=format_list(encoder.columns))
        )
    candidates = [
        cells.loc[:, np.array(roles) == "input"].set_axis(encoder.columns, axis=1) for roles in layouts
    ]
    # Prefer the candidate whose categories are known, and then the one whose numbers are in range.
    error_counts = [len(encoder.find_row_errors(rows[:200])) for rows in candidates]
    scores = [
        (count, 0 if count else len(encoder.find_row_warnings(rows[:200])))
        for count, rows in zip(error_counts, candidates, strict=True)
    ]
    best_indices = [index for index, score in enumerate(scores) if score == min(scores)]
    rows, roles = candidates[best_indices[0]], layouts[best_indices[0]]
    is_ambiguous = not all(candidates[index].equals(rows) for index in best_indices)
    if is_ambiguous and "id" not in training_layout and not min(error_counts):
        raise ValueError(_("The first value could be an id, or the last a label: leave that one out."))
    if "label" in roles and model.label not in encoder.columns:
        rows[model.label] = cells.iloc[:, roles.index("label")]
    return rows


def _matches_layout(model: Model, cells: pd.DataFrame, roles: list[str]) -> bool:
    """Return whether the columns that `roles` takes for the label and for a leading id could be those."""
    categories = {get_label_key(value) for values in model.encoder.words.values() for value in values}
    if "label" in roles and model.task == "classification":
        labels = get_label_keys(cells.iloc[:, roles.index("label")])
        is_other_text = parse_numbers(labels).is_invalid & ~labels.isin(categories)
        if (labels.isin(_get_class_keys(model) | NO_LABEL) | is_other_text).mean() < 0.9:
            return False
    if roles[0] != "id":
        return True
    ids = get_label_keys(cells.iloc[:200, 0])
    numbers = parse_numbers(ids)
    is_repeated = "id" not in model.layout and ids.nunique() <= len(ids) / 2
    return not (
        is_repeated or (numbers.values % 1 > 0).any() or ids[numbers.is_invalid].isin(categories).any()
    )


def _get_class_keys(model: Model) -> set[str]:
    return set(map(get_label_key, model.encoder.classes))
