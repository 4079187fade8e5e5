"""The benchmark's results as text."""

import importlib.metadata
import platform
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.catalog import SECOND, VISION, Model
from bench.runtimes import TITLES
from bench.table import markdown, milliseconds
from bench.timing import Failure, Outcome, Timing

TENON = TITLES["tenon"]
DYNAMIC = "Tenon, dynamic axes"


@dataclass(frozen=True)
class Row:
    model: Model
    outcomes: dict[str, Outcome]  # By column title.
    steps: tuple[int, int] | None = None  # In Tenon's plans for the static and the dynamic file.

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over Tenon's: above 1, Tenon is ahead."""
        own = self.outcomes.get(TENON)
        peers = [
            outcome.seconds
            for title, outcome in self.outcomes.items()
            if title not in (TENON, DYNAMIC) and isinstance(outcome, Timing)
        ]
        return min(peers) / own.seconds if peers and isinstance(own, Timing) else None


def heading(runtimes: Sequence[str], threads: int) -> str:
    match = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = match[1] if match else platform.machine()
    lines = [f"Milliseconds a run at fp32. Threads: {threads}. Processor: {processor}."]
    if peers := [runtime for runtime in runtimes if runtime != "tenon"]:
        versions = (f"{TITLES[peer]} {importlib.metadata.version(peer)}" for peer in peers)
        lines.append(f"Peers: {', '.join(versions)}.")
    return "\n".join(lines)


def _cell(outcome: Outcome) -> str:
    if isinstance(outcome, Failure):
        return outcome.verdict
    return milliseconds(outcome.seconds) + ("" if outcome.difference.passed else " (rough)")


def table(rows: Sequence[Row]) -> str:
    with_ratios = any(row.ratio for row in rows)
    with_steps = any(row.steps for row in rows)

    def cells(row: Row) -> dict[str, str]:
        found = {"model": row.model.name}
        for title, outcome in row.outcomes.items():
            found[title] = _cell(outcome)
        if with_ratios:
            found["fastest peer / Tenon"] = f"{row.ratio:.2f}x" if row.ratio else ""
        if with_steps:
            found["steps, static / dynamic"] = " / ".join(map(str, row.steps or ()))
        return found

    return markdown(list(cells(rows[0])), [list(cells(row).values()) for row in rows])


def summary(rows: Sequence[Row]) -> list[str]:
    lines = []
    for title, members in (("vision models", VISION), ("models of the second set", SECOND)):
        ratios = {row.model.name: row.ratio for row in rows if row.model in members and row.ratio}
        if ratios:
            lowest = min(ratios, key=ratios.__getitem__)
            lines.append(
                f"Geometric mean over {len(ratios)} of the {len(members)} {title}: "
                f"{statistics.geometric_mean(ratios.values()):.2f}x the fastest peer. "
                f"Lowest: {lowest}, {ratios[lowest]:.2f}x."
            )
    if unequal := [row.model.name for row in rows if row.steps and row.steps[0] != row.steps[1]]:
        lines.append(f"Dynamic axes change the number of steps for {', '.join(unequal)}.")
    for row in rows:
        for title, outcome in row.outcomes.items():
            if isinstance(outcome, Failure):
                lines.append(f"- {title} on {row.model.name}: {outcome.reason}")
            elif not outcome.difference.passed:
                lines.append(f"- {title} on {row.model.name} is rough: {outcome.difference}")
    return lines
