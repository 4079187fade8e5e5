"""What all recipes have in common."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.catalog import Model
from bench.compare import Arrays


@dataclass(frozen=True)
class Inputs:
    usual: Arrays
    other: Arrays | None = None  # Of a second shape.


# Writes the model's ONNX files and gives the inputs to run them on.
Recipe = Callable[[Model], Inputs]
