"""Plugins in an engine: the three levels, registration, errors and the examples."""

import runpy

import numpy as np
import pytest
from onnx import parser
from onnx.reference import ReferenceEvaluator

import devices
import tenon
from plugin_models import EXAMPLE_OPS, ROOT, TEST_OPS, load, needs_plugins, serialize
from tenon.cli import main

pytestmark = [pytest.mark.every_device, needs_plugins]

EXAMPLES = ROOT / "examples/plugins"


def random(*shape, dtype=np.float32):
    return np.random.default_rng(0).normal(0, 3, shape).astype(dtype)


def unary(node, kind="float"):
    return f"({kind}[n] x) => ({kind}[m] y) {{ [mine] y = {node}(x) }}"


def kernels(engine, inputs):
    return [step.kernel for step in engine.profile(inputs, runs=1)]


def interp(x, attributes):
    node = f"com.example.Interp<{attributes}>(x)"
    return load(f"(float[n, c, h, w] x) => (float[n, c, p, q] y) {{ y = {node} }}").run(x)["y"]


def between_convolutions(node):
    return f"""(float[1, 16, h, w] x) => (float[1, 16, p, q] y)
        <int64[4] size = {{16, 16, 3, 3}}, float[4] scales = {{1, 1, 2, 2}}> {{
            weights = ConstantOfShape<value = float[1] {{0.02}}>(size)
            a = Conv(x, weights)  [middle] b = {node}  y = Conv(b, weights) }}"""


def test_the_examples_are_short():
    assert len((EXAMPLES / "hard_swish.cpp").read_text().splitlines()) <= 5
    assert len((EXAMPLES / "interp.cpp").read_text().splitlines()) <= 40


def test_pointwise_fuses_like_the_built_in():
    x = random(1, 16, 9, 9)
    own = load(between_convolutions("com.example.HardSwish(a)"))
    built_in = load(between_convolutions("HardSwish(a)"))
    assert kernels(own, x) == kernels(built_in, x)
    np.testing.assert_allclose(own.run(x)["y"], built_in.run(x)["y"], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("float", np.float32), ("float16", np.float16), ("double", np.float64), ("int32", np.int32)],
)
def test_pointwise_broadcasts_and_takes_attributes_in_any_type(kind, dtype):
    engine = load(
        f"({kind}[n, 1] a, {kind}[5] b) => ({kind}[n, 5] y) {{ y = test.Blend<gain = 3.0>(a, b) }}"
    )
    a, b = random(4, 1, dtype=dtype), random(5, dtype=dtype)
    np.testing.assert_array_equal(engine.run({"a": a, "b": b})["y"], np.where(a > b, a * 3, b + 1))


def test_a_traced_value_cannot_outlive_its_call():
    with pytest.raises(tenon.InvalidError, match="outside the call that it belongs to"):
        load("(float[n] x) => (float[n] y) { a = test.Stale(x) y = test.Stale(a) }")


@pytest.mark.parametrize(("version", "added"), [(1, 1), (2, 1), (3, 3), (9, 3)])
def test_the_newest_version_that_the_model_allows_is_used(version, added):
    assert load(unary("test.Versioned"), version).run(np.zeros(1, np.float32))["y"] == added


def test_a_definition_newer_than_the_model_is_named():
    with pytest.raises(tenon.UnsupportedError, match=r"test::Late from .* needs version 2"):
        load(unary("test.Late"))


def test_plugins_belong_to_the_engine_that_names_them():
    x = np.ones(1, np.float32)
    assert load(unary("Softsign")).run(x)["y"] == 7
    assert tenon.load(serialize(unary("Softsign"))).run(x)["y"] == 0.5
    with pytest.raises(tenon.UnsupportedError, match=r"test::Shift.*Pass a plugin"):
        tenon.load(serialize(unary("test.Shift")))


def test_two_plugins_clash_but_one_named_twice_does_not(tmp_path):
    copy = tmp_path / "copy.so"
    copy.write_bytes(EXAMPLE_OPS.read_bytes())
    tenon.load(serialize(unary("Relu")), plugins=[EXAMPLE_OPS, str(EXAMPLE_OPS)])
    with pytest.raises(tenon.InvalidError, match=r"defined twice: by .*example_ops.* by .*copy"):
        tenon.load(serialize(unary("Relu")), plugins=[EXAMPLE_OPS, copy])


