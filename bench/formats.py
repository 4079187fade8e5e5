"""Takes the benchmark models through the other formats, and the real tools that read them."""

import argparse
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tenon
from bench import catalog
from bench.catalog import Model, read_arrays
from bench.compare import Arrays, worst

# float16 has 11 bits, and a network rounds to them a hundred times in a row.
HALF_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Subject:
    model: Model
    engine: tenon.Engine
    inputs: Arrays
    # A path that the check may write to.
    scratch: Path


def _in_onnxruntime(subject: Subject, precision: str) -> tuple[bool, str]:
    import onnxruntime

    tenon.export(subject.engine, subject.scratch, precision=precision)
    session = onnxruntime.InferenceSession(subject.scratch)
    names = [info.name for info in subject.engine.outputs]
    actual = dict(zip(names, session.run(names, subject.inputs), strict=True))
    difference = worst(actual, subject.engine.run(subject.inputs), subject.model.split)
    passed = difference.error <= HALF_TOLERANCE if precision == "half" else difference.passed
    return passed, str(difference)


def _in_tensorrt(subject: Subject, precision: str) -> tuple[bool, str]:
    """TensorRT-RTX builds for a named architecture without a GPU. The engine is not run."""
    import tensorrt_rtx_bindings as trt

    tenon.export(subject.engine, subject.scratch, host="tensorrt", precision=precision)
    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(subject.scratch)):
        return False, str(parser.get_error(0))
    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    profile = builder.create_optimization_profile()
    for info in subject.engine.inputs:
        shape = subject.inputs[info.name].shape
        free = zip(shape, info.shape, strict=True)
        most = [2 * size if isinstance(dim, str) else size for size, dim in free]
        profile.set_shape(info.name, shape, shape, most)
    config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    return (False, "not built") if plan is None else (True, f"{plan.nbytes / 1e6:.1f} MB")


def _through_mlir(subject: Subject) -> tuple[bool, str]:
    command = ["mlir-opt", "--allow-unregistered-dialect", "-o", str(subject.scratch)]
    for weights in (False, True):
        text = tenon.to_mlir(subject.engine, weights).encode()
        if subprocess.run(command, input=text, check=False).returncode != 0:
            return False, "refused by mlir-opt"
    actual = tenon.load(subject.scratch).run(subject.inputs)
    expected = subject.engine.run(subject.inputs)
    if all(np.array_equal(actual[name], expected[name]) for name in expected):
        return True, "identical"
    return False, str(worst(actual, expected))


CHECKS: dict[str, Callable[[Subject], tuple[bool, str]]] = {
    "onnxruntime": lambda subject: _in_onnxruntime(subject, "fp32"),
    "onnxruntime-half": lambda subject: _in_onnxruntime(subject, "half"),
    "tensorrt-rtx": lambda subject: _in_tensorrt(subject, "fp32"),
    "tensorrt-rtx-half": lambda subject: _in_tensorrt(subject, "half"),
    "mlir": _through_mlir,
}


def _is_installed(check: str) -> bool:
    if check == "mlir":
        return shutil.which("mlir-opt") is not None
    module = "tensorrt_rtx_bindings" if check.startswith("tensorrt") else "onnxruntime"
    return importlib.util.find_spec(module) is not None


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.formats", description=__doc__)
    parser.add_argument("names", nargs="*", help="default: the benchmark models")
    parser.add_argument("--check", choices=CHECKS, action="append", help="default: all")
    parser.add_argument("--dynamic", action="store_true", help="take the models with free axes")
    arguments = parser.parse_args()

    models = catalog.select(arguments.names, catalog.BENCHMARK) or catalog.BENCHMARK
    catalog.ensure_made(models)
    failed = False
    for model in models:
        engine = tenon.load(model.dynamic_path if arguments.dynamic else model.path)
        inputs = read_arrays(model.other_inputs_path if arguments.dynamic else model.inputs_path)
        for check in arguments.check or CHECKS:
            status, detail = "skip", "not installed"
            if _is_installed(check):
                with tempfile.TemporaryDirectory() as folder:
                    passed, detail = CHECKS[check](
                        Subject(model, engine, inputs, Path(folder, "m"))
                    )
                status = "ok" if passed else "FAIL"
                failed |= not passed
            print(f"{status:4}  {model.name:16}  {check:18}  {detail}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
