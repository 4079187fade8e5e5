"""MLIR out, and in again through MLIR's own parser where that is installed."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import plugin_models
import tenon
from model_text import load_text
from op_cases import each_case, noise
from round_trips import CASES, SAMPLE_INPUTS, SAMPLE_MODEL
from tenon import _core
from tenon.cli import main

HAS_PARSER = (Path(_core.__file__).resolve().parents[1] / "libtenon_mlir_parser.so").exists()
MLIR_OPT = shutil.which("mlir-opt", path=f"{os.environ.get('MLIR_ROOT', '')}/bin") or shutil.which(
    "mlir-opt"
)
needs_parser = pytest.mark.skipif(not HAS_PARSER, reason="Tenon was built without -DTENON_MLIR=ON")
needs_mlir_opt = pytest.mark.skipif(not MLIR_OPT, reason="no mlir-opt in MLIR_ROOT or on the PATH")

SMALL = """(float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, 0.1}, float zero = {0}>
    { [product] a = MatMul(x, w)  [clip] y = Max(a, zero) }"""
SMALL_TEXT = """\
"tenon.graph"() ({
^bb0(%0: tensor<?x2xf32>):
  %1 = "tenon.constant"() {value = dense<[[1.0, 2.0], [3.0, 0.1]]> : tensor<2x2xf32>} \
: () -> tensor<2x2xf32>
  %2 = "tenon.matmul"(%0, %1) {origins = [["product", "MatMul"]]} \
: (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %3 = "tenon.map"(%2) ({
  ^bb0(%4: f32):
    %5 = "tenon.constant"() {value = dense<0.0> : tensor<f32>} : () -> f32
    %6 = "tenon.max"(%4, %5) : (f32, f32) -> f32
    "tenon.return"(%6) : (f32) -> ()
  }) {origins = [["clip", "Max"]]} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  "tenon.return"(%3) : (tensor<?x2xf32>) -> ()
}) {inputs = [{name = "x", sizes = ["n"]}], outputs = ["y"]} : () -> ()
"""


def mlir_opt(text, *flags):
    command = [MLIR_OPT, "--allow-unregistered-dialect", *flags]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def reloaded(engine, **options):
    return tenon.load(tenon.to_mlir(engine, weights=True).encode(), **options)


def assert_identical(copy, engine, inputs):
    assert copy.inputs == engine.inputs
    actual, right = copy.run(inputs), engine.run(inputs)
    assert list(actual) == list(right)
    for name in right:
        np.testing.assert_array_equal(actual[name], right[name], strict=True)


def test_the_text():
    assert tenon.to_mlir(load_text(SMALL)) == SMALL_TEXT


def test_the_command_elides_weights_unless_asked(tmp_path, capsys):
    path = tmp_path / "sample.onnx"
    path.write_bytes(SAMPLE_MODEL)
    assert main(["inspect", str(path), "--mlir"]) == 0
    elided = capsys.readouterr().out
    assert main(["inspect", str(path), "--mlir", "--weights"]) == 0
    whole = capsys.readouterr().out
    assert "dense_resource<__elided__> : tensor<16x3x3x3xf32>" in elided
    assert re.sub(r'dense<"0x\w+">', "dense_resource<__elided__>", whole) == elided
    assert set(tenon.load(path).primitive_counts()) < set(re.findall(r'"tenon\.(\w+)"', elided))


@pytest.mark.skipif(HAS_PARSER, reason="Tenon was built with -DTENON_MLIR=ON")
def test_without_the_component_the_error_says_how_to_get_it():
    with pytest.raises(tenon.UnsupportedError, match="-DTENON_MLIR=ON"):
        tenon.load(SMALL_TEXT.encode())


@needs_parser
@each_case(CASES)
def test_operator(case, dynamic):
    engine = case.load(dynamic)
    assert_identical(reloaded(engine), engine, case.inputs)


@needs_parser
@needs_mlir_opt
@pytest.mark.parametrize("flag", ["--cse", "--mlir-print-op-generic", "--emit-bytecode"])
def test_every_primitive_through_mlir_opt(flag, tmp_path):
    engine = tenon.load(SAMPLE_MODEL)
    mlir_opt(tenon.to_mlir(engine), flag)
    (tmp_path / "sample").write_bytes(mlir_opt(tenon.to_mlir(engine, weights=True), flag))
    for inputs in SAMPLE_INPUTS:
        assert_identical(tenon.load(tmp_path / "sample"), engine, inputs)


@needs_parser
@pytest.mark.parametrize("dtype", ["e", "f", "d", "b", "B", "h", "H", "i", "I", "q", "Q", "?"])
@pytest.mark.parametrize("count", [0, 1, 16, 300])
def test_constants_keep_their_bits(dtype, count):
    data = np.random.default_rng(count).bytes(count * np.dtype(dtype).itemsize)
    values = np.frombuffer(data, np.uint8) > 127 if dtype == "?" else np.frombuffer(data, dtype)
    tensor = onnx.numpy_helper.from_array(values, "c")
    output = onnx.helper.make_empty_tensor_value_info("c")
    graph = onnx.helper.make_graph([], "constant", [], [output], [tensor])
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)])
    assert reloaded(model.SerializeToString()).run({})["c"].tobytes() == values.tobytes()


@needs_parser
def test_names_stay_text():
    name = 'a"}\\\n é#2'
    model = onnx.load_from_string(plugin_models.serialize(SMALL))
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    engine = tenon.load(model.SerializeToString())
    assert_identical(reloaded(engine), engine, noise(3, 2))


@needs_parser
def test_plugins_are_initialised_from_the_text():
    engine = plugin_models.load("""(float[n] x) => (float[m] y, float[n] z) {
        ones = test.Ones<count = 2>(x)  y = Concat<axis = 0>(ones, x)
        z = test.Shift<amount = 1.5>(x)
    }""")
    text = tenon.to_mlir(engine, weights=True)
    plugins = [plugin_models.TEST_OPS]
    x = noise(3)
    assert_identical(tenon.load(text.encode(), plugins=plugins), engine, x)
    edited = tenon.load(text.replace("1.5 : f32", "4.0 : f32").encode(), plugins=plugins)
    np.testing.assert_array_equal(edited.run(x)["z"], x + 4)
    with pytest.raises(tenon.UnsupportedError, match="needs plugin test::"):
        tenon.load(text.encode())


@needs_parser
def test_an_edit_takes_effect():
    text = SMALL_TEXT.replace("tenon.max", "tenon.min").replace("[[1.0, 2.0], [3.0, 0.1]]", "2.0")
    outputs = tenon.load(text.encode()).run(np.float32([[1, 2], [1, -2]]))
    np.testing.assert_array_equal(outputs["y"], [[0, 0], [-2, -2]])


@needs_parser
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(%0, %1)", "(%0, %1", r"line 4: expected '\)'"),
        ("tenon.matmul", "tenon.matmult", r"line 4 \(tenon.matmult\): Tenon has no such"),
        ("tenon.matmul", "acme.matmul", "only its own operations"),
        ("tenon.matmul", "tenon.concat", "the attribute 'axis' is missing"),
        ('matmul"(%0, %1) {', 'concat"(%0, %1) {axis = "1", ', "'axis': it must be an integer"),
        ('matmul"(%0, %1) {', 'concat"(%0, %1) {axis = 7, ', "has no axis 7"),
        ('{origins = [["p', '{origin = [["p', "it has no attribute 'origin'"),
        ("tenon.max", "tenon.sqrt", "it has 2 operands, but needs 1"),
        ("dense<0.0> : tensor<f32>", "dense<0> : tensor<i32>", "declared with another type"),
        ("dense<[[1.0, 2.0], [3.0, 0.1]]>", "dense_resource<__elided__>", "--weights"),
        ("dense<[[1.0, 2.0], [3.0, 0.1]]> : tensor<2x2xf32>", "dense<1> : tensor<4xi4>", "i4"),
        ("(%0, %1)", "(%3, %1)", "not defined earlier"),
        ('["n"]', "[]", "input 0: it has 0 'sizes', but needs 1"),
        ('["y"]', '["y", "z"]', "it has 2 'outputs', but needs 1"),
        ('    "tenon.return"(%6) : (f32) -> ()\n', "", "must end with tenon.return"),
        ("tenon.graph", "tenon.graf", "must hold one tenon.graph"),
    ],
)
def test_a_wrong_edit_is_explained(old, new, message, tmp_path):
    assert SMALL_TEXT.count(old) == 1
    path = tmp_path / "model.mlir"
    path.write_text(SMALL_TEXT.replace(old, new))
    with pytest.raises(tenon.Error, match=f"model.mlir': .*{message}"):
        tenon.load(path)
