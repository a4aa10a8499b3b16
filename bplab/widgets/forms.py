"""Two forms: one asks a model about a new melon, and one trains on an uploaded file."""

import warnings
from collections.abc import Callable, Hashable
from html import escape
from typing import Any

import ipywidgets as w
import pandas as pd

from bplab.estimators.cross_validation import cross_validate
from bplab.estimators.models import Model
from bplab.estimators.prediction import predict_line, predict_row
from bplab.i18n import _, get_language
from bplab.tables.cells import format_list
from bplab.tables.options import use_option_style
from bplab.tables.reading import parse_table
from bplab.tables.table import Table
from bplab.training import DivergenceWarning
from bplab.widgets.file_picker import MAX_UPLOAD_BYTES, FilePicker
from bplab.widgets.live import LiveWidget

MELON_COLUMNS_IN_ENGLISH = {
    **{"色泽": "colour", "根蒂": "stem", "敲声": "knock", "纹理": "texture"},
    **{"脐部": "navel", "触感": "touch", "密度": "density", "含糖率": "sugar"},
}
_WRAPPING_LAYOUT = {"flex_flow": "row wrap"}
_FULL_LABEL_STYLE = {"description_width": "initial"}


class Form(LiveWidget):
    """Controls above a result. The user's text is shown literally, never as HTML or as a formula."""

    def __init__(self, *controls: w.Widget):
        self.result, self.text = w.HTML(), ""
        super().__init__([*controls, self.result])

    def _show_result(self, compute_text: Callable[[], str], style: str) -> None:
        try:
            with (
                use_option_style("control"),
                warnings.catch_warnings(action="error", category=DivergenceWarning),
            ):
                self.text = compute_text()
            attributes = f'role="status" style="line-height: 1.4; padding: 8px; {style}"'
        except (ValueError, DivergenceWarning) as error:
            self.text, attributes = str(error), 'role="alert" class="bplab-message"'
        self.result.value = f"<div {attributes}>{escape(self.text)}</div>"
        self.update_static()

    def _render_text(self, text: str) -> dict[str, Any]:
        return {"text/html": f'<pre style="white-space: pre-wrap">{escape(text)}</pre>'}


class MelonForm(Form):
    """`fields` has a control for each column, `line` takes a typed row, and `text` is the prediction."""

    def __init__(self, model: Model):
        self.model = model
        # The melon table's labels, yes and no, answer the question 好瓜?
        self.class_names: dict[Hashable, str] = (
            {"是": _("好瓜 good"), "否": _("坏瓜 bad")} if model.label == "好瓜" else {}
        )
        means = dict(zip(model.encoder.names, model.encoder.means, strict=True))
        self.fields = {name: self._create_field(name, means) for name in model.encoder.columns}
        for field in self.fields.values():
            field.observe(self._predict_fields, "value")
        self.line = w.Text(
            description=_("or type a row, then Enter"),
            placeholder=",".join(str(field.value) for field in self.fields.values()),
            continuous_update=False,
            style=_FULL_LABEL_STYLE,
            layout={"width": "95%", "max_width": "640px"},
        )
        self.line.observe(self._predict_typed_line, "value")
        super().__init__(w.HBox(list(self.fields.values()), layout=_WRAPPING_LAYOUT), self.line)
        self._predict_fields()

    def _create_field(self, name: str, means: dict[str, float]) -> w.Widget:
        encoder, is_melon_column = self.model.encoder, name in MELON_COLUMNS_IN_ENGLISH
        suffix = (
            MELON_COLUMNS_IN_ENGLISH[name]
            if is_melon_column and get_language() == "en"
            else encoder.units.get(name, "")
        )
        appearance = {
            "description": f"{name} {suffix}".strip(),
            "style": {"description_width": "95px" if is_melon_column else "initial"},
            "layout": {"width": "195px" if is_melon_column else "auto"},
        }
        if name not in encoder.words:
            return w.FloatText(float(f"{means[name]:.3g}"), step=None, **appearance)
        categories = encoder.words[name] or ["?"]
        most_common = max(categories, key=lambda category: means.get(f"{name}={category}", 0))
        return w.Dropdown(options=categories, value=most_common, **appearance)

    def _predict_fields(self, _change: object = None) -> None:
        self.line.value = ""  # so that only the row that was predicted is on screen
        row = pd.DataFrame({name: [field.value] for name, field in self.fields.items()})
        row_text = ",".join(map(str, row.iloc[0]))
        self._show_result(
            lambda: f"{row_text} → {predict_row(self.model, row, self.class_names)}", "font-size: 1.2em"
        )

    def _predict_typed_line(self, _change: object) -> None:
        if line := self.line.value.strip():
            self._show_result(
                lambda: f"{line} → {predict_line(self.model, line, self.class_names)}", "font-size: 1.2em"
            )

    def render_static(self) -> dict[str, Any]:
        message = _("In a running notebook, this form answers for any {names}.")
        return self._render_text(f"{message.format(names=format_list(self.fields))}\n{self.text}")


