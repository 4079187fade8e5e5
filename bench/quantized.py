"""Times quantised models beside the peers: python -m bench.quantized [MODEL...].

Each model is optimised and quantised by ONNX Runtime's own tools, to QDQ with a scale for each
output channel. Every runtime then runs that file and the float one.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench import catalog, options, runtimes, table
from bench.catalog import Model, read_arrays
from bench.compare import Arrays
from bench.timing import ROUNDS, Entrant, _Loaded
from bench.worker import Worker

RUNTIMES = ["tenon", "onnxruntime", "openvino"]


def quantized_path(model: Model, activations: str) -> Path:
    """Makes the file if the cache lacks it. It is calibrated on the input that is timed."""
    path = model.file(f"{activations}.onnx")
    if path.exists():
        return path
    import onnx
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        def __init__(self) -> None:
            self._samples = [read_arrays(model.inputs_path)]

        def get_next(self) -> Arrays | None:
            return self._samples.pop() if self._samples else None

    with tempfile.TemporaryDirectory(dir=model.folder) as folder:
        source, result = Path(folder, "source.onnx"), Path(folder, "result.onnx")
        network = onnx.load(model.path)
        # Scales for each channel came with opset 13.
        if network.opset_import[0].version < 13:
            network = onnx.version_converter.convert_version(network, 13)
        onnx.save(network, source)
        quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
        kind = (
            quantization.QuantType.QUInt8
            if activations == "uint8"
            else quantization.QuantType.QInt8
        )
        quantization.quantize_static(
            source, result, Reader(), per_channel=True, activation_type=kind
        )
        result.rename(path)
    return path


def measure(model: Model, activations: str, threads: int) -> list[float]:
    """The seconds of each runtime on the float file, and then of each on the quantised one."""
    paths = (model.path, quantized_path(model, activations))
    with ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(_Loaded, Entrant(runtime, path), model.inputs_path, threads))
            for path in paths
            for runtime in RUNTIMES
        ]
        rounds = [[worker.call(_Loaded.take_turn) for worker in workers] for _ in range(ROUNDS)]
    return [statistics.median(turns) for turns in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quantized", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: the vision set")
    parser.add_argument("--activations", choices=["uint8", "int8"], default="uint8")
    options.add_threads(parser)
    arguments = parser.parse_args()
    models = catalog.select(arguments.models) or catalog.VISION
    catalog.ensure_made(models)

    rows, gains = [], []
    for model in models:
        seconds = measure(model, arguments.activations, arguments.threads)
        tenon_fp32, *peers_fp32, tenon = seconds[: len(RUNTIMES) + 1]
        gains.append((tenon_fp32 / tenon, min(*peers_fp32, *seconds[len(RUNTIMES) + 1 :]) / tenon))
        times = map(table.milliseconds, seconds)
        rows.append([model.name, *times, *(f"{gain:.2f}x" for gain in gains[-1])])
    means = (f"{statistics.geometric_mean(each):.2f}x" for each in zip(*gains, strict=True))
    titles = [f"{runtimes.TITLES[name]} {kind}" for kind in ("fp32", "int8") for name in RUNTIMES]
    rows.append(["geometric mean", *[""] * len(titles), *means])
    print(table.markdown(["model", *titles, "over Tenon fp32", "over the best peer"], rows))


if __name__ == "__main__":
    main()
