"""An IPython extension for the export's kernel: it prepares figures for paper, and shortens warnings."""

import re
import warnings
from html.entities import html5
from typing import Any

TEXT_WIDTH_CM, MAX_IMAGE_HEIGHT_CM = 16.6, 21.0  # on A4 with margins of 2.2 cm
FIGURE_DPI = 110  # an image's pixels in an inch of paper
MIN_FONT_SIZE = 7.2  # points on paper: 7, and an allowance for the change of layout that larger text causes
PADDING_INCHES = 0.2  # that the inline backend adds to a figure's width and height


def load_ipython_extension(shell: Any) -> None:
    shell.config.InlineBackend.figure_formats = {"retina"}  # sharp enough for paper
    vars(warnings)["formatwarning"] = lambda text, category, *location: f"{category.__name__}: {text}\n"
    formatter = shell.display_formatter.mimebundle_formatter  # it runs before a figure is drawn
    formatter.for_type_by_name("matplotlib.figure", "Figure", prepare_figure)


def prepare_figure(figure: Any) -> None:
    """Enlarge any text that would be under MIN_FONT_SIZE on paper."""
    from matplotlib.text import Text

    figure.set_dpi(FIGURE_DPI)
    bounds = figure.get_tightbbox()
    width = 2.54 * (max(bounds.width, figure.get_figwidth()) + PADDING_INCHES)
    height = 2.54 * (max(bounds.height, figure.get_figheight()) + PADDING_INCHES)
    scale = min(1, TEXT_WIDTH_CM / width, MAX_IMAGE_HEIGHT_CM / height)
    for text in figure.findobj(Text):
        text.set_fontsize(max(text.get_fontsize(), MIN_FONT_SIZE / scale))


def strip_tex(text: str) -> str:
    r"""Return `text` roughly as it is typeset: \eta_{0} becomes η_0."""
    return re.sub(r"\\([a-zA-Z]+|.)|[{}]", lambda command: html5.get(f"{command[1]};", ""), text)
