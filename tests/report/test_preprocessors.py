import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from report_builders import create_chapter

from bplab.report.preprocessors import ANSWER_PLACEHOLDER, strip_control_codes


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
    assert text in create_chapter(new_code_cell("x", outputs=[new_output("stream", text=text)])).html


def test_remove_instructions_lists_unanswered_sections():
    def create_section(name, answer):
        tagged = {"instruction": "Explain.", "answer": answer}
        return [
            f"## {name}",
            *(new_markdown_cell(text, metadata={"tags": [tag]}) for tag, text in tagged.items()),
        ]

    chapter = create_chapter(
        *create_section("Untouched", ANSWER_PLACEHOLDER),
        *create_section("Replaced", "Mine."),
        *create_section("Appended", f"{ANSWER_PLACEHOLDER}\n\nMine too."),
        *create_section("New cell", ANSWER_PLACEHOLDER),
        "In a cell of my own.",
        *create_section("Emptied", " "),
    )
    assert chapter.notes == [f'the section "{name}" is unanswered.' for name in ("Untouched", "Emptied")]
    assert "Explain" not in chapter.html and "Write your" not in chapter.html
    assert all(answer in chapter.html for answer in ("Mine.", "Mine too.", "In a cell of my own."))
