"""Turns an image file into a model's input."""

import argparse
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

import tenon
from tenon._arrays import Array
from tenon.cli import options

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_IMAGENET_CROP = 0.875


def _per_channel(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split(",")))
        if len(values) in (1, 3) and all(map(math.isfinite, values)):
            return values
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not one number or three, such as 0.5,0.5,0.5")


def _width_and_height(text: str) -> tuple[int, int]:
    sizes = options.sizes(text)
    if len(sizes) > 2 or 0 in sizes:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 224 or 640x480")
    return sizes[0], sizes[-1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "images",
        "A float input gets (pixel / 255 * range - mean) / std, by default as for ImageNet. "
        "An integer input gets the pixels as they are.",
    )
    group.add_argument(
        "--size",
        type=_width_and_height,
        metavar="WxH",
        help="default: the model's size, or the image's if the model takes any",
    )
    fit = group.add_mutually_exclusive_group()
    fit.add_argument(
        "--crop",
        type=options.positive_number,
        default=_IMAGENET_CROP,
        metavar="F",
        help="the central fraction of the image to keep when resizing (default: %(default)s)",
    )
    fit.add_argument("--stretch", action="store_true", help="resize the whole image, uncropped")
    group.add_argument("--range", type=options.positive_number, default=1.0, help="default: 1")
    group.add_argument("--mean", type=_per_channel, default=_IMAGENET_MEAN, metavar="R,G,B")
    group.add_argument("--std", type=_per_channel, default=_IMAGENET_STD, metavar="R,G,B")
    group.add_argument("--bgr", action="store_true", help="give the channels as blue, green, red")


def read_image(path: Path, info: tenon.TensorInfo, arguments: argparse.Namespace) -> Array:
    """The image, upright, in the layout and type of `info`. It is repeated over a fixed batch."""
    image = _open(path)
    channels_first = _is_channels_first(info)
    if channels_first:
        *batch, channels, height, width = info.shape
    else:
        *batch, height, width, channels = info.shape

    image = image.convert("L" if channels == 1 else "RGB")
    image = _resize(image, arguments.size or _size_for(image, width, height), arguments)
    pixels = np.atleast_3d(np.asarray(image))
    if info.dtype.kind == "f":
        pixels = _normalize(pixels, arguments)
    if arguments.bgr:
        pixels = pixels[..., ::-1]
    if channels_first:
        pixels = pixels.transpose(2, 0, 1)
    copies = [size if isinstance(size, int) else 1 for size in batch]
    return np.broadcast_to(pixels, (*copies, *pixels.shape)).astype(info.dtype, order="C")


def _open(path: Path) -> Image.Image:
    with path.open("rb") as file:
        try:
            stored = Image.open(file)
            image = ImageOps.exif_transpose(stored)
        except UnidentifiedImageError as error:
            raise tenon.InvalidError(f"'{path}' is not an image, .npy or .npz file") from error
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise tenon.InvalidError(f"cannot decode '{path}': {error}") from error
    # Pillow would clip wide pixels to 255 instead of scaling them. It holds a 16-bit PGM as "I".
    if image.mode.startswith("I;16") or (image.mode == "I" and stored.format == "PPM"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise tenon.InvalidError(f"'{path}' has 32-bit pixels of unknown range; pass an .npy file")
    return image


def _is_channels_first(info: tenon.TensorInfo) -> bool:
    if len(info.shape) in (3, 4) and (info.dtype.kind in "fu" or info.dtype.itemsize > 1):
        first, last = info.shape[-3], info.shape[-1]
        if first == 3 or last == 3:
            return first == 3
        if first == 1 or last == 1:
            return first == 1
        if isinstance(first, str):
            return True
    raise tenon.InvalidError(f"input {info} cannot take an image; pass an .npy file")


def _size_for(image: Image.Image, width: int | str, height: int | str) -> tuple[int, int]:
    """Where the model leaves a side free, the image's proportions decide it."""
    if isinstance(width, int) and isinstance(height, int):
        return width, height
    if isinstance(height, int):
        return max(1, round(image.width * height / image.height)), height
    if isinstance(width, int):
        return width, max(1, round(image.height * width / image.width))
    return image.size


def _resize(
    image: Image.Image, size: tuple[int, int], arguments: argparse.Namespace
) -> Image.Image:
    if arguments.crop > 1:
        raise tenon.InvalidError(f"--crop must be at most 1, not {arguments.crop}")
    if image.size == size:
        return image
    if arguments.stretch:
        return image.resize(size, Image.Resampling.BILINEAR)
    return ImageOps.fit(image, size, Image.Resampling.BILINEAR, bleed=(1 - arguments.crop) / 2)


def _normalize(pixels: Array, arguments: argparse.Namespace) -> Array:
    mean, std = np.array(arguments.mean), np.array(arguments.std)
    if not std.all():
        raise tenon.InvalidError("--std must not be 0")
    if pixels.shape[-1] == 1:
        mean, std = mean.mean(keepdims=True), std.mean(keepdims=True)
    normalized: Array = (pixels * (arguments.range / 255) - mean) / std
    return normalized
