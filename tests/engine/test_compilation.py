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
from bplab.engine.backend import BACKPROP_DIGEST, IS_EDITED, get_compiler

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
from types import SimpleNamespace
import numpy as np
from bplab.engine import backend, epochs
job = SimpleNamespace(orders=np.zeros((1, 8), np.int64)[:, :4], first_rows=np.zeros(1, np.int64), count=5)
job.seeds = np.zeros(1, np.uint64)
try:
    backend.CompiledBackend().bind_kernel(epochs.shuffle_orders, job, backend.SCALAR)(0)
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
EDIT_AFTER_IMPORT = """
from pathlib import Path
import bplab as bp
bp.train(bp.Network([2, 1]), bp.xor(), epochs=1)
path = Path(bp.backprop.__file__)
original = path.read_bytes()
path.write_bytes(original.replace(b"total.w[i, h] +=", b"total.w[i, h] -="))
"""
SAMPLE_FORWARD = """
import bplab as bp
print(bp.Network.from_weights([[[2]]], [1], output=bp.Identity()).forward([[3]]).item())
"""


def run_python(code, directory=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, check=True, encoding="ascii"
    )


def copy_package(directory):
    """Return the path of backprop.py in a copy of the package and its cache."""
    return shutil.copytree(Path(bp.__file__).parent, directory / "bplab") / "backprop.py"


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


@pytest.mark.slow
def test_cache_ignores_edit_after_import(tmp_path):
    copy_package(tmp_path)
    for path in tmp_path.glob("bplab/__pycache__/run_backward*"):
        path.unlink()
    variables = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    before = run_python(EDIT_AFTER_IMPORT + BATCH_STEP + "path.write_bytes(original)", tmp_path, **variables)
    after = run_python(BATCH_STEP, tmp_path, **variables)
    assert before.stdout.split() == after.stdout.split() == ["0.125", "0.125"]


@pytest.mark.slow
def test_comments_and_docstrings_are_not_edits(tmp_path):
    run_python(ONE_STEP)
    path = copy_package(tmp_path)
    source = path.read_bytes().replace(b"    share = 1 / m", b'    "My note."\n    share = 1/m  # mine')
    path.write_bytes(b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n"))  # as Notepad saves it
    result = run_python(ONE_STEP, tmp_path)
    assert result.stdout.strip() == "0.25" and "Compiling" not in result.stderr


@pytest.mark.slow
def test_corrupt_cache_file_is_recompiled(tmp_path):
    variables = {"NUMBA_CACHE_DIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "user")}
    run_python(SAMPLE_FORWARD, **variables)
    (path,) = tmp_path.glob("*.nbc")
    content = path.read_bytes()
    path.write_bytes(content[:512] + bytes(4096) + content[4608:])
    first, second = (run_python(SAMPLE_FORWARD, **variables) for _ in range(2))
    assert first.stdout.strip() == second.stdout.strip() == "5.0" and second.stderr == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME sets the user's cache on Linux only")
def test_read_only_cache_is_read_and_new_kernels_go_to_user_cache(tmp_path):
    shared, user = tmp_path / "shared", tmp_path / "user"
    variables = {"NUMBA_CACHE_DIR": str(shared), "XDG_CACHE_HOME": str(user)}
    run_python(SAMPLE_FORWARD, **variables)
    # Permission bits do not stop root, so the test denies the writes itself.
    read_only = f"""
import sys
def deny_write(event, arguments):
    if event == "open" and str(arguments[0]).startswith({str(shared)!r}) and "w" in arguments[1]:
        raise PermissionError(arguments[0])
sys.addaudithook(deny_write)
"""
    assert run_python(read_only + SAMPLE_FORWARD, **variables).stderr == ""
    gradient = "bp.verify.gradients(bp.Network([2, 1]), bp.xor())"
    run_python(read_only + SAMPLE_FORWARD + gradient, **variables)
    assert len(list(shared.iterdir())) == len(list(user.glob("bplab/*.nbc"))) == 1
    assert run_python(read_only + SAMPLE_FORWARD + gradient, **variables).stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_broken_numba_falls_back_to_interpreter_with_one_warning(error, tmp_path):
    (tmp_path / "numba.py").write_text(f"raise {error}('DLL load failed')", encoding="utf-8")
    result = run_python(ONE_STEP + SAMPLE_FORWARD, tmp_path)
    assert result.stdout.split() == ["0.25", "5.0"] and result.stderr.count("DLL load failed") == 1


def test_digest_is_that_of_tested_source():
    """After a change to backprop.py, copy the new digest into engine/backend.py, and run all tests again."""
    assert not IS_EDITED, BACKPROP_DIGEST


@pytest.mark.slow
def test_edit_may_make_iterations_dependent(tmp_path):
    formulas = copy_package(tmp_path)
    edit = b"hidden_gradient(slope, sum_wg) + (layer.e[k, h - 1] if h else 0.0)  #"
    formulas.write_bytes(formulas.read_bytes().replace(b"hidden_gradient(slope, sum_wg)  #", edit))
    compiled, interpreted = map(float, run_python(LAST_WEIGHT, tmp_path).stdout.split())
    unedited = bp.train(bp.Network([2, 13, 1]), bp.xor(), epochs=2).network.weights[0][0, -1]
    assert compiled == pytest.approx(interpreted, rel=1e-12) and compiled != pytest.approx(unedited)


@pytest.mark.slow
def test_edit_that_cannot_compile_offers_interpreter(tmp_path):
    formulas = copy_package(tmp_path)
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
