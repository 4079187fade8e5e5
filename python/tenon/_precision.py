"""Measuring what a low precision costs, and quantising."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from tenon import _core
from tenon._arguments import (
    Plugins,
    Progress,
    as_optional_number,
    as_progress,
    by_name,
    encode_path,
)
from tenon._arrays import Array, as_input
from tenon._engine import TensorInfo, load
from tenon._errors import InvalidError
from tenon._options import Model, Pins, encode_model, make_options
from tenon._pointwise import Tracing

_Inputs: TypeAlias = Mapping[str, ArrayLike] | ArrayLike
Choice: TypeAlias = Literal["int8", "pinned", "no_kernel", "no_gain", "not_finite", "inaccurate"]


class _Samples(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> _Inputs: ...


@dataclass(frozen=True)
class Deviation:
    """How far one tensor is from the reference."""

    tensor: str
    node: str
    """The ONNX node that computes it."""
    op_type: str
    error: float
    """The norm of the difference over the reference's. Infinite if `non_finite` is not 0."""
    non_finite: int
    """How many elements are NaN, or are infinite where the reference differs."""


@dataclass(frozen=True)
class Verification:
    """What `verify` found."""

    tolerance: float
    outputs: list[Deviation]
    steps: list[Deviation]
    """Of the last node of each step of the run, in the model's order."""
    first_failure: Deviation | None
    """If an output fails, the first node that is not finite, or else is beyond the tolerance."""

    @property
    def passed(self) -> bool:
        return self.first_failure is None


@dataclass(frozen=True)
class QuantizedLayer:
    """A convolution or a product with weights."""

    node: str
    op_type: str
    choice: Choice
    """"int8", or why it stays in float32."""
    multiplications: float
    """In one run, on average."""
    error: float | None
    """The outputs' error if it alone is quantised. It is measured only if the target is missed."""


@dataclass(frozen=True)
class QuantizeReport:
    """What `quantize` did."""

    layers: list[QuantizedLayer]
    error: float
    """Of the model that was written, on the samples that were kept out of calibration."""
    max_error: float
    calibration_samples: int
    held_out_samples: int


def verify(
    model: Model,
    inputs: _Inputs,
    device: str = "cpu",
    precision: str = "fp32",
    threads: int | None = None,
    plugins: Plugins = (),
    *,
    pins: Pins | None = None,
    tolerance: float | None = None,
    reference: Model | None = None,
) -> Verification:
    """Runs an ONNX model as `load` would, and compares it with plain float32, node by node.

    Args:
        inputs: As for `Engine.run`, on the host. The other arguments are as for `load`.
        tolerance: The largest error that passes. By default 1e-4 for fp32, 1e-2 for tf32, 2e-2 for
            half and for models in 16-bit floats, and 1e-1 for quantised models.
        reference: The model from which this one was made; tensors of the same name are compared.
            By default the model itself, with every node pinned to fp32.
    """
    source = encode_model(model)
    other = None if reference is None else encode_model(reference)
    limit = as_optional_number("tolerance", tolerance)
    arrays = _named(inputs, lambda: load(model, device, plugins=plugins).inputs)
    with Tracing() as tracing:
        options = make_options(tracing, device, precision, threads, plugins, pins)
        used, outputs, steps, first = _core.verify(source, arrays, options, limit, other)
    return Verification(
        used,
        [Deviation(*each) for each in outputs],
        [Deviation(*each) for each in steps],
        Deviation(*first) if first else None,
    )


def quantize(
    model: Model,
    path: str | os.PathLike[str],
    samples: _Samples,
    *,
    max_error: float | None = None,
    pins: Pins | None = None,
    threads: int | None = None,
    plugins: Plugins = (),
    progress: Progress | None = None,
) -> QuantizeReport:
    """Writes a float32 ONNX model as one with QuantizeLinear and DequantizeLinear, atomically.

    Args:
        samples: Typical inputs, each as for `Engine.run`: a list, or anything else with a length
            and indices, which may read them on demand. A quarter is kept out of calibration.
        max_error: The largest error of an output on those; by default 0.05. Layers stay in float32
            until it is met.
        pins: Layers that stay in float32 in any case, as for `load`.
        progress: Called with how many of at most how many runs are done. An exception from it stops
            the work, as does Ctrl-C, and no file is written.
    """
    if isinstance(samples, Mapping | str | bytes) or not (
        hasattr(samples, "__len__") and hasattr(samples, "__getitem__")
    ):
        raise InvalidError(f"samples must be a sequence of inputs, not {type(samples).__name__}")
    source, target = encode_model(model), encode_path(path)
    limit = as_optional_number("max_error", max_error)
    declared = functools.cache(lambda: load(model, plugins=plugins).inputs)
    with Tracing() as tracing:
        options = make_options(tracing, "cpu", "fp32", threads, plugins, pins)
        layers, reached, limit, calibrating, held_out = _core.quantize(
            source,
            target,
            len(samples),
            lambda i: _named(samples[i], declared),
            options,
            limit,
            as_progress(progress),
        )
    return QuantizeReport(
        [
            QuantizedLayer(node, op_type, get_args(Choice)[choice], multiplications, error)
            for node, op_type, choice, multiplications, error in layers
        ],
        reached,
        limit,
        calibrating,
        held_out,
    )


def _named(inputs: _Inputs, declared: Callable[[], list[TensorInfo]]) -> dict[str, Array]:
    """Only a bare input needs the model's, which take a load to find."""
    return by_name(inputs, [] if isinstance(inputs, Mapping) else declared(), "input", _on_host)


def _on_host(name: str, value: object) -> Array:
    array = as_input(name, value)
    if not isinstance(array, np.ndarray):
        raise InvalidError(f"input {name!r} must be on the host")
    return array
