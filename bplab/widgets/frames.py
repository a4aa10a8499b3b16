"""A frame: the arrays and translated text that the view draws. frontend/frames.d.ts has the same types.

Points are (count, 2) arrays of uint16 in the unit square. A role names a color of the theme.
"""

from typing import Literal, NamedTuple, NotRequired, TypedDict

import numpy as np

COORDINATE_SCALE = 65535  # a coordinate of 1

Score = tuple[str, str]  # label, value
LegendEntry = tuple[str, str, str]  # label, symbol, and a role or a color
Axis = tuple[str, list[tuple[float, str]]]  # label, and each tick's position and label
Line = tuple[str, np.ndarray]  # role, points


class Message(NamedTuple):
    level: Literal["hint", "info", "busy", "success", "alert"]
    text: str
    action: str = ""  # the type of the event that its button sends


class Panel(TypedDict):
    title: str
    scores: list[Score]
    legend: list[LegendEntry]


class PlotPanel(Panel):
    axes: list[Axis]
    lines: list[Line]
    points: np.ndarray  # the samples, or the marker of the epoch on screen


class DataPanel(PlotPanel):
    kind: str  # "plane" or "rows" for classes, "curve" or "scatter" for explicit targets
    classes: list[LegendEntry]
    labels: np.ndarray
    samples: np.ndarray  # the index of each training point; the points after these are test points
    regions: np.ndarray | None  # (rows, columns, RGBA)
    bands: list[np.ndarray]  # for each class, two corners of where it is predicted correctly


class LayerFrame(TypedDict):
    caption: str
    names: list[str]
    maps: np.ndarray  # each unit's output, (units, rows, columns) of int8
    weights: NotRequired[np.ndarray]
    saturation: NotRequired[list[float]]
    gradient: NotRequired[tuple[str, float]]  # its norm, and the length of its bar


class NetworkPanel(Panel):
    layers: list[LayerFrame]


class MicroscopePanel(TypedDict):
    sample_index: int
    menus: list[list[str]]  # the options for a weight's layer, source and unit
    fields: list[tuple[str, list[float]]]  # sample, value, rate: text, and a slider's value, min, max, step
    stages: list[tuple[str, str]]  # title, formula
    stage: tuple[int, str, int]  # index, kind, layer
    caption: str  # HTML, as is the table
    table: str
    unit_values: list[list[list[tuple[str, str]]]]  # by layer and unit: text, role


class Frame(TypedDict, total=False):
    messages: list[Message]
    data: DataPanel
    network: NetworkPanel
    error: PlotPanel
    microscope: MicroscopePanel
    highlighted_weight: tuple[int, int | None, int] | None  # layer, source (None for the threshold), unit
    timeline: tuple[int, int]  # the epoch on screen, and the last
    active_buttons: list[str]
    data_name: str
    code: str
    is_stale: bool
