"""The figures of a profile, for its tables in text and on the page."""

from collections import defaultdict
from collections.abc import Sequence

from tenon import ProfiledStep
from tenon.cli import display

Steps = Sequence[ProfiledStep]

COLUMNS = [">time", ">share", ">of floor", ">GFLOP/s", ">GB/s"]


def seconds_of(steps: Steps) -> float:
    return sum(step.seconds for step in steps)


def cells_of(steps: Steps, total: float) -> list[str]:
    """One for each of `COLUMNS`."""

    def ratio(amount: float, whole: float, style: str) -> str:
        return format(amount / whole, style) if amount and whole else "-"

    seconds = seconds_of(steps)
    return [
        display.duration(seconds),
        ratio(seconds, total, ".1%"),
        ratio(sum(step.floor_seconds for step in steps), seconds, ".0%"),
        ratio(sum(step.flops for step in steps) / 1e9, seconds, ".1f"),
        ratio(sum(step.bytes for step in steps) / 1e9, seconds, ".1f"),
    ]


def by_kernel(steps: Steps) -> list[tuple[str, Steps]]:
    """The slowest kernel first."""
    groups: dict[str, list[ProfiledStep]] = defaultdict(list)
    for step in steps:
        groups[step.kernel].append(step)
    return sorted(groups.items(), key=lambda item: -seconds_of(item[1]))


def kernel_table(steps: Steps) -> tuple[list[str], list[list[str]]]:
    total = seconds_of(steps)
    groups = [*by_kernel(steps), ("total", steps)]
    rows = [[str(len(group)), *cells_of(group, total), kernel] for kernel, group in groups]
    return [">steps", *COLUMNS, "kernel"], rows


def node_names(step: ProfiledStep) -> list[str]:
    return [name or operator for name, operator in zip(step.nodes, step.operators, strict=True)]
