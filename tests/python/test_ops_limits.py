"""Models that stand for far more than their size, and processes that run for long."""

import mmap
import multiprocessing
import warnings
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import tenon
from model_text import load_text, run_apart, serialize
from op_cases import f32, i64, noise


def nested_functions(main, count, body):
    """Each function after F0 has this body, in which `previous` is the one before it."""
    header = '<domain: "local", opset_import: ["": 17, "local": 1]>'
    functions = [f"{header} F0 (x) => (y) {{ y = Identity(x) }}"] + [
        f"{header} F{i + 1} (x) => (y) {{ {body.replace('previous', f'local.F{i}')} }}"
        for i in range(count)
    ]
    return onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17, "local": 1]>'
        f"main (float[2] x) => (y) {{ {main} }}" + " ".join(functions)
    ).SerializeToString()


def test_functions_that_multiply_are_refused():
    model = nested_functions("y = local.F60(x)", 60, "t = previous(x)  y = previous(t)")
    with pytest.raises(tenon.UnsupportedError, match="over 1000000 nodes"):
        tenon.load(model)


def test_deep_functions_are_refused_in_whatever_order_they_are_met():
    main = "a = local.F70(x)  b = local.F140(a)  y = local.F200(b)"
    model = nested_functions(main, 200, "y = previous(x)")
    with pytest.raises(tenon.UnsupportedError, match="nest over 100 deep"):
        tenon.load(model)


def test_constants_that_take_too_long_are_refused():
    with pytest.raises(tenon.UnsupportedError, match="constants takes over"):
        load_text("""(float x) => (y) <int64[2] size = {2048, 2048}> {
            a = ConstantOfShape(size)  b = MatMul(a, a)  y = Add(b, x) }""")


def test_a_sum_of_very_many_inputs():
    engine = load_text("(float x) => (y) { y = Sum(" + ", ".join(["x"] * 50_000) + ") }")
    assert engine.run(f32(2))["y"] == 100_000


def test_a_long_constant_is_no_list_of_sizes():
    with pytest.raises(tenon.UnsupportedError, match="must be short"):
        load_text("""(float x) => (y) <int64[1] count = {2000000}> {
            sizes = ConstantOfShape<value = int64[1] {1}>(count)  y = Expand(x, sizes) }""")


def test_an_empty_constant_with_a_huge_axis_takes_no_time():
    engine = load_text("""(float x) => (y) <int64[2] size = {1000000000000000, 0}> {
        a = ConstantOfShape(size)  b = Transpose(a)  c = Softmax<axis=0>(b)
        d = ReduceSum<keepdims=0>(c)  y = Add(d, x) }""")
    assert engine.run(f32(3))["y"] == 3


def test_a_window_with_huge_padding_is_refused():
    most = 2**31 - 1
    engine = load_text(f"""(float[1, 1, 2, 2] x) => (y) <float[1, 1, 1, 1] k = {{1}}> {{
        y = Conv<pads=[{most}, {most}, 0, 0], strides=[{most}, {most}]>(x, k) }}""")
    with pytest.raises(tenon.Error, match=r"out of memory: .* with its windows"):
        engine.run(noise(1, 1, 2, 2))


def test_branches_that_nest_without_end_are_refused():
    def field(number, payload):
        return bytes([number << 3 | 2]) + varint(len(payload)) + payload

    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)
        )

    graph = field(2, b"g" * 10_000)
    for _ in range(5000):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    with pytest.raises(tenon.InvalidError, match="damaged"):
        tenon.load(serialize("(float x) => (x) {}") + field(7, graph))


def test_a_huge_constant_is_left_to_the_run():
    engine = load_text("""(float x) => (y) <int64[2] size = {1000000, 1000000}> {
        a = ConstantOfShape(size)  y = Add(a, x) }""")
    assert engine.outputs[0].shape == (10**6, 10**6)


def test_a_forked_child_runs_the_engine():
    engine = load_text("(float[n] x) => (y) { y = Exp(x) }", threads=2)
    x = noise(1_000_000)
    right = engine.run(x)["y"]
    with warnings.catch_warnings(action="ignore"):  # Python warns of a fork with threads.
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_array_equal(engine.run(x[1:])["y"], right[1:]),
            daemon=True,
        )
        child.start()
    child.join(60)
    assert child.exitcode == 0


def test_memory_is_given_back():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    engine = load_text("""(float x, int64[2] size) => (y) {
        a = Expand(x, size)  b = Softmax(a)  c = Softmax<axis=0>(b)
        y = ReduceMax<keepdims=0>(c) }""")
    inputs = {"x": f32(1), "size": i64([4096, 4096])}
    engine.run(inputs)
    held = resident_bytes()
    engine.release_memory()
    assert held - resident_bytes() > 60_000_000
    assert engine.run(inputs)["y"] == pytest.approx(1 / 4096)


def test_the_engine_works_after_memory_ran_out():
    engine = load_text("(float x, int64[2] size) => (y) { y = Expand(x, size) }")
    with pytest.raises(tenon.Error, match="memory"):
        engine.run({"x": f32(1), "size": i64([2**28, 2**28])})
    assert engine.run({"x": f32(1), "size": i64([1, 2])})["y"].tolist() == [[1, 1]]


WITH_LITTLE_MEMORY = """
import sys, numpy as np, tenon

engine = tenon.load(sys.stdin.buffer.read())
try:
    engine.run(np.array([30_000_000]))
except tenon.Error as error:
    print(error)
print(engine.run(np.array([3]))["y"])
"""


def test_the_memory_limit_can_be_set():
    model = serialize("(int64[1] size) => (y) { y = ConstantOfShape(size) }")
    error, result = run_apart(WITH_LITTLE_MEMORY, model, TENON_MEMORY_LIMIT="64M").splitlines()
    assert "out of memory" in error
    assert f"of the {64 * 2**20} that it may use" in error
    assert result == "[0. 0. 0.]"


def test_the_callers_denormals_are_left_alone():
    load_text("(float[n] x) => (y) { y = Exp(x) }").run(noise(100_000))
    assert np.float32(1e-38) / np.float32(100) > 0


# In a process of its own, whose memory no other test has left half used.
MANY_SHAPES = """
import sys, numpy as np, tenon
from pathlib import Path

def pages():
    return int(Path("/proc/self/statm").read_text().split()[1])

engine = tenon.load(sys.stdin.buffer.read(), threads=1)
for height in range(100, 0, -1):
    for width in range(100, 0, -1):
        engine.run(np.ones((1, 2, height, width), np.float32))
    if height == 90:
        early = pages()
print(pages() - early)
"""


def test_ten_thousand_shapes_leave_memory_level():
    model = serialize("""(float[1, 2, h, w] x) => (y) <float[2, 2, 1, 1] k = {1, 2, 3, 4}> {
        a = Conv(x, k)  b = Relu(a)  y = Softmax(b) }""")
    # Keeping even 500 bytes of each shape would take over 1000 pages.
    assert int(run_apart(MANY_SHAPES, model)) < 500
