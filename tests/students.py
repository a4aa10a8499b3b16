"""Answers as students write them, right and wrong, for the tests and the benchmark of the grader."""

import json
from functools import cache

from bplab.exercises import get_activation, handout
from bplab.exercises.source import TEACHER_SOURCE, get_grade_id, get_nbgrader_metadata, read_notebook

POINTS = {"1-slope": 6, "2a-forward": 6, "2b-error": 6, "3a-g": 6, "3b-e": 8, "4-step": 12, "5-matrix": 12}
POINTS |= {"6-annealing": 4, "7-loop": 10, "8-repair": 10}

RIGHT = {
    "slope": """
def slope(A, kind, a, b=1):
    if kind == "tanh":
        return a * b * (1 - (A / a) ** 2)
    return a * (A - A * A)
""",
    "forward": """
def f(x, a):
    return 1 / (1 + np.exp(-a * x))

def forward(x, v, gamma, w, theta, a):
    layer = lambda x, w, t: f(w.T.dot(x) - t, a)
    b = layer(x, v, gamma)
    y_hat = layer(b, w, theta)
    return b, y_hat
""",
    "mean_error": """
def mean_error(y_hat, y):
    if y.ndim == 1:
        y = y[:, None]
    return np.sum((y_hat - y) ** 2) / len(y) / 2
""",
    "output_term": """
def output_term(y_hat, y, a):
    return a * y_hat * (1 - y_hat) * (y - y_hat)
""",
    "hidden_term": """
def hidden_term(b, w, g, a):
    return a * b * (1 - b) * np.dot(w, g)
""",
    "bp_step": """
def bp_step(x, y, v, gamma, w, theta, a, eta):
    b, y_hat = forward(x, v, gamma, w, theta, a)
    g = output_term(y_hat, y, a)
    e = hidden_term(b, w, g, a)
    w += eta * b[:, None] * g
    v += eta * x[:, None] * e
    theta -= eta * g
    gamma -= eta * e
    return v, gamma, w, theta
""",
    "gradients": """
def gradients(X, Y, W1, b1, W2, b2, loss):
    m = X.shape[1]
    Z1 = np.dot(W1, X) + b1
    A1 = np.tanh(Z1)
    A2 = 1 / (1 + np.exp(-np.dot(W2, A1) - b2))
    dZ2 = A2 - Y
    if loss == "squared":
        dZ2 = dZ2 * A2 * (1 - A2)
    dZ1 = np.dot(W2.T, dZ2) * (1 - A1**2)
    db1, db2 = np.sum(dZ1, axis=1, keepdims=True) / m, np.sum(dZ2, axis=1, keepdims=True) / m
    return np.dot(dZ1, X.T) / m, db1, np.dot(dZ2, A1.T) / m, db2
""",
    "annealed_rates": """
def annealed_rates(start, halfway, epochs):
    rates, rate = [], start
    for n in range(epochs):
        rate = start / (1 + n / halfway)
        rates.append(rate)
    return rates
""",
    "train_network": """
def train_network(X, Y, W1, b1, W2, b2, rates, batch_size):
    m = X.shape[1]
    for eta in rates:
        for k in range(0, m, batch_size):
            x, y = X[:, k : k + batch_size], Y[:, k : k + batch_size]
            dW1, db1, dW2, db2 = gradients(x, y, W1, b1, W2, b2, "cross-entropy")
            W1, W2 = W1 - eta * dW1, W2 - eta * dW2
            b1, b2 = b1 - eta * db1, b2 - eta * db2
    return W1, b1, W2, b2
""",
}

# The five repairs of the faulty program, in the order in which the check names the faults.
REPAIRS = {
    "the id is used": [("[0, 1, 2]", "[1, 2]"), ("[0, 2, 1]", "[2, 1]")],
    "change places": [("2, 1]]", "1, 2]]")],
    "is fitted on the test rows": [("np.vstack([x, x_test])", "x")],
    "decision threshold": [("> 0)", "> 0.5)")],
    "accuracy is not measured": [("(output(x) >", "(output(x_test) >"), ("== y)", "== test[:, 3])")],
}

