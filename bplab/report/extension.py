"""An IPython extension for the export's kernel: it prepares figures for paper, and shortens warnings."""

import re
import warnings
from html.entities import html5
from typing import Any

from bplab.i18n import _

FIGURE_TYPE = "application/vnd.bplab.figure+json"  # holds a figure's alt text
TEXT_WIDTH_CM, MAX_IMAGE_HEIGHT_CM = 16.6, 21.0  # on A4 with margins of 2.2 cm
FIGURE_DPI = 110  # an image's pixels in an inch of paper
MIN_FONT_SIZE = 7.2  # points on paper: 7, and an allowance for the change of layout that larger text causes
PADDING_INCHES = 0.2  # that the inline backend adds to a figure's width and height


def load_ipython_extension(shell: Any) -> None:
    shell.config.InlineBackend.figure_formats = {"retina"}  # sharp enough for paper
    vars(warnings)["formatwarning"] = lambda text, category, *location: f"{category.__name__}: {text}\n"
    formatter = shell.display_formatter.mimebundle_formatter  # it runs before a figure is drawn
    formatter.for_type_by_name("matplotlib.figure", "Figure", prepare_figure)


def prepare_figure(figure: Any) -> dict[str, Any]:
    """Enlarge any text that would be under MIN_FONT_SIZE on paper, and return the figure's alt text."""
    from matplotlib.text import Text

    figure.set_dpi(FIGURE_DPI)
    bounds = figure.get_tightbbox()
    width = 2.54 * (max(bounds.width, figure.get_figwidth()) + PADDING_INCHES)
    height = 2.54 * (max(bounds.height, figure.get_figheight()) + PADDING_INCHES)
    scale = min(1, TEXT_WIDTH_CM / width, MAX_IMAGE_HEIGHT_CM / height)
    for text in figure.findobj(Text):
        text.set_fontsize(max(text.get_fontsize(), MIN_FONT_SIZE / scale))
    return {FIGURE_TYPE: {"alt": describe_figure(figure)}}


def describe_figure(figure: Any) -> str:
    """Return a figure's titles and axis labels, as a sentence for each distinct Axes."""
    parts = [figure.get_suptitle()]
    for ax in figure.axes:
        title = " ".join([ax.get_title("left"), ax.get_title("center"), ax.get_title("right")]).strip()
        x, y = ax.get_xlabel(), ax.get_ylabel()
        labels = _("{y} against {x}").format(y=y, x=x) if x and y else x or y
        template = _("{title}: {labels}") if title and labels else "{title}{labels}"
        parts.append(template.format(title=title, labels=labels))
    distinct_parts = dict.fromkeys(part.rstrip(".。") for part in parts if part)
    text = " ".join(_("{sentence}.").format(sentence=part) for part in distinct_parts)
    return re.sub(r"\$(.*?)\$", lambda formula: strip_tex(formula[1]), " ".join(text.split()))


def strip_tex(text: str) -> str:
    r"""Return `text` roughly as it is typeset: \eta_{0} becomes η_0."""
    return re.sub(r"\\([a-zA-Z]+|.)|[{}]", lambda command: html5.get(f"{command[1]};", ""), text)
