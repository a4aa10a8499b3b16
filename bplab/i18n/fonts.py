"""Make the bundled Chinese font the last fallback of all Matplotlib text, whatever rcParams a user sets.

Matplotlib has no setting for that, and a label with a formula in it has no fallback font at all. So this
module wraps two of its private methods, and pyproject.toml bounds its version.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

FONT_FAMILY = "Noto Sans CJK SC"
FACE_INDEX = 2  # of that family, in the font collection
FIRST_CJK_CHARACTER = "\u2e80"
# Families that Chinese tutorials put in rcParams. The bundled font stands in for each that is not installed.
COMMON_FAMILIES = ["SimHei", "SimSun", "KaiTi", "FangSong", "Microsoft YaHei", "Arial Unicode MS", "Heiti TC"]


def install_chinese_font() -> None:
    """Add the fallback now if Matplotlib is loaded, and otherwise as it loads, since importing it is slow."""
    for name, hook in _HOOKS.items():
        if name in sys.modules:
            hook(sys.modules[name])
    sys.meta_path.insert(0, _HookFinder())


def _get_font_path() -> Any:
    from matplotlib.font_manager import FontPath
    from noto_cjk_sans_otc import FONT_PATH

    return FontPath(str(FONT_PATH), FACE_INDEX)


def _add_text_fallback(font_manager: ModuleType) -> None:
    find_fonts, fonts = font_manager.FontManager._find_fonts_by_props, font_manager.fontManager.ttflist
    path, installed = _get_font_path(), {font.name for font in fonts}
    font_manager.FontManager._find_fonts_by_props = lambda *args, **kwargs: [
        *find_fonts(*args, **kwargs),
        path,
    ]
    for family in sorted({FONT_FAMILY, *COMMON_FAMILIES} - installed):
        fonts += [font_manager.FontEntry(path.path, FACE_INDEX, family, weight=w) for w in (400, 700)]
    font_manager.fontManager._findfont_cached.cache_clear()


def _add_mathtext_fallback(mathtext: ModuleType) -> None:
    get_original_glyph = mathtext.UnicodeFonts._get_glyph

    def get_glyph(self: Any, font_name: str, font_class: str, symbol: str) -> tuple[Any, int, bool]:
        # The font "default" sets the text around a formula. Inside one, only Chinese needs the fallback.
        if len(symbol) == 1 and (font_name == "default" or symbol >= FIRST_CJK_CHARACTER):
            font, fallback, code = self._get_font(font_name), mathtext.get_font(_get_font_path()), ord(symbol)
            if not (font and font.get_char_index(code)) and fallback.get_char_index(code):
                return fallback, code, False
        return get_original_glyph(self, font_name, font_class, symbol)

    mathtext.UnicodeFonts._get_glyph = get_glyph


_HOOKS: dict[str, Callable[[ModuleType], None]] = {
    "matplotlib.font_manager": _add_text_fallback,
    "matplotlib._mathtext": _add_mathtext_fallback,
}


class _HookLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _HOOKS[self.name](module)


class _HookFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _HOOKS else None
        if spec and spec.origin:
            spec.loader = _HookLoader(name, spec.origin)
        return spec
