"""`device="tensorrt"`, wherever Tenon was built for it, and TensorRT and a GPU are present."""

import functools
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tenon
from gpu_models import IMAGE, NETWORK, write_network
from op_cases import assert_same
from plugin_models import serialize
from tenon import _core
from tenon.cli import main

BUILD = Path(_core.__file__).resolve().parents[1]
GPU_OPS = BUILD / "tests/libexample_ops_gpu.so"
CPU_OPS = BUILD / "examples/plugins/libexample_ops.so"
DOUBLE = "(float[n] x) => (float[n] y) { y = Add(x, x) }"

pytestmark = pytest.mark.every_device


@functools.cache
def why_unavailable():
    try:
        tenon.load(serialize(DOUBLE), "tensorrt")
    except tenon.UnsupportedError as error:
        return str(error)
    return ""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _tensorrt():
    if reason := why_unavailable():
        pytest.skip(reason)


@pytest.fixture
def _plugins():
    if not GPU_OPS.exists():
        pytest.skip("no CUDA compiler built the plugins")
    if "libtensorrt_rtx" in Path("/proc/self/maps").read_text():
        pytest.skip("TensorRT-RTX has no plugin layers")


needs_tensorrt = pytest.mark.usefixtures("_tensorrt")
needs_plugins = pytest.mark.usefixtures("_tensorrt", "_plugins")


def plan_bytes(path):
    """The size of what the file holds for TensorRT, by precision."""
    sections = tenon.read_engine_info(path).sections
    return {
        section.made_for.split()[1]: section.size
        for section in sections
        if section.kind == "kernels" and "TensorRT" in section.made_for and not section.stale
    }


def compare_with_the_cpu(graph, *inputs, has_plugins=False):
    engine = tenon.load(serialize(graph), "tensorrt", plugins=[GPU_OPS] * has_plugins)
    reference = tenon.load(serialize(graph), "cpu", plugins=[CPU_OPS] * has_plugins)
    for given in inputs:
        results = engine.run(given)
        for name, right in reference.run(given).items():
            assert_same(results[name], right)


def test_what_is_missing_is_named():
    if not why_unavailable():
        pytest.skip("TensorRT and a GPU are present")
    with pytest.raises(tenon.UnsupportedError, match=r"(TENSORRT_ROOT|GPU).*device '(cuda|cpu)'"):
        tenon.load(serialize(DOUBLE), "tensorrt:0")


