"""Notebook 1's instructions for stepping through one update, in JupyterLab's own debugger."""

from playwright.sync_api import expect

READ_VARIABLES = """async () => {
    const {kernel} = [...jupyterapp.shell.widgets("main")].find(w => w.sessionContext).sessionContext.session;
    const request = async (command, args) =>
        (await kernel.requestDebug({type: "request", seq: 0, command, arguments: args}).done).content.body;
    const [threadId] = (await request("debugInfo", {})).stoppedThreads;
    const [frame] = (await request("stackTrace", {threadId})).stackFrames;
    const [{variablesReference}] = (await request("scopes", {frameId: frame.id})).scopes;
    const {variables} = await request("variables", {variablesReference});
    return Object.fromEntries(variables.map(v => [v.name, v.value]));
}"""


def test_debugger_steps_show_net_input(lab):
    net = "bp.Network.from_weights([[[0.5]], [[0.5]]], [0, 0], hidden=bp.Logistic())"
    train = f"bp.train({net}, bp.Dataset([[1]], [1]), epochs=1, jit=False)"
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
    page.get_by_title("Table View").click()
    # Wait for the panel, not the kernel: JupyterLab handles a stop later than the kernel reports it.
    location = page.locator(".jp-DebuggerCallstackFrame-location").first
    for command in ["stepIn", *["next"] * 6]:
        previous_location = location.inner_text()
        lab.run_command(page, f"debugger:{command}")
        expect(location).not_to_have_text(previous_location)
        expect(location).to_be_visible()
    expect(page.locator(".jp-DebuggerVariables-grid canvas").first).to_be_visible()
    assert "0.5" in page.evaluate(READ_VARIABLES)["net_input"]  # the table is drawn on a canvas
    lab.run_command(page, "debugger:continue")
