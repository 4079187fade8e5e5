"""ONNX's own node tests, through `tenon.backend`. One may be refused by name, but not wrong."""

import os
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.runner import Runner

import devices
import tenon
import tenon.backend

pytestmark = pytest.mark.every_device

NUMERIC = {
    getattr(TensorProto, name)
    for name in ["BOOL", "BFLOAT16", "FLOAT16", "FLOAT", "DOUBLE"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
NEWEST_OPSET = 29
TRAINING = "adagrad|adam|momentum|training_mode|training_dropout"

# These count as not passed. Each is still held to the absolute error that explains it.
DEVIATIONS = {
    # The expected values are one draw of NumPy's generator.
    "bernoulli": 1,
    # Counts the overhang as padding, against the specification and the other pooling cases.
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": 0.2,
    # Expects 2e-7 where the exact answer, and Tenon's, is 0.
    "dft_inverse": 1e-6,
    # Want GELU(-4), which is 1e-4, to a relative 1e-3.
    "geglu": 1e-6,
    # Want the very roundings of one order of float16 operations.
    "attention_4d_(causal_)?fp16": 1e-3,
}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        collected = collect_testcases(None)

    def is_in_scope(case):
        ports = [*case.model.graph.input, *case.model.graph.output]
        return (
            all(port.type.tensor_type.elem_type in NUMERIC for port in ports)
            and all(opset.version <= NEWEST_OPSET for opset in case.model.opset_import)
            and not re.search(TRAINING, case.name)
        )

    return list(filter(is_in_scope, collected))


def passes(case, constants):
    """Raises if an answer is wrong by more than a known deviation."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, right = ([as_array(value) for value in values] for values in case.data_sets[0])
    if constants:
        for port, array in list(zip(model.graph.input, inputs, strict=True))[1:]:
            model.graph.initializer.append(numpy_helper.from_array(array, port.name))
        inputs = inputs[:1]
    actual = tenon.backend.prepare(model, devices.current.upper(), threads=1).run(inputs)
    try:
        Runner.assert_similar_outputs(right, actual, case.rtol, case.atol)
    except AssertionError:
        allowed = [error for names, error in DEVIATIONS.items() if re.search(names, case.name)]
        if not allowed:
            raise
        Runner.assert_similar_outputs(right, actual, case.rtol, allowed[0])
        return False
    return True


@pytest.mark.parametrize("constants", [False, True], ids=["inputs", "initializers"])
def test_node_cases(cases, constants):
    """With `constants`, all inputs but the first are initializers."""
    passed, refused, wrong = 0, 0, {}
    # Side by side, since a GPU's kernels have to be compiled.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        attempts = [(case, pool.submit(passes, case, constants)) for case in cases]
    for case, attempt in attempts:
        try:
            passed += attempt.result()
        except tenon.UnsupportedError as error:
            refused += 1
            if not any(node.op_type in str(error) for node in case.model.graph.node):
                wrong[case.name] = f"the refusal names no operator: {error}"
        except (AssertionError, tenon.Error) as error:
            wrong[case.name] = " ".join(str(error).split())[:200]
    print(f"{passed} of {len(cases)} passed, and {refused} were refused")
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert len(cases) > 1900
    assert passed >= len(cases) * (0.95 if devices.on_gpu() else 0.98)
