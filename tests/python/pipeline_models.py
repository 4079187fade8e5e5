"""Networks whose answers are known, for the tests of images and answers."""

import numpy as np
import onnx

from model_text import serialize

# The mean of each channel, as the score of a class.
COLOUR = serialize(
    "(float[n, 3, 8, 8] x) => (float[n, 3] y) { means = GlobalAveragePool(x) y = Flatten(means) }"
)


def identity(kind: str) -> bytes:
    return serialize(f"({kind} x) => ({kind} y) {{ y = Identity(x) }}")


def detector(boxes, size="64, 64", metadata=None) -> bytes:
    """Sees the same (x, y, width, height, class, score) in any image, among two classes."""
    cells = np.zeros((1, 6, 16), np.float32)
    for cell, (*box, label, score) in enumerate(boxes):
        cells[0, :4, cell], cells[0, 4 + label, cell] = box, score
    model = onnx.load_from_string(
        serialize(
            f"(float[n, 3, {size}] x) => (float[n, 6, 16] y) <int64[3] shape = {{0, 1, 1}}> {{"
            "mean = GlobalAveragePool(x) zero = Sub(mean, mean) axes = Constant<value_ints = [1]>()"
            "one = ReduceMax(zero, axes) flat = Reshape(one, shape) y = Add(cells, flat) }"
        )
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(cells, "cells"))
    onnx.helper.set_model_props(model, metadata or {})
    return model.SerializeToString()
