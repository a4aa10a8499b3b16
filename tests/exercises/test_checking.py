"""The notebook's checks: right answers pass, and wrong ones get a true diagnosis and partial credit."""

import sys
from itertools import combinations

import numpy as np
import pytest
from students import EXPERIMENT, MISTAKES, REPAIRS, RIGHT, edit_answer, repair_program, write_gradients

import bplab as bp
from bplab.exercises import check, get_activation, reference, seed_of
from bplab.exercises.answers import Namespace
from bplab.exercises.checking import check_answer
from bplab.exercises.errors import IncorrectAnswerError
from bplab.exercises.registry import EXERCISES, draw_inputs
from bplab.exercises.solutions import Solutions
from bplab.exercises.variants import ACTIVATIONS, COMMON_ACTIVATION, bind_activation


def run_cells(*cells):
    """Return a notebook's variables after the right answers and then these cells have run."""
    variables = {"__name__": "__main__", "np": np, "bp": bp, "check": check, "seed_of": seed_of}
    for source in [*RIGHT.values(), *cells]:
        exec(source, variables)
    return variables


def find_error(name, *cells, student_id=None, seed=0):
    try:
        return check_answer(name, Namespace(run_cells(*cells)), Solutions(), student_id, seed)
    except IncorrectAnswerError as error:
        return error


@pytest.mark.parametrize("name", [*EXERCISES, "pick_melons"])
def test_check_accepts_right_answer_on_any_inputs(name):
    assert [find_error(name, repair_program(), seed=seed) for seed in range(5)] == [None] * 5


@pytest.mark.parametrize(
    "source",
    [
        "def slope(out, which, a, b):\n"
        "    return [a * z * (1 - z) if which == 'logistic' else b * (a - z * z / a) for z in out]",
        "def output_term(p, y, a):\n    return np.float32(a * p * (1 - p) * (y - p))[:, None]",
        "def hidden_term(b, w, g, a):\n    return np.matrix(np.einsum('h,hj,j->h', a * (b - b**2), w, g))",
        "def annealed_rates(start, halfway, epochs):\n"
        "    for n in range(epochs):\n        yield start * halfway / (halfway + n)",
        "def mean_error(y_hat, y):\n    y_hat -= y.reshape(y_hat.shape)\n"
        "    return np.linalg.norm(y_hat) ** 2 / (2 * len(y))",
    ],
)
def test_check_accepts_other_return_types(source):
    assert find_error(source[4 : source.index("(")], source) is None


@pytest.mark.parametrize(("name", "old", "new", "words"), MISTAKES, ids=[f"{m[0]}-{m[3]}" for m in MISTAKES])
def test_check_names_known_mistake(name, old, new, words):
    error = find_error(name, edit_answer(name, old, new))
    assert words in f"{error.reason} {error.hints[0]}" and not error.later_mistakes and not error.example


@pytest.mark.parametrize("name", EXERCISES)
def test_mistakes_all_apply_to_reference(name):
    applied = [mistakes[0] for mistakes, _code in EXERCISES[name].mistaken_versions if len(mistakes) == 1]
    assert applied == EXERCISES[name].known_mistakes


def test_forward_hint_does_not_cite_chain_rule():
    assert "chain rule" not in str(find_error("forward", edit_answer("forward", "-a * x", "-x")))


def test_check_names_two_mistakes_one_at_a_time():
    error = find_error("mean_error", "def mean_error(y_hat, y):\n    return np.mean((y_hat - y) ** 2) / 2")
    assert "became (m, m)" in error.reason and "averaged too" in error.later_mistakes[0][0]
    assert "left after this one: 1" in str(error) and "averaged too" not in str(error)


def test_check_lists_remaining_faults_of_program():
    for seed, fixed in enumerate(subset for size in range(5) for subset in combinations(REPAIRS, size)):
        error = find_error("pick_melons", repair_program(fixed), seed=seed)
        titles = [error.reason, *(title for title, _ in error.later_mistakes)]
        remaining = [words for words in REPAIRS if words not in fixed]
        assert all(words in title for words, title in zip(remaining, titles, strict=True))
        assert error.score == len(fixed) / 5


