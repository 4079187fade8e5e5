"""Makes the named models afresh. The other commands call this for what the cache lacks."""

import argparse
import sys
from pathlib import Path

import numpy as np

from bench import catalog
from bench.compare import Arrays
from bench.make import published, text, vision, yolo
from bench.make.recipe import Recipe

RECIPES: dict[str, Recipe] = {
    **dict.fromkeys(vision.TIMM_WEIGHTS, vision.trained_classifier),
    "lraspp": vision.lraspp,
    "yolov5s": yolo.detector,
    "yolo11n": yolo.detector,
    "ppocr-det": published.text_detector,
    "ppocr-rec": published.text_recogniser,
    "minilm": text.exported_encoder,
    "minilm-hub": text.published_encoder,
    "ppocr-cls": published.direction_classifier,
    "yunet": published.yunet,
    "fastestdet": published.fastestdet,
    **{model.name: vision.seeded_family for model in (*catalog.TORCHVISION, *catalog.ODD_SIZED)},
}


def _save(path: Path, arrays: Arrays) -> None:
    unfinished = path.with_suffix(".unfinished.npz")
    np.savez(unfinished, allow_pickle=False, **arrays)
    unfinished.replace(path)


def make(model: catalog.Model) -> None:
    model.folder.mkdir(parents=True, exist_ok=True)
    for stale in model.folder.glob(f"{model.name}.*"):
        stale.unlink()
    inputs = RECIPES[model.name](model)
    if inputs.other is not None:
        _save(model.other_inputs_path, inputs.other)
    _save(model.inputs_path, inputs.usual)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.make", description=__doc__)
    parser.add_argument("names", nargs="+", help="models to make")
    for model in catalog.select(parser.parse_args().names):
        print(f"making {model.name}", file=sys.stderr)
        make(model)


if __name__ == "__main__":
    main()
