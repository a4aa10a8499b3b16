"""Each run has buffers of its own, and frees them."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import bplab as bp
from bplab.sweeps import run_all

NETWORK = bp.Network([2, 5, 1], bp.Tanh(), bp.Identity())


def create_data(seed, scale=1.0):
    rng = np.random.default_rng(seed)
    return bp.Dataset(scale * rng.normal(size=(21, 2)), rng.integers(0, 2, 21))


def assert_equal_runs(actual, expected):
    assert actual.network == expected.network and actual.history.equals(expected.history)


def test_group_shares_repeated_datasets():
    datasets = [create_data(0), create_data(1)]
    for indices in [0, 0, 1, 1, 0, 1, 0, 1], [1, 0, 0, 1, 1, 1, 0, 0]:
        trials = [bp.Trial(NETWORK, datasets[index], 0.01, 5, shuffle=False) for index in indices]
        for index, run in zip(indices, run_all(trials), strict=True):
            assert_equal_runs(run, bp.train(NETWORK, datasets[index], 0.01, 5, shuffle=False))


def test_schedule_may_train_another_network():
    def compute_rate(epoch):
        bp.train(NETWORK, create_data(1), 0.02, 2)
        return 0.01

    expected = bp.train(NETWORK, create_data(0), 0.01, 3)
    assert_equal_runs(bp.train(NETWORK, create_data(0), compute_rate, 3), expected)


def test_concurrent_runs_equal_serial_runs():
    def train(seed):
        return bp.train(NETWORK, create_data(seed), 0.01, 200, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        for seed, run in enumerate(list(pool.map(train, range(24)))):
            assert_equal_runs(run, train(seed))


def test_custom_activation_is_traced_for_each_run():
    gains = [2.0]
    activation = bp.Activation("linear", lambda x: gains[0] * x, lambda x: gains[0])
    net, data = bp.Network.from_weights([[[1.0]]], [0], output=activation), bp.Dataset([[1]], targets=[0])
    assert bp.train(net, data, epochs=0).scores["error"] == 2.0**2 / 2
    gains[0] = 3.0
    assert bp.train(net, data, epochs=0).scores["error"] == 3.0**2 / 2


def test_large_buffers_are_freed_after_training():
    data = bp.Dataset(np.ones((100_000, 2)), np.arange(100_000) % 2)
    bp.train(NETWORK, create_data(0), 0.01, 1)  # compile first
    tracemalloc.start()
    bp.train(NETWORK, data, 0.01, 1)
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert retained_bytes < data.x.nbytes / 2
