"""Operators that move elements, shape arithmetic, selection and control flow."""

import itertools

import numpy as np
import pytest

from op_cases import Case, assert_same, each_case, f32, i64, noise, row

pytestmark = pytest.mark.every_device

BLOCK = {"x": noise(2, 3, 4, 6)}
END = 2**63 - 1
RESIZE_MODES = ["nearest", "linear", "cubic"]
COORDINATES = [
    "half_pixel",
    "pytorch_half_pixel",
    "half_pixel_symmetric",
    "align_corners",
    "asymmetric",
]

ADDRESSING = [
    Case("reshape_copies_and_infers", 13, "y = Reshape(x, s)", BLOCK, {"s": i64([0, -1, 2])}),
    Case(
        "reshape_to_an_input", 13, "y = Reshape(x, s)", BLOCK | {"s": i64([0, -1, 2])}, fixed=("s",)
    ),
    Case(
        "reshape_by_own_shape",
        15,
        "h = Shape<end=2>(x); s = Concat<axis=0>(h, rest); y = Reshape(x, s)",
        BLOCK,
        {"rest": i64([-1])},
    ),
    *(Case(f"flatten_{axis}", 13, f"y = Flatten<axis={axis}>(x)", BLOCK) for axis in [0, -1, 4]),
    Case("squeeze_attribute", 11, "y = Squeeze<axes=[-2, 0]>(x)", {"x": noise(1, 3, 1, 1)}),
    Case("squeeze_all", 13, "y = Squeeze(x)", {"x": noise(1, 3, 1, 2)}, fixed=("x",)),
    Case("unsqueeze_unsorted", 13, "y = Unsqueeze(x, a)", BLOCK, {"a": i64([-1, 2, 0])}),
    Case("transpose_reverses", 13, "y = Transpose(x)", BLOCK),
    Case("slice_attributes", 9, "y = Slice<starts=[1,-3], ends=[1000,-1], axes=[1,3]>(x)", BLOCK),
    Case("split_sizes", 11, "y, z = Split<axis=-1, split=[1,5]>(x)", BLOCK, outputs=("y", "z")),
    Case("split_uneven", 18, "y, z = Split<axis=1, num_outputs=2>(x)", BLOCK, outputs=("y", "z")),
    Case("concat_with_empty", 13, "y = Concat<axis=-1>(x, e, x)", BLOCK | {"e": noise(2, 3, 4, 0)}),
    Case("expand_both_ways", 13, "y = Expand(x, s)", {"x": noise(3, 1)}, {"s": i64([2, 1, 5])}),
    Case(
        "expand_to_another_shape",
        13,
        "s = Shape(x); y = Expand(b, s)",
        BLOCK | {"b": noise(3, 1, 1)},
    ),
    Case("tile", 13, "y = Tile(x, r)", BLOCK, {"r": i64([2, 1, 1, 3])}),
    *(
        Case(
            f"pad_{mode}",
            19,
            f'y = Pad<mode="{mode}">(x, p, "", a)',
            BLOCK,
            {"p": i64([2, 1, 0, 3]), "a": i64([-1, 2])},
        )
        for mode in ["constant", "edge", "reflect", "wrap"]
    ),
    Case("pad_attributes", 7, "y = Pad<pads=[0,1,0,0,0,0,2,0], value=1.5>(x)", BLOCK),
    Case(
        "pad_negative",
        13,
        "y = Pad(x, p, v)",
        {"x": f32([1, 2, 3]), "p": i64([-1, 2]), "v": f32(9)},
        {},
        [f32([2, 3, 9, 9])],
        fixed=("p",),
    ),
    *(
        Case(
            f"depth_to_space_{mode}",
            13,
            f'y = DepthToSpace<blocksize=2, mode="{mode}">(x)',
            {"x": noise(2, 12, 2, 3)},
        )
        for mode in ["DCR", "CRD"]
    ),
    Case("space_to_depth", 13, "y = SpaceToDepth<blocksize=2>(x)", BLOCK),
    Case("gather", 13, "y = Gather<axis=-1>(x, i)", BLOCK | {"i": i64([[0, -1], [3, 3]])}),
    Case(
        "gather_elements",
        13,
        "y = GatherElements<axis=1>(x, i)",
        {"x": noise(2, 3), "i": i64([[0, -1], [1, 1]])},
    ),
    Case(
        "gather_nd",
        13,
        "y = GatherND<batch_dims=1>(x, i)",
        BLOCK | {"i": i64([[2, 1], [0, 3]])},
        fixed=("i",),
    ),
    Case(
        "scatter_add",
        18,
        'y = ScatterElements<axis=1, reduction="add">(x, i, u)',
        {"x": noise(1, 5), "i": i64([[1, 1]]), "u": noise(1, 2)},
    ),
    Case(
        "scatter_nd",
        13,
        "y = ScatterND(x, i, u)",
        BLOCK | {"u": noise(1, 4, 6)},
        {"i": i64([[1, 2]])},
    ),
    Case("size", 13, "y = Size(x)", BLOCK),
    Case(
        "constant_of_shape", 13, "s = Shape(x); y = ConstantOfShape<value=int32[1] {7}>(s)", BLOCK
    ),
    Case(
        "constant_lists",
        13,
        "c = Constant<value_floats=[1.0, 2.5]>(); y = Add(x, c)",
        {"x": noise(2)},
    ),
    Case("range_of_inputs", 13, "y = Range(a, b, c)", {"a": f32(1), "b": f32(-2), "c": f32(-0.7)}),
    Case("range_empty", 13, "y = Range(a, b, c)", {"a": i64(5), "b": i64(2), "c": i64(1)}),
]

