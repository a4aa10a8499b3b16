"""The explorer's data: training and test samples, and the lines of code that create them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from IPython import get_ipython

import bplab as bp
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.plots.style import format_subscript
from bplab.tables.encoding import Encoder
from bplab.tables.reading import to_table
from bplab.tables.splits import hold_out
from bplab.tables.table import Table

Rows = Dataset | Table

OWN, DRAWN, CURVE = "your own", "drawn", "curve"
MIN_ROWS_TO_SPLIT = 12  # fewer rows are a truth table, like XOR, and all are needed for training
DEFAULT_EPOCHS = {  # of each bundled problem
    "moons": 100,
    "xor": 2000,
    "circles": 200,
    "spirals": 2000,
    CURVE: 1000,
    "watermelon": 1000,
    "watermelon, 2 inputs": 5000,
    "wine": 100,
    "breast cancer": 100,
    "digits": 20,
}
GENERATORS = {"moons": ("double_moon", 1000), "circles": ("circles", 400), "spirals": ("spirals", 400)}


@dataclass(frozen=True, eq=False)
class Source:
    """Raw rows, and the code that assigns them to `train_rows` and `test_rows`."""

    train: Rows
    test: Rows | None
    code: Sequence[str]
    # Drawn points keep these from the problem that they started as.
    input_names: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    bounds: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples as the network sees them and, if they have one or two numeric inputs, in raw coordinates."""

    train: Dataset
    test: Dataset | None
    input_names: Sequence[str]
    classes: Sequence[str]  # empty for explicit targets
    encoder: Encoder | None = None
    raw_parts: Sequence[Dataset] = ()  # the training points, then any test points
    bounds: np.ndarray | None = None  # (2, inputs): the lowest and highest raw coordinates shown

    @property
    def parts(self) -> list[Dataset]:
        return [self.train] if self.test is None else [self.train, self.test]


@lru_cache(maxsize=16)
def load_bundled_source(name: str, distance: float, noise: float) -> Source:
    """Create a bundled problem by running its own lines of code, so that the two cannot disagree."""
    if name in GENERATORS:
        function, row_count = GENERATORS[name]
        options = f"distance={distance!r}, " * (name == "moons") + f"noise={noise!r}, " * bool(noise)
        code = [
            f"train_rows = bp.{function}({row_count}, {options}seed=0)",
            f"test_rows = bp.{function}({row_count // 2}, {options}seed=1)",
        ]
    elif name == CURVE:
        code = [
            "import numpy as np",
            "x = np.linspace(-3, 3, 120)[:, None]",
            f"y = np.sin(2 * x) + x / 3 + np.random.default_rng(0).normal(0, {noise!r}, x.shape)",
            "train_rows, test_rows = bp.hold_out(bp.Dataset(x, targets=y.round(6)))",
        ]
    elif name == "xor":
        code = ["train_rows = bp.xor()"]
    else:
        table = (
            "watermelon().select(['密度', '含糖率'])" if "2 inputs" in name else f"{name.replace(' ', '_')}()"
        )
        code = [f"train_rows, test_rows = bp.hold_out(bp.{table})"]
    variables: dict = {"bp": bp}
    exec("\n".join(code), variables)
    return Source(variables["train_rows"], variables.get("test_rows"), code)


def create_own_source(data: object, test: object, label: str | int | None) -> Source:
    """Wrap the user's rows. The test rows are `test`, a held-out quarter for None, or none for False."""
    rows, code = _convert_rows(data, label, "my_data")
    if rows.labels is not None and len(set(rows.labels)) < 2:
        raise ValueError(_("Every row has the same label, so there is nothing to learn: add another class."))
    if test is False or (test is None and len(rows) < MIN_ROWS_TO_SPLIT):
        return Source(rows, None, [f"train_rows = {code}"])
    if test is None:
        train_rows, test_rows = hold_out(rows)
        return Source(train_rows, test_rows, [f"train_rows, test_rows = bp.hold_out({code})"])
    if not isinstance(test, type(data)):
        message = _("test must be a {type_name}, as data is, or False for no test points.")
        raise ValueError(message.format(type_name=type(data).__name__))
    test_rows, test_code = _convert_rows(test, label, "my_test")
    return Source(rows, test_rows, [f"train_rows, test_rows = {code}, {test_code}"])


