from playwright.sync_api import expect


def test_a_check_names_the_mistake_and_shows_no_traceback(lab):
    page = lab.run(
        "from bplab.exercises import check",
        "def output_term(y_hat, y, a):\n    return a * y_hat * (1 - y_hat) * (y_hat - y)",
        "check('output_term')",
    )
    output = page.locator(".jp-OutputArea-output")
    expect(output).to_contain_text("✗ Not right yet: the sign is flipped.")
    assert "5.10" in output.inner_text() and len(output.inner_text().strip().splitlines()) == 3
