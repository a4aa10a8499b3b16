"""The `bplab` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args)`. Its docstring is its help.
It imports the library inside `run`, so that `--help` does not wait for it.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from bplab import __version__
from bplab.i18n import _

COMMANDS = ["start", "train", "classify", "grade", "mark", "report"]


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may have no Chinese
    parser = argparse.ArgumentParser(prog="bplab", description=_("A Jupyter lab on backpropagation."))
    parser.add_argument(
        "--version", action="version", version=f"bplab {__version__}", help=_("show the version")
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"bplab.cli.{name}")
        summary = _(module.__doc__ or "")
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    try:
        return args.run(args) or 0
    except (ValueError, OSError) as error:
        print(f"bplab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
