"""Small graphs of the kinds that inference runtimes are known to get wrong."""

import numpy as np
import pytest

from op_cases import Case, each_case, f32, i64, noise, norm, row

pytestmark = pytest.mark.every_device

RESIZE = 'y = Resize<mode="{}", coordinate_transformation_mode="{}"{}>(x, {})'
BY_SIZES, BY_SCALES = '"", "", sizes', '"", scales'
ONE_PIXEL = "pads=[1,1,1,1]"

TRAPS = [
    # Resize
    Case(
        "nearest_exact_tie",
        13,
        RESIZE.format("nearest", "half_pixel", ', nearest_mode="round_prefer_ceil"', BY_SIZES),
        {"x": row(range(20))},
        {"sizes": i64([1, 1, 1, 6])},
        [row([1, 5, 8, 11, 15, 18])],
    ),
    Case(
        "align_corners_to_length_one",
        13,
        RESIZE.format("linear", "align_corners", "", BY_SIZES),
        {"x": noise(1, 2, 5, 4)},
        {"sizes": i64([1, 2, 8, 1])},
    ),
    Case(
        "fractional_scale_is_not_size_ratio",
        13,
        RESIZE.format("linear", "asymmetric", "", BY_SCALES),
        {"x": row(range(5))},
        {"scales": f32([1, 1, 1, 1.5])},
        [row([0, 2 / 3, 4 / 3, 2, 8 / 3, 10 / 3, 4])],
    ),
    Case(
        "empty_scales_mean_absent",
        11,
        'y = Resize<mode="linear">(x, roi, scales, sizes)',
        {"x": row([1, 2])},
        {"roi": f32([]), "scales": f32([]), "sizes": i64([1, 1, 1, 4])},
        [row([1, 1.25, 1.75, 2])],
    ),
    Case(
        "floor_before_the_row",
        13,
        RESIZE.format("nearest", "half_pixel", ', nearest_mode="floor"', BY_SCALES),
        {"x": row(range(4))},
        {"scales": f32([1, 1, 1, 2])},
        [row([0, 0, 0, 1, 1, 2, 2, 3])],
    ),
    Case(
        "sizes_are_exact",
        13,
        RESIZE.format("linear", "half_pixel", "", BY_SIZES),
        {"x": row(range(706))},
        {"sizes": i64([1, 1, 1, 224])},
    ),
    # Activations
    Case(
        "relu6_keeps_its_upper_bound",
        13,
        "p = MatMul(x, w); q = Add(p, b); y = Clip(q, lo, hi)",
        {"x": 4 * noise(5, 24)},
        {"w": noise(24, 40), "b": noise(40), "lo": f32(0), "hi": f32(6)},
    ),
    Case(
        "hardsigmoid_default_slope",
        11,
        "h = HardSigmoid(x); y = Mul(x, h)",
        {"x": f32([1, -4, 4])},
        {},
        [f32([0.7, 0, 4])],
    ),
    Case(
        "almost_hardswish",
        13,
        "a = Add(x, three); c = Clip(a, lo, hi); m = Mul(x, c); y = Div(m, six)",
        {"x": 4 * noise(3, 37)},
        {"three": f32(3), "lo": f32(0), "hi": f32(5), "six": f32(6)},
    ),
    # Pooling
    Case(
        "ceil_overhang_is_not_padding",
        19,
        "y = AveragePool<kernel_shape=[1,2], strides=[1,2], ceil_mode=1, count_include_pad=1>(x)",
        {"x": row([1, 2, 3, 4, 5])},
        {},
        [row([1.5, 3.5, 5])],
    ),
    Case(
        "ceil_adds_no_empty_window",
        22,
        "y = MaxPool<kernel_shape=[1,2], strides=[1,2], pads=[0,1,0,1], ceil_mode=1>(x)",
        {"x": row([1, 2, 3])},
        {},
        [row([1, 3])],
    ),
    # Convolution
    Case(
        "same_padding_with_dilation",
        13,
        'y = Conv<auto_pad="SAME_UPPER", dilations=[2,2]>(x, w)',
        {"x": noise(1, 5, 11, 14)},
        {"w": noise(7, 5, 3, 3)},
    ),
    Case(
        "asymmetric_padding",
        13,
        "y = Conv<strides=[2,2], pads=[0,0,1,1]>(x, w)",
        {"x": noise(1, 3, 8, 8)},
        {"w": noise(18, 3, 3, 3)},
    ),
    Case(
        "transposed_with_everything",
        13,
        "y = ConvTranspose<strides=[2,1], dilations=[3,1],"
        " pads=[4,2,4,2], output_padding=[1,0]>(x, w)",
        {"x": noise(1, 2, 9, 9)},
        {"w": noise(2, 3, 3, 5)},
    ),
    Case(
        "activations_far_smaller_than_weights",
        13,
        f"y = Conv<{ONE_PIXEL}>(x, w)",
        {"x": 1e-5 * noise(1, 96, 24, 24)},
        {"w": 100 * noise(96, 96, 3, 3)},
    ),
    Case(
        "channels_of_very_different_scale",
        13,
        "y = MatMul(x, w)",
        {"x": noise(96, 192) * f32(np.logspace(-4, 4, 192))},
        {"w": noise(192, 96) / f32(np.logspace(-4, 4, 192))[:, None]},
    ),
    # Fusions that look valid and are not
    Case(
        "zero_pad_before_max_pool",
        13,
        "p = Pad(x, pads); y = MaxPool<kernel_shape=[3,3], strides=[3,3]>(p)",
        {"x": -1 - np.abs(noise(1, 1, 4, 4))},
        {"pads": i64([0, 0, 1, 1, 0, 0, 1, 1])},
        [np.zeros((1, 1, 2, 2), np.float32)],
    ),
    Case(
        "two_norms_on_shared_weights",
        15,
        "c = Conv(x, w, b); d = Conv(x, w, b);"
        "y = BatchNormalization(c, s1, b1, m1, v1);"
        "z = BatchNormalization(d, s2, b2, m2, v2)",
        {"x": noise(1, 4, 5, 5)},
        {"w": noise(6, 4, 1, 1), "b": noise(6)} | norm("1", 6) | norm("2", 6),
        outputs=("y", "z"),
    ),
    Case(
        "norm_after_residual",
        15,
        "c = Conv(x, w); a = Add(c, x); y = BatchNormalization(a, s, b, m, v)",
        {"x": noise(1, 6, 5, 5)},
        {"w": noise(6, 6, 1, 1)} | norm("", 6),
    ),
    Case(
        "shift_before_padded_conv",
        13,
        f"a = Add(x, shift); y = Conv<{ONE_PIXEL}>(a, w)",
        {"x": noise(1, 4, 6, 6)},
        {"shift": f32([5]), "w": noise(8, 4, 3, 3)},
    ),
    Case(
        "inner_tensor_is_an_output",
        13,
        "c = Conv(x, w); s = Sigmoid(c); y = Mul(c, s)",
        {"x": noise(1, 4, 5, 5)},
        {"w": noise(20, 4, 1, 1)},
        outputs=("y", "c", "s"),
    ),
    # Shapes, empty tensors, selection, integers
    Case(
        "slice_backwards",
        13,
        "y = Slice(x, start, end, axis, step)",
        {"x": f32(range(10))},
        {"start": i64([9]), "end": i64([-(2**63)]), "axis": i64([0]), "step": i64([-4])},
        [f32([9, 5, 1])],
    ),
    Case(
        "reshape_keeps_allowzero",
        18,
        "r = Reshape(x, a); y = Reshape<allowzero=1>(r, b)",
        {"x": noise(0, 8, 2)},
        {"a": i64([4, 2, -1]), "b": i64([0, 0, 4])},
        [noise(0, 0, 4)],
    ),
    Case(
        "no_detections",
        13,
        "k = NonMaxSuppression(boxes, scores, most, iou, least);"
        "i = Gather<axis=1>(k, two); y = Gather<axis=1>(boxes, i)",
        {"boxes": f32([[[0, 0, 1, 1], [0, 0, 1, 2]]]), "scores": f32([[[0.1, 0.2]]])},
        {"most": i64([9]), "iou": f32([0.5]), "least": f32([0.5]), "two": i64(2)},
        [noise(1, 0, 4)],
    ),
    Case(
        "topk_ties_take_lower_index",
        13,
        "v, y = TopK(x, k)",
        {"x": f32([1, 3, 3, 4])},
        {"k": i64([2])},
        [i64([3, 1])],
    ),
    Case(
        "int64_stays_int64",
        14,
        "y = Div(x, d)",
        {"x": i64([2**31 - 1, 2**60 + 3, -7])},
        {"d": i64(11)},
        [i64([195225786, (2**60 + 3) // 11, 0])],
    ),
    # Quantised
    Case(
        "byte_products_do_not_saturate",
        13,
        "y = MatMulInteger(x, w)",
        {"x": np.full((3, 64), 255, np.uint8)},
        {"w": np.full((64, 20), 127, np.int8)},
        [np.full((3, 20), 64 * 255 * 127, np.int32)],
    ),
    Case(
        "bias_with_its_own_scale",
        13,
        "a = DequantizeLinear(x, s); k = DequantizeLinear(w, s); c = DequantizeLinear(b, half);"
        "o = Conv(a, k, c); y = QuantizeLinear(o, s)",
        {"x": np.zeros((1, 1, 2, 2), np.uint8)},
        {
            "w": np.ones((1, 1, 1, 1), np.int8),
            "b": np.array([100], np.int32),
            "s": f32(0.1),
            "half": f32(0.05),
        },
        [np.full((1, 1, 2, 2), 50, np.uint8)],
    ),
]


@each_case(TRAPS)
def test_trap(case, dynamic):
    case.check(dynamic)
