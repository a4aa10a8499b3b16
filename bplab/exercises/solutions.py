"""The solutions that decide the marks: the reference ones, or those of a teacher's edited notebook."""

import io
import threading
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from types import CodeType

import numpy as np

from bplab.exercises import experiment, reference
from bplab.exercises.problem import Problem, decode_samples, encode_samples
from bplab.exercises.registry import EXERCISES
from bplab.exercises.variants import (
    ACTIVATIONS,
    COMMON_ACTIVATION,
    HiddenActivation,
    bind_activation,
    get_activation,
)
from bplab.i18n import _

ALL_ACTIVATIONS = [COMMON_ACTIVATION, *ACTIVATIONS]
HANDOUT_SEED = 2016  # not the grader's, so that a handout's stored results are no use in an answer

_STDOUT_LOCK = threading.Lock()


@dataclass
class Solutions:
    namespace: dict = field(default_factory=lambda: vars(reference))
    edited_names: set[str] = field(default_factory=set)
    experiment_code: list[CodeType] = field(default_factory=list)
    stored_samples: str | None = None  # from a handout's check cell

    def create_problem(self, name: str, activation: HiddenActivation) -> Problem:
        namespace = bind_activation(vars(reference), activation)
        if self.namespace is not vars(reference) and self.edited_names:
            namespace = namespace | bind_activation(self.namespace, activation)
        if self.stored_samples:
            samples = decode_samples(self.stored_samples, ALL_ACTIVATIONS.index(activation))
            return Problem(EXERCISES[name], namespace, True, samples)
        return Problem(EXERCISES[name], namespace, name in self.edited_names)

    def compute_edited_counts(self, student_id: str) -> list[float] | None:
        """Return the teacher's `my_epochs` for this id, or None if that exercise is not edited."""
        if experiment.NAME not in self.edited_names:
            return None
        namespace = self.namespace | {"student_id": student_id}
        with _STDOUT_LOCK, redirect_stdout(io.StringIO()):
            for code in self.experiment_code:
                exec(code, namespace)
        return np.ravel(namespace[experiment.NAME]).tolist()

    def encode_expected(self, name: str, uses_variant: bool) -> str:
        """Return the `expected` argument of the handout's check of an edited exercise."""
        if name == experiment.NAME:
            return ""
        activations = ALL_ACTIVATIONS if uses_variant else [COMMON_ACTIVATION]
        return encode_samples(
            [self.create_problem(name, item).create_samples(HANDOUT_SEED) for item in activations]
        )


def run_solutions(cells: list[str], checks: dict[str, bool]) -> Solutions:
    """Run the teacher's code in this process, and find the solutions that differ from the reference.

    Parameters
    ----------
    cells : list of str
        The code cells, without checks and demonstrations.
    checks : dict
        For each name that a check cell checks, whether the check takes the student's id.
    """
    solutions = _execute_cells(cells)
    for name, uses_variant in checks.items():
        if name not in solutions.namespace:
            message = _("The source notebook checks {name}, but its solutions do not define it.")
            raise ValueError(message.format(name=name))
        if name == experiment.NAME:
            student_id = solutions.namespace["student_id"]
            is_edited = np.ravel(solutions.namespace[name]).tolist() != experiment.compute_counts(student_id)
        else:
            is_edited = name in EXERCISES and _is_edited(name, solutions.namespace, uses_variant)
        solutions.edited_names |= {name} if is_edited else set()
    return solutions


def _execute_cells(cells: list[str]) -> Solutions:
    from IPython.core.inputtransformer2 import TransformerManager

    solutions = Solutions({"__name__": "solutions"})

    class Shell:
        """Runs the code inside timing magics, and ignores all other magics."""

        def run_line_magic(self, magic: str, line: str, cell: str = "") -> object:
            if magic not in ("time", "capture"):
                return None
            try:
                code = compile(cell or line, "<solution>", "eval")
            except SyntaxError:
                code = compile(cell or line, "<solution>", "exec")
            return eval(code, solutions.namespace)

        run_cell_magic = run_line_magic

        def system(self, command: str) -> None:
            pass

    solutions.namespace.update(get_ipython=Shell, display=print)
    for source in cells:
        try:
            code = compile(TransformerManager().transform_cell(source), "<solution>", "exec")
            with _STDOUT_LOCK, redirect_stdout(io.StringIO()):
                exec(code, solutions.namespace)
        except Exception as error:
            message = _("The source notebook's cell that starts {start!r} raised {error!r}: correct it.")
            raise ValueError(message.format(start=source[:40], error=error)) from None
        solutions.experiment_code += [code] if experiment.NAME in source else []
    return solutions


def _is_edited(name: str, namespace: dict, uses_variant: bool) -> bool:
    def create_samples(namespace: dict) -> list:
        return Problem(EXERCISES[name], namespace).create_samples(HANDOUT_SEED)

    def is_equal(first: list, second: list) -> bool:
        pairs = zip(first, second, strict=True)
        return all(
            sample.call(lambda *inputs, other=other: _join_outputs(other.expected)).is_correct
            for sample, other in pairs
        )

    activation = ACTIVATIONS[-1] if uses_variant else COMMON_ACTIVATION
    try:
        as_written, bound = create_samples(namespace), create_samples(bind_activation(namespace, activation))
        is_edited = not is_equal(create_samples(bind_activation(vars(reference), activation)), bound)
    except Exception as error:
        message = _(
            "The solution {name} raised {error!r} on its check's inputs. Keep its parameters and the "
            "number of values that it returns, or replace the check with assert statements."
        )
        raise ValueError(message.format(name=name, error=error)) from None
    own_activation = get_activation(namespace["student_id"]) if uses_variant else COMMON_ACTIVATION
    is_own = is_equal(as_written, create_samples(bind_activation(namespace, own_activation)))
    if not is_own or uses_variant and is_equal(as_written, bound):
        message = _(
            "The solution {name} must take its activation from the functions hidden and hidden_slope, left "
            "as they are. To give everyone one activation of your own, use other names and remove "
            "student_id from the check."
        )
        raise ValueError(message.format(name=name))
    return is_edited


def _join_outputs(outputs: list) -> object:
    return outputs if len(outputs) > 1 else outputs[0]