# The exercise, a piece of its right answer, what the student wrote instead, and words of the diagnosis.
MISTAKES = [
    ("slope", "a * (A - A * A)", "A * (1 - A)", "steepness a is missing"),
    ("slope", "a * b * (1 - (A / a) ** 2)", "1 - A * A", "slope of plain tanh"),
    ("slope", "(A / a)", "A", "a times as large"),
    (
        "slope",
        "    if",
        "    A = a * np.tanh(b * A) if kind == 'tanh' else 1 / (1 + np.exp(-a * A))\n    if",
        "applied twice",
    ),
    ("forward", "- t,", "+ t,", "threshold's sign"),
    ("forward", "-a * x", "-x", "steepness a is missing"),
    ("forward", "f(w.T.dot(x) - t, a)", "1 / (1 + np.exp(-a * x @ w - t))", "brackets are missing"),
    ("forward", "w.T.dot", "w.dot", "transposed"),
    ("forward", "layer(b, w, theta)", "b @ w - theta", "no activation"),
    ("mean_error", "y = y[:, None]", "pass", "broadcast"),
    ("mean_error", " / len(y)", "", "place of the mean"),
    ("mean_error", "len(y)", "y.size", "averaged too"),
    ("output_term", "(y - y_hat)", "(y_hat - y)", "sign is flipped"),
    ("output_term", "a * ", "", "steepness a is missing"),
    ("output_term", "y_hat * (1 - y_hat) * ", "", "cross-entropy term"),
    (
        "output_term",
        "y_hat * (1 - y_hat)",
        "np.exp(-a * y_hat) / (1 + np.exp(-a * y_hat)) ** 2",
        "applied twice",
    ),
    ("hidden_term", "np.dot(w, g)", "w[:, 0] * g[0]", "first output"),
    ("hidden_term", "np.dot(w, g)", "np.dot(g, w)", "transposed"),
    ("hidden_term", "a * b * (1 - b) * ", "", "slope is missing"),
    ("hidden_term", "a * ", "", "steepness a is missing"),
    ("hidden_term", "    return", "    b = 1 / (1 + np.exp(-a * b))\n    return", "applied twice"),
    ("bp_step", "    w +=", "    eta = -eta\n    w +=", "error larger"),
    ("bp_step", "-=", "+=", "a weight on the input"),
    ("bp_step", "    v +=", "    e = hidden_term(b, w, g, a)\n    v +=", "updated w"),
    ("bp_step", "    w +=", "    v, gamma, w, theta = 0, 0, 0, 0\n    w +=", "changes are returned"),
    ("bp_step", "forward(x, v, gamma, w, theta", "forward(x, v, -gamma, w, -theta", "threshold's sign"),
    ("bp_step", "    w +=", "    g, e = g / a, e / a**2\n    w +=", "steepness a is missing"),
    ("bp_step", "hidden_term(b,", "hidden_term(x @ v - gamma,", "from the net input"),
    ("bp_step", "hidden_term(b, w, g, a)", "w @ g", "slope is missing"),
    ("bp_step", "output_term(y_hat, y, a)", "a * (y - y_hat)", "cross-entropy term"),
    ("bp_step", "(b, w, g, a)", "(b, w[:, :1], g[:1], a)", "first output"),
    ("bp_step", "(b, w, g, a)", "(b, w.T, g, a)", "transposed"),
    ("gradients", "A2 - Y", "Y - A2", "sign is flipped"),
    ("gradients", " / m", "", "place of the mean"),
    ("gradients", "X.shape[1]", "Y.size", "averaged too"),
    ("gradients", 'loss == "squared"', "False", "cross-entropy term"),
    ("gradients", 'loss == "squared"', "True", "squared-error term"),
    ("gradients", " * (1 - A1**2)", "", "slope is missing"),
    ("gradients", "A1**2", "Z1**2", "from the net input"),
    ("gradients", "A1**2", "np.tanh(A1)**2", "applied twice"),
    ("gradients", "(1 - A1**2)", "A1 * (1 - A1)", "logistic function"),
    ("gradients", "W2.T", "W2", "transposed"),
    ("annealed_rates", "= start /", "= rate /", "pile up"),
    (
        "annealed_rates",
        "start / (1 + n / halfway)",
        "rate / (1 + max(n - 1, 0) / halfway)",
        "falls late",
    ),
    ("annealed_rates", "range(epochs)", "range(1, epochs + 1)", "counted from 1"),
    ("train_network", "- eta", "+ eta", "error larger"),
    ("train_network", "- eta * db", "+ eta * db", "a weight on the input"),
    ("train_network", "    m = ", "    batch_size = m = ", "is ignored"),
    ("train_network", "range(0, m,", "range(0, m - batch_size + 1,", "is dropped"),
    ("train_network", "cross-entropy", "squared", "squared-error term"),
]

