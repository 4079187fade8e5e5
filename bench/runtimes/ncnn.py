"""ncnn with its 16-bit storage and arithmetic off, on models converted by pnnx."""

import importlib.metadata
from pathlib import Path

import ncnn
import numpy as np
import onnx

from bench.compare import Arrays
from bench.runtimes import Run
from bench.runtimes.conversion import SOURCE, converted

GRAPH, WEIGHTS = "model.ncnn.param", "model.ncnn.bin"
REDUCED_PRECISION = (
    "use_fp16_packed",
    "use_fp16_storage",
    "use_fp16_arithmetic",
    "use_bf16_packed",
    "use_bf16_storage",
)


def _convert(path: Path, inputs: Arrays) -> Path:
    # The program itself, because the Python package around it imports PyTorch.
    program = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
    shapes = ",".join(
        f"[{','.join(map(str, array.shape))}]{array.dtype.kind}{8 * array.itemsize}"
        for array in inputs.values()
    )
    command = [str(program), SOURCE, f"inputshape={shapes}", "fp16=0"]
    return converted(path, "ncnn", command, [GRAPH, WEIGHTS])


def load(path: Path, inputs: Arrays, threads: int) -> Run:
    folder = _convert(path, inputs)
    network = ncnn.Net()
    network.opt.num_threads = threads
    network.opt.use_vulkan_compute = False
    for option in REDUCED_PRECISION:
        setattr(network.opt, option, False)
    if network.load_param(str(folder / GRAPH)) or network.load_model(str(folder / WEIGHTS)):
        raise RuntimeError("it cannot load what its converter wrote")
    names = [output.name for output in onnx.load(path).graph.output]

    # pnnx numbers the inputs and outputs, and ncnn has neither a batch axis nor 64-bit integers.
    def run(arrays: Arrays) -> Arrays:
        samples = [
            array[0].astype(np.int32) if array.dtype == np.int64 else array[0]
            for array in arrays.values()
        ]
        outputs = {}
        with network.create_extractor() as extractor:
            for index, sample in enumerate(samples):
                extractor.input(f"in{index}", ncnn.Mat(sample))
            for index, name in enumerate(names):
                status, output = extractor.extract(f"out{index}")
                if status != 0:
                    raise RuntimeError(f"the run ended with status {status}")
                outputs[name] = np.asarray(output)[None]
        return outputs

    return run
