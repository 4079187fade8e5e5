"""Optimise a model, pack its weights, and save it as an engine file."""

import argparse
import sys
from pathlib import Path

import tenon
from tenon.cli import display, inputs, options


def _entry(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=VALUE")
    return key, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: the model's name, with .tenon"
    )
    parser.add_argument(
        "--shape",
        type=inputs.named_sizes,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="pack the weights for this shape of an input (x=1x3x224x224) or size of a symbol "
        "(batch=8); a name that comes again starts another set of shapes",
    )
    parser.add_argument(
        "--metadata",
        type=_entry,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a note to keep in the file; may be repeated",
    )


def execute(arguments: argparse.Namespace) -> None:
    engine = options.load_model(arguments)
    model = Path(arguments.model)
    output = arguments.output or (model.resolve() if model.is_dir() else model).with_suffix(
        ".tenon"
    )
    if output.exists() and output.samefile(arguments.model) and not tenon.read_engine_info(output):
        raise tenon.InvalidError(f"'{output}' is the model itself; choose another --output")

    for requests in _sets_of(arguments.shape):
        infos = inputs.with_shapes(engine.inputs, list(requests.items()))
        engine.prepare({name: inputs.sizes_of(info) for name, info in infos.items()})
    engine.save(output, engine.metadata | dict(arguments.metadata))
    print(f"{output}: {display.size(output.stat().st_size)}")

    is_dynamic = any(isinstance(dim, str) for info in engine.inputs for dim in info.shape)
    if is_dynamic and not arguments.shape:
        print(
            "The inputs' shapes are free. With --shape, the weights are packed now, and not in "
            "each process's first run.",
            file=sys.stderr,
        )


def _sets_of(requests: list[tuple[str, tuple[int, ...]]]) -> list[dict[str, tuple[int, ...]]]:
    sets: list[dict[str, tuple[int, ...]]] = []
    for name, sizes in requests:
        if not sets or name in sets[-1]:
            sets.append({})
        sets[-1][name] = sizes
    return sets