# A word of each activation's formula, with the code of that function of U and of its derivative.
SIGMOID_CODE = {
    "arctan": ("np.arctan(U)", "1 / (1 + U * U)"),
    "tanh": ("np.tanh(U)", "1 / np.cosh(U) ** 2"),
    "sqrt": ("U / np.sqrt(1 + U * U)", "1 / np.sqrt(1 + U * U) ** 3"),
    "|": ("U / (1 + np.abs(U))", "1 / (1 + np.abs(U)) ** 2"),
}

cache_handout = cache(handout)

EXPERIMENT = """
seed = seed_of(student_id)
sample = bp.double_moon(100, -4, seed)
small = bp.Dataset(sample.x / 10, sample.labels)
my_epochs = []
for size in [1, 100]:
    run = bp.train(bp.Network([2, 8, 1], seed=seed), small, 0.5, 50000, size, seed=seed, target_error=0.02)
    my_epochs.append(run.epochs)
"""


def edit_answer(name, old, new):
    assert old in RIGHT[name]
    return RIGHT[name].replace(old, new)


def write_gradients(student_id):
    """Return exercise 5 for this id's activation, transcribed from the formula that the notebook shows."""
    activation = get_activation(student_id)
    function, derivative = next(code for word, code in SIGMOID_CODE.items() if word in repr(activation))
    c, k = activation.height, activation.steepness
    source = edit_answer("gradients", "A1 = np.tanh(Z1)", f"U = {k} * Z1\n    A1 = {c} * {function}")
    return source.replace("(1 - A1**2)", f"{c} * {k} * {derivative}")


def repair_program(faults=tuple(REPAIRS)):
    """Return the handout's faulty program with these faults fixed."""
    source = next(text for text in list_sources(create_handout()) if text.startswith("def pick_melons"))
    for old, new in [("raise NotImplementedError()", ""), *(edit for f in faults for edit in REPAIRS[f])]:
        assert old in source
        source = source.replace(old, new)
    return source


def list_sources(notebook):
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def create_handout(source=None):
    return json.loads(cache_handout(source))


def answer_handout(student_id="student-01", name="学生甲", notebook=None, **changes):
    """Return the handout with right answers, but for `changes`: a cell's text by answer name or grade_id.

    The experiment is left blank unless `my_epochs` is given.
    """
    notebook = notebook or create_handout()
    identity = f"student_id = {student_id!r}\nstudent_name = {name!r}"
    answers = {"student_id": identity, **RIGHT, "pick_melons": repair_program()}
    answers |= {"gradients": write_gradients(student_id or "blank"), **changes}
    for cell, text in zip(notebook["cells"], list_sources(notebook), strict=True):
        if get_nbgrader_metadata(cell).get("solution"):
            keys = [key for key in answers if f"def {key}(" in text or f"{key} = " in text]
            cell["source"] = answers[keys[0]].strip() if keys else answers.get(get_grade_id(cell), text)
    return notebook


def find_cell(notebook, grade_id):
    return next(cell for cell in notebook["cells"] if get_grade_id(cell) == grade_id)


def create_cell(source, cell_type="code"):
    extra = {"outputs": [], "execution_count": None} if cell_type == "code" else {}
    return {"cell_type": cell_type, "metadata": {}, "source": source, **extra}


def save_notebook(notebook, path, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False), encoding=encoding)
    return path


def edit_source(edits):
    """Return the teacher's notebook with one replacement, (old, new), in each cell named by its grade_id."""
    notebook = read_notebook(TEACHER_SOURCE)
    for grade_id, (old, new) in edits.items():
        cell = find_cell(notebook, grade_id)
        assert old in cell["source"]
        cell["source"] = cell["source"].replace(old, new)
    return notebook


def list_lost_items(row):
    """Return the items without full marks, but for the experiment and the written ones, which most omit."""
    return [item_id for item_id, points in POINTS.items() if float(row[item_id]) != points]


def prepend_line(name, line):
    """Return a right answer whose function does something else first."""
    return RIGHT[name].replace("):\n", f"):\n    {line}\n", 1)


def mark_saved_notebook(autograder, path, student_id="", directory=None):
    """Return the result for the notebook at `path`, handed in alone or with the files in `directory`."""
    root = directory or path.parent
    paths = [file for file in directory.rglob("*") if file.is_file()] if directory else [path]
    files = {file.relative_to(root).as_posix(): file.read_bytes for file in paths}
    return autograder.mark_notebook(read_notebook(path), path.relative_to(root).as_posix(), files, student_id)
