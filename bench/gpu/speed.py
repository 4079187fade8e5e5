"""The tables of speed and of errors."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import ExitStack
from operator import methodcaller
from pathlib import Path

from bench.compare import TOLERANCE
from bench.gpu import rows
from bench.gpu.rows import Figures, Row
from bench.table import markdown
from bench.worker import Worker, WorkerError

# Tenon's error in a low precision may be this many times its yardstick's.
ERROR_FACTOR = 1.5
YARDSTICKS = {rows.TENON_HALF: rows.TORCH_HALF, rows.TENON_INT8: rows.SPECIFIED}

Results = Mapping[Row, Figures]


def _contest(row: Row, precisions: Sequence[str], choices: Path) -> object:
    # Not at the top, since only the workers need PyTorch.
    from bench.gpu.contest import Contest

    return Contest(row, precisions, choices)


def measure(
    chosen: Sequence[Row], precisions: Sequence[str], choices: Path, tune: bool, patience: float
) -> Iterator[tuple[Row, Figures]]:
    """Prepares all rows at once, then times one at a time. Those that fail are left out."""
    with futures.ThreadPoolExecutor(len(chosen)) as pool, ExitStack() as stack:
        workers = {
            row: stack.enter_context(Worker(_contest, row, precisions, choices)) for row in chosen
        }
        prepared = {
            row: pool.submit(workers[row].call, methodcaller("is_trained")) for row in chosen
        }
        late = futures.wait(prepared.values(), patience).not_done
        for row in chosen:
            if prepared[row] in late:
                print(f"{row}: not ready after {patience:.0f} s", flush=True)
                workers.pop(row).stop()
        for row, worker in workers.items():
            try:
                weights = "trained" if prepared[row].result() else "seeded"
                if tune:
                    worker.call(methodcaller("tune"))
                figures = worker.call(methodcaller("measure"))
            except WorkerError as error:
                print(f"{row}: {error}", flush=True)
                continue
            entries = (
                f"{title} {seconds * 1e3:.3f} ms ({figures.errors[title]:.1e})"
                for title, seconds in figures.seconds.items()
            )
            print(f"{row}, {weights} weights: {', '.join(entries)}", flush=True)
            for title, reason in figures.failures.items():
                print(f"{row}: {title} cannot run: {reason[:400]}", flush=True)
            yield row, figures


def _cell(values: Mapping[str, float], title: str, style: str, scale: float = 1) -> str:
    return format(values[title] * scale, style) if title in values else "-"


def _is_accurate(figures: Figures, title: str) -> bool:
    limit = TOLERANCE
    if title in YARDSTICKS:
        limit = ERROR_FACTOR * figures.errors.get(YARDSTICKS[title], math.nan)
    return figures.errors.get(title, math.nan) <= limit < math.inf


def passed(results: Results, titles: Sequence[str]) -> bool:
    """Whether these entrants ran in every row, and accurately enough."""
    return all(_is_accurate(figures, title) for figures in results.values() for title in titles)


def table(results: Results, own: str, rival: str, others: Sequence[str] = ()) -> str:
    """With the geometric mean of the rival's time over Tenon's, at batch 1 and at large batches."""
    titles = [own, rival, *(t for t in others if any(t in f.seconds for f in results.values()))]
    ratios = {
        row: figures.seconds[rival] / figures.seconds[own]
        for row, figures in results.items()
        if {own, rival} <= figures.seconds.keys()
    }
    checked = [title for title in titles if title != rows.TORCH_FP32]
    if own in YARDSTICKS and YARDSTICKS[own] not in checked:
        checked.append(YARDSTICKS[own])
    lines = [
        [
            str(row),
            *(_cell(figures.seconds, title, ".3f", 1e3) for title in titles),
            f"{ratios[row]:.2f}" if row in ratios else "-",
            _cell(figures.host_seconds, own, ".3f", 1e3),
            *(_cell(figures.errors, title, ".1e") for title in checked),
            "yes" if _is_accurate(figures, own) else "NO",
        ]
        for row, figures in results.items()
    ]
    errors = [f"{title} error" for title in checked]
    text = markdown(["ms", *titles, "speed-up", "host to host", *errors, "accurate"], lines) + "\n"
    for label, large in (("Batch 1", False), ("Large batches", True)):
        if group := [ratio for row, ratio in ratios.items() if (row.batch > 1) == large]:
            mean = statistics.geometric_mean(group)
            text += (
                f"\n{label}, {len(group)} rows: geometric mean {mean:.2f}, least {min(group):.2f}."
            )
    return text
