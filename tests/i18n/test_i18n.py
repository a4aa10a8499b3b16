import json
import locale

import pandas as pd
import pytest

from bplab import i18n
from bplab.i18n import _, get_language, notebook_translation, use_language
from bplab.i18n.notebook_translation import tr, translate_notebook


@pytest.fixture
def no_language(monkeypatch, tmp_path):
    for name in (i18n.LANGUAGE_VARIABLE, "JPY_SESSION_NAME", *i18n.LOCALE_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_catalog(monkeypatch, tmp_path):
    (tmp_path / "zh").mkdir()
    translations = {
        "rate": "学习率",
        "## The data": "## 数据 集",
        "See [it](a.ipynb#The-data).": "见[此](a.ipynb#The-data)。",
    }
    text = "".join(f'msgid "{key}"\nmsgstr "{value}"\n\n' for key, value in translations.items())
    (tmp_path / "zh/bplab.po").write_text(text, encoding="utf-8")
    monkeypatch.setattr(i18n, "CATALOG_DIRECTORY", tmp_path)
    caches = [i18n.read_catalog, notebook_translation._map_anchors]
    for function in caches:
        function.cache_clear()
    yield
    for function in caches:
        function.cache_clear()


def test_get_language_precedence(no_language, monkeypatch, tmp_path):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert get_language() == "zh"
    monkeypatch.setenv(i18n.LANGUAGE_VARIABLE, "en")
    assert get_language() == "en"
    (tmp_path / "lab/inner").mkdir(parents=True)
    (tmp_path / "lab" / i18n.LANGUAGE_FILE).write_bytes(b"\xef\xbb\xbfzh\r\n")
    monkeypatch.chdir(tmp_path / "lab/inner")
    assert get_language() == "zh"
    (tmp_path / "alone.ipynb").write_text('{"metadata": {"bplab": {"language": "en"}}}', encoding="utf-8")
    monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / "alone.ipynb"))
    assert get_language() == "en"
    with use_language("zh"):
        assert get_language() == "zh"
    assert get_language() == "en"


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Chinese (Simplified)_China.936", "zh"), ("German_Germany.1252", "en"), ("C", "en")],
)
def test_get_language_reads_windows_locale(no_language, monkeypatch, name, expected):
    monkeypatch.setattr(locale, "setlocale", lambda category: name)
    assert get_language() == expected


def test_lookup_falls_back_to_english(small_catalog):
    assert _("rate") == "rate"
    with use_language("zh"):
        assert (_("rate"), _("unknown"), _("")) == ("学习率", "unknown", "")


def test_tr_translates_a_copy_of_a_table(small_catalog):
    table = pd.DataFrame({"rate": ["rate", "x"], "n": [1, 2], "E": [0.5, 0.25]}).set_index(["rate", "n"])
    with use_language("zh"):
        translated = tr(table.rename_axis(columns="rate"))
    assert translated.index.names == ["学习率", "n"] and translated.columns.name == "学习率"
    assert translated.E.to_dict() == {("学习率", 1): 0.5, ("x", 2): 0.25}
    assert table.index.names == ["rate", "n"] and tr(table) is table


def test_translate_notebook_keeps_code_and_updates_links(small_catalog):
    prose = {"cell_type": "markdown", "source": "## The data\n\nSee [it](a.ipynb#The-data).\n\nMy own text."}
    code = {"cell_type": "code", "source": "rate", "outputs": [{"text": "English"}]}
    source = json.dumps({"metadata": {"bplab": {"format": 1}}, "cells": [prose, code]})
    notebook = json.loads(translate_notebook(source, "zh"))
    assert (
        "".join(notebook["cells"][0]["source"]) == "## 数据 集\n\n见[此](a.ipynb#数据-集)。\n\nMy own text."
    )
    assert notebook["cells"][1]["source"] == ["rate"] and notebook["cells"][1]["outputs"] == []
    assert notebook["metadata"]["bplab"] == {"format": 1, "language": "zh"}
