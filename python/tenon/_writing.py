"""Writing a file so that a failure, or a slip of the caller's, loses nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tenon._errors import InvalidError


def is_same_file(a: str | os.PathLike[str], b: str | os.PathLike[str]) -> bool:
    try:
        return Path(a).samefile(b)
    except (OSError, ValueError):
        return False


def check_destination(path: Path, sources: Iterable[str | os.PathLike[str]]) -> None:
    """For the start of a job that reads `sources`, so that it does not fail at its end."""
    if not path.parent.is_dir():
        raise InvalidError(f"cannot write '{path}': there is no such folder")
    if path.exists() and not path.is_file():
        raise InvalidError(f"cannot write '{path}': it is not a regular file")
    if any(is_same_file(path, source) for source in sources):
        raise InvalidError(f"'{path}' is one of the files that are read; write to another")


@contextmanager
def replacing(path: Path, suffix: str = "") -> Iterator[Path]:
    """Gives a place to write to, which becomes `path` if the block ends without an exception.

    A symbolic link is followed, and a file that is replaced hands on its permissions.
    """
    target = path.resolve()
    try:
        folder = tempfile.TemporaryDirectory(prefix=".tenon-", suffix=".partial", dir=target.parent)
    except OSError as error:
        raise InvalidError(f"cannot write '{path}': {error.strerror}") from error
    with folder:
        draft = Path(folder.name, f"draft{suffix or path.suffix}")
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
