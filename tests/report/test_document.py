"""Sections, captions, links and images, as the HTML report shows them."""

from base64 import b64decode, b64encode
from io import BytesIO

import pandas as pd
import pytest
from nbformat.v4 import new_markdown_cell
from PIL import Image
from report_builders import (
    create_chapter,
    create_figure_cell,
    create_output_cell,
    encode_png,
    render_page,
    select_text,
)

from bplab.i18n import use_language
from bplab.report.rendering import render_latex_output


@pytest.mark.parametrize("source", ["$x^2$", "$$x^2$$", r"\[x^2\]", "x^2"])
def test_latex_output_is_one_display_formula(source):
    assert render_latex_output(source) == r'<span class="math display">\[x^2\]</span>'


def test_sections_are_numbered_and_listed():
    first = create_chapter("# One\n## Aim\n### Detail\n## Results")
    soup = render_page(first, create_chapter("### Results", path="untitled.ipynb"))
    expected = ["1 One", "1.1 Aim", "1.1.1 Detail", "1.2 Results", "2 untitled", "2.1 Results"]
    assert select_text(soup, "main :is(h2, h3, h4)") == expected
    for link in soup.select("nav a"):
        assert soup.find(id=link["href"][1:]).get_text().split() == link.get_text().split()
    assert len(soup.select("nav a")) == 5


@pytest.mark.parametrize(
    "heading", ["0.1、0.5 和 1.0 的比较", "2023. A year", "2.方法", "（2）训练", "三、结果"]
)
def test_heading_with_a_typed_number_is_unchanged(heading):
    soup = render_page(create_chapter(f"# Title\n## {heading}\n## 一般情况"))
    assert select_text(soup, "main h2") == select_text(soup, "nav a") == [heading, "2 一般情况"]


def test_styler_cell_stays_text():
    styler = pd.DataFrame({"a": ["x<y and z>w"]}).style.to_html()
    assert select_text(render_page(create_chapter(create_output_cell({"text/html": styler}))), "td") == [
        "x<y and z>w"
    ]


def test_single_notebook_gives_the_title():
    soup = render_page(create_chapter("# Mine & yours\n## Aim"))
    assert select_text(soup, "title, h1, main h2") == ["Mine & yours", "Mine & yours", "1 Aim"]
    soup = render_page(create_chapter("# Mine"), title="Lab 3")
    assert select_text(soup, "title, h1, .subtitle") == ["Lab 3", "Lab 3", "Mine"]


def test_links_between_notebooks_stay_in_the_page():
    links = "[a](#Results) [b](./%E7%93%9C.ipynb#Results) [c](瓜.ipynb) [d](5.ipynb) [e](https://example.org)"
    chapters = create_chapter(f"# A\n{links}\n## Results"), create_chapter("# B\n## Results", path="瓜.ipynb")
    soup = render_page(*chapters)
    targets = {link.get_text(): link["href"] for link in soup.select("main a")}
    assert [soup.find(id=targets[name][1:]).get_text().split()[0] for name in "abc"] == ["1.1", "2.1", "2"]
    assert "d" not in targets and targets["e"] == "https://example.org"


def test_figures_and_tables_get_numbers_captions_and_alt_text():
    table = create_output_cell({"text/html": pd.DataFrame({"a": [1]}).to_html()})
    soup = render_page(
        create_chapter(
            "# A", create_figure_cell(), "**Figure.** Two moons.\n\nNext.", table, "**Table.** Scores."
        ),
        create_chapter("# B", "**Figure.** Of nothing.", create_figure_cell(), path="b.ipynb"),
    )
    assert select_text(soup, "figcaption") == ["Figure 1. Two moons.", "Table 1. Scores.", "Figure 2."]
    assert [image["alt"] for image in soup.select("img")] == ["Two moons.", ""]
    assert select_text(soup, ".text p") == ["Next.", "Figure. Of nothing."]


