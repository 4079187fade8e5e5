"""Small float models with weights, and the same through ONNX Runtime's quantiser."""

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from model_text import serialize


def with_weights(graph, **weights):
    """A shape stands for seeded weights that keep the size of the values."""
    model = onnx.load_from_string(serialize(graph))
    generator = np.random.default_rng(0)
    for name, value in weights.items():
        if isinstance(value, tuple):
            depth = value[0] if len(value) == 2 else np.prod(value[1:]) if len(value) > 1 else 10
            value = (generator.standard_normal(value) * np.sqrt(2 / depth)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def network():
    """One of each thing that lies between the layers of a vision model."""
    return with_weights(
        """(float[n, 3, 24, 24] x) => (float[n, 10] y) {
            stem = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
            relu = Relu(stem)
            pool = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(relu)
            dense = Conv<pads = [1, 1, 1, 1]>(pool, w2, b2)
            gate = Sigmoid(dense)
            silu = Mul(dense, gate)
            depthwise = Conv<pads = [1, 1, 1, 1], group = 32>(silu, w3)
            residual = Add(depthwise, pool)
            large = Resize<mode = "nearest">(residual, , twice)
            joined = Concat<axis = 1>(large, relu)
            wide = Conv(joined, w4)
            mean = GlobalAveragePool(wide)
            flat = Flatten(mean)
            y = Gemm(flat, w5, b5)
        }""",
        **{"w1": (32, 3, 3, 3), "b1": (32,), "w2": (32, 32, 3, 3), "b2": (32,)},
        **{"w3": (32, 1, 3, 3), "w4": (64, 64, 1, 1), "w5": (64, 10), "b5": (10,)},
        twice=np.float32([1, 1, 2, 2]),
    )


def detector():
    """Its output has boxes in pixels beside scores, which one scale cannot serve."""
    return with_weights(
        """(float[1, 32, 16, 16] x) => (float[1, 12, 16, 16] y) {
            body = Conv<pads = [1, 1, 1, 1]>(x, w1)
            head_boxes = Conv(body, w2)
            head_logits = Conv(body, w3)
            head_pixels = Mul(head_boxes, size)
            head_scores = Sigmoid(head_logits)
            y = Concat<axis = 1>(head_pixels, head_scores)
        }""",
        **{"w1": (32, 32, 3, 3), "w2": (4, 32, 1, 1), "w3": (8, 32, 1, 1)},
        size=np.float32(200),
    )


def samples(shape, count, seed=1):
    return list(np.random.default_rng(seed).standard_normal((count, *shape), np.float32))


def quantized_by_onnxruntime(model, data, path, **options):
    class Reader(quantization.CalibrationDataReader):
        remaining = iter(data)

        def get_next(self):
            return None if (x := next(self.remaining, None)) is None else {"x": x}

    quantization.quantize_static(model, path, Reader(), **options)
    return path


def as_specified(model, inputs):
    """The outputs when ONNX Runtime computes every node as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)
