"""Operators that are lowered to many primitives, on shapes that ONNX's own cases leave out."""

import numpy as np
import pytest

import tenon
from model_text import load_text
from op_cases import Case, assert_same, each_case, f32, i64, integers, noise, rng


def case(body, inputs, weights=None, opset=20, **options):
    options.setdefault("by_runtime", True)
    name = f"{body} {[array.shape for array in inputs.values()]}"
    return Case(name, opset, body, inputs, weights or {}, **options)


IMAGE = {"x": noise(2, 4, 7, 6)}
BOXES = f32([[0, 0, 5, 6], [-3, 1.5, 2.2, 9], [4, 4, 4.1, 4.2], [1, 2, 14, 11], [3, 3, 3, 3]] * 2)
REGIONS = IMAGE | {"r": BOXES, "i": i64([0, 1, 1, 0, 1] * 2)}
SAMPLING = [
    *(
        case(
            f'y = GridSample<mode="{mode}", padding_mode="{padding}",'
            f" align_corners={aligned}>(x, g)",
            IMAGE | {"g": noise(2, 3, 5, 2) * 1.5},
            by_runtime=False,
        )
        for mode in ("linear", "nearest", "cubic")
        for padding in ("zeros", "border", "reflection")
        for aligned in (0, 1)
        # Beyond the border, runtimes disagree on whether a cubic's centre or its taps are clamped.
        if (mode, padding) != ("cubic", "border")
    ),
    case("y = AffineGrid(t, s)", {"t": noise(2, 2, 3), "s": i64([2, 1, 3, 4])}, fixed=("s",)),
    case("y = RoiAlign<output_height=2, output_width=3>(x, r, i)", REGIONS),
    case(
        "y = RoiAlign<output_height=3, sampling_ratio=2, spatial_scale=0.5>(x, r, i)",
        REGIONS,
        opset=15,
    ),
    case("y = RoiAlign<sampling_ratio=2>(x, r, i)", IMAGE | {"r": noise(0, 4), "i": i64([])}),
    case(
        "y = MaxRoiPool<pooled_shape=[2, 3], spatial_scale=0.8>(x, r)",
        IMAGE | {"r": np.c_[f32([0, 1] * 5), BOXES]},
    ),
    *(
        case(
            f"y = DeformConv<group={groups}, offset_group=2, pads=[1,0,1,0],"
            " strides=[2,1]>(x, w, o, b, m)",
            IMAGE | {"o": noise(2, 24, 4, 5), "m": noise(2, 12, 4, 5)},
            {"w": noise(6, 4 // groups, 3, 2), "b": noise(6)},
            by_runtime=False,
        )
        for groups in (1, 2)
    ),
    *(
        case(
            f"y, i = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,0,1,1], dilations=[1,2],"
            f" ceil_mode=1, storage_order={order}>(x)",
            IMAGE,
            outputs=("y", "i"),
        )
        for order in (0, 1)
    ),
    case(
        "p, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x); s = Shape(x);"
        "y = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(p, i, s)",
        IMAGE,
    ),
    case("y = LpPool<kernel_shape=[3,2], strides=[3,3], p=3, ceil_mode=1>(x)", IMAGE),
    case(
        "y = Col2Im<strides=[2,1], pads=[1,0,0,1]>(x, image, block)",
        {"x": noise(2, 12, 12)},
        {"image": i64([5, 5]), "block": i64([2, 3])},
    ),
]

CUBE = {"x": noise(3, 5, 4)}
ALL_FOUR = {"outputs": ("y", "i", "v", "n")}
SEQUENTIAL = [
    case("y = CumSum(x, a)", {"x": noise(2, 300)}, {"a": i64(1)}),
    case(
        "y = CumSum<exclusive=1, reverse=1>(x, a)",
        {"x": integers(np.int32, 3, 5, 2) // 9, "a": i64(-2)},
    ),
    case("y = CumSum(x, a)", {"x": noise(2, 0)}, {"a": i64(1)}),
    case("y, i, v, n = Unique<sorted=0>(x)", {"x": rng.integers(9, size=(4, 10))}, **ALL_FOUR),
    case(
        "y, i, v, n = Unique<axis=0>(x)",
        {"x": rng.integers(2, size=(6, 10)).repeat(2, 0)},
        **ALL_FOUR,
    ),
    case("y = Det(x)", {"x": noise(2, 11, 11)}),
    case("y = Det(x)", {"x": f32([[0, 1, 2], [0, 3, 4], [0, 5, 7]])}),
    case("y = DFT<onesided=1>(x, n)", {"x": noise(2, 9, 1), "n": i64(12)}),
    case("y = DFT<inverse=1>(x, n, a)", {"x": noise(7, 3, 2), "n": i64(5), "a": i64(0)}),
    case("y = STFT(x, hop, w)", {"x": noise(2, 50, 1)}, {"hop": i64(7), "w": noise(12)}),
    *(
        case(
            f"s = Shape(z); i = Expand(n, s); y = {call}",
            CUBE | {"z": noise(3, 2, 4), "n": i64([[[4], [-4]]])},
        )
        for call in ("GatherElements<axis=1>(x, i)", "ScatterElements<axis=1>(x, i, z)")
    ),
    case("y = ReverseSequence(x, n)", CUBE | {"n": i64([3, 1, 2, 1, 3])}),
]


def computed(body, inputs, **lists):
    """The lists arrive in the run, but have a fixed length."""
    arrays = {
        name: f32(values) if name in ("scales", "roi") else i64(values)
        for name, values in lists.items()
    }
    return case(body, inputs | arrays, fixed=tuple(lists))


COMPUTED = [
    computed("y = ReduceMean<keepdims=0>(x, axes)", {"x": noise(2, 3, 2, 4, 3)}, axes=[-1, 1]),
    computed("y = Unsqueeze(x, axes)", CUBE, axes=[-1, 1]),
    computed("y = Squeeze(x, axes)", {"x": noise(1, 3, 1, 1)}, axes=[2, 0]),
    computed(
        "y = Slice(x, a, b, axes, by)", CUBE, a=[-1, 1], b=[-(2**63), 99], axes=[1, -1], by=[-2, 2]
    ),
    computed('y = Pad<mode="edge">(x, pads, , axes)', CUBE, pads=[1, 0, 2, 3], axes=[-1, 0]),
]
# ONNX export refuses these.
RESIZED = [
    computed('y = Resize<mode="linear">(x, , scales)', IMAGE, scales=[1, 1, 0.6, 2.5]),
    computed(
        'y = Resize<axes=[2,3], keep_aspect_ratio_policy="not_larger">(x, , , to)',
        IMAGE,
        to=[14, 20],
    ),
]


@pytest.mark.every_device
@each_case(SAMPLING + SEQUENTIAL + COMPUTED + RESIZED)
def test_operator(case, dynamic):
    case.check(dynamic)


@pytest.mark.every_device
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-15)])
@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Atan", np.arctan),
        ("Asin", np.arcsin),
        ("Acos", np.arccos),
        ("Log1p", np.log1p),
        ("Expm1", np.expm1),
    ],
)
def test_relative_accuracy(operator, function, dtype, error):
    sizes = np.r_[0, np.geomspace(1e-30, 1, 300), np.linspace(0, 1, 300), 2, 50, np.inf, np.nan]
    x = np.r_[sizes, -sizes].astype(dtype)
    actual = Case(operator, 29, f"y = {operator}(x)", {"x": x}).load().run(x)["y"]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(actual, function(x.astype(np.float64)), rtol=error)


