"""`tenon.ort`, beside ONNX Runtime itself."""

import queue
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import devices
import tenon
import tenon.ort as ort
from model_text import serialize

X = np.array([[1, -2], [3, 4]], np.float32)
CPU = "CPUExecutionProvider"

on_both = pytest.mark.parametrize("runtime", [onnxruntime, ort], ids=["onnxruntime", "tenon"])


@pytest.fixture(scope="module")
def model():
    graph = "(float[n, 2] x) => (float[n, 2] y, bool[n, 2] same) { y = Relu(x) same = Equal(x, y) }"
    proto = onnx.load_from_string(serialize(graph))
    proto.producer_name, proto.domain, proto.model_version = "maker", "org.example", 7
    proto.doc_string, proto.graph.doc_string = "a model", "its graph"
    onnx.helper.set_model_props(proto, {"character": "a\nß\n字"})
    return proto.SerializeToString()


def test_a_session_describes_its_model_as_onnx_runtime_does(model):
    def description(session):
        ports = [*session.get_inputs(), *session.get_outputs()]
        fields = ort.ModelMetadata.__dataclass_fields__
        return (
            [(port.name, port.type, port.shape) for port in ports],
            {name: getattr(session.get_modelmeta(), name) for name in fields},
            session.get_providers(),
            session.get_provider_options(),
        )

    theirs = onnxruntime.InferenceSession(model, providers=[CPU])
    assert description(ort.InferenceSession(model)) == description(theirs)


@on_both
def test_run(runtime, model):
    session = runtime.InferenceSession(model, providers=[(CPU, {"arena_extend_strategy": "x"})])
    value = runtime.OrtValue.ortvalue_from_numpy(X)
    for x in (X, X.tolist(), np.asfortranarray(X), value):
        for names in (None, [], ["y", "same"]):
            assert [each.tolist() for each in session.run(names, {"x": x})] == [
                [[1, 0], [3, 4]],
                [[True, False], [True, True]],
            ]
    assert [each.dtype for each in session.run(["same", "y"], {"x": X})] == [bool, np.float32]
    (y,) = session.run_with_ort_values(["y"], {"x": value})
    assert (y.shape(), y.data_type(), y.element_type()) == ([2, 2], "tensor(float)", 1)


@on_both
def test_errors_have_onnx_runtimes_names(runtime, model):
    session = runtime.InferenceSession(model, providers=[CPU])
    errors = runtime.capi.onnxruntime_pybind11_state
    for names, x in ((["z"], X), (None, X.astype(np.float64)), (None, X[0])):
        with pytest.raises(errors.InvalidArgument):
            session.run(names, {"x": x})
    stop = runtime.RunOptions()
    stop.terminate = True
    with pytest.raises(errors.Fail, match="terminate"):
        session.run(None, {"x": X}, stop)


@on_both
def test_the_liberties_of_a_feed(runtime):
    session = runtime.InferenceSession(
        serialize("(float[n, 2] x, float k) => (float[n, 2] y) { y = Mul(x, k) }"), providers=[CPU]
    )
    for k in (np.array(2, np.float32), np.float32([2]), [2]):
        (y,) = session.run(np.array(["y"]), {"x": X, "k": k, "unused": None})
        assert y.tolist() == [[2, -4], [6, 8]]
    for feed in ({"x": X}, {"x": X, "K": X}):
        with pytest.raises(ValueError, match="missing"):
            session.run(None, feed)


@on_both
def test_a_session_keeps_the_options_that_it_was_made_with(runtime, model):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 2
    session = runtime.InferenceSession(model, options, [CPU])
    options.intra_op_num_threads = 1
    assert session.get_session_options().intra_op_num_threads == 2
    assert runtime.get_version_string() == runtime.__version__
    assert type(session) is runtime.capi.onnxruntime_inference_collection.InferenceSession


@on_both
def test_bound_memory_is_read_and_written_in_place(runtime, model):
    session = runtime.InferenceSession(model, providers=[CPU])
    x, y = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("same")
    binding.bind_output("y", "cpu", 0, onnx.TensorProto.FLOAT, y.shape, y.ctypes.data)
    x[0, 0] = 5
    session.run_with_iobinding(binding)
    assert y.tolist() == [[5, 0], [3, 4]]
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data
    assert binding.copy_outputs_to_cpu()[0].tolist() == [[True, False], [True, True]]

    value = runtime.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32)
    value.update_inplace(-X)
    binding.bind_ortvalue_input("x", value)
    session.run_with_iobinding(binding)
    assert y.tolist() == [[0, 2], [0, 0]]


