"""Names what is in a photograph, with a trained ResNet-18 from Hugging Face."""

import argparse
import json
import statistics
import timeit
from importlib.resources import files
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps

import resnet18
import tenon

# Chelsea the cat, by Stefan van der Walt (CC0).
PHOTOGRAPH = str(files("skimage.data") / "chelsea.png")
# The config of this model lists ImageNet's classes.
LABELS_REPOSITORY = "microsoft/resnet-50"


def prepare(folder: Path) -> tuple[Path, list[str]]:
    """Returns the model's file and its labels. They are downloaded only the first time."""
    model, labels = folder / "resnet18.onnx", folder / "labels.txt"
    if not (model.exists() and labels.exists()):
        print(f"Making {model} from {resnet18.REPOSITORY}")
        config = json.loads(Path(hf_hub_download(LABELS_REPOSITORY, "config.json")).read_text())
        folder.mkdir(parents=True, exist_ok=True)
        model.write_bytes(resnet18.make_model().SerializeToString())
        labels.write_text("".join(f"{config['id2label'][str(i)]}\n" for i in range(1000)))
    return model, labels.read_text().splitlines()


def read_photograph(path: str) -> NDArray[np.float32]:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    pixels = np.asarray(ImageOps.fit(image, (224, 224))) / 255
    normalized = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return np.ascontiguousarray(normalized.transpose(2, 0, 1)[np.newaxis], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", default=PHOTOGRAPH, help="default: a cat")
    parser.add_argument("--folder", type=Path, default="build/demo", help="where the model is kept")
    arguments = parser.parse_args()
    model, labels = prepare(arguments.folder)
    image = read_photograph(arguments.photograph)

    engine = tenon.load(model)
    (logits,) = engine.run({"image": image})["logits"]
    seconds = statistics.median(timeit.repeat(lambda: engine.run(image), number=1, repeat=30))

    weights = np.exp(logits - logits.max())
    print(f"{Path(arguments.photograph).name} shows:")
    for index in np.argsort(-logits)[:3]:
        print(f"{weights[index] / weights.sum():7.1%}  {labels[index]}")
    print(
        f"ResNet-18 took {seconds * 1e3:.1f} ms "
        f"(threads: {engine.threads}, instruction set: {engine.instruction_set})."
    )


if __name__ == "__main__":
    main()
