"""The explorer under a real mouse and keyboard. A page with a kernel is slow to start, so tests share one."""

import re

import nbformat
import pytest
from jupyterlab_driver import drag_slider, evaluate_in_kernel, find_slider, wait_for_kernel
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from playwright.sync_api import expect

NOTEBOOK_JSON = "JSON.stringify(jupyterapp.shell.currentWidget.model.toJSON())"
# Records where each text is drawn, and the boxes of the tiles, in the network panel's last repaint.
RECORD_DRAWING = """() => {
    const prototype = CanvasRenderingContext2D.prototype;
    const wrap = (name, record) => {
        const original = prototype[name];
        prototype[name] = function (...values) {
            if (this.canvas.closest(".bplab-network")) record(this, ...values);
            return original.apply(this, values);
        };
    };
    wrap("clearRect", () => (window.drawn = {texts: [], tiles: []}));
    wrap("drawImage", (context, ...values) => drawn.tiles.push(values.slice(5)));
    wrap("fillText", (context, text, x) => drawn.texts.push([text, x - context.measureText(text).width]));
}"""


@pytest.fixture(scope="class")
def shared_page(lab_server):
    page = lab_server.run("import bplab as bp, threading", "pass")
    page.evaluate(RECORD_DRAWING)
    yield page
    lab_server.close_all()


@pytest.fixture
def explore(lab_server, shared_page):
    """Return a function that shows `bp.explore(arguments)` on the shared page, and returns the page."""

    def show_explorer(arguments=""):
        source = f"e = bp.explore({arguments})\ne"
        shared_page.evaluate(
            "s => jupyterapp.shell.currentWidget.model.cells.get(1).sharedModel.setSource(s)", source
        )
        lab_server.run_cell(shared_page, 1)
        expect(shared_page.locator(".bplab-status .bplab-note:not(.bplab-busy)").first).to_be_visible()
        return shared_page

    return show_explorer


