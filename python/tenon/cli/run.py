"""Run a model on arrays, images or folders of images, and show or save what it gives."""

import argparse
import os
import sys
from pathlib import Path

import tenon
from tenon._arrays import Array
from tenon._pipeline import is_image_input
from tenon.cli import answers, display, drawing, files, images, inputs, options, photographs
from tenon.cli.results import Result, lines_of, result_of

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
    image = None
    if sources and is_image_input(engine.inputs[0]):
        images.refuse_options(arguments)
    elif sources:
        image = images.steps_for(engine.inputs[0], arguments)
    labels = answers.labels_for(engine, arguments)
    if image or answer:
        engine = options.load_model(arguments, image=image, answer=answer)

    is_several = len(sources) > 1 or any(source.is_dir() for source in sources)
    _check_destinations(engine, sources, is_several, arguments)
    if is_several:
        _run_several(engine, photographs.find(sources, arguments.draw), labels, arguments)
        return
    if sources:
        outputs, result = _run_image(engine, sources[0], sources[0].name, labels, arguments)
    else:
        outputs = engine.run(inputs.make_inputs(engine, arguments))
        result = result_of(engine, outputs, labels)
    if arguments.output:
        files.write_arrays(arguments.output, outputs)
    display.report(arguments, {"results": [result]}, lines_of(result))


def _check_destinations(
    engine: tenon.Engine, sources: list[Path], is_several: bool, arguments: argparse.Namespace
) -> None:
    if output := arguments.output:
        is_lone = len(engine.outputs) == 1 and not is_several
        suffixes = files.ARRAY_SUFFIXES if is_lone else (".npz",)
        if output.suffix not in suffixes:
            raise tenon.InvalidError(f"for these outputs -o must end in {' or '.join(suffixes)}")
        if not output.parent.is_dir():
            raise tenon.InvalidError(f"cannot write '{output}': there is no such folder")
    if folder := arguments.draw:
        if not sources or not answers.is_attached(engine):
            raise tenon.InvalidError("--draw needs images, and classes or boxes (--top, --detect)")
        if any(source.resolve().is_relative_to(folder.resolve()) for source in sources):
            raise tenon.InvalidError(f"'{folder}' holds the images; --draw needs another folder")
        folder.mkdir(parents=True, exist_ok=True)


def _run_image(
    engine: tenon.Engine, path: Path, name: str, labels: list[str], arguments: argparse.Namespace
) -> tuple[dict[str, Array], Result]:
    """`name` is the file's place among the drawn pictures."""
    pixels = tenon.read_image(path)
    outputs = engine.run(images.as_attached_input(pixels, engine.inputs[0]))
    height, width, _ = pixels.shape
    result: Result = {"file": str(path), "width": width, "height": height}
    result |= result_of(engine, outputs, labels)
    if arguments.draw:
        # The old ending stays, since a.png and a.jpg may both be there.
        result["drawn"] = str(drawn := arguments.draw / f"{name}.jpg")
        drawing.draw(pixels, result.get("boxes") or result.get("classes", []), drawn)
    return outputs, result


def _run_several(
    engine: tenon.Engine, paths: list[Path], labels: list[str], arguments: argparse.Namespace
) -> None:
    """A file that fails is reported at the end, after the rest are done."""
    root = os.path.commonpath([path.parent.resolve() for path in paths])
    results: list[Result] = []
    arrays: dict[str, Array] = {}
    # Results that scroll by on the terminal show the progress themselves.
    is_watched = sys.stdout.isatty() and not arguments.json
    with display.progress_bar("images") as progress:
        for path in paths:
            name = str(path.parent.resolve().relative_to(root) / path.name)
            try:
                outputs, result = _run_image(engine, path, name, labels, arguments)
            except (tenon.Error, OSError) as error:
                outputs, result = {}, {"file": str(path), "error": str(error)}
            results.append(result)
            if arguments.output:
                arrays |= {f"{name}/{key}": array for key, array in outputs.items()}
            if not arguments.json and "error" not in result:
                title = f"[{len(results)}/{len(paths)}] {display.printable(str(path))}"
                print(title, *lines_of(result), sep="\n")
            if not is_watched:
                progress(len(results), len(paths))
    if arguments.output:
        files.write_arrays(arguments.output, arrays)
    display.report(arguments, {"results": results}, [])

    failed = [result for result in results if "error" in result]
    for result in failed:
        place = "" if result["file"] in result["error"] else f"'{result['file']}': "
        display.print_error(place + result["error"])
    if failed:
        raise tenon.Error(f"{len(failed)} of {len(paths)} images failed")
