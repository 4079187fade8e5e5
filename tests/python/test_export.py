"""`tenon.export`: what it writes is valid ONNX, and means the same to Tenon and ONNX Runtime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import plugin_models
import tenon
from model_text import load_text, serialize
from op_cases import assert_same, each_case, noise
from round_trips import CASES, SAMPLE_INPUTS, SAMPLE_MODEL, random_network
from tenon.cli import main

PLUGINS = [plugin_models.EXAMPLE_OPS, plugin_models.TEST_OPS]
BETWEEN_CONVOLUTIONS = """(float[n, 2, h, w] x) => (float[n, 2, p, q] y)
    <float[2, 2, 1, 1] k = {{1, 2, -3, 0.5}}> {{ a = Conv(x, k) b = {} y = Conv(b, k) }}"""


@pytest.fixture
def exported(tmp_path):
    def export(model, **options):
        tenon.export(model, tmp_path / "exported.onnx", **options)
        proto = onnx.load(tmp_path / "exported.onnx")
        onnx.checker.check_model(proto, full_check=True)
        return proto

    return export


def in_runtime(proto, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    outputs = onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)
    return {port.name: array for port, array in zip(proto.graph.output, outputs, strict=True)}


def in_tenon(proto, inputs, plugins=()):
    return tenon.load(proto.SerializeToString(), threads=1, plugins=plugins).run(inputs)


def assert_all_same(actual, right):
    assert list(actual) == list(right)
    for name in right:
        assert_same(actual[name], right[name])


def operators(proto):
    return Counter(node.op_type for node in proto.graph.node)


def attributes(node):
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


@each_case(CASES)
def test_operator(case, dynamic, exported):
    engine = case.load(dynamic)
    right = engine.run(case.inputs)
    proto = exported(engine)
    assert_all_same(in_tenon(proto, case.inputs), right)
    # On some x86 CPUs, ONNX Runtime saturates sums of 8-bit products. It still has to run them.
    actual = in_runtime(proto, case.inputs)
    if {"ConvInteger", "MatMulInteger"} & set(operators(proto)):
        actual = dict(zip(actual, ReferenceEvaluator(proto).run(None, case.inputs), strict=True))
    assert_all_same(actual, right)


def test_every_primitive_from_an_engine_file(exported, tmp_path):
    engine = tenon.load(SAMPLE_MODEL)
    # All but "custom", which has tests below.
    assert len(engine.primitive_counts()) == 25
    engine.save(tmp_path / "sample.tenon")
    proto = exported(tmp_path / "sample.tenon")
    assert tenon.load(proto.SerializeToString()).inputs == engine.inputs
    for inputs in SAMPLE_INPUTS:
        assert_all_same(in_tenon(proto, inputs), engine.run(inputs))
        assert_all_same(in_runtime(proto, inputs), engine.run(inputs))


@pytest.mark.parametrize("seed", range(40))
def test_convolutional_networks_have_no_transposes(seed, exported):
    model, x = random_network(seed, dynamic=seed % 2 == 1)
    proto = exported(model)
    assert "Transpose" not in operators(proto)
    assert_all_same(in_runtime(proto, {"x": x}), tenon.load(model).run(x))


@pytest.mark.parametrize("seed", range(20))
def test_half_precision_casts_only_at_the_ends(seed, exported):
    model, x = random_network(seed, dynamic=seed % 2 == 1)
    proto = onnx.shape_inference.infer_shapes(exported(model, precision="half"))
    types = {info.name: info.type.tensor_type.elem_type for info in proto.graph.value_info}
    layers = [node for node in proto.graph.node if node.op_type.startswith("Conv")]
    assert {types[node.output[0]] for node in layers} == {onnx.TensorProto.FLOAT16}
    assert (operators(proto)["Cast"], operators(proto)["Transpose"]) == (2, 0)
    actual, right = in_runtime(proto, {"x": x})["y"], tenon.load(model).run(x)["y"]
    assert actual.dtype == np.float32
    # A dozen layers, each of which rounds to 11 bits.
    np.testing.assert_allclose(actual, right, atol=1e-2 * np.abs(right).max())


def test_half_precision_on_every_primitive(exported):
    engine = tenon.load(SAMPLE_MODEL)
    proto = exported(engine, precision="half")
    for inputs in SAMPLE_INPUTS:
        actual = in_runtime(proto, inputs)
        for name, right in engine.run(inputs).items():
            margin = 1e-2 * np.abs(right).max(initial=0)
            np.testing.assert_allclose(actual[name], right, atol=margin, strict=True)


def test_half_precision_leaves_alone_what_would_overflow(exported):
    engine = load_text("""(float[2, 2] x, float[2, 2] mask) => (float[2, 2] y, float[2, 2] z)
        <float[2, 2] w = {1, 2, 3, 4}, float[2, 2] large = {1e6, 0, 0, 1}> {
            a = MatMul(x, w)  squares = Mul(a, a)  sum = ReduceSum(squares)  b = Div(a, sum)
            y = MatMul(b, large)
            k = Transpose(b)  s = MatMul(b, k)  t = Add(s, mask)  p = Softmax(t)  z = MatMul(p, x)
        }""")
    assert "attention" in engine.primitive_counts()
    inputs = {"x": np.float32([[100, 200], [3, 4]]), "mask": np.float32([[0, -3e38], [-3e38] * 2])}
    actual = in_tenon(exported(engine, precision="half"), inputs)
    for name, right in engine.run(inputs).items():
        np.testing.assert_allclose(actual[name], right, rtol=5e-3)


def test_activations_keep_the_names_that_runtimes_fuse(exported):
    for node in ("Relu(a)", "LeakyRelu(a)", "HardSigmoid(a)"):
        proto = exported(serialize(BETWEEN_CONVOLUTIONS.format(node)))
        assert [each.op_type for each in proto.graph.node] == ["Conv", node[:-3], "Conv"]


def test_tokens_from_patches_are_transposed_once(exported):
    block = "n{0} = LayerNormalization(t{0}, g) m{0} = MatMul(n{0}, w) t{1} = Add(t{0}, m{0})"
    proto = exported(
        serialize(f"""(float[1, 2, 3, 3] x) => (float[1, 9, 2] t3)
            <float[2, 2, 1, 1] k = {{1, 2, 3, 4}}, float[2, 2] w = {{1, 2, 3, 4}},
             float[2] g = {{1, 2}}, int64[3] flat = {{1, 2, 9}}> {{
            a = Conv(x, k)  b = Reshape(a, flat)  t0 = Transpose<perm = [0, 2, 1]>(b)
            {" ".join(block.format(index, index + 1) for index in range(3))} }}""")
    )
    assert (operators(proto)["Transpose"], operators(proto)["LayerNormalization"]) == (1, 3)


def test_pointwise_operators_need_no_plugin(exported):
    @tenon.pointwise("com.example", "ExportedBump")
    def bump(x):
        return tenon.math.where(x > 0, x * x, tenon.math.exp(x) - 1)

    nodes = "com.example.HardSwish(c) c = com.example.ExportedBump(a)"
    model = plugin_models.serialize(BETWEEN_CONVOLUTIONS.format(nodes))
    proto = exported(model, plugins=PLUGINS)
    assert [opset.domain for opset in proto.opset_import] == [""]
    x = noise(2, 2, 3, 4)
    assert_all_same(in_runtime(proto, {"x": x}), tenon.load(model, plugins=PLUGINS).run(x))


@pytest.mark.parametrize(
    ("host", "marks"),
    [
        ("onnxruntime", {}),
        ("tensorrt", {"plugin_namespace": b"com.example", "plugin_version": b"1"}),
    ],
)
def test_kernels_are_kept_and_marked_for_their_host(host, marks, exported):
    node = "com.example.Interp<resizeType = 2, heightScale = 2.0, widthScale = 1.5>(a)"
    engine = plugin_models.load(BETWEEN_CONVOLUTIONS.format(node))
    proto = exported(engine, host=host)
    assert [each.op_type for each in proto.graph.node] == ["Conv", "Interp", "Conv"]
    custom = proto.graph.node[1]
    assert custom.domain == "com.example"
    given = attributes(custom)
    assert (given.pop("tenon_node", None) is not None) == (host == "tensorrt")
    assert given == {"resizeType": 2, "heightScale": 2, "widthScale": 1.5} | marks
    x = noise(2, 2, 3, 4)
    assert_all_same(in_tenon(proto, x, PLUGINS), engine.run(x))


def test_a_kernel_keeps_absent_inputs_and_all_kinds_of_attribute(exported):
    engine = plugin_models.load("""(float[2] a, float[1, 3, 2, 2] c) => (int64[4] y) {
        y = test.Probe<table = int64[2] {1, 7}, list = [0, 7], floats = [0.5], note = "n">(a, , c)
    }""")
    [custom] = [node for node in exported(engine).graph.node if node.domain == "test"]
    assert list(custom.input) == ["a", "", "c"]
    given = attributes(custom)
    assert onnx.numpy_helper.to_array(given.pop("table")).tolist() == [1, 7]
    assert given == {"list": [0, 7], "floats": [0.5], "note": b"n"}


@pytest.mark.parametrize("host", ["onnxruntime", "tensorrt"])
def test_a_kernel_drops_its_last_inputs_if_they_are_absent(host, exported):
    engine = plugin_models.load('(float[2] x) => (float[2] y) { y = test.Shift(x, "") }')
    assert list(exported(engine, host=host).graph.node[0].input) == ["x"]


def test_a_kernel_in_a_branch_has_its_types_declared(exported):
    engine = plugin_models.load("""(float[n] x, bool c) => (float[n] y) { y = If(c) <
        then_branch = yes () => (float[n] a) { t = test.Shift(x)  a = Neg(t) },
        else_branch = no () => (float[n] b) { b = Abs(x) }> }""")
    proto = exported(engine)
    [declared] = attributes(proto.graph.node[0])["then_branch"].value_info
    assert declared.type == proto.graph.input[0].type
    inputs = {"x": noise(3), "c": np.array(True)}
    assert_all_same(in_tenon(proto, inputs, PLUGINS), engine.run(inputs))


def test_outputs_may_be_inputs_constants_and_each_other(exported):
    engine = load_text("""(float[n] x) => (float[n] x, float[2] c, float[n] a, float[n] b)
        <float[2] k = {1, 2}> { c = Identity(k)  a = Neg(x)  b = Identity(a) }""")
    inputs = {"x": noise(3)}
    assert_all_same(in_runtime(exported(engine), inputs), engine.run(inputs))


def test_the_command(tmp_path, capsys):
    source, target = tmp_path / "model.onnx", tmp_path / "plain.onnx"
    source.write_bytes(
        plugin_models.serialize(BETWEEN_CONVOLUTIONS.format("com.example.HardSwish(a)"))
    )
    line = ["export", str(source), "--plugin", str(plugin_models.EXAMPLE_OPS), "-o"]
    assert main([*line, str(target), "--precision", "half", "--host", "tensorrt"]) == 0
    assert operators(onnx.load(target))["Cast"] == 2
    assert main([*line, str(source)]) == 1
    assert "is the model itself" in capsys.readouterr().err
    weights = tmp_path / "model.data"
    weights.write_bytes(b"\x08 weights")
    assert main([*line, str(weights)]) == 1
    assert "another kind of file is there" in capsys.readouterr().err
    assert weights.read_bytes() == b"\x08 weights"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.onnx", {"host": "mnn"}, "must be 'onnxruntime' or 'tensorrt', not 'mnn'"),
        ("a.onnx", {"precision": "int8"}, "must be 'fp32' or 'half', not 'int8'"),
        ("missing/a.onnx", {}, "cannot save to"),
    ],
)
def test_an_error_leaves_no_file(name, options, message, tmp_path):
    with pytest.raises(tenon.InvalidError, match=message):
        tenon.export(SAMPLE_MODEL, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