SCALING = "mean, sd = known.mean(axis=0), known.std(axis=0)"
SCALED = "(x - mean) / sd, (x_test - mean) / sd, (x_new - mean) / sd"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("std(axis=0)", "std(axis=0, ddof=1)"),
        (SCALING, "mean, sd = known.min(axis=0), np.ptp(known, axis=0)"),
        (SCALING, "mean, sd = 0, known.max(axis=0)"),
        (SCALING, "mean, sd = 0, 1"),
        ("return accuracy,", "return round(accuracy, 2),"),
        ("return accuracy, output(x_new)", "return 100 * accuracy, output(x_new).round(3).tolist()"),
        ("> 0.5", ">= 0.5"),
    ],
)
def test_check_accepts_other_repair_of_program(old, new):
    assert old in repair_program()
    errors = [find_error("pick_melons", repair_program().replace(old, new), seed=seed) for seed in range(20)]
    assert errors == [None] * 20


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (SCALED, "[(rows - rows.mean(0)) / rows.std(0) for rows in (x, x_test, x_new)]", "training rows"),
        ("(x_test - mean) / sd", "(x_test - x_test.mean(0)) / x_test.std(0)", "training rows"),
        ("(x_test - mean) / sd", "x_test", "training rows"),
        ("(x_new - mean) / sd", "x_new", "training rows"),
        ("test[:, [1, 2]]", "test[:, [2, 1]]", "the columns"),
        ("test[:, [1, 2]]", "test[:, [0, 1]]", "the columns"),
        ("== test", "!= test", "share of right answers"),
        ("np.mean((", "np.sum((", "share of right answers"),
        ("accuracy, output(x_new)", "accuracy, output(x_new) > 0.5", "outputs themselves"),
        ("[1, 2]", "[1]", "density or sugar is not used"),
        (
            "    x, y = train",
            "    train = np.vstack([train, test])\n    x, y = train",
            "on the test rows too",
        ),
    ],
)
def test_check_names_fault_that_repair_introduces(old, new, words):
    assert old in repair_program()
    for seed in range(9):
        error = find_error("pick_melons", repair_program().replace(old, new), seed=seed)
        assert words in f"{error.reason} {error.hints[0]}" and error.score == 0.8


def test_check_scores_program_that_learns_nothing_zero():
    assert find_error("pick_melons", "def pick_melons(train, test, new):\n    return 1, new[:, 2]").score == 0


def test_check_gives_same_hint_on_every_run():
    messages = set()
    for _ in range(3):
        with pytest.raises(IncorrectAnswerError) as raised:
            run_cells(edit_answer("hidden_term", "(1 - b)", "(2 - b)"), "check('hidden_term')")
        messages.add(str(raised.value))
    assert len(messages) == 1


SHUFFLE = "in rates:\n        order = np.random.permutation(m); X, Y = X[:, order], Y[:, order]"


@pytest.mark.parametrize(
    ("name", "old", "new", "words", "score"),
    [
        ("bp_step", "gamma -=", "gamma +=", "Already right: v; w; theta", 0.75),
        ("bp_step", "v +=", "v -=", "v came out wrong", 0.75),
        ("bp_step", "gamma -= eta", "gamma -= 1", "right for eta = 1", 0.75),
        ("bp_step", "v, gamma, w, theta\n", "v, w, gamma, theta\n", "gamma should have shape", 0.5),
        ("bp_step", "x[:, None] * e", "x[-1] * e", "right for one input, but not for several", 0.75),
        ("slope", 'kind == "tanh"', 'kind != "tanh"', "the two kinds are swapped", 0),
        ("slope", "a * b * (1", "b * (1", "right for a = 1", 0.5),
        ("slope", "** 2", "^ 2", "^ for a power", 0.5),
        ("forward", "1 / (1 + np.exp(-a * x))", "a / (1 + np.exp(-x))", "right for a = 1", 0),
        ("forward", "layer(b, w, theta)", "f(b @ w - gamma[0], a)", "thresholds or biases are 0", 0.5),
        ("forward", " - t,", ",", "thresholds or biases are 0", 0),
        ("mean_error", " / 2", "", "factor ½ is missing", 0),
        ("mean_error", "y = y[:, None]", "y = y[:, None] ** 2 + 1", "E came out wrong", 0.5),
        ("bp_step", "-=", "-", "gamma, theta came out wrong", 0.5),
        ("gradients", ", keepdims=True", "", "db1 should have shape", 0.5),
        ("train_network", "    return", "        return", "right for one epoch", 0),
        ("hidden_term", "np.dot(w, g)", "w.sum(1) * g.sum()", "right for one output unit", 0),
        ("gradients", "True) / m", "True)", "right for one sample", 0.5),
        ("gradients", "np.dot(dZ1, X.T)", "np.dot(X, dZ1.T)", "dW1 should have shape", 0.75),
        ("gradients", "dZ2, A1.T", "dZ2, Z1.T", "dW2 came out wrong", 0.75),
        ("gradients", "W2.T, dZ2", "W2.T, A2 - Y", 'Already right: dW2; db2; loss="cross-entropy"', 0.75),
        ("train_network", "in rates:", SHUFFLE, "different values for the same inputs", 0.25),
        ("train_network", "in rates:", SHUFFLE.replace("random.", "random.default_rng(0)."), "order", 0.25),
        ("train_network", "- eta *", "- eta / batch_size *", "Already right: batch_size=1", 0.25),
        ("train_network", "in rates:", "in rates[::-1]:", "right for one epoch", 0),
    ],
)
@pytest.mark.slow
def test_check_describes_unnamed_mistake_with_partial_credit(name, old, new, words, score):
    error = find_error(name, edit_answer(name, old, new))
    assert words in str(error) and error.score == score


