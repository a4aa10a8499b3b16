"""The compiled code: when it is compiled, where it is cached, and how other processors run it."""

import os
import platform
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import bplab as bp
from bplab.engine import trainer
from bplab.engine.backend import TESTED_DIGEST, compute_backprop_digest, get_compiler

CHAOTIC_RUNS = """
import bplab as bp
moons, f = bp.double_moon(301), bp.Tanh(2, 2)
runs = [
    bp.train(bp.Network([2, 23, 1], f, f), moons, 0.1, 50, test=moons[:9]),
    bp.train(bp.Network([2, 9, 9, 2], bp.Logistic(), bp.Softmax()), moons, 3, 99, 40, "cross-entropy", 1e-4),
    bp.train(bp.Network([2, 5, 1]), moons, bp.Adaptive(9.0), 20, None),
    *bp.sweep(lambda n: bp.Trial(bp.Network([2, 5, 1], seed=n), moons, 1.0, 20), n=range(13)).run,
    bp.train(bp.Network([2, 3, 1]), bp.double_moon(5000), epochs=1),
]
print([(run.network.parameters.tobytes().hex(), run.scores) for run in runs])
"""
OUT_OF_BOUNDS = """
import numpy as np
from bplab.engine import backend, epochs
job = epochs.ShuffleJob(np.zeros((1, 8), np.int64)[:, :4], 5, np.zeros(1, np.uint64), np.zeros(1, np.int64))
try:
    backend.Compiled().bind_kernel(epochs.shuffle_orders, job, backend.SCALAR)(0)
except IndexError:
    print("IndexError")
"""
ONE_STEP = """
import bplab as bp
net = bp.Network([1, 1], output=bp.Identity(), init=bp.Zeros())
print(bp.train(net, bp.Dataset([[1], [0]], targets=[1, 0]), 0.25, 1, shuffle=False).network.weights[0].item())
"""
LAST_WEIGHT = """
import bplab as bp
for jit in True, False:
    print(bp.train(bp.Network([2, 13, 1]), bp.xor(), epochs=2, jit=jit).network.weights[0][0, -1])
"""
BATCH_STEP = """
import bplab as bp
net, data = bp.Network([1, 1], output=bp.Identity(), init=bp.Zeros()), bp.Dataset([[1], [0]], targets=[1, 0])
for jit in True, False:
    try:
        print(bp.train(net, data, 0.25, 1, batch_size=None, jit=jit).network.weights[0].item())
    except ValueError as error:
        print(error)
"""


def run_python(code, directory=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, check=True, encoding="ascii"
    )


