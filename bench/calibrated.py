"""What `tenon.quantize` keeps of trained models' answers: python -m bench.calibrated [MODEL...].

Each model is quantised with the defaults, and compared with its float self on other samples: crops
of scikit-image's photographs, or rendered text. The answers are the float model's, not labels.
"""

import argparse
import difflib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import skimage.data
from PIL import Image, ImageEnhance, ImageOps

import tenon
from bench import catalog, options, table
from bench.compare import Array, Arrays
from bench.make import samples
from bench.timing import ROUNDS, TURN
from bench.turns import race

CALIBRATION_SAMPLES = 64
# Scores above the first are confident. One that falls below the second is lost.
CONFIDENT, FOUND = 0.6, 0.4
LEAST_OVERLAP = 0.8

Generator = np.random.Generator


def _crop(names: Sequence[str], size: int, generator: Generator) -> Array:
    image = Image.fromarray(getattr(skimage.data, generator.choice(names))()).convert("RGB")
    side = int(min(image.size) * generator.uniform(0.5, 1))
    left, top = (int(generator.integers(whole - side + 1)) for whole in image.size)
    image = image.crop((left, top, left + side, top + side)).resize((size, size))
    image = ImageEnhance.Brightness(image).enhance(generator.uniform(0.7, 1.2))
    return samples.as_batch([ImageOps.mirror(image) if generator.integers(2) else image])


def _classifier_input(generator: Generator) -> Array:
    crop = _crop(samples.PHOTOGRAPHS, 224, generator)
    return samples.normalise(crop, samples.IMAGENET_MEAN, samples.IMAGENET_DEVIATION)


def _detector_input(names: Sequence[str], size: int, scale: int, generator: Generator) -> Array:
    return np.ascontiguousarray(_crop(names, size, generator)[:, ::-1] * scale)


def _text_input(lines: int, height: int, width: int, generator: Generator) -> Array:
    words = " ".join(samples.SENTENCES).split()
    text = [" ".join(generator.choice(words, 8)) for _ in range(lines)]
    size = int(generator.integers(24, 33))
    return samples.as_batch([samples.render(text, height, width, size)]) * 2 - 1


def _kept_classes(expected: Arrays, actual: Arrays) -> tuple[int, int]:
    (logits,), (other,) = expected.values(), actual.values()
    is_confident = 1 / np.exp(logits - logits.max()).sum() > CONFIDENT
    return int(is_confident and logits.argmax() == other.argmax()), int(is_confident)


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _fastestdet_boxes(outputs: Arrays) -> Array:
    """Rows of x, y, width, height and score."""
    ((cells,),) = outputs.values()
    count = cells.shape[-1]
    y, x = np.indices((count, count))
    score = cells[0] ** 0.6 * cells[5:].max(0) ** 0.4
    centres = (np.tanh(cells[1]) + x) / count, (np.tanh(cells[2]) + y) / count
    return np.stack([*centres, *_sigmoid(cells[3:5]), score], -1).reshape(-1, 5)


def _yunet_boxes(outputs: Arrays) -> Array:
    rows = []
    for stride in (8, 16, 32):
        (classes,), (objects,), (box,) = (outputs[f"{x}_{stride}"] for x in ("cls", "obj", "bbox"))
        y, x = np.indices((int(len(box) ** 0.5),) * 2).reshape(2, -1, 1)
        places = np.hstack([box[:, :1] + x, box[:, 1:2] + y, np.exp(box[:, 2:])]) * stride
        rows.append(np.hstack([places, np.sqrt(classes * objects)]))
    return np.vstack(rows)


