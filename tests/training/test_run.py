import json
import signal
import threading
import zlib
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bplab as bp
from bplab.i18n import use_language
from bplab.training import DivergenceWarning

MOONS = bp.double_moon(200)


@pytest.mark.parametrize("batch", [1, 8])
def test_shuffle_presents_each_sample_once_in_uniform_order(batch):
    # Sample k alone has input k, and its step leaves a mark on weight k that is smaller the later it comes.
    data, net = (
        bp.Dataset(np.eye(16), targets=np.ones(16)),
        bp.Network([16, 1], output=bp.Identity(), init=bp.Zeros()),
    )
    run = bp.train(net, data, rate=1e-7, epochs=400, batch_size=batch)
    marks = np.diff([run.at(n).weights[0][:, 0] for n in range(401)], axis=0)
    np.testing.assert_allclose(marks, 1e-7 / batch, rtol=1e-2)
    early = marks > np.median(marks, axis=1, keepdims=True)
    assert np.abs(early.mean(axis=0) - 0.5).max() < 0.1


def test_train_defaults_solve_xor_and_raw_moons():
    moons, test = bp.double_moon(1000), bp.double_moon(2000, seed=1)
    xor = bp.sweep(lambda seed: bp.Trial(bp.Network([2, 4, 1], seed=seed), bp.xor()), seed=range(20))
    runs = bp.sweep(lambda seed: bp.Trial(bp.Network([2, 20, 1], seed=seed), moons), seed=range(20)).run
    assert (xor.accuracy == 1).sum() >= 19
    assert sum(run.network.accuracy(test) >= 0.99 for run in runs) >= 19


@pytest.mark.parametrize(("distance", "max_error"), [(-4, 0.0005), (-5, 0.004)])
def test_train_reproduces_haykins_protocol(distance, max_error):
    def create_trial(seed):
        train, test = bp.double_moon(1000, distance, seed), bp.double_moon(2000, distance, 100 + seed)
        scale = bp.Encoder.fit(train, scale="max").transform
        net = bp.Network([2, 20, 1], output=bp.Tanh(), init=bp.Uniform(0, 1), seed=seed)
        return bp.Trial(net, scale(train), bp.Linear(0.1, 1e-5, 50), 50, seed=seed, test=scale(test))

    # The reference medians, from other random draws, are 0% and 0.125%.
    assert 1 - bp.sweep(create_trial, seed=range(20)).test_accuracy.median() <= max_error


@pytest.mark.parametrize("batch", [1, 4, 32, None])
@pytest.mark.parametrize(
    ("rate", "optimizer"),
    [
        (0.05, None),
        (bp.Annealed(0.1), None),
        (bp.Linear(0.1, 0.01, 150), bp.Momentum()),
        (bp.Adaptive(0.1), bp.Momentum()),
        (lambda epoch: 0.01 / (1 + epoch), bp.Adam()),
    ],
)
def test_run_continues_and_replays_exactly(rate, optimizer, batch):
    def train(epochs, seed=3):
        return bp.train(
            bp.Network([2, 5, 1]), MOONS, rate, epochs, batch, seed=seed, test=MOONS[:50], optimizer=optimizer
        )

    single, pieces = train(200), train(100).more(37).more(0).more(63)
    assert pieces.network == single.network
    pd.testing.assert_frame_equal(pieces.history, single.history, check_exact=True)
    assert pieces.at(139) == single.at(139) == train(139).network and single.at(0) == bp.Network([2, 5, 1])
    assert (train(200, seed=4).network == single.network) == (batch is None)


def test_history_is_subsampled_and_continues():
    single = bp.train(bp.Network([2, 2, 1]), bp.xor(), epochs=100_205)
    assert single.history.epoch.tolist() == [
        *range(10_000),
        *range(10_000, 100_000, 10),
        100_000,
        100_100,
        100_200,
        100_205,
    ]
    pieces = bp.train(bp.Network([2, 2, 1]), bp.xor(), epochs=12_345).more(87_860)
    pd.testing.assert_frame_equal(pieces.history, single.history, check_exact=True)


@pytest.mark.parametrize(("sizes", "threshold"), [([2, 4, 1], 0.3), ([2, 4, 3], None)])
def test_history_scores_the_network_of_its_epoch(sizes, threshold):
    data = bp.Dataset(MOONS.x, MOONS.labels + (sizes[-1] > 1) * (MOONS.x[:, 0] > 12))
    run = bp.train(bp.Network(sizes), data[:150], epochs=5, test=data[150:], threshold=threshold)
    for row in run.history.itertuples():
        net = run.at(row.epoch)
        for part, error, accuracy in (
            (data[:150], row.error, row.accuracy),
            (data[150:], row.test_error, row.test_accuracy),
        ):
            assert error == pytest.approx(
                ((net.forward(part.x) - net.targets(part)) ** 2).sum() / 2 / len(part)
            )
            assert accuracy == net.accuracy(part, threshold)