@pytest.mark.slow
def test_kernels_stay_in_bounds():
    assert run_python(CHAOTIC_RUNS + OUT_OF_BOUNDS, NUMBA_BOUNDSCHECK="1").stdout.split()[-1] == "IndexError"


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 processor")
def test_chaotic_runs_give_same_bits_on_older_processor():
    older = run_python(CHAOTIC_RUNS, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    assert older.stdout == run_python(CHAOTIC_RUNS).stdout


@pytest.mark.slow
def test_edited_formula_compiles_once_in_read_only_package(tmp_path):
    assert run_python(ONE_STEP).stdout.strip() == "0.25"
    package = shutil.copytree(Path(bp.__file__).parent, tmp_path / "bplab")
    formulas = package / "backprop.py"
    formulas.write_bytes(formulas.read_bytes().replace(b"return eta * e * x", b"return 2 * eta * e * x"))
    shutil.rmtree(package / "__pycache__", ignore_errors=True)
    (package / "__pycache__").touch()  # a file in the directory's place stops even root
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    first, second = (run_python(ONE_STEP, tmp_path, **variables) for _ in range(2))
    assert first.stdout.strip() == second.stdout.strip() == "0.5"
    assert second.stderr == "" and (sys.platform != "linux" or "Compiling" in first.stderr)


def test_digest_is_that_of_tested_source():
    """After a change to backprop.py, copy the new digest into `TESTED_DIGEST`, and run all tests again."""
    assert compute_backprop_digest() == TESTED_DIGEST


@pytest.mark.slow
def test_edit_may_make_iterations_dependent(tmp_path):
    formulas = shutil.copytree(Path(bp.__file__).parent, tmp_path / "bplab") / "backprop.py"
    edit = b"hidden_gradient(slope, sum_wg) + (layer.e[k, h - 1] if h else 0.0)  #"
    formulas.write_bytes(formulas.read_bytes().replace(b"hidden_gradient(slope, sum_wg)  #", edit))
    compiled, interpreted = map(float, run_python(LAST_WEIGHT, tmp_path).stdout.split())
    unedited = bp.train(bp.Network([2, 13, 1]), bp.xor(), epochs=2).network.weights[0][0, -1]
    assert compiled == pytest.approx(interpreted, rel=1e-12) and compiled != pytest.approx(unedited)


@pytest.mark.slow
def test_edit_that_cannot_compile_offers_interpreter(tmp_path):
    formulas = shutil.copytree(Path(bp.__file__).parent, tmp_path / "bplab") / "backprop.py"
    formulas.write_bytes(formulas.read_bytes().replace(b"+= simd_sum(step)", b"+= step"))
    result = run_python(BATCH_STEP, tmp_path, BPLAB_LANGUAGE="en")
    cause, _remedy, alternative, weight = result.stdout.splitlines()
    assert "backprop.py" in cause and "jit=False" in alternative and weight == "0.125"


@pytest.mark.slow
def test_disabled_jit_trains_without_numba():
    code = ONE_STEP + "import sys; print(net.forward([[1]]).item(), 'numba' in sys.modules)"
    assert run_python(code, NUMBA_DISABLE_JIT="1").stdout.split() == ["0.25", "0.0", "False"]


def test_builtin_settings_need_no_recompilation():
    moons = bp.double_moon(20)
    bp.train(bp.Network([2, 8, 1]), moons, epochs=1)
    kernel_count = len(get_compiler().loaded)
    for hidden in bp.Logistic(2), bp.Tanh(1, 3), bp.Tanh(2, 1), bp.ReLU(), bp.LeakyReLU(1), bp.Identity():
        for rate in 1e-3, bp.Annealed(1e-3), bp.Adaptive(1e-3):
            net = bp.Network([2, 33, 5, 2], hidden, bp.Softmax())
            bp.train(net, moons, rate, 2, loss="cross-entropy", penalty=0.01, target_error=0.1, test=moons)
    assert len(get_compiler().loaded) == kernel_count


@pytest.mark.parametrize("batch_size", [1, 7, 300, None])
def test_sliced_epochs_equal_whole_epochs(batch_size, monkeypatch):
    def train():
        return bp.train(bp.Network([2, 5, 1]), moons, bp.Adaptive(0.1), 3, batch_size, test=moons[:200])

    moons = bp.double_moon(700)
    expected = train()
    monkeypatch.setattr(trainer, "SLICE_SECONDS", 1e-6)
    assert train().network == expected.network and train().history.equals(expected.history)


@pytest.mark.parametrize("batch_size", [1, 5, None])
@pytest.mark.parametrize("unit_count", [3, 7, 15])
def test_equal_units_stay_equal_to_last_bit(unit_count, batch_size):
    """Rounding must not break the symmetry that notebook 4 demonstrates, whichever block a unit is in."""
    rng = np.random.default_rng(0)
    weights = [np.tile(rng.normal(size=(9, 1)), unit_count), np.tile(rng.normal(size=5), (unit_count, 1))]
    data = bp.Dataset(rng.normal(size=(70, 9)), np.arange(70) % 5)
    trained = bp.train(bp.Network.from_weights(weights, [0, 0]), data, 0.5, 20, batch_size).network
    v, w = trained.weights
    assert (v == v[:, :1]).all() and (w == w[0]).all() and (v != weights[0]).all()


@pytest.mark.parametrize("batch_size", [1, None])
def test_memory_is_linear_for_wide_inputs(batch_size):
    net, data = bp.Network([5000, 8, 1]), bp.Dataset(np.ones((40, 5000)), np.arange(40) % 2)
    bp.train(net, data, epochs=1, batch_size=batch_size)  # compile first
    tracemalloc.start()
    bp.train(net, data, epochs=3, batch_size=batch_size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * (data.x.nbytes + net.parameters.nbytes)
