"""The catalog agrees with its sources, and the tool that says so detects each kind of fault."""

import json

import pytest
from catalogs import Catalog, compare_translation, get_key, parse_translations


@pytest.mark.slow
def test_catalog_is_complete_and_consistent():
    assert not list(Catalog().find_errors()), "Run: uv run python tools/catalogs.py update"


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", None),
        ("{名} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "placeholders"),
        ("{name} 在 100 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "numbers"),
        ("{name} 在 1000 轮后达到 $E_j < 0.5$，见[推导](a.ipynb#B)和 `run`。", "formulas"),
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#乙)和 `run`。", "link targets"),
        ("{name} 在 1000 轮后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `运行`。", "code spans"),
        ("{name} 在 1000 轮后*达到* $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "Chinese has no italics"),
        ("{name} 在 1000 轮平台期后达到 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "write 平坦区"),
        ("**注：**{name} 在 1000 轮后**达到：**了 $E_k < 0.5$，见[推导](a.ipynb#B)和 `run`。", "**达到：**"),
    ],
)
def test_compare_translation_names_the_difference(translation, expected):
    message = "{name} reaches $E_k<0.5$ in 1,000 epochs: see [this](a.ipynb#B) and `run`."
    errors = compare_translation(message, translation)
    assert [error[: len(expected or "")] for error in errors] == ([expected] if expected else [])


def test_catalog_reports_missing_and_stale_entries(tmp_path):
    (tmp_path / "bplab/locale/zh").mkdir(parents=True)
    (tmp_path / "bplab/unit/templates").mkdir(parents=True)
    (tmp_path / "bplab/unit/templates/page.html").write_text("{{ _('Title') }}", encoding="utf-8")
    module = tmp_path / "bplab/unit/module.py"
    module.write_text("_('Trained for 5 epochs.')", encoding="utf-8")
    catalog = Catalog(tmp_path)
    assert [error.split()[1] for error in catalog.find_errors()] == ["missing:", "missing:"]

    catalog.update(
        parse_translations(f"[{get_key('Trained for 5 epochs.')}] 训练了 5 轮。\n[=Title] 标题\n", catalog)
    )
    assert not list(catalog.find_errors())

    module.write_text("_('Trained for 6 epochs.')", encoding="utf-8")
    catalog = Catalog(tmp_path)
    assert [error.split()[1] for error in catalog.find_errors()] == ["stale:", "missing:"]
    catalog.update({})
    assert catalog.entries["Trained for 6 epochs."].msgstr == "训练了 5 轮。"
    assert [error.split()[1] for error in catalog.find_errors()] == ["missing:"]


def test_notebook_messages_are_paragraphs_and_labels(tmp_path):
    prose = "# Title\nOne\ntwo\n\n$$x = 1$$\n\n```\ncode\n\nmore\n```\n=== BEGIN MARK SCHEME ===\nRubric"
    code = "plot(tr('label'), by='loss')"
    cells = [{"cell_type": "markdown", "source": prose}, {"cell_type": "code", "source": code}]
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/a.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8")
    catalog = Catalog(tmp_path)
    assert catalog.required == {"# Title", "One\ntwo", "Rubric", "label"}
    assert catalog.sources.keys() - catalog.required == {"$$x = 1$$", "by", "loss"}