RESIZING = [
    *(
        Case(
            f"{mode}_{coordinates}",
            19,
            f'y = Resize<mode="{mode}", coordinate_transformation_mode="{coordinates}">(x, "", s)',
            BLOCK,
            {"s": f32([1, 1, 2.25, 0.5])},
        )
        for mode in RESIZE_MODES
        for coordinates in COORDINATES
    ),
    Case(
        "resize_to_another_shape",
        13,
        's = Shape(like); y = Resize<mode="linear">(x, "", "", s)',
        BLOCK | {"like": noise(2, 3, 7, 5)},
    ),
    Case(
        "resize_axes_antialias",
        18,
        'y = Resize<mode="linear", axes=[3,2], antialias=1>(x, "", "", s)',
        BLOCK,
        {"s": i64([2, 3])},
    ),
    Case(
        "resize_keeps_aspect",
        18,
        'y = Resize<axes=[2,3], keep_aspect_ratio_policy="not_larger">(x, "", "", s)',
        BLOCK,
        {"s": i64([8, 20])},
        fixed=("x",),
    ),
    Case(
        "resize_scale_just_below_its_decimal",
        13,
        'y = Resize<mode="linear">(x, "", s)',
        {"x": noise(1, 1, 10, 10)},
        {"s": f32([1, 1, 0.7, 1.3])},
        by_runtime=True,
    ),
    Case(
        "resize_opset_10",
        10,
        "y = Resize(x, s)",
        BLOCK,
        {"s": f32([1, 1, 1.5, 0.7])},
        by_runtime=True,
    ),
    Case(
        "upsample_attribute",
        7,
        'y = Upsample<mode="linear", scales=[1.0,1.0,2.0,1.5]>(x)',
        BLOCK,
        by_runtime=True,
    ),
]

DETECTIONS = {
    "boxes": f32([[[0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6], [9, 9, 10, 10]]]),
    "scores": f32([[[0.5, 0.9, 0.7, 0.1]]]),
}
BRANCHES = "y = If(c) <then_branch = a () => (t) {{ {} }}, else_branch = b () => (e) {{ {} }}>"
NESTED = BRANCHES.format("t = Add(x, w)", "e = Neg(x)").replace("y = If(c)", "e = If(d)")

