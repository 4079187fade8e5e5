"""MNN at high precision, which is fp32 throughout."""

import sys
from collections.abc import Iterable
from pathlib import Path

import MNN
import numpy as np

from bench.compare import Arrays
from bench.runtimes import Run
from bench.runtimes.conversion import SOURCE, converted

# The `mnnconvert` command is this call, followed by a usage report for which it installs a package.
CONVERTER = (sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)")
PRODUCT = "model.mnn"


def load(path: Path, inputs: Arrays, threads: int) -> Run:
    command = [*CONVERTER, "-f", "ONNX", "--modelFile", SOURCE, "--MNNModel", PRODUCT]
    return open_converted(converted(path, "mnn", command, [PRODUCT]) / PRODUCT, inputs, threads)


def open_converted(path: Path, inputs: Iterable[str], threads: int) -> Run:
    interpreter = MNN.Interpreter(str(path))
    session = interpreter.createSession(
        {"backend": "CPU", "numThread": threads, "precision": "high"}
    )
    sources = {name: interpreter.getSessionInput(session, name) for name in inputs}
    results = interpreter.getSessionOutputAll(session)
    layout = MNN.Tensor_DimensionType_Caffe
    hosts = {
        name: MNN.Tensor(result.getShape(), result.getDataType(), layout)
        for name, result in results.items()
    }

    def run(arrays: Arrays) -> Arrays:
        for name, array in arrays.items():
            if array.dtype == np.int64:
                host = MNN.Tensor(array.shape, MNN.Halide_Type_Int, array.astype(np.int32), layout)
            else:
                host = MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, layout)
            sources[name].copyFrom(host)
        interpreter.runSession(session)
        for name, result in results.items():
            result.copyToHostTensor(hosts[name])
        return {name: host.getNumpyData() for name, host in hosts.items()}

    return run
