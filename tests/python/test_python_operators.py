"""Pointwise operators that are written in Python."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest

import devices
import tenon
from tenon import math as tm

pytestmark = pytest.mark.every_device

X = np.linspace(-5, 5, 41, dtype=np.float32)


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(tenon._pointwise, "_registered", {})


def model(graph: str, version: int = 1) -> bytes:
    text = f'<ir_version: 8, opset_import: ["" : 18, "my" : {version}]> model {graph}'
    parsed = onnx.parser.parse_model(text)
    parsed.graph.node[-1].name = "last"
    return parsed.SerializeToString()


def run(node: str = "my.Op(x)", x=X, element: str = "float", version: int = 1):
    graph = f"({element}[n] x) => ({element}[n] y) {{ y = {node} }}"
    return tenon.load(model(graph, version)).run(x)["y"]


def define_hard_swish():
    @tenon.pointwise("my", "HardSwish")
    def hard_swish(x):
        return x * tenon.math.clamp(x + 3, 0, 6) / 6

    return hard_swish


@pytest.mark.parametrize(
    ("element", "dtype", "tolerance"),
    [("float", np.float32, 1e-6), ("float16", np.float16, 2e-3), ("double", np.float64, 1e-15)],
)
def test_every_float_type(element, dtype, tolerance):
    define_hard_swish()
    expected = X.astype(float) * np.clip(X + 3, 0, 6) / 6
    actual = run("my.HardSwish(x)", X.astype(dtype), element)
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def test_it_fuses_like_a_built_in():
    define_hard_swish()
    weights = ", ".join(["0.25"] * 16)
    graph = f"""(float[1, 4, 8, 8] x) => (float[1, 4, 8, 8] y) <float[4, 4, 1, 1] w = {{{weights}}}>
        {{ c = Conv(x, w)  y = NODE(c) }}"""
    own, built_in = (
        tenon.load(model(graph.replace("NODE", n))) for n in ("my.HardSwish", "HardSwish")
    )
    x = np.random.default_rng(0).normal(size=(1, 4, 8, 8)).astype(np.float32)
    steps = [[(s.kernel, s.nodes) for s in engine.profile(x, 1)] for engine in (own, built_in)]
    assert steps[0] == steps[1]
    assert all(kernel != "map" for kernel, _ in steps[0])
    np.testing.assert_array_equal(own.run(x)["y"], built_in.run(x)["y"])


def test_inputs_broadcast_and_attributes_belong_to_nodes():
    @tenon.pointwise("my", "Op")
    def blend(a, b, weight=0.5, *, mode="sum", terms=()):
        return (a * weight + b if mode == "sum" else tm.maximum(a, b)) + sum(terms)

    engine = tenon.load(
        model("""(float[n, 1] a, float[3] b) => (float[n, 3] p, float[n, 3] q, float[n, 3] r) {
            p = my.Op(a, b)
            q = my.Op<weight = 2.0, terms = [1, 2]>(a, b)
            r = my.Op<mode = "max">(a, b) }""")
    )
    a, b = X[:, None], np.float32([1, 2, 3])
    outputs = engine.run({"a": a, "b": b})
    np.testing.assert_allclose(outputs["p"], a * 0.5 + b)
    np.testing.assert_allclose(outputs["q"], a * 2 + b + 3)
    np.testing.assert_array_equal(outputs["r"], np.maximum(a, b))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, m: 1 - x + 2 * x - 3 / (x * x + 1) + 2**x + x**2 + (+x) + abs(-x),
        lambda x, m: np.float32(2) * x + np.float64(1) - np.int64(3) / (x + 9) + x * np.array(2),
        lambda x, m: m.where((np.float32(1) < x) | (x <= -2) & ~(x == -3), x, 0.5),
        lambda x, m: m.where((x != 1) ^ (x >= 0), 1, 2) + x,
        lambda x, m: x % 1.5 + x // -2 + 7 % (x + 6) + m.fmod(x, 2),
        lambda x, m: m.floor(x) + m.ceil(x) + m.round(x) + m.minimum(x, 1) + m.maximum(2, x),
        lambda x, m: m.exp(x) * m.sqrt(2) + m.log(x + 6) + m.sin(x * m.pi) + m.cos(x) + m.tanh(x),
        lambda x, m: m.where(m.isnan(m.sqrt(x)), -1, x),
    ],
)
def test_arithmetic_means_what_it_does_in_numpy(function):
    tenon.pointwise("my", "Op")(lambda x: function(x, tm))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(run(), function(X.astype(float), np), rtol=2e-6, atol=4e-6)


def test_integers_and_casts():
    def function(x):
        return (x // 3 + x % -4 + (x << 2) + (64 >> (x & 3))) ^ (5 | x)

    tenon.pointwise("my", "Op")(function)
    x = np.arange(-9, 9, dtype=np.int32)
    np.testing.assert_array_equal(run(x=x, element="int32"), function(x))
    tenon.pointwise("my", "Truncate")(lambda x: tm.cast(tm.cast(x, np.int8), x.dtype))
    np.testing.assert_array_equal(run("my.Truncate(x)"), np.trunc(X))


@pytest.mark.parametrize("divisor", [3, -3, 127, -128])
def test_floored_division_holds_at_the_ends_of_a_type(divisor):
    tenon.pointwise("my", "Op")(lambda x: x // divisor)
    x = np.arange(-128, 128, dtype=np.int8)
    np.testing.assert_array_equal(run(x=x, element="int8"), x // divisor)


def test_floored_division_by_infinity():
    tenon.pointwise("my", "Op")(lambda x: x // tm.inf)
    np.testing.assert_array_equal(run(), np.where(X < 0, -1, 0))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x > 0 else 0, "use tenon.math.where"),
        (lambda x: max(x, 0), "tenon.math.maximum"),
        (lambda x: (x > 0) and (x < 1), "cannot decide"),
        (lambda x: math.exp(x), "functions of tenon.math"),
        (lambda x: np.exp(x), "functions of tenon.math"),
        (lambda x: np.where(x > 0, x, 0), "functions of tenon.math"),
        (lambda x: x + np.ones(3), "pass an array as an input"),
        (lambda x: x + tm.cast(x, "int32"), "cast one of them"),
        (lambda x: None, "must return one traced value"),
        (lambda x, y: x + y, "takes 2 inputs, but has 1"),
        (lambda x, *, alpha: x * alpha, "'alpha' is missing"),
    ],
)
def test_mistakes_name_the_node(function, words):
    tenon.pointwise("my", "Op")(function)
    with pytest.raises(tenon.Error, match=f"'last'.*{words}"):
        run()


def test_wrong_attributes():
    tenon.pointwise("my", "Op")(lambda x, alpha=1.0: x * alpha)
    with pytest.raises(tenon.InvalidError, match="no attribute 'alhpa'"):
        run("my.Op<alhpa = 2.0>(x)")
    with pytest.raises(tenon.InvalidError, match="'alpha' must be a number"):
        run('my.Op<alpha = "2">(x)')


def test_an_exception_is_the_cause_and_an_interrupt_stays_one():
    tenon.pointwise("my", "Op")(lambda x: x * (1 / 0))
    with pytest.raises(tenon.Error, match=r"'last'.*ZeroDivisionError.*test_python_op") as caught:
        run()
    assert isinstance(caught.value.__cause__, ZeroDivisionError)

    @tenon.pointwise("my", "Op", replace=True)
    def interrupted(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run()


def test_a_traced_value_that_outlives_its_call():
    kept = []
    tenon.pointwise("my", "Op")(lambda x: kept.append(x) or x + kept[0])
    run()
    with pytest.raises(tenon.InvalidError, match="outside the call"):
        kept[0] + 1
    with pytest.raises(tenon.InvalidError, match="outside the call"):
        run()


def test_clashes_versions_and_cells_that_run_again():
    for factor in (2, 3):
        cell = f"@tenon.pointwise('my', 'Op')\ndef scale(x):\n    return x * {factor}"
        exec(cell, {"tenon": tenon, "__name__": "notebook"})
        np.testing.assert_array_equal(run(), X * factor)
    with pytest.raises(tenon.InvalidError, match=r"by notebook\.scale.*replace=True"):
        tenon.pointwise("my", "Op")(lambda x: x)

    newer = tenon.pointwise("my", "Op", version=3)(lambda x: -x)
    np.testing.assert_array_equal(run(version=2), X * 3)
    np.testing.assert_array_equal(run(version=4), -X)
    newer.unregister()
    np.testing.assert_array_equal(run(version=4), X * 3)


def test_replacing_a_built_in_is_explicit():
    with pytest.raises(tenon.InvalidError, match="replace=True"):
        tenon.pointwise("", "Relu")(lambda x: -x)
    np.testing.assert_array_equal(run("Relu(x)"), np.maximum(X, 0))
    tenon.pointwise("", "Relu", replace=True)(lambda x: -x)
    np.testing.assert_array_equal(run("Relu(x)"), -X)


def test_operators_call_each_other_and_threads_load_at_once():
    hard_swish = define_hard_swish()
    tenon.pointwise("my", "Op")(lambda x: hard_swish(x) + 1)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: run(), range(16)))
    for result in results:
        np.testing.assert_allclose(result, run("HardSwish(x)") + 1, atol=1e-6)


def test_exit_while_threads_are_loading(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(model("(float[n] x) => (float[n] y) { y = my.Op(x) }"))
    script = f"""
