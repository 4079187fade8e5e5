"""Resampling images."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

from tenon import _core
from tenon._errors import InvalidError
from tenon.kernels._kernel import Kernel, Status, number_of, status_of, thread_count
from tenon.kernels._tensors import Description, Input, Output

_LAST_TWO = (-2, -1)


class Resize(Kernel):
    """Resamples two axes to the output's sizes.

    A unit of its windows is a row of an output image, with its channels if those lie innermost.

    Options, whose names mean what they do in ONNX's Resize:
        axes: Height and width; by default the last two.
        mode: "linear" (the default), "nearest" or "cubic".
        coordinates: "half_pixel" (the default), "align_corners" or "asymmetric".
        rounding: "round_prefer_floor" (the default), "round_prefer_ceil", "floor" or "ceil".
        cubic_coefficient: By default -0.75.
        antialias: By default False.
    """

    @staticmethod
    def validate(x: Input | Description, /, *, out: Input | Description, **options: Any) -> Status:
        """Tensors are descriptions, or arrays whose elements are not touched."""

        def check() -> str:
            source, output = (Description.of(tensor)._to_core() for tensor in (x, out))
            return _core.Resize.validate(source, output, _options(**options))

        return status_of(check)

    @staticmethod
    def configure(
        x: Input | Description,
        /,
        *,
        out: Input | Description,
        threads: int | None = None,
        **options: Any,
    ) -> "Resize":
        """Takes what `validate` does. `threads` is for runs without a window."""
        source, output = Description.of(x), Description.of(out)
        core = _core.Resize.configure(
            source._to_core(), output._to_core(), _options(**options), thread_count(threads)
        )
        return Resize(core, [source], output)


def resize(
    x: Input,
    /,
    size: Sequence[int] | None = None,
    *,
    out: Output | None = None,
    axes: Sequence[int] = _LAST_TWO,
    threads: int | None = None,
    **options: Any,
) -> Output:
    """Configures a `Resize` and runs it, into `out` or a new tensor with this size along `axes`."""
    source, axes = Description.of(x), _pair(axes, "axes")
    if out is not None and size is None:
        output = Description.of(out)
    elif out is None and size is not None:
        shape = list(source.shape)
        for axis, length in zip(axes, _pair(size, "size"), strict=True):
            if -len(shape) <= axis < len(shape):
                shape[axis] = length
        output = source._like(shape)
    else:
        raise InvalidError("a resize needs either a size or an output")
    kernel = _configure_cached(source, out=output, axes=axes, threads=threads, **options)
    return kernel._run_once([x], out)


_configure_cached = functools.lru_cache(maxsize=64)(Resize.configure)


def _pair(values: Sequence[int], name: str) -> tuple[int, int]:
    try:
        first, second = map(operator.index, values)
    except (TypeError, ValueError):
        raise InvalidError(f"the {name} must be two integers, not {values!r}") from None
    if max(abs(first), abs(second)) >= 2**31:
        raise InvalidError(f"the {name} {values!r} must fit 32 bits")
    return first, second


def _options(
    axes: Sequence[int] = _LAST_TWO,
    mode: str = "linear",
    coordinates: str = "half_pixel",
    rounding: str = "round_prefer_floor",
    cubic_coefficient: float = -0.75,
    antialias: bool = False,
) -> _core.ResizeOptions:
    # In the orders of the enumerations in tenon::kernels::ResizeOptions.
    roundings = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    return _core.ResizeOptions(
        number_of(mode, ("nearest", "linear", "cubic"), "mode"),
        number_of(coordinates, ("half_pixel", "align_corners", "asymmetric"), "coordinates option"),
        number_of(rounding, roundings, "rounding"),
        _pair(axes, "axes"),
        float(cubic_coefficient),
        bool(antialias),
    )
