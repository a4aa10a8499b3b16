"""A frame drawn by Matplotlib, for saved notebooks and for paper."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from PIL import Image
from wcwidth import wcswidth, wrap

from bplab.network import Network
from bplab.plots import diagram, pixels, plane, style
from bplab.widgets.frames import COORDINATE_SCALE, Frame, Panel, PlotPanel

FIGURE_SIZE, DPI = (7.4, 3.6), 160  # 8 pt text is 7 pt on the report's page
LEGEND_STYLE: dict = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14), "ncols": 3, "fontsize": 8}
LINE_COLORS = {"training": style.LINE_COLORS[0], "test": style.LINE_COLORS[1], "student": "#C2188F"}


def render_image(frame: Frame, net: Network, caption: Sequence[str]) -> Image.Image:
    """Return the three panels as an image, with the lines of `caption` below them."""
    figure = Figure(FIGURE_SIZE, DPI)
    draw_panels(figure, frame, net)
    lines = [line for text in caption for line in wrap(text, 115)]
    figure.text(0.01, 0.01, "\n".join(lines), va="bottom", size=8, linespacing=1.4, **style.LITERAL_TEXT)
    return rasterize_figure(figure)


def describe_panel(panel: Panel) -> str:
    scores = ", ".join(map(" ".join, panel["scores"]))
    return f"{panel['title']}: {scores}" if scores else panel["title"]


def draw_panels(figure: Figure, frame: Frame, net: Network) -> None:
    data, layers = frame["data"], frame["network"]["layers"]
    margin = 0.05 + 0.0085 * max(wcswidth(label) for position, label in data["axes"][1][1])
    figure.subplots_adjust(left=margin, right=0.97, bottom=0.29, top=0.93, wspace=0.16)
    left, middle, right = figure.subplots(1, 3, width_ratios=[9, 11, 7])
    left.set_title(describe_panel(data), size=8, loc="center", **style.LITERAL_TEXT)
    middle.set_title(describe_panel(frame["network"]), size=8, loc="left", **style.LITERAL_TEXT)
    right.set_title(describe_panel(frame["error"]), size=8, loc="right", **style.LITERAL_TEXT)

    if data["regions"] is not None:
        left.imshow(data["regions"], extent=(0, 1, 0, 1), aspect="auto", interpolation="bilinear")
    for label, (x, y) in enumerate(corners.T / COORDINATE_SCALE for corners in data["bands"]):
        left.fill_between(x, *y, color=style.get_class_color(label), alpha=0.16, lw=0)
    plane.draw_markers(left, data["points"] / COORDINATE_SCALE, data["labels"], len(data["samples"]))
    entries = [(entry[0], None if entry[1] == "hollow" else n) for n, entry in enumerate(data["legend"])]
    plane.add_class_legend(left, entries, **LEGEND_STYLE)
    _draw_plot(left, data)

    names = layers[0]["names"]
    network = diagram.NetworkDiagram(middle, net, names if len(names) == net.sizes[0] else None)
    network.draw_edges()
    for layer, centers, size in zip(layers, network.centers, network.diameters, strict=True):
        for values, center in zip(layer["maps"], centers if size > 5 else [], strict=False):
            tile = Image.fromarray(pixels.SIGNED_COLORS(0.5 + values / 300, bytes=True)).resize((40, 40))
            image = OffsetImage(np.asarray(tile), zoom=size / 40)
            middle.add_artist(AnnotationBbox(image, center, pad=0, bboxprops={"ec": style.GREY, "lw": 0.8}))

    right.grid(color=style.GRID)
    _draw_plot(right, frame["error"])
    style.add_legend(right, right.lines, [entry[0] for entry in frame["error"]["legend"]], **LEGEND_STYLE)


def _draw_plot(ax: Axes, panel: PlotPanel) -> None:
    for axis, (label, ticks) in zip((ax.xaxis, ax.yaxis), panel["axes"], strict=True):
        axis.set_ticks([tick[0] for tick in ticks], [tick[1] for tick in ticks], **style.LITERAL_TEXT)
        axis.set_label_text(label, size=8.5, **style.LITERAL_TEXT)
    ax.spines[:].set_visible(False)
    ax.tick_params(labelsize=8, color=style.GRID, length=2, pad=2)
    for role, points in panel["lines"]:
        color = LINE_COLORS.get(role, style.GREY if role == "pinned" else style.INK)
        ax.plot(*points.T / COORDINATE_SCALE, "--" if role in ("pinned", "student") else "-", c=color, lw=1.4)
    ax.set(xlim=(0, 1), ylim=(0, 1))


def rasterize_figure(figure: Figure) -> Image.Image:
    rgba, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, rgba).convert("RGB")


def embed_image(image: Image.Image, width: int, description: str) -> dict[str, str]:
    """Return a MIME bundle of `image`. Its PNG has a palette, which makes it a third of the size."""
    image.quantize(256, Image.Quantize.FASTOCTREE).save(file := BytesIO(), "png")
    png = b64encode(file.getvalue()).decode("ascii")
    attributes = f'width="{width}" style="max-width:100%" alt="{escape(description)}"'
    html = f'<img {attributes} src="data:image/png;base64,{png}">'
    return {"text/html": html, "image/png": png, "text/plain": description}
