"""Decoding photographs, with Pillow."""

import io
import os
from pathlib import Path

import numpy as np

from tenon._arguments import encode_path
from tenon._arrays import Array
from tenon._errors import InvalidError

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "PPM")


def read_image(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> Array:
    """A file or its bytes as a viewer shows it, upright and on white: uint8 [height, width, 3]."""
    # Here, so that programs without images start sooner.
    from PIL import Image, UnidentifiedImageError

    if isinstance(source, bytes | bytearray | memoryview):
        contents, name = bytes(source), "the data"
    else:
        path = Path(os.fsdecode(encode_path(source, "an image that is not bytes")))
        try:
            contents, name = path.read_bytes(), f"'{path}'"
        except OSError as error:
            raise InvalidError(f"cannot read '{path}': {error.strerror}") from error
    # Not all that Pillow has: for PostScript, even an upload, it would start Ghostscript.
    formats = [name for name in _FORMATS if name in Image.registered_extensions().values()]
    try:
        return _decode(contents, formats)
    except UnidentifiedImageError as error:
        raise InvalidError(f"{name} is not an image in {', '.join(formats)}") from error
    # On a damaged file, Pillow's decoders raise whatever they run into.
    except Exception as error:
        raise InvalidError(f"cannot decode {name}: {str(error) or repr(error)}") from error


def _decode(contents: bytes, formats: list[str]) -> Array:
    from PIL import Image, ImageOps

    stored = Image.open(io.BytesIO(contents), formats=formats)
    image = ImageOps.exif_transpose(stored)
    # Pillow would clip wide pixels to 255 instead of scaling them. It holds a 16-bit PGM as "I".
    if image.mode.startswith("I;16") or (image.mode == "I" and stored.format == "PPM"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise ValueError("it has 32-bit pixels of unknown range; pass an array or an .npy file")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    # A copy, since Pillow's own array is read-only and callers draw on theirs.
    return np.array(image.convert("RGB"))
