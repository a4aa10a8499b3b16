"""Which answers are flagged as similar."""

import re

import pytest
from students import RIGHT, repair_program

from bplab.grading.records import Student, Submission
from bplab.grading.rubric import Rubric
from bplab.grading.similarity import find_similar_pairs

UNUSUAL_CODE = """
def bp_step(x, y, v, gamma, w, theta, a, eta):
    state = dict(zip("vgwt", map(np.copy, (v, gamma, w, theta))))
    units, outs = forward(x, v, gamma, w, theta, a)
    terms = [a * o * (1 - o) * (t - o) for o, t in zip(outs, y)]
    for h, unit in enumerate(units):
        back = sum(w[h][j] * term for j, term in enumerate(terms)) * a * (unit - unit**2)
        state["v"][:, h] += [eta * back * value for value in x]
        state["g"][h] -= eta * back
    return state["v"], state["g"], w + eta * np.outer(units, terms), theta - eta * np.array(terms)
"""
PROSE = "我认为这位同学忽略了一点：标准 BP 每轮更新一百次，"
PROSE += "把轮数乘以一百之后，两者的步数其实差不多，所以不能说步子更好。"


@pytest.fixture(scope="module")
def rubric():
    return Rubric()


def find_pairs(rubric, submissions):
    """Return the pairs of indices. None stands for the published solutions."""
    students = [Student(submissions=[Submission("a.ipynb", passages=passages)]) for passages in submissions]
    pairs = find_similar_pairs(students, rubric)
    return {(students.index(first), second and students.index(second)) for first, second in pairs}


def test_similarity_flags_three_identical_notebooks_in_a_class_of_four(rubric):
    assert find_pairs(rubric, [{"code": list(RIGHT.values())}] * 3 + [{"code": [UNUSUAL_CODE]}]) == {
        (0, 1),
        (0, 2),
        (1, 2),
    }


def test_similarity_flags_renamed_unusual_code_only(rubric):
    usual = {"code": [*RIGHT.values(), repair_program()]}
    renamed = re.sub(r"\b(state|units?|terms?|back)\b", r"my_\1", UNUSUAL_CODE).replace(":\n", ":  # mine\n")
    copies = [{"code": [*usual["code"], code]} for code in (UNUSUAL_CODE, renamed)]
    assert find_pairs(rubric, copies + [usual] * 6) == {(0, 1)}


def test_similarity_ignores_short_formulas_of_two_students(rubric):
    short = [RIGHT[name] for name in ("slope", "mean_error", "output_term", "hidden_term", "annealed_rates")]
    assert (
        find_pairs(
            rubric,
            [{"code": [*short, repair_program()], "prose": ["![image.png](attachment:image.png)"]}] * 2,
        )
        == set()
    )


def test_similarity_flags_copied_prose(rubric):
    model_answer = rubric.items[-1].model_answer
    texts = [
        PROSE,
        "答：" + PROSE.replace("，", ", "),
        "累积 BP 每轮只更新一次，所以轮数多。应当换几个种子再试，比较步数的分布。",
        model_answer,
    ]
    assert find_pairs(rubric, [{"prose": [text]} for text in texts]) == {(0, 1), (3, None)}
