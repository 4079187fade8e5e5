"""For the authors of plugins: checking an operator against a reference written in NumPy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tenon import _core
from tenon._arguments import Plugins, encode_plugins
from tenon._arrays import Array
from tenon._errors import Error, InvalidError
from tenon._gpu import offer_nvrtc_wheels

__all__ = ["Check", "Input", "Report", "check", "cmake_dir"]


@dataclass(frozen=True)
class Input:
    """How to draw one input.

    Attributes:
        shape: Sizes, and names that stand for random sizes, the same wherever they appear.
        dtype: Such as "int64". By default each floating-point type is tried.
        low: Elements are uniform from this to `high`.
        weight: Whether the operator gets the input as a constant.
    """

    shape: Sequence[int | str]
    dtype: str | None = None
    low: float = -4
    high: float = 4
    weight: bool = False


@dataclass(frozen=True)
class Check:
    """An operator with one set of attributes, and what it should compute.

    Attributes:
        reference: Called with one array per input, floats as float64, and with the attributes as
            keywords. It gives an array, or a tuple of them.
        version: Of the domain, as a model would state it.
        tolerance: The error allowed in float32, as a part of 1 + |expected|.
    """

    domain: str
    name: str
    inputs: Sequence[Input]
    reference: Callable[..., Any]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    version: int = 1
    tolerance: float = 1e-4


class Report(NamedTuple):
    """The types that passed and were declined, and the devices that could not be tried."""

    passed: list[str]
    declined: list[str]
    untried_devices: list[str]


def check(
    plugins: Plugins, wanted: Check, trials: int = 10, seed: int = 0, device: str = "cpu"
) -> Report:
    """Tries an operator `trials` times in each type, and raises `Error` at the first fault."""

    def reference(inputs: list[Array]) -> list[Array]:
        try:
            result = wanted.reference(*(x.copy() for x in inputs), **wanted.attributes)
            outputs = result if isinstance(result, tuple) else (result,)
            return [np.array(output, order="C") for output in outputs]
        except Exception as error:
            raise Error(f"the reference for {wanted.name} raised {error!r}") from error

    attributes = {name: _attribute(value) for name, value in wanted.attributes.items()}
    paths = encode_plugins(plugins)
    if device != "cpu":
        offer_nvrtc_wheels()
    try:
        return Report(
            *_core.check_operator(paths, wanted, attributes, reference, trials, seed, str(device))
        )
    except (AttributeError, RuntimeError, TypeError) as error:
        raise InvalidError(f"a field of this check has the wrong type: {wanted}") from error


def cmake_dir() -> Path:
    """The folder in which CMake finds the package TenonPlugin, installed or in a checkout."""
    package = Path(__file__).resolve().parent
    for root in (package, package.parent.parent):
        if (root / "cmake" / "TenonPluginConfig.cmake").is_file():
            return root / "cmake"
    raise Error(f"the headers and CMake files for plugins are missing from {package}")


def _attribute(value: object) -> object:
    if isinstance(value, np.ndarray):
        return np.array(value, order="C")
    return np.asarray(value).tolist()