@pytest.mark.parametrize(
    ("name", "size"),
    [("q4_0", 18), ("q4_1", 20), ("q5_0", 22), ("q5_1", 24), ("q8_0", 34), ("iq4_nl", 18)],
)
def test_packed_weights(name, size):
    blocks = integers(np.uint8, 6, size)
    blocks[:, :4] = noise(6, 2).astype(np.float16).view(np.uint8)
    body = f'y = DequantizePacked<format="gguf:{name}", shape=[3, 64]>(x)'
    Case(name, 29, body, {"x": blocks.ravel()}).check()


@pytest.mark.parametrize("channels", [1, 8])
def test_a_sample_outside_the_image_is_zero_even_next_to_infinity(channels):
    inputs = {
        "x": np.full((1, channels, 2, 2), np.inf, np.float32),
        "g": f32([[[[3, 0], [0, -3]]]]),
    }
    assert not case("y = GridSample(x, g)", inputs).load().run(inputs)["y"].any()


def test_a_region_of_an_image_that_is_not_there_is_refused():
    with pytest.raises(tenon.InvalidError, match=r"\(RoiAlign\).*2 is out of range"):
        case("y = RoiAlign(x, r, i)", REGIONS).load().run(REGIONS | {"i": REGIONS["i"] + 1})


