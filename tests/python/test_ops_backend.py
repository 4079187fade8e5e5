"""`tenon.backend`, and the list of operators."""

import re
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto, helper

import tenon
import tenon.backend
from model_text import serialize
from op_cases import f32

PAGE = Path(__file__).parents[2] / "docs/coverage.md"


def parse(graph):
    return onnx.load_from_string(serialize(graph))


def test_inputs_and_outputs_go_by_position_or_name():
    model = parse("(float[n] a, float[n] b) => (y, z) { y = Sub(a, b)  z = Neg(a) }")
    prepared = tenon.backend.prepare(model)
    for inputs in ([f32([5]), f32([2])], {"b": f32([2]), "a": f32([5])}):
        outputs = prepared.run(inputs)
        assert (outputs[0], outputs["z"]) == (3, -5)
    with pytest.raises(tenon.InvalidError, match="has 2 inputs, not 1"):
        prepared.run(f32([5]))


def test_one_node():
    node = helper.make_node("Softmax", ["x"], ["y"], axis=0)
    x = np.zeros((2, 3), np.float32)
    assert np.allclose(tenon.backend.run_node(node, [x])[0], 1 / 2)
    assert np.allclose(tenon.backend.run_node(node, [x], opset_version=11)[0], 1 / 6)


def test_bfloat16():
    x = f32([1, 2.5]).astype(helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16))
    model = parse("(bfloat16[2] x) => (bfloat16[2] y, bfloat16[2] x) { y = Add(x, x) }")
    y, same = tenon.backend.run_model(model, {"x": x})
    assert (y.dtype, y.tolist(), same.tolist()) == (x.dtype, [2, 5], [1, 2.5])


def test_compatibility():
    assert tenon.backend.is_compatible(parse("(float[2] x) => (y) { y = Relu(x) }"))
    assert not tenon.backend.is_compatible(parse("(float[2] x) => (y) { y = com.acme.Warp(x) }"))
    assert tenon.backend.supports_device("CPU")
    assert not tenon.backend.supports_device("CUDA:99")


def table():
    """One row for each domain and initial letter."""
    rows = {}
    for info in tenon.builtin_operators():
        since = f" ({info.since})" if info.since > (1 if info.domain else 7) else ""
        rows.setdefault(f"`{info.domain}`" if info.domain else info.name[0], []).append(
            info.name + since
        )
    lines = [f"| {key} | {', '.join(names)} |\n" for key, names in rows.items()]
    return "| | operators |\n| --- | --- |\n" + "".join(lines)


def page_with_table():
    return re.sub(r"\| \| operators \|\n(\|.*\n)*", table(), PAGE.read_text())


def test_the_documented_table_is_current():
    assert table() in PAGE.read_text(), f"run 'python {__file__}' to write it again"
    assert page_with_table() == PAGE.read_text()


def test_standard_operators_that_are_not_listed_are_documented():
    listed = {info.name for info in tenon.builtin_operators() if not info.domain}
    missing = {
        schema.name
        for schema in onnx.defs.get_all_schemas()
        if not schema.domain and schema.since_version <= 29 and schema.name not in listed
    }
    assert missing == set(
        re.findall(r"\w+", re.search("It lacks (.*?)[.]", PAGE.read_text(), re.S)[1])
    ) - {"and"}


if __name__ == "__main__":
    PAGE.write_text(page_with_table())
