"""Two forms: one asks a model about a new melon, and one trains on an uploaded file."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any
from warnings import catch_warnings

import anywidget
import ipywidgets as w
import pandas as pd
import traitlets

from bplab.estimators.cross_validation import cross_validate
from bplab.estimators.models import Model
from bplab.estimators.prediction import predict_line, predict_row
from bplab.i18n import N_, _
from bplab.tables.cells import format_list
from bplab.tables.reading import TableWarning, read_table
from bplab.tables.table import Table
from bplab.training import DivergenceWarning
from bplab.widgets.export import read_frontend
from bplab.widgets.labels import translate_melon_name
from bplab.widgets.static_output import LiveWidget

MAX_UPLOAD_BYTES = 10_000_000  # Jupyter's server closes the connection on a message above 10 MiB
# The keywords of read_table, by which its messages also name these controls.
TEXT_OPTIONS = {
    N_("label"): N_("column name or number"),
    N_("drop"): N_("columns to leave out"),
    N_("keep"): N_("ids, dates or text to use"),
}
LIST_OPTIONS: dict[str, dict[str, object]] = {
    N_("task"): {N_("classification"): "classification", N_("regression"): "regression"},
    N_("header"): {N_("yes"): True, N_("no"): False},
    N_("decimal"): {".": ".", ",": ","},
}


class FilePicker(anywidget.AnyWidget):
    """An upload button. Unlike FileUpload, it sends only the name and size of a file above `max_bytes`."""

    _esm = read_frontend("file_picker.js")
    description = traitlets.Unicode().tag(sync=True)
    max_bytes = traitlets.Int(MAX_UPLOAD_BYTES).tag(sync=True)


class Form(LiveWidget):
    """Controls above a result. The user's text is shown literally, never as HTML or as a formula."""

    def __init__(self, summary: str, *rows: Iterable[w.Widget]):
        self.summary, self.text = summary + "\n", ""  # `summary` stands for the controls in the static output
        self.result = w.HTML()
        super().__init__([*(w.HBox(list(row)).add_class("bplab-fields") for row in rows), self.result])

    def _show_result(self, compute_text: Callable[[], str]) -> None:
        role = "status"
        try:
            with catch_warnings(action="error", category=DivergenceWarning):
                self.text = compute_text()
        except (ValueError, DivergenceWarning) as error:
            self.text, role = str(error), "alert"
        self.result.value = f'<div class="bplab-message" role="{role}">{escape(self.text)}</div>'
        self.update_static()

    def render_static(self) -> dict[str, Any]:
        return {"text/html": f'<pre style="white-space: pre-wrap">{escape(self.summary + self.text)}</pre>'}


class MelonForm(Form):
    """`fields` has a control for each column, `line` takes a typed row, and `text` is the prediction."""

    def __init__(self, model: Model):
        self.model = model
        # The melon table's labels, yes and no, answer the question 好瓜?
        self.names: dict = {"是": _("好瓜 good"), "否": _("坏瓜 bad")} if model.label == "好瓜" else {}
        self.fields = {name: self._create_field(name) for name in model.encoder.columns}
        example = ",".join(str(field.value) for field in self.fields.values())
        self.line = w.Text("", description=_("or type a row, then Enter"), placeholder=example)
        self.line.continuous_update = False
        self.line.observe(self._predict_typed_line, "value")
        summary = _("In a running notebook, this form answers for any {names}.")
        super().__init__(summary.format(names=format_list(self.fields)), self.fields.values(), [self.line])
        self._predict_fields()

    def _create_field(self, name: str) -> w.Widget:
        encoder = self.model.encoder
        means = dict(zip(encoder.names, encoder.means, strict=True))
        description = f"{self._annotate_name(name)} {encoder.units.get(name, '')}".strip()
        if name in encoder.words:
            options = {self._annotate_name(category): category for category in encoder.words[name] or ["?"]}
            most_common = max(options.values(), key=lambda category: means.get(f"{name}={category}", 0))
            field = w.Dropdown(options=options, value=most_common, description=description)
        else:
            field = w.FloatText(float(f"{means[name]:.3g}"), step=None, description=description)
        field.observe(self._predict_fields, "value")
        return field

    def _annotate_name(self, name: str) -> str:
        translation = translate_melon_name(name) if self.names else name
        return name if translation == name else f"{name} {translation}"

    def _predict_fields(self, _change: object = None) -> None:
        self.line.value = ""  # so that only the row that was predicted is on screen
        row = pd.DataFrame({name: [field.value] for name, field in self.fields.items()})
        row_text = ",".join(map(str, row.iloc[0]))
        self._show_result(lambda: f"{row_text} → {predict_row(self.model, row, self.names)}")

    def _predict_typed_line(self, _change: object) -> None:
        if line := self.line.value.strip():
            self._show_result(lambda: f"{line} → {predict_line(self.model, line, self.names)}")


