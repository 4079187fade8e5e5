"""Reading and writing arrays, labels and reports."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import tenon
from tenon._arrays import Array
from tenon._writing import replacing

ARRAY_SUFFIXES = (".npy", ".npz")


def read_arrays(path: Path) -> Array | dict[str, Array]:
    """The array of an .npy file, or those of an .npz file by name. Pickles are refused."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise tenon.InvalidError(f"'{path}' is not a whole NumPy file of numbers") from error


@contextmanager
def writing_arrays(path: Path | None) -> Iterator[Callable[[str, Array], None]]:
    """Gives a function that adds an array to an .npz file, or writes the only one of an .npy file.

    The file appears when the block ends well. Without a path, the arrays are dropped.
    """
    if path is None:
        yield lambda name, array: None
    elif path.suffix == ".npy":
        with replacing(path) as draft:
            yield lambda name, array: np.save(draft, array)
    else:
        # `np.savez` needs all at once, and as keywords, so it cannot save an array named "file".
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

            def add(name: str, array: Array) -> None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)

            yield add


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def read_labels(path: Path) -> list[str]:
    """Reads one label a line, a JSON list, or the `id2label` of a Hugging Face config.json."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        labels = json.loads(text) if path.suffix.lower() == ".json" else text.rstrip().splitlines()
        if not isinstance(labels, list):
            labels = [labels["id2label"][str(index)] for index in range(len(labels["id2label"]))]
    except (ValueError, KeyError, TypeError) as error:
        raise tenon.InvalidError(
            f"'{path}' must hold one label a line, a JSON list, or JSON with 'id2label'"
            f" ({type(error).__name__}: {error})"
        ) from error
    if not labels:
        raise tenon.InvalidError(f"'{path}' has no labels")
    return [str(label).strip() for label in labels]
