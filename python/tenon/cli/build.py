"""Optimise a model, pack its weights, compile for a GPU, and save it as an engine file."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import tenon
from tenon._pipeline import is_image_input
from tenon._writing import is_same_file
from tenon.cli import answers, display, images, inputs, options

EXAMPLES = """
tenon build model.onnx --shape 1x3x224x224
tenon build yolo11n.onnx --images bgr --detect -o camera.tenon
tenon build model.onnx --device cuda --precision half --arch sm_80 --arch sm_90
"""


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
        help="prepare for this shape of an input (x=1x3x224x224) or size of a symbol "
        "(batch=8); a name that comes again starts another set of shapes",
    )
    parser.add_argument(
        "--arch",
        action="append",
        default=[],
        metavar="sm_NN",
        help="compile for this GPU architecture, which needs no GPU; may be repeated",
    )
    parser.add_argument(
        "--tune", action="store_true", help="time kernels on this GPU, and keep the fastest"
    )
    parser.add_argument(
        "--metadata",
        type=_entry,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a note to keep in the file; may be repeated",
    )
    parser.add_argument(
        "--images",
        choices=["rgb", "bgr"],
        help="make the engine take uint8 images of any size, with their channels in this order",
    )
    images.add_arguments(parser)
    answers.add_arguments(parser)
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    output = options.output_or_beside_model(arguments, ".tenon")
    if is_same_file(output, arguments.model):
        if not tenon.read_engine_info(output):
            raise tenon.InvalidError(f"'{output}' is the model itself; choose another --output")
        if not arguments.output and (arguments.images or answers.are_asked_for(arguments)):
            raise tenon.InvalidError(
                f"steps cannot be taken out again, so adding them to '{output}' needs an --output"
            )
    if arguments.device == "cpu" and (arguments.arch or arguments.tune):
        raise tenon.InvalidError("--arch and --tune are for a GPU; add --device cuda")

    # None stands for the device in this machine.
    waiting: list[str | None] = [None] if arguments.tune or not arguments.arch else []
    waiting += dict.fromkeys(arguments.arch)
    engine, metadata = _load_with_steps(arguments, waiting[0])
    _prepare(engine, arguments, waiting.pop(0))
    waiting = [name for name in waiting if name != engine.instruction_set]
    for architecture in waiting:
        # An engine hands on what its file holds for other targets.
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            so_far = Path(folder, output.name)
            engine.save(so_far)
            engine = options.load_model(arguments, so_far, architecture)
            _prepare(engine, arguments, architecture)
    engine.save(output, metadata | dict(arguments.metadata))
    display.report_file(arguments, output)

    is_dynamic = any(isinstance(dim, str) for info in engine.inputs for dim in info.shape)
    if is_dynamic and not arguments.shape:
        work = "the weights are packed" if arguments.device == "cpu" else "kernels are compiled"
        print(
            f"The inputs' shapes are free. With --shape, {work} now, and not in each process's "
            "first run.",
            file=sys.stderr,
        )


def _load_with_steps(
    arguments: argparse.Namespace, architecture: str | None
) -> tuple[tenon.Engine, dict[str, str]]:
    """Gives the metadata too, with the labels."""
    engine = options.load_model(arguments, None, architecture)
    metadata, image = engine.metadata, None
    if arguments.labels:
        metadata[answers.LABELS_KEY] = repr(dict(enumerate(answers.labels_for(engine, arguments))))
    if arguments.images:
        if len(engine.inputs) != 1 or is_image_input(engine.inputs[0]):
            raise tenon.InvalidError("--images needs a model whose only input is a network's own")
        image = replace(images.steps_for(engine.inputs[0], arguments), channels=arguments.images)
    elif given := images.given_options(arguments):
        raise tenon.InvalidError(f"{given[0]} goes with --images rgb or --images bgr")
    answer = answers.steps_for(engine, arguments)
    if image or answer:
        engine = options.load_model(arguments, None, architecture, image, answer)
    return engine, metadata


def _prepare(engine: tenon.Engine, arguments: argparse.Namespace, architecture: str | None) -> None:
    tunes = arguments.tune and architecture is None
    all_shapes = [_shapes(engine, requests) for requests in _sets_of(arguments.shape)]
    if tunes:
        for shapes in all_shapes or [{}]:
            with display.progress_bar("tuning") as progress:
                engine.tune(shapes, progress)
    for shapes in all_shapes:
        engine.prepare(shapes)


def _shapes(engine: tenon.Engine, requests: dict[str, tuple[int, ...]]) -> dict[str, Sequence[int]]:
    infos = inputs.with_shapes(engine.inputs, list(requests.items()))
    return {name: inputs.sizes_of(info) for name, info in infos.items()}


def _sets_of(requests: list[tuple[str, tuple[int, ...]]]) -> list[dict[str, tuple[int, ...]]]:
    sets: list[dict[str, tuple[int, ...]]] = []
    for name, sizes in requests:
        if not sets or name in sets[-1]:
            sets.append({})
        sets[-1][name] = sizes
    return sets
