"""A user's project that builds libraries for other runtimes, from a saved Python operator."""

import os
import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import tenon
from plugin_models import EXAMPLE_OPS, bridge, serialize
from tenon import plugin

ODD = 'a "quoted" \\ */ é\n'


@pytest.fixture
def gate():
    @tenon.pointwise("test", "Gate", version=2)
    def gate(x, limit, gain=0.5, mode="soft"):
        if mode == ODD:
            return tenon.math.where(x > limit, -tenon.math.inf, x % 3)
        return tenon.math.cast(x * gain, "int32") - 7 + tenon.math.cast(limit < 0, "int32")

    yield gate
    gate.unregister()


def cmake(folder, arguments, environment=None):
    (folder / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 4.4)
        project(ops LANGUAGES CXX)
        find_package(TenonPlugin REQUIRED)
        tenon_add_plugin(ops gate.cpp {arguments})"""
    )
    command = ["cmake", "-S", folder, "-B", folder / "build", "-GNinja", "-DTENON_PLUGIN_CUDA=OFF"]
    command += [f"-DTenonPlugin_DIR={plugin.cmake_dir()}", "-DCMAKE_CXX_COMPILER=g++"]
    environment = os.environ | (environment or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def model(operator, attributes, result, kind="float"):
    graph = f"({kind}[n] x, {kind}[n] limit) => ({result}[n] y) {{ y = {operator}(x, limit) }}"
    proto = onnx.load_from_string(serialize(graph, version=3))
    for name, value in attributes.items():
        proto.graph.node[0].attribute.append(onnx.helper.make_attribute(name, value))
    return proto.SerializeToString()


def test_a_saved_operator_runs_without_python(gate, tmp_path):
    bridge(EXAMPLE_OPS, "onnxruntime")
    cases = [({}, "int32"), ({"gain": 0.5}, "int32"), ({"gain": 2.5}, "int32")]
    cases += [({"mode": ODD}, "float")]
    feed = {"x": np.linspace(-9, 9, 50, dtype=np.float32), "limit": np.full(50, 4, np.float32)}
    expected = [tenon.load(model("test.Gate", *case)).run(feed)["y"] for case in cases]
    gate.save(tmp_path / "gate.cpp", attributes=[{}, {"gain": 2.5}, {"mode": ODD}])
    gate.unregister()

    configured = cmake(tmp_path, "HOSTS onnxruntime RENAME test::Gate@2=test::Door@3")
    assert configured.returncode == 0, configured.stderr
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True)
    options = ort.SessionOptions()
    options.register_custom_ops_library(str(tmp_path / "build/libops_onnxruntime.so"))
    plugins = [tmp_path / "build/libops.so"]
    for case, wanted in zip(cases, expected, strict=True):
        in_tenon = tenon.load(model("test.Gate", *case), plugins=plugins).run(feed)["y"]
        (in_host,) = ort.InferenceSession(model("test.Door", *case), options).run(None, feed)
        np.testing.assert_array_equal(in_tenon, wanted, strict=True)
        np.testing.assert_array_equal(in_host, wanted, strict=True)

    for unsaved in (({"gain": 3.0}, "int32"), ({}, "int32", "double")):
        with pytest.raises(tenon.UnsupportedError, match="was not saved for"):
            tenon.load(model("test.Gate", *unsaved), plugins=plugins)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtypes": "float32"}, "must be a list"),
        ({"dtypes": []}, "at least one case"),
        ({"dtypes": [["float32"]]}, "takes 2 inputs"),
        ({"attributes": [{"gian": 1.0}]}, "no attribute 'gian'"),
        ({"attributes": [{"gain": {}}]}, "must be a number, a list"),
    ],
)
def test_what_cannot_be_saved(gate, tmp_path, options, message):
    with pytest.raises(tenon.InvalidError, match=message):
        gate.save(tmp_path / "gate.cpp", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("HOSTS mnn", "The host mnn was not found. Set MNN_ROOT to"),
        ("HOSTS openvino", "'openvino' is not a host"),
        ('HOSTS onnxruntime RENAME "a=b\\"c"', "may have only letters"),
    ],
)
def test_a_project_that_cannot_be_built_says_why(tmp_path, arguments, message):
    (tmp_path / "gate.cpp").touch()
    result = cmake(tmp_path, arguments, {"MNN_ROOT": str(tmp_path)})
    assert result.returncode != 0
    assert message in " ".join(result.stderr.split())
