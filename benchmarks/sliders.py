"""From a slider's move to the new image in real JupyterLab: the explorer against `interact` with pyplot.

    uv run python benchmarks/sliders.py [WORKLOAD ...]

Both train the same network and draw the same panels at the same size. The clock runs inside the page, from
the key or mouse event to the animation frame that paints the last image that follows it.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from jupyterlab_driver import drag_slider, find_slider, launch_browser, start_jupyterlab  # noqa: E402

WORKLOADS = {
    "moons, 2-8-1": '"moons"',
    "moons, 2-20-1": '"moons", units=20',
    "melons, 19-8-1": '"watermelon"',
}
EXPLORER_CELL = "import bplab as bp\nbp.explore({})"
INTERACT_CELL = """
import matplotlib.pyplot as plt
from ipywidgets import SelectionSlider, interact
import bplab as bp
from bplab.widgets.explorer.settings import RATES
from bplab.widgets.panels import render_panels
from bplab.widgets.static_image import FIGURE_SIZE, draw_panels

explorer = bp.explore({}).wait()

@interact(rate=SelectionSlider(options=RATES, value=0.1, description="learning rate η"))
def redraw(rate):
    run_state = explorer.state.create_run_state(explorer.state.config.change(rate=rate))
    end = run_state.train_for().get_snapshot()
    draw_panels(plt.figure(figsize=FIGURE_SIZE, dpi=100), render_panels(end, end.epoch, dict()), end.net)
    plt.show()
"""
CLOCK_SCRIPT = """
window.moveTime = 0;
window.paintTimes = [];
for (const type of ["keydown", "mousedown", "mousemove"]) {
    addEventListener(type, () => moveTime = performance.now(), true);
}
document.addEventListener("bplab-frame", () => paintTimes.push(performance.now()));
document.addEventListener("load", event => {
    if (!event.target.closest(".jupyter-widgets")) return;
    requestAnimationFrame(() => paintTimes.push(performance.now()));
}, true);
"""
RATE_LABEL = "learning rate η"
IDLE_MILLISECONDS = 300


def measure_delay(page, idle_milliseconds):
    """Return the milliseconds from the last move to the last image, once the page has been idle."""
    last_paint = "paintTimes.at(-1)"
    condition = f"{last_paint} > moveTime && performance.now() - {last_paint} > {idle_milliseconds}"
    page.wait_for_function(condition, polling=100)
    return page.evaluate(f"{last_paint} - moveTime")


def measure_playback(page):
    """Return the frames painted each second during Play."""
    page.evaluate("paintTimes = []")
    page.get_by_role("button", name="Play").click()
    measure_delay(page, IDLE_MILLISECONDS)
    return page.evaluate("1000 * (paintTimes.length - 1) / (paintTimes.at(-1) - paintTimes[0])")


def measure_cell(lab, cell):
    page = lab.run(cell)
    page.locator(".jupyter-widgets img, .bplab-data canvas").wait_for()
    page.evaluate(CLOCK_SCRIPT)
    frame_rate = measure_playback(page) if page.locator(".bplab-view").count() else None
    find_slider(page, RATE_LABEL).locator(".noUi-handle").focus()
    move_delays = []
    for key in ["ArrowRight"] * 7 + ["ArrowLeft"] * 12:
        page.keyboard.press(key)
        move_delays.append(measure_delay(page, IDLE_MILLISECONDS))
    jump_delays, drag_delays = [], []
    track = find_slider(page, RATE_LABEL).locator(".noUi-base").bounding_box()
    for step in [35, 20, 38, 23, 32, 17, 29]:
        page.mouse.click(track["x"] + track["width"] * step / 60, track["y"] + track["height"] / 2)
        jump_delays.append(measure_delay(page, IDLE_MILLISECONDS))
    for _ in range(3):
        page.keyboard.press("Home")
        time.sleep(1)
        drag_slider(page, RATE_LABEL, [(step + 10) / 60 for step in range(30)], seconds=1)
        # Queued images may still follow, each as late as that of a single move.
        drag_delays.append(measure_delay(page, 3 * max(IDLE_MILLISECONDS, median(move_delays))))
    lab.close_all()
    return median(move_delays[2:]), median(jump_delays), median(drag_delays), frame_rate


if __name__ == "__main__":
    print("Median milliseconds as explorer / interact = ratio, and playback frames a second")
    print(f"{'':16}{'one step':>20}{'a jump':>20}{'end of a drag':>20}{'playback':>10}")
    with (
        TemporaryDirectory() as home,
        launch_browser() as browser,
        start_jupyterlab(browser, Path(home)) as lab,
    ):
        for name in sys.argv[1:] or WORKLOADS:
            arguments = WORKLOADS[name]
            ours, theirs = (
                measure_cell(lab, cell.format(arguments)) for cell in (EXPLORER_CELL, INTERACT_CELL)
            )
            cells = (
                f"{a:.0f} / {b:.0f} = {a / b:.2f}".rjust(20)
                for a, b in zip(ours[:3], theirs[:3], strict=True)
            )
            print(f"{name:16}{''.join(cells)}{ours[3]:10.0f}", flush=True)
