"""Write what an installed bplab knows of teacher/exercises.ipynb: the blank handout, and fingerprints.

    uv run python teacher/publish.py

Run it after every edit of the notebook. Fingerprints of earlier solutions are kept, since those stay public.
"""

import json

from bplab.exercises import source
from bplab.grading.similarity import compute_fingerprints

PUBLISHED_PATH = source.DATA_DIRECTORY / "published.json"


def describe_solutions(cells, earlier):
    """Return the digest of the notebook's code, and its solutions' fingerprints with the `earlier` ones."""
    description = {"code_digest": source.compute_code_digest(cells)}
    for kind, cell_type in [("code", "code"), ("prose", "markdown")]:
        fingerprints = set(earlier.get(kind, []))
        for cell in cells:
            if cell["cell_type"] == cell_type and source.get_nbgrader_metadata(cell).get("solution"):
                fingerprints |= compute_fingerprints(cell["source"], kind)
        description[kind] = sorted(fingerprints)
    return description


if __name__ == "__main__":
    cells = source.read_notebook(source.TEACHER_SOURCE)["cells"]
    description = describe_solutions(cells, json.loads(PUBLISHED_PATH.read_bytes()))
    PUBLISHED_PATH.write_bytes(json.dumps(description).encode() + b"\n")
    source.PACKAGED_HANDOUT.write_bytes(source.handout(source.TEACHER_SOURCE).encode())
