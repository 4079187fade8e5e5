"""Text for people."""

from collections.abc import Mapping, Sequence

import tenon
from tenon._arrays import Array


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


def print_setting(engine: tenon.Engine, inputs: Mapping[str, Array]) -> None:
    """Prints what a time depends on."""
    print(f"{engine.instruction_set}, {engine.threads} thread{'s' if engine.threads > 1 else ''}")
    for name, array in inputs.items():
        print(describe_array(name, array))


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
