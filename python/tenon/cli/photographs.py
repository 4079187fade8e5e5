"""Finding the images in folders."""

from collections.abc import Iterable
from pathlib import Path

import tenon

# The last three are not read. They are listed so that they are reported, not passed over.
_SUFFIXES = ".avif .bmp .gif .jfif .jpeg .jpg .pgm .png .ppm .tif .tiff .webp .heic .heif .jxl"


def find(sources: Iterable[Path], skipped: Path | None = None) -> list[Path]:
    """The files, and the images under the folders but for hidden ones and those in `skipped`."""

    def is_wanted(path: Path, folder: Path) -> bool:
        return (
            path.suffix.lower() in _SUFFIXES.split()
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
            and not path.is_dir()
            and not (skipped and path.resolve().is_relative_to(skipped.resolve()))
        )

    files = []
    for source in sources:
        if not source.is_dir():
            files.append(source)
        elif inside := sorted(path for path in source.rglob("*") if is_wanted(path, source)):
            files += inside
        else:
            raise tenon.InvalidError(f"the folder '{source}' has no images")
    return list(dict.fromkeys(files))
