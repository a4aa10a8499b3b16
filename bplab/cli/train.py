"""Train a classifier or a regressor on a table, and test it on held-out rows."""

import argparse
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bplab.i18n import _


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_("CSV, text, a workbook or ARFF, with one sample a row"))
    add("--save", metavar="MODEL", help=_("where to write the model, such as model.json"))
    add("--overwrite", action="store_true", help=_("replace MODEL if it exists"))

    add = parser.add_argument_group(_("reading the file (a COLUMN is a name or a number)")).add_argument
    add("--label", metavar="COLUMN", help=_("the column to predict"))
    add("--task", choices=["classification", "regression"], help=_("(default: inferred from the label)"))
    add("--drop", metavar="COLUMN", action="append", default=[], help=_("leave it out; may be repeated"))
    add("--keep", metavar="COLUMN", action="append", default=[], help=_("use an id, a date or free text"))
    add("--header", action=argparse.BooleanOptionalAction, help=_("whether the first row names the columns"))
    add("--decimal", choices=[".", ","], metavar="MARK", help=_("the decimal mark: . or ,"))

    note = _("Above 50 rows, cross-validation chooses the epochs and the penalty, unless you set either.")
    add = parser.add_argument_group(_("the lab sheet's seven settings"), note).add_argument
    add("--units", type=int, nargs="+", metavar="N", help=_("in each hidden layer, or 0 for none"))
    activations = _("logistic, logistic:2, tanh, tanh:2,2, relu, leaky-relu or identity; once or per layer")
    add("--activation", metavar="F", action="append", help=activations)
    add("--rate", help=_("0.1, annealed:0.1, linear:0.1,0.00001,50 or adaptive:0.1"))
    add("--init", help=_("uniform:-0.5,0.5, normal:0,0.01, integers:-5,4, zeros, xavier or he"))
    add("--epochs", type=int, metavar="N")
    add("--target-error", type=float, metavar="E", help=_("stop below this mean error, formula 5.16"))
    add("--threshold", type=float, metavar="T", help=_("the output that divides two classes"))

    add = parser.add_argument_group(_("other settings")).add_argument
    add("--output", metavar="F", help=_("the output units' activation: as for --activation, or softmax"))
    add("--loss", help=_("squared or cross-entropy"))
    add("--optimizer", help=_("plain (default), momentum, momentum:0.8 or adam"))
    add("--batch-size", type=int, metavar="N", help=_("(default: 1, standard BP, or 64 above 2,500 rows)"))
    add("--penalty", type=float, metavar="P", help=_("the weights' share of the error, formula 5.17"))
    add("--words", choices=["one-hot", "index"], help=_("how categories become inputs"))
    add("--scale", choices=["standard", "max", "none"], default="standard", help=_("how numbers are scaled"))
    add("--folds", type=int, metavar="K", help=_("(default: leave-one-out up to 50 rows, else 5)"))
    add("--seed", type=int, metavar="N")


def run(args: argparse.Namespace) -> None:
    from bplab.estimators.cross_validation import cross_validate
    from bplab.estimators.models import Model
    from bplab.tables.formats import read_bytes
    from bplab.tables.reading import TableWarning, read_table
    from bplab.training import DivergenceWarning

    settings = _parse_settings(args)
    content = read_bytes(args.file)
    if args.save:
        _check_output_path(Path(args.save).expanduser(), Path(args.file).expanduser(), args.overwrite)
    with warnings.catch_warnings(action="error", category=DivergenceWarning):
        options = {name: getattr(args, name) for name in ["drop", "keep", "header", "decimal", "task"]}
        warnings.simplefilter("ignore", TableWarning)  # the summary shows the notes
        table = read_table(content, args.label, **options)
        print(table.summary(), end="\n\n", flush=True)
        try:
            result = cross_validate(table, args.folds, **settings)
            model = Model.fit(table, **settings)
        except DivergenceWarning as warning:
            raise ValueError(str(warning)) from None
        print(result.summary(model))
    if args.save:
        model.save(args.save, args.overwrite)
        print()
        print(_("Saved {path}, trained on all {count:,} rows.").format(path=args.save, count=len(table)))


def _check_output_path(path: Path, table_path: Path, overwrite: bool) -> None:
    """Reject, before training, a path that could not be written after it."""
    if path.is_dir() or (path.exists() and path.samefile(table_path)):
        message = _("{path} is a directory or the table itself: give the model a name such as model.json.")
        raise ValueError(message.format(path=path))
    if path.exists() and not overwrite:
        message = _("{path} already exists: choose another name, or add --overwrite.")
        raise FileExistsError(message.format(path=path))
    if not path.parent.is_dir():
        raise FileNotFoundError(_("The output directory {path} does not exist.").format(path=path.parent))


def _parse_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `Classifier.fit` that the command line sets."""
    from bplab.components import registry
    from bplab.estimators.config import KEYWORDS

    registries = registry.REGISTRIES | {"rate": registry.SCHEDULES}
    settings = {name: value for name, value in vars(args).items() if name in KEYWORDS and value is not None}
    for name in settings.keys() & registries.keys():
        texts = settings[name] if isinstance(settings[name], list) else [settings[name]]
        components = [_parse_component(name, text, registries[name]) for text in texts]
        settings[name] = components if len(components) > 1 else components[0]
    return settings | {"scale": None if args.scale == "none" else args.scale}


def _parse_component(option: str, text: str, registry: Mapping[str, type]) -> object:
    """Return the component that `text` names: bp.Tanh(2, 2) for tanh:2,2."""
    name, _colon, arguments = text.lower().replace("sigmoid", "logistic").partition(":")
    try:
        if option == "rate" and name not in registry:
            return float(text)
        values = [float(argument) for argument in arguments.split(",")] if arguments else []
        return registry[name](*(int(x) if abs(x) < 2**53 and x.is_integer() else x for x in values))
    except (ValueError, KeyError, TypeError) as error:  # TypeError: too few or too many parameters
        message = _("--{option} {text} is invalid ({cause}): see bplab train --help for {names}.")
        raise ValueError(
            message.format(option=option, text=text, cause=error, names=", ".join(registry))
        ) from None