class TestLiveExplorer:
    def test_sliders_retrain_and_keep_unrounded_values(self, explore):
        page = explore("rate=0.5, distance=-4.1, epochs=20")
        expect(page.locator(".bplab-static")).to_be_hidden()
        click_button(page, "More settings")
        expect(find_slider(page, "distance d")).to_be_visible()
        click_button(page, "Show the code")
        for name, expected in [("learning rate η", "rate=0.6"), ("activation", "Tanh(a=2, b=2)")]:
            press_slider(page, name, "ArrowRight")
            expect(page.locator(".bplab-code")).to_contain_text(expected)
        drag_slider(page, "hidden units", [step / 39 for step in range(39, 9, -1)])
        units = int(find_readout(page, "hidden units").input_value())
        assert 9 < units < 14
        expect(page.locator(".bplab-network header")).to_contain_text(f"2-{units}-1")
        expect(page.locator(".bplab-code")).to_contain_text("distance=-4.1")
        accuracy = evaluate_in_kernel(page, "e.wait().scene.run.scores['accuracy']")
        expect(page.locator(".bplab-data header")).to_contain_text(f"training {accuracy:.1%}")

    def test_readouts_use_typed_value_or_restore_old_one(self, explore):
        page = explore("epochs=5")
        page.set_viewport_size({"width": 1440, "height": 900})
        click_button(page, "More settings")
        typed_values = {
            "learning rate η": ("37", "rate=37"),
            "hidden units": ("45", "[2, 45, 1]"),
            "activation": ("ReLU", "bp.ReLU()"),
            "distance d": ("−4.1", "distance=-4.1"),
            "noise": ("0.33", "noise=0.33"),
            "decision threshold": ("0.625", "threshold=0.625"),
            "seed": ("2,024", "seed=2024"),
            "epochs to train": ("7", "epochs=7"),
            "batch size": ("3", "batch_size=3"),
            "penalty 1 − λ": ("0.002", "penalty=0.002"),
            "target error": ("0.0005", "target_error=0.0005"),
            "hidden layers": ("0", "[2, 1]"),
        }
        assert page.locator(".bplab-control input").count() == len(typed_values)
        for label, (text, expected) in typed_values.items():
            readout = find_readout(page, label)
            old_text = readout.input_value()
            for invalid_text in ["many"] if label == "distance d" else ["many", "-3"]:
                type_text(readout, invalid_text)
                expect(readout).to_have_value(old_text)
            type_text(readout, text)
            page.wait_for_timeout(100)
            assert expected in evaluate_in_kernel(page, "e.wait().code")
            expect(readout).to_have_value(text)
            assert readout.evaluate("input => input.scrollWidth <= input.clientWidth")
        page.set_viewport_size({"width": 1366, "height": 1100})

    def test_dependent_controls_keep_their_values(self, explore):
        page = explore()
        click_button(page, "More settings")
        for output, threshold in [("tanh", "0"), ("logistic", "0.5")]:
            page.get_by_label("output unit").select_option(output)
            expect(find_readout(page, "decision threshold")).to_have_value(threshold)
            page.wait_for_timeout(500)  # a clipped value would come back from the browser in this time
            assert evaluate_in_kernel(page, "[e.wait().state.config.threshold]") == [None]
        for key, epochs in [("ArrowRight", "200"), ("ArrowLeft", "100"), ("ArrowLeft", "50")]:
            press_slider(page, "epochs to train", key)
            expect(page.get_by_role("textbox", name="showing epoch")).to_have_value(epochs)
            expect(page.get_by_role("slider", name="showing epoch", exact=True)).to_have_value(epochs)
        click_button(page, "Microscope")
        page.get_by_role("slider", name="sample k").press("End")
        page.get_by_label("to", exact=True).select_option(index=7)
        expect(page.locator(".bplab-chain")).to_contain_text("Δv18")
        evaluate_in_kernel(
            page, "[setattr(e.controls[k], 'value', v) for k, v in dict(data='xor', units=3).items()]"
        )
        expect(page.get_by_role("slider", name="sample k")).to_have_value("4")
        expect(page.locator(".bplab-chain")).to_contain_text("Δv13")
        expect(page.locator(".bplab-chain")).to_contain_text("of sample 4")

    def test_epoch_box_accepts_thousands_and_new_run_leaves_it(self, explore):
        page = explore("'xor', epochs=10_000")
        box = page.get_by_role("textbox", name="showing epoch")
        expect(box).to_have_value("10,000")
        type_text(box, "1,500")
        expect(page.get_by_role("slider", name="showing epoch", exact=True)).to_have_value("1500")
        page.get_by_role("slider", name="showing epoch", exact=True).press("Home")
        expect(box).to_have_value("0")
        press_slider(page, "hidden units", "ArrowRight")
        expect(box).to_have_value("10,000")

    def test_hovered_unit_is_enlarged_over_data(self, explore):
        page = explore("'xor', units=2")
        data_canvas = page.locator(".bplab-data canvas")
        image = data_canvas.evaluate("canvas => canvas.toDataURL()")
        page.locator(".bplab-network canvas").hover(position=get_tile_center(page, 3))
        expect(page.locator(".bplab-data .bplab-tooltip")).to_have_text("b₂ over the plane")
        assert data_canvas.evaluate("canvas => canvas.toDataURL()") != image

    def test_clicks_open_microscope_and_edit_moves_boundary(self, explore):
        page = explore("'xor', units=2, seed=1")
        source, unit = get_tile_center(page, 3), get_tile_center(page, 4)
        page.locator(".bplab-network canvas").click(position={k: (source[k] + unit[k]) / 2 for k in "xy"})
        expect(page.locator(".bplab-chain")).to_contain_text("Δw21")
        page.locator(".bplab-data canvas").focus()
        for key in ["ArrowUp", "ArrowLeft", "Enter"]:
            page.keyboard.press(key)
        expect(page.locator(".bplab-chain")).to_contain_text("of sample 2")
        for formula in ["5.3", "5.3", "5.4", "5.10", "5.15", "5.11"]:
            page.get_by_role("button", name="Next stage").press("Enter")
            expect(page.locator(".bplab-stages [aria-pressed=true]")).to_contain_text(formula)
        type_text(page.get_by_role("textbox", name="value"), "-1000")
        expect(page.locator(".bplab-status")).to_contain_text("by hand")
        assert evaluate_in_kernel(page, "float(e.scene.net.weights[1][1, 0])") == -1000

    def test_drawn_points_return_as_dataset(self, explore):
        page = explore("'xor'")
        canvas = page.locator(".bplab-data canvas")
        click_button(page, "Remove all points")
        canvas.click(position={"x": 80, "y": 40})
        click_button(page, "Draw points: class 1")
        for x in (150, 250):
            canvas.click(position={"x": x, "y": 220})
        click_button(page, "Erase points")
        canvas.click(position={"x": 153, "y": 222})
        expect(page.locator(".bplab-status")).to_contain_text("2 training")
        x, labels = evaluate_in_kernel(page, "e.dataset.x.tolist(), e.dataset.labels.tolist()")
        assert labels == [0, 1] and x[0][0] < 0.5 < x[1][0] and x[0][1] > 0.5 > x[1][1]

    def test_undo_button_reverts_whole_stroke(self, explore):
        page = explore("'xor'")
        click_button(page, "Draw points: class 1")
        box = page.locator(".bplab-data canvas").bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 160, box["y"] + 100, steps=3)
        page.mouse.up()
        expect(page.locator(".bplab-status")).to_contain_text("8 training")
        click_button(page, "Undo the last stroke")
        expect(page.locator(".bplab-status")).to_contain_text("4 training")

    def test_advice_button_fixes_dead_output(self, explore):
        page = explore("'breast cancer', output='relu', rate=0.0001")
        expect(page.locator(".bplab-alert")).to_contain_text("the output is dead")
        click_button(page, "Apply")
        expect(page.locator(".bplab-hint")).to_be_visible()
        expect(page.locator(".bplab-data header")).to_contain_text(re.compile(r"training (8|9|10)\d\."))

    def test_diverged_code_and_rounding_note(self, explore):
        page = explore("rate=10, activation='identity', output='identity'")
        click_button(page, "Show the code")
        expect(page.locator(".bplab-code")).to_contain_text("epochs=100")
        page = explore("'xor', activation='logistic', epochs=1")
        click_button(page, "Microscope")
        type_text(page.get_by_role("textbox", name="value"), "30")
        expect(page.locator(".bplab-table")).to_contain_text("Rounding dominates")

    def test_labels_fit_and_units_do_not_overlap(self, explore):
        page = explore("'breast cancer', epochs=1")
        names = evaluate_in_kernel(page, "list(e.scene.data.input_names)")
        lefts = dict(page.evaluate("drawn.texts"))
        assert len(names) == 30 and all(lefts[name] >= 0 for name in names)
        page = explore("'wine', units=[40, 20, 8], epochs=1")
        tiles = page.evaluate("drawn.tiles")
        assert len(tiles) == 13 + 68 + 3
        for index, (x, y, size, _) in enumerate(tiles):
            assert not any(
                x < u + s and u < x + size and y < v + s and v < y + size for u, v, s, _ in tiles[:index]
            )

    def test_long_run_leaves_kernel_free_and_ends_with_its_cell(self, explore):
        count_workers = "sum(thread.name == 'bplab-job' for thread in threading.enumerate())"
        page = explore("units=[40] * 3, epochs=1")
        evaluate_in_kernel(page, "[setattr(e.controls['epochs'], 'value', 100_000), globals().update(old=e)]")
        expect(page.locator(".bplab-busy")).to_contain_text("of 100,000")
        assert evaluate_in_kernel(page, count_workers) > 0
        explore("'xor'")
        assert evaluate_in_kernel(page, "old.wait().scene.epoch") < 100_000

    def test_deep_network_and_settings_fit_on_laptop_screen(self, explore):
        page = explore("units=[8] * 6, epochs=1")
        page.set_viewport_size({"width": 1366, "height": 768})
        click_button(page, "More settings")
        expect(find_slider(page, "seed")).to_be_visible()
        heights = [page.locator(name).bounding_box()["height"] for name in (".bplab-live", ".jp-Notebook")]
        page.set_viewport_size({"width": 1366, "height": 1100})
        assert heights[0] < heights[1]

    def test_panels_stack_and_follow_dark_theme(self, explore, lab_server):
        page = explore("'xor'")
        page.set_viewport_size({"width": 800, "height": 1100})
        page.wait_for_function(
            "new Set([...document.querySelectorAll('.bplab-panel')].map(p => p.offsetLeft)).size == 1"
        )
        assert page.locator(".bplab-view").evaluate("view => view.scrollWidth <= view.clientWidth")
        page.set_viewport_size({"width": 1366, "height": 1100})
        for theme in ("Dark", "Light"):
            page.evaluate(
                "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})",
                f"JupyterLab {theme}",
            )
            expect(page.locator(".bplab-view")).to_have_attribute("data-theme", theme.lower())


