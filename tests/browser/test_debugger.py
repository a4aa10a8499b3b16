"""Notebook 1's instructions for stepping through one update, in JupyterLab's own debugger."""

from playwright.sync_api import expect


def test_debugger_stops_in_backprop(lab):
    train = "bp.train(bp.Network([1, 1, 1]), bp.Dataset([[1]], [1]), epochs=1, jit=False)"
    page = lab.open_notebook(lab.write_notebook("import bplab as bp\nfrom bplab import backprop", train))
    lab.run_cell(page, 0)
    page.locator(".jp-DebuggerBugButton").click()
    expect(page.locator(".jp-DebuggerBugButton")).to_have_attribute("aria-pressed", "true")
    lab.run_command(page, "debugger:show-panel")
    page.locator(".jp-Debugger-KernelSources-Filter input").fill("bplab.backprop")
    page.locator(".jp-DebuggerKernelSource-source", has_text="backprop").click()
    editor = page.locator(".jp-MainAreaWidget:visible .cm-editor", has_text="Backpropagation, numbered")
    editor.click()
    page.mouse.wheel(0, 1400)
    line = page.locator(".cm-line:visible", has_text="forward(layers, 1)")
    line.scroll_into_view_if_needed()
    gutter = page.locator(".jp-MainAreaWidget:visible .cm-breakpoint-gutter").last.bounding_box()
    page.mouse.click(gutter["x"] + gutter["width"] / 2, line.bounding_box()["y"] + 8)
    expect(page.locator(".jp-DebuggerBreakpoint")).to_have_count(1)
    page.locator(".lm-DockPanel .lm-TabBar-tab", has_text=".ipynb").click()
    page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(page.locator(".jp-DebuggerCallstack-body")).to_contain_text("train_on_sample")
    lab.run_command(page, "debugger:stepIn")
    expect(page.locator(".jp-DebuggerCallstack-body")).to_contain_text("forward")
    lab.run_command(page, "debugger:continue")