SELECTING = [
    Case(
        "top_k_smallest",
        11,
        "y, i = TopK<axis=1, largest=0>(x, k)",
        BLOCK | {"k": i64([2])},
        outputs=("y", "i"),
    ),
    Case("top_k_attribute", 9, "y, i = TopK<k=2>(x)", BLOCK, outputs=("y", "i"), by_runtime=True),
    Case(
        "nms_then_gather",
        13,
        "k = NonMaxSuppression(boxes, scores, most, iou, least);"
        "i = Gather<axis=1>(k, two); b = Gather<axis=1>(boxes, i); y = Mul(b, iou)",
        DETECTIONS,
        {"most": i64([9]), "iou": f32([0.5]), "least": f32([0.2]), "two": i64(2)},
        [DETECTIONS["boxes"][:, [1, 2]] / 2],
    ),
    Case(
        "nms_keeps_none_by_default",
        13,
        "y = NonMaxSuppression(boxes, scores)",
        DETECTIONS,
        {},
        [np.zeros((0, 3), np.int64)],
    ),
    Case(
        "non_zero_then_gather",
        13,
        "r = Relu(x); n = NonZero(r); i = Transpose(n); y = GatherND(x, i)",
        BLOCK,
    ),
    Case(
        "compress", 11, "y = Compress<axis=1>(x, c)", BLOCK | {"c": np.array([True, False, True])}
    ),
    *(
        case
        for c in [True, False]
        for case in [
            Case(
                f"if_{c}_shapes_differ",
                13,
                BRANCHES.format("t = Concat<axis=1>(x, x)", "e = Identity(x)") + "; z = Exp(y)",
                BLOCK | {"c": np.array(c)},
                outputs=("y", "z"),
            ),
            Case(
                f"if_{c}_captures_a_shape",
                13,
                "s = Shape(x);" + BRANCHES.format("t = Expand(w, s)", "e = Mul(x, w)"),
                BLOCK | {"c": np.array([c])},
                {"w": noise(6)},
            ),
            Case(
                f"if_{c}_nested",
                13,
                BRANCHES.format("t = Relu(x)", NESTED),
                BLOCK | {"c": np.array(False), "d": np.array(c)},
                {"w": noise(6)},
            ),
            Case(
                f"if_{c}_constant_ranks_differ",
                13,
                BRANCHES.format("t = Flatten(x)", "e = Neg(x)"),
                BLOCK,
                {"c": np.array(c)},
            ),
        ]
    ),
]


@each_case(ADDRESSING + RESIZING + SELECTING)
def test_operator(case, dynamic):
    case.check(dynamic)


def onnx_slice(x, start, end, step):
    """Unlike Python's, a backward slice that starts before the first element starts at it."""
    return x[max(start, -len(x)) : end : step]


@pytest.mark.parametrize("step", [1, 2, -1, -3, END, -END - 1])
def test_every_kind_of_slice_bound(step):
    bounds = [-END - 1, -9, -5, -2, 0, 1, 4, 5, 9, END]
    body = "y = Slice(x, start, end, axis, step)"
    fixed = {"axis": i64([0]), "step": i64([step])}
    x = {"x": noise(5)}
    ends = {"start": i64([0]), "end": i64([0])}
    at_run_time = Case("slice", 13, body, x | ends, fixed, fixed=tuple(ends)).load(dynamic=True)
    for start, end in itertools.product(bounds, bounds):
        ends = {"start": i64([start]), "end": i64([end])}
        case = Case("slice", 13, body, x, fixed | ends)
        assert_same(case.load().run(x)["y"], onnx_slice(x["x"], start, end, step))
        at_load = case.load(dynamic=True)
        for length in [0, 1, 5]:
            part = {"x": x["x"][:length]}
            right = onnx_slice(part["x"], start, end, step)
            assert_same(at_load.run(part)["y"], right)
            assert_same(at_run_time.run(part | ends)["y"], right)


def test_slice_to_the_end_keeps_the_size_simple():
    case = Case(
        "slice",
        13,
        "y = Slice(x, start, end)",
        {"x": noise(5)},
        {"start": i64([0]), "end": i64([END])},
    )
    engine = case.load(dynamic=True)
    assert engine.outputs[0].shape == engine.inputs[0].shape


def test_float_range_up_to_a_size_does_not_depend_on_data():
    body = "n = Size(x); f = Cast<to=1>(n); y = Range(zero, f, one)"
    case = Case("grid", 13, body, {"x": noise(5)}, {"zero": f32(0), "one": f32(1)})
    case.check(dynamic=True)
    assert "bind" not in case.load(dynamic=True).primitive_counts()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("size", "scale", "scaled"), [(90, 1.3, 116), (10, 0.7, 7), (7, 1.5, 10)])
def test_a_scaled_size_is_the_same_whether_or_not_it_was_declared(dynamic, size, scale, scaled):
    ones = {"x": row([1] * size)}
    weights = {"s": f32([1, 1, 1, scale])}
    Case("scaled", 13, 'y = Resize(x, "", s)', ones, weights, [row([1] * scaled)]).check(dynamic)
