"""The explorer as the HTML report embeds it."""

import pytest
from playwright.sync_api import expect

import bplab as bp
from bplab.widgets.export import EXPLORER_MIME_TYPE, get_report_script


def create_page_html(bundle):
    image = f'<img alt="" src="data:image/png;base64,{bundle["image/png"]}">'
    frames = bundle[EXPLORER_MIME_TYPE]["frames"]
    container = f'<div class="bplab-explorer" data-frames="{frames}">{image}</div>'
    return f'<meta charset="utf-8">{container}<script>{get_report_script()}</script>'


def test_exported_sliders_choose_precomputed_runs(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_content(create_page_html(bp.explore("xor", units=4, epochs=200).render_report()))
    expect(page.locator(".bplab-network header")).to_contain_text("2-4-1")
    expect(page.locator("img")).to_be_hidden()
    for name, key in [("learning rate η", "End"), ("hidden units", "End"), ("activation", "Home")]:
        page.get_by_role("slider", name=name).press(key)
    error = bp.explore("xor", units=20, rate=1.0, activation="logistic", epochs=200).scene.errors[0]
    expect(page.locator(".bplab-error header")).to_contain_text(f"training {error:.2g}")
    page.locator(".bplab-network canvas").press("ArrowDown")
    expect(page.get_by_text("b₁ over the plane")).to_be_visible()
    assert errors == []
    page.close()


@pytest.mark.parametrize("data, units", [("moons", 10), ("digits", [30, 40, 40])])
def test_exported_explorer_is_under_half_megabyte(data, units):
    bundle = bp.explore(data, units=units, rate=0.2, epochs=2).render_report()
    assert len(create_page_html(bundle).encode()) < 500_000