def test_a_rebuilt_plugin_is_opened_anew(tmp_path):
    path = tmp_path / "ops.so"
    model = serialize(unary("com.example.HardSwish"))

    def build(library):
        path.unlink(missing_ok=True)
        path.write_bytes(library.read_bytes())

    build(TEST_OPS)
    with pytest.raises(tenon.UnsupportedError, match="HardSwish"):
        tenon.load(model, plugins=[path])
    build(EXAMPLE_OPS)
    engine = tenon.load(model, plugins=[path, path])
    build(TEST_OPS)
    with pytest.raises(tenon.UnsupportedError, match="HardSwish"):
        tenon.load(model, plugins=[path])
    np.testing.assert_allclose(engine.run(np.array([-4, 1, 4], np.float32))["y"], [0, 2 / 3, 4])


def test_a_plugin_that_is_cut_short(tmp_path):
    path = tmp_path / "ops.so"
    path.write_bytes(EXAMPLE_OPS.read_bytes()[:8192])
    with pytest.raises(tenon.InvalidError, match=r"ops\.so': it is cut short"):
        tenon.load(serialize(unary("Relu")), plugins=[path])


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        (["absent.so"], "'absent.so': it cannot be opened"),
        (["libm.so.6"], "cannot be opened"),  # The loader's folders are not searched.
        ([__file__], "cannot be opened"),
        ([np._core._multiarray_umath.__file__], "not a plugin"),
        ([""], "is empty"),
        ([3], "path must be a str or a Path, not int"),
        ("one.so", "must be a list"),
    ],
)
def test_bad_plugins(plugins, message):
    with pytest.raises(tenon.InvalidError, match=message):
        tenon.load(serialize(unary("Relu")), plugins=plugins)


@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("float16", np.float16)])
@pytest.mark.parametrize("size", [0, 1, 100_003])
def test_several_inputs_and_outputs_on_threads(kind, dtype, size):
    engine = load(
        f"({kind}[n] a, {kind}[m] b) => ({kind}[n] s, {kind}[n] d) "
        "{ s, d = test.Butterfly(a, b) }",
        threads=3,
    )
    a, b = random(2, size, dtype=dtype)
    outputs = engine.run({"a": a, "b": b})
    np.testing.assert_array_equal(outputs["s"], a + b)
    np.testing.assert_array_equal(outputs["d"], a - b)
    with pytest.raises(tenon.InvalidError, match=r"Butterfly.*the lengths differ"):
        engine.run({"a": np.ones(3, dtype), "b": np.ones(2, dtype)})


def test_rows_with_weights_from_a_strided_input():
    engine = load("""(float[3, n] x) => (float[n, 3] y, float[n] sums) <float[3] w = {1, 2, 3}>
        { t = Transpose(x)  y, sums = test.Weigh(t, w) }""")
    x = random(3, 50)
    outputs = engine.run(x)
    np.testing.assert_allclose(outputs["y"], x.T * [1, 2, 3], rtol=1e-6)
    np.testing.assert_allclose(outputs["sums"], x.sum(0), atol=1e-5)


def test_constant_inputs_are_folded_on_the_cpu():
    engine = load("""(float[2] x) => (float[2] y) <float[2] c = {1, 2}>
        { d = test.Shift<amount = 2.0>(c)  e = test.Ones<count = 2>(c)  y = Sum(x, d, e) }""")
    assert ("custom" in engine.primitive_counts()) == devices.on_gpu()
    assert engine.run(np.zeros(2, np.float32))["y"].tolist() == [4, 5]


def test_in_place_spares_a_value_that_is_read_again():
    engine = load("""(float[n] x) => (float[n] y)
        { a = test.Shift(x)  b = test.Shift(a)  c = test.Shift(b)  y = Mul(a, c) }""")
    x = random(50_000)
    np.testing.assert_allclose(engine.run(x)["y"], (x + 1) * (x + 3), atol=1e-4)


def test_a_kernel_runs_inside_a_branch():
    engine = load("""(float[n] x, bool c) => (float[n] y) { y = If(c) <
        then_branch = t () => (p) { p = test.Shift(x) },
        else_branch = e () => (q) { q = test.Ones<count = 1>(x) }> }""")
    x = np.float32([1, 2])
    assert engine.run({"x": x, "c": np.array(True)})["y"].tolist() == [2, 3]
    assert engine.run({"x": x, "c": np.array(False)})["y"].tolist() == [1]