def _convert_rows(data: object, label: str | int | None, default_name: str) -> tuple[Rows, str]:
    """Return `data` as a Dataset or a Table, and an expression for that."""
    name = find_variable_name(data, default_name)
    if isinstance(data, pd.DataFrame):
        return to_table(data, label), f"bp.read_table({name}, label={label!r})"
    if not isinstance(data, Dataset | Table):
        message = _("data must be a bp.Dataset, a bp.Table, a DataFrame or one of {names}.")
        raise ValueError(message.format(names=", ".join(map(repr, DEFAULT_EPOCHS))))
    return data, name


def identify_problem(data: object, distance: float, noise: float) -> str:
    """Return the name of the bundled problem that equals `data`, so that its controls apply, or OWN."""
    if isinstance(data, str) and data in DEFAULT_EPOCHS:
        return data
    if isinstance(data, Table):
        return "watermelon" if data.to_frame().equals(bp.watermelon().to_frame()) else OWN
    for name in ["xor", *GENERATORS] if isinstance(data, Dataset) else []:
        bundled = load_bundled_source(name, distance, noise).train
        assert isinstance(data, Dataset) and isinstance(bundled, Dataset)
        if np.array_equal(data.x, bundled.x) and np.array_equal(data.labels, bundled.labels):
            return name
    return OWN


@lru_cache(maxsize=4)
def encode_source(source: Source, scale: str | None) -> Problem:
    """Encode both parts with an encoder that has seen the training rows alone."""
    encoder = Encoder.fit(source.train, scale=scale)
    parts = [part for part in (source.train, source.test) if part is not None]
    encoded_parts, raw_parts = [encoder.transform(part) for part in parts], []
    if len(encoder.columns) <= 2 and not encoder.words:
        raw_parts = list(map(Encoder.fit(source.train, scale=None).transform, parts))
    names, classes = source.input_names, source.classes
    if isinstance(source.train, Table):
        names, classes = encoder.names, list(map(str, source.train.classes))
    return create_problem(encoded_parts, raw_parts, encoder, names, classes, source.bounds)


def create_problem(
    parts: Sequence[Dataset],
    raw_parts: Sequence[Dataset],
    encoder: Encoder | None = None,
    input_names: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    bounds: np.ndarray | None = None,
) -> Problem:
    """Return a Problem, with default names and bounds for those that are None."""
    train, test = (*parts, None)[:2]
    assert train is not None
    input_names = input_names or [f"x{format_subscript(index + 1)}" for index in range(train.x.shape[1])]
    if train.labels is None:
        classes = []
    elif not classes:
        class_count = max(2, *(int(part.labels.max()) + 1 for part in parts))
        classes = [_("class {label}").format(label=label) for label in range(class_count)]
    if bounds is None and raw_parts:
        bounds = compute_bounds(np.vstack([part.x for part in raw_parts]))
    return Problem(train, test, input_names, classes, encoder, raw_parts, bounds)


def compute_bounds(values: np.ndarray) -> np.ndarray:
    """Return the lowest and highest value of each column, (2, columns), widened by a margin."""
    low, high = values.min(axis=0), values.max(axis=0)
    margin = np.where(high > low, high - low, 1.0) / 10
    return np.array([low - margin, high + margin])


def find_variable_name(value: object, default: str) -> str:
    """Return the name of a notebook variable that holds `value`."""
    variables = list(getattr(get_ipython(), "user_ns", {}).items())
    return next((name for name, other in variables if other is value and name[0] != "_"), default)
