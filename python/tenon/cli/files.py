"""Reading and writing arrays and labels."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import tenon
from tenon._arrays import Array

ARRAY_SUFFIXES = (".npy", ".npz")


def read_arrays(path: Path) -> Array | dict[str, Array]:
    """The array of an .npy file, or those of an .npz file by name. Pickles are refused."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise tenon.InvalidError(f"'{path}' is not a whole NumPy file of numbers") from error


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Writes an .npz file, or an .npy file of a lone array."""
    if path.suffix == ".npy":
        (array,) = arrays.values()
        np.save(path, array)
        return
    # `np.savez` takes names as keywords, so it cannot save an array named "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def read_labels(path: Path) -> list[str]:
    """Reads one label a line, a JSON list, or the `id2label` of a Hugging Face config.json."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix != ".json":
            return text.rstrip("\r\n").splitlines()
        labels = json.loads(text)
        if isinstance(labels, list):
            return [str(label) for label in labels]
        by_index = labels["id2label"]
        return [str(by_index[str(index)]) for index in range(len(by_index))]
    except (ValueError, KeyError, TypeError) as error:
        raise tenon.InvalidError(
            f"'{path}' must hold one label a line, a JSON list, or JSON with 'id2label'"
        ) from error