def test_a_build_without_the_component_says_how_to_get_it():
    shutil.copy(BUILD / "libtenon.so", ".")
    # The extension then uses the copy, which has no component beside it.
    script = f"""if True:
        import ctypes, sys
        ctypes.CDLL("./libtenon.so")
        sys.path.insert(0, {str(Path(tenon.__file__).parents[1])!r})
        import tenon
        tenon.load(b"", "tensorrt")"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "UnsupportedError: device 'tensorrt' needs Tenon's optional" in result.stderr
    assert "TENSORRT_ROOT" in result.stderr


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "tensorrt:x"}, tenon.UnsupportedError, "device 'tensorrt:x'"),
        ({"precision": "int8"}, tenon.UnsupportedError, "precision 'int8'"),
        ({"architecture": "sm_90"}, tenon.InvalidError, "architecture needs device 'cuda'"),
        ({"choices": "tuned.txt"}, tenon.InvalidError, "choices needs device 'cuda'"),
    ],
)
def test_wrong_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        tenon.load(serialize(DOUBLE), **({"device": "tensorrt"} | options))


@needs_tensorrt
def test_building_saves_a_plan_for_each_precision_and_shape():
    command = ["--device", "tensorrt", "--shape", "x=1,16,12,12"]
    assert main(["build", write_network(dynamic=True), *command]) == 0
    assert main(["build", "model.tenon", *command, "--precision", "half"]) == 0
    first = plan_bytes("model.tenon")
    assert sorted(first) == ["fp32", "half"]

    engine = tenon.load("model.tenon", "tensorrt")
    engine.prepare((2, 16, 12, 12))
    engine.save("model.tenon")
    second = plan_bytes("model.tenon")
    assert second["half"] == first["half"]
    assert second["fp32"] > 1.5 * first["fp32"]
    assert_same(tenon.load("model.tenon", "cpu").run(IMAGE)["y"], NETWORK.right_answer()[0])


@needs_tensorrt
def test_building_quotes_tensorrts_refusal():
    graph = "(int32[4] x, int32[4] z) => (int32[4] y) { y = BitwiseXor(x, z) }"
    with pytest.raises(tenon.UnsupportedError, match=r"(?s)TensorRT could not parse.*Bitwise"):
        tenon.load(serialize(graph), "tensorrt").prepare({})


@needs_tensorrt
def test_building_refuses_a_type_that_the_parser_would_narrow():
    graph = "(double[4] x) => (double[4] y) { y = Add(x, x) }"
    with pytest.raises(tenon.UnsupportedError, match="TensorRT"):
        tenon.load(serialize(graph), "tensorrt").prepare({})


INTERP = """(float[1, 4, h, 8] x) => (float[1, 4, i, 16] y) {
    a = Relu(x)
    b = com.example.Interp<resizeType=2, heightScale=1.5, widthScale=2.0>(a)
    y = Sigmoid(b) }"""


@needs_plugins
def test_building_takes_operators_as_plugins():
    for name in ("first.tenon", "second.tenon"):  # Each engine registers its own.
        engine = tenon.load(serialize(INTERP), "tensorrt", plugins=[GPU_OPS])
        engine.prepare((1, 4, 6, 8))
        engine.save(name)
        assert b"tenon_node" in Path(name).read_bytes()


@needs_plugins
def test_plugins_give_the_cpus_results():
    random = np.random.default_rng(0)
    images = [random.standard_normal((1, 4, height, 8), np.float32) for height in (6, 2)]
    compare_with_the_cpu(INTERP, *images, has_plugins=True)


@needs_tensorrt
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 2e-5), ("tf32", 5e-3), ("half", 5e-3)]
)
def test_a_network_gives_the_right_results(precision, tolerance):
    [right] = NETWORK.right_answer()
    engine = tenon.load(write_network(), "tensorrt", precision)
    result = engine.run(IMAGE)["y"]
    assert result.dtype == right.dtype
    np.testing.assert_allclose(result, right, atol=tolerance * np.abs(right).max())
    assert [step.kernel for step in engine.profile(IMAGE, runs=1)] == ["TensorRT"]


@needs_tensorrt
def test_a_saved_plan_is_run_and_not_built_again():
    tenon.load(write_network(), "tensorrt").save("model.tenon")
    engine = tenon.load("model.tenon", "tensorrt")
    assert_same(engine.run(IMAGE)["y"], NETWORK.right_answer()[0])
    engine.save("again.tenon")
    assert Path("again.tenon").read_bytes() == Path("model.tenon").read_bytes()


@needs_tensorrt
@pytest.mark.parametrize(("kind", "dtype"), [("float", "f4"), ("float16", "f2"), ("int32", "i4")])
def test_weights_and_ports_keep_their_types_and_order(kind, dtype):
    graph = f"""({kind}[2, 3] x, {kind}[3] z, {kind}[1] unused) =>
        ({kind}[2, 3] y, {kind}[3] square, {kind}[3] same) <int32[3] w = {{1, 2, 3}}> {{
        v = CastLike(w, x)
        a = Mul(x, v)
        y = Sub(a, z)
        square = Mul(z, z)
        same = Identity(z) }}"""
    values = np.arange(10).astype(dtype)
    compare_with_the_cpu(
        graph, {"x": values[:6].reshape(2, 3), "z": values[6:9], "unused": values[9:]}
    )


@needs_tensorrt
def test_shapes_may_depend_on_data_and_be_empty():
    graph = """(float[n] x) => (int64[1, k] y) {
        positive = Relu(x)
        places = NonZero(positive)
        y = Add(places, places) }"""
    lists = ([1, -1, 2], [-1, -2, -3], [])
    compare_with_the_cpu(graph, *(np.array(each, np.float32) for each in lists))


@needs_tensorrt
def test_threads_share_an_engine_and_its_plans():
    engine = tenon.load(serialize(DOUBLE), "tensorrt")
    inputs = [np.full(1 + index % 2, index, np.float32) for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for x, results in zip(inputs, pool.map(engine.run, inputs), strict=True):
            assert_same(results["y"], 2 * x)
