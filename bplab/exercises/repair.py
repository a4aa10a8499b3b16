"""Exercise 8: test a repaired program for each of its five faults, by how it responds to changed tables."""

import numpy as np

from bplab.exercises.answers import Answers
from bplab.exercises.comparison import Sample
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.i18n import N_, _

NAME = "pick_melons"
ID, DENSITY, SUGAR, GOOD = range(4)
ROW_COUNT = 16
EXTREME_MELONS = np.array([[5, 1.5, -0.5, 0], [5, -0.5, 1.5, 0]])  # any sound threshold calls one of them bad

# Each fault's title and hint.
USES_ID = (
    N_("the id is used as an input"),
    N_("The table is sorted by label, so the id gives the answer away. It says nothing of a new melon."),
)
SWAPS_COLUMNS = (
    N_("density and sugar change places"),
    N_("The unit is trained on them in one order, and is given the new melons in the other."),
)
LEARNS_FROM_TEST = (
    N_("the scaling or the unit is fitted on the test rows too"),
    N_("Held-out rows must have no say in anything that is learned, and a mean is learned."),
)
MISPLACES_THRESHOLD = (
    N_("the decision threshold does not suit a logistic output"),
    N_("Every melon gets the same class. What range does a logistic output have?"),
)
SCORES_TRAINING_ROWS = (
    N_("the accuracy is not measured on the test rows"),
    N_("Accuracy on the training rows shows how well the unit remembers, not how well it picks."),
)
# These two are not in the faulty program, but a repair can introduce them.
IGNORES_INPUT = (N_("density or sugar is not used"), N_("The unit needs both, and no other column."))
IS_INCONSISTENT = (
    N_("the accuracy or the outputs are not those of the trained unit"),
    N_(
        "Give the test rows and the new melons the columns, the mean and the deviation of the training rows. "
        "Return the share of right answers, and the outputs themselves."
    ),
)


@np.errstate(all="ignore")
def check_repair(answers: Answers, seed: int | None) -> None:
    """Raise IncorrectAnswerError unless all five faults are gone. Each repair earns a fifth of the points."""

    def run_program(train: np.ndarray, test: np.ndarray, new: np.ndarray) -> tuple[float, np.ndarray]:
        call = Sample("", (train, test, new[:, :GOOD]), [np.zeros(()), np.zeros(len(new))])
        call = call.call(lambda *tables: answers.call_function(NAME, tables, {}, {}))
        accuracy, outputs = call.actual
        if isinstance(call.result, CallError):
            raise IncorrectAnswerError(str(call.result))
        if accuracy is None or outputs is None or (accuracy.shape, outputs.shape) != ((), (len(new),)):
            raise IncorrectAnswerError(_("it should return the accuracy, and one output for each new melon"))
        return float(accuracy), outputs

    rng = np.random.default_rng(seed)
    train, test = _create_melons(rng), _create_melons(rng)
    is_good = train[:, GOOD] == 1
    accuracy, outputs = run_program(train, train, train)
    gap = outputs[is_good].mean() - outputs[~is_good].mean()
    relabelled = _replace_column(train, GOOD, ~is_good)
    relearned = run_program(relabelled, relabelled, train)[1]
    if not gap * (relearned[is_good].mean() - relearned[~is_good].mean()) < 0:
        raise IncorrectAnswerError(_("its outputs are not learned from the training labels"))

    def changes_outputs(*tables: np.ndarray) -> bool:
        return not np.allclose(outputs, run_program(*tables)[1])

    renumbered = _replace_column(train, ID, np.argsort(np.argsort(is_good)))
    good_accuracy, mislabelled_accuracy, extreme_accuracy = (
        run_program(train, rows, train)[0]
        for rows in (test[is_good], _replace_column(test[is_good], GOOD, 0), EXTREME_MELONS)
    )
    ignores_test = good_accuracy == mislabelled_accuracy == accuracy
    mirrored = [_replace_column(train, index, train[::-1, index]) for index in (DENSITY, SUGAR)]
    has_fault = {
        USES_ID: changes_outputs(renumbered, train, renumbered),
        SWAPS_COLUMNS: gap < 0,
        LEARNS_FROM_TEST: changes_outputs(train, test[is_good], train),
        # The classes are of equal size and far apart, so only a constant answer is right for half of them.
        MISPLACES_THRESHOLD: accuracy == 0.5 and (ignores_test or extreme_accuracy == 0),
        SCORES_TRAINING_ROWS: ignores_test,
    }
    faults = [fault for fault, is_present in has_fault.items() if is_present]
    is_consistent = good_accuracy == accuracy > 0 and np.array_equal(outputs > 0.5, is_good)
    is_consistent &= np.allclose(outputs[is_good], run_program(train, train, train[is_good])[1])
    if not faults and (not is_consistent or set(outputs) == {0, 1}):
        faults = [IS_INCONSISTENT]
    elif not faults and not all(changes_outputs(train, train, new) for new in mirrored):
        faults = [IGNORES_INPUT]
    if faults:
        (title, hint), *later = [(_(title), _(hint)) for title, hint in faults]
        reading = _("Reread how notebook 2 prepares its melons and tests its network.")
        raise IncorrectAnswerError(title, [hint, reading], later, score=(5 - len(faults)) / 5)


def _create_melons(rng: np.random.Generator) -> np.ndarray:
    """Return a table whose good melons are light and sweet, and whose ids say nothing of the label."""
    is_good = np.arange(ROW_COUNT) % 2 == 0
    density = rng.uniform(0.5, 0.6, ROW_COUNT) + np.where(is_good, 0, 0.3)
    sugar = rng.uniform(0.05, 0.15, ROW_COUNT) + np.where(is_good, 0.3, 0)
    return np.column_stack([np.arange(ROW_COUNT) // 2, density, sugar, is_good])


def _replace_column(table: np.ndarray, index: int, values: np.ndarray | int) -> np.ndarray:
    table = table.copy()
    table[:, index] = values
    return table
