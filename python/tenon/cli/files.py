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
