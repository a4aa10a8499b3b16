from nbformat.v4 import new_markdown_cell
from report_builders import render_page, save_notebook, select_text

from bplab.report.sources import ANSWER_PLACEHOLDER, Chapter, list_unanswered_sections


def create_section(name, answer):
    return [
        new_markdown_cell(f"## {name}"),
        new_markdown_cell("Explain.", metadata={"tags": ["instruction"]}),
        new_markdown_cell(answer, metadata={"tags": ["answer"]}),
    ]


def test_list_unanswered_sections_names_the_empty_answers():
    cells = [
        *create_section("Untouched", ANSWER_PLACEHOLDER),
        *create_section("Replaced", "Mine."),
        *create_section("Appended", f"{ANSWER_PLACEHOLDER}\n\nMine too."),
        *create_section("New cell", ANSWER_PLACEHOLDER),
        new_markdown_cell("In a cell of my own."),
        *create_section("Chinese", "*在此作答。*"),
        *create_section("Emptied", " "),
    ]
    assert list_unanswered_sections({"cells": cells}) == ["Untouched", "Chinese", "Emptied"]


def test_report_omits_instructions_and_placeholders(tmp_path):
    save_notebook(tmp_path / "a.ipynb", *create_section("Aim", f"{ANSWER_PLACEHOLDER}\n\nMine."))
    assert select_text(render_page(Chapter.read(tmp_path / "a.ipynb")), "main p") == ["Mine."]
