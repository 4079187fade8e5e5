"""The Python samples of the manual, on small models of the names that they use."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from model_text import serialize
from pipeline_models import COLOUR, detector

DOCS = Path(__file__).parents[2] / "docs"
MODELS = {
    "model.onnx": serialize("(float[n, 3, h, w] x) => (float[n, 3, h, w] y) { y = Relu(x) }"),
    "classifier.onnx": COLOUR,
    "yolo11n.onnx": detector([(32, 32, 32, 32, 1, 0.9)]),
}


@pytest.mark.parametrize(
    ("page", "count", "printed"),
    [
        ("python.md", 1, "x: float32[n, 3, h, w]\n"),
        ("images.md", 2, "[2. 2. 6. 6.] 0.9 1\n[2 1 0]\n"),
        ("drop-in.md", 1, ""),
    ],
)
def test_the_first_samples_of_a_page(tmp_path, page, count, printed):
    for name, contents in MODELS.items():
        (tmp_path / name).write_bytes(contents)
    Image.new("RGB", (8, 8), (0, 128, 255)).save(tmp_path / "photo.jpg")
    samples = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)[:count]
    assert len(samples) == count
    command = [sys.executable, "-c", "".join(samples)]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == printed
