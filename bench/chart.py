"""Ratios as a bar chart in SVG, which reads on a light page and on a dark one."""

import math
from collections.abc import Mapping
from html import escape

LEFT = 150
TOP = 36
ROW = 26
SPAN = 440


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bars(title: str, ratios: Mapping[str, float]) -> str:
    most = math.ceil(max(ratios.values(), default=1))
    unit = SPAN / most
    bottom = TOP + ROW * len(ratios)
    parts = [_text(LEFT, 18, title)]
    for index, (name, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * index
        parts += [
            _text(LEFT - 8, y + 15, name, "end"),
            f'<rect x="{LEFT}" y="{y + 2}" width="{ratio * unit:.0f}" height="18" fill="#3b82c4"/>',
            _text(LEFT + ratio * unit + 6, y + 15, f"{ratio:.2f}x"),
        ]
    parts += [
        f'<path d="M{LEFT + unit:.0f} {TOP - 4}V{bottom}" stroke="#888" stroke-dasharray="3"/>',
        _text(LEFT + unit, bottom + 16, "the fastest peer", "middle"),
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + SPAN + 60} {bottom + 24}" '
        f'width="{LEFT + SPAN + 60}" font-family="sans-serif" font-size="13" fill="#777">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
