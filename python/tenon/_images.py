"""Decoding photographs, with Pillow."""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tenon._arrays import Array
from tenon._errors import InvalidError

if TYPE_CHECKING:
    from PIL import Image


def read_image(source: str | os.PathLike[str] | bytes) -> Array:
    """A file or its bytes as a viewer shows it, upright and on white: uint8 [height, width, 3]."""
    # Here, so that programs without images start sooner.
    from PIL import Image

    if isinstance(source, bytes):
        image = _decode(source, "the data")
    else:
        image = _decode(Path(source).read_bytes(), f"'{os.fspath(source)}'")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))


def _decode(contents: bytes, name: str) -> "Image.Image":
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        stored = Image.open(io.BytesIO(contents))
        image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError as error:
        raise InvalidError(f"{name} is not an image of a kind that Pillow reads") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidError(f"cannot decode {name}: {error}") from error
    # Pillow would clip wide pixels to 255 instead of scaling them. It holds a 16-bit PGM as "I".
    if image.mode.startswith("I;16") or (image.mode == "I" and stored.format == "PPM"):
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise InvalidError(f"{name} has 32-bit pixels of unknown range; pass an array or .npy file")
    return image
