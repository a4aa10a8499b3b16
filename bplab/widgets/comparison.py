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

from bplab.components.activations import Logistic
from bplab.components.schedules import Adaptive
from bplab.datasets.dataset import Dataset
from bplab.i18n import _
from bplab.network import Network
from bplab.training import train
from bplab.widgets.chain import Weight, get_update_formula
from bplab.widgets.labels import format_number, format_parameter_name
from bplab.widgets.scene import Scene
from bplab.widgets.settings import Settings

StepFunction = Callable[..., Any]  # bp_step(x, y, v, gamma, w, theta, a, eta) -> v, gamma, w, theta

PARAMETER_NAMES = ("v", "gamma", "w", "theta")
BACKWARD_ORDER = (2, 3, 0, 1)  # an error in g also spoils v and gamma, so w and theta are compared first
STEP_TIMEOUT = 3.0  # seconds for one call
TOLERANCE = 1e-9
# Exercise 4 is standard BP on one logistic hidden layer. Both sides take the samples in the same order.
LOCKED_SETTINGS = {
    "depth": 1,
    "loss": "squared",
    "batch_size": 1,
    "penalty": 0,
    "optimizer": None,
    "shuffle": False,
}


class StepError(Exception):
    """The student's function returned something that cannot be used."""


def validate_step_settings(step: object, settings: Settings) -> None:
    if not callable(step):
        raise ValueError(_("step must be the function itself: write step=bp_step, without parentheses."))
    conflicts = [name for name, value in LOCKED_SETTINGS.items() if getattr(settings, name) != value]
    if not isinstance(settings.activation, Logistic) or settings.output != settings.activation:
        conflicts.append("activation, output")
    if isinstance(settings.get_training_keywords()["rate"], Adaptive):  # it undoes some epochs
        conflicts.append("schedule")
    if conflicts:
        message = _("step= is standard BP on one hidden layer of logistic units: leave out {names}.")
        raise ValueError(message.format(names=", ".join(conflicts)))


