"""The catalogs agree with their sources, and the tool that says so detects each kind of fault."""

import json

import pytest
from catalogs import (
    compare_translation,
    find_catalogs,
    get_key,
    parse_translations,
    read_sibling_translations,
)

CATALOGS = find_catalogs()


@pytest.mark.slow
@pytest.mark.parametrize("name", CATALOGS)
def test_catalog_is_complete_and_consistent(name):
    catalog = CATALOGS[name]
    errors = list(catalog.find_errors(read_sibling_translations(catalog)))
    assert not errors, f"Run: uv run python tools/catalogs.py update {name}"


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", None),
        ("{名} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "placeholders"),
        ("{name} 在 100 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "numbers"),
        ("{name} 在 1000 轮后达到 $E_j < 0.5$，见[推导](a.ipynb#B)和 `run`。", "formulas"),
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#乙)和 `run`。", "link targets"),
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `运行`。", "code spans"),
        ("**注：**{name} 在 1000 轮后**达到：**了 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "**达到：**"),
    ],
)
def test_compare_translation_names_the_difference(translation, expected):
    message = "{name} reaches $E_k<0.5$ in 1,000 epochs: see [this](a.ipynb#B) and `run`."
    errors = compare_translation(message, translation)
    assert [error[: len(expected or "")] for error in errors] == ([expected] if expected else [])


def test_catalog_reports_missing_stale_and_conflicting_entries(tmp_path):
    (tmp_path / "bplab/locale/zh").mkdir(parents=True)
    (tmp_path / "bplab/unit/templates").mkdir(parents=True)
    (tmp_path / "bplab/unit/templates/page.html").write_text("{{ _('Title') }}", encoding="utf-8")
    module = tmp_path / "bplab/unit/module.py"
    module.write_text("_('Trained for 5 epochs.')", encoding="utf-8")
    catalog = find_catalogs(tmp_path)["unit"]
    assert [error.split()[1] for error in catalog.find_errors({})] == ["missing:", "missing:"]

    catalog.update(
        parse_translations(f"[{get_key('Trained for 5 epochs.')}] 训练了 5 轮。\n[=Title] 标题\n", catalog)
    )
    assert not list(catalog.find_errors({}))
    assert "another catalog has '题目'" in next(catalog.find_errors({"Title": "题目"}))

    module.write_text("_('Trained for 6 epochs.')", encoding="utf-8")
    catalog = find_catalogs(tmp_path)["unit"]
    assert [error.split()[1] for error in catalog.find_errors({})] == ["stale:", "missing:"]
    catalog.update({})
    assert catalog.read_entries()["Trained for 6 epochs."].msgstr == "训练了 5 轮。"
    assert [error.split()[1] for error in catalog.find_errors({})] == ["missing:"]


def test_notebook_messages_are_paragraphs_and_labels(tmp_path):
    prose = "# Title\nOne\ntwo\n\n$$x = 1$$\n\n```\ncode\n\nmore\n```\n=== BEGIN MARK SCHEME ===\nRubric"
    code = "plot(tr('label'), by='loss')"
    cells = [{"cell_type": "markdown", "source": prose}, {"cell_type": "code", "source": code}]
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/a.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8")
    messages = find_catalogs(tmp_path)["a"].messages
    assert [text for text in messages if messages[text]] == ["# Title", "One\ntwo", "Rubric", "label"]
    assert {text for text in messages if not messages[text]} == {"$$x = 1$$", "by", "loss"}
