"""Arrays, and what a kernel has to know of them."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tenon import _core
from tenon._arrays import Array
from tenon._errors import InvalidError


@dataclass(frozen=True, eq=False)
class Quantized:
    """Integers q that stand for (q - zero_point) * scale."""

    array: Array
    scale: float
    zero_point: int = 0


Input: TypeAlias = ArrayLike | Quantized
Output: TypeAlias = Array | Quantized


@dataclass(frozen=True, init=False)
class Description:
    """A tensor without its address. Strides count elements, and by default are those of C order."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    scale: float
    zero_point: int

    def __init__(
        self,
        dtype: DTypeLike,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        scale: float = 1.0,
        zero_point: int = 0,
    ) -> None:
        try:
            sizes = tuple(map(operator.index, shape))
            steps = _dense_strides(sizes) if strides is None else map(operator.index, strides)
            vars(self).update(
                dtype=np.dtype(dtype),
                shape=sizes,
                strides=tuple(steps),
                scale=float(scale),
                zero_point=operator.index(zero_point),
            )
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidError(f"this does not describe a tensor: {error}") from error

    @staticmethod
    def of(tensor: "Input | Description") -> "Description":
        if isinstance(tensor, Description):
            return tensor
        array = array_of(tensor)
        if not array.flags.aligned or array.itemsize == 0:
            raise InvalidError(f"the array of {array.dtype} is not aligned; pass a copy")
        strides = [stride // array.itemsize for stride in array.strides]
        if isinstance(tensor, Quantized):
            return Description(array.dtype, array.shape, strides, tensor.scale, tensor.zero_point)
        return Description(array.dtype, array.shape, strides)

    def _like(self, shape: Sequence[int]) -> "Description":
        """A dense tensor of this type, whose axes lie in memory as these do if it has as many."""
        dense = Description(self.dtype, shape, None, self.scale, self.zero_point)
        if not len(shape) == len(self.shape) == len(self.strides) or 0 in self.strides:
            return dense
        order = sorted(range(len(shape)), key=lambda axis: -abs(self.strides[axis]))
        strides = dict(zip(order, _dense_strides([shape[axis] for axis in order]), strict=True))
        return replace(dense, strides=tuple(strides[axis] for axis in range(len(shape))))

    def _allocate(self) -> Array:
        """For a description that `_like` gave."""
        try:
            elements = np.empty(self.shape, self.dtype).reshape(-1)
        except (MemoryError, ValueError) as error:
            raise InvalidError(f"there is no room for an output of {self.shape}: {error}") from None
        return np.ndarray(self.shape, self.dtype, elements, 0, self._byte_strides())

    def _byte_strides(self) -> tuple[int, ...]:
        return tuple(stride * self.dtype.itemsize for stride in self.strides)

    def _check(self, tensor: Input, role: str) -> None:
        """A bare array is taken to have this quantisation."""
        given = Description.of(tensor)
        if not isinstance(tensor, Quantized):
            given = replace(given, scale=self.scale, zero_point=self.zero_point)
        if given._essence() != self._essence():
            raise InvalidError(f"the kernel was configured for {self}, but {role} is {given}")

    def _essence(self) -> object:
        axes = () if 0 in self.shape else zip(self.shape, self.strides, strict=False)
        used = [stride for size, stride in axes if size > 1]
        return self.dtype, self.shape, used, np.float32(self.scale), self.zero_point

    def _to_core(self) -> _core.Description:
        if not self.dtype.isnative:
            raise InvalidError(f"the type {self.dtype} is not in this machine's byte order")
        try:
            return _core.Description(
                self.dtype.name, self.shape, self.strides, self.scale, self.zero_point
            )
        except TypeError:
            raise InvalidError(f"a number in {self} is too large") from None


def array_of(tensor: Input) -> Array:
    try:
        return np.asarray(tensor.array if isinstance(tensor, Quantized) else tensor)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"a tensor must be an array: {error}") from error


def _dense_strides(shape: Sequence[int]) -> list[int]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return strides