@pytest.mark.slow
def test_chinese_report_has_chinese_headings_and_captions():
    with use_language("zh"):
        chapter = create_chapter(
            "# 甲\n## 乙", create_figure_cell(), "**图：**双月。", "|a|\n|-|\n|1|\n\n**表：** 得分"
        )
        soup = render_page(chapter, student_id="7")
    assert select_text(soup, "dt, nav h2, summary, figcaption") == [
        "学号",
        "日期",
        "目录",
        "代码",
        "图 1 双月。",
        "表 1 得分",
    ]


def test_index_name_shares_the_header_row():
    frame = pd.DataFrame({"id": [7], "a": [1], "b": [2]}).set_index("id")
    tables = [frame, frame.style, frame.rename_axis(columns="epochs")]
    soup = render_page(create_chapter(*(create_output_cell({"text/html": t.to_html()}) for t in tables)))
    assert select_text(soup, "main thead tr") == ["id a b", "id a b", "epochs a b", "id"]


def test_code_is_folded_or_omitted():
    cells = [create_output_cell({"text/plain": "42"}, source="secret = 6 * 7") for _ in range(2)]
    assert select_text(render_page(create_chapter(cells[0])), "details:not([open]) pre") == ["secret = 6 * 7"]
    soup = render_page(create_chapter(cells[1]), include_code=False)
    assert "secret" not in str(soup) and select_text(soup, "main pre") == ["42"]


@pytest.mark.slow
def test_names_and_column_headings_stay_text():
    name = "<b>x</b> $x$ 学生甲"
    frame = pd.DataFrame({name: [1]})
    tables = [create_output_cell({"text/html": html}) for html in (frame.to_html(), frame.style.to_html())]
    soup = render_page(create_chapter(*tables, path="<i>.ipynb"), title=name, author=name, student_id=name)
    assert select_text(soup, "title, h1, dd, th").count(name) == 6
    assert not soup.select("b, i, .math")


def test_images_are_embedded_and_none_is_fetched(tmp_path):
    (tmp_path / "my 图.png").write_bytes(encode_png((4000, 100)))
    (tmp_path / "notes.txt").write_bytes(b"private")
    attachments = {"a b.png": {"image/png": b64encode(encode_png()).decode()}}
    pasted = new_markdown_cell("![](attachment:a%20b.png)", attachments=attachments)
    others = (
        '![a](<my 图.png>) <img src="my 图.png"> ![w](https://example.org/w.png) ![](no.png) ![](notes.txt)'
    )
    chapter = create_chapter(pasted, others, path=tmp_path / "a.ipynb")
    soup = render_page(chapter)
    sizes = [Image.open(BytesIO(b64decode(tag["src"].partition(",")[2]))).size for tag in soup.select("img")]
    assert sizes == [(8, 6), (2400, 60), (2400, 60)]
    assert soup.select_one("main a")["href"] == "https://example.org/w.png"
    assert select_text(soup, "main em") == ["[missing image: no.png]", "[missing image: notes.txt]"]
    assert len(chapter.notes) == 3


def test_notebook_html_stays_in_its_cell_and_styler_colors_remain():
    styler = pd.DataFrame({"a": [1]}).style.highlight_max(color="gold").to_html()
    outputs = [
        {"text/html": html} for html in (f"<style>h1 {{color: red}}</style>{styler}", "<script></script>")
    ]
    soup = render_page(
        create_chapter("# A", "</div></section><div>open", "after", *map(create_output_cell, outputs))
    )
    assert select_text(soup, "section > .cell.text")[1:] == ["open", "after"]
    assert "gold" in soup.main.style.string and "h1" not in soup.main.style.string
    assert not soup.select("main script")


def test_try_it_section_folds_the_tasks_that_need_the_notebook():
    frames = {"frames": "", "text": ""}
    explorer = create_figure_cell()
    explorer.outputs[0].data["application/vnd.bplab.explorer+json"] = frames
    soup = render_page(create_chapter("# A\n## Try it\n1. Change the seed.", explorer, "## Try it\nMy text."))
    assert select_text(soup, ".text details li") == ["Change the seed."]
    visible_task, own_text = select_text(soup, ".text > p")
    assert "slider" in visible_task and own_text == "My text."
