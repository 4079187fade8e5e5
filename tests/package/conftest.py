"""These test what `make test-package` has packed and installed into TENON_PACKAGES."""

import os
import subprocess
from pathlib import Path

import onnx.parser
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def packages():
    return Path(os.environ["TENON_PACKAGES"])


@pytest.fixture
def build(packages):
    """Builds a CMake project on the installed package, into the folder "out"."""

    def run(source):
        settings = (f"-DCMAKE_PREFIX_PATH={packages}", "-DTENON_PLUGIN_CUDA=OFF")
        compilers = ("-DCMAKE_CXX_COMPILER=g++", "-DCMAKE_C_COMPILER=gcc")
        places = ("-S", source, "-Bout", "-GNinja", "-DCMAKE_BUILD_TYPE=Debug")
        subprocess.run(["cmake", *places, *settings, *compilers], check=True)
        subprocess.run(["cmake", "--build", "out"], check=True)

    return run


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    """With a classifier whose classes are red, green and blue, and a blue photograph."""
    monkeypatch.chdir(tmp_path)
    text = """<ir_version: 8, opset_import: ["" : 18]>
        colour (float[1, 3, 8, 8] x) => (float[1, 3] y)
        { m = GlobalAveragePool(x) y = Flatten(m) }"""
    onnx.save(onnx.parser.parse_model(text), "colour.onnx")
    Image.new("RGB", (30, 20), "blue").save("blue.ppm")
