"""The standalone kernels from Python. The C++ tests cover their accuracy."""

import math
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

import tenon
from model_text import serialize
from tenon import kernels
from tenon.kernels import Activation, Description, Quantized, Resize

X = np.random.default_rng(0).normal(0, 3, (4, 5, 6)).astype(np.float32)
FORMULAS = {
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "bounded_relu": lambda x: np.clip(x, 0, 6),
    "lower_upper_bounded_relu": lambda x: np.clip(x, -1, 1),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "soft_relu": lambda x: np.logaddexp(x, 0),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "swish": lambda x: x / (1 + np.exp(-x)),
    "abs": np.abs,
    "square": np.square,
    "sqrt": np.sqrt,
    "identity": lambda x: x,
    "linear": lambda x: x,
}


@pytest.mark.parametrize("name", kernels.ACTIVATIONS)
def test_each_name_has_its_formula(name):
    with np.errstate(invalid="ignore"):
        expected = FORMULAS[name](X.astype(float))
    np.testing.assert_allclose(kernels.activation(name, X), expected, rtol=5e-7, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_strided_in_place(dtype):
    whole = X.astype(dtype)
    expected = whole.copy()
    expected[::-2, :, 1:5] = np.clip(expected[::-2, :, 1:5], -1, 2)
    part = whole[::-2, :, 1:5].T
    assert kernels.activation("lower_upper_bounded_relu", part, out=part, a=2, b=-1) is part
    np.testing.assert_array_equal(whole.astype(float), expected.astype(float))


def test_a_new_output_is_laid_out_like_the_input():
    x = X.transpose(2, 0, 1)
    assert kernels.activation("abs", x).strides == x.strides
    assert kernels.activation("abs", np.float32(-2)) == 2
    assert kernels.activation("abs", X[:, :0]).shape == (4, 0, 6)
    np.testing.assert_array_equal(
        kernels.activation("abs", np.broadcast_to(X, (2, 4, 5, 6)))[1], abs(X)
    )


def test_a_users_operator_on_quantised_tensors():
    @tenon.pointwise("test.kernels", "Gate")
    def gate(x, limit=6):
        return x * tenon.math.clamp(x + 3, 0, limit) / limit

    gate.unregister()
    x = Quantized(np.arange(256, dtype=np.uint8), 0.0625, 128)
    real = (np.arange(256) - 128) / 16
    out = Quantized(np.empty(256, np.int8), 0.125, -100)
    kernels.activation(gate, x, out=out, limit=5)
    np.testing.assert_array_equal(out.array, np.rint(real * np.clip(real + 3, 0, 5) / 5 * 8) - 100)
    same = kernels.activation("relu", x)
    assert (same.scale, same.zero_point) == (0.0625, 128)
    np.testing.assert_array_equal(same.array, np.maximum(x.array, 128))


def test_several_inputs_broadcast():
    a, b = X[0, :, :1], X[:, :1].astype(np.float16)
    np.testing.assert_allclose(kernels.activation(lambda p, q: p * q, a, b), a * b, rtol=1e-6)


def test_windows_on_the_callers_threads():
    kernel = Activation.configure("square", Description(np.float32, X.shape))
    assert kernel.window == range(X.size)
    out = np.zeros_like(X)
    windows = [kernel.window[start : start + 7] for start in kernel.window[::7]]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda window: kernel.run(X, out=out, window=window), windows))
    np.testing.assert_array_equal(out, X * X)


def test_validate_changes_nothing_and_says_why():
    out = np.zeros_like(X)
    assert Activation.validate("relu", X, out=out)
    assert Resize.validate(X, out=out)
    assert not out.any()
    for status, words in [
        (Activation.validate("rleu", X), "must be one of"),
        (Activation.validate("relu", X, a=1), "no parameter 'a'"),
        (Activation.validate("relu", X.astype(float)), "not float64"),
        (Activation.validate("relu", X.astype(">f4")), "byte order"),
        (Activation.validate("relu", X, out=np.zeros((), np.float32)), "no axes"),
        (Activation.validate("relu", Description(np.uint8, [2**70])), "too large"),
        (Activation.validate(lambda x: max(x, 0), X), "cannot decide"),
        (Resize.validate(X, out=X[1:]), "may differ only"),
        (Resize.validate(X, out=X, mode="area"), "must be one of"),
    ]:
        assert not status
        assert words in status.error


