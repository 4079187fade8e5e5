"""A profile in the Trace Event format, which Perfetto and chrome://tracing open."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any

from tenon import ProfiledStep


def trace_of(title: str, steps: Sequence[ProfiledStep]) -> dict[str, Any]:
    track = {"pid": 1, "tid": 1}
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": "process_name", "args": {"name": title}, **track},
        {"ph": "M", "name": "thread_name", "args": {"name": "steps"}, **track},
    ]
    # In whole nanoseconds, as the viewers hold them: rounded apart, neighbours could overlap.
    ends = [round(seconds * 1e9) for seconds in accumulate(step.seconds for step in steps)]
    for step, start, end in zip(steps, [0, *ends], ends, strict=False):
        times = {"ts": start / 1e3, "dur": (end - start) / 1e3}
        events.append({"ph": "X", "name": step.kernel, "args": asdict(step), **times, **track})
    return {"displayTimeUnit": "ns", "traceEvents": events}
