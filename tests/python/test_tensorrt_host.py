"""Operators inside the real TensorRT, or TensorRT-RTX, wherever its Python package is installed."""

import ctypes
import functools
import importlib
import importlib.util

import numpy as np
import pytest

import tenon
from plugin_models import EXAMPLE_OPS, bridge, load, serialize

PACKAGES = [name for name in ("tensorrt", "tensorrt_rtx") if importlib.util.find_spec(name)]
if not PACKAGES:
    pytest.skip("TensorRT is not installed", allow_module_level=True)
trt = importlib.import_module(PACKAGES[0])
LOGGER = trt.Logger(trt.Logger.WARNING)

SHAPE = (2, 27, 6, 8)
INTERP = "com.example.Interp<resizeType=2, heightScale=1.5, widthScale=2.0, halfPixelCenters=1>"
GRAPHS = {
    "Interp": f"({{0}}[n, 27, h, 8] x) => ({{0}}[n, 27, i, 16] y) {{{{ y = {INTERP}(x) }}}}",
    "YoloBox": """({0}[n, 27, h, 8] x) => ({0}[k, 5] boxes, int64[k, 2] labels)
        <float[3, 2] anchors = {{1, 2, 3, 4, 5, 6}}>
        {{ boxes, labels = com.example.YoloBox<stride=8.0>(x, anchors) }}""",
    "HardSwish": "({0}[n, 27, h, 8] x) => ({0}[n, 27, h, 8] y) {{ y = com.example.HardSwish(x) }}",
}
CASES = [
    ("HardSwish", "float", [(-1, 27, -1, 8)]),
    ("HardSwish", "float16", [(-1, 27, -1, 8)]),
    ("Interp", "float", [(-1, 27, -1, 16)]),
    ("Interp", "float16", [(-1, 27, -1, 16)]),
    ("YoloBox", "float", [(-1, 5), (-1, 2)]),
]


@functools.cache
def registry():
    found = trt.get_plugin_registry()
    assert found.load_library(str(bridge(EXAMPLE_OPS, "tensorrt"))) is not None
    return found


def test_the_registry_takes_the_library():
    for name in GRAPHS:
        creator = registry().get_creator(name, "1", "com.example")
        assert [field.name for field in creator.field_names] == ["tenon_node"]
    creator = registry().get_creator("HardSwish", "1", "com.example")
    plugin = creator.create_plugin("a", trt.PluginFieldCollection([]), trt.TensorRTPhase.BUILD)
    assert plugin.get_capability_interface(trt.PluginCapabilityType.CORE).plugin_name == "HardSwish"


def make_builder():
    if not hasattr(trt.INetworkDefinition, "add_plugin_v3"):
        pytest.skip("this TensorRT has no plugin layers")
    return Gpu(), trt.Builder(LOGGER)


def make_network(builder, name, kind, folder):
    """Export spells a pointwise operator out, so that one is added through the API."""
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    creator = registry().get_creator(name, "1", "com.example")
    if name == "HardSwish":
        x = network.add_input(
            "x", trt.float16 if kind == "float16" else trt.float32, (-1, 27, -1, 8)
        )
        plugin = creator.create_plugin(name, trt.PluginFieldCollection([]), trt.TensorRTPhase.BUILD)
        y = network.add_plugin_v3([x], [], plugin).get_output(0)
        y.name = "y"
        network.mark_output(y)
        return network, plugin
    source, target = folder / "source.onnx", folder / "marked.onnx"
    source.write_bytes(serialize(GRAPHS[name].format(kind)))
    tenon.export(source, target, plugins=[EXAMPLE_OPS], host="tensorrt")
    parser = trt.OnnxParser(network, LOGGER)
    assert parser.parse(target.read_bytes()), parser.get_error(0)
    return network, parser


def build_plan(builder, network):
    profile = builder.create_optimization_profile()
    profile.set_shape("x", (1, 27, 2, 8), SHAPE, (4, 27, 16, 8))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    assert plan is not None
    return plan


@pytest.mark.parametrize(("name", "kind", "shapes"), CASES)
def test_a_network_learns_the_types_and_shapes(name, kind, shapes, tmp_path):
    _, builder = make_builder()
    network, _owner = make_network(builder, name, kind, tmp_path)
    outputs = [network.get_output(index) for index in range(network.num_outputs)]
    assert trt.LayerType.PLUGIN_V3 in [layer.type for layer in network]
    assert [tuple(output.shape) for output in outputs] == shapes
    assert outputs[0].dtype == network.get_input(0).dtype


class Gpu:
    """Managed memory from the driver, which NumPy can read and write."""

    def __init__(self):
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
        except OSError:
            pytest.skip("there is no GPU")
        context = ctypes.c_void_p()
        if self.driver.cuInit(0) or self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
            pytest.skip("there is no GPU")
        assert self.driver.cuCtxSetCurrent(context) == 0

    def allocate(self, size):
        address = ctypes.c_void_p()
        assert self.driver.cuMemAllocManaged(ctypes.byref(address), ctypes.c_size_t(size), 1) == 0
        return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), [size])


class Output(trt.IOutputAllocator):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def reallocate_output_async(self, name, memory, size, alignment, stream):
        self.bytes = self.gpu.allocate(max(size, 1))
        return self.bytes.ctypes.data

    def notify_shape(self, name, shape):
        self.shape = tuple(shape)


@pytest.mark.parametrize(("name", "kind", "shapes"), CASES)
def test_an_engine_gives_tenons_results(name, kind, shapes, tmp_path):
    gpu, builder = make_builder()
    network, _owner = make_network(builder, name, kind, tmp_path)
    engine = trt.Runtime(LOGGER).deserialize_cuda_engine(build_plan(builder, network))
    context = engine.create_execution_context()
    dtype, tolerance = (np.float16, 2e-3) if kind == "float16" else (np.float32, 1e-5)
    for shape in (SHAPE, (1, 27, 3, 8)):
        x = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        expected = load(GRAPHS[name].format(kind)).run(x)
        given = gpu.allocate(x.nbytes)
        given[:] = x.view(np.uint8).ravel()
        context.set_input_shape("x", shape)
        context.set_tensor_address("x", given.ctypes.data)
        outputs = {output: Output(gpu) for output in expected}
        for output, allocator in outputs.items():
            context.set_output_allocator(output, allocator)
        assert context.execute_async_v3(0)
        assert gpu.driver.cuCtxSynchronize() == 0
        for output, wanted in expected.items():
            assert outputs[output].shape == wanted.shape
            actual = outputs[output].bytes[: wanted.nbytes].view(wanted.dtype)
            np.testing.assert_allclose(actual, wanted.ravel(), tolerance, tolerance)