class UploadForm(Form):
    """After an upload, `table` holds the file's rows and `model` the model trained on them."""

    def __init__(self, **settings: Any):
        self.settings = settings
        self.table: Table | None = None
        self.model: Model | None = None
        self.upload = FilePicker(_("Upload a table"))
        # Messages call each control by its description, which is the keyword of read_table.
        appearance = {"style": {"description_width": "55px"}, "layout": {"width": "245px"}}
        self.label, self.drop, self.keep = text_boxes = [
            w.Text(description=name, placeholder=hint, continuous_update=False, **appearance)
            for name, hint in [
                ("label", _("column name or number")),
                ("drop", _("columns to leave out")),
                ("keep", _("ids, dates or text to use")),
            ]
        ]
        choices: dict[str, list[tuple[str, object]]] = {
            "task": [("classification", "classification"), ("regression", "regression")],
            "header": [("yes", True), ("no", False)],
            "decimal": [(".", "."), (",", ",")],
        }
        self.task, self.header, self.decimal = dropdowns = [
            w.Dropdown(description=name, options=[(_("automatic"), None), *options], **appearance)
            for name, options in choices.items()
        ]
        for control in [self.upload, *text_boxes, *dropdowns]:
            control.observe(self._update_result, "value")
        super().__init__(
            self.upload,
            w.HBox(text_boxes, layout=_WRAPPING_LAYOUT),
            w.HBox(dropdowns, layout=_WRAPPING_LAYOUT),
        )
        hint = _("CSV, text, xlsx or ARFF, with one sample a row, up to {limit:g} MB.")
        self._show_status(hint.format(limit=MAX_UPLOAD_BYTES / 1e6))

    def _show_status(self, text: str) -> None:
        self.result.value = f'<div class="bplab-message">{escape(text)}</div>'

    def _update_result(self, _change: object) -> None:
        if self.upload.value:
            self.table = self.model = None
            self._show_status(_("Reading and training…"))
            self._show_result(
                self._train_model, "white-space: pre-wrap; font-family: var(--jp-code-font-family)"
            )

    def _train_model(self) -> str:
        file = self.upload.value[0]
        if file["size"] > MAX_UPLOAD_BYTES:
            message = _(
                "{name} is {size:.1f} MB, above this form's limit of {limit:g} MB: use bp.read_table(path)."
            )
            raise ValueError(
                message.format(name=file["name"], size=file["size"] / 1e6, limit=MAX_UPLOAD_BYTES / 1e6)
            )
        drop, keep = (
            [name for name in box.value.replace("，", ",").split(",") if name.strip()]
            for box in (self.drop, self.keep)
        )
        options = {"task": self.task.value, "header": self.header.value, "decimal": self.decimal.value}
        try:
            table = parse_table(
                bytes(file["content"]), self.label.value.strip() or None, drop=drop, keep=keep, **options
            )
        except ValueError as error:
            raise ValueError(f"{file['name']}: {error}") from None
        result = cross_validate(table, **self.settings)
        self.table, self.model = table, Model.fit(table, **self.settings)
        return f"{file['name']}: {table.summary()}\n\n{result.summary(self.model)}"

    def render_static(self) -> dict[str, Any]:
        return self._render_text(
            self.text or _("In a running notebook, a button here uploads your table and trains on it.")
        )


def melon_form(model: Model) -> MelonForm:
    """Return a form that asks a Classifier or a Regressor about one new row, chosen from lists or typed."""
    if not isinstance(model, Model):
        raise ValueError(
            _("model must be a Classifier or a Regressor, such as bp.Classifier.fit(bp.watermelon()).")
        )
    return MelonForm(model)


def upload_form(**settings: Any) -> UploadForm:
    """Return a form that reads a table, and trains and tests on it with the settings of `Classifier.fit`."""
    return UploadForm(**settings)
