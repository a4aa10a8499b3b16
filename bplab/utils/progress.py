"""A one-line progress bar that shows only on long work and clears itself. TQDM_DISABLE=1 turns it off."""

import sys
import threading
from typing import Any

from tqdm import tqdm


def create_progress_bar(
    description: str, total: int | None = None, delay: float = 1.0, **options: Any
) -> tqdm:
    if threading.current_thread() is not threading.main_thread():
        options["disable"] = True  # in a notebook it would appear under whichever cell ran last
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter shows stderr in red
    return tqdm(desc=description, total=total, delay=delay, leave=False, file=stream, ascii=True, **options)
