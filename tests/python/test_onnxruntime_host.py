"""Operators inside the real ONNX Runtime, against Tenon."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime as ort
import pytest

from plugin_models import EXAMPLE_OPS, TEST_OPS, bridge, load, serialize

INTERP = "com.example.Interp<resizeType=2, heightScale=1.5, widthScale=2.0, halfPixelCenters=1>"
SHAPES = [(1, 3, 4, 4), (2, 7, 5, 9), (2, 70, 33, 40), (0, 3, 4, 4), (1, 3, 4, 4)]


def session(graph, version=1):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.log_severity_level = 4
    for plugin in (EXAMPLE_OPS, TEST_OPS):
        options.register_custom_ops_library(str(bridge(plugin, "onnxruntime")))
    return ort.InferenceSession(serialize(graph, version), options)


def normal(shape, dtype=np.float32):
    return np.asarray(3 * np.random.default_rng(0).standard_normal(shape), dtype)


def assert_as_in_tenon(graph, feeds, tolerance=0):
    theirs, ours = session(graph), load(graph)
    for feed in feeds:
        for actual, expected in zip(theirs.run(None, feed), ours.run(feed).values(), strict=True):
            np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


@pytest.mark.parametrize(
    ("kind", "dtype", "tolerance"),
    [("float", np.float32, 1e-6), ("float16", np.float16, 2e-3), ("double", np.float64, 1e-14)],
)
def test_hard_swish(kind, dtype, tolerance):
    graph = f"({kind}[n, c, h, w] x) => ({kind}[n, c, h, w] y) {{ y = com.example.HardSwish(x) }}"
    assert_as_in_tenon(graph, [{"x": normal(shape, dtype)} for shape in SHAPES], tolerance)


@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("float16", np.float16)])
@pytest.mark.parametrize(
    "node", [INTERP, "com.example.Interp<resizeType=1, outputHeight=7, outputWidth=10>"]
)
def test_interp(node, kind, dtype):
    graph = f"({kind}[n, c, h, w] x) => ({kind}[n, c, i, j] y) {{ t = {node}(x) y = Identity(t) }}"
    assert_as_in_tenon(graph, [{"x": normal(shape, dtype)} for shape in SHAPES])


@pytest.mark.parametrize(
    ("outputs", "tail"),
    [
        ("float[k, 5] y, int64[k, 2] z", "boxes, labels = {} y = Neg(boxes) z = Neg(labels)"),
        ("float[k, 5] y", "y = {}"),
    ],
)
def test_yolo_box(outputs, tail):
    node = "com.example.YoloBox<stride=8.0, threshold=0.5>(x, anchors)"
    graph = f"""(float[n, 27, h, w] x) => ({outputs}) <float[3, 2] anchors = {{1, 2, 3, 4, 5, 6}}>
        {{ {tail.format(node)} }}"""
    heads = [normal((1, 27, 4, 4)), normal((2, 27, 40, 30)), np.full((1, 27, 2, 2), -9, np.float32)]
    assert [len(session(graph).run(None, {"x": x})[0]) > 0 for x in heads] == [True, True, False]
    assert_as_in_tenon(graph, [{"x": x} for x in heads])


@pytest.mark.parametrize(
    ("given", "expected"), [("2, 3, 4, 6", [2, 3, 6, 12]), ("n, 3, 4, w", ["n", 3, 6, None])]
)
def test_shapes_are_inferred(given, expected):
    graph = f"""(float[{given}] x) => (float[?, ?, ?, ?] y)
        {{ t = {INTERP}(x) y = com.example.HardSwish(t) }}"""
    shape = session(graph).get_outputs()[0].shape
    assert [None if str(dim).startswith("tenon_") else dim for dim in shape] == expected


@pytest.mark.parametrize(("a", "b"), [((3, 1, 5), (4, 1)), ((), (2, 3)), ((2, 3), ()), ((), ())])
def test_pointwise_inputs_broadcast(a, b):
    def typed(shape):
        return f"float{list(shape) or ''}"

    graph = f"""({typed(a)} a, {typed(b)} b) => ({typed(np.broadcast_shapes(a, b))} y)
        {{ t = test.Blend<gain=0.5>(a, b) y = Neg(t) }}"""
    assert_as_in_tenon(graph, [{"a": normal(a), "b": np.asarray(-normal(b))}])


@pytest.mark.parametrize("node", ["com.example.HardSwish", "test.Shift"])
def test_an_input_of_unknown_rank(node):
    graph = f"""(float[n] x, int64[r] shape) => (float[m] y, int64[r] sizes)
        <int64[1] flat = {{-1}}>
        {{ a = Reshape(x, shape) b = {node}(a) sizes = Shape(b) y = Reshape(b, flat) }}"""
    theirs = session(graph)
    x = np.arange(4, 10, dtype=np.float32)
    for shape in ([6], [2, 3], [1, 6, 1]):
        y, sizes = theirs.run(None, {"x": x, "shape": np.array(shape)})
        assert list(sizes) == shape
        np.testing.assert_array_equal(y, x + (node == "test.Shift"))


def test_the_last_inputs_may_have_empty_names():
    graph = '(float[3] x) => (float[?] y) { t = test.Shift(x, "", "") y = Neg(t) }'
    assert_as_in_tenon(graph, [{"x": normal(3)}])


def test_a_weight_and_outputs_of_two_shapes():
    graph = """(float[n, 3] x) => (float[n, 3] y, float[n] sums) <float[3] weights = {1, 2, 3}>
        { y, sums = test.Weigh(x, weights) }"""
    assert_as_in_tenon(graph, [{"x": normal((rows, 3))} for rows in (1, 50_000)])


def test_every_kind_of_attribute_arrives_and_a_shape_is_configured_once():
    theirs = session("""(float[1, c, 2] x) => (int64[4] y) {
        t = test.Probe<table=int64[2] {5, 6}, list=[0, 6], floats=[0.5]>(x, x, x)
        y = Identity(t) }""")
    first, second, third = (theirs.run(None, {"x": normal((1, c, 2))})[0] for c in (3, 4, 3))
    assert list(first[2:]) == [1, 1]
    assert list(second - first) == list(third - first) == [0, 1, 0, 0]


def test_versions_and_renames():
    def run(node, version):
        graph = f"(float[1] x) => (float[1] y) {{ y = {node}(x) }}"
        return session(graph, version).run(None, {"x": np.ones(1, np.float32)})[0][0]

    assert [run("test.Versioned", 3), run("test.Versioned", 4), run("test.Seven", 1)] == [4, 4, 7]
    with pytest.raises(Exception, match="Versioned"):
        run("test.Versioned", 2)


@pytest.mark.parametrize("tail", ["y = {}", "t = {} y = Neg(t)"])
@pytest.mark.parametrize(
    ("node", "message"),
    [
        *(
            (f'test.Shift<fault="throws in {stage}">(x)', "test::Shift: planted")
            for stage in ("validate", "init", "configure", "run")
        ),
        ("test.Shift<amount=1>(x)", "'amount' must be a float, but is an integer"),
        ("com.example.Interp(x)", "'resizeType' is missing"),
        ("com.example.HardSwish(x, x)", "it takes 1 input, but has 2"),
        ('test.Shift(x, "", x)', "only its last inputs can be left out"),
        ("test.Ones<count=1000000>(x)", "but promised"),
    ],
)
def test_failures_say_why(node, message, tail):
    graph = f"(float[n] x) => (float[m] y) {{ {tail.format(node)} }}"
    with pytest.raises(Exception, match=message):
        session(graph).run(None, {"x": normal(100_000)})


def test_threads_share_a_session():
    graph = f"(float[n, c, h, w] x) => (float[n, c, i, j] y) {{ y = {INTERP}(x) }}"
    theirs, ours = session(graph), load(graph)
    feeds = [{"x": normal((1, 8, side % 20 + 1, 30))} for side in range(60)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda feed: theirs.run(None, feed)[0], feeds)
    for feed, actual in zip(feeds, results, strict=True):
        np.testing.assert_array_equal(actual, ours.run(feed)["y"])
