"""Arguments that the commands share."""

import argparse
import math
from pathlib import Path

import tenon


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def positive_number(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")


def sizes(text: str) -> tuple[int, ...]:
    """Reads "1x3x224x224" or "1,3,224,224"."""
    parts = text.replace("x", ",").split(",")
    if not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of sizes such as 1x3x224x224")
    return tuple(map(int, parts))


def _pin(text: str) -> tuple[str, str]:
    nodes, equals, precision = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a pin such as '/head/*=fp32'")
    return nodes, precision


def add_model(parser: argparse.ArgumentParser, choices: bool = True) -> None:
    parser.add_argument(
        "--device", default="cpu", help="cpu (the default), cuda[:N] or tensorrt[:N]"
    )
    parser.add_argument(
        "--precision", default="fp32", help="fp32 (the default) or half; on a GPU also tf32"
    )
    add_pins(parser)
    parser.set_defaults(choices=None)
    if choices:
        parser.add_argument(
            "--choices",
            metavar="FILE",
            help="tuned choices of GPU kernels, which build --tune writes",
        )
    add_threads(parser)
    add_source(parser)


def add_pins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--pin",
        type=_pin,
        action="append",
        default=[],
        metavar="NODES=fp32",
        help="keep the ONNX nodes of this name in float32; takes wildcards, and may be repeated",
    )


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=positive_integer, metavar="N", help="default: the usable cores"
    )


def add_source(
    parser: argparse.ArgumentParser, kinds: str = "an ONNX, engine, Paddle or MLIR file"
) -> None:
    parser.add_argument("model", help=kinds)
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="LIBRARY",
        help="a shared library of operators; may be repeated",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def output_or_beside_model(arguments: argparse.Namespace, suffix: str) -> Path:
    """--output, or else the name of the model's file or folder with another ending."""
    model = Path(arguments.model)
    model = model.resolve() if model.is_dir() else model
    output: Path | None = arguments.output
    return output or model.parent / (model.stem + suffix)


def load_model(
    arguments: argparse.Namespace,
    model: Path | None = None,
    architecture: str | None = None,
    image: tenon.ImageInput | None = None,
    answer: tenon.TopClasses | tenon.Detections | None = None,
) -> tenon.Engine:
    return tenon.load(
        model or arguments.model,
        arguments.device,
        arguments.precision,
        arguments.threads,
        arguments.plugin,
        architecture=architecture,
        choices=arguments.choices,
        image=image,
        answer=answer,
        pins=None if model else dict(arguments.pin),  # An engine file keeps its pins.
    )
