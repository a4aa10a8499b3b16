"""A run that trains in short chunks, and the measurements of one network on one problem."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter

import numpy as np

from bplab import verify
from bplab.network import Network
from bplab.training import DivergenceWarning, Run, train
from bplab.widgets.problems import Problem
from bplab.widgets.settings import Settings

CHUNK_SECONDS = 0.03
MAX_SATURATION_SAMPLES = 5000


@dataclass(frozen=True, eq=False)
class Scene:
    """What is on screen: `net` is the network of `run` at `epoch`, unless the user has edited it."""

    problem: Problem
    net: Network
    run: Run
    epoch: int
    error_curve: np.ndarray | None = None  # in place of the run's, for a network that `step=` trained

    def get_curve(self, column: str) -> np.ndarray:
        """Return a column of the history beside the epochs, (rows, 2)."""
        if self.error_curve is not None:
            return self.error_curve
        return self.run.get_curve(column)

    @property
    def threshold(self) -> float | None:
        return self.run.trial.threshold

    @cached_property
    def errors(self) -> list[float]:
        """E on the training samples, then on any test samples."""
        if scores := self._get_logged_scores("error"):
            return scores
        return [self.net.error(part, self.run.trial.loss) for part in self.problem.parts]

    @cached_property
    def accuracies(self) -> list[float]:
        if scores := self._get_logged_scores("accuracy"):
            return scores
        return [
            self.net.accuracy(part, self.threshold) for part in self.problem.parts if self.problem.classes
        ]

    def _get_logged_scores(self, name: str) -> list[float]:
        """Return the scores that training has already computed, if `net` is the run's last network."""
        scores = self.run.scores if self.net is self.run.network else {}
        return [value for key, value in scores.items() if key.endswith(name)]

    @cached_property
    def gradient_norms(self) -> list[float]:
        return list(verify.gradients(self.net, self.problem.train, self.run.trial.loss).norms)

    @cached_property
    def saturation(self) -> list[np.ndarray]:
        """For each unit of each layer of weights, the fraction of the training samples that saturate it."""
        samples = self.problem.train
        if len(samples) > MAX_SATURATION_SAMPLES:
            samples = samples[
                np.random.default_rng(0).choice(len(samples), MAX_SATURATION_SAMPLES, replace=False)
            ]
        net_inputs = verify.trace(self.net, samples, self.run.trial.loss).net_inputs
        return [
            f.find_saturated(z).mean(axis=0) for f, z in zip(self.net.activations, net_inputs, strict=True)
        ]

    @property
    def hidden_saturation(self) -> float:
        return float(np.concatenate(self.saturation[:-1]).mean()) if len(self.saturation) > 1 else 0.0


class Trainer:
    """Trains in chunks, so that a run can be shown or abandoned on the way. Creating it trains the first."""

    def __init__(self, settings: Settings, problem: Problem):
        self.settings, self.problem = settings, problem
        trial = settings.create_trial(problem)
        self._chunk_epochs = max(1, int(CHUNK_SECONDS / trial.estimate_seconds(100) * 100))
        self.is_brief = self._chunk_epochs >= settings.epochs
        # The view reports a divergence.
        warnings.filterwarnings("ignore", category=DivergenceWarning, module="bplab.widgets")
        keywords = settings.get_training_keywords()
        keywords["epochs"] = min(self._chunk_epochs, settings.epochs)
        self.run = train(trial.network, problem.train, test=problem.test, **keywords)

    @property
    def is_finished(self) -> bool:
        return self.run.epochs >= self.settings.epochs or self.run.stop_reason != "epochs"

    def advance(self, seconds: float = np.inf) -> "Trainer":
        """Train for about this many seconds, or to the end."""
        deadline = perf_counter() + seconds
        while not self.is_finished and perf_counter() < deadline:
            self.run = self.run.more(min(self._chunk_epochs, self.settings.epochs - self.run.epochs))
        return self

    def get_scene(self, epoch: int | None = None) -> Scene:
        """Return the run at `epoch`, or at its last epoch so far."""
        epoch = self.run.epochs if epoch is None else min(epoch, self.run.epochs)
        return Scene(self.problem, self.run.at(epoch), self.run, epoch)