def click_button(page, name):
    page.locator(".bplab-live").get_by_role("button", name=name, exact=True).click()


def find_readout(page, label):
    return page.locator(".bplab-control", has=page.get_by_text(label, exact=True)).locator("input")


def press_slider(page, description, key):
    find_slider(page, description).locator(".noUi-handle").press(key)


def type_text(box, text):
    box.select_text()
    box.press_sequentially(text)
    box.press("Enter")


def get_tile_center(page, index):
    x, y, width, height = page.evaluate("drawn.tiles")[index]
    return {"x": x + width / 2, "y": y + height / 2}


def expect_only_static_outputs(page):
    expect(page.locator(".bplab-static img").first).to_be_visible()
    for text in ("Error displaying widget", "Loading widget"):
        expect(page.get_by_text(text).filter(visible=True)).to_have_count(0)


def test_static_image_follows_moves_across_reload_and_kernel_stop(lab):
    page = lab.run("import bplab as bp\nbp.explore('xor')")
    for has_reloaded, sizes in [(False, "2-9-1"), (True, "2-10-1")]:
        if has_reloaded:
            page.reload()
            wait_for_kernel(page)
        press_slider(page, "hidden units", "ArrowRight")
        page.wait_for_function(f"{NOTEBOOK_JSON}.includes('{sizes}')")
        lab.run_command(page, "docmanager:save")
    name = page.evaluate("jupyterapp.shell.currentWidget.context.path")
    static, widget = nbformat.read(lab.directory / name, 4).cells[0].outputs
    assert "2-10-1" in static.data["text/plain"] and static.data["image/png"] in static.data["text/html"]

    # An editor that, like VS Code, puts outputs in one document without JupyterLab's classes.
    other_page = lab.context.new_page()
    live_html = page.locator(".bplab-live").evaluate("root => root.outerHTML")
    for html, is_visible in [("", True), (live_html, False)]:
        other_page.set_content(f"<div>{static.data['text/html']}</div><div>{html}</div>")
        expect(other_page.locator(".bplab-static")).to_be_visible(visible=is_visible)
    other_page.close()

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    expect(page.get_by_role("alert").filter(has_text="The kernel has stopped")).to_be_visible()
    assert find_slider(page, "hidden units").evaluate("slider => Boolean(slider.closest('[inert]'))")
    page.reload()
    page.get_by_text(re.compile("Error displaying widget|Loading widget")).wait_for(state="attached")
    expect_only_static_outputs(page)


def test_headless_run_keeps_static_outputs_and_no_thread(browser):
    sources = [
        "import bplab as bp\nbp.explore(epochs=3000)",
        "bp.microscope(bp.Network([2, 2, 1]), bp.xor())",
        "import threading\nprint([thread for thread in threading.enumerate() if 'bplab' in thread.name])",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, store_widget_state=False).execute()
    assert "Epoch 3,000" in notebook.cells[0].outputs[0].data["text/plain"]
    assert [output.text for output in notebook.cells[2].outputs] == ["[]\n"]

    page = browser.new_page()
    html = HTMLExporter().from_notebook_node(notebook)[0]
    page.set_content(re.sub("<script.*?</script>", "", html, flags=re.S))
    expect_only_static_outputs(page)
    expect(page.get_by_text("by finite differences")).to_be_visible()
    page.close()
