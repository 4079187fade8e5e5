"""Pointwise operators, reductions and normalisations."""

import numpy as np
import pytest

from op_cases import Case, each_case, f32, i64, integers, noise, norm

pytestmark = pytest.mark.every_device

NAN, INF = np.nan, np.inf
UNARY = "Abs Neg Floor Ceil Round Sign Reciprocal Exp Erf Sin Cos Tanh Sinh Cosh Asinh Relu Sigmoid"
ACTIVATIONS = "HardSwish HardSigmoid Softplus Softsign Mish Gelu LeakyRelu Elu Selu Celu Shrink"
BINARY = "Add Sub Mul Div Min Max Sum Mean Less LessOrEqual Greater GreaterOrEqual Equal PRelu"
REDUCTIONS = "Sum Mean Prod Max Min L1 L2 SumSquare LogSum LogSumExp"
IMAGE = {"x": noise(2, 6, 3, 5)}

POINTWISE = [
    *(
        Case(op, 22, f"y = {op}(x)", {"x": 3 * noise(3, 37)})
        for op in f"{UNARY} {ACTIVATIONS}".split()
    ),
    *(
        Case(op, 22, f"y = {op}(x)", {"x": 1 + np.abs(noise(37))})
        for op in ["Sqrt", "Log", "Acosh"]
    ),
    *(Case(op, 22, f"y = {op}(x)", {"x": np.tanh(noise(37))}) for op in ["Tan", "Atanh"]),
    *(
        Case(f"{op}_near_zero", 22, f"y = {op}(x)", {"x": 1e-6 * noise(37)})
        for op in ["Sinh", "Asinh", "Atanh"]
    ),
    *(
        Case(op, 22, f"y = {op}(a, b)", {"a": noise(2, 3, 19), "b": noise(3, 1)})
        for op in BINARY.split()
    ),
    Case("gelu_tanh", 20, 'y = Gelu<approximate="tanh">(x)', {"x": 3 * noise(50)}),
    Case(
        "softplus_does_not_overflow",
        13,
        "y = Softplus(x)",
        {"x": f32([-200, 200])},
        {},
        [f32([0, 200])],
    ),
    Case(
        "max_passes_on_either_nan",
        13,
        "y = Max(a, b)",
        {"a": f32([NAN, 1, 3]), "b": f32([1, NAN, 2])},
    ),
    Case("min_of_constant_and_nan", 13, "y = Min(a, b)", {"b": f32([NAN, 1, 3])}, {"a": f32(2)}),
    Case(
        "is_inf",
        20,
        "y = IsInf<detect_negative=0>(x); z = IsNaN(x)",
        {"x": f32([INF, -INF, NAN, 1])},
        outputs=("y", "z"),
    ),
    Case("clip_attributes", 7, "y = Clip<max=0.5>(x)", IMAGE),
    Case("clip_upper_only", 13, 'y = Clip(x, "", high)', IMAGE | {"high": f32(0.5)}),
    Case("clip_no_bounds", 13, "y = Clip(x)", IMAGE),
    *(
        Case(f"pow_{e}", 15, "y = Pow(x, e)", {"x": np.abs(noise(9))}, {"e": f32([[e]])})
        for e in [1, 2, 3, 0.5, -1.5]
    ),
    Case("sign_of_unsigned", 13, "y = Sign(x)", {"x": np.array([0, 1, 200], np.uint8)}),
    Case("pow_integer_base", 15, "y = Pow(x, e)", {"x": i64([2, 3, 9]), "e": f32([10, 2, 0.5])}),
    Case(
        "mod_takes_the_divisors_sign",
        13,
        "y = Mod(a, b)",
        {"a": i64([7, -7, 7, -7, 6]), "b": i64([3, 3, -3, -3, -3])},
    ),
    Case("fmod", 13, "y = Mod<fmod=1>(a, b)", {"a": 9 * noise(20), "b": f32([2.5])}),
    Case(
        "cast_to_bool_and_back",
        13,
        "b = Cast<to=9>(x); y = Cast<to=6>(b)",
        {"x": f32([0, 0.25, -3])},
    ),
    Case("cast_like", 15, "y = CastLike(x, like)", {"x": 9 * noise(9), "like": i64([0, 0])}),
    Case("where", 16, "c = Less(x, b); y = Where(c, x, b)", IMAGE | {"b": noise(6, 1, 1)}),
    Case(
        "bits",
        18,
        'n = BitwiseNot(a); x = BitwiseXor(n, b); y = BitShift<direction="RIGHT">(x, s)',
        {"a": integers(np.uint8, 9), "b": integers(np.uint8, 9)},
        {"s": np.array(3, np.uint8)},
    ),
    Case("dropout", 13, "y, mask = Dropout(x)", IMAGE, outputs=("y", "mask")),
    Case("trilu", 14, "y = Trilu<upper=0>(x, k)", IMAGE | {"k": i64(1)}),
    Case(
        "one_hot",
        11,
        "y = OneHot<axis=1>(x, depth, values)",
        {"x": i64([[0, -1], [2, 1]])},
        {"depth": i64(4), "values": f32([1, 5])},
    ),
]