def test_history_records_scheduled_rates():
    def compute_history(rate):
        return bp.train(bp.Network([2, 3, 1]), MOONS, rate, epochs=60, batch_size=None).history

    assert compute_history(bp.Annealed(0.1)).rate[[0, 10, 30]].tolist() == pytest.approx([0.1, 0.05, 0.025])
    np.testing.assert_allclose(
        compute_history(bp.Linear(0.1, 1e-5, 50)).rate, [*np.linspace(0.1, 1e-5, 50), *[1e-5] * 11]
    )
    adaptive = compute_history(bp.Adaptive(5.0))
    decreased = np.diff(adaptive.error) < 0
    assert 0 < decreased.sum() < 60
    np.testing.assert_allclose(adaptive.rate[1:], 5 * np.cumprod(np.where(decreased, 1.05, 0.5)))


@pytest.mark.parametrize("batch", [1, None])
def test_train_stops_at_first_epoch_below_target(batch):
    free = bp.train(bp.Network([2, 4, 1]), bp.xor(), 1.0, 2000, batch)
    run = bp.train(bp.Network([2, 4, 1]), bp.xor(), 1.0, 2000, batch, target_error=0.01)
    assert (run.stop_reason, run.epochs) == ("target_error", (free.history.error < 0.01).idxmax())
    assert run.network == free.at(run.epochs) == run.more(10).network
    assert run.more(10, target_error=0).network == free.at(run.epochs + 10)


@pytest.mark.parametrize(("rate", "batch"), [(0.05, None), (5, 1)])
def test_train_warns_on_divergence_and_keeps_finite_network(rate, batch):
    with pytest.warns(DivergenceWarning, match="lower the rate"):
        run = bp.train(bp.Network([2, 1], output=bp.Identity()), MOONS, rate, batch_size=batch)
    assert run.stop_reason == "diverged" and run.epochs < 100 and "diverged" in repr(run)
    assert np.isfinite(run.history).all().all() and run.network.error(MOONS) == run.scores["error"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("loss", "error"), [("squared", 0.5), ("cross-entropy", 1000)])
def test_train_handles_large_net_inputs_without_warning(loss, error):
    run = bp.train(bp.Network.from_weights([[[1]]], [0]), bp.Dataset([[1000], [-1000]], [0, 1]), loss=loss)
    assert run.history.error[0] == pytest.approx(error) and run.stop_reason == "epochs"


@pytest.mark.slow
@pytest.mark.parametrize("how", ["standard", "accumulated", "sweep"])
def test_train_stops_on_keyboard_interrupt(how):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    net, data, before = bp.Network([2, 300, 300, 1]), bp.double_moon(2000), set(threading.enumerate())
    bp.train(net, MOONS, epochs=1, batch_size=None).more(1), bp.train(net, MOONS, epochs=1)  # compile first
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        if how == "sweep":
            bp.sweep(lambda seed: bp.Trial(net, data, epochs=10**6, seed=seed), seed=range(4))
        bp.train(net, data, epochs=10**6, batch_size=1 if how == "standard" else None)
    for thread in set(threading.enumerate()) - before:
        if "Dummy" not in type(thread).__name__ and "Monitor" not in type(thread).__name__:
            thread.join(60)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": bp.Network([3, 1])}, "has 2 inputs, not 3"),
        ({"data": bp.Dataset(MOONS.x[:3], [0, 1, 2])}, "make 3 the last size"),
        ({"test": bp.Dataset([[1]], [0])}, "has 1 inputs"),
        ({"data": MOONS.x}, "Expected a bp.Dataset"),
        ({"rate": 0}, "above 0"),
        ({"rate": lambda epoch: 1 - epoch}, r"rate\(2\) must be 0 or more"),
        ({"rate": lambda epoch: None}, r"rate\(0\) must be a finite number"),
        ({"optimizer": "adam"}, r"bp.Adam\(\)"),
        ({"data": bp.Dataset([[0, 0], [1, 1]], targets=[0.5, 7])}, r"got 0.5 to 7.*bp.Identity\(\)"),
        (
            {"network": bp.Network([2, 1], output=bp.ReLU()), "data": bp.Dataset([[0, 0]], targets=[-1])},
            "bp.Identity",
        ),
        ({"rate": float("nan")}, "above 0"),
        ({"epochs": 10**9}, "to 100,000,000"),
        ({"batch_size": 0}, "batch_size"),
        ({"loss": "mse"}, "'squared' or"),
        ({"penalty": 1}, "below 1"),
        ({"target_error": -1}, "never negative"),
        ({"threshold": 0}, "try 0.5"),
        ({"network": bp.Network([2, 1], output=bp.Tanh()), "loss": "cross-entropy"}, "bp.Logistic"),
        ({"data": bp.Dataset([[0, 0]], targets=[-1]), "loss": "cross-entropy"}, "targets from 0 to 1"),
    ],
)
def test_train_rejects_invalid_arguments_in_one_line(change, message):
    with pytest.raises(ValueError, match=message) as error:
        bp.train(**{"network": bp.Network([2, 1]), "data": MOONS} | change)
    assert "\n" not in str(error.value)


