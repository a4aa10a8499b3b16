"""Make the bundled Chinese font the last fallback of all Matplotlib text, whatever rcParams a user sets.

Matplotlib has no setting for that, and a label with a formula in it has no fallback font at all. So this
module wraps two of its private methods, and pyproject.toml bounds its version.
"""

from typing import Any

from matplotlib import _mathtext
from matplotlib.font_manager import FontEntry, FontManager, FontPath, fontManager, get_font
from noto_cjk_sans_otc import FONT_PATH

FONT_FAMILY = "Noto Sans CJK SC"
FACE_INDEX = 2  # of that family, in the font collection
FALLBACK_FONT = FontPath(str(FONT_PATH), FACE_INDEX)
FIRST_CJK_CHARACTER = "\u2e80"
# Families that Chinese tutorials put in rcParams. The bundled font stands in for each that is not installed.
COMMON_FAMILIES = ["SimHei", "SimSun", "KaiTi", "FangSong", "Microsoft YaHei", "Arial Unicode MS", "Heiti TC"]


def register_chinese_font() -> None:
    find_original_fonts = FontManager._find_fonts_by_props
    get_original_glyph = _mathtext.UnicodeFonts._get_glyph

    def find_fonts(self: FontManager, prop: Any, fontext: Any = "ttf", *args: Any, **kwargs: Any) -> list:
        fonts = find_original_fonts(self, prop, fontext, *args, **kwargs)
        return [*fonts, FALLBACK_FONT] if fontext == "ttf" else fonts  # "afm" asks for PDF's core fonts

    def get_glyph(self: Any, font_name: str, font_class: str, symbol: str) -> tuple[Any, int, bool]:
        # The font "default" sets the text around a formula. Inside one, only Chinese needs the fallback.
        if len(symbol) == 1 and (font_name == "default" or symbol >= FIRST_CJK_CHARACTER):
            font, fallback = self._get_font(font_name), get_font(FALLBACK_FONT)
            if not (font and font.get_char_index(ord(symbol))) and fallback.get_char_index(ord(symbol)):
                return fallback, ord(symbol), False
        return get_original_glyph(self, font_name, font_class, symbol)

    FontManager._find_fonts_by_props = find_fonts  # type: ignore[method-assign]
    _mathtext.UnicodeFonts._get_glyph = get_glyph  # type: ignore[method-assign, assignment]
    for family in sorted({FONT_FAMILY, *COMMON_FAMILIES} - set(fontManager.get_font_names())):
        fontManager.ttflist += [FontEntry(str(FONT_PATH), FACE_INDEX, family, weight=w) for w in (400, 700)]
    fontManager._findfont_cached.cache_clear()  # type: ignore[attr-defined]