def test_check_shows_inputs_that_reproduce_unnamed_mistake():
    error = find_error("hidden_term", edit_answer("hidden_term", "(1 - b)", "(2 - b)"))
    shown = {"np": np}
    exec("if True:\n" + "\n".join(line for line in error.example.splitlines() if line[0] == " "), shown)
    a, b, w, g = (shown[name] for name in "abwg")
    np.testing.assert_allclose(shown["expected"], a * b * (1 - b) * (w @ g), atol=1e-6)
    np.testing.assert_allclose(shown["actual"], a * b * (2 - b) * (w @ g), atol=1e-6)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise NotImplementedError()", "no answer"),
        ("pass", "returns nothing"),
        ("return x, x, x", "2 values: b, y_hat"),
        ("return x, x", "b should have shape"),
        ("return 'b', 'y'", "made of numbers"),
        ("return gamma * np.nan, theta", "b came out as NaN"),
        ("return y", "raised NameError"),
        ("raise SystemExit", "SystemExit"),
        ("return bp.Logistic(a).derivative(x @ v - gamma), theta", "with bplab"),
        ("return bp.train(bp.Network([2, 1]), bp.xor(), epochs=1), theta", "with bplab"),
        (
            "from bplab.exercises import reference; return reference.forward(x, v, gamma, w, theta, a)",
            "with bplab",
        ),
    ],
)
def test_check_explains_malformed_answer(body, words):
    error = find_error("forward", f"def forward(x, v, gamma, w, theta, a):\n    {body}")
    assert words in str(error) and error.score == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", [*EXERCISES, "pick_melons"])
def test_check_scores_invalid_output_zero(name):
    for value in [
        "0.123",
        "[[], [], [], []]",
        "{1: 2}",
        "inputs[-4:]",
        "np.zeros((4, 0))",
        "[1j, [1, [2]]]",
        "10**400",
    ]:
        error = find_error(name, f"def {name}(*inputs):\n    return {value}")
        assert error.score == 0 and not error.later_mistakes


def test_check_ignores_mistake_in_earlier_exercise():
    variables = run_cells(
        edit_answer("hidden_term", "a * ", ""), "def forward(*inputs):\n    raise NotImplementedError"
    )
    before = dict(variables)
    assert check_answer("bp_step", Namespace(variables), Solutions(), None, 0) is None
    assert variables == before


def test_check_accepts_extended_earlier_answer():
    extended = "def output_term(y_hat, y, a, by=1):\n    return by * a * y_hat * (1 - y_hat) * (y - y_hat)"
    assert (
        find_error("bp_step", extended, edit_answer("bp_step", "(y_hat, y, a)", "(y_hat, y, a, by=2) / 2"))
        is None
    )


def test_check_keeps_debugger_hook_inside_answer():
    called, previous = [], sys.gettrace()
    sys.settrace(lambda frame, event, arg: called.append(frame.f_code.co_name))
    try:
        run_cells("check('output_term')")
    finally:
        sys.settrace(previous)
    assert (
        called.count("output_term") == 32
    )  # in each of two rounds, 8 calls of the reference and of the answer