@pytest.mark.gpu
def test_binding_on_a_gpu(model):
    index = devices.index()
    providers = [("CUDAExecutionProvider", {"device_id": index})]
    session = ort.InferenceSession(model, providers=providers)
    x = ort.OrtValue.ortvalue_from_numpy(X, "cuda", index)
    y = ort.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32, "cuda", index)
    binding = session.io_binding()
    binding.bind_input("x", "cuda", index, np.float32, [2, 2], x.data_ptr())
    binding.bind_ortvalue_output("y", ort.OrtValue.from_dlpack(y))
    binding.bind_output("same")
    session.run_with_iobinding(binding)
    assert [each.device_name() for each in binding.get_outputs()] == ["cuda", "cpu"]
    assert y.numpy().tolist() == session.run(["y"], {"x": x})[0].tolist() == [[1, 0], [3, 4]]


def test_run_async(model):
    done = queue.Queue()
    session = ort.InferenceSession(model)
    session.run_async(["y"], {"x": X}, lambda *given: done.put(given), "mine")
    (y,), data, error = done.get()
    assert (y.tolist(), data, error) == ([[1, 0], [3, 4]], "mine", "")
    session.run_async(["y"], {}, lambda *given: done.put(given), None)
    assert "'x' is missing" in done.get()[2]
    session.run_async(["y"], [X], lambda *given: done.put(given), None)
    assert "list" in done.get(timeout=60)[2]


def test_options_that_matter_are_honoured(model, tmp_path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 3
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_free_dimension_override_by_name("n", 2)
    session = ort.InferenceSession(model, options)
    assert (session.engine.threads, session.get_inputs()[0].shape) == (3, [2, 2])
    saved = onnxruntime.InferenceSession(options.optimized_model_filepath, providers=[CPU])
    np.testing.assert_array_equal(saved.run(["y"], {"x": X}), session.run(["y"], {"x": X}))


def test_the_optimised_model_is_written_at_every_start_but_not_over_the_model(model, tmp_path):
    (source := tmp_path / "model.onnx").write_bytes(model)
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "model.onnx.optimized")
    for _ in range(2):
        ort.InferenceSession(source, options)
    assert ort.InferenceSession(options.optimized_model_filepath).get_inputs()[0].name == "x"
    options.optimized_model_filepath = str(source)
    with pytest.raises(tenon.InvalidError, match="one of the files that are read"):
        ort.InferenceSession(source, options)
    assert source.read_bytes() == model


def test_options_that_would_change_results_are_refused(model):
    options = ort.SessionOptions()
    with pytest.raises(tenon.UnsupportedError, match="weights only from the model"):
        options.add_initializer("w", ort.OrtValue.ortvalue_from_numpy(X))
    with pytest.raises(tenon.UnsupportedError, match="LoRA"):
        ort.RunOptions().add_active_adapter(object())
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    options.register_custom_ops_library("absent.so")
    with pytest.raises(tenon.InvalidError, match=r"absent\.so"):
        ort.InferenceSession(model, options)


@pytest.mark.parametrize(
    "missing", ["CoreMLExecutionProvider", ("CUDAExecutionProvider", {"device_id": 99})]
)
def test_a_missing_provider_is_never_passed_over_quietly(model, missing):
    with pytest.warns(UserWarning, match=f"using {CPU}, in place of"):
        assert ort.InferenceSession(model, providers=[missing, CPU]).get_providers() == [CPU]
    with pytest.raises(tenon.UnsupportedError, match=f"Add '{CPU}'"):
        ort.InferenceSession(model, providers=[missing])


def test_a_program_runs_unchanged(model, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model)
    (tmp_path / "program.py").write_text(
        "import sys, onnxruntime\n"
        "from onnxruntime.capi.onnxruntime_pybind11_state import Fail\n"
        "session = onnxruntime.InferenceSession(sys.argv[2])\n"
        "print(Fail.__module__, session.run(['y'], {'x': [[-1, 2]]})[0].tolist())\n"
    )
    command = [sys.executable, "-m", "tenon.ort", "program.py", "-m", "model.onnx"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "tenon [[0.0, 2.0]]\n"


def test_installing_too_late_is_an_error():
    with pytest.raises(tenon.InvalidError, match="imported already"):
        ort.install()
