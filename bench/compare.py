"""Compares a model's outputs with a reference, part by part.

One error over a whole output hides the parts with small values: a detector's boxes are hundreds
of pixels and its scores hundredths, so it passes with every score wrong. A splitter therefore
cuts an output into parts of one meaning and one scale, and each part must pass on its own.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 2e-4

Array = NDArray[Any]
Arrays = Mapping[str, Array]
# Gives views of the array, by label, that together cover it.
Splitter = Callable[[Array], dict[str, Array]]


@dataclass(frozen=True)
class Difference:
    """The relative L2 error of one part; infinite where the two cannot be compared."""

    part: str
    error: float

    @property
    def passed(self) -> bool:
        return self.error <= TOLERANCE

    def __str__(self) -> str:
        return f"error {self.error:.1e} in {self.part}"


def whole(output: Array) -> dict[str, Array]:
    return {"": output}


def relative_error(actual: Array, expected: Array) -> float:
    """The L2 norm of the difference over that of `expected`. Never NaN, so it can be ordered."""
    distance = float(np.linalg.norm(actual.astype(np.float64) - expected.astype(np.float64)))
    size = float(np.linalg.norm(expected.astype(np.float64)))
    if distance == 0:
        return 0.0
    return distance / size if math.isfinite(distance) and size > 0 else math.inf


def differences(actual: Arrays, expected: Arrays, split: Splitter = whole) -> list[Difference]:
    """One entry for each part of each expected output."""
    found = []
    for name, reference in expected.items():
        output = actual.get(name)
        if output is None:
            found.append(Difference(f"{name}, which is missing", math.inf))
        elif (output.dtype, output.shape) != (reference.dtype, reference.shape):
            given = f"{output.dtype} {list(output.shape)}"
            wanted = f"{reference.dtype} {list(reference.shape)}"
            found.append(Difference(f"{name}, which is {given}, not {wanted}", math.inf))
        else:
            parts = split(output)
            for label, part in split(reference).items():
                found.append(Difference(label or name, relative_error(parts[label], part)))
    return found


def worst(actual: Arrays, expected: Arrays, split: Splitter = whole) -> Difference:
    return max(differences(actual, expected, split), key=lambda difference: difference.error)


def unnoticed_zeros(expected: Arrays, split: Splitter = whole) -> list[str]:
    """The parts that can be zeroed without failing the comparison. A sharp check has none."""
    unnoticed = []
    for name, reference in expected.items():
        for label in split(reference):
            damaged = reference.copy()
            split(damaged)[label][...] = 0
            if worst({name: damaged}, {name: reference}, split).passed:
                unnoticed.append(label or name)
    return unnoticed


def by_stride(output: Array) -> dict[str, Array]:
    """Splits a last axis that holds the cells of the maps at strides 8, 16 and 32 in turn."""
    # Those maps have 16, 4 and 1 cells for each cell of the coarsest.
    coarse = output.shape[-1] // 21
    pieces = np.split(output, [16 * coarse, 20 * coarse], axis=-1)
    return {f"stride {stride}": piece for stride, piece in zip((8, 16, 32), pieces, strict=True)}


def yolo_parts(output: Array) -> dict[str, Array]:
    """Splits [batch, 4 + classes, cells]. Centres are mostly the fixed grid, so sizes go apart."""
    fields = {"box centres": output[:, :2], "box sizes": output[:, 2:4], "scores": output[:, 4:]}
    return {
        f"{field}, {stride}": piece
        for field, values in fields.items()
        for stride, piece in by_stride(values).items()
    }


def fastestdet_parts(output: Array) -> dict[str, Array]:
    """Splits [batch, 1 + 4 + classes, height, width]."""
    return {"objectness": output[:, :1], "boxes": output[:, 1:5], "classes": output[:, 5:]}
