"""Operating an explorer or a microscope without a browser."""

import re

import pytest


def move_controls(explorer, **values):
    for name, value in values.items():
        explorer.controls[name].value = value
    return explorer.wait()


def send_event(widget, event_type, **arguments):
    """Send an event as the view does, and return the frame that answers it."""
    widget.handle_event({"type": event_type, **arguments})
    return getattr(widget, "wait", lambda: widget)().view.frame


def draw_point(explorer, position, label):
    return send_event(explorer, "edit_points", position=position, label=label, radii=None, is_drag=False)


def erase_points(explorer, position=(0, 0), radius=9):
    radii = radius, radius
    return send_event(explorer, "edit_points", position=position, label=None, radii=radii, is_drag=False)


def get_messages(widget, level):
    return " ".join(message.text for message in widget.view.frame["messages"] if message.level == level)


def strip_tags(html):
    return re.sub("<[^>]+>", "", html.replace("</td>", " "))


def assert_code_reproduces_scene(explorer, **variables):
    exec(explorer.code, variables)
    run, scene = variables["run"], explorer.scene
    assert run.network == scene.net and run.epochs == scene.epoch
    parts = [part for part in (run.trial.data, run.trial.test) if part]
    assert scene.errors == pytest.approx([run.network.error(part, run.trial.loss) for part in parts])
    threshold = run.trial.threshold
    assert scene.accuracies == [
        run.network.accuracy(part, threshold) for part in parts if part.labels is not None
    ]
    return run
