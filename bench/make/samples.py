"""Real inputs: scikit-image's photographs, rendered text and sentences."""

from collections.abc import Sequence

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont

from bench.compare import Array

# These ship inside the scikit-image wheel, so reading them downloads nothing.
PHOTOGRAPHS = ("chelsea", "astronaut", "coffee", "rocket", "immunohistochemistry", "camera")

SENTENCES = (
    "A tenon is the tongue cut on the end of a rail.",
    "It fits into a hole that is called the mortise.",
    "Joiners have used the joint for 7000 years.",
    "The shoulders hide the edges of the hole.",
    "A wedge or a peg can lock it without any glue.",
    "Oak shrinks across the grain as it dries.",
    "Mark both pieces from the same face side.",
    "Saw on the waste side of the line, then pare.",
    "A good fit needs only the pressure of a hand.",
    "Doors, tables and barns are all framed this way.",
    "The thickness is about one third of the stock.",
    "Sharp tools are safer than blunt ones.",
)

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def as_batch(images: Sequence[Image.Image]) -> Array:
    pixels = np.stack([np.asarray(image.convert("RGB")) for image in images])
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), dtype=np.float32) / np.float32(255)


def normalise(batch: Array, mean: Sequence[float], deviation: Sequence[float]) -> Array:
    centred = batch - np.reshape(mean, (-1, 1, 1))
    return np.asarray(centred / np.reshape(deviation, (-1, 1, 1)), dtype=np.float32)


def photographs(names: Sequence[str], height: int, width: int) -> Array:
    """RGB in [0, 1], as [len(names), 3, height, width]."""
    images = [Image.fromarray(getattr(skimage.data, name)()) for name in names]
    return as_batch([image.resize((width, height), Image.Resampling.BICUBIC) for image in images])


def portraits(height: int, width: int) -> Array:
    """One image, RGB in [0, 1], that shows the same face at sizes from large to tiny."""
    face = Image.fromarray(skimage.data.astronaut()).crop((140, 30, 310, 200))
    image = Image.new("RGB", (width, height), "grey")
    left, size = 0, width // 2
    while size >= 16:
        image.paste(face.resize((size, size), Image.Resampling.BICUBIC), (left, height // 8))
        left, size = left + size, size // 2
    return as_batch([image])


def render(lines: Sequence[str], height: int, width: int, size: int) -> Image.Image:
    image = Image.new("RGB", (width, height), (245, 240, 228))
    ImageDraw.Draw(image).multiline_text(
        (size // 4, size // 5),
        "\n".join(lines),
        fill=(25, 25, 60),
        font=ImageFont.load_default(size),
        spacing=size,
    )
    return image


def pages(count: int, height: int, width: int) -> Array:
    """Pages of printed sentences in [-1, 1], as PP-OCR takes them."""
    images = [render(SENTENCES[first:], height, width, width // 24) for first in range(count)]
    return as_batch(images) * 2 - 1


def text_lines(count: int, height: int, width: int) -> Array:
    """One line of print an image, in [-1, 1], as PP-OCR takes them."""
    images = [render([line], height, width, height * 2 // 3) for line in SENTENCES[:count]]
    return as_batch(images) * 2 - 1
