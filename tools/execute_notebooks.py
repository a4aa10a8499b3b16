"""Regenerate the executed Chinese copies in notebooks/zh, from the English notebooks and the catalogs."""

import argparse
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from bplab.i18n import LANGUAGE_FILE
from bplab.i18n.notebook_translation import translate_notebook
from bplab.utils.files import NOTEBOOKS

TEMPLATE_NAME = "7-lab-report.ipynb"  # stored without outputs in English, since each student's are their own


def execute_notebook(notebook_json: str, path: Path) -> None:
    """Run a notebook in the directory of `path`, whose LANGUAGE_FILE sets its language, and save it there."""
    notebook = nbformat.reads(notebook_json, as_version=4)
    metadata = notebook.metadata.copy()
    client = NotebookClient(notebook, store_widget_state=False, record_timing=False, coalesce_streams=True)
    client.execute(cwd=str(path.parent), env=os.environ | {"TQDM_DISABLE": "1", "JPY_SESSION_NAME": ""})
    notebook.metadata = metadata  # without this machine's Python version
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
    print(f"wrote {path.relative_to(NOTEBOOKS.parent)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", metavar="NUMBER", help="which notebooks (default: all)")
    parser.add_argument("--english", action="store_true", help="also renew the English notebooks' outputs")
    args = parser.parse_args()
    (directory := NOTEBOOKS / "zh").mkdir(exist_ok=True)
    (directory / LANGUAGE_FILE).write_bytes(b"zh\n")
    for path in sorted(NOTEBOOKS.glob(f"[{''.join(args.numbers) or '1-9'}]-*.ipynb")):
        source = path.read_text(encoding="utf-8")
        if args.english and path.name != TEMPLATE_NAME:
            execute_notebook(source, path)
        execute_notebook(translate_notebook(source, "zh"), directory / path.name)
    return 0


if __name__ == "__main__":
    sys.exit(main())
