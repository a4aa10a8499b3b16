"""Record docs/explorer.gif from the real explorer in JupyterLab:  uv run python docs/explorer_gif.py"""

import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageDraw

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests" / "browser"))
from jupyterlab_driver import evaluate_in_kernel, find_slider, launch_browser, start_jupyterlab  # noqa: E402

MAX_BYTES = 1_200_000
POINTER_OUTLINE = [(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)]


class Recorder:
    def __init__(self, page):
        self.page, self.frames, self.durations = page, [], []
        self.box = page.locator(".bplab-live").bounding_box()

    def move_pointer(self, target, u, v=0.5):
        """Move to a position inside `target`, given as fractions of its box."""
        box = target.bounding_box()
        self.position = box["x"] + u * box["width"], box["y"] + v * box["height"]
        self.page.mouse.move(*self.position)

    def record_frame(self, milliseconds):
        """Add a screenshot, with the mouse pointer that a screenshot leaves out."""
        self.page.wait_for_timeout(200)
        evaluate_in_kernel(self.page, "bool(explorer.wait())")
        self.page.wait_for_timeout(200)
        frame = Image.open(BytesIO(self.page.screenshot(clip=self.box))).convert("RGB")
        x, y = self.position[0] - self.box["x"], self.position[1] - self.box["y"]
        outline = [(x + dx, y + dy) for dx, dy in POINTER_OUTLINE]
        ImageDraw.Draw(frame).polygon(outline, fill="black", outline="white")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def record_drag(self, target, positions, milliseconds):
        self.move_pointer(target, *positions[0])
        self.page.mouse.down()
        for position in positions:
            self.move_pointer(target, *position)
            self.record_frame(milliseconds)
        self.page.mouse.up()
        self.durations[-1] = 1100

    def save_gif(self, path):
        # One palette for all frames, so that a frame stores only the pixels that changed.
        sheet = Image.fromarray(np.vstack(self.frames[::3]))
        palette = sheet.quantize(255, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0)


def record_tour(page):
    recorder, network = Recorder(page), page.locator(".bplab-network canvas")
    recorder.move_pointer(page.get_by_role("button", name="Play"), 0.7, 0.7)
    recorder.record_frame(900)
    epochs = [(0.025 + 0.95 * epoch / 100,) for epoch in (0, 1, 2, 3, 5, 8, 15, 40, 100)]
    recorder.record_drag(page.get_by_role("slider", name="showing epoch", exact=True), epochs, 280)
    for v in (0.08, 0.36, 0.64):
        recorder.move_pointer(network, 0.48, v)
        recorder.record_frame(800)
    track = find_slider(page, "hidden units").locator(".noUi-base")
    for units in (2, 12, 6):
        recorder.record_drag(track, [((units - 1) / 39,)], 0)
    page.get_by_role("button", name="Draw points: class 1").click()
    stroke = [(0.84, 0.1), (0.8, 0.15), (0.85, 0.19)]
    recorder.record_drag(page.locator(".bplab-data canvas"), stroke, 400)
    recorder.move_pointer(page.get_by_role("button", name="Microscope", exact=True), 0.6, 0.7)
    page.mouse.click(*recorder.position)
    for _ in range(6):
        page.get_by_role("button", name="Next stage").dispatch_event("click")
        recorder.record_frame(750)
    return recorder


with (
    TemporaryDirectory() as home,
    launch_browser() as browser,
    start_jupyterlab(browser, Path(home)) as lab,
):
    page = lab.run("import bplab as bp\nexplorer = bp.explore(units=6)\nexplorer")
    page.locator(".bplab-hint").wait_for()
    recorder = record_tour(page)
    recorder.save_gif(DOCS / "explorer.gif")

size = (DOCS / "explorer.gif").stat().st_size
print(f"{len(recorder.frames)} frames, {size:,} bytes")
sys.exit(f"That is over {MAX_BYTES:,} bytes: record fewer frames." if size > MAX_BYTES else 0)
