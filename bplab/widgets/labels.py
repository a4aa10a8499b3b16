"""Values as the widgets show them, and as users type them."""

import re
from unicodedata import normalize

from bplab.components.optimizers import Adam, Momentum
from bplab.components.registry import INITIALIZERS
from bplab.i18n import N_, _, get_language
from bplab.notation import format_number

OPTION_LABELS = {
    "standard": N_("standardised"),
    "max": N_("within ±1"),
    "squared": N_("squared error"),
    "moons": N_("double moon"),
    "xor": N_("XOR"),
    "curve": N_("curve (regression)"),
}
MELON_WORDS = {  # the watermelon table's columns, each with its categories
    **{"色泽": "colour", "青绿": "green", "乌黑": "dark", "浅白": "pale"},
    **{"根蒂": "stem", "蜷缩": "curled", "稍蜷": "bent", "硬挺": "straight"},
    **{"敲声": "knock", "浊响": "muffled", "沉闷": "dull", "清脆": "crisp"},
    **{"纹理": "texture", "清晰": "clear", "稍糊": "faint", "模糊": "blurry"},
    **{"脐部": "navel", "凹陷": "hollow", "稍凹": "shallow", "平坦": "flat"},
    **{"触感": "touch", "硬滑": "hard", "软粘": "soft"},
    **{"密度": "density", "含糖率": "sugar", "是": "good", "否": "bad"},
}


def translate_melon_name(name: str) -> str:
    """Return an input or a class of the watermelon table in the current language."""
    if get_language() == "zh":
        return name
    return "=".join(MELON_WORDS.get(word, word) for word in name.split("="))


def format_value(value: object) -> str:
    """Return a setting's value as its control shows it."""
    if isinstance(value, str):
        return _(OPTION_LABELS.get(value, value))
    if isinstance(value, tuple):
        return " / ".join(map(format_value, value))
    if isinstance(value, int | float):
        return f"{value:,}".replace("-", "−") if isinstance(value, int) else format_number(value, 10)
    if type(value) in INITIALIZERS.values():
        arguments = ", ".join(map(format_value, vars(value).values()))
        return f"{type(value).__name__}({arguments})".removesuffix("()")
    if isinstance(value, Momentum):
        return _("momentum {beta:g}").format(beta=value.beta)
    if isinstance(value, Adam):
        return "Adam"
    names = (getattr(value, attribute, None) for attribute in ("label", "name", "__name__"))
    return str(next(filter(None, names), value))


def join_sentences(*sentences: str) -> str:
    """Join with spaces, which Chinese does not write after a full stop."""
    return " ".join(sentences).replace("。 ", "。")


def parse_number(text: str | float) -> float:
    """Parse a number as the view shows it or a person types it: "1,500", "−0.5" or full-width digits."""
    cleaned = normalize("NFKC", str(text)).strip().replace("−", "-").replace("。", ".")
    is_number = re.fullmatch(r"[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)\.?\d*|\.\d+)([eE][-+]?\d+)?", cleaned)
    if not is_number or not abs(value := float(cleaned.replace(",", ""))) < 1e100:
        message = _("“{text}” is not a number. Type one such as 1,500 or 0.25.")
        raise ValueError(message.format(text=str(text)[:40]))
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