def test_computed_scales_run_on_the_kernel():
    resize = RESIZED[0]
    kernels = [step.kernel for step in resize.load().profile(resize.inputs, runs=1)]
    assert any(kernel.startswith("resize") for kernel in kernels)


def test_a_computed_axis_out_of_range_is_refused():
    reduce = COMPUTED[0]
    with pytest.raises(tenon.InvalidError, match=r"\(ReduceMean\).*5 is out of range"):
        reduce.load().run(reduce.inputs | {"axes": i64([0, 5])})


def test_squeeze_without_axes_keeps_free_ones():
    engine = load_text("(float[n, 1, 3] x) => (y) { y = Squeeze(x) }")
    assert engine.run(noise(2, 1, 3))["y"].shape == (2, 3)
    with pytest.raises(tenon.UnsupportedError, match=r"keeps axis 0 of \[n, 1, 3\].*here it is 1"):
        engine.run(noise(1, 1, 3))


@pytest.mark.every_device
def test_long_formulas_get_names():
    """Each reshape gives a size that cannot be proved equal to the last."""
    layers = " ".join(
        f"f{i} = Flatten<axis=0>(v{i})  n{i} = Shape<end=1>(b)  s{i} = Concat<axis=0>(n{i}, rest)"
        f" r{i} = Reshape(f{i}, s{i})  v{i + 1} = Add(r{i}, v{i})"
        for i in range(12)
    )
    engine = load_text(
        f"(float[p, q] v0, float[r] b) => (v12) <int64[1] rest = {{-1}}> {{ {layers} }}"
    )
    x = noise(3, 4)
    assert_same(engine.run({"v0": x, "b": noise(3)})["v12"], x * 2**12)


def draw(call, x):
    engine = Case("random", 18, f"y = {call}(x)", {"x": x}).load(dynamic=True)
    return [engine.run(x)["y"] for _ in range(2)]


@pytest.mark.every_device
def test_random_numbers_have_their_distributions():
    x = np.full(40_000, 0.3, np.float32)
    uniform, again = draw("RandomUniformLike<low=1.0, high=3.0, seed=1.0>", x)
    np.testing.assert_array_equal(uniform, again)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [1, 1.5, 2, 3], atol=0.02)
    assert abs(np.corrcoef(uniform[1:], uniform[:-1])[0, 1]) < 0.02
    normal = draw("RandomNormalLike<mean=1.0, scale=2.0, seed=2.0>", x)[0]
    np.testing.assert_allclose(np.quantile(normal, [0.0228, 0.5, 0.8413]), [-3, 1, 3], atol=0.1)
    assert draw("Bernoulli<seed=3.0>", x)[0].mean() == pytest.approx(0.3, abs=0.01)
    classes = draw("Multinomial<sample_size=40000, seed=4.0>", np.log(f32([[1, 3, 6]])))[0]
    np.testing.assert_allclose(np.bincount(classes[0]) / 40_000, [0.1, 0.3, 0.6], atol=0.01)


@pytest.mark.every_device
def test_without_a_seed_each_run_draws_anew():
    first, second = draw("RandomNormalLike", noise(100))
    assert not np.array_equal(first, second)
