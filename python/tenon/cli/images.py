"""The options that say how an image becomes a model's input."""

import argparse
import functools
import math
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

import tenon
from tenon._arrays import Array
from tenon._pipeline import in_channel_order, is_image_input
from tenon.cli import display, options

_IMAGENET = tenon.ImageInput(
    fit="crop", crop=0.875, mean=(0.485, 0.456, 0.406), deviation=(0.229, 0.224, 0.225)
)
_YOLO = tenon.ImageInput(fit="letterbox", stride=32)
_YOLO_SIZE = (640, 640)
_OPTIONS = ("size", "crop", "stretch", "letterbox", "range", "mean", "std", "bgr")

_preprocessor = functools.cache(tenon.preprocessor)


def _per_channel(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split(",")))
        if len(values) in (1, 3) and all(map(math.isfinite, values)):
            return values * (3 // len(values))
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
        "A float input gets (pixel / 255 * range - mean) / std, and an integer input\n"
        "the pixels. The defaults are ImageNet's, or with --detect YOLO's.",
    )
    group.add_argument(
        "--size",
        type=_width_and_height,
        metavar="WxH",
        help="for a model that takes any; default: the image's, or 640 with --detect",
    )
    fit = group.add_mutually_exclusive_group()
    fit.add_argument(
        "--crop",
        type=options.positive_number,
        metavar="F",
        help=f"keep this central fraction when resizing (default: {_IMAGENET.crop})",
    )
    fit.add_argument("--stretch", action="store_true", help="resize the whole image, uncropped")
    fit.add_argument("--letterbox", action="store_true", help="keep its proportions, and pad")
    group.add_argument("--range", type=options.positive_number, metavar="R", help="default: 1")
    group.add_argument("--mean", type=_per_channel, metavar="R,G,B", help="one number or three")
    group.add_argument("--std", type=_per_channel, metavar="R,G,B", help="one number or three")
    group.add_argument("--bgr", action="store_true", help="the model wants blue, green, red")


def given_options(arguments: argparse.Namespace) -> list[str]:
    return [f"--{name}" for name in _OPTIONS if getattr(arguments, name)]


def _free_sides(info: tenon.TensorInfo) -> int:
    return sum(isinstance(dim, str) for dim in info.shape[1:])


def size_advice(info: tenon.TensorInfo, arguments: argparse.Namespace) -> str:
    """For the error of a run, if an image's own size reaches the network. Few take every size."""
    keeps_size = _free_sides(info) > 0 and not steps_for(info, arguments).width
    return (
        ". The image kept its size, which the model may not take; --size gives another" * keeps_size
    )


def steps_for(info: tenon.TensorInfo, arguments: argparse.Namespace) -> tenon.ImageInput:
    detects = getattr(arguments, "detect", False)
    usual = _YOLO if detects else _IMAGENET
    if arguments.std and not all(arguments.std):
        raise tenon.InvalidError("--std must not be 0")
    fit = usual.fit
    if arguments.stretch or arguments.letterbox or arguments.crop:
        fit = "stretch" if arguments.stretch else "letterbox" if arguments.letterbox else "crop"
    is_free = _free_sides(info) >= 2
    width, height = arguments.size or (_YOLO_SIZE if detects and is_free else (0, 0))
    return tenon.ImageInput(
        fit=fit,
        width=width,
        height=height,
        crop=(arguments.crop or usual.crop) if fit == "crop" else 1,
        stride=usual.stride,
        model_channels="bgr" if arguments.bgr else "rgb",
        range=arguments.range or usual.range,
        mean=arguments.mean or usual.mean,
        deviation=arguments.std or usual.deviation,
        input=info.name,
    )


def refuse_options(arguments: argparse.Namespace) -> None:
    """For an engine that prepares images by itself."""
    if given := given_options(arguments):
        raise tenon.InvalidError(
            f"the engine has its own steps for images, so leave out {' and '.join(given)}"
        )


def as_attached_input(pixels: Array, info: tenon.TensorInfo) -> Array:
    batch = [size if isinstance(size, int) else 1 for size in info.shape[:-3]]
    return np.broadcast_to(in_channel_order(pixels, info), (*batch, *pixels.shape))


def decode(path: Path) -> Array:
    """What Pillow has to say of a file that it can read, such as damaged EXIF, becomes one line."""
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        pixels = tenon.read_image(path)
    for remark in remarks:
        display.print_error(f"warning: '{path}': {remark.message}")
    return pixels


def read_image(path: Path, info: tenon.TensorInfo, arguments: argparse.Namespace) -> Array:
    """The image, upright, in the layout and type of `info`. It is repeated over a fixed batch."""
    pixels = decode(path)
    if is_image_input(info):
        refuse_options(arguments)
        return np.ascontiguousarray(as_attached_input(pixels, info))
    tensor: Array = _preprocessor(info, steps_for(info, arguments)).run(pixels)[info.name]
    return tensor
