"""Resampling images."""

import functools
import operator
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tenon import _core
from tenon._arguments import thread_count
from tenon._errors import InvalidError
from tenon.kernels._kernel import Kernel, Status, number_of, real_number, status_of
from tenon.kernels._tensors import Description, Input, Output

_LAST_TWO = (-2, -1)
# In the orders of the enumerations in tenon::kernels::ResizeOptions.
_CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "coordinates": ("half_pixel", "align_corners", "asymmetric"),
    "rounding": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
}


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
            return _core.Resize.validate(source, output, _Options.of(options).to_core())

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
        return _configure(source, output, _Options.of(options), thread_count(threads))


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
    checked = _Options.of({**options, "axes": axes})
    kernel = _configure_cached(source, output, checked, thread_count(threads))
    return kernel._run_once([x], out)


class _Options(NamedTuple):
    axes: tuple[int, int] = _LAST_TWO
    mode: str = "linear"
    coordinates: str = "half_pixel"
    rounding: str = "round_prefer_floor"
    cubic_coefficient: float = -0.75
    antialias: bool = False

    @staticmethod
    def of(options: dict[str, Any]) -> "_Options":
        """Checks them, which also makes them fit to be a cache's key."""
        for name in options:
            number_of(name, _Options._fields, "option")
        given = _Options(**options)
        for name, choices in _CHOICES.items():
            number_of(getattr(given, name), choices, f"option {name}")
        if not isinstance(given.antialias, Integral | np.bool_) or given.antialias not in (0, 1):
            raise InvalidError(f"antialias must be True or False, not {given.antialias!r}")
        return given._replace(
            axes=_pair(given.axes, "axes"),
            cubic_coefficient=real_number(given.cubic_coefficient, "the cubic coefficient"),
            antialias=bool(given.antialias),
        )

    def to_core(self) -> _core.ResizeOptions:
        mode, coordinates, rounding = (
            choices.index(getattr(self, name)) for name, choices in _CHOICES.items()
        )
        return _core.ResizeOptions(
            mode, coordinates, rounding, self.axes, self.cubic_coefficient, self.antialias
        )


def _configure(source: Description, output: Description, options: _Options, threads: int) -> Resize:
    core = _core.Resize.configure(source._to_core(), output._to_core(), options.to_core(), threads)
    return Resize(core, [source], output)


_configure_cached = functools.lru_cache(maxsize=64)(_configure)


def _pair(values: Sequence[int], name: str) -> tuple[int, int]:
    try:
        first, second = map(operator.index, values)
    except (TypeError, ValueError):
        raise InvalidError(f"the {name} must be two integers, not {values!r}") from None
    if max(abs(first), abs(second)) >= 2**31:
        raise InvalidError(f"the {name} {values!r} must fit 32 bits")
    return first, second