import threading, time, tenon
tenon.pointwise("my", "Op")(lambda x: time.sleep(0.0001) or x + 1)
engine = tenon.load({str(path)!r})
def load():
    while True:
        tenon.load({str(path)!r})
for _ in range(4):
    threading.Thread(target=load, daemon=True).start()
time.sleep(0.05)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_trace_may_be_of_any_length_on_the_cpu():
    steps = 100_000

    @tenon.pointwise("my", "Op")
    def count(x):
        for _ in range(steps):
            x = x + 1
        return x

    x = np.arange(3, dtype=np.float32)
    if devices.on_gpu():
        with pytest.raises(tenon.UnsupportedError, match="a GPU's kernel takes 10000"):
            run(x=x)
    else:
        np.testing.assert_array_equal(run(x=x), x + steps)
    np.testing.assert_array_equal(tenon.kernels.activation(count, x), x + steps)


def test_arithmetic_on_plain_numbers_is_shared_and_bounded():
    def with_squarings(count):
        def function(x):
            factor = tm.abs(-1.0)
            for _ in range(count):
                factor = factor * factor
            return x * factor

        return function

    np.testing.assert_array_equal(tenon.kernels.activation(with_squarings(900), X), X)
    with pytest.raises(tenon.InvalidError, match="compute them with ordinary numbers"):
        tenon.kernels.activation(with_squarings(100_000), X)
