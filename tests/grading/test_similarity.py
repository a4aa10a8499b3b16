"""Which answers are flagged as similar."""

import re

import pytest
from students import RIGHT, repair_program

from bplab.grading.results import Result
from bplab.grading.rows import Row
from bplab.grading.rubric import Rubric
from bplab.grading.similarity import find_similar_pairs, list_similarity_flags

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


def find_flags(rubric, submissions):
    """Return the flags by id, for a class whose students are numbered from 0."""
    rows = [
        Row(result=Result(f"{number}.ipynb", "", "", str(number), **fields))
        for number, fields in enumerate(submissions)
    ]
    return {
        row.student_id: flags
        for row, flags in list_similarity_flags(find_similar_pairs(rows, rubric)).items()
    }


def test_similarity_flags_renamed_unusual_code_only(rubric):
    usual = {"code": [*RIGHT.values(), repair_program()]}
    renamed = re.sub(r"\b(state|units?|terms?|back)\b", r"my_\1", UNUSUAL_CODE).replace(":\n", ":  # mine\n")
    copies = [{"code": [*usual["code"], code]} for code in (UNUSUAL_CODE, renamed)]
    assert find_flags(rubric, copies + [usual] * 6) == {"0": ["similar to 1"], "1": ["similar to 0"]}


def test_similarity_ignores_short_formulas_of_two_students(rubric):
    short = [RIGHT[name] for name in ("slope", "mean_error", "output_term", "hidden_term", "annealed_rates")]
    assert (
        find_flags(
            rubric,
            [{"code": [*short, repair_program()], "prose": ["![image.png](attachment:image.png)"]}] * 2,
        )
        == {}
    )


def test_similarity_flags_copied_prose(rubric):
    model_answer = rubric.items[-1].model_answer.split("---")[0]
    texts = [
        PROSE,
        "答：" + PROSE.replace("，", ", "),
        "累积 BP 每轮只更新一次，所以轮数多。应当换几个种子再试，比较步数的分布。",
        model_answer,
    ]
    assert find_flags(rubric, [{"prose": [text]} for text in texts]) == {
        "0": ["similar to 1"],
        "1": ["similar to 0"],
        "3": ["similar to the published solutions"],
    }
