"""Runs a peer's own converter once for each model, and keeps the result."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench.catalog import CACHE

SOURCE = "model.onnx"


def converted(path: Path, runtime: str, command: Sequence[str], products: Sequence[str]) -> Path:
    """The folder that holds `products`, which `command` makes from `SOURCE` in its own folder."""
    folder = CACHE / runtime / path.stem
    finished = folder / "finished"
    if finished.exists() and finished.stat().st_mtime > path.stat().st_mtime:
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / SOURCE).symlink_to(path)
    log = folder / "log.txt"
    with log.open("w") as stream:
        status = subprocess.call(command, cwd=folder, stdout=stream, stderr=stream)
    if status != 0 or not all((folder / product).exists() for product in products):
        raise RuntimeError(f"its converter failed: see {log}")
    for file in folder.iterdir():
        if file != log and file.name not in products:
            file.unlink()  # Converters leave several copies of the weights behind.
    finished.touch()
    return folder