def test_init_is_once_and_configure_once_per_shape():
    engine = load("""(float[1, 3, n] x) => (int64[4] y) {
        y = test.Probe<table = int64[2] {4, 5}, list = [3, 5], floats = [0.5]>(x, , x) }""")
    facts = np.array([engine.run(random(1, 3, size))["y"] for size in (2, 2, 5, 2)])
    assert (facts[:, 0] == facts[0, 0]).all()
    assert (facts[:, 1] - facts[0, 1]).tolist() == [0, 0, 1, 1]
    assert facts[0, 2:].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        *(
            (f'test.Shift<fault = "throws in {stage}">', "planted")
            for stage in ("validate", "init", "configure", "run")
        ),
        ('test.Shift<fault = "throws a number">', "not a std::exception"),
        ('test.Shift<fault = "unsteady shape">', "its shape rule now gives"),
        ("test.Shift<amount = 1>", "'amount' must be a float, but is an integer"),
        ('test.Shift<names = ["a"]>', "'names' must be a number"),
        ("test.Ones<count = 99999>", "but promised"),
        ("test.Ones<count = -1>", "did not allocate output 0"),
        ("test.Blend", "takes 2 inputs, but has 1"),
        ("com.example.Interp<resizeType = 2>", "must have 4 dimensions"),
    ],
)
def test_errors_name_the_node(node, message):
    with pytest.raises(tenon.Error, match=f"^node 'mine' .*{message}"):
        load(unary(node), threads=2).run(random(50_000))


def test_a_declined_type_is_unsupported():
    with pytest.raises(tenon.UnsupportedError, match=r"node 'mine' .*only float32"):
        load(unary("test.Shift", "double"))


def test_channels_last_needs_no_copies_between_convolutions():
    x = random(1, 16, 9, 8)
    own = load(
        between_convolutions(
            "com.example.Interp<resizeType = 2, halfPixelCenters = 1, "
            "heightScale = 2.0, widthScale = 2.0>(a)"
        )
    )
    built_in = load(between_convolutions('Resize<mode = "linear">(a, , scales)'))
    assert own.primitive_counts()["transpose"] == built_in.primitive_counts()["transpose"]
    [step] = [step for step in own.profile(x, runs=1) if "middle" in step.nodes]
    assert step.kernel == "plugin Interp"
    np.testing.assert_allclose(own.run(x)["y"], built_in.run(x)["y"], atol=1e-5)


