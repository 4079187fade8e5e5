"""Small ONNX graphs, written as text, that are checked against their right answers."""

from dataclasses import dataclass, field

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import tenon

rng = np.random.default_rng(7)


def noise(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def integers(dtype, *shape):
    """Over the whole range of the type."""
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def f32(values):
    return np.array(values, np.float32)


def i64(values):
    return np.array(values, np.int64)


def row(values):
    return f32(values).reshape(1, 1, 1, -1)


def norm(suffix, channels):
    """The parameters of a BatchNormalization."""
    parameters = {name + suffix: noise(channels) for name in "sbm"}
    return parameters | {"v" + suffix: np.abs(noise(channels)) + 0.5}


def assert_same(actual, right):
    assert actual.shape == right.shape
    assert actual.dtype == right.dtype
    if right.dtype.kind == "f":
        scale = np.abs(right[np.isfinite(right)]).max(initial=0)
        np.testing.assert_allclose(actual, right, rtol=1e-4, atol=2e-5 * scale)
    else:
        np.testing.assert_array_equal(actual, right)


@dataclass
class Case:
    """Nodes in ONNX's text syntax, apart by ";". Arrays in `weights` become initializers.

    The right answer is `expect` where it is given (worked out from the specification), otherwise
    what onnx.reference computes. Where that departs from the specification or cannot run the case,
    `by_runtime` asks ONNX Runtime instead.
    """

    name: str
    opset: int
    body: str
    inputs: dict
    weights: dict = field(default_factory=dict)
    expect: list | None = None
    outputs: tuple = ("y",)
    by_runtime: bool = False
    fixed: tuple = ()
    """The inputs whose shapes must be constant, as they decide a rank or a kernel's size."""

    def model(self, dynamic=False) -> onnx.ModelProto:
        def declare(name, array):
            free = dynamic and name not in self.fixed
            shape = [None] * array.ndim if free else array.shape
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            return helper.make_tensor_value_info(name, dtype, shape)

        graph = helper.make_graph(
            [onnx.parser.parse_node(line) for line in self.body.split(";")],
            self.name,
            [declare(name, array) for name, array in self.inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs],
            [numpy_helper.from_array(array, name) for name, array in self.weights.items()],
        )
        opsets = [helper.make_opsetid("", self.opset)]
        if "com.microsoft" in self.body:
            opsets.append(helper.make_opsetid("com.microsoft", 1))
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def load(self, dynamic=False) -> tenon.Engine:
        return tenon.load(self.model(dynamic).SerializeToString())

    def right_answer(self) -> list:
        if self.expect:
            return self.expect
        model = onnx.shape_inference.infer_shapes(self.model())
        if self.by_runtime:
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.intra_op_num_threads = 1
            options.log_severity_level = 3
            session = onnxruntime.InferenceSession(model.SerializeToString(), options)
            return session.run(None, self.inputs)
        with np.errstate(all="ignore"):
            return ReferenceEvaluator(model).run(None, self.inputs)

    def check(self, dynamic=False) -> None:
        got = self.load(dynamic).run(self.inputs)
        for name, right in zip(self.outputs, self.right_answer(), strict=True):
            assert_same(got[name], np.asarray(right))


def each_case(cases):
    """Runs a test on each case, with declared sizes and with all sizes free."""

    def decorate(test):
        test = pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])(test)
        return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)(test)

    return decorate
