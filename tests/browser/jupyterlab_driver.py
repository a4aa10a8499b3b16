"""Start JupyterLab and drive it in Chromium. The tests, the slider benchmark and the animation share this."""

import json
import os
import shutil
import subprocess
import sys
import time
from ast import literal_eval
from contextlib import contextmanager, suppress
from uuid import uuid4

import nbformat
from playwright.sync_api import expect, sync_playwright

NO_BROWSER = "no Chromium on the PATH: install it (Debian: apt-get install chromium), or set BPLAB_CHROMIUM"
TIMEOUT = 120  # seconds: generous, since a busy machine may have the engine to compile

OVERRIDES = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
}


def find_chromium():
    names = [os.environ.get("BPLAB_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_browser():
    expect.set_options(timeout=TIMEOUT * 1000)
    with sync_playwright() as playwright:
        if firefox := os.environ.get("BPLAB_FIREFOX"):  # a stock Firefox, through WebDriver BiDi
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=shutil.which(firefox))
        else:
            browser = playwright.chromium.launch(executable_path=find_chromium() or sys.exit(NO_BROWSER))
        yield browser
        browser.close()


@contextmanager
def start_jupyterlab(browser, home):
    """A server on the loopback address with all its files under `home`, so that it touches none of yours."""
    directory = home / "notebooks"
    directory.mkdir()
    for name, settings in OVERRIDES.items():
        file = home / "settings" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings), encoding="utf-8")
    subdirectories = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    with (home / "server.log").open("wb") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=directory,
            env=os.environ
            | {name: str(home / subdirectory) for name, subdirectory in subdirectories.items()},
            stdout=log,
            stderr=log,
        )
    try:
        yield Lab(browser, directory, _read_server_info(server, home))
    finally:
        server.terminate()
        server.wait(TIMEOUT)


def _read_server_info(server, home):
    deadline = time.monotonic() + TIMEOUT
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(StopIteration, ValueError):
            return json.loads(next(home.glob("runtime/jpserver-*.json")).read_bytes())
        time.sleep(0.1)
    raise RuntimeError("JupyterLab did not start:\n" + (home / "server.log").read_text(encoding="utf-8"))


class Lab:
    def __init__(self, browser, directory, server_info):
        self.directory, self.url = directory, server_info["url"]
        self.context = browser.new_context(
            viewport={"width": 1366, "height": 1100},
            extra_http_headers={"Authorization": f"token {server_info['token']}"},
        )
        self.context.set_default_timeout(TIMEOUT * 1000)

    def write_notebook(self, *cells):
        """A new notebook of these code cells, in `directory`. Returns its name."""
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        name = f"lab-{uuid4().hex[:6]}.ipynb"
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.directory / name
        )
        return name

    def open_notebook(self, name):
        """The page of a notebook in `directory`, once its kernel is ready."""
        page = self.context.new_page()
        page.goto(f"{self.url}lab/workspaces/{uuid4().hex}/tree/{name}")
        wait_for_kernel(page)
        return page

    def run(self, *cells):
        """The page of a new notebook, after all its cells have run without an error."""
        page = self.open_notebook(self.write_notebook(*cells))
        self.run_command(page, "notebook:run-all-cells")
        errors = page.locator('[data-mime-type="application/vnd.jupyter.error"]').all_inner_texts()
        assert not errors, errors[0]
        return page

    def run_cell(self, page, index):
        page.evaluate("i => { jupyterapp.shell.currentWidget.content.activeCellIndex = i }", index)
        self.run_command(page, "notebook:run-cell")

    def run_command(self, page, name):
        """Do one of JupyterLab's commands, such as "docmanager:save", and wait for it."""
        page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)

    def close_all(self):
        """Close every page and end every kernel."""
        for page in self.context.pages:
            page.close()
        for session in self.context.request.get(f"{self.url}api/sessions").json():
            self.context.request.delete(f"{self.url}api/sessions/{session['id']}")


def wait_for_kernel(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
    )
    page.locator("#jupyterlab-splash").wait_for(state="detached")


def evaluate_in_kernel(page, expression):
    """Return the value of a Python expression in the page's kernel. Its repr must be a literal."""
    script = """async expression => {
        const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
        const reply = await kernel.requestExecute({code: "", user_expressions: {expression}}).done;
        return reply.content.user_expressions.expression;
    }"""
    result = page.evaluate(script, expression)
    assert result["status"] == "ok", result
    return literal_eval(result["data"]["text/plain"])


def find_slider(page, description):
    return page.locator(".widget-slider", has=page.get_by_text(description, exact=True)).first


def drag_slider(page, description, fractions, seconds=0.0):
    """Take a slider's handle through these `fractions` of its track in so many `seconds`, and let go."""
    control = find_slider(page, description)
    control.locator(".noUi-handle").hover()
    track = control.locator(".noUi-base").bounding_box()
    page.mouse.down()
    start = time.monotonic()
    for index, fraction in enumerate(fractions):
        time.sleep(max(0, start + seconds * index / len(fractions) - time.monotonic()))
        page.mouse.move(track["x"] + fraction * track["width"], track["y"] + track["height"] / 2)
    page.mouse.up()