def test_best_epoch_has_lowest_test_error():
    noisy = bp.double_moon(60, noise=4)
    run = bp.train(bp.Network([2, 20, 1]), noisy[:20], epochs=300, test=noisy[20:])
    assert 0 < run.best_epoch == np.argmin([run.at(n).error(noisy[20:]) for n in range(301)]) < 300
    with pytest.raises(ValueError, match="test="):
        _ = bp.train(bp.Network([2, 1]), noisy, epochs=1).best_epoch


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("batch", [1, None])
def test_adaptive_rate_keeps_solved_run(batch):
    def create_trial(seed):
        network = bp.Network([2, 4, 1], seed=seed)
        return bp.Trial(network, bp.xor(), bp.Adaptive(0.1), batch_size=batch, loss="cross-entropy")

    for run in bp.sweep(create_trial, seed=range(20)).run:
        errors = run.history.error.to_numpy()
        assert (errors[1:] <= 2 * errors[:-1]).all() and run.stop_reason == "epochs"
        assert errors.min() > 0.01 or run.network.accuracy(bp.xor()) == 1
        assert run.network.error(bp.xor(), "cross-entropy") == errors[-1]


@pytest.mark.filterwarnings("error")
def test_adaptive_rate_trains_wine_table():
    wine = bp.Encoder.fit(bp.wine()).transform(bp.wine())
    run = bp.train(bp.Network([13, 8, 3]), wine, rate=bp.Adaptive(0.1), loss="cross-entropy")
    assert (run.stop_reason, run.scores["accuracy"]) == ("epochs", 1)


def test_schedule_is_not_required_past_last_epoch():
    rates = [0.3, 0.2, 0.1]
    run = bp.train(bp.Network([2, 1]), MOONS, rates.__getitem__, epochs=3)
    assert run.history.rate[:3].tolist() == rates


@pytest.mark.parametrize("rate", [0.5, bp.Annealed(0.5), bp.Adaptive(0.1, 1.0001, 0.999)], ids=repr)
def test_get_rate_covers_unlogged_epochs(rate):
    def train(epochs):
        return bp.train(bp.Network([2, 2, 1]), bp.xor(), rate, epochs)

    assert train(10_050).get_rate(10_013) == train(10_013).history.rate.iloc[-1]


def test_train_has_signature_of_trial():
    def list_defaults(function):
        return [(name, parameter.default) for name, parameter in signature(function).parameters.items()]

    assert list_defaults(bp.train) == list_defaults(bp.Trial)
    assert list(signature(bp.train).parameters)[:4] == ["network", "data", "rate", "epochs"]


def test_train_names_itself_for_unknown_keyword():
    with pytest.raises(TypeError, match=r"^train\(\) got an unexpected keyword argument 'dropout'"):
        bp.train(bp.Network([2, 1]), MOONS, dropout=0.5)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "<Run 2-1, 0 epochs: error 0.125, accuracy 50.0%, test error 0.125, test accuracy 50.0%>"),
        ("zh", "<训练结果 2-1，共 0 轮：误差 0.125，准确率 50.0%，测试误差 0.125，测试准确率 50.0%>"),
    ],
)
def test_run_repr_is_translated(language, expected):
    run = bp.train(bp.Network([2, 1], init=bp.Zeros()), bp.xor(), epochs=0, test=bp.xor())
    with use_language(language):
        assert repr(run) == expected


def test_train_reproduces_released_epoch_counts():
    """Students have stored these counts as their answers to exercise 9."""
    expected = json.loads((Path(__file__).parents[1] / "fixtures/exercise-9-counts.json").read_bytes())
    actual = {}
    for student_id in expected:
        seed = zlib.crc32(student_id.encode())
        moons = bp.double_moon(100, distance=-4, seed=seed)
        net, data = bp.Network([2, 8, 1], seed=seed), bp.Dataset(moons.x / 10, moons.labels)
        runs = [bp.train(net, data, 0.5, 50_000, size, seed=seed, target_error=0.02) for size in (1, None)]
        actual[student_id] = [run.epochs for run in runs]
    assert actual == expected and len(expected) == 100
