import math
import re

import numpy as np
import pytest

import bplab as bp
from bplab.i18n import use_language

# Matt Mazur, "A Step by Step Backpropagation Example".
MAZUR = bp.Network.from_weights(
    [[[0.15, 0.25], [0.2, 0.3]], [[0.4, 0.5], [0.45, 0.55]]], [-0.35, -0.6], hidden=bp.Logistic()
)
MAZUR_SAMPLE = bp.Dataset([[0.05, 0.1]], targets=[[0.01, 0.99]])
QUARTIC = bp.Loss("quartic", lambda y_hat, y: (y_hat - y) ** 4, lambda y_hat, y: 4 * (y_hat - y) ** 3)
CASES = [
    (bp.Network([2, 1]), "squared"),
    (bp.Network([2, 3, 2], hidden=bp.Logistic()), "squared"),
    (bp.Network([2, 3, 2], hidden=bp.Logistic(), output=bp.Tanh(2, 0.5)), "squared"),
    (bp.Network([2, 3, 2, 2], hidden=[bp.ReLU(), bp.Tanh()]), "cross-entropy"),
    (bp.Network([2, 11, 1], output=bp.Logistic(2)), "cross-entropy"),
    (bp.Network([2, 2, 3], output=bp.Softmax()), "cross-entropy"),
    (bp.Network([2, 2, 3], output=bp.Softmax()), "squared"),
    pytest.param(bp.Network([2, 2, 1]), QUARTIC, marks=pytest.mark.slow),
]
SAMPLE = bp.Dataset([[0.8, -0.00005]], labels=[1])


def evaluate_latex(text):
    replacements = {r"\times": "*", r"\frac{1}{2}": "0.5*", r"\exp": "exp", "^": "**", "$": "", "{}": ""}
    for old, new in (replacements | dict.fromkeys("[{", "(") | dict.fromkeys("]}", ")")).items():
        text = text.replace(old, new)
    return eval(re.sub(r"\\ln ?([\d.]*)", lambda m: f"log({m[1]})" if m[1] else "log", text), vars(math))


def test_explain_step_gives_published_numbers():
    text = bp.explain_step(MAZUR, MAZUR_SAMPLE, digits=8).markdown
    for number in ["0.29837111", "0.14978072", "0.29950229", "0.35891648", "0.56137012"]:
        assert f"{number}$" in text


@pytest.mark.parametrize(("net", "loss"), CASES)
def test_explain_step_ends_at_weights_and_error_of_training(net, loss):
    text = bp.explain_step(net, SAMPLE, rate=0.3, loss=loss, digits=12).markdown
    trained = bp.train(net, SAMPLE, rate=0.3, epochs=1, loss=loss, jit=False).network
    after = [evaluate_latex(cell) for cell in re.findall(r"\| (\$[^|]+\$) \|$", text, re.MULTILINE)]
    np.testing.assert_allclose(after, trained.parameters, rtol=1e-10)
    assert evaluate_latex(text.rpartition(" is ")[2].rstrip(".")) == pytest.approx(
        trained.error(SAMPLE, loss)
    )


@pytest.mark.parametrize(("net", "loss"), CASES)
def test_explain_step_substituted_values_give_each_result(net, loss):
    lines = bp.explain_step(net, SAMPLE, loss=loss, digits=12).markdown.splitlines()
    equations = [
        line.split("${}= ")[-2:] for line in lines if line.count("${}= ") == 3 and "= f(" not in line
    ]
    assert len(equations) > len(net.parameters)
    for substituted, result in equations:
        assert evaluate_latex(substituted) == pytest.approx(evaluate_latex(result), rel=1e-8, abs=1e-11)


def test_explain_step_without_answers_shows_only_given_numbers():
    text = bp.explain_step(MAZUR, MAZUR_SAMPLE, show_answers=False).markdown
    numbers = {float(number) for number in re.findall(r"-?0\.\d+", text)}
    assert numbers == {*MAZUR.parameters, 0.05, 0.1, 0.01, 0.99, 0.5} and "(5.13)" in text


def test_explain_step_has_no_english_in_chinese():
    with use_language("zh"):
        text = bp.explain_step(MAZUR, MAZUR_SAMPLE).markdown
    assert set(re.findall("[A-Za-z]{2,}", re.sub(r"\$.*?\$", "", text))) == {"logistic"}


@pytest.mark.slow
def test_explain_step_keeps_activation_name_as_text():
    activation = bp.Activation("<b>$x$*</b>", lambda x: 2 * x, lambda x: 2)
    text = bp.explain_step(bp.Network([2, 1, 1], hidden=activation), SAMPLE).markdown
    assert "&#60;b&#62;&#36;x&#36;&#42;" in text and "<b>" not in text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((bp.Network([2, 20, 1]), SAMPLE), "fits 60 weights and thresholds, not 81"),
        ((bp.Network([2, 1]), bp.xor()), r"pass data\[k\]"),
        ((bp.Network([3, 1]), SAMPLE), "has 2 inputs"),
        ((bp.Network([2, 1]), SAMPLE, -1), "rate must be"),
    ],
)
def test_explain_step_rejects_bad_argument(arguments, words):
    with pytest.raises(ValueError, match=words):
        bp.explain_step(*arguments)
