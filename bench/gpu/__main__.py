"""Times and checks the CUDA back end, beside PyTorch and, where it is installed, TensorRT."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.gpu import rows, speed, startup
from bench.gpu.rows import ROWS, Row
from bench.worker import WorkerError
from tenon import _core

# By precision: Tenon's entrant, its rival, and others.
CONTESTS = {
    "half": (rows.TENON_HALF, rows.COMPILED, rows.TORCH_HALF, rows.TENSORRT),
    "fp32": (rows.TENON_FP32, rows.TORCH_FP32),
    "int8": (rows.TENON_INT8, rows.TENON_HALF),
}
PARTS = (*CONTESTS, "build", "widths", "tuned-build")
BUILT = Row("yolo11n")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    names = [str(row) for row in ROWS]
    parser.add_argument("--rows", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument(
        "--choices",
        type=Path,
        default=Path(__file__).with_name("choices.txt"),
        help="the file of tuned choices (default: the one beside this program)",
    )
    parser.add_argument("--tune", action="store_true", help="tune all but fp32, into that file")
    parser.add_argument(
        "--patience",
        type=float,
        default=600,
        metavar="SECONDS",
        help="leave out the rows that take longer to prepare (default: %(default)s)",
    )
    return parser.parse_args()


def _speed(arguments: argparse.Namespace, precisions: list[str]) -> bool:
    chosen = [row for row in ROWS if str(row) in arguments.rows]
    results = dict(
        speed.measure(chosen, precisions, arguments.choices, arguments.tune, arguments.patience)
    )
    contests = [CONTESTS[precision] for precision in precisions]
    for own, rival, *others in contests:
        print("\n" + speed.table(results, own, rival, others), flush=True)
    return len(results) == len(chosen) and speed.passed(results, [own for own, *_ in contests])


def _build_table(tune: bool) -> str:
    if not BUILT.path.exists():
        from bench.gpu import networks

        networks.export(BUILT)
    return startup.build_table(BUILT.path, tune)


def main() -> None:
    arguments = _parse()
    if reason := _core.why_no_gpu(0):
        sys.exit(f"this benchmark needs a GPU: {reason}")
    cores = len(os.sched_getaffinity(0))
    print(f"Cores: {cores}.", flush=True)
    # The rows are exported side by side.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, 2 * cores // len(arguments.rows))))
    precisions = [part for part in CONTESTS if part in arguments.parts]
    passed = not precisions or _speed(arguments, precisions)
    tables: dict[str, Callable[[], str]] = {
        "build": partial(_build_table, tune=False),
        "widths": startup.widths_table,
        "tuned-build": partial(_build_table, tune=True),
    }
    for part in (part for part in tables if part in arguments.parts):
        try:
            print("\n" + tables[part](), flush=True)
        except WorkerError as error:
            print(f"\n{part}: {error}", flush=True)
            passed = False
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
