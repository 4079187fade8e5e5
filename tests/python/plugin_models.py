"""The plugins that are built beside the extension, and small models that use them."""

from pathlib import Path

import onnx.parser
import pytest

import devices
import tenon
from tenon import _core

ROOT = Path(__file__).parents[2]
_BUILD = Path(_core.__file__).resolve().parents[1]
CPU_TEST_OPS = _BUILD / "tests/libtest_ops.so"
if devices.on_gpu():
    EXAMPLE_OPS = _BUILD / "tests/libexample_ops_gpu.so"
    TEST_OPS = _BUILD / "tests/libtest_ops_gpu.so"
else:
    EXAMPLE_OPS = _BUILD / "examples/plugins/libexample_ops.so"
    TEST_OPS = CPU_TEST_OPS

needs_plugins = pytest.mark.skipif(
    devices.on_gpu() and not TEST_OPS.exists(), reason="no CUDA compiler built the plugins"
)


def bridge(plugin: Path, host: str) -> Path:
    """The plugin's library for another runtime. Without it, the test is skipped."""
    library = plugin.with_stem(f"{plugin.stem}_{host}")
    if not library.exists():
        pytest.skip(f"the build found no headers for {host}; set {host.upper()}_ROOT")
    return library


def serialize(graph: str, version: int = 1) -> bytes:
    opsets = f'["" : 18, "com.example" : 1, "test" : {version}]'
    model = onnx.parser.parse_model(f"<ir_version: 8, opset_import: {opsets}> model {graph}")
    return model.SerializeToString()


def load(graph: str, version: int = 1, threads: int | None = None) -> tenon.Engine:
    return tenon.load(serialize(graph, version), threads=threads, plugins=[EXAMPLE_OPS, TEST_OPS])
