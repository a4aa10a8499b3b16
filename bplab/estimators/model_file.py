"""A model as versioned JSON. docs/tables.md describes the format."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bplab.components.activations import Activation
from bplab.components.registry import ACTIVATIONS
from bplab.i18n import _
from bplab.network import Network
from bplab.tables.encoding import Encoder
from bplab.tables.formats import read_bytes
from bplab.utils.files import write_atomically
from bplab.utils.text import decode_text
from bplab.utils.validation import validate_finite_array, validate_float

FORMAT, VERSION = "bplab classifier", 2  # regressors share the name, so that 0.1.0 asks for an upgrade
ENCODER_ARRAYS = {"fill": "means", "centre": "offsets", "spread": "scales", "reach": "max_deviations"}
JsonObject = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class ModelContent:
    """The part of a model that its file stores."""

    encoder: Encoder
    network: Network
    threshold: float | None = None
    label: str = "label"  # the name of the column that it predicts
    layout: Sequence[str] = ()  # the role of each column of the training file


def write_model(path: str | os.PathLike[str], model: ModelContent, overwrite: bool) -> None:
    encoder, network = model.encoder, model.network
    if not all(isinstance(label, str | int | float) for label in encoder.classes):
        raise ValueError(_("Only text or numeric labels can be saved: convert them with astype(str)."))
    _index_by_name(network.activations)  # raises if two share a name
    target = {"centre": encoder.target_offset, "spread": encoder.target_scale}
    content = {
        "format": FORMAT,
        "version": VERSION,
        "label": model.label,
        "classes": encoder.classes,
        "target": None if encoder.classes else target,
        "threshold": model.threshold,
        "layout": list(model.layout),
        "columns": encoder.columns,
        "units": encoder.units,
        "words": encoder.words,
        "coding": encoder.coding,
        **{key: getattr(encoder, attribute) for key, attribute in ENCODER_ARRAYS.items()},
        "activations": [_serialize_activation(activation) for activation in network.activations],
        "weights": network.weights,
        "thresholds": network.thresholds,
    }
    # One line for each key. Python writes a float with every digit that it needs to round-trip.
    encode = partial(json.dumps, ensure_ascii=False, allow_nan=False, default=lambda array: array.tolist())
    text = "{\n" + ",\n".join(f'  "{key}": {encode(value)}' for key, value in content.items()) + "\n}\n"
    path = Path(path).expanduser()
    if path.exists() and not overwrite and not (path.is_file() and read_bytes(path) == text.encode()):
        message = _("{path} already exists: choose another name, or pass overwrite=True.")
        raise FileExistsError(message.format(path=path))
    write_atomically(path, text)


def read_model(path: str | os.PathLike[str], activations: Activation | Sequence[Activation]) -> ModelContent:
    custom_activations = _index_by_name(activations if isinstance(activations, Iterable) else [activations])
    data = read_bytes(path)
    if FORMAT.encode() not in data.replace(b"\0", b""):  # UTF-16 has a zero byte beside each letter
        message = _("{path} is not a bplab model: create one with bplab train FILE --save model.json.")
        raise ValueError(message.format(path=path))
    try:
        content = json.loads(decode_text(data))
        if (version := content["version"]) == 1:
            layer_activations = [content["hidden"]] * (len(content["weights"]) - 1) + [content["output"]]
            content |= {"activations": layer_activations, "target": None, "units": {}}
        if version <= VERSION:
            names = [entry["name"] for entry in content["activations"] if entry["kind"] == "custom"]
            if not (missing := [name for name in names if name not in custom_activations]):
                return _parse_content(content, custom_activations)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        message = _("{path} is damaged ({cause}): train the model again, or restore a copy.")
        raise ValueError(message.format(path=path, cause=str(error)[:120].rstrip("."))) from None
    if version <= VERSION:
        message = _("The model needs the custom activation {name!r}: use load(path, activations=[...]).")
        raise ValueError(message.format(name=missing[0]))
    message = _("{path} is from a newer bplab (format {version}, not {supported}): upgrade bplab.")
    raise ValueError(message.format(path=path, version=version, supported=VERSION))


def _index_by_name(activations: Iterable[object]) -> dict[str, Activation]:
    """Return the custom `activations` by name, which is all that tells them apart in a file."""
    by_name: dict[str, Activation] = {}
    for activation in activations:
        if not isinstance(activation, Activation):
            message = _("activations must be bp.Activation objects, got {value!r}.")
            raise ValueError(message.format(value=activation))
        is_custom = type(activation) not in ACTIVATIONS.values()
        if is_custom and by_name.setdefault(activation.name, activation) is not activation:
            message = _("Two different activations are named {name!r}: give each its own name.")
            raise ValueError(message.format(name=activation.name))
    return by_name


def _parse_content(content: JsonObject, custom_activations: dict[str, Activation]) -> ModelContent:
    columns, words, classes, layout = (content[key] for key in ["columns", "words", "classes", "layout"])
    arrays = {name: validate_finite_array(key, content[key]) for key, name in ENCODER_ARRAYS.items()}
    target = content["target"] or {"centre": 0, "spread": 1}
    encoder = Encoder(
        columns,
        words,
        content["coding"],
        classes,
        **arrays,
        units={name: str(unit) for name, unit in content["units"].items()},
        target_offset=validate_float("centre", target["centre"]),
        target_scale=validate_float("spread", target["spread"], above=0),
    )
    *hidden, output = (_parse_activation(entry, custom_activations) for entry in content["activations"])
    shared_hidden = hidden[0] if len(set(hidden)) == 1 else hidden
    network = Network.from_weights(content["weights"], content["thresholds"], shared_hidden, output)
    network.decision_threshold(content["threshold"])
    input_count, output_count = network.sizes[0], network.sizes[-1]
    class_count = 0 if content["target"] and output_count == 1 else max(2, output_count)
    is_valid_by_key = {
        "columns": _is_text_list(columns) and len(set(columns)) == len(columns),
        "words": set(words) <= set(columns) and all(map(_is_text_list, words.values())),
        "coding": encoder.coding in ("one-hot", "index"),
        "layout": _is_text_list(layout) and (not layout or layout.count("input") == len(columns)),
        "classes": isinstance(classes, list) and len(set(classes)) == len(classes) == class_count,
        "weights": input_count == len(encoder.names),
        **{key: arrays[attribute].shape == (input_count,) for key, attribute in ENCODER_ARRAYS.items()},
    }
    is_valid_by_key["spread"] &= bool((encoder.scales > 0).all())
    for key, is_valid in is_valid_by_key.items():
        if not is_valid:
            raise ValueError(_("{key!r} is invalid or does not match the other keys").format(key=key))
    return ModelContent(encoder, network, content["threshold"], str(content["label"]), layout)


def _is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _serialize_activation(activation: Activation) -> JsonObject:
    for kind, activation_class in ACTIVATIONS.items():
        if type(activation) is activation_class:
            return {"kind": kind, **asdict(activation)}  # type: ignore[call-overload]
    return {"kind": "custom", "name": activation.name}


def _parse_activation(entry: JsonObject, custom_activations: dict[str, Activation]) -> Activation:
    parameters = dict(entry)
    kind = parameters.pop("kind")
    return custom_activations[parameters["name"]] if kind == "custom" else ACTIVATIONS[kind](**parameters)
