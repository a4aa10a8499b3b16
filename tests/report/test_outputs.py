"""What becomes of printouts, rich outputs and figures."""

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from nbformat.v4 import new_code_cell, new_output
from report_builders import create_chapter, create_output_cell, render_page, select_text

from bplab.report.extension import prepare_figure
from bplab.report.outputs import strip_control_codes


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("a\r\n\n  b\n", "a\n\n  b"),
        ("\repoch 1\repoch 2\r\ndone\n", "epoch 2\ndone"),
        ("|0.1|98%|0.02|\nacc 95%|loss 0.1|\n", "|0.1|98%|0.02|\nacc 95%|loss 0.1|"),
        ("\r=== 1 ===\r=== 2 ===\n", "=== 2 ==="),
        ("working |\b/\b\b\n", "working"),
        ("\x1b[31mred\x1b[0m\n==== 100% ====\n", "red\n==== 100% ===="),
    ],
)
def test_strip_control_codes_keeps_what_a_terminal_shows(printed, expected):
    assert strip_control_codes(printed) == expected


def test_long_printout_is_kept_whole():
    text = "\n".join(map(str, range(1000)))
    soup = render_page(create_chapter(new_code_cell("x", outputs=[new_output("stream", text=text)])))
    assert soup.select_one("pre.output").get_text() == text


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"text/html": "<div>Rich<script></script></div>", "text/plain": "Perceptron()"}, "Perceptron()"),
        ({"text/html": "Rich<script></script>", "text/plain": "<IPython.core.display.HTML object>"}, "Rich"),
    ],
)
def test_output_with_a_script_shows_its_static_form(data, expected):
    chapter = create_chapter(create_output_cell(data))
    assert select_text(render_page(chapter), ".output") == [expected]
    assert len(chapter.notes) == 1


@pytest.mark.parametrize(("width", "height"), [(14, 4), (5, 20)])
def test_prepare_figure_makes_text_seven_points_on_paper(width, height):
    figure = Figure(figsize=(width, height))
    figure.subplots().set_title("small", fontsize=6)
    prepare_figure(figure)
    figure.draw_without_rendering()
    scale = min(16.6 / 2.54 / width, 21 / 2.54 / height)
    assert 7 <= min(text.get_fontsize() for text in figure.findobj(Text)) * scale < 8
