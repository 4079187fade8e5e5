"""Names what is in a photograph, with a trained ResNet-18 from Hugging Face."""

import argparse
import json
import statistics
import timeit
from importlib.resources import files
from pathlib import Path

from huggingface_hub import hf_hub_download

import resnet18
import tenon

# Chelsea the cat, by Stefan van der Walt (CC0).
PHOTOGRAPH = str(files("skimage.data") / "chelsea.png")
# The config of this model lists ImageNet's classes.
LABELS_REPOSITORY = "microsoft/resnet-50"
IMAGENET = tenon.ImageInput(fit="crop", mean=(0.485, 0.456, 0.406), deviation=(0.229, 0.224, 0.225))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", default=PHOTOGRAPH, help="default: a cat")
    parser.add_argument("--folder", type=Path, default="build/demo", help="where the model is kept")
    arguments = parser.parse_args()
    model, labels = prepare(arguments.folder)
    image = tenon.read_image(arguments.photograph)

    engine = tenon.load(model, image=IMAGENET, answer=tenon.TopClasses(count=3))
    best = engine.run(image)
    seconds = statistics.median(timeit.repeat(lambda: engine.run(image), number=1, repeat=30))

    print(f"{Path(arguments.photograph).name} shows:")
    for index, score in zip(best["classes"], best["scores"], strict=True):
        print(f"{score:7.1%}  {labels[index]}")
    print(
        f"Resizing and ResNet-18 took {seconds * 1e3:.1f} ms "
        f"(threads: {engine.threads}, instruction set: {engine.instruction_set})."
    )


if __name__ == "__main__":
    main()
