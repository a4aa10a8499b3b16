"""Write what an installed bplab knows of teacher/exercises.ipynb: the blank handout, and fingerprints.

    uv run python teacher/publish.py

It also writes exercises.zh.ipynb. Run it after every edit of the notebook or its translation.
Fingerprints of earlier solutions are kept, since those stay public.
"""

import json

from bplab.exercises import source
from bplab.grading.similarity import compute_fingerprints
from bplab.i18n import use_language
from bplab.i18n.notebook_translation import translate_notebook

PUBLISHED_PATH = source.DATA_DIRECTORY / "published.json"
CHINESE_SOURCE = source.TEACHER_SOURCE.with_suffix(".zh.ipynb")


def describe_solutions(cells, earlier):
    """Return the digests of both editions' code, and its solutions' fingerprints with the `earlier` ones."""
    description = {
        "code_digests": [
            source.compute_code_digest(cells),
            source.compute_code_digest(source.read_notebook(CHINESE_SOURCE)["cells"]),
        ]
    }
    for kind, cell_type in [("code", "code"), ("prose", "markdown")]:
        fingerprints = set(earlier.get(kind, []))
        for cell in cells:
            if cell["cell_type"] == cell_type and source.get_nbgrader_metadata(cell).get("solution"):
                fingerprints |= compute_fingerprints(cell["source"], kind)
        description[kind] = sorted(fingerprints)
    return description


if __name__ == "__main__":
    CHINESE_SOURCE.write_bytes(
        translate_notebook(source.TEACHER_SOURCE.read_text(encoding="utf-8"), "zh").encode()
    )
    cells = source.read_notebook(source.TEACHER_SOURCE)["cells"]
    description = describe_solutions(cells, json.loads(PUBLISHED_PATH.read_bytes()))
    PUBLISHED_PATH.write_bytes(json.dumps(description).encode() + b"\n")
    with use_language("en"):
        source.PACKAGED_HANDOUT.write_bytes(source.handout(source.TEACHER_SOURCE).encode())