class UploadForm(Form):
    """After an upload, `table` holds the file's rows and `model` the model trained on them."""

    def __init__(self, **settings: Any):
        self.settings = settings
        self.table: Table | None = None
        self.model: Model | None = None
        self._file: dict[str, Any] | None = None
        picker = FilePicker(description=_("Upload a table"))
        picker.on_msg(lambda widget, file, buffers: self.load_file(**file, content=b"".join(buffers)))
        self.options = {}
        for name, hint in TEXT_OPTIONS.items():
            self.options[name] = w.Text(description=_(name), placeholder=_(hint), continuous_update=False)
        for name, values in LIST_OPTIONS.items():
            choices = [(_("automatic"), ""), *((_(label), value) for label, value in values.items())]
            self.options[name] = w.Dropdown(description=_(name), options=choices)
        for control in self.options.values():
            control.observe(self._update_result, "value")
        summary = _("In a running notebook, a button here uploads your table and trains on it.")
        super().__init__(summary, [picker], self.options.values())
        hint = _("CSV, text, xlsx or ARFF, with one sample a row, up to {limit:g} MB.")
        self.result.value = escape(hint.format(limit=MAX_UPLOAD_BYTES / 1e6))
        self.add_class("bplab-upload")

    def load_file(self, name: str, size: int, content: bytes) -> None:
        """Read and train on a file. The options that were chosen for the previous file are cleared."""
        previous, self._file = self._file, None
        for control in self.options.values() if previous else []:
            control.value = ""
        self._file = {"name": name, "size": size, "content": content}
        self._update_result()

    def _update_result(self, _change: object = None) -> None:
        if file := self._file:
            self.table = self.model = None
            self.result.value = escape(_("Reading and training…"))
            self._show_result(lambda: self._train_model(**file))

    def _train_model(self, name: str, size: int, content: bytes) -> str:
        if size > MAX_UPLOAD_BYTES:
            message = _("{0} is {1:.1f} MB, above this form's limit of {2:g} MB: use bp.read_table(path).")
            raise ValueError(message.format(name, size / 1e6, MAX_UPLOAD_BYTES / 1e6))
        options = {option: control.value for option, control in self.options.items() if control.value != ""}
        for option in options.keys() & {"drop", "keep"}:
            options[option] = list(filter(str.strip, options[option].replace("，", ",").split(",")))
        try:
            with catch_warnings(action="ignore", category=TableWarning):  # the summary shows the notes
                table = read_table(content, options.pop("label", "").strip() or None, **options)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        result = cross_validate(table, **self.settings)
        self.table, self.model = table, Model.fit(table, **self.settings)
        return f"{name}: {table.summary()}\n\n{result.summary(self.model)}"


def melon_form(model: Model) -> MelonForm:
    """Return a form that asks a Classifier or a Regressor about one new row, chosen from lists or typed."""
    if not isinstance(model, Model):
        raise ValueError(_("model must be a bp.Classifier or a bp.Regressor that has been fitted."))
    return MelonForm(model)


def upload_form(**settings: Any) -> UploadForm:
    """Return a form that reads a table, and trains and tests on it with the settings of `Classifier.fit`."""
    return UploadForm(**settings)
