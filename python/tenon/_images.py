"""Decoding photographs, with Pillow."""

import io
import os
from pathlib import Path

import numpy as np

from tenon._arrays import Array
from tenon._errors import InvalidError

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "PPM")


def read_image(source: str | os.PathLike[str] | bytes) -> Array:
    """A file or its bytes as a viewer shows it, upright and on white: uint8 [height, width, 3]."""
    # Here, so that programs without images start sooner.
    from PIL import UnidentifiedImageError

    if isinstance(source, bytes):
        contents, name = source, "the data"
    else:
        contents, name = Path(source).read_bytes(), f"'{os.fspath(source)}'"
    try:
        return _decode(contents)
    except UnidentifiedImageError as error:
        raise InvalidError(f"{name} is not an image in {', '.join(_FORMATS)}") from error
    # On a damaged file, Pillow's decoders raise whatever they run into.
    except Exception as error:
        raise InvalidError(f"cannot decode {name}: {str(error) or repr(error)}") from error


def _decode(contents: bytes) -> Array:
    from PIL import Image, ImageOps

    # Not all that Pillow has: for PostScript, even an upload, it would start Ghostscript.
    known = set(Image.registered_extensions().values())
    stored = Image.open(io.BytesIO(contents), formats=[name for name in _FORMATS if name in known])
    image = ImageOps.exif_transpose(stored)
    # Pillow would clip wide pixels to 255 instead of scaling them. It holds a 16-bit PGM as "I".
    if image.mode.startswith("I;16") or (image.mode == "I" and stored.format == "PPM"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise ValueError("it has 32-bit pixels of unknown range; pass an array or an .npy file")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("RGB"))