REDUCING = [
    *(
        Case(
            f"reduce_{op}",
            18,
            f"y = Reduce{op}<keepdims=0>(x, axes)",
            {"x": np.abs(noise(2, 3, 4, 5))},
            {"axes": i64([-1, 1])},
        )
        for op in REDUCTIONS.split()
    ),
    Case("reduce_axes_attribute", 11, "y = ReduceMean<axes=[2,3]>(x)", IMAGE),
    Case("reduce_everything", 13, "y = ReduceSum<keepdims=0>(x)", IMAGE),
    Case("reduce_nothing", 13, "y = ReduceSum<noop_with_empty_axes=1>(x)", IMAGE),
    Case(
        "log_sum_exp_is_stable",
        13,
        "y = ReduceLogSumExp<axes=[1]>(x)",
        {"x": f32([[500, 500], [-INF, -INF]])},
        {},
        [f32([[500 + np.log(2)], [-INF]])],
    ),
    Case(
        "argmax_first", 13, "y = ArgMax<axis=1, keepdims=0>(x)", {"x": f32([[1, 3, 3], [2, 2, 0]])}
    ),
    Case(
        "argmin_last",
        13,
        "y = ArgMin<axis=-1, select_last_index=1>(x)",
        {"x": f32([[1, 1, 3], [2, 0, 0]])},
    ),
    Case(
        "global_pools",
        13,
        "y = GlobalAveragePool(x); z = GlobalMaxPool(x)",
        IMAGE,
        outputs=("y", "z"),
    ),
    *(
        Case(f"{op}_opset_{opset}", opset, f"y = {op}<axis=1>(x)", IMAGE, by_runtime=True)
        for op in ["Softmax", "LogSoftmax", "Hardmax"]
        for opset in [11, 13]
    ),
    Case(
        "batch_norm", 15, "y = BatchNormalization<epsilon=0.1>(x, s, b, m, v)", IMAGE, norm("", 6)
    ),
    Case(
        "batch_norm_of_inputs",
        15,
        "y = BatchNormalization(x, s, b, m, v)",
        {"x": noise(4, 6)} | norm("", 6),
    ),
    Case(
        "instance_norm",
        13,
        "y = InstanceNormalization(x, s, b)",
        IMAGE,
        {"s": noise(6), "b": noise(6)},
    ),
    Case(
        "group_norm",
        21,
        "y = GroupNormalization<num_groups=3>(x, s, b)",
        IMAGE,
        {"s": noise(6), "b": noise(6)},
        by_runtime=True,
    ),
    Case(
        "group_norm_scale_per_group",
        18,
        "y = GroupNormalization<num_groups=2, epsilon=0.0>(x, s, b)",
        {"x": f32([[[1], [3], [4], [0]]])},
        {"s": f32([2, 3]), "b": f32([0, 10])},
        [f32([[[-2], [2], [13], [7]]])],
    ),
    Case(
        "layer_norm",
        17,
        "y, m, d = LayerNormalization<axis=-2>(x, s, b)",
        IMAGE,
        {"s": noise(3, 5), "b": noise(3, 5)},
        outputs=("y", "m", "d"),
    ),
    Case("layer_norm_without_bias", 17, "y = LayerNormalization(x, s)", IMAGE, {"s": noise(5)}),
    Case("lp_norm", 13, "y = LpNormalization<axis=1>(x)", IMAGE),
    Case("lrn", 13, "y = LRN<size=3, alpha=0.5>(x)", IMAGE, by_runtime=True),
    # These have no lowering, and run as ONNX defines them.
    Case("rms_norm", 23, "y = RMSNormalization(x, s)", IMAGE, {"s": noise(5)}),
    Case("mean_variance_norm", 13, "y = MeanVarianceNormalization(x)", IMAGE, by_runtime=True),
]


@each_case(POINTWISE + REDUCING)
def test_operator(case, dynamic):
    case.check(dynamic)


@pytest.mark.parametrize("name", ["Elu", "Selu", "Celu", "Softplus", "Mish"])
def test_small_float16_results_keep_their_digits(name):
    x = np.array([-8, -6, -3e-3, -3e-4, 2], np.float16)
    y = Case(name, 18, f"y = {name}(x)", {"x": x}).load().run(x)["y"]
    (right,) = Case(name, 18, f"y = {name}(x)", {"x": f32(x)}).right_answer()
    np.testing.assert_allclose(y, right, rtol=1e-3)
