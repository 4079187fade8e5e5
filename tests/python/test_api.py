"""The package's interface: loading, describing, running and profiling."""

import gc
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tenon
from model_text import load_text, serialize

DOUBLE = "(float[n, 2] x) => (float[n, 2] y) { [twice] y = Add(x, x) }"
TWO_WAY = "(float[n] a, float[n] b) => (float[n] z, float[n] y) { z = Add(a, b) y = Sub(a, b) }"
X = np.arange(6, dtype=np.float32).reshape(3, 2)


@pytest.fixture
def model_file(tmp_path):
    path = tmp_path / "modèle.onnx"
    path.write_bytes(serialize(DOUBLE))
    return path


def test_loads_paths_and_bytes(model_file):
    data = model_file.read_bytes()
    for source in (model_file, str(model_file), data, bytearray(data), memoryview(data)):
        np.testing.assert_array_equal(tenon.load(source).run(X)["y"], 2 * X)


def test_describes_itself():
    engine = load_text(DOUBLE, threads=1)
    assert engine.inputs == [tenon.TensorInfo("x", np.dtype(np.float32), ("n", 2))]
    assert engine.outputs == [tenon.TensorInfo("y", np.dtype(np.float32), ("n", 2))]
    assert engine.threads == 1
    assert engine.instruction_set
    assert engine.primitive_counts() == {"map": 1}
    assert repr(engine) == "<tenon.Engine (x: float32[n, 2]) -> (y: float32[n, 2])>"


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"device": "tpu"}, tenon.UnsupportedError, "device 'tpu'"),
        ({"device": "cuda:-1"}, tenon.UnsupportedError, "device 'cuda:-1'"),
        ({"device": "cuda:999"}, tenon.UnsupportedError, "GPU"),
        ({"device": "cuda", "precision": "fp8"}, tenon.UnsupportedError, "precision 'fp8'"),
        ({"device": "cuda", "architecture": "hopper"}, tenon.InvalidError, "such as 'sm_80'"),
        ({"architecture": "sm_90"}, tenon.InvalidError, "needs device 'cuda'"),
        ({"choices": "choices.txt"}, tenon.InvalidError, "needs device 'cuda'"),
        ({"choices": 3}, tenon.InvalidError, "must be a str or a Path"),
        ({"precision": "tf32"}, tenon.UnsupportedError, "precision 'tf32'"),
        ({"threads": 0}, tenon.InvalidError, "threads"),
        ({"threads": 1.5}, tenon.InvalidError, "threads"),
        ({"threads": 2**40}, tenon.InvalidError, "threads"),
        ({"model": 7}, tenon.InvalidError, "path or bytes, not int"),
        ({"model": "a\0b"}, tenon.InvalidError, "null character"),
        ({"model": "absent\udcff.onnx"}, tenon.Error, "absent"),
    ],
)
def test_refuses_bad_options(arguments, kind, message):
    with pytest.raises(kind, match=message):
        tenon.load(**{"model": serialize(DOUBLE), **arguments})


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "input 'x' is missing"),
        ({"image": X}, "no input 'image'; it has 'x'"),
        ({0: X}, "a name must be a str"),
        (X.astype(np.float64), r"must be float32\[n, 2\], but is float64\[3, 2\]"),
        (X.ravel(), "its rank is 1, not 2"),
        (X.T, "axis 1 has size 3, not 2"),
        (X.astype(np.complex64), "complex64"),
        (X.astype("datetime64[s]"), "datetime64"),
        ("text", "real numbers or booleans"),
        (None, "real numbers or booleans"),
        ([[1], [2, 3]], "not an array"),
    ],
)
def test_refuses_bad_inputs_and_goes_on(inputs, message):
    engine = load_text(DOUBLE)
    with pytest.raises(tenon.InvalidError, match=message):
        engine.run(inputs)
    np.testing.assert_array_equal(engine.run({"x": X})["y"], 2 * X)


def test_a_bare_array_needs_a_lone_input():
    with pytest.raises(tenon.InvalidError, match=r"dict with keys \['a', 'b'\]"):
        load_text(TWO_WAY).run(X[0])


def test_errors_cross_processes():
    with pytest.raises(tenon.Error) as caught:
        tenon.load(b"not a model")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (caught.type, str(caught.value))


def test_outputs_keep_the_models_order():
    assert list(load_text(TWO_WAY).run({"b": X[0], "a": X[1]})) == ["z", "y"]


def test_outputs_outlive_later_runs_and_the_engine():
    engine = load_text(DOUBLE)
    large = np.ones((300_000, 2), np.float32)
    kept = engine.run(large)["y"][::2]
    engine.run(5 * large)
    del engine
    gc.collect()
    kept += 1
    assert (kept == 3).all()


def test_profile():
    (step,) = load_text(DOUBLE).profile(X, runs=3)
    assert (step.nodes, step.operators, step.bytes) == (["twice"], ["Add"], 48)
    assert step.kernel
    assert step.seconds > 0


def test_many_threads_share_an_engine():
    engine = load_text(DOUBLE)

    def doubles(seed):
        x = np.random.default_rng(seed).random((1 + seed % 7 * 5000, 2), np.float32)
        return np.array_equal(engine.run(x)["y"], 2 * x)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(doubles, range(200)))


def test_other_threads_go_on_during_a_run():
    engine = load_text("(float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }", threads=1)
    x = np.ones((512, 512), np.float32)
    # Into a buffer, since NumPy may itself let go of the GIL while it makes or frees an array.
    out = engine.run(x)
    stop = threading.Event()
    ticks = []

    def tick():
        while not stop.wait(1e-4):
            ticks.append(None)

    ticker = threading.Thread(target=tick)
    interval = sys.getswitchinterval()
    # The ticker now gets the GIL only when this thread gives it up.
    sys.setswitchinterval(100)
    try:
        ticker.start()
        before, deadline = len(ticks), time.monotonic() + 5
        while len(ticks) < before + 3 and time.monotonic() < deadline:
            engine.run(x, out=out)
        gained = len(ticks) - before
    finally:
        stop.set()
        sys.setswitchinterval(interval)
        ticker.join()
    assert gained >= 3


@pytest.mark.parametrize("order", ["tenon, onnx, onnxruntime", "onnxruntime, onnx, tenon"])
def test_lives_beside_other_copies_of_onnx_and_protobuf(model_file, order):
    script = (
        f"import sys, {order}\n"
        "onnx.checker.check_model(sys.argv[1], full_check=True)\n"
        "print(tenon.load(sys.argv[1]).inputs[0].name)\n"
        "print(onnxruntime.InferenceSession(sys.argv[1]).get_inputs()[0].name)\n"
    )
    package_folder = Path(tenon.__file__).parents[1]
    command = [sys.executable, "-c", script, model_file]
    assert subprocess.check_output(command, cwd=package_folder, text=True).split() == ["x", "x"]


def test_the_cpp_example(model_file):
    program = Path(tenon._core.__file__).resolve().parents[1] / "examples" / "run_model"
    if not program.exists():
        pytest.skip("the C++ example is not built")
    assert subprocess.check_output([program, model_file], text=True) == "y: float32 1 2\n"
