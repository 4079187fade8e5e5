"""What only a GPU has: precisions, tuning, and engine files that hold kernels."""

import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import devices
import tenon
from gpu_models import IMAGE, NETWORK, command_without_nvrtc, write_network
from model_text import load_text, serialize
from op_cases import Case, assert_same, f32, noise
from tenon.cli import main

pytestmark = pytest.mark.gpu

SAMPLES = Path(__file__).parents[1] / "runtime"
# Both formats keep 11 bits, and the errors of a few layers add up.
ROUGH = 4 * 2.0**-11


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_roughly(actual, right):
    np.testing.assert_allclose(actual, right, rtol=0, atol=ROUGH * np.abs(right).max(), strict=True)


@pytest.mark.parametrize("precision", ["tf32", "half"])
def test_lower_precisions_keep_the_models_types(precision):
    engine = tenon.load(write_network(), precision=precision)
    assert_roughly(engine.run(IMAGE)["y"], NETWORK.right_answer()[0])


@pytest.mark.parametrize("order", [1, -1])
def test_half_keeps_the_digits_of_scores_that_a_product_also_reads(order):
    readers = [
        "scores = Concat<axis = 1>(a, b)  top, best = TopK(scores, one)",
        "all = Concat<axis = 1>(a, b, x)  y = MatMul(all, w)",
    ]
    model = serialize(f"""(float[1, 8] x, float[24, 8] w) => (best, y) <int64[1] one = {{1}}> {{
        a = Neg(x)  b = Abs(x)  {" ".join(readers[::order])} }}""")
    inputs = {"x": 4096 + f32(np.arange(8) / 2)[None], "w": noise(24, 8) / 64}
    # In float16 the scores would all be 4096 or 4100.
    assert tenon.load(model, precision="half").run(inputs)["best"].tolist() == [[15]]


@pytest.mark.parametrize("masked", [-1e4, -1e9, np.finfo(np.float32).min])
@pytest.mark.parametrize("constant", [False, True])
def test_half_survives_masks_beyond_its_range(masked, constant):
    keep = {"keep": f32(np.arange(24) < 17).reshape(1, 1, 1, 24)}
    weights = {"w": noise(32, 32) / 8, "one": f32(1), "masked": f32(masked)}
    case = Case(
        "masked",
        18,
        "q = MatMul(x, w); k = Transpose<perm=[0,1,3,2]>(q); s = MatMul(q, k);"
        "drop = Sub(one, keep); mask = Mul(drop, masked); a = Add(s, mask);"
        "p = Softmax(a); y = MatMul(p, q)",
        {"x": noise(1, 2, 24, 32) / 2} | ({} if constant else keep),
        weights | (keep if constant else {}),
    )
    engine = tenon.load(case.model().SerializeToString(), precision="half")
    assert_roughly(engine.run(case.inputs)["y"], case.right_answer()[0])


@pytest.mark.parametrize(
    ("before", "groups"), [("GlobalAveragePool", 1), ("Relu", 16)], ids=["excite", "expand"]
)
def test_a_float32_layer_keeps_its_range_after_a_float16_one(before, groups):
    taps = 1 if groups == 1 else 3
    case = Case(
        "mixed",
        18,
        f"c = Conv(x, u); p = {before}(c); h = Conv(p, w); f = Cast<to=1>(h); g = Mul(f, gain);"
        f"y = Conv<group={groups}>(g, v)",
        {"x": noise(1, 2, 8, 7).astype(np.float16), "gain": noise(1, 16, 1, 1) * 1e5},
        {
            "u": noise(8, 2, 3, 3).astype(np.float16),
            "w": noise(16, 8, 1, 1).astype(np.float16),
            "v": noise(16, 16 // groups, taps, taps) * 1e5,
        },
    )
    model = case.model().SerializeToString()
    on_gpu, on_cpu = (tenon.load(model, d).run(case.inputs)["y"] for d in (devices.current, "cpu"))
    assert_roughly(on_gpu, on_cpu)


def test_a_transposed_pointwise_layer_adds_an_upsampled_image():
    Case(
        "lateral",
        18,
        't = Conv(s, u); z = Resize(t, "", scales); p = Conv(x, u); a = ConvTranspose(p, w);'
        "r = Add(a, z); y = Conv(r, u)",
        {"x": noise(2, 8, 7, 7), "s": noise(2, 8, 4, 3)},
        {"w": noise(8, 8, 1, 1) / 3, "u": noise(8, 8, 2, 2) / 6, "scales": f32([1, 1, 2, 3])},
    ).check(dynamic=False)


def test_tuning_reports_stops_and_keeps_its_choices():
    engine = tenon.load(write_network(), precision="half", choices="choices.txt")
    with pytest.raises(KeyboardInterrupt):
        engine.tune(progress=lambda done, whole: signal.raise_signal(signal.SIGINT))
    reports = []
    engine.tune(progress=lambda done, whole: reports.append((done, whole)))
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1] > 0
    assert_roughly(engine.run(IMAGE)["y"], NETWORK.right_answer()[0])

    engine.save("model.tenon")
    from_choices = tenon.load("model.onnx", precision="half", choices="choices.txt")
    from_file = tenon.load("model.tenon", precision="half")
    tuned, *others = (
        [step.kernel for step in each.profile(IMAGE, 1)]
        for each in (engine, from_choices, from_file)
    )
    assert others == [tuned, tuned]


