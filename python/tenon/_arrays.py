"""Brings the caller's arrays into the form that the extension reads: dense, aligned and native."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tenon import _core
from tenon._errors import InvalidError

Array = NDArray[Any]


class Shared(Protocol):
    """A tensor that DLPack can share, such as one of PyTorch or CuPy."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


def _is_dense(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def as_input(name: str, value: object) -> Array | Shared:
    """The array itself if it can be read where it is, else a copy. The element type is kept."""
    try:
        if not isinstance(value, np.ndarray) and _core.is_on_gpu(value):
            return value
        array = np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidError(f"input {name!r} is not an array: {error}") from error
    if _is_dense(array):
        return array
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def as_buffer(name: str, value: object) -> Array | Shared:
    """The array itself, if an output can be written to it."""
    if not isinstance(value, np.ndarray):
        if _core.is_on_gpu(value):
            return value
        problem = f"a NumPy array or a tensor on the GPU, not {type(value).__name__}"
    elif not value.flags.writeable:
        problem = "writable"
    elif not _is_dense(value):
        problem = "C-contiguous, aligned and in this machine's byte order"
    else:
        return value
    raise InvalidError(f"the buffer for output {name!r} must be {problem}")
