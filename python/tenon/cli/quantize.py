"""Quantise a model to int8, as far as its accuracy on your data allows."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import tenon
from tenon._arrays import Array
from tenon.cli import display, files, images, inputs, options, photographs

EXAMPLES = """
tenon quantize resnet50.onnx --data photos
tenon quantize yolo11n.onnx --data photos --letterbox --mean 0 --std 1 --max-error 0.1
tenon quantize encoder.onnx --data arrays -o small.onnx --pin '/pooler/*=fp32'
"""

_REASONS = {
    "pinned": "is pinned",
    "no_kernel": "has no integer kernel",
    "no_gain": "would be no faster",
    "not_finite": "has inputs that are not finite",
    "inaccurate": "costs too much accuracy",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser, "a float32 ONNX or Paddle model")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        required=True,
        help="typical inputs, one in each image, .npy or .npz file; some dozens are enough",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="default: MODEL.int8.onnx beside the model",
    )
    parser.add_argument(
        "--max-error",
        type=options.positive_number,
        metavar="E",
        help="the largest relative error of an output on the files kept out; default: 0.05",
    )
    options.add_pins(parser)
    options.add_threads(parser)
    inputs.add_preparation(parser)
    options.add_json(parser)


class _Folder:
    """Reads a sample when it is asked for."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        folder = arguments.data
        if not folder.is_dir():
            raise tenon.InvalidError(f"--data must be a folder, and '{folder}' is none")
        inside = photographs.files_under(folder)
        arrays = sorted(path for path in inside if path.suffix in files.ARRAY_SUFFIXES)
        self._paths = arrays or photographs.find([folder])
        declared = tenon.load(arguments.model, plugins=arguments.plugin).inputs
        self._infos = inputs.with_shapes(declared, arguments.shape)
        self._arguments = arguments
        infos = [] if arrays else self._infos.values()
        self.advice = "".join(images.size_advice(info, arguments) for info in infos)
        self.latest: Path | None = None

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> dict[str, Array]:
        self.latest = self._paths[index]
        return inputs.read(str(self.latest), self._infos, self._arguments)


def execute(arguments: argparse.Namespace) -> None:
    output = options.output_or_beside_model(arguments, ".int8.onnx")
    samples = _Folder(arguments)
    try:
        with display.progress_bar("quantising") as progress:
            report = tenon.quantize(
                arguments.model,
                output,
                samples,
                max_error=arguments.max_error,
                pins=dict(arguments.pin),
                threads=arguments.threads,
                plugins=arguments.plugin,
                progress=progress,
            )
    except tenon.InvalidError as error:
        if str(error).startswith("sample "):
            raise tenon.InvalidError(f"'{samples.latest}', {error}{samples.advice}") from error
        raise
    size = output.stat().st_size
    record = {"file": str(output), "bytes": size, **asdict(report)}
    display.report(arguments, record, [*_lines(report), f"{output}: {display.size(size)}"])


def _lines(report: tenon.QuantizeReport) -> Iterator[str]:
    whole = sum(layer.multiplications for layer in report.layers) or 1
    floats = [layer for layer in report.layers if layer.choice != "int8"]
    if floats:
        rows = [
            [
                display.printable(layer.node),
                f"{layer.multiplications / whole:.1%}",
                _REASONS[layer.choice] + (f" ({layer.error:.1%} alone)" if layer.error else ""),
            ]
            for layer in floats
        ]
        yield from display.table_lines(["stays in float32", ">work", "because it"], rows)
        yield ""
    share = sum(layer.multiplications for layer in report.layers if layer.choice == "int8") / whole
    yield (
        f"int8: {len(report.layers) - len(floats)} of {len(report.layers)} layers, "
        f"with {share:.0%} of the multiplications"
    )
    yield (
        f"error: {report.error:.1%} (at most {report.max_error:.1%}) on {report.held_out_samples} "
        f"samples, after calibrating on {report.calibration_samples} others"
    )
