"""Saves an engine that uses every built-in primitive, with its test cases in its metadata.

The key "cases" gives their number, and a key such as "0 x" a float32 input or output of one: its
rank, its sizes and its elements. The outputs are ONNX Runtime's.

Each format version leaves one such file in this folder, which is never saved again.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx.numpy_helper
import onnx.parser
import onnxruntime
from numpy.typing import NDArray

import tenon

Arrays = dict[str, NDArray[np.float32]]

_TEXT = """
<ir_version: 8, opset_import: ["" : 18]>
sample (float[batch, 3, height, width] x, float[1, 6, 4] boxes, float[1, 1, 6] scores, float turn)
    => (float[?, ?, ?, ?] image, float[?, ?, ?] tokens, float[?, ?, ?] best, float[?, ?] kept,
        float[?, ?] found, float[?] ramp, float[?, ?, ?, ?] exact, float[?, ?] filled,
        float[?, ?, ?] chosen)
<int64[8] border = {0, 0, 1, 2, 0, 0, 2, 1}, float[4] twice = {1, 1, 2, 2},
 int64[3] flat = {0, 16, -1}, int64[3] picks = {2, 0, -1}, int64[1] far = {9223372036854775807},
 int64[1] one = {1}, int64[1] two = {2}, int64[1] five = {5},
 int64 zero = {0}, int64 step = {1}, int64 last = {3},
 float half = {0.5}, float eighth = {0.125}, uint8 middle = {128},
 int64[1, 1, 2] places = {4, 1}, float[1, 1, 2] bonus = {3, -2}>
{
    stem = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w_stem, b_stem)
    active = HardSwish(stem)
    wide = Conv<pads = [1, 1, 1, 1]>(active, w_wide)
    mirrored = Pad<mode = "reflect">(wide, border)
    depthwise = Conv<group = 16>(mirrored, w_depthwise)
    pooled = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(depthwise)
    spread = ConvTranspose<strides = [2, 2]>(pooled, w_spread)
    resized = Resize<mode = "linear">(pooled, , twice)
    joined = Concat<axis = 1>(spread, resized)
    picked = Gather<axis = 1>(joined, picks)
    image = Slice(picked, one, far, two, two)

    flattened = Reshape(pooled, flat)
    rows = Transpose<perm = [0, 2, 1]>(flattened)
    normal = LayerNormalization(rows, gain)
    query = MatMul(normal, w_query)
    keys = Transpose<perm = [0, 2, 1]>(normal)
    affinity = MatMul(query, keys)
    shares = Softmax(affinity)
    attended = MatMul(shares, normal)
    mean = ReduceMean(attended, one)
    tokens = LogSoftmax(mean)

    raised = ScatterElements<axis = 2, reduction = "add">(scores, places, bonus)
    best, order = TopK(raised, two)
    survivors = NonMaxSuppression(boxes, scores, five, half)
    kept = Cast<to = 1>(survivors)
    high = Greater(scores, half)
    where = NonZero(high)
    found = Cast<to = 1>(where)

    sizes = Shape(x)
    length = Gather(sizes, last)
    counted = Range(zero, length, step)
    all_sizes = Concat<axis = 0>(sizes, counted)
    ramp = Cast<to = 1>(all_sizes)

    stored = QuantizeLinear(x, eighth, middle)
    sums = ConvInteger<strides = [4, 4]>(stored, w_bytes, middle)
    exact = Cast<to = 1>(sums)

    amount = Cast<to = 7>(turn)
    doubled = Mul(amount, two)
    extent = Concat<axis = 0>(doubled, two)
    filled = Expand(turn, extent)

    is_late = Greater(turn, half)
    chosen = If(is_late) <
        then_branch = late () => (float[?, ?, ?] a) { a = MatMul(mean, w_query) },
        else_branch = early () => (float[?, ?, ?] b) { b = Slice(rows, one, five, one) }>
}
"""

_WEIGHTS = {
    "w_stem": (16, 3, 3, 3),
    "b_stem": (16,),
    "w_wide": (16, 16, 3, 3),
    "w_depthwise": (16, 1, 3, 3),
    "w_spread": (16, 4, 2, 2),
    "gain": (16,),
    "w_query": (16, 16),
}


def model_of(text: str, weights: Mapping[str, NDArray[Any]]) -> bytes:
    proto = onnx.parser.parse_model(text)
    for name, array in weights.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto.SerializeToString()


def model() -> bytes:
    generator = np.random.default_rng(0)
    arrays = {
        name: generator.normal(0, 0.2, shape).astype(np.float32) for name, shape in _WEIGHTS.items()
    }
    # Seven bits, since ONNX Runtime saturates with more on some x86 CPUs.
    small = generator.integers(-64, 64, (5, 3, 3, 3), np.int8)
    return model_of(_TEXT, {**arrays, "w_bytes": small})


def cases() -> list[Arrays]:
    """Inputs of different shapes, which take both branches."""
    generator = np.random.default_rng(1)
    return [
        {
            "x": generator.integers(-16, 16, shape).astype(np.float32) / 8,
            "boxes": generator.random((1, 6, 4), np.float32),
            "scores": generator.random((1, 1, 6), np.float32),
            "turn": np.array(turn, np.float32),
        }
        for shape, turn in (((1, 3, 24, 24), 2), ((2, 3, 11, 14), 0))
    ]


def as_metadata(cases: list[Arrays]) -> dict[str, str]:
    """Each case has the inputs and the outputs."""
    return {"cases": str(len(cases))} | {
        f"{number} {name}": " ".join(map(str, [array.ndim, *array.shape, *array.flat]))
        for number, case in enumerate(cases)
        for name, array in case.items()
    }


def main(path: str) -> None:
    engine = tenon.load(model())
    peer = onnxruntime.InferenceSession(model())
    names = [info.name for info in engine.outputs]
    solved = []
    for inputs in cases():
        engine.run(inputs)
        solved.append(inputs | dict(zip(names, peer.run(names, inputs), strict=True)))
    engine.save(path, as_metadata(solved))


if __name__ == "__main__":
    main(sys.argv[1])
