import threading
from dataclasses import fields

import joblib
import numpy as np
import pandas as pd
import pytest

import bplab as bp
from bplab import sweeps

MOONS, TEST = bp.double_moon(150), bp.double_moon(70, seed=1)


def assert_equals_single_run(run):
    settings = {field.name: getattr(run.trial, field.name) for field in fields(bp.Trial)}
    single = bp.train(**settings)
    assert (run.network, run.stop_reason) == (single.network, single.stop_reason)
    pd.testing.assert_frame_equal(run.history, single.history, check_exact=True)
    assert (
        run.at(run.epochs // 2) == single.at(run.epochs // 2)
        and run.more(3).network == single.more(3).network
    )


@pytest.mark.parametrize(
    ("sizes", "settings"),
    [
        ([2, 20, 1], {}),
        ([2, 1], {"loss": "cross-entropy", "shuffle": False}),
        ([2, 11, 9, 10], {"batch_size": 4, "penalty": 0.001}),
        ([2, 6, 1], {"target_error": 0.03}),
        ([2, 6, 1], {"batch_size": 32}),
        ([2, 21, 7, 3], {"penalty": 0.001}),
        ([2, 5, 1], {"optimizer": bp.Adam()}),
    ],
)
def test_sweep_equals_single_runs_bit_for_bit(sizes, settings):
    def create_trial(rate, seed):
        return bp.Trial(bp.Network(sizes, seed=seed), MOONS, rate, 60, seed=seed, test=TEST, **settings)

    for run in bp.sweep(create_trial, rate=[0.3, bp.Annealed(0.1), bp.Adaptive(0.05)], seed=range(7)).run:
        assert_equals_single_run(run)


@pytest.mark.parametrize("network_count", [3, 4, 5, 8])
@pytest.mark.parametrize("sizes", [[9, 15, 3, 2], [5, 2, 10, 1], [4, 1, 7, 3]])
def test_group_of_any_size_equals_single_runs(sizes, network_count):
    """These sizes take every block width, with and without whole groups of terms."""
    data = bp.Dataset(np.random.default_rng(0).normal(size=(11, sizes[0])), np.arange(11) % 2)
    trials = [bp.Trial(bp.Network(sizes, seed=n), data, 0.5, 20, seed=n) for n in range(network_count)]
    (group,) = sweeps.group_trials(trials, core_count=1)
    for index, result in sweeps.train_group(group, np.zeros(1)).items():
        assert_equals_single_run(bp.Run(trials[index], result))


def test_sweep_of_large_batches_equals_single_runs():
    data = bp.double_moon(3000)
    for run in bp.sweep(
        lambda n: bp.Trial(bp.Network([2, 30, 1]), data, 0.5, 100, n, test=data), n=[None, 700]
    ).run:
        assert_equals_single_run(run)


@pytest.mark.filterwarnings("ignore::bplab.training.DivergenceWarning")
def test_sweep_isolates_diverged_trial():
    net = bp.Network([2, 3, 1], bp.Identity(), bp.Identity())
    table = bp.sweep(
        lambda rate, seed: bp.Trial(net, MOONS, rate, 20, seed=seed), seed=range(8), rate=[1e-4, 9]
    )
    assert table.stop_reason.tolist() == ["epochs", "diverged"] * 8
    for run in table.run:
        assert_equals_single_run(run)


def test_sweep_returns_row_for_each_combination():
    def create_trial(units, f, epochs):
        return bp.Trial(bp.Network([2, units, 1], f), MOONS, epochs=epochs, test=TEST)

    table = bp.sweep(create_trial, units=[2, 3], f={"flat": bp.Identity(), "bent": bp.ReLU()}, epochs=5)
    assert table[["units", "f"]].to_numpy().tolist() == [[2, "flat"], [2, "bent"], [3, "flat"], [3, "bent"]]
    last = table.run[3].network
    assert (last.sizes, last.hidden, table.test_accuracy[3]) == ((2, 3, 1), bp.ReLU(), last.accuracy(TEST))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_sweep_uses_joblib_backend(backend):
    with joblib.parallel_config(backend):
        table = bp.sweep(
            lambda seed: bp.Trial(bp.Network([2, 3, 1], seed=seed), MOONS, epochs=9), seed=range(9)
        )
    for run in table.run:
        assert_equals_single_run(run)


def test_sweep_respects_cpu_limit(monkeypatch):
    def record_thread(epoch):
        threads.add(threading.current_thread())
        return 0.1

    threads = set()
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    bp.sweep(
        lambda seed: bp.Trial(bp.Network([2, 3, 1], seed=seed), MOONS, record_thread, 50), seed=range(64)
    )
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"seed": []}, "no values"),
        ({"seed": range(10**12)}, "limit"),
        ({"error": [1]}, "another name"),
        ({"seed": [0]}, "must return bp.Trial"),
    ],
)
def test_sweep_rejects_invalid_choices(choices, message):
    with pytest.raises(ValueError, match=message):
        bp.sweep(lambda **_: None, **choices)


@pytest.mark.parametrize("loss", ["squared", "cross-entropy"])
def test_sweep_keeps_data_and_penalty_of_each_trial(loss):
    def create_trial(seed, penalty):
        network = bp.Network([2, 6, 5, 2], [bp.LeakyReLU(), bp.Tanh()], bp.Softmax(), seed=seed)
        data, test = bp.circles(50, seed), bp.circles(21, seed + 100)
        return bp.Trial(network, data, epochs=10, loss=loss, penalty=penalty, test=test)

    for run in bp.sweep(create_trial, seed=range(5), penalty=[0, 0.001, 0.01]).run:
        assert_equals_single_run(run)


@pytest.mark.slow
def test_sweep_runs_on_dask_cluster():
    from distributed import Client, LocalCluster, get_task_stream

    cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster), joblib.parallel_config("dask"), get_task_stream() as tasks:
        table = bp.sweep(
            lambda seed: bp.Trial(bp.Network([2, 3, 1], seed=seed), MOONS, epochs=9), seed=range(9)
        )
    assert tasks.data
    for run in table.run:
        assert_equals_single_run(run)
