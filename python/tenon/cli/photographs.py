"""Finding the files, and above all the images, in folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import tenon

# The last three are not read. They are listed so that they are reported, not passed over.
_SUFFIXES = "avif bmp gif jfif jpe jpeg jpg pgm png ppm tif tiff webp heic heif jxl"


def drawn_name(name: str) -> str:
    """The old ending stays, since a.png and a.jpg may both be there."""
    return f"{name}.jpg"


def find(sources: Iterable[Path], drawn: Path | None = None) -> list[Path]:
    """The files, and the images under the folders but for hidden ones and those drawn before."""

    def was_drawn(path: Path) -> bool:
        return (
            drawn is not None
            and _is_image(Path(path.stem))
            and path.name == drawn_name(path.stem)
            and path.parent.resolve().is_relative_to(drawn.resolve())
        )

    def is_wanted(path: Path) -> bool:
        return path.is_dir() or (_is_image(path) and not was_drawn(path))

    files = []
    for source in sources:
        if not source.is_dir():
            files.append(source)
        elif inside := sorted(filter(is_wanted, files_under(source))):
            files += inside
        else:
            raise tenon.InvalidError(f"the folder '{source}' has no images")
    return list(dict.fromkeys(files))


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Those that are not hidden. Links are followed, unless they lead back to a folder `above`.

    A folder that cannot be listed stands for its files, so that reading it reports why.
    """
    if (real := folder.resolve()) in above:
        return
    try:
        entries = list(folder.iterdir())
    except OSError:
        entries = []
        yield folder
    for path in entries:
        if not path.name.startswith("."):
            yield from files_under(path, above | {real}) if path.is_dir() else [path]


def _is_image(path: Path) -> bool:
    return path.suffix[1:].lower() in _SUFFIXES.split()
