"""Times quantised models beside the peers: python -m bench.quantized [MODEL...].

Each model is optimised and quantised by ONNX Runtime's own tools, to QDQ with a scale for each
output channel. Every runtime then runs that file and the float one. Beside each time is the error
against the float model.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from bench import catalog, options, runtimes, table
from bench.catalog import Model, read_arrays
from bench.compare import Arrays
from bench.runtimes.onnxruntime import reference
from bench.timing import Entrant, Timing, measure

RUNTIMES = ["tenon", "onnxruntime", "openvino"]
TITLES = [f"{runtimes.TITLES[name]} {kind}" for kind in ("fp32", "int8") for name in RUNTIMES]
# That quantiser can ruin the small outputs of a network, in every runtime alike.
LARGEST_ERROR = 10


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


def entrants_for(model: Model, activations: str) -> dict[str, Entrant]:
    """In the order of TITLES."""
    path = quantized_path(model, activations)
    floats = [Entrant(runtime, model.path) for runtime in RUNTIMES]
    integers = [Entrant(runtime, path, LARGEST_ERROR) for runtime in RUNTIMES]
    return dict(zip(TITLES, floats + integers, strict=True))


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
        entrants = entrants_for(model, arguments.activations)
        expected = reference(model.path, read_arrays(model.inputs_path))
        outcomes = measure(model, entrants, expected, arguments.threads)
        seconds = {title: x.seconds for title, x in outcomes.items() if isinstance(x, Timing)}
        floats, integers = seconds.pop("Tenon fp32", None), seconds.pop("Tenon int8", None)
        ratios = ["", ""]
        if floats and integers and seconds:
            gains.append((floats / integers, min(seconds.values()) / integers))
            ratios = [f"{gain:.2f}x" for gain in gains[-1]]
        rows.append([model.name, *map(str, outcomes.values()), *ratios])
    if gains:
        means = (f"{statistics.geometric_mean(each):.2f}x" for each in zip(*gains, strict=True))
        rows.append(["geometric mean", *[""] * len(TITLES), *means])
    print(table.markdown(["model", *TITLES, "over Tenon fp32", "over the best peer"], rows))


if __name__ == "__main__":
    main()