@pytest.mark.parametrize("size", [(12, 20), (3, 2), (1, 7)])
@pytest.mark.parametrize(
    ("attributes", "mode", "coordinates", "rounding"),
    [
        ("resizeType = 1", "nearest", "asymmetric", "floor"),
        ("resizeType = 1, halfPixelCenters = 1", "nearest", "asymmetric", "floor"),
        ("resizeType = 4, alignCorners = 1", "nearest", "align_corners", "round_prefer_floor"),
        ("resizeType = 4, halfPixelCenters = 1", "nearest", "half_pixel", "round_prefer_floor"),
        ("resizeType = 2", "linear", "asymmetric", "floor"),
        ("resizeType = 2, alignCorners = 1", "linear", "align_corners", "floor"),
        ("resizeType = 2, alignCorners = 1, halfPixelCenters = 1", "linear", "half_pixel", "floor"),
        ("resizeType = 2, halfPixelCenters = 1, ctm = 4", "linear", "asymmetric", "floor"),
    ],
)
def test_interp_agrees_with_onnx_resize(attributes, mode, coordinates, rounding, size):
    ports = "(float[n, c, h, w] x) => (float[n, c, p, q] y)"
    resize = parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 18]> model {ports}
        <int64[4] sizes = {{2, 3, {size[0]}, {size[1]}}}> {{ y = Resize<mode = "{mode}",
        coordinate_transformation_mode = "{coordinates}",
        nearest_mode = "{rounding}">(x, , , sizes) }}""")
    x = random(2, 3, 6, 5)
    [expected] = ReferenceEvaluator(resize).run(None, {"x": x})
    actual = interp(x, f"{attributes}, outputHeight = {size[0]}, outputWidth = {size[1]}")
    np.testing.assert_allclose(actual, expected, atol=1e-5)


# One strip of columns, several, and pixels too wide for any, which take the GPU's way.
@pytest.mark.parametrize(("channels", "width"), [(1, 5), (3, 400), (4, 5), (300, 9), (2100, 3)])
def test_interp_agrees_with_the_built_in_also_at_infinities(channels, width):
    x = random(2, channels, 3, width)
    x[1, -1, 1, 1] = x[1, 0, -1, -1] = np.inf
    size = (5, 2 * width - 1)
    given = f"resizeType = 2, alignCorners = 1, outputHeight = {size[0]}, outputWidth = {size[1]}"
    expected = tenon.kernels.resize(x, size, coordinates="align_corners")
    assert np.isinf(expected).sum() == 9 + 4
    np.testing.assert_allclose(interp(x, given), expected, atol=1e-5, equal_nan=False)


def test_interp_floors_whole_numbers_to_themselves():
    for old, new in [(14, 31), (6, 74), (26, 22), (49, 7), (2, 41)]:
        x = np.arange(old, dtype=np.float32).reshape(1, 1, 1, old)
        for ctm, half in [(4, 0), (5, 1)]:
            y = interp(x, f"resizeType = 1, ctm = {ctm}, outputHeight = 1, outputWidth = {new}")
            np.testing.assert_array_equal(y.ravel(), (2 * np.arange(new) + half) * old // (2 * new))


def test_interp_refuses_to_make_something_of_nothing():
    with pytest.raises(tenon.InvalidError, match="the input is empty"):
        interp(random(1, 2, 0, 3), "resizeType = 2, outputHeight = 2, outputWidth = 2")
    assert interp(random(1, 0, 2, 3), "resizeType = 2, outputHeight = 2, outputWidth = 2").size == 0


YOLO = """(float[n, 14, h, w] x) => (float[k, 5] doubled, int64[k, 2] labels)
    <float[2, 2] anchors = {1, 2, 3, 4}> {
        boxes, labels = com.example.YoloBox<stride = 8.0, threshold = 0.5>(x, anchors)
        doubled = Add(boxes, boxes) }"""


def test_yolo_sizes_its_outputs_and_survives_saving(tmp_path):
    reference = runpy.run_path(str(EXAMPLES / "checks.py"))["yolo_box"]
    path = tmp_path / "yolo.tenon"
    load(YOLO).save(path)
    for engine in (load(YOLO), tenon.load(path, plugins=[EXAMPLE_OPS])):
        for x in (random(2, 14, 5, 4), random(1, 14, 3, 3) - 99, random(1, 14, 7, 2)):
            boxes, labels = reference(x.astype(float), np.array([[1, 2], [3, 4]]), 8, 0.5)
            outputs = engine.run(x)
            np.testing.assert_allclose(outputs["doubled"], 2 * boxes, atol=1e-3)
            np.testing.assert_array_equal(outputs["labels"], labels)
        assert any("YoloBox" in step.operators for step in engine.profile(x, runs=1))
    with pytest.raises(
        tenon.UnsupportedError, match=r"needs plugin com.example::YoloBox version 1"
    ):
        tenon.load(path)


def test_a_saved_engine_restores_state_rather_than_starting_afresh(tmp_path):
    path = tmp_path / "shift.tenon"
    load(unary('test.Shift<amount = 5.0, fault = "state">')).save(path)
    assert tenon.load(path, plugins=[TEST_OPS]).run(np.ones(1, np.float32))["y"] == 1


def test_the_commands_take_plugins(tmp_path, capsys):
    path = tmp_path / "model.onnx"
    path.write_bytes(serialize(unary("test.Shift")))
    assert main(["inspect", str(path)]) == 1
    assert main(["inspect", str(path), "--graph", "--plugin", str(TEST_OPS)]) == 0
    assert "test::Shift version 1" in capsys.readouterr().out


@pytest.mark.gpu
def test_half_gives_a_kernel_the_types_that_it_declared():
    node = "com.example.Interp<resizeType = 2, heightScale = 2.0, widthScale = 2.0>(a)"
    model, x = serialize(between_convolutions(node)), random(1, 16, 9, 8)
    right = tenon.load(model, "cpu", plugins=[EXAMPLE_OPS]).run(x)["y"]
    actual = tenon.load(model, precision="half", plugins=[EXAMPLE_OPS]).run(x)["y"]
    np.testing.assert_allclose(actual, right, atol=2e-3 * np.abs(right).max())
