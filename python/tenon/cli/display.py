"""Text for people, and JSON for programs."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tenon
from tenon._arrays import Array
from tenon._json import to_json

_BAR_WIDTH = 30


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 10 else f"{seconds:.1f} s"


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} kB" if count < 1e6 else f"{count / 1e6:.1f} MB"


def printable(text: str) -> str:
    """A name from a file, with escapes for what could drive a terminal or cannot be encoded."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], text)


def reason_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"'{error.filename}': {error.strerror}"
    return str(error) or "out of memory"


def print_error(message: str) -> None:
    print("tenon:", printable(" ".join(message.splitlines())), file=sys.stderr)


def report(arguments: argparse.Namespace, record: object, lines: Iterable[str]) -> None:
    """Prints a command's result: the record with --json, and else the lines."""
    for line in [to_json(record)] if arguments.json else lines:
        print(line)


def report_file(arguments: argparse.Namespace, path: Path) -> None:
    count = path.stat().st_size
    report(arguments, {"file": str(path), "bytes": count}, [f"{path}: {size(count)}"])


def tensor_record(name: str, tensor: Array | tenon.TensorInfo) -> dict[str, Any]:
    return {"name": name, "dtype": str(tensor.dtype), "shape": tensor.shape}


def setting_record(
    arguments: argparse.Namespace, engine: tenon.Engine, inputs: Mapping[str, Array]
) -> dict[str, Any]:
    """What a time depends on."""
    return {
        "device": arguments.device,
        "precision": arguments.precision,
        "instruction_set": engine.instruction_set,
        "threads": engine.threads,
        "inputs": [tensor_record(name, array) for name, array in inputs.items()],
    }


def setting_lines(
    arguments: argparse.Namespace, engine: tenon.Engine, inputs: Mapping[str, Array]
) -> list[str]:
    threads = f"{engine.threads} thread{'s' if engine.threads > 1 else ''}"
    on_gpu = f"{arguments.device}, {arguments.precision}"
    infos = (tenon.TensorInfo(name, array.dtype, array.shape) for name, array in inputs.items())
    return [
        f"{engine.instruction_set}, {threads if arguments.device == 'cpu' else on_gpu}",
        *(printable(str(info)) for info in infos),
    ]


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of (done, all). A terminal gets a bar, and a log a line for each tenth."""
    is_terminal = sys.stderr.isatty()
    shown = ""

    def show(done: int, whole: int) -> None:
        nonlocal shown
        share = done / whole if whole else 1
        if is_terminal:
            text = f"\r{title} [{'#' * int(share * _BAR_WIDTH):{_BAR_WIDTH}}] {share:4.0%}"
        else:
            text = f"{title} {int(share * 10) * 10}%\n"
        if text != shown:
            print(shown := text, end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_terminal and shown:
            print(file=sys.stderr)


def table_lines(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A heading that starts with ">" aligns its column to the right."""
    lines = [[column.removeprefix(">") for column in columns], *rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if column.startswith(">") else cell.ljust(width)
            for cell, column, width in zip(line, columns, widths, strict=True)
        )
        yield "  ".join(cells).rstrip()