class ThreadMutedOutput:
    """A stream that discards one thread's text: a `print` in a step would otherwise run 100,000 times."""

    def __init__(self, thread: Thread):
        self._thread, self._stream = thread, sys.stdout

    def write(self, text: str) -> int:
        return len(text) if current_thread() is self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class StepComparison:
    """Trains with `step` for as many epochs as the reference run whose last scene is `reference`."""

    def __init__(self, step: StepFunction, reference: Scene):
        self._step, self._reference = step, reference
        self.networks = [reference.run.at(0)]  # after each epoch
        self._errors = [self.networks[0].error(reference.problem.train)]
        self._steps = self._generate_steps()
        self.failure = self.difference = ""
        self.differing_weight: Weight | None = None

    @property
    def epoch(self) -> int:
        return len(self.networks) - 1

    @property
    def is_finished(self) -> bool:
        return bool(self.failure) or self.epoch >= self._reference.epoch

    @property
    def has_drifted(self) -> bool:
        return not np.allclose(self.networks[-1].parameters, self._reference.net.parameters, 1e-4, 1e-4)

    def get_scene(self, epoch: int) -> Scene:
        curve, epoch = np.array(list(enumerate(self._errors))), min(epoch, self.epoch)
        return replace(self._reference, net=self.networks[epoch], epoch=epoch, error_curve=curve)

    def advance(self, seconds: float) -> None:
        """Train for about this many seconds, on a thread that is ended if a call never returns."""
        thread = Thread(
            target=self._run_steps, args=[perf_counter() + seconds], name="bplab-step", daemon=True
        )
        with redirect_stdout(ThreadMutedOutput(thread)):  # type: ignore[type-var]
            thread.start()
            thread.join(seconds + STEP_TIMEOUT)
            if thread.is_alive():
                text = _(
                    "Your step did not return within {seconds:g} seconds: look for a loop that never ends."
                )
                self.failure = text.format(seconds=STEP_TIMEOUT)
                # The only way to end a thread that runs Python code.
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
                )
                thread.join(STEP_TIMEOUT)

    @np.errstate(all="ignore")
    def _run_steps(self, deadline: float) -> None:
        try:
            for _step in self._steps:
                if perf_counter() > deadline:
                    break
        except StepError as error:
            self.failure = str(error)
        except BaseException as error:  # the student's code may raise anything, SystemExit included
            self.failure = self.failure or _describe_exception(error)

    def _generate_steps(self) -> Iterator[None]:
        run, data = self._reference.run, self._reference.problem.train
        net = self.networks[0]
        assert isinstance(net.output, Logistic)
        a = net.output.a
        targets, parameters = net.targets(data), _get_parameters(net)
        for epoch in range(run.epochs):
            rate, trajectory = run.get_rate(epoch), [parameters]
            for x, y in zip(data.x, targets, strict=True):
                copies = [array.copy() for array in (x, y, *parameters)]  # the step may write to them
                parameters = _validate_result(self._step(*copies, a, rate), parameters)
                if not self.difference:
                    trajectory.append(parameters)
                yield
            # One call checks a whole epoch. Only a mismatch costs a call for each sample.
            if not self.difference and self._find_mismatch(trajectory[0], parameters, data, rate):
                yield from self._find_first_difference(trajectory, epoch, rate)
            if not all(np.abs(array).max() < 1e100 for array in parameters):
                raise StepError(
                    _("Your step made a weight infinite or NaN in epoch {epoch:,}.").format(epoch=epoch + 1)
                )
            net = _set_parameters(net, parameters)
            self._errors.append(net.error(data))
            self.networks.append(net)

    def _find_first_difference(
        self, trajectory: list[list[np.ndarray]], epoch: int, rate: float
    ) -> Iterator[None]:
        data = self._reference.problem.train
        for index in range(len(data)):
            before, after = trajectory[index : index + 2]
            if mismatch := self._find_mismatch(before, after, data[index], rate):
                array, position, expected = mismatch
                source, unit = position if len(position) == 2 else (None, position[0])
                self.differing_weight = array // 2, source, unit
                text = _(
                    "First difference: {symbol} ({code}), at sample {sample:,} of epoch {epoch:,}. "
                    "Your step changes it by {actual}, and formula {formula} by {expected}."
                )
                self.difference = text.format(
                    symbol=format_parameter_name(self.networks[0], *self.differing_weight),
                    code=f"{PARAMETER_NAMES[array]}{list(position)}",
                    sample=index + 1,
                    epoch=epoch + 1,
                    actual=format_number(after[array][position] - before[array][position]),
                    expected=format_number(expected - before[array][position]),
                    formula=get_update_formula(self.networks[0], self.differing_weight),
                )
                return
            yield

    def _find_mismatch(
        self, before: list[np.ndarray], after: list[np.ndarray], data: Dataset, rate: float
    ) -> tuple[int, tuple[int, ...], float] | None:
        """Return the array, position and expected value of the first parameter that differs."""
        start = _set_parameters(self.networks[0], before)
        run = train(start, data, lambda epoch: rate, epochs=1, shuffle=False)  # a schedule's rate may be 0
        expected = _get_parameters(run.network)
        for array in BACKWARD_ORDER:
            for position in np.argwhere(
                ~np.isclose(after[array], expected[array], TOLERANCE, TOLERANCE * 1e-3)
            ):
                return array, tuple(position.tolist()), expected[array][tuple(position)]
        return None


def _get_parameters(net: Network) -> list[np.ndarray]:
    return [net.weights[0], net.thresholds[0], net.weights[1], net.thresholds[1]]


def _set_parameters(net: Network, parameters: list[np.ndarray]) -> Network:
    return net.replace_parameters(parameters[::2], parameters[1::2])


def _validate_result(result: Any, previous: list[np.ndarray]) -> list[np.ndarray]:
    if not isinstance(result, tuple | list) or len(result) != len(PARAMETER_NAMES):
        raise StepError(_("Your step must return four arrays: v, gamma, w, theta."))
    arrays = [np.array(value, float) for value in result]
    for name, array, old in zip(PARAMETER_NAMES, arrays, previous, strict=True):
        if array.shape != old.shape:
            text = _("Your step returned {name} with shape {actual}, expected {expected}.")
            raise StepError(text.format(name=name, actual=array.shape, expected=old.shape))
    return arrays


def _describe_exception(error: BaseException) -> str:
    """Name the exception, and the innermost line that ran in the file or cell of the step function."""
    summary = traceback.format_exception_only(error)[-1].strip()[:300]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    lines = [frame.line for frame in frames if frame.filename == frames[0].filename and frame.line]
    if not lines:
        return _("Your step raised {error}").format(error=summary)
    return _("In the line “{line}”, your step raised {error}").format(line=lines[-1], error=summary)
