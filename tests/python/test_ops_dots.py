"""Convolutions, pools, matrix products, and their quantised forms."""

import numpy as np
import pytest

from op_cases import Case, each_case, f32, integers, noise

pytestmark = pytest.mark.every_device

IMAGE = {"x": noise(2, 4, 7, 10)}
SAME = ["SAME_UPPER", "SAME_LOWER"]
MATMUL_SHAPES = [
    ((5,), (5,)),
    ((5,), (2, 5, 3)),
    ((2, 3, 5), (5,)),
    ((2, 3, 4, 5), (5, 6)),
    ((4, 5), (3, 5, 6)),
    ((2, 1, 4, 5), (3, 5, 6)),
    ((2, 3, 2, 4, 5), (3, 1, 5, 6)),
]
EQUATIONS = {
    "bhid,bhjd->bhij": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "...ij,...jk": [(2, 3, 4, 5), (3, 5, 2)],
    "ij,jk,kl->li": [(2, 3), (3, 4), (4, 5)],
    "i,j": [(3,), (4,)],
    "iji->j": [(3, 2, 3)],
    "ba": [(2, 3)],
    "abc,cd->": [(2, 3, 4), (4, 2)],
}


def operands(shapes):
    return {name: noise(*shape) for name, shape in zip("abc", shapes, strict=False)}


WINDOWS = [
    Case(
        "conv_grouped",
        13,
        "y = Conv<group=2, strides=[1,2], pads=[1,0,2,1]>(x, w, b)",
        IMAGE,
        {"w": noise(6, 2, 3, 2), "b": noise(6)},
    ),
    Case(
        "conv_depthwise_dilated",
        13,
        "y = Conv<group=4, dilations=[2,3]>(x, w)",
        IMAGE,
        {"w": noise(4, 1, 3, 3)},
    ),
    *(
        Case(
            f"conv_{pad}",
            13,
            f'y = Conv<auto_pad="{pad}", strides=[2,2]>(x, w)',
            IMAGE,
            {"w": noise(3, 4, 4, 3)},
            by_runtime=True,
        )
        for pad in [*SAME, "VALID"]
    ),
    Case(
        "conv_1d",
        13,
        "y = Conv<pads=[2,1], strides=[2]>(x, w)",
        {"x": noise(2, 3, 9)},
        {"w": noise(5, 3, 3)},
    ),
    Case(
        "conv_3d",
        13,
        "y = Conv<pads=[1,0,1,0,1,1]>(x, w)",
        {"x": noise(1, 2, 4, 5, 3)},
        {"w": noise(3, 2, 2, 3, 2)},
    ),
    Case(
        "conv_weights_as_input",
        13,
        "y = Conv<kernel_shape=[3,3]>(x, w, b)",
        IMAGE | {"w": noise(5, 4, 3, 3), "b": noise(5)},
    ),
    *(
        Case(
            f"transposed_{name}",
            13,
            f"y = ConvTranspose<strides=[2,3], {attributes}>(x, w)",
            IMAGE,
            {"w": noise(4, 3, 3, 4)},
            by_runtime=True,
        )
        for name, attributes in {
            "grouped": "group=2, pads=[1,0,0,2], output_padding=[1,2]",
            "smaller_shape": "output_shape=[14,28]",
            "larger_shape": "output_shape=[16,32]",
            "same_upper": 'auto_pad="SAME_UPPER"',
            "same_lower": 'auto_pad="SAME_LOWER"',
        }.items()
    ),
    Case(
        "transposed_1d",
        13,
        "y = ConvTranspose<strides=[2]>(x, w, b)",
        {"x": noise(1, 2, 5)},
        {"w": noise(2, 3, 3), "b": noise(3)},
    ),
    *(
        Case(
            f"{op}_{name}",
            19,
            f"y = {op}<kernel_shape=[3,2], {attributes}>(x)",
            IMAGE,
            by_runtime=True,
        )
        for op in ["MaxPool", "AveragePool"]
        for name, attributes in {
            "padded": "pads=[1,0,2,1]",
            "dilated": "dilations=[2,3]",
            "ceil": "strides=[3,3], pads=[0,1,1,0], ceil_mode=1",
            "same": 'strides=[2,1], auto_pad="SAME_LOWER"',
        }.items()
    ),
    Case(
        "average_counts_padding",
        19,
        "y = AveragePool<kernel_shape=[3], pads=[1,2], count_include_pad=1>(x)",
        {"x": noise(1, 2, 6)},
    ),
    Case(
        "unused_pool_indices", 13, "y, i = MaxPool<kernel_shape=[2,2]>(x)", IMAGE, by_runtime=True
    ),
]

PRODUCTS = [
    *(Case(f"matmul_{a}_{b}", 13, "y = MatMul(a, b)", operands([a, b])) for a, b in MATMUL_SHAPES),
    *(
        Case(
            f"gemm_adds_{shape}",
            13,
            "y = Gemm<transB=1, beta=0.5>(a, b, c)",
            {"a": noise(3, 5)},
            {"b": noise(4, 5), "c": noise(*shape)},
        )
        for shape in [(), (4,), (1, 4), (3, 1), (3, 4)]
    ),
    Case(
        "gemm_scaled",
        13,
        "y = Gemm<transA=1, alpha=2.0>(a, b, c)",
        operands([(5, 3), (5, 4), (4,)]),
    ),
    Case("gemm_alone", 13, "y = Gemm(a, b)", operands([(3, 5), (5, 4)])),
    *(
        Case(
            f"einsum_{equation}",
            13,
            f'y = Einsum<equation="{equation}">({", ".join("abc"[: len(shapes)])})',
            operands(shapes),
        )
        for equation, shapes in EQUATIONS.items()
    ),
]

