"""Every Python sample and `tenon` command of the manual, on small models of the names that it uses.

Those in C, C++ and CMake need the installed package, and are in tests/package.
"""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import manual
import tenon
from pipeline_models import COLOUR, detector
from plugin_models import EXAMPLE_OPS, bridge, serialize
from tenon import cli

# These need a GPU, a cluster, an extra or a compiler, so only their syntax is checked.
NOT_RUN = re.compile(r"cuda(?!.*--arch)|device.{1,2}tensorrt|\bray\b|inference/|edited|build/lib")
# What the samples that match take for granted.
GIVEN = {
    r"\b(x|array|inputs)\b": "x = array = inputs = np.ones((1, 3, 8, 8), 'float32')",
    r"\bengine\.run": "engine = globals().get('engine') or tenon.load('model.onnx')",
    r"\bsamples\b": "samples = [x := np.ones((1, 3, 8, 8), 'float32'), -x]",
    "next_state": "engine, state = tenon.load('recurrent.onnx'), x.copy()",
    "custom.onnx": "tenon.pointwise('com.example', 'HardSwish')(lambda x: x)",
    r"blend\.save": "blend = tenon.pointwise('test', 'Blend')(lambda x, weight=0.5: x * weight)",
    r"onnxruntime\.SessionOptions": "import onnxruntime",
    r"kernels\.(resize|Activation)": (
        "gate, y = x.copy(), x.copy()\n"
        "image, canvas = np.ones((9, 9, 3), 'uint8'), np.ones((3, 640, 640), 'float32')"
    ),
}
PRINTED = {
    "README.md": "(1, 3)\n",
    "python.md": "x: float32[batch, 3, height, width]\n",
    "images.md": "[2. 2. 6. 6.] 0.9 1\n[2 1 0]\n",
}


def _network(sizes: str, source: str = "x", result: str = "y") -> bytes:
    """A classifier of three classes, with a layer to quantise and to pin."""
    graph = f"""(float[batch, 3, {sizes}] {source}) => (float[batch, 3] {result}) {{
        wide = Conv({source}, w) mean = GlobalAveragePool(wide) {result} = Flatten(mean) }}"""
    model = onnx.load_from_string(serialize(graph))
    model.graph.node[0].name = "/model.23/conv"
    weights = np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model.SerializeToString()


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    any_image = "float[n, 3, h, w]"
    custom = serialize(f"({any_image} x) => ({any_image} y) {{ y = com.example.HardSwish(x) }}")
    models = {
        "model.onnx": _network(
            "224, 224" if page in ("commands.md", "gpu.md") else "height, width"
        ),
        "build/demo/resnet18.onnx": _network("224, 224", "image", "logits"),
        "resnet50.onnx": _network("8, 8"),
        "yolo.int8.onnx": _network("8, 8"),
        "classifier.onnx": COLOUR,
        "custom.onnx": custom,
        "yolo11n.onnx": detector([(32, 32, 32, 32, 1, 0.9)]),
        "recurrent.onnx": serialize(
            f"({any_image} x, {any_image} state) => ({any_image} next_state)"
            "{ next_state = Add(x, state) }"
        ),
    }
    if page == "precision.md":
        models["yolo11n.onnx"] = _network("64, 64")
    for folder in ("build/demo", "photos"):
        Path(folder).mkdir(parents=True)
    for name, contents in models.items():
        Path(name).write_bytes(contents)
    for name in ("photo.jpg", "photos/a.jpg", "photos/b.jpg"):
        Image.new("RGB", (8, 8), (0, 128, 255)).save(name)
    tenon.load("model.onnx").save("model.tenon")
    Path("build/demo/labels.txt").write_text("red\ngreen\nblue\n")
    Path("config.json").write_text('{"id2label": {"0": "red", "1": "green", "2": "blue"}}')
    Path("libmy_ops.so").symlink_to(EXAMPLE_OPS)


@pytest.mark.parametrize("page", manual.pages_with("python"))
def test_python(page):
    program = ["import numpy as np, tenon"]
    for sample in manual.samples(page, "python"):
        ast.parse(sample)
        if not NOT_RUN.search(sample):
            program += [code for pattern, code in GIVEN.items() if re.search(pattern, sample)]
            program.append(sample)
        if "libmy_ops_onnxruntime.so" in sample:
            Path("libmy_ops_onnxruntime.so").symlink_to(bridge(EXAMPLE_OPS, "onnxruntime"))
    if program[1:]:
        printed = subprocess.check_output([sys.executable, "-c", "\n".join(program)], text=True)
        assert printed.startswith(PRINTED.get(page, ""))


def _commands(page: str) -> list[str]:
    return re.findall(r"^tenon ([^>#\n]*)", "".join(manual.samples(page, "sh")), re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(_commands, manual.PAGES)))
def test_commands(page):
    for line in _commands(page):
        cli.make_parser().parse_args(shlex.split(line))
        if not NOT_RUN.search(line):
            assert cli.main(shlex.split(line)) == 0, line
