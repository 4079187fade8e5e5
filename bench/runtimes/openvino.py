"""OpenVINO, tuned for latency and held to fp32, as it would pick bf16 where the CPU has it."""

import importlib
import sys
from pathlib import Path

from bench.compare import Arrays
from bench.runtimes import Run

# Importing the model converter sends a usage report. It is optional, and not needed to read ONNX.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")


def load(path: Path, inputs: Arrays, threads: int, half: bool = False) -> Run:
    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: list(array.shape) for name, array in inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "bf16" if half else "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    compiled = core.compile_model(model, "CPU", settings)
    if compiled.get_property("INFERENCE_NUM_THREADS") < threads:
        # The latency hint leaves sibling hardware threads idle, which the other runtimes use.
        compiled = core.compile_model(model, "CPU", {**settings, "ENABLE_HYPER_THREADING": True})
    request = compiled.create_infer_request()
    # An output may have several names, of which the model's own is one.
    positions = {
        name: index for index, output in enumerate(compiled.outputs) for name in output.names
    }

    def run(arrays: Arrays) -> Arrays:
        outputs = request.infer(arrays, share_inputs=True, share_outputs=True)
        return {name: outputs[index] for name, index in positions.items()}

    return run
