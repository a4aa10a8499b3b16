"""The values that pass between a check and an answer, and their JSON form."""

import json
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


def normalize_value(value: Any) -> Any:
    """Return `value` as numbers, strings, arrays, lists, tuples and dicts, with nothing left to compute."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Real) or hasattr(value, "__float__") and not hasattr(value, "__len__"):
        return float(value)
    if hasattr(value, "__array__"):
        array = np.array(value)
        return normalize_value(array.tolist()) if array.dtype.kind not in "biuf" else array
    if isinstance(value, Mapping):
        return {normalize_value(key): normalize_value(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return (tuple if isinstance(value, tuple) else list)(map(normalize_value, value))
    return f"<{type(value).__name__}>"


def dump_json(value: Any) -> str:
    """Return a normalized value as one line of ASCII JSON that keeps the type of each container."""
    return json.dumps(_tag_containers(value), separators=(",", ":"), default=float)


def load_json(text: str | bytes) -> Any:
    """Invert `dump_json`. Unlike unpickling, this is safe whoever wrote the text."""
    return json.loads(text, object_hook=_build_container)


def _tag_containers(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    for tag, container in _CONTAINERS.items():
        if isinstance(value, container):
            return {tag: list(map(_tag_containers, value.items() if tag == "dict" else value))}
    return value


def _build_container(tagged: dict) -> Any:
    [(tag, items)] = tagged.items()
    return np.array(items) if tag == "array" else _CONTAINERS[tag](items)
