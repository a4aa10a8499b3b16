"""The export button, clicked in JupyterLab."""

import docx
from playwright.sync_api import expect

BUTTON_CELL = "import bplab.report\nbplab.report.show_export_button()"
EDIT_AND_RENAME = """async () => {
    const {context} = jupyterapp.shell.currentWidget;
    await context.rename("学生甲 report.ipynb");
    context.model.cells.get(0).sharedModel.setSource("print('unsaved edit')");
}"""


def test_export_button_exports_unsaved_edits_of_a_renamed_notebook(lab):
    page = lab.run("print('saved text')", BUTTON_CELL)
    page.evaluate(EDIT_AND_RENAME)
    page.get_by_role("button", name="Export to Word and PDF").click()
    with page.expect_download() as download:
        page.get_by_text("Download 学生甲 report.docx").click()
    lines = [paragraph.text for paragraph in docx.Document(download.value.path()).paragraphs]
    assert "unsaved edit" in lines and "saved text" not in lines
    assert (lab.directory / "学生甲 report.pdf").read_bytes().startswith(b"%PDF")


def test_export_button_exports_nothing_if_the_save_fails(lab):
    page = lab.run("import bplab.report.button\nbplab.report.button.SAVE_TIMEOUT_SECONDS = 1", BUTTON_CELL)
    page.route("**/api/contents/**", lambda route: route.abort())
    before = set(lab.directory.glob("*.docx"))
    page.get_by_role("button", name="Export to Word and PDF").click()
    expect(page.get_by_text("The notebook was not saved")).to_be_visible()
    assert set(lab.directory.glob("*.docx")) == before
