"""These test what `make test-package` has packed and installed into TENON_PACKAGES."""

import os
from pathlib import Path

import onnx.parser
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def packages():
    return Path(os.environ["TENON_PACKAGES"])


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    """With a classifier whose classes are red, green and blue, and a blue photograph."""
    monkeypatch.chdir(tmp_path)
    text = """<ir_version: 8, opset_import: ["" : 18]>
        colour (float[1, 3, 8, 8] x) => (float[1, 3] y)
        { m = GlobalAveragePool(x) y = Flatten(m) }"""
    onnx.save(onnx.parser.parse_model(text), "colour.onnx")
    Image.new("RGB", (30, 20), "blue").save("blue.ppm")