def _kept_boxes(
    decode: Callable[[Arrays], Array], expected: Arrays, actual: Arrays
) -> tuple[int, int]:
    wanted, found = decode(expected), decode(actual)
    a, b = wanted[wanted[:, 4] > CONFIDENT, None], found[None, found[:, 4] > FOUND]
    lows = np.maximum(*(box[..., :2] - box[..., 2:4] / 2 for box in (a, b)))
    highs = np.minimum(*(box[..., :2] + box[..., 2:4] / 2 for box in (a, b)))
    shared = np.clip(highs - lows, 0, None).prod(-1)
    overlaps = shared / (a[..., 2:4].prod(-1) + b[..., 2:4].prod(-1) - shared)
    return int((overlaps >= LEAST_OVERLAP).any(1).sum()), len(a)


def _kept_characters(expected: Arrays, actual: Arrays) -> tuple[int, int]:
    def read(outputs: Arrays) -> list[int]:
        ((scores,),) = outputs.values()
        best = scores.argmax(-1)
        return list(best[(best != 0) & (np.diff(best, prepend=-1) != 0)])

    wanted = read(expected)
    edits = difflib.SequenceMatcher(None, wanted, read(actual), autojunk=False).get_opcodes()
    changed = sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")
    return len(wanted) - changed, len(wanted)


def _kept_pixels(expected: Arrays, actual: Arrays) -> tuple[int, int]:
    (wanted,), (found,) = ([each > FOUND for each in x.values()] for x in (expected, actual))
    return int((wanted & found).sum()), int((wanted | found).sum())


@dataclass(frozen=True)
class Task:
    make_input: Callable[[Generator], Array]
    count_kept: Callable[[Arrays, Arrays], tuple[int, int]]
    answers: str
    trials: int = 200


TASKS = {
    "resnet50": Task(_classifier_input, _kept_classes, "top classes"),
    "fastestdet": Task(
        functools.partial(_detector_input, samples.PHOTOGRAPHS, 352, 1),
        functools.partial(_kept_boxes, _fastestdet_boxes),
        "boxes",
    ),
    "yunet": Task(
        functools.partial(_detector_input, ("astronaut", "camera"), 320, 255),
        functools.partial(_kept_boxes, _yunet_boxes),
        "boxes",
    ),
    "ppocr-det": Task(functools.partial(_text_input, 10, 640, 640), _kept_pixels, "pixels", 20),
    "ppocr-rec": Task(functools.partial(_text_input, 1, 48, 320), _kept_characters, "characters"),
}


def evaluate(model: catalog.Model, threads: int) -> list[str]:
    task, generator = TASKS[model.name], np.random.default_rng(0)
    data = [task.make_input(generator) for _ in range(CALIBRATION_SAMPLES)]
    path = model.file("calibrated.onnx")
    report = tenon.quantize(model.path, path, data, threads=threads)
    work = [(layer.multiplications, layer.choice == "int8") for layer in report.layers]
    share = np.average([is_int8 for _, is_int8 in work], weights=[count for count, _ in work])

    engines = [tenon.load(each, threads=threads) for each in (model.path, path)]
    trials = (task.make_input(generator) for _ in range(task.trials))
    counts = [task.count_kept(*(engine.run(x) for engine in engines)) for x in trials]
    kept, total = map(sum, zip(*counts, strict=True))
    calls = {
        "fp32": functools.partial(engines[0].run, data[0]),
        "int8": functools.partial(engines[1].run, data[0]),
    }
    floats, integers = race(calls, ROUNDS, TURN).values()
    return [
        model.name,
        f"{share:.0%}",
        f"{report.error:.1%}",
        f"{kept / total:.1%} of {total} {task.answers}",
        *map(table.milliseconds, (floats, integers)),
        f"{floats / integers:.2f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.calibrated", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"default: {' '.join(TASKS)}")
    options.add_threads(parser)
    arguments = parser.parse_args()
    known = catalog.select(list(TASKS))
    models = [
        model for model in catalog.select(arguments.models, known) or known if not model.absent
    ]
    catalog.ensure_made(models)
    header = ["model", "work in int8", "error", "kept", "fp32 ms", "int8 ms", "speed"]
    print(table.markdown(header, [evaluate(model, arguments.threads) for model in models]))


if __name__ == "__main__":
    main()
