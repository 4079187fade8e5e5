"""Saves a small engine of one kind, with its test cases in its metadata as in save_sample.py.

Each format version leaves one file of each kind in this folder, which is never saved again.

usage: save_kinds.py int8|cubins ENGINE
       save_kinds.py custom ENGINE PATH_OF_libtest_ops.so
"""

import sys

import numpy as np
import onnxruntime
from save_sample import Arrays, as_metadata, model_of

import tenon

# A layer's sums are rescaled by an odd divisor, so none comes near a tie, and any order of
# arithmetic rounds them alike.
_INT8 = """
<ir_version: 8, opset_import: ["" : 18]>
int8 (float[batch, 4, height, width] x) => (float[?, ?, ?, ?] image, float[?, ?, ?, ?] rows)
<float s0 = {0.125}, float s1 = {0.142578125}, float s2 = {0.158172607421875}, uint8 z = {128},
 uint8 low = {9}, float w_scale = {0.015625}, int8 w_zero = {0}>
{
    q0 = QuantizeLinear(x, s0, z)
    d0 = DequantizeLinear(q0, s0, z)
    full = DequantizeLinear<axis = 0>(w_full, w_scales)
    wide = Conv<pads = [1, 1, 1, 1]>(d0, full, bias)
    active = Relu(wide)
    q1 = QuantizeLinear(active, s1, low)
    d1 = DequantizeLinear(q1, s1, low)
    each = DequantizeLinear(w_each, w_scale, w_zero)
    depthwise = Conv<group = 8, pads = [1, 1, 1, 1]>(d1, each)
    skipped = Add(depthwise, d1)
    q2 = QuantizeLinear(skipped, s2, z)
    d2 = DequantizeLinear(q2, s2, z)
    image = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(d2)

    last = Transpose<perm = [0, 2, 3, 1]>(image)
    q3 = QuantizeLinear(last, s2, z)
    d3 = DequantizeLinear(q3, s2, z)
    matrix = DequantizeLinear(w_matrix, w_scale, w_zero)
    rows = MatMul(d3, matrix)
}
"""

_CUBINS = """
<ir_version: 8, opset_import: ["" : 18]>
cubins (float[4, 8] x) => (float[4, 8] y) { active = HardSwish(x) y = Softmax(active) }
"""

# One operator of each level: pointwise, portable, and native with saved state.
_CUSTOM = """
<ir_version: 8, opset_import: ["" : 18, "test" : 1]>
custom (float[n] x) => (float[n] sum, float[n] difference)
{
    more = test.Versioned(x)
    shifted = test.Shift<amount = 2.5>(more)
    sum, difference = test.Butterfly(shifted, x)
}
"""

_generator = np.random.default_rng(0)


def _eighths(*shape: int) -> Arrays:
    return {"x": _generator.integers(-32, 32, shape).astype(np.float32) / 8}


def _with_outputs(model: bytes, inputs: Arrays) -> Arrays:
    """ONNX Runtime's, with no rewrite into its own integer kernels."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in peer.get_outputs()]
    return inputs | dict(zip(names, peer.run(names, inputs), strict=True))


def int8() -> tuple[tenon.Engine, list[Arrays]]:
    shapes = {"w_full": (8, 4, 3, 3), "w_each": (8, 1, 3, 3), "w_matrix": (8, 4)}
    weights = {name: _generator.integers(-64, 64, shape, np.int8) for name, shape in shapes.items()}
    scales = np.float32([1, 2] * 4) / 64
    bias = _generator.integers(-99, 99, 8).astype(np.float32) / 64
    model = model_of(_INT8, {**weights, "w_scales": scales, "bias": bias})
    cases = [_with_outputs(model, _eighths(*shape)) for shape in ((1, 4, 8, 8), (2, 4, 3, 5))]
    engine = tenon.load(model)
    engine.prepare(cases[0]["x"].shape)
    return engine, cases


def cubins() -> tuple[tenon.Engine, list[Arrays]]:
    model = model_of(_CUBINS, {})
    return tenon.load(model, "cuda", architecture="sm_90"), [_with_outputs(model, _eighths(4, 8))]


def custom(plugin: str) -> tuple[tenon.Engine, list[Arrays]]:
    x = _eighths(19)["x"]
    case = {"x": x, "sum": 2 * x + 3.5, "difference": np.full_like(x, 3.5)}
    return tenon.load(model_of(_CUSTOM, {}), plugins=[plugin]), [case]


if __name__ == "__main__":
    kind, path, *more = sys.argv[1:]
    engine, cases = {"int8": int8, "cubins": cubins, "custom": custom}[kind](*more)
    engine.save(path, as_metadata(cases))
