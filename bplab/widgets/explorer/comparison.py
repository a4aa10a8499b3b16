"""A student's `bp_step` (exercise 4), trained beside the reference from the same start."""

import ctypes
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from threading import Thread, current_thread
from time import perf_counter
from typing import Any

import numpy as np

from bplab.i18n import _
from bplab.notation import ParameterIndex, format_number, format_parameter_name
from bplab.stages import get_update_formula
from bplab.widgets.frames import Message
from bplab.widgets.snapshot import EpochSnapshot

PARAMETER_NAMES = ("v", "gamma", "w", "theta")  # bp_step(x, y, v, gamma, w, theta, a, eta) returns these
STEP_TIMEOUT = 3.0  # seconds for one call


class ThreadMutedOutput:
    """A stream that discards one thread's text: a `print` in a step would otherwise run 100,000 times."""

    def __init__(self, thread: Thread):
        self._thread, self._stream = thread, sys.stdout

    def write(self, text: str) -> int:
        return len(text) if current_thread() is self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class StepComparison:
    """Trains with `step` for as many epochs as the reference run whose last snapshot is `reference`."""

    def __init__(self, step: Callable, reference: EpochSnapshot):
        self._reference = reference
        self._steps = self._generate_steps(step)
        self.networks = [reference.run.at(0)]  # after each epoch
        self._error_curve = [reference.error_curve[0]]
        self.failure = self.difference = ""
        self.differing_parameter: ParameterIndex | None = None

    @property
    def is_finished(self) -> bool:
        return bool(self.failure) or len(self.networks) > self._reference.epoch

    def get_messages(self) -> list[Message]:
        messages = [Message("alert", text) for text in (self.difference, self.failure) if text]
        if not self.is_finished:
            text = _("Training with your step: epoch {epoch:,}…").format(epoch=len(self.networks))
            return [*messages, Message("busy", text)]
        text = _("Your step agrees with the reference in every epoch, so the two boundaries coincide.")
        if not np.allclose(self.networks[-1].parameters, self._reference.net.parameters, 1e-4, 1e-4):
            text = _("Your step is right, yet the runs drift apart: rounding errors grow at this rate.")
        return messages or [Message("success", text)]

    def get_snapshot(self, epoch: int) -> EpochSnapshot:
        net = self.networks[min(epoch, len(self.networks) - 1)]
        return replace(self._reference, net=net, error_curve=np.array(self._error_curve))

    def train_for(self, seconds: float) -> None:
        """Train for about this many seconds, on a thread that is ended if a call never returns."""
        thread = Thread(None, self._run_steps, "bplab-step", [perf_counter() + seconds], daemon=True)
        with redirect_stdout(ThreadMutedOutput(thread)):  # type: ignore[type-var]
            thread.start()
            thread.join(seconds + STEP_TIMEOUT)
            if thread.is_alive():
                text = _("Your step did not return in {seconds:g} seconds: look for a loop that never ends.")
                self.failure = text.format(seconds=STEP_TIMEOUT)
                arguments = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)  # the only way to end a thread
                thread.join(STEP_TIMEOUT)

    @np.errstate(all="ignore")
    def _run_steps(self, deadline: float) -> None:
        try:
            for self.failure in self._steps:  # noqa: B020
                if self.failure or perf_counter() > deadline:
                    break
        except BaseException as error:  # the student's code may raise anything, SystemExit included
            self.failure = self.failure or _describe_exception(error)

    def _generate_steps(self, step: Callable) -> Iterator[str]:
        """After each step, yield why training cannot go on, or ""."""
        run, data, net = self._reference.run, self._reference.data.train, self.networks[0]
        a, targets = vars(net.output)["a"], net.targets(data)
        parameters = [net.weights[0], net.thresholds[0], net.weights[1], net.thresholds[1]]
        for epoch in range(run.epochs):
            rate, trajectory = run.get_rate(epoch), [parameters]
            for x, y in zip(data.x, targets, strict=True):
                result = step(*map(np.copy, (x, y, *parameters)), a, rate)  # it may write to its arguments
                yield _find_shape_error(result, parameters)
                trajectory.append(parameters := [np.array(value, float) for value in result])
            if not self.difference:
                self._find_difference(list(map(np.array, zip(*trajectory, strict=True))), a, rate, epoch)
            if not all(np.abs(array).max() < 1e100 for array in parameters):
                yield _("Your step made a weight infinite or NaN in epoch {epoch:,}.").format(epoch=epoch + 1)
            net = net.from_weights(parameters[::2], parameters[1::2], net.hidden, net.output)
            self._error_curve.append((epoch + 1, net.error(data)))
            self.networks.append(net)

    def _find_difference(self, trajectories: list[np.ndarray], a: float, eta: float, epoch: int) -> None:
        """Check all the steps of an epoch at once, each from the student's own parameters before it."""
        net, data = self.networks[0], self._reference.data.train
        v, gamma, w, theta = before = [trajectory[:-1] for trajectory in trajectories]
        b = 1 / (1 + np.exp(-a * (np.einsum("ki,kih->kh", data.x, v) - gamma)))
        y_hat = 1 / (1 + np.exp(-a * (np.einsum("kh,khj->kj", b, w) - theta)))  # 5.3
        g = a * y_hat * (1 - y_hat) * (net.targets(data) - y_hat)  # 5.10
        e = a * b * (1 - b) * np.einsum("khj,kj->kh", w, g)  # 5.15
        directions = data.x[:, :, None] * e[:, None], -e, b[:, :, None] * g[:, None], -g  # 5.11 to 5.14
        mismatches = []
        for n in (2, 3, 0, 1):  # an error in g also spoils v and gamma, so w and theta come first
            is_right = np.isclose(trajectories[n][1:], before[n] + eta * directions[n], 1e-9, 1e-12)
            mismatches += [(n, tuple(index)) for index in np.argwhere(~is_right)[:1].tolist()]
        if mismatches:
            n, index = min(mismatches, key=lambda mismatch: mismatch[1][0])
            self.differing_parameter = n // 2, None if n % 2 else index[1], index[-1]
            self.difference = _(
                "First difference: {symbol} ({code}), at sample {sample:,} of epoch {epoch:,}. "
                "Your step changes it by {actual}, and formula {formula} by {expected}."
            ).format(
                symbol=format_parameter_name(net, *self.differing_parameter),
                code=f"{PARAMETER_NAMES[n]}{list(index[1:])}",
                sample=index[0] + 1,
                epoch=epoch + 1,
                actual=format_number(np.diff(trajectories[n], axis=0)[index]),
                expected=format_number(eta * directions[n][index]),
                formula=get_update_formula(net, self.differing_parameter),
            )


def _find_shape_error(result: Any, previous: list[np.ndarray]) -> str:
    if not isinstance(result, tuple | list) or len(result) != len(PARAMETER_NAMES):
        return _("Your step must return four arrays: v, gamma, w, theta.")
    for name, new, old in zip(PARAMETER_NAMES, result, previous, strict=True):
        if np.shape(new) != old.shape:
            text = _("Your step returned {name} with shape {actual}, expected {expected}.")
            return text.format(name=name, actual=np.shape(new), expected=old.shape)
    return ""


def _describe_exception(error: BaseException) -> str:
    """Name the exception, and the innermost line that ran in the file or cell of the step function."""
    summary = traceback.format_exception_only(error)[-1].strip()[:300]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    if lines := [frame.line for frame in frames if frame.filename == frames[0].filename and frame.line]:
        return _("In the line “{line}”, your step raised {error}").format(line=lines[-1], error=summary)
    return _("Your step raised {error}").format(error=summary)
