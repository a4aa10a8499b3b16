"""The one reader of users' notebooks, for the handout, the grader and the report."""

import json
from pathlib import Path
from typing import Any

from bplab.i18n import _

MAX_NOTEBOOK_BYTES = 100_000_000

Json = dict[str, Any]


def read_notebook(path: Path, display_name: str = "") -> Json:
    """Return the notebook at `path`, with each cell's source as one string. None of its code runs."""
    name = display_name or path.name
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        message = _("{name} is over {limit} MB: clear its outputs and save it again.")
        raise ValueError(message.format(name=name, limit=MAX_NOTEBOOK_BYTES // 10**6))
    return parse_notebook(path.read_bytes(), name)


def parse_notebook(content: bytes, name: str) -> Json:
    try:
        notebook = json.loads(content)
        notebook["metadata"] = dict(notebook.get("metadata", {}))
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"]).replace("\r\n", "\n")
            cell["cell_type"] = str(cell["cell_type"])
            cell["metadata"] = dict(cell.get("metadata", {}))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = _("{name} is corrupt or not a notebook: save it again in JupyterLab.")
        raise ValueError(message.format(name=name)) from None
    return notebook
