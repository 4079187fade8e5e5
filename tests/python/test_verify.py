"""`tenon.verify`, pins, and the command."""

import json
import pickle

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantFormat, QuantType

import devices
import tenon
from quantized_models import (
    detector,
    network,
    quantized_by_onnxruntime,
    relative_error,
    samples,
    with_weights,
)
from tenon.cli import main

DATA = samples((1, 32, 16, 16), 3)
HALVES = with_weights(
    """(float16[4, 8] x) => (float16[4, 8] y) {
        product = Mul(x, w) shifted = Add(product, one) square = Mul(shifted, shifted)
        mean = ReduceMean(square, last) y = Div(square, mean) }""",
    w=np.full(8, 80, np.float16),
    one=np.float16(1),
    last=np.int64([-1]),
).SerializeToString()
LARGE = np.full((4, 8), 5, np.float16)


@pytest.fixture
def blind(tmp_path):
    """A quantised detector whose scores all round to 0."""
    onnx.save(detector(), tmp_path / "float.onnx")
    return quantized_by_onnxruntime(detector(), DATA, tmp_path / "q.onnx", per_channel=True)


def test_a_float_model_passes_with_its_fusions():
    (x,) = samples((1, 3, 24, 24), 1)
    result = tenon.verify(network().SerializeToString(), x)
    assert result.passed
    assert result.tolerance == 1e-4
    assert 0 < result.outputs[0].error < 1e-5
    nodes = [step.node for step in result.steps]
    assert nodes[-1] == "y"
    assert not {"stem", "gate"} & set(nodes)


def test_the_first_node_that_overflows_is_named_inside_its_step():
    result = tenon.verify(HALVES, LARGE)
    assert result.outputs[0].non_finite == LARGE.size
    assert (result.first_failure.node, result.first_failure.op_type) == ("square", "Mul")


@pytest.mark.every_device
def test_pins_widen_a_model_in_float16():
    engine = tenon.load(HALVES, pins={"square": "fp32", "mean": "fp32", "y": "fp32"})
    np.testing.assert_array_equal(engine.run(LARGE)["y"], np.ones((4, 8), np.float16), strict=True)


@pytest.mark.gpu
def test_pins_escape_half_precision_on_a_gpu():
    model = with_weights(
        "(float[16, 16] x) => (float[16, 16] y) {"
        "a = MatMul(x, w) b = MatMul(a, w) y = MatMul(b, w) }",
        w=np.eye(16, dtype=np.float32) * 1000,
    ).SerializeToString()
    x = np.ones((16, 16), np.float32)
    assert tenon.verify(model, x, devices.current, "half").first_failure.node == "y"
    assert tenon.verify(model, x, devices.current, "half", pins={"y": "fp32"}).passed


@pytest.mark.parametrize("with_reference", [False, True])
def test_scores_that_vanish_beside_boxes_fail(blind, with_reference):
    reference = blind.with_name("float.onnx") if with_reference else None
    result = tenon.verify(blind, DATA[0], reference=reference)
    assert result.tolerance == 0.1
    assert result.outputs[0].error > 0.5
    assert result.first_failure.node == "y"
    assert tenon.verify(blind, DATA[0], reference=reference, pins={"y": "fp32"}).passed


def test_a_pinned_layer_runs_on_floats_and_the_others_do_not(blind):
    engine = tenon.load(blind, pins={"head_*": "fp32", "y": "fp32"})
    kernels = {node: step.kernel for step in engine.profile(DATA[0], 1) for node in step.nodes}
    assert "int8" in kernels["body"]
    assert "int8" not in kernels["head_logits"]
    expected = tenon.load(blind.with_name("float.onnx")).run(DATA[0])["y"]
    for each in (engine, pickle.loads(pickle.dumps(engine))):
        assert relative_error(each.run(DATA[0])["y"][:, 4:], expected[:, 4:]) < 0.02


@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_pins_keep_the_saturation_that_stands_for_relu(form, tmp_path):
    data = samples((1, 3, 24, 24), 3)
    path = quantized_by_onnxruntime(
        network(), data, tmp_path / "q.onnx", quant_format=form, activation_type=QuantType.QUInt8
    )
    assert "Relu" not in {node.op_type for node in onnx.load(path).graph.node}
    actual = tenon.load(path, pins={"*": "fp32"}).run(data[0])["y"]
    assert (
        relative_error(actual, tenon.load(network().SerializeToString()).run(data[0])["y"]) < 0.02
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"pins": {"squar": "fp32"}}, "the pin 'squar' matches no node"),
        ({"pins": {"square": "int4"}}, "can be pinned to 'fp32'"),
        ({"pins": ["square"]}, "pins must be a dict"),
        ({"tolerance": -1}, "at least 0"),
        ({"tolerance": "small"}, "must be a number"),
        (
            {
                "reference": with_weights(
                    "(float[1] x) => (float[1] z) { z = Neg(x) }"
                ).SerializeToString()
            },
            "no output 'y'",
        ),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.verify(HALVES, LARGE, **keywords)


def test_an_engine_file_has_no_nodes_to_pin_or_verify(tmp_path):
    tenon.load(HALVES).save(tmp_path / "e.tenon")
    with pytest.raises(tenon.InvalidError, match="pins need the ONNX model"):
        tenon.load(tmp_path / "e.tenon", pins={"y": "fp32"})
    with pytest.raises(tenon.UnsupportedError, match="is an engine file"):
        tenon.verify(tmp_path / "e.tenon", LARGE)


def test_the_command(blind, capsys):
    assert main(["verify", str(blind), "--steps"]) == 1
    out, err = capsys.readouterr()
    assert "body" in out
    assert "node 'y' (Concat) is the first beyond the tolerance of 0.1" in err

    assert main(["verify", str(blind), "--pin", "y=fp32", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["passed"], record["first_failure"]) == (True, None)
    assert record["outputs"][0]["tensor"] == "y"
