"""Pointwise functions of arrays."""

import functools
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from tenon import _core
from tenon._arguments import thread_count
from tenon._errors import InvalidError
from tenon._pointwise import Function, Pointwise, Tracing
from tenon.kernels._kernel import Kernel, Status, number_of, real_number, status_of
from tenon.kernels._tensors import Description, Input, Output

# In the order of tenon::kernels::Builtin.
ACTIVATIONS = (
    "logistic", "tanh", "relu", "bounded_relu", "lower_upper_bounded_relu", "leaky_relu",
    "hard_swish", "gelu", "soft_relu", "elu", "swish", "abs", "square", "sqrt", "identity",
    "linear",
)  # fmt: skip

_Described: TypeAlias = Input | Description


class Activation(Kernel):
    """A pointwise function of inputs that broadcast.

    The function is one of `ACTIVATIONS`, whose attributes are `a` and `b`, or a function of traced
    values, with or without `tenon.pointwise`. On integers it is defined as dequantise, apply,
    quantise. A unit of its windows is an element, counted as the output's axes lie in memory.
    """

    @staticmethod
    def validate(
        function: str | Function,
        /,
        *inputs: _Described,
        out: _Described | None = None,
        **attributes: Any,
    ) -> Status:
        """Tensors are descriptions, or arrays whose elements are not touched.

        Without `out`, the first input's description serves, as it must to work in place.
        """

        def check() -> str:
            with Tracing() as tracing:
                core = _function(function, attributes, tracing)
                *sources, output = (t._to_core() for t in _describe(inputs, out))
                return _core.Activation.validate(core, sources, output)

        return status_of(check)

    @staticmethod
    def configure(
        function: str | Function,
        /,
        *inputs: _Described,
        out: _Described | None = None,
        threads: int | None = None,
        **attributes: Any,
    ) -> "Activation":
        """Takes what `validate` does. `threads` is for runs without a window."""
        tensors = _describe(inputs, out)
        *sources, output = (tensor._to_core() for tensor in tensors)
        with Tracing() as tracing:
            core = _core.Activation.configure(
                _function(function, attributes, tracing), sources, output, thread_count(threads)
            )
        return Activation(core, tensors[:-1], tensors[-1])


def activation(
    function: str | Function,
    /,
    *inputs: Input,
    out: Output | None = None,
    threads: int | None = None,
    **attributes: Any,
) -> Output:
    """Configures an `Activation` and runs it.

    It returns `out`, which may be an input, or else a new tensor of the first input's type.
    """
    *sources, output = _describe(inputs, out)
    if out is None:
        output = output._like(_common_shape(sources))
    # A function of the user's may read variables that have changed, so it is traced each time.
    is_fixed = isinstance(function, str) and all(isinstance(v, Real) for v in attributes.values())
    threads = thread_count(threads) or None  # A cache's key must be checked first.
    configure = _configure_cached if is_fixed else Activation.configure
    kernel = configure(function, *sources, out=output, threads=threads, **attributes)
    return kernel._run_once(inputs, out)


_configure_cached = functools.lru_cache(maxsize=64)(Activation.configure)


def _common_shape(inputs: list[Description]) -> tuple[int, ...]:
    shapes = [tensor.shape for tensor in inputs]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise InvalidError(f"the shapes {shapes} do not broadcast") from None


def _describe(inputs: tuple[_Described, ...], out: _Described | None) -> list[Description]:
    if not inputs:
        raise InvalidError("an activation needs an input")
    sources = [Description.of(tensor) for tensor in inputs]
    output = sources[0] if out is None else Description.of(out)
    # In C++ an output without a shape takes the inputs', which would not fit this one.
    if out is not None and not output.shape and _common_shape(sources):
        raise InvalidError(f"the output has no axes, but needs the shape {_common_shape(sources)}")
    if not output.shape:
        output = output._like(_common_shape(sources))
    return [*sources, output]


def _function(
    function: str | Function, attributes: dict[str, Any], tracing: Tracing
) -> _core.Function:
    if callable(function):
        plain = function.function if isinstance(function, Pointwise) else function
        return _core.Function.traced(tracing.lend(Pointwise(plain, "", "", 1, False), attributes))
    number = number_of(function, ACTIVATIONS, "activation")
    for name, value in attributes.items():
        if name not in ("a", "b"):
            raise InvalidError(f"{function} can take the numbers a and b, not {name}={value!r}")
    a, b = (real_number(attributes[name], name) if name in attributes else None for name in "ab")
    return _core.Function.builtin(number, a, b)
