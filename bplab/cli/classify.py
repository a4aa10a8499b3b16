"""Predict the labels of a file's rows, or of typed lines, with a model that bplab train saved."""

import argparse
import sys
from typing import TYPE_CHECKING

from bplab.i18n import _

if TYPE_CHECKING:
    from bplab.estimators.models import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_("the saved model, such as model.json"))
    parser.add_argument("file", metavar="FILE", nargs="?", help=_("the rows; without it, type one a line"))
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=_("the decimal mark: . or ,"))


def run(args: argparse.Namespace) -> int:
    from bplab.estimators.models import Model
    from bplab.estimators.prediction import predict_file
    from bplab.tables.formats import read_bytes

    model = Model.load(args.model)
    if args.file is None:
        return _predict_typed_lines(model)
    predictions = predict_file(model, read_bytes(args.file), args.decimal)
    print("\n".join([*predictions.lines, *predictions.notes]))
    if predictions.rejected_count:
        message = _("{count:,} row(s) got no answer: fix them, or write ? for an unknown value.")
        raise ValueError(message.format(count=predictions.rejected_count))
    return 0


def _predict_typed_lines(model: "Model") -> int:
    from bplab.estimators.prediction import predict_line
    from bplab.tables.cells import format_list

    is_interactive, has_rejected = sys.stdin.isatty(), False
    if is_interactive:
        message = _("Type {names} (? for a missing value), or q to quit.")
        print(message.format(names=format_list(model.encoder.columns)))
    while True:
        try:
            line = input("> " if is_interactive else "").strip()
            if line.lower() in ("q", "quit", "exit"):
                break
            if line:
                print(f"{model.label}: {predict_line(model, line)}", flush=True)
        except EOFError:
            break
        except ValueError as error:
            has_rejected = True
            print(error, flush=True)
    return int(has_rejected and not is_interactive)
