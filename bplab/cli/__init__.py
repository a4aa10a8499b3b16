"""The `bplab` command.

Each subcommand is a module here with `add_arguments(parser)` and `run(args)`. Its docstring is its help.
It imports the library inside `run`, so that `--help` answers at once.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from bplab import __version__
from bplab.i18n import N_, _

COMMANDS = ["start", "train", "classify", "grade", "report"]
# The messages of argparse that a user is likely to see, listed for the catalog.
ARGPARSE_MESSAGES = [
    N_("usage: "),
    N_("positional arguments"),
    N_("options"),
    N_("show this help message and exit"),
    N_("%(prog)s: error: %(message)s\n"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("the following arguments are required: %s"),
    N_("unrecognized arguments: %s"),
    N_("expected one argument"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
    N_("invalid %(type)s value: %(value)r"),
]


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may have no Chinese
    vars(argparse)["_"] = _  # its own gettext function reads only compiled catalogs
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
