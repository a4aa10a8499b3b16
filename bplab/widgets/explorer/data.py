"""The explorer's data: bundled, the user's own or drawn, with the lines of code that create it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython

import bplab as bp
from bplab.i18n import N_, _
from bplab.widgets.labels import translate_melon_name
from bplab.widgets.snapshot import EncodedData, name_samples

OWN, DRAWN = N_("your own"), N_("drawn by you")
MIN_ROWS_TO_SPLIT = 12  # fewer rows are a truth table, like XOR, and all are needed for training
DEFAULT_EPOCHS = {  # of each bundled data set
    **{"moons": 100, "xor": 2000, N_("circles"): 200, N_("spirals"): 2000, "curve": 1000},
    **{N_("watermelon"): 1000, N_("watermelon, 2 inputs"): 5000},
    **{N_("wine"): 100, N_("breast cancer"): 100, N_("digits"): 20},
}
GENERATORS = {"moons": ("double_moon", 1000), "circles": ("circles", 400), "spirals": ("spirals", 400)}


@dataclass(frozen=True, eq=False)
class DataSource:
    """Raw training rows and any test rows, and the code that assigns them to `train_rows` and `test_rows`."""

    parts: Sequence[Any]  # each a Dataset or a Table
    code: str
    drawn_on: EncodedData | None = None


@lru_cache(maxsize=16)
def load_bundled_source(name: str, distance: float, noise: float) -> DataSource:
    if name in GENERATORS:
        function, count = GENERATORS[name]
        options = {"distance": distance, "noise": noise} if name == "moons" else {"noise": noise}
        call = f"bp.{function}({{}}, " + "".join(f"{key}={value!r}, " for key, value in options.items())
        parts = [getattr(bp, function)(m, **options, seed=seed) for seed, m in enumerate([count, count // 2])]
        code = f"train_rows = {call}seed=0)\ntest_rows = {call}seed=1)"
        return DataSource(parts, code.format(count, count // 2))
    if name == "curve":
        x = np.linspace(-3, 3, 120)[:, None]
        y = np.sin(2 * x) + x / 3 + np.random.default_rng(0).normal(0, noise, x.shape)
        code = "import numpy as np\nx = np.linspace(-3, 3, 120)[:, None]\n"
        code += f"y = np.sin(2 * x) + x / 3 + np.random.default_rng(0).normal(0, {noise!r}, x.shape)\n"
        source = _split_rows(bp.Dataset(x, targets=y.round(6)), "bp.Dataset(x, targets=y.round(6))")
        return replace(source, code=code + source.code)
    if name == "watermelon, 2 inputs":
        columns = ["密度", "含糖率"]
        return _split_rows(bp.watermelon().select(columns), f"bp.watermelon().select({columns})")
    function = name.replace(" ", "_")
    return _split_rows(getattr(bp, function)(), f"bp.{function}()")


def create_own_source(data: object, test: object, label: str | int | None) -> DataSource:
    """Wrap the user's rows. The test rows are `test`, a held-out quarter for None, or none for False."""
    rows, code = _convert_rows(data, label, "my_data")
    if rows.labels is not None and len(set(rows.labels)) < 2:
        raise ValueError(_("Every row has the same label, so there is nothing to learn: add another class."))
    if test is None or test is False:
        return _split_rows(rows, code, has_test=test is None)
    if not isinstance(test, type(data)):
        message = _("test must be a {type_name}, as data is, or False for no test points.")
        raise ValueError(message.format(type_name=type(data).__name__))
    test_rows, test_code = _convert_rows(test, label, "my_test")
    return DataSource([rows, test_rows], f"train_rows, test_rows = {code}, {test_code}")


def _split_rows(rows: Any, code: str, has_test: bool = True) -> DataSource:
    if has_test and len(rows) >= MIN_ROWS_TO_SPLIT:
        return DataSource(bp.hold_out(rows), f"train_rows, test_rows = bp.hold_out({code})")
    return DataSource([rows], f"train_rows = {code}")


