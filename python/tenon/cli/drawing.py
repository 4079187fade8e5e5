"""Draws answers onto their picture."""

import colorsys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from tenon._arrays import Array
from tenon._writing import replacing

_GOLDEN_TURN = 0.381966


def draw(pixels: Array, entries: Sequence[dict[str, Any]], path: Path) -> None:
    """Boxes get an outline and a caption. Classes are listed in the top left corner."""
    picture = Image.fromarray(pixels)
    canvas = ImageDraw.Draw(picture)
    size = max(12, max(picture.size) // 50)
    font = ImageFont.load_default(size)
    line = size * 5 // 4

    # The best comes last, so that it lies on top.
    for rank, entry in reversed(list(enumerate(entries))):
        colour = _colour(entry["class"])
        caption = " ".join(f"{entry.get('label', entry['class'])} {entry['score']:.0%}".split())
        length = canvas.textlength(caption, font) + size // 2
        left, top = 0.0, rank * line
        if box := entry.get("box"):
            canvas.rectangle(
                [*map(min, box[:2], box[2:]), *map(max, box[:2], box[2:])],
                outline=colour,
                width=max(1, size // 6),
            )
            left, top = max(0, min(box[0], picture.width - length)), max(0, box[1] - line)
        canvas.rectangle([left, top, left + length, top + line], fill=colour)
        canvas.text((left + size // 4, top), caption, "black", font)

    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        picture.save(draft, quality=90)


def _colour(index: int) -> tuple[int, ...]:
    """Light enough for black text, and far in hue from those of neighbouring classes."""
    return tuple(
        round(255 * part) for part in colorsys.hsv_to_rgb(index * _GOLDEN_TURN % 1, 0.6, 1)
    )
