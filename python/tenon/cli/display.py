"""Text for people."""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import tenon
from tenon._arrays import Array

_BAR_WIDTH = 30


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 10 else f"{seconds:.1f} s"


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} kB" if count < 1e6 else f"{count / 1e6:.1f} MB"


def describe_array(name: str, array: Array) -> str:
    return str(tenon.TensorInfo(name, array.dtype, array.shape))


def print_setting(
    arguments: argparse.Namespace, engine: tenon.Engine, inputs: Mapping[str, Array]
) -> None:
    """Prints what a time depends on."""
    threads = f"{engine.threads} thread{'s' if engine.threads > 1 else ''}"
    on_gpu = f"{arguments.device}, {arguments.precision}"
    print(f"{engine.instruction_set}, {threads if arguments.device == 'cpu' else on_gpu}")
    for name, array in inputs.items():
        print(describe_array(name, array))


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


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A heading that starts with ">" aligns its column to the right."""
    lines = [[column.removeprefix(">") for column in columns], *rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if column.startswith(">") else cell.ljust(width)
            for cell, column, width in zip(line, columns, widths, strict=True)
        )
        print("  ".join(cells).rstrip())
