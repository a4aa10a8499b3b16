"""bplab: the small library under the backpropagation lab. Start reading at `backprop.py`."""

import lazy_loader

from bplab.i18n.fonts import register_chinese_font

__version__ = "0.3.0"

# `__init__.pyi` lists the public names. Each is imported on first use, since Numba and pandas load slowly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_chinese_font()
