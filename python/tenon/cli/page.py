"""A profile as one HTML page, without scripts and without anything to fetch."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

from tenon import ProfiledStep
from tenon.cli import display, measures
from tenon.cli.measures import Steps

_TEMPLATE = Path(__file__).with_name("template") / "profile.html.in"
_COLOURS = 8
_WIDTH = 1000


def page_of(title: str, setting: Sequence[str], steps: Steps, memory: Mapping[str, int]) -> str:
    """`memory` is bytes by what they measure."""
    total = measures.seconds_of(steps)
    kernels = [kernel for kernel, _ in measures.by_kernel(steps)]
    # The slowest kernels get a colour each, and the rest share the last.
    colours = {kernel: f"c{min(rank, _COLOURS)}" for rank, kernel in enumerate(kernels)}
    legend = [*kernels[:_COLOURS], *["others"] * (len(kernels) > _COLOURS)]
    nodes = {name for step in steps for name in step.nodes}
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=_text(title),
        setting="<br>".join(map(_text, setting)),
        total=display.duration(total),
        floor=display.duration(sum(step.floor_seconds for step in steps)),
        steps=len(steps),
        nodes=len(nodes),
        legend="".join(f'<li><i class="c{i}"></i>{_text(name)}' for i, name in enumerate(legend)),
        timeline=_timeline(steps, colours),
        roofline=_roofline(steps, colours),
        traffic=_traffic(steps, colours),
        memory=_table(["the process", ">resident"], _sizes(memory)),
        kernels=_kernel_table(steps),
        table=_step_table(steps),
    )


def _text(text: str) -> str:
    return html.escape(display.printable(text))


def _sizes(memory: Mapping[str, int]) -> list[list[str]]:
    return [[_text(name.replace("_", " ")), display.size(size)] for name, size in memory.items()]


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]], anchors: bool = False) -> str:
    """The cells are HTML. A heading that starts with ">" aligns its column to the right."""

    def cells(tag: str, contents: Iterable[str]) -> str:
        styles = (' class="n"' * column.startswith(">") for column in columns)
        return "".join(f"<{tag}{a}>{b}</{tag}>" for a, b in zip(styles, contents, strict=True))

    head = cells("th", (column.removeprefix(">") for column in columns))
    body = "\n".join(
        f"<tr{f' id=step{index}' * anchors}>{cells('td', row)}</tr>"
        for index, row in enumerate(rows)
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"


def _kernel_table(steps: Steps) -> str:
    columns, rows = measures.kernel_table(steps)
    return _table(columns, [list(map(_text, row)) for row in rows])


def _step_table(steps: Steps) -> str:
    total = measures.seconds_of(steps)

    def row(index: int, step: ProfiledStep) -> list[str]:
        names = "".join(f"<li>{_text(name)}" for name in measures.node_names(step))
        operators = _text(" ".join(step.operators))
        fused = f"<details><summary>{operators}</summary><ul>{names}</ul></details>"
        kernel = _text(step.kernel).replace("+", "<wbr>+")
        shapes = _text(step.detail.replace(" ->", "\N{NO-BREAK SPACE}\N{RIGHTWARDS ARROW}"))
        return [str(index), *measures.cells_of([step], total), kernel, shapes, fused]

    columns = [">step", *measures.COLUMNS, "kernel", "shapes", "fused nodes"]
    return _table(columns, (row(*item) for item in enumerate(steps)), anchors=True)


def _mark(index: int, step: ProfiledStep, colours: Mapping[str, str], shapes: str) -> str:
    """Shapes that tell of their step, and lead to its row."""
    figures = f"{display.duration(step.seconds)}, {display.size(round(step.bytes))}"
    lines = [f"step {index}: {step.kernel}", step.detail, figures, *measures.node_names(step)[:1]]
    tip = "\n".join(map(_text, lines))
    return f'<a href="#step{index}" class="{colours[step.kernel]}"><title>{tip}</title>{shapes}</a>'


def _chart(height: int, label: str, parts: Iterable[str]) -> str:
    box = f"0 0 {_WIDTH} {height}"
    return f'<svg viewBox="{box}" role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _bar(left: float, top: float, width: float, height: float, style: str = "") -> str:
    return f'<rect x="{left:.2f}" y="{top:.2f}" width="{width:.2f}" height="{height:.2f}" {style}/>'


def _label(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'


def _timeline(steps: Steps, colours: Mapping[str, str]) -> str:
    height, total = 90, measures.seconds_of(steps)
    parts, left = [], 0.0
    for index, step in enumerate(steps):
        width = _WIDTH * step.seconds / total if total else 0
        solid = height * min(1, step.floor_seconds / step.seconds) if step.seconds else 0
        bars = _bar(left, 0, width, height, 'opacity=".35"')
        parts.append(_mark(index, step, colours, bars + _bar(left, height - solid, width, solid)))
        left += width
    for tick, anchor in enumerate(("start", "middle", "middle", "middle", "end")):
        text = display.duration(total * tick / 4)
        parts.append(_label(_WIDTH * tick / 4, height + 16, text, anchor))
    return _chart(height + 22, "timeline", parts)


def _traffic(steps: Steps, colours: Mapping[str, str]) -> str:
    height, most = 110, max((step.bytes for step in steps), default=0)
    width = _WIDTH / max(len(steps), 25)
    parts = [_label(_WIDTH, 12, f"the tallest is {display.size(round(most))}", "end")]
    for index, step in enumerate(steps):
        size = (height - 18) * step.bytes / most if most else 0
        parts.append(_mark(index, step, colours, _bar(index * width, height - size, width, size)))
    return _chart(height, "bytes read and written by each step", parts)


def _roofline(steps: Steps, colours: Mapping[str, str]) -> str:
    """Each step's rate over its arithmetic per byte, under the roof that its floor gives."""
    shown = [
        (index, step)
        for index, step in enumerate(steps)
        if step.flops and step.bytes and step.seconds and step.floor_seconds
    ]
    if not shown:
        return "<p>No step does arithmetic that is counted.</p>"
    height, margin = 340, 50

    def decades(values: list[float]) -> range:
        return range(math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 2)

    columns = decades([step.flops / step.bytes for _, step in shown])
    rows = decades(
        [s.flops / time / 1e9 for _, s in shown for time in (s.seconds, s.floor_seconds)]
    )

    def x(intensity: float) -> float:
        return margin + (_WIDTH - margin - 20) * (math.log10(intensity) - columns[0]) / (
            len(columns) - 1
        )

    def y(rate: float) -> float:
        return 24 + (height - 24 - margin) * (rows[-1] - math.log10(rate)) / (len(rows) - 1)

    parts = [_label(0, 12, "GFLOP/s", "start"), _label(_WIDTH / 2, height - 8, "FLOP per byte")]
    for value in (10.0**power for power in columns):
        parts.append(f'<path class="grid" d="M{x(value):.1f} 24V{height - margin}"/>')
        parts.append(_label(x(value), height - margin + 18, f"{value:g}"))
    for value in (10.0**power for power in rows):
        parts.append(f'<path class="grid" d="M{margin} {y(value):.1f}H{_WIDTH - 20}"/>')
        parts.append(_label(margin - 6, y(value) + 4, f"{value:g}", "end"))
    roof = sorted((x(s.flops / s.bytes), y(s.flops / s.floor_seconds / 1e9)) for _, s in shown)
    parts.append(f'<polyline points="{" ".join(f"{a:.1f},{b:.1f}" for a, b in roof)}"/>')
    slowest = max(step.seconds for _, step in shown)
    for index, step in shown:
        centre = (
            f'cx="{x(step.flops / step.bytes):.1f}" cy="{y(step.flops / step.seconds / 1e9):.1f}"'
        )
        radius = 2 + 9 * math.sqrt(step.seconds / slowest)
        parts.append(_mark(index, step, colours, f'<circle {centre} r="{radius:.1f}"/>'))
    return _chart(height, "roofline", parts)