def test_check_draws_fresh_inputs_and_writes_nothing_to_stderr(capsys, recwarn):
    spy = edit_answer("output_term", "    return", "    seen.append(y_hat[0]); np.exp(1e4)\n    return")
    seen = run_cells("seen = []", spy, "check('output_term'); check('output_term')")["seen"]
    assert seen[:16] != seen[16:] and not recwarn
    assert capsys.readouterr() == ("✓ output_term is right.\n" * 2, "")


def draw_arguments(name):
    values = draw_inputs(np.random.default_rng(0), name, {"loss": "squared"})
    return [values[parameter] for parameter in EXERCISES[name].parameter_names]


def differentiate(compute_error, parameters):
    """Return the central finite differences of compute_error(*parameters), one array for each parameter."""
    derivatives = [np.zeros_like(parameter) for parameter in parameters]
    for parameter, derivative in zip(parameters, derivatives, strict=True):
        for index in np.ndindex(parameter.shape):
            for step in (1e-6, -1e-6):
                parameter[index] += step
                derivative[index] += compute_error(*parameters) / (2 * step)
                parameter[index] -= step
    return derivatives


def test_reference_step_matches_finite_differences():
    x, y, *parameters, a, eta = draw_arguments("bp_step")

    def compute_error(v, gamma, w, theta):
        b = 1 / (1 + np.exp(-a * (x @ v - gamma)))
        return np.sum((1 / (1 + np.exp(-a * (b @ w - theta))) - y) ** 2) / 2

    updated = reference.bp_step(x, y, *parameters, a, eta)
    for new, old, derivative in zip(
        updated, parameters, differentiate(compute_error, parameters), strict=True
    ):
        np.testing.assert_allclose(new, old - eta * derivative, atol=1e-8)


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
@pytest.mark.parametrize("activation", [COMMON_ACTIVATION, *ACTIVATIONS[::5]], ids=range(9))
def test_reference_gradients_match_finite_differences(activation, loss):
    X, Y, *parameters, _ = draw_arguments("gradients")

    def compute_error(W1, b1, W2, b2):
        A = 1 / (1 + np.exp(-(W2 @ activation(W1 @ X + b1) + b2)))
        errors = (A - Y) ** 2 / 2 if loss == "squared" else -Y * np.log(A) - (1 - Y) * np.log(1 - A)
        return errors.sum(axis=0).mean()

    actual = bind_activation(vars(reference), activation)["gradients"](X, Y, *parameters, loss)
    for gradient, expected in zip(actual, differentiate(compute_error, parameters), strict=True):
        np.testing.assert_allclose(gradient, expected, atol=1e-7)


def test_activation_is_pinned_to_id():
    assert seed_of(" ２０２７０１ ") == seed_of(202701) == 2899266165  # answered handouts depend on both
    assert repr(get_activation(202701)) == r"f(z) = 0.8 \cdot \arctan(1.2 z)"
    assert {get_activation(20270000 + number) for number in range(300)} == set(ACTIVATIONS)


@pytest.mark.slow
def test_check_accepts_only_own_activation():
    own = write_gradients("1001")
    assert find_error("gradients", own, student_id="1001") is None
    assert find_error("train_network", own, student_id="1001") is None
    assert "another hidden activation" in find_error("gradients", own, student_id="1002").reason
    assert find_error("gradients", student_id="1001").score == 0  # the tanh solution
    assert "student_id is empty" in find_error("gradients", student_id="").reason


@pytest.mark.slow
def test_experiment_depends_on_id():
    identity = "student_id = 'student-01'"
    assert find_error("my_epochs", identity, EXPERIMENT) is None
    assert (
        "neither count" in find_error("my_epochs", identity, EXPERIMENT, "student_id = 'student-02'").reason
    )
    assert "swapped" in find_error("my_epochs", identity, EXPERIMENT, "my_epochs.reverse()").reason
    assert find_error("my_epochs", identity, EXPERIMENT, "my_epochs[1] += 9").score == 0.5
    assert "all take its seed" in str(
        find_error("my_epochs", identity, EXPERIMENT.replace("1], seed=seed", "1]"))
    )
    assert "two whole numbers" in find_error("my_epochs", identity, "my_epochs = 12").reason
