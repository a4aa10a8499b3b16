import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from report_builders import create_chapter

from bplab.report.preprocessors import ANSWER_PLACEHOLDER, strip_control_codes


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("a\r\n\n  b\n", "a\n\n  b"),
        ("\repoch 1\repoch 2\r\ndone\n", "epoch 2\ndone"),
        ("\r  0%|   | 0/2 [00:00<?, ?it/s]\r100%|███| 2/2 [00:00<00:00, 9it/s]\nresult\n", "result"),
        ("\r3it [00:00, 9.1it/s]\r        \r", ""),
        ("[#   ]\r[####] 100%\nresult\n", "result"),
        ("working |\b/\b\b\n", "working"),
        ("\x1b[31mred\x1b[0m\n==== 100% ====\n", "red\n==== 100% ===="),
    ],
)
def test_strip_control_codes_removes_progress_bars(printed, expected):
    assert strip_control_codes(printed) == expected


def test_truncate_text_keeps_both_ends():
    stream = new_output("stream", text="".join(f"{n}\n" for n in range(10_000)))
    chapter = create_chapter(new_code_cell("x", outputs=[stream]))
    lines = chapter.notebook.cells[0].outputs[0].data["text/plain"].split("\n")
    assert (lines[0], lines[50], lines[-1], len(chapter.notes)) == ("0", "… 9,900 lines omitted …", "9999", 1)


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