HEADS = {"q": noise(2, 4, 3, 8), "k": noise(2, 2, 5, 8), "v": noise(2, 2, 5, 6)}
SEEN = np.array([[1, 1, 0, 1, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 1]], bool)

ATTENTION = [
    Case(
        "attention_masked_row_is_zero",
        23,
        "y = Attention<scale=0.5>(q, k, v, m)",
        HEADS | {"m": SEEN},
    ),
    Case(
        "attention_causal",
        23,
        "y = Attention<is_causal=1, q_num_heads=2, kv_num_heads=2>(q, q, q)",
        {"q": noise(2, 5, 12)},
        fixed=("q",),
    ),
]

BYTES = {"x": integers(np.uint8, 2, 4, 6, 5)}
KERNEL = {"w": integers(np.int8, 3, 4, 3, 3)}
ZEROS = {"xz": np.array(121, np.uint8), "wz": np.array([3, 0, -7], np.int8)}
SCALES = {
    "xs": f32(2**-5),
    "ws": f32([2**-7, 2**-6, 2**-8]),
    "ys": f32(0.25),
    "yz": np.array(128, np.uint8),
}
COLUMNS = {"w": integers(np.int8, 5, 3)}
PADDED = "<pads=[1,1,1,1]>"
LINEAR = "x, xs, xz, w, ws, wz, ys, yz"


def shifted_conv():
    """ConvInteger on `BYTES` and `KERNEL`. Floats hold its sums exactly."""
    x = BYTES["x"].astype(np.float32) - 121
    w = KERNEL["w"].astype(np.float32) - ZEROS["wz"][:, None, None, None]
    return Case("sums", 13, f"y = Conv{PADDED}(x, w)", {"x": x, "w": w}).right_answer()[0]


def requantized(sums, scales):
    return np.clip(np.round(sums * SCALES["xs"] * scales / SCALES["ys"]) + 128, 0, 255).astype(
        np.uint8
    )


CONV_SUMS = shifted_conv()
MATMUL_SUMS = (BYTES["x"].astype(np.int32) - 121) @ (COLUMNS["w"].astype(np.int32) - ZEROS["wz"])
BIAS = np.array([500, -900, 0], np.int32)


def integer_dots(name, given):
    """The zero points named in `given` are inputs, and the others constants."""
    inputs = BYTES | {key: ZEROS[key] for key in given}
    zeros = {key: value for key, value in ZEROS.items() if key not in given}
    conv = requantized(CONV_SUMS + BIAS[:, None, None], SCALES["ws"][:, None, None])
    return [
        Case(
            f"conv_integer_{name}",
            13,
            f"y = ConvInteger{PADDED}(x, w, xz, wz)",
            inputs,
            KERNEL | zeros,
            [CONV_SUMS.astype(np.int32)],
        ),
        Case(
            f"matmul_integer_{name}",
            13,
            "y = MatMulInteger(x, w, xz, wz)",
            inputs,
            COLUMNS | zeros,
            [MATMUL_SUMS],
        ),
        Case(
            f"qlinear_conv_{name}",
            13,
            f"y = QLinearConv{PADDED}({LINEAR}, b)",
            inputs,
            KERNEL | zeros | SCALES | {"b": BIAS},
            [conv],
        ),
        Case(
            f"qlinear_matmul_{name}",
            13,
            f"y = QLinearMatMul({LINEAR})",
            inputs,
            COLUMNS | zeros | SCALES,
            [requantized(MATMUL_SUMS, SCALES["ws"])],
        ),
    ]


QUANTISED = [
    *integer_dots("constant_zeros", []),
    *integer_dots("image_zero_given", ["xz"]),
    *integer_dots("both_zeros_given", ["xz", "wz"]),
    Case(
        "quantize_rounds_to_even_and_saturates",
        13,
        "y = QuantizeLinear(x, s, z)",
        {"x": f32([1, 3, 5, -900, 900])},
        {"s": f32(2), "z": np.array(1, np.int8)},
        [np.array([1, 3, 3, -128, 127], np.int8)],
    ),
    Case(
        "quantize_per_axis",
        13,
        "y = QuantizeLinear<axis=0>(x, ws, wz)",
        {"x": noise(3, 8)},
        {"ws": SCALES["ws"], "wz": ZEROS["wz"]},
    ),
    Case(
        "dequantize_blocks",
        21,
        "y = DequantizeLinear<axis=1, block_size=2>(x, s)",
        {"x": integers(np.int8, 2, 6)},
        {"s": noise(2, 3)},
    ),
    Case(
        "dynamic_quantize",
        13,
        "y, s, z = DynamicQuantizeLinear(x)",
        {"x": f32([0, 2, -3, -2.5, 1.34, 0.5])},
        outputs=("y", "s", "z"),
    ),
]


@each_case(WINDOWS + PRODUCTS + ATTENTION + QUANTISED)
def test_operator(case, dynamic):
    case.check(dynamic)


@pytest.mark.parametrize("dynamic", [False, True])
def test_pytorchs_guarded_attention_is_fused(dynamic):
    body = """t = Transpose<perm=[0,1,3,2]>(k); s = MatMul(q, t); m = Add(s, mask); p = Softmax(m);
        n = IsNaN(p); g = Where(n, zero, p); y = MatMul(g, v)"""
    inputs = {"q": noise(2, 2, 3, 8), "k": noise(2, 2, 5, 8), "v": noise(2, 2, 5, 8)}
    weights = {"mask": f32(np.where(SEEN, 0, -np.inf)), "zero": f32([0])}
    case = Case("guarded", 18, body, inputs, weights)
    assert case.load(dynamic).primitive_counts()["attention"] == 1
    assert not case.right_answer()[0][:, :, 1].any()
    case.check(dynamic)
