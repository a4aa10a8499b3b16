"""Mark written answers and lab reports in JupyterLab."""

import argparse
import os
from pathlib import Path

from bplab.cli import main
from bplab.i18n import _, get_language


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sheet", type=Path, metavar="SHEET", help=_("the --out of bplab grade"))


def run(args: argparse.Namespace) -> None:
    import nbformat
    from jupyterlab.labapp import LabApp

    from bplab.grading.pipeline import GradingRun

    if main(["grade", "--update", "--out", str(args.sheet)]):  # takes in what was typed in the sheet
        raise SystemExit(1)
    path = GradingRun(args.sheet.resolve()).notebook_path
    if not path.exists():
        code = [
            "# " + _("Press Shift+Enter to start marking."),
            "from bplab.grading.marking_view import MarkingView",
            f"MarkingView({args.sheet.name!r})",
        ]
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("\n".join(code))])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        notebook.metadata.bplab = {"language": get_language()}
        nbformat.write(notebook, path)
    print(_("Open {path} in JupyterLab, and run its cell.").format(path=path))
    if "JUPYTER_SERVER_URL" not in os.environ:  # it is set in the terminals of a running JupyterLab
        LabApp.launch_instance([str(path), f"--ServerApp.root_dir={path.parent}"])
