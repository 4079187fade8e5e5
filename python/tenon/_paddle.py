"""PaddlePaddle's inference models, which its makers' paddle2onnx turns into ONNX."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tenon._errors import InvalidError, UnsupportedError

# Run as a script, the converter would find this package's modules, such as `math`, before others.
_RUN = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
_CONVERTER = Path(__file__).absolute().with_name("_paddle_converter.py")
_MOST_LINES = 4


def find_program(path: str | os.PathLike[str]) -> Path | None:
    """The file with the graph, if `path` is a Paddle model's graph, weights or folder."""
    path = Path(path)
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        weights = sorted(path.glob("*.pdiparams"))
        if len(weights) > 1:
            raise InvalidError(f"'{path}' holds {len(weights)} Paddle models; name one's file")
        return find_program(weights[0]) if weights else None
    if path.suffix == ".pdiparams":
        for suffix in (".json", ".pdmodel"):
            if path.with_suffix(suffix).is_file():
                return path.with_suffix(suffix)
        raise InvalidError(f"'{path}' holds only weights, and has no .json or .pdmodel beside it")
    if path.suffix in (".json", ".pdmodel") and path.is_file():
        with path.open("rb") as file:
            if path.suffix == ".pdmodel" or re.search(rb'"magic"\s*:\s*"pir"', file.read(256)):
                return path
    return None


def convert(program: Path) -> bytes:
    """The model as ONNX.

    The converter runs in a process of its own: it aborts on an operator that it lacks, prints as it
    goes, and loads all of PaddlePaddle.
    """
    if not all(importlib.util.find_spec(name) for name in ("paddle", "paddle2onnx")):
        raise UnsupportedError(
            f"'{program}' is a Paddle model, which needs paddle2onnx and PaddlePaddle: "
            "pip install 'tenon-rt[paddle]'"
        )
    weights = program.with_suffix(".pdiparams")
    if not weights.is_file():
        raise InvalidError(f"the weights of '{program}' are missing: there is no '{weights}'")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "model.onnx"
        process = subprocess.run(
            [
                sys.executable,
                "-c",
                _RUN,
                _CONVERTER,
                program.absolute(),
                weights.absolute(),
                target,
            ],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if process.returncode == 0 and target.is_file() and target.stat().st_size > 0:
            return target.read_bytes()
    raise InvalidError(f"'{program}' cannot be converted: {_reason(process.stdout)}")


def _reason(log: bytes) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", log.decode(errors="replace"))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    errors = [line.partition("[ERROR]")[2].strip() for line in lines if "[ERROR]" in line]
    return " ".join(errors[:_MOST_LINES] or lines[-1:]) or "it stopped without a message"
