"""What a random model is made of: nodes whose shapes are known for each of a few runs."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

RUNS = 3
"""A size is an array with one number for each run, and a shape is an array of sizes."""


@dataclass
class Value:
    name: str
    shape: np.ndarray

    @property
    def rank(self):
        return len(self.shape)

    def fixed(self, axis):
        """The size of an axis, or 0 if that changes from run to run."""
        size = self.shape[axis]
        return int(size[0]) if (size == size[0]).all() else 0

    def resized(self, axis, size):
        shape = self.shape.copy()
        shape[axis] = size
        return shape


def shape_of(*sizes):
    return np.array([np.broadcast_to(size, RUNS) for size in sizes]).reshape(-1, RUNS)


class Graph:
    """`precision` is "fp32", "fp16" or "int8", in which most values are quantised."""

    def __init__(self, seed, precision):
        self.rng = np.random.default_rng(seed)
        self.precision = precision
        self.dtype = np.dtype(np.float16 if precision == "fp16" else np.float32)
        self.nodes = []
        self.constants = {}
        self.inputs = []
        self.results = {}
        self.outputs = []
        self._weights = {}
        self._byte = self.pick(np.uint8, np.int8)
        self._step = self._new_step()

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def noise(self, shape):
        return self.rng.standard_normal(shape).astype(self.dtype)

    def input(self, shape):
        self.inputs.append(Value(f"x{len(self.inputs)}", shape))
        return self._rounded(self.inputs[-1])

    def constant(self, values, dtype=None):
        """Lists are of integers, and other floats take the graph's type."""
        name = f"c{len(self.constants)}"
        dtype = dtype or (np.int64 if isinstance(values, list) else self.dtype)
        self.constants[name] = np.array(values, dtype)
        return name

    def weights(self, shape, axis):
        """For a layer whose output channels are along `axis`. They may be an earlier layer's."""
        if (shape, axis) in self._weights and self.chance(0.6):
            return self._weights[shape, axis]
        spread = (shape[axis] / np.prod(shape)) ** 0.5
        if self.precision == "int8" and self.chance(0.9):
            count = self.pick((), shape[axis])
            zeros = self.rng.integers(-20, 20, count) * self.chance(0.2)
            byte, middle = self.pick((np.int8, 0), (np.int8, 0), (np.uint8, 128))
            name = self.helper(
                "DequantizeLinear",
                self.constant(self.rng.integers(-128, 128, shape) + middle, byte),
                self.constant(self.rng.uniform(0.7, 1.3, count) * spread / 74),
                self.constant(zeros + middle, byte),
                axis=axis,
            )
        else:
            name = self.constant(self.noise(shape) * spread)
        self._weights[shape, axis] = name
        return name

    def helper(self, op, *inputs, **attributes):
        """A node whose result is not compared, and not disturbed."""
        name = f"v{len(self.nodes)}"
        names = [x.name if isinstance(x, Value) else x for x in inputs]
        self.nodes.append(helper.make_node(op, names, [name], **attributes))
        return name

    def exact(self, op, *inputs, shape=None, **attributes):
        """A node that gives floats, in the shape of its first input unless `shape` is given."""
        name = self.helper(op, *inputs, **attributes)
        self.results[name] = Value(name, inputs[0].shape if shape is None else shape)
        return self.results[name]

    def node(self, op, *inputs, **keywords):
        """As `exact`, but the result may be quantised."""
        return self._rounded(self.exact(op, *inputs, **keywords))

    def _new_step(self):
        # A zero point at the low end does the work of a Relu.
        zero = np.iinfo(self._byte).min + self.pick(0, 128, self.rng.integers(64, 192))
        return self.constant(self.rng.uniform(0.015, 0.05)), self.constant(zero, self._byte)

    def _rounded(self, x):
        if self.precision != "int8" or self.chance(0.2):
            return x
        if self.chance():
            self._step = self._new_step()
        stored = self.helper("QuantizeLinear", x, *self._step)
        return Value(self.helper("DequantizeLinear", stored, *self._step), x.shape)

    def model(self, dtype=None) -> onnx.ModelProto:
        """With `dtype`, its floats are converted to that."""
        dtype = np.dtype(dtype or self.dtype)
        code = helper.np_dtype_to_tensor_dtype(dtype)
        graph = helper.make_graph(
            self.nodes,
            "random",
            [
                helper.make_tensor_value_info(
                    x.name, code, [x.fixed(axis) or None for axis in range(x.rank)]
                )
                for x in self.inputs
            ],
            [helper.make_tensor_value_info(y.name, code, None) for y in self.outputs],
            [
                numpy_helper.from_array(x.astype(dtype) if x.dtype.kind == "f" else x, name)
                for name, x in self.constants.items()
            ],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
