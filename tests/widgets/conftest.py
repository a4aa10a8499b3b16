import pytest


@pytest.fixture(autouse=True)
def remove_delays(monkeypatch):
    for name in ("PLAYBACK_INTERVAL", "ADVICE_DELAY"):
        monkeypatch.setattr(f"bplab.widgets.explorer.rendering.{name}", 0)
