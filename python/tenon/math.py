"""The arithmetic of pointwise operators.

Inside a function that `tenon.pointwise` decorates, each input is a `Traced` value. Arithmetic on it
computes nothing, but tells Tenon what to compute for every element.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from math import e, inf, nan, pi
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tenon import _core
from tenon._errors import InvalidError

__all__ = [
    "Traced", "Value", "abs", "cast", "ceil", "clamp", "cos", "e", "erf", "exp", "floor", "fmod",
    "inf", "isnan", "log", "maximum", "minimum", "nan", "pi", "pow", "round", "sigmoid", "sin",
    "sqrt", "tanh", "where",
]  # fmt: skip

# In the order of TenonOperation in the C interface.
_Operation = IntEnum(
    "_Operation",
    "negate abs floor ceil round sqrt exp log sin cos tanh erf sigmoid invert add subtract multiply"
    " divide fmod pow minimum maximum and_ or_ xor shift_left shift_right equal less less_equal"
    " select",
    start=0,
)


def _apply(operation: _Operation, *operands: Value) -> Traced:
    return Traced(_core.Traced.apply(operation, [_unwrap(operand) for operand in operands]))


def _unary(operation: _Operation) -> Callable[[Value], Traced]:
    return lambda x: _apply(operation, x)


def _binary(operation: _Operation) -> Callable[[Value, Value], Traced]:
    return lambda a, b: _apply(operation, a, b)


def _reflected(function: Callable[[Value, Value], Traced]) -> Callable[[Value, Value], Traced]:
    return lambda a, b: function(b, a)


def _unwrap(value: object) -> _core.Traced:
    if isinstance(value, Traced):
        return value._core
    # NumPy hands its scalars to comparisons as arrays without axes.
    number = value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value
    if isinstance(number, np.generic):
        number = number.item()
    if isinstance(number, int) and -(2**63) <= number < 2**63:
        return _core.Traced.integer(int(number))
    if isinstance(number, int | float):
        return _core.Traced.real(float(number))
    advice = "; pass an array as an input" if isinstance(value, np.ndarray | list | tuple) else ""
    raise InvalidError(f"expected a traced value or a number, not {type(value).__name__}{advice}")


abs = _unary(_Operation.abs)
floor = _unary(_Operation.floor)
ceil = _unary(_Operation.ceil)
round = _unary(_Operation.round)
"""Ties go to even."""
sqrt = _unary(_Operation.sqrt)
exp = _unary(_Operation.exp)
log = _unary(_Operation.log)
sin = _unary(_Operation.sin)
cos = _unary(_Operation.cos)
tanh = _unary(_Operation.tanh)
erf = _unary(_Operation.erf)
sigmoid = _unary(_Operation.sigmoid)
pow = _binary(_Operation.pow)
fmod = _binary(_Operation.fmod)
"""The remainder with the sign of the dividend. That of `%` has the sign of the divisor."""
minimum = _binary(_Operation.minimum)
"""A NaN in the first argument that is not a constant stays, here and in `maximum`."""
maximum = _binary(_Operation.maximum)


def clamp(x: Value, low: Value, high: Value) -> Traced:
    return minimum(maximum(x, low), high)


def where(condition: Value, yes: Value, no: Value) -> Traced:
    return _apply(_Operation.select, condition, yes, no)


def isnan(x: Value) -> Traced:
    return ~_apply(_Operation.equal, x, x)


def cast(x: Value, dtype: DTypeLike) -> Traced:
    """To an integer type, a float truncates towards zero and saturates."""
    name = dtype if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name
    return Traced(_unwrap(x).cast(name))


def _rounded_up(rest: Traced, divisor: Value) -> Traced:
    """Whether the truncating division that left `rest` gave more than the floor."""
    return (rest != 0) & ((rest < 0) ^ _apply(_Operation.less, divisor, 0))


def _floored_remainder(a: Value, b: Value) -> Traced:
    rest = fmod(a, b)
    return where(_rounded_up(rest, b), rest + b, rest)


def _floored_quotient(a: Value, b: Value) -> Traced:
    # This remainder moves `a` towards 0. The floored one could move it out of its type's range.
    rest = fmod(a, b)
    truncated = round((a - rest) / b)
    return where(_rounded_up(rest, b), truncated - 1, truncated)


class Traced:
    """All elements of a tensor at once. A number takes the type of the value that it meets."""

    def __init__(self, core: _core.Traced) -> None:
        self._core = core

    @property
    def dtype(self) -> str:
        """NumPy's name for the type, such as "float32"."""
        return self._core.dtype()

    __neg__ = _unary(_Operation.negate)
    __invert__ = _unary(_Operation.invert)
    __abs__, __floor__, __ceil__, __round__ = abs, floor, ceil, round
    __add__ = _binary(_Operation.add)
    __sub__ = _binary(_Operation.subtract)
    __mul__ = _binary(_Operation.multiply)
    __truediv__ = _binary(_Operation.divide)
    __floordiv__, __mod__, __pow__ = _floored_quotient, _floored_remainder, pow
    __and__ = _binary(_Operation.and_)
    __or__ = _binary(_Operation.or_)
    __xor__ = _binary(_Operation.xor)
    __lshift__ = _binary(_Operation.shift_left)
    __rshift__ = _binary(_Operation.shift_right)
    __lt__ = _binary(_Operation.less)
    __le__ = _binary(_Operation.less_equal)

    __radd__ = _reflected(__add__)
    __rsub__ = _reflected(__sub__)
    __rmul__ = _reflected(__mul__)
    __rtruediv__ = _reflected(__truediv__)
    __rfloordiv__ = _reflected(__floordiv__)
    __rmod__ = _reflected(__mod__)
    __rpow__ = _reflected(__pow__)
    __rand__ = _reflected(__and__)
    __ror__ = _reflected(__or__)
    __rxor__ = _reflected(__xor__)
    __rlshift__ = _reflected(__lshift__)
    __rrshift__ = _reflected(__rshift__)
    __gt__ = _reflected(__lt__)
    __ge__ = _reflected(__le__)

    # NumPy's scalars then leave their operators to the reflected ones.
    __array_ufunc__ = None

    def __pos__(self) -> Traced:
        return self

    def __eq__(self, other: Value) -> Traced:  # type: ignore[override]
        return _apply(_Operation.equal, self, other)

    def __ne__(self, other: Value) -> Traced:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> NoReturn:
        raise InvalidError(
            "a traced value stands for all elements at once, so it cannot decide `if`, `while`,"
            " `and`, `or`, `not`, `a < x < b`, `max` or `min`: use tenon.math.where, `&`, `|`, `~`,"
            " tenon.math.maximum or tenon.math.minimum"
        )

    def _has_no_number(self, *_: object, **__: object) -> NoReturn:
        raise InvalidError(
            "a traced value is neither a number nor an array: use the functions of tenon.math,"
            " not those of math or NumPy"
        )

    __float__ = __int__ = __index__ = __array__ = _has_no_number

    def __repr__(self) -> str:
        return "<tenon.math.Traced>"


Value: TypeAlias = Traced | float | np.number[Any] | np.bool_