def test_run_refuses_arrays_that_it_was_not_configured_for():
    kernel = Activation.configure("relu", X)
    out, frozen = np.zeros_like(X), np.zeros_like(X)
    frozen.flags.writeable = False
    shifted = np.zeros(X.size + 1, np.float32)
    for inputs, options, words in [
        ([X[:2]], {"out": out}, "configured for"),
        ([np.asfortranarray(X)], {"out": out}, "configured for"),
        ([X], {"out": out.view(np.int32)}, "configured for"),
        ([X, X], {"out": out}, "was given 2"),
        ([X], {"out": frozen}, "writable"),
        ([X], {"out": out.tolist()}, "NumPy array"),
        ([X], {"out": out, "window": range(121)}, "not within"),
        ([X], {"out": out, "window": range(0, 9, 2)}, "step of 1"),
        ([shifted[1:].reshape(X.shape)], {"out": shifted[:-1].reshape(X.shape)}, "overlap"),
    ]:
        with pytest.raises(tenon.InvalidError, match=words):
            kernel.run(*inputs, **options)


@pytest.mark.parametrize("size", [(23, 31), (4, 5)])
@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_agrees_with_onnx_runtime(mode, coordinates, size):
    x = np.random.default_rng(1).normal(size=(2, 3, 11, 13)).astype(np.float32)
    graph = f"""(float[2, 3, 11, 13] x) => (float[2, 3, h, w] y)
        <int64[4] sizes = {{2, 3, {size[0]}, {size[1]}}}> {{ y = Resize<mode = "{mode}",
        coordinate_transformation_mode = "{coordinates}">(x, "", "", sizes) }}"""
    (expected,) = onnxruntime.InferenceSession(serialize(graph)).run(None, {"x": x})
    options = {"mode": mode, "coordinates": coordinates}
    np.testing.assert_allclose(kernels.resize(x, size, **options), expected, atol=2e-5)
    pixels = np.ascontiguousarray(x.transpose(0, 2, 3, 1))
    actual = kernels.resize(pixels, size, axes=(1, 2), **options)
    np.testing.assert_allclose(actual.transpose(0, 3, 1, 2), expected, atol=2e-5)


def test_resize_bytes_into_part_of_a_planar_float_canvas():
    image = np.random.default_rng(2).integers(0, 256, (30, 40, 3), np.uint8)
    canvas = np.zeros((3, 16, 16), np.float32)
    kernels.resize(Quantized(image.transpose(2, 0, 1), 1 / 255), out=canvas[:, 2:14])
    expected = kernels.resize(image.astype(np.float32), (12, 16), axes=(0, 1))
    np.testing.assert_allclose(canvas[:, 2:14], expected.transpose(2, 0, 1) / 255, atol=1e-6)
    assert not canvas[:, :2].any()
    assert not canvas[:, 14:].any()
    np.testing.assert_allclose(kernels.resize(image, (12, 16), axes=(0, 1)), expected, atol=0.501)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mdoe": "linear"}, "'mdoe', but must be one of: axes, mode"),
        ({"mode": ["linear"]}, "must be one of"),
        ({"coordinates": np.zeros(2)}, "must be one of"),
        ({"rounding": None}, "must be one of"),
        ({"cubic_coefficient": "steep"}, "must be a number"),
        ({"cubic_coefficient": 10**400}, "must be a number"),
        ({"cubic_coefficient": 1e300}, "must be finite"),
        ({"antialias": "no"}, "True or False"),
        ({"antialias": np.ones(2)}, "True or False"),
        ({"axes": 1}, "two integers"),
    ],
)
def test_bad_resize_options_are_tenon_errors(options, words):
    with pytest.raises(tenon.InvalidError, match=words):
        kernels.resize(X, (3, 3), **options)
    with pytest.raises(tenon.InvalidError, match=words):
        Resize.configure(X, out=X, **options)
    assert words in Resize.validate(X, out=X, **options).error


@pytest.mark.parametrize(
    "call",
    [
        lambda: kernels.resize(X, (3, 3), threads=[1]),
        lambda: kernels.resize(X, (3, -3)),
        lambda: kernels.resize(X, (2**24, 2**24)),
        lambda: kernels.resize(Quantized(X.astype(np.uint8), 10**400), (3, 3)),
        lambda: kernels.activation("relu", X, threads=[1]),
        lambda: kernels.activation("elu", X, a=10**400),
        lambda: kernels.activation("elu", X, a=[1]),
        lambda: kernels.activation(np.zeros(2), X),
        lambda: kernels.activation(lambda x, gain=1: x * gain, X, gian=2),
        lambda: kernels.activation(lambda x: x * 10**400, X),
    ],
)
def test_other_bad_arguments_are_tenon_errors(call):
    with pytest.raises(tenon.Error):
        call()
