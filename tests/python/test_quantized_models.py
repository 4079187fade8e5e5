"""Models from ONNX Runtime's quantiser run on integer kernels, and as the specification says."""

import re

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import tenon
from quantized_models import (
    as_specified,
    network,
    quantized_by_onnxruntime,
    relative_error,
    samples,
    with_weights,
)

DATA = samples((2, 3, 24, 24), 3)
SETTINGS = {
    "uint8": {"activation_type": QuantType.QUInt8, "per_channel": True},
    "int8": {"activation_type": QuantType.QInt8, "per_channel": True},
    "per_tensor": {"activation_type": QuantType.QInt8},
    "uint8_weights": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
    "float_weights": {"per_channel": True, "extra_options": {"AddQDQPairToWeight": True}},
}


def kernels_of(engine, x):
    """By ONNX node."""
    return {node: step.kernel for step in engine.profile(x, 1) for node in step.nodes}


def assert_on_integers(engine):
    kernels = kernels_of(engine, DATA[0])
    assert "reference" not in kernels.values()
    for layer in ("stem", "dense", "wide", "y"):
        assert "-int8" in kernels.get(layer, kernels.get(f"{layer}_quant"))


@pytest.mark.every_device
@pytest.mark.parametrize("setting", SETTINGS)
def test_each_layer_is_within_one_step(setting, tmp_path):
    path = quantized_by_onnxruntime(network(), DATA, tmp_path / "q.onnx", **SETTINGS[setting])
    assert_on_integers(tenon.load(path))

    # With every quantised tensor as an input, the layers' differences cannot add up.
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    graph, infos = model.graph, {info.name: info for info in model.graph.value_info}
    weights = {tensor.name for tensor in graph.initializer}
    rounders = [
        n for n in graph.node if n.op_type == "QuantizeLinear" and n.input[0] not in weights
    ]
    graph.output.extend(infos[node.output[0]] for node in rounders)
    expected = as_specified(model.SerializeToString(), {"x": DATA[0]})
    feed = {"x": DATA[0]}
    for name in (node.output[0] for node in rounders):
        feed[f"given {name}"] = expected[name]
        graph.input.append(infos[name])
        graph.input[-1].name = f"given {name}"
        for node in graph.node:
            node.input[:] = [f"given {name}" if each == name else each for each in node.input]

    actual = tenon.load(model.SerializeToString()).run(feed)
    assert len(rounders) >= 10
    for name in (node.output[0] for node in rounders):
        steps = np.abs(actual[name].astype(int) - expected[name])
        assert steps.max() <= 1, name
        assert steps.mean() < 0.01, name


@pytest.mark.every_device
@pytest.mark.parametrize("form", [QuantFormat.QDQ, QuantFormat.QOperator])
def test_a_whole_model_in_either_form(form, tmp_path):
    path = quantized_by_onnxruntime(
        network(), DATA, tmp_path / "q.onnx", quant_format=form, **SETTINGS["uint8_weights"]
    )
    expected = as_specified(path, {"x": DATA[0]})["y"]
    assert relative_error(tenon.load(path).run(DATA[0])["y"], expected) < 0.01
    assert_on_integers(tenon.load(path))


@pytest.mark.every_device
def test_only_bytes_are_stored_between_layers(tmp_path):
    path = quantized_by_onnxruntime(network(), DATA, tmp_path / "q.onnx", **SETTINGS["uint8"])
    lines = tenon.load(path).graph_text().splitlines()
    movers = [line for line in lines if any(f"= {x}" in line for x in ("pool", "resize", "concat"))]
    assert len(movers) == 3
    assert all("uint8[" in line.split("=")[0] for line in movers)


def test_two_layers_that_meet_in_a_sum_each_round_their_own(tmp_path):
    model = with_weights(
        """(float[n, 3, 24, 24] x) => (float[n, 8, 24, 24] y) {
            a = Conv(x, v) b = Conv(x, w) y = Add(a, b) }""",
        v=(8, 3, 1, 1),
        w=(8, 3, 1, 1),
    )
    path = quantized_by_onnxruntime(model, DATA, tmp_path / "q.onnx", **SETTINGS["uint8"])
    assert re.findall("= (conv|map)", tenon.load(path).graph_text())[1:] == ["conv", "map"] * 2


@pytest.mark.every_device
def test_an_engine_file_keeps_the_integer_layers(tmp_path):
    path = quantized_by_onnxruntime(network(), DATA, tmp_path / "q.onnx", **SETTINGS["int8"])
    engine = tenon.load(path)
    expected = engine.run(DATA[0])["y"]
    engine.save(tmp_path / "q.tenon")
    saved = tenon.load(tmp_path / "q.tenon")
    np.testing.assert_array_equal(saved.run(DATA[0])["y"], expected)
    assert_on_integers(saved)


def test_an_export_keeps_the_layers_on_floats(tmp_path):
    path = quantized_by_onnxruntime(network(), DATA, tmp_path / "q.onnx", **SETTINGS["int8"])
    tenon.export(path, tmp_path / "plain.onnx", host="tensorrt")
    assert not any("Integer" in n.op_type for n in onnx.load(tmp_path / "plain.onnx").graph.node)
    actual, expected = (
        as_specified(p, {"x": DATA[0]})["y"] for p in (tmp_path / "plain.onnx", path)
    )
    assert relative_error(actual, expected) < 0.01


def test_sixteen_bit_activations_run_on_floats(tmp_path):
    path = quantized_by_onnxruntime(
        network(),
        DATA,
        tmp_path / "q.onnx",
        activation_type=QuantType.QInt16,
        extra_options={"UseQDQContribOps": True},
    )
    engine = tenon.load(path)
    assert "reference" not in kernels_of(engine, DATA[0]).values()
    assert relative_error(engine.run(DATA[0])["y"], as_specified(path, {"x": DATA[0]})["y"]) < 1e-3


@pytest.mark.every_device
def test_a_dynamically_quantised_layer_is_one_product(tmp_path):
    model = with_weights(
        "(float[2, 9, 40] x) => (float[2, 9, 50] y) { y = MatMul(x, w) }", w=(40, 50)
    )
    quantization.quantize_dynamic(model, tmp_path / "q.onnx", weight_type=QuantType.QUInt8)
    (x,) = samples((2, 9, 40), 1)
    engine = tenon.load(tmp_path / "q.onnx")
    expected = as_specified(tmp_path / "q.onnx", {"x": x})["y"]
    np.testing.assert_allclose(engine.run(x)["y"], expected, rtol=1e-5, atol=1e-6)
    assert sum("-int8" in step.kernel for step in engine.profile(x, 1)) == 1


def test_scales_along_the_inputs_of_a_layer_leave_it_on_floats():
    generator = np.random.default_rng(0)
    model = with_weights(
        """(uint8[3, 4] x) => (float[3, 4] y) {
            a = DequantizeLinear(x, s) b = DequantizeLinear<axis = 0>(w, rows)
            y = MatMul(a, b) }""",
        s=np.float32(0.5),
        w=generator.integers(-128, 128, (4, 4), np.int8),
        rows=np.float32([1, 2, 4, 8]),
    ).SerializeToString()
    x = generator.integers(0, 256, (3, 4), np.uint8)
    np.testing.assert_array_equal(tenon.load(model).run(x)["y"], as_specified(model, {"x": x})["y"])
