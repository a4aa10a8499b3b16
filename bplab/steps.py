"""Single updates that continue from a run's optimizer state."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bplab.config import Trial
from bplab.engine.buffers import count_blocks
from bplab.engine.trainer import create_first_checkpoint
from bplab.network import Network
from bplab.training import Run, replay_to, train_alone

MAX_PARAMETER = 1e100


class OptimizerState(NamedTuple):
    values: np.ndarray  # (state_size, parameter)
    update_count: int


def get_optimizer_state(run: Run, epoch: int) -> OptimizerState:
    """Return the optimizer's state after `epoch` epochs of `run`."""
    batch_count = count_blocks(len(run.trial.data), run.trial.settings.batch_size)
    return OptimizerState(replay_to(run.trial, run._result, epoch).state[1:], epoch * batch_count)


def take_step(trial: Trial, state: OptimizerState) -> tuple[Network, OptimizerState] | None:
    """Return the network and the state after one update on all of `trial.data`, or None if it overflows."""
    trial = replace(trial, batch_size=None)  # so that epochs count updates
    start = create_first_checkpoint(trial.network.parameters, trial.settings.optimizer, trial.rate)
    start.state[1:] = state.values
    result = train_alone(trial, start._replace(epoch=state.update_count), state.update_count + 1)
    end = result.checkpoints[-1]
    if not np.abs(end.state[0]).max() < MAX_PARAMETER:  # true for NaN too
        return None
    return trial.network.with_parameters(end.state[0]), OptimizerState(end.state[1:], end.epoch)
