"""ONNX's own node tests. Tenon may refuse one as unsupported, but must not get it wrong."""

import os
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import devices
import tenon

pytestmark = pytest.mark.every_device

NEWEST_OPSET = 27
# The cases are written for the latest version of each operator. These operators compute the same
# in the newest opset that Tenon reads, so their cases are run as that.
UNCHANGED_SINCE = {
    "BitShift",
    "Cast",
    "Celu",
    "Compress",
    "DepthToSpace",
    "DequantizeLinear",
    "Einsum",
    "GatherND",
    "Mod",
    "OneHot",
    "QuantizeLinear",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "SpaceToDepth",
}
EXCLUDED = {
    # Counts the overhang as padding, against the specification and the other pooling cases.
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    # Want log(1 + x) to full relative precision, where 1 + x rounds to 1.
    "logsoftmax_small_log_probability",
    "sce_small_loss",
    # Wants the very roundings of one order of float16 operations.
    "attention_4d_causal_fp16",
}
if np.lib.NumpyVersion(onnx.__version__) < "1.24.0":
    # These did not round the output's size, so their corners were not aligned.
    EXCLUDED.add("resize_downsample_scales_(linear|cubic)_align_corners")
if devices.on_gpu():
    # Wants one order of roundings too. Its expected values are further from the exact ones than the GPU's are.
    EXCLUDED.add("attention_4d_fp16$")


def as_array(value):
    """None for what is not a tensor of one of NumPy's own types."""
    if isinstance(value, onnx.TensorProto):
        value = numpy_helper.to_array(value)
    is_plain = isinstance(value, np.ndarray | np.generic) and value.dtype.isbuiltin == 1
    return np.asarray(value) if is_plain else None


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        collected = collect_testcases(None)
    chosen = []
    for case in collected:
        inputs, outputs = ([as_array(value) for value in values] for values in case.data_sets[0])
        is_plain = all(array is not None for array in inputs + outputs)
        if is_plain and not re.search("|".join(EXCLUDED), case.name):
            chosen.append((case, inputs, outputs))
    return chosen


def check(case, inputs, outputs, constants):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    if all(node.op_type in UNCHANGED_SINCE for node in model.graph.node):
        for opset in model.opset_import:
            opset.version = min(opset.version, NEWEST_OPSET)
    feeds = {info.name: array for info, array in zip(model.graph.input, inputs, strict=True)}
    for name in list(feeds)[1:] if constants else []:
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop(name), name))
    got = tenon.load(model.SerializeToString(), threads=1).run(feeds)
    for actual, right in zip(got.values(), outputs, strict=True):
        np.testing.assert_allclose(actual, right, rtol=case.rtol, atol=case.atol, strict=True)


@pytest.mark.parametrize(("constants", "least_passed"), [(False, 1200), (True, 1350)])
def test_node_cases(cases, constants, least_passed):
    """With `constants`, all inputs but the first are initializers."""
    passed, wrong = 0, {}
    # Side by side, since a GPU's kernels have to be compiled.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        attempts = [(each[0], pool.submit(check, *each, constants)) for each in cases]
    for case, attempt in attempts:
        try:
            attempt.result()
            passed += 1
        except tenon.UnsupportedError:
            pass
        except (AssertionError, tenon.Error) as error:
            wrong[case.name] = " ".join(str(error).split())[:200]
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert passed >= least_passed
