"""Run a model on arrays, images or folders of images, and show or save what it gives."""

import argparse
from pathlib import Path

import tenon
from tenon._pipeline import is_image_input
from tenon._writing import check_destination
from tenon.cli import answers, display, files, images, inputs, options, photographs
from tenon.cli.image_runs import ImageRuns
from tenon.cli.results import lines_of, result_of

EXAMPLES = """
tenon run classifier.onnx photo.jpg --labels config.json
tenon run yolo11n.onnx photos/ --detect --draw drawn/ --json > boxes.json
tenon run model.onnx x.npy mask=mask.npy -o outputs.npz
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    inputs.add_arguments(parser, "; several images or folders of them are run one by one")
    answers.add_arguments(parser)
    group = parser.add_argument_group("outputs", "By default, they or their summaries are printed.")
    group.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="save them as .npz, or a lone one as .npy; those of several images as IMAGE/NAME",
    )
    group.add_argument(
        "--draw", type=Path, metavar="FOLDER", help="save each image there, with its answers on it"
    )
    options.add_json(parser)


def execute(arguments: argparse.Namespace) -> None:
    engine = options.load_model(arguments)
    sources = inputs.bare_images(engine, arguments)
    answer = answers.steps_for(engine, arguments, bool(sources) and not arguments.output)
    image, advice = None, ""
    if sources and is_image_input(engine.inputs[0]):
        images.refuse_options(arguments)
    elif sources:
        image = images.steps_for(engine.inputs[0], arguments)
        advice = images.size_advice(engine.inputs[0], arguments)
    labels = answers.labels_for(engine, arguments)
    if image or answer:
        engine = options.load_model(arguments, image=image, answer=answer)

    is_several = len(sources) > 1 or any(source.is_dir() for source in sources)
    _check_destinations(engine, sources, is_several, arguments)
    runs = ImageRuns(engine, labels, arguments, advice)
    if is_several:
        runs.several(photographs.find(sources, arguments.draw))
        return
    if sources:
        outputs, result = runs.one(sources[0], sources[0].name)
    else:
        outputs = engine.run(inputs.make_inputs(engine, arguments))
        result = result_of(engine, outputs, labels)
    with files.writing_arrays(arguments.output) as save:
        for name, array in outputs.items():
            save(name, array)
    display.report(arguments, {"results": [result]}, lines_of(result))


def _check_destinations(
    engine: tenon.Engine, sources: list[Path], is_several: bool, arguments: argparse.Namespace
) -> None:
    if output := arguments.output:
        is_lone = len(engine.outputs) == 1 and not is_several
        suffixes = files.ARRAY_SUFFIXES if is_lone else (".npz",)
        if output.suffix not in suffixes:
            raise tenon.InvalidError(f"for these outputs -o must end in {' or '.join(suffixes)}")
        check_destination(output, inputs.files_read(arguments))
    if folder := arguments.draw:
        if not sources or not answers.is_attached(engine):
            raise tenon.InvalidError("--draw needs images, and classes or boxes (--top, --detect)")
        if any(source.resolve().is_relative_to(folder.resolve()) for source in sources):
            raise tenon.InvalidError(f"'{folder}' holds the images; --draw needs another folder")
        if folder.exists() and not folder.is_dir():
            raise tenon.InvalidError(f"--draw needs a folder, and '{folder}' is a file")
