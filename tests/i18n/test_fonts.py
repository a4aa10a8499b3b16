"""Chinese is drawn with real glyphs and no warning, with only Matplotlib's own fonts installed."""

import io
import os
import subprocess
import sys

import matplotlib as mpl
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.textpath import TextPath

import bplab  # noqa: F401  # installs the fallback
from bplab.i18n.fonts import COMMON_FAMILIES, FONT_FAMILY


@pytest.fixture(autouse=True)
def no_system_fonts(monkeypatch):
    fonts = [
        font
        for font in fontManager.ttflist
        if font.fname.startswith(mpl.get_data_path()) or font.name in (FONT_FAMILY, *COMMON_FAMILIES)
    ]
    monkeypatch.setattr(fontManager, "ttflist", fonts)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("template", ["{}", r"{} $\eta$", r"$\text{{{}}}_1$", "$x_{{{}}}$"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"font.sans-serif": ["SimHei"]}, {"font.family": "serif"}],
    ids=["default", "simhei", "serif"],
)
def test_fallback_draws_distinct_glyphs(template, settings, caplog):
    with mpl.rc_context(settings):
        first, second = (TextPath((0, 0), template.format(text)).vertices for text in ("学习率", "一二三"))
    assert len(first) > len(second) + 50  # placeholder boxes would all have the same outline
    assert not caplog.records


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("file_format", ["png", "svg", "pdf"])
def test_fallback_works_in_each_backend(file_format, caplog):
    figure = Figure()
    figure.subplots().set(title="训练误差", xlabel=r"学习率 $\eta$")
    figure.savefig(io.BytesIO(), format=file_format)
    assert not caplog.records


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["bplab, matplotlib.pyplot as plt", "matplotlib.pyplot as plt, bplab"])
def test_import_installs_fallback_in_either_order(imports):
    code = f"import {imports}; plt.rcParams['font.sans-serif'] = ['SimHei']; plt.plot([-1, 1])"
    code += r"; plt.title('\u8bef\u5dee'); plt.xlabel('\u7387 $x$'); plt.gcf().canvas.draw()"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, env=os.environ | {"MPLBACKEND": "agg"}
    )
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize(("setting", "file_format"), [("pdf.use14corefonts", "pdf"), ("ps.useafm", "ps")])
def test_fallback_leaves_core_fonts_usable(setting, file_format):
    with mpl.rc_context({setting: True}):
        figure = Figure()
        figure.subplots().set(title="error")
        figure.savefig(output := io.BytesIO(), format=file_format)
    assert output.getvalue().startswith(b"%") and b"NotoSans" not in output.getvalue()


def test_import_installs_no_import_hook():
    assert not [finder for finder in sys.meta_path if type(finder).__module__.startswith("bplab")]
