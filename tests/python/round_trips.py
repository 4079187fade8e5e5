"""What the tests of export and of MLIR share: every operator's cases, and random networks."""

import re
import runpy

import numpy as np
import onnx.parser
from onnx import numpy_helper

import test_ops_composed as composed
import test_ops_control as control
import test_ops_dots as dots
import test_ops_pointwise as pointwise
import test_ops_shapes as shapes
from op_cases import Case, i64, integers, noise
from plugin_models import ROOT
from test_traps import TRAPS

# A model with every built-in primitive, and inputs of two shapes that take both of its branches.
_SAMPLE = runpy.run_path(str(ROOT / "tests/runtime/save_sample.py"))
SAMPLE_MODEL: bytes = _SAMPLE["model"]()
SAMPLE_INPUTS = _SAMPLE["cases"]()

_IMAGE = {"x": noise(2, 3, 7, 6)}
_POOL = "y = AveragePool<kernel_shape=[3,2], strides=[2,3], pads=[1,0,0,1], ceil_mode=1{}>(x)"
# Each takes a path through the exporter that no operator's own case does.
_CORNERS = [
    Case("overhang", 19, _POOL.format(""), _IMAGE),
    Case("overhang after counted pads", 19, _POOL.format(", count_include_pad=1"), _IMAGE),
    Case(
        "transposed beyond its stride",
        19,
        "y = ConvTranspose<strides=[2,2], output_shape=[19,13], group=3>(x, w, b)",
        _IMAGE,
        {"w": noise(3, 2, 3, 3), "b": noise(6)},
    ),
    Case(
        "remainder of large integers",
        19,
        "y = Mod(x, d)",
        {"x": integers(np.int64, 9), "d": i64([7, -7, 2**55 + 1] * 3)},
    ),
]
CASES = [
    *dots.WINDOWS,
    *dots.PRODUCTS,
    *dots.ATTENTION,
    *dots.QUANTISED,
    *pointwise.POINTWISE,
    *pointwise.REDUCING,
    *shapes.ADDRESSING,
    *shapes.RESIZING,
    *shapes.SELECTING,
    *composed.SAMPLING,
    *composed.SEQUENTIAL,
    *composed.COMPUTED,
    *control.CONTROL,
    *TRAPS,
    *_CORNERS,
]

# From an image `a` of 8 channels and an earlier one `b` to `y`.
_LAYERS = [
    "y = Conv<pads=[1,1,1,1]>(a, w3, bias)",
    'y = Conv<auto_pad="SAME_UPPER", group=8>(a, depthwise)',
    "y = Conv(a, w1)",
    "t = ConvTranspose<strides=[2,2]>(a, w2) y = MaxPool<kernel_shape=[2,2], strides=[2,2]>(t)",
    't = Resize<mode="linear">(a, , twice) y = Conv<strides=[2,2]>(t, w2)',
    "y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(a)",
    "t = Concat<axis=1>(a, b) y = Slice(t, four, twelve, one)",
    "t = GlobalAveragePool(a) u = Conv(t, w1) v = HardSigmoid(u) y = Mul(a, v)",
    "y = Add(a, b)",
    "y = Relu(a)",
    "y = LeakyRelu(a)",
    "y = HardSwish(a)",
    "y = InstanceNormalization(a, bias, bias)",
]


def random_network(seed: int, dynamic: bool) -> tuple[bytes, np.ndarray]:
    """A convolutional network in which no value has to be transposed, and an input for it."""
    generator = np.random.default_rng(seed)
    nodes = ["v0 = Conv(x, w1)"]
    count = generator.integers(4, 12)
    for index in range(1, count):
        names = {"a": f"v{index - 1}", "b": f"v{generator.integers(index)}", "y": f"v{index}"}
        names |= {name: f"{name}_{index}" for name in "tuv"}
        layer = generator.choice(_LAYERS)
        nodes.append(re.sub(r"\b[abtuvy]\b", lambda found, names=names: names[found[0]], layer))
    shape = "n, 8, h, w" if dynamic else "2, 8, 6, 5"
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 19]>
        network (float[{shape}] x) => (float[?, ?, ?, ?] y)
        <float[4] twice = {{1, 1, 2, 2}}, int64[1] one = {{1}}, int64[1] four = {{4}},
         int64[1] twelve = {{12}}> {{ {" ".join(nodes)} y = Conv(v{count - 1}, w1) }}""")
    weights = {f"w{size}": (8, 8, size, size) for size in (1, 2, 3)}
    for name, sizes in (weights | {"depthwise": (8, 1, 2, 3), "bias": (8,)}).items():
        values = generator.normal(0, np.prod(sizes[1:]) ** -0.5, sizes).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model.SerializeToString(), generator.normal(size=(2, 8, 6, 5)).astype(np.float32)
