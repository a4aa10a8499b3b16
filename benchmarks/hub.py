"""A class on a running JupyterHub: each student's memory and CPU time, and a slider's delay under load.

    sudo .venv/bin/python benchmarks/hub.py http://127.0.0.1:8000 accounts.csv

Run it on the hub's computer, with test accounts from deploy/add_students.sh. Each account logs in, in its
own browser context, and runs an explorer in ~/benchmark.ipynb. A move is a click on the slider's track.
"""

import csv
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles

import nbformat
import psutil
from sliders import CLOCK_SCRIPT, RATE_LABEL  # it also puts jupyterlab_driver on sys.path

from bplab.i18n import _, use_language

from jupyterlab_driver import launch_browser  # isort: skip

CELL = "import bplab as bp\nbp.explore()"
IDLE_STATUS = re.compile(r"\| (Idle|空闲)")
JUMP_FRACTIONS = [0.58, 0.33, 0.63, 0.38, 0.53, 0.28, 0.48, 0.23, 0.68, 0.43]  # of the slider's track
MOVE_INTERVAL_SECONDS = 5  # between one student's moves
TIMEOUT_MILLISECONDS = 600_000
with use_language("zh"):
    RATE_LABELS = [RATE_LABEL, _(RATE_LABEL)]


def write_notebook(account):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    command = ["tee", Path(f"~{account}/benchmark.ipynb").expanduser()]
    subprocess.check_output(command, input=nbformat.writes(notebook).encode(), user=account)


def log_in(browser, url, account, password):
    """Submit the login form, and return the page, which starts the server and then opens the notebook."""
    page = browser.new_page(base_url=url, viewport={"width": 1366, "height": 1100})
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    page.goto(f"/hub/login?next=/hub/spawn%3Fnext=/user/{account}/lab/tree/benchmark.ipynb")
    page.locator("#username_input").fill(account)
    page.locator("#password_input").fill(password)
    page.locator("#login_submit").click(no_wait_after=True)
    return page


def start_explorers(pages):
    for page in pages:
        # On a loaded machine, a keystroke can come before the kernel or the shortcuts are ready.
        page.locator(".jp-StatusBar-TextItem", has_text=IDLE_STATUS).wait_for()
        page.locator(".jp-Toolbar [data-command='notebook:run-cell-and-select-next']").click()
    for page in pages:
        page.locator(".bplab-data header", has_text="%").wait_for()
        page.evaluate(CLOCK_SCRIPT)


def measure_delays(pages):
    """Move every page's slider once per interval, staggered. Return the milliseconds to each last image."""
    selector = ", ".join(f'.widget-slider:has(:text-is("{label}")) .noUi-base' for label in RATE_LABELS)
    tracks = [page.locator(selector).first.bounding_box() for page in pages]
    delays = []
    start_time = time.monotonic()
    for round_index, fraction in enumerate([*JUMP_FRACTIONS, None]):
        for page_index, (page, track) in enumerate(zip(pages, tracks, strict=True)):
            due_time = start_time + MOVE_INTERVAL_SECONDS * (round_index + page_index / len(pages))
            time.sleep(max(0, due_time - time.monotonic()))
            if round_index:
                page.wait_for_function("paintTimes.at(-1) > moveTime")
                delays.append(page.evaluate("paintTimes.at(-1) - moveTime"))
            if fraction is not None:
                page.mouse.click(track["x"] + track["width"] * fraction, track["y"] + track["height"] / 2)
    return delays


def list_processes(accounts):
    return [process for process in psutil.process_iter(["username"]) if process.info["username"] in accounts]


def sum_cpu_seconds(accounts):
    return sum(sum(process.cpu_times()[:4]) for process in list_processes(accounts))


def print_memory(accounts):
    """Print the private memory, which grows with the class, and the PSS, which also divides shared pages."""
    for kind, marker in [("server", "jupyterhub-singleuser"), ("kernel", "ipykernel")]:
        processes = [process for process in list_processes(accounts) if marker in " ".join(process.cmdline())]
        usages = [process.memory_full_info() for process in processes]
        private_megabytes = median(usage.uss for usage in usages) / 1e6
        pss_megabytes = median(usage.pss for usage in usages) / 1e6
        print(f"{len(usages)} {kind}s: median {private_megabytes:.0f} MB private, {pss_megabytes:.0f} MB PSS")


def run_benchmark(url, passwords):
    for account in passwords:
        write_notebook(account)
    with launch_browser() as browser:
        pages = [log_in(browser, url, account, password) for account, password in passwords.items()]
        start_explorers(pages)
        print(f"Login to first image: {sum_cpu_seconds(passwords) / len(pages):.1f} CPU seconds a student")
        print_memory(passwords)
        for active_pages in (pages[:1], pages):
            active_accounts = list(passwords)[: len(active_pages)]
            cpu_seconds = sum_cpu_seconds(active_accounts)
            delays = measure_delays(active_pages)
            cpu_milliseconds = 1000 * (sum_cpu_seconds(active_accounts) - cpu_seconds) / len(delays)
            print(
                f"{len(active_pages)} moving: median {median(delays):.0f} ms, "
                f"90th percentile {quantiles(delays, n=10)[-1]:.0f} ms, {cpu_milliseconds:.0f} CPU ms a move"
            )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run_benchmark(sys.argv[1], dict(csv.reader(Path(sys.argv[2]).read_text(encoding="utf-8").splitlines())))