@pytest.mark.parametrize("ahead", [False, True], ids=["on the GPU", "for its architecture"])
def test_a_saved_engine_runs_any_shape_with_no_compiler(ahead):
    device = ["--device", devices.current]
    target = ["--arch", tenon.load(write_network(dynamic=True)).instruction_set] * ahead
    assert main(["build", "model.onnx", *device, *target, "--shape", "1x16x12x12"]) == 0
    for image in (IMAGE, noise(2, 16, 9, 14)):
        np.save("x.npy", image)
        result = command_without_nvrtc("run", "model.tenon", "x.npy", "-o", "y.npy", *device)
        assert result.stderr == ""
        assert_same(np.load("y.npy"), tenon.load("model.tenon", "cpu").run(image)["y"])


def test_a_file_from_the_cpu_with_every_primitive():
    on_cpu, on_gpu = (tenon.load(SAMPLES / "format-1.tenon", d) for d in ("cpu", devices.current))
    for inputs in runpy.run_path(str(SAMPLES / "save_sample.py"))["cases"]():
        outputs = on_gpu.run(inputs)
        for name, right in on_cpu.run(inputs).items():
            assert_same(outputs[name], right)


def test_a_product_takes_the_largest_floats():
    x = f32([[np.finfo(np.float32).min, 1, 2, 3]])
    engine = load_text(
        "(float[1, 4] x) => (float[1, 1] y) <float[4, 1] w = {0.3, 1, 1, 1}> { y = MatMul(x, w) }"
    )
    np.testing.assert_allclose(engine.run(x)["y"], [[0.3 * x[0, 0]]], rtol=1e-6)


def test_a_nan_reaches_only_its_own_windows_in_half():
    graph = """(float[1, 3, 8, 16] x) => (float[1, 8, 4, 8] y) <int64[4] s = {8, 3, 3, 3}> {
        w = ConstantOfShape<value = float[1] {0.5}>(s)
        y = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)
    }"""
    x = noise(1, 3, 8, 16)
    x[0, 1, 4, 6] = np.nan
    y = tenon.load(serialize(graph), precision="half").run(x)["y"]
    assert np.argwhere(np.isnan(y[0, 0])).tolist() == [[2, 3]]


def test_half_keeps_the_range_of_scores_that_a_product_reads_too():
    graph = """(float[2, 2] x) => (float[2, 2] p, float[2, 2] y)
        <float[2, 2] w = {1, 0, 0, 1}, float mask = {-100000}> {
        scores = Add(x, mask)
        p = Softmax(scores)
        active = Relu(scores)
        y = MatMul(active, w)
    }"""
    outputs = tenon.load(serialize(graph), precision="half").run(f32([[0, 0], [1, 1]]))
    assert outputs["p"].tolist() == [[0.5, 0.5]] * 2
    assert outputs["y"].tolist() == [[0, 0]] * 2


def test_the_commands(capsys):
    options = ["--device", devices.current, "--precision", "half", "--choices", "choices.txt"]
    assert main(["build", write_network(), *options, "--tune"]) == 0
    assert "tuning 100%" in capsys.readouterr().err
    for command in ("bench", "profile"):
        assert main([command, "model.tenon", *options, "--runs", "2"]) == 0
        assert f"{devices.current}, half" in capsys.readouterr().out


def test_an_engine_goes_on_after_memory_ran_out():
    engine = load_text("(float[1] x, int64[1] n) => (float[m] y) { y = Expand(x, n) }")
    with pytest.raises(tenon.Error, match=r"memory|too large"):
        engine.run({"x": f32([1]), "n": np.int64([1 << 38])})
    assert engine.run({"x": f32([1]), "n": np.int64([2])})["y"].tolist() == [1, 1]


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="it is not installed")
def test_compute_sanitizer_has_nothing_to_report_of_a_run_on_arrays():
    """It reports every call of the driver that fails, even one that only asks a question."""
    write_network(dynamic=True)
    program = (
        "import numpy, tenon\n"
        f"tenon.load('model.onnx', {devices.current!r}).run(numpy.ones((1, 16, 64, 64), 'f'))"
    )
    command = ["compute-sanitizer", "--error-exitcode", "1", sys.executable, "-c", program]
    environment = os.environ | {"PYTHONPATH": str(Path(tenon.__file__).parents[1])}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[:2000] + result.stderr
