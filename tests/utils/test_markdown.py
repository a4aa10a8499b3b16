import pytest
from bs4 import BeautifulSoup

from bplab.utils.markdown import render_markdown


def select_text(source, selector):
    return [tag.get_text() for tag in BeautifulSoup(render_markdown(source), "html.parser").select(selector)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**bold $a*b*c$** and $x_1$, $x_2$", [r"\(a*b*c\)", r"\(x_1\)", r"\(x_2\)"]),
        ("| a | b |\n|-|-|\n| $|x|$ | 2 |", [r"\(\vert x\vert \)"]),
        ("$$\na<b\n- c \\\\ d \\tag{5.13}\n$$", ["\\[\na<b\n- c \\\\ d \\tag{5.13}\n\\]"]),
        ("> $$a\n> +b$$", ["\\[a\n+b\\]"]),
        ("So:\n$$\na\n=\nb\n$$\nand on.", ["\\[\na\n=\nb\n\\]"]),
        (r"\begin{align}a\\b\end{align}", [r"\[\begin{align}a\\b\end{align}\]"]),
        ("<center>$x<y$</center>", [r"\(x<y\)"]),
        (r"from \$5 to \$6, `$a` and `b$`", []),
        ("```python\nprint('$x$')\n```\n\n    $y$", []),
        ("costs $5\n\nor $6", []),
    ],
)
def test_render_markdown_marks_formulas(source, expected):
    assert select_text(source, ".math") == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("**结论：**步长太大。这是**重点**所在。", ["结论：", "重点"]),
        ("所谓**“饱和”**是指**$e_h$**趋于零", ["“饱和”", r"\(e_h\)"]),
        ("***a*** and **b *c*** and **`x**2` d**", ["a", "b c", "x**2 d"]),
        ("2 ** 3 ** 4", []),
    ],
)
def test_render_markdown_pairs_bold(source, expected):
    assert select_text(source, "strong") == expected


@pytest.mark.parametrize("source", ["if a<b and c>d then", "when x<y and y>z, List<int> holds"])
def test_render_markdown_keeps_comparisons_as_text(source):
    assert select_text(source, "p") == [source] and not select_text(source, "p *")


def test_render_markdown_keeps_markup_and_removes_active_content():
    source = '</div><div onclick="f()" style="background:url(a.png);color:red">H<sub>2</sub></div>\n\n'
    html = render_markdown(source + "<script>f()</script>\n\n[link](javascript:f())")
    assert html.startswith('<div style="color:red">H<sub>2</sub></div>') and "f()" not in html


def test_render_markdown_distinguishes_task_states():
    assert select_text("- [x] done\n- [ ] open", "li") == ["☑ done", "☐ open"]


def test_render_markdown_embeds_attachments():
    html = render_markdown("![](attachment:a%20b.png)", {"a b.png": {"image/png": "AAAA"}})
    assert 'src="data:image/png;base64,AAAA"' in html
