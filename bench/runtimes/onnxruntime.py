"""ONNX Runtime: as a peer with all its optimisations, and as the reference with none."""

from pathlib import Path

import onnxruntime
from onnxruntime import GraphOptimizationLevel

from bench.compare import Arrays
from bench.runtimes import Run


def _load(path: Path, threads: int, level: GraphOptimizationLevel) -> Run:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda arrays: dict(zip(names, session.run(names, arrays), strict=True))


def load(path: Path, inputs: Arrays, threads: int) -> Run:
    return _load(path, threads, GraphOptimizationLevel.ORT_ENABLE_ALL)


def reference(path: Path, inputs: Arrays) -> Arrays:
    """The outputs when every node is computed as it is written."""
    return _load(path, 1, GraphOptimizationLevel.ORT_DISABLE_ALL)(inputs)