def _convert_rows(data: object, label: str | int | None, default_name: str) -> tuple[Any, str]:
    """Return `data` as a Dataset or a Table, and an expression for that."""
    name = find_variable_name(data, default_name)
    if isinstance(data, pd.DataFrame):
        return bp.read_table(data, label=label), f"bp.read_table({name}, label={label!r})"
    if not isinstance(data, bp.Dataset | bp.Table):
        message = _("data must be a bp.Dataset, a bp.Table, a DataFrame or one of {names}.")
        raise ValueError(message.format(names=", ".join(map(repr, DEFAULT_EPOCHS))))
    return data, name


def identify_data(data: Any, distance: float, noise: float) -> str:
    """Return the name of the bundled data set that equals `data`, so that its controls apply, or OWN."""
    if isinstance(data, bp.Table):
        return "watermelon" if data.to_frame().equals(bp.watermelon().to_frame()) else OWN
    for name in ["xor", *GENERATORS] if isinstance(data, bp.Dataset) else []:
        bundled = load_bundled_source(name, distance, noise).parts[0]
        if np.array_equal(data.x, bundled.x) and np.array_equal(data.labels, bundled.labels):
            return name
    return data if isinstance(data, str) and data in DEFAULT_EPOCHS else OWN


@lru_cache(maxsize=4)
def encode_source(source: DataSource, scale: str | None) -> EncodedData:
    """Encode both parts with an encoder that has seen the training rows alone."""
    rows = source.parts[0]
    encoder = bp.Encoder.fit(rows, scale=scale)
    parts, raw_parts = list(map(encoder.transform, source.parts)), []
    if len(encoder.columns) <= 2 and not encoder.words:
        raw_parts = list(map(bp.Encoder.fit(rows, scale=None).transform, source.parts))
    data = replace(source.drawn_on or name_samples(parts), parts=parts, raw_parts=raw_parts, encoder=encoder)
    if not isinstance(rows, bp.Table):
        return data
    format_name = translate_melon_name if rows.labels.name == "好瓜" else str
    classes = [format_name(str(label)) for label in rows.classes if data.classes]
    return replace(data, input_names=list(map(format_name, encoder.names)), classes=classes)


def find_variable_name(value: object, default: str) -> str:
    """Return the name of a notebook variable that holds `value`."""
    variables = list(getattr(get_ipython(), "user_ns", {}).items())
    return next((name for name, other in variables if other is value and name[0] != "_"), default)


@dataclass(frozen=True, eq=False)
class Drawing:
    """An edited copy of the data set `original_name`. A position is a pair of fractions of the axes."""

    original_name: str
    original: EncodedData  # with `fixed_bounds`
    points: Sequence[np.ndarray]  # the training points, then any test points; each row is x₁, x₂, label

    def add_point(self, position: Sequence[float], label: int) -> "Drawing":
        low, high = self.original.fixed_bounds
        decimals = 3 - int(np.floor(np.log10((high - low).min())))  # finer than a pixel
        row = [*(low + (high - low) * position).round(decimals), label]
        return replace(self, points=[np.vstack([self.points[0], row]), *self.points[1:]])

    def erase_points(self, position: Sequence[float], radii: Sequence[float]) -> "Drawing":
        """Remove the training and test points inside an ellipse."""
        low, high = self.original.fixed_bounds
        offsets = [((rows[:, :2] - low) / (high - low) - position) / radii for rows in self.points]
        kept = [rows[np.hypot(*offset.T) > 1] for rows, offset in zip(self.points, offsets, strict=True)]
        return self if sum(map(len, kept)) == sum(map(len, self.points)) else replace(self, points=kept)

    @cached_property
    def source(self) -> DataSource | None:
        """None if there are no training points."""
        parts = [bp.Dataset(rows[:, :2], rows[:, 2]) for rows in self.points if len(rows)]
        named = zip(("train_rows", "test_rows"), parts, strict=False)
        lines = [f"{name} = bp.Dataset({part.x.tolist()}, {part.labels.tolist()})" for name, part in named]
        return DataSource(parts, "\n".join(lines), self.original) if len(self.points[0]) else None
