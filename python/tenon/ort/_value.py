"""Tensors on the host or a GPU, as ONNX Runtime's API passes them."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tenon import _core
from tenon._arrays import Array, as_input
from tenon._errors import InvalidError, UnsupportedError
from tenon.ort._types import as_dtype, type_name, type_number


def is_gpu(device_type: str) -> bool:
    if device_type not in ("cpu", "cuda"):
        raise UnsupportedError(f"the device type must be 'cpu' or 'cuda', not {device_type!r}")
    return device_type == "cuda"


class OrtValue:
    """A dense tensor. On the host it shares the memory of the array that it was made from."""

    def __init__(self, array: Array | _core.DeviceArray) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        dense = np.asarray(as_input("value", numpy_obj))
        return cls(_core.to_device(dense, device_id) if is_gpu(device_type) else dense)

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        zeros = np.zeros(shape, as_dtype(element_type))
        return cls.ortvalue_from_numpy(zeros, device_type, device_id)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        return cls(_core.device_array_of(data) if _core.is_on_gpu(data) else np.from_dlpack(data))

    @classmethod
    def _at(
        cls, address: int, element_type: Any, shape: Sequence[int], device_type: str, device_id: int
    ) -> "OrtValue":
        """A view of the caller's memory, which must outlive it."""
        dtype, sizes = as_dtype(element_type), [int(size) for size in shape]
        if min(sizes, default=0) < 0 or (address == 0 and 0 not in sizes):
            raise InvalidError(f"there is no tensor of shape {sizes} at the address {address}")
        if is_gpu(device_type):
            return cls(_core.device_array_at(address, dtype.name, sizes, device_id))
        memory = (ctypes.c_byte * (math.prod(sizes) * dtype.itemsize)).from_address(address)
        return cls(np.frombuffer(memory, dtype).reshape(sizes))

    def numpy(self) -> Array:
        """The array itself, or a copy from the GPU."""
        return np.asarray(self._array)

    def update_inplace(self, data: "Array | OrtValue") -> None:
        if not isinstance(self._array, np.ndarray):
            raise UnsupportedError("a value on the GPU is not updated in place; bind a new one")
        source = np.asarray(data)
        if (source.dtype, source.size) != (self._array.dtype, self._array.size):
            raise InvalidError(f"the data must be {self._array.dtype}{self.shape()}")
        self._array[...] = source.reshape(self._array.shape)

    def data_ptr(self) -> int:
        array = self._array
        return array.ctypes.data if isinstance(array, np.ndarray) else _core.address_of(array)

    def device_name(self) -> str:
        return "cpu" if isinstance(self._array, np.ndarray) else "cuda"

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def element_type(self) -> int:
        return type_number(self._array.dtype)

    def tensor_size_in_bytes(self) -> int:
        return math.prod(self._array.shape) * self._array.dtype.itemsize

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **keywords: Any) -> object:
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def _wait(self) -> None:
        """Returns when the run that writes this is done."""
        if isinstance(self._array, _core.DeviceArray):
            _core.wait_for(self._array)
