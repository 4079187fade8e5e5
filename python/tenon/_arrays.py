"""Brings the caller's arrays into the form that the extension reads: dense, aligned and native."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tenon._errors import InvalidError

Array = NDArray[Any]


def _is_dense(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def as_input(name: str, value: ArrayLike) -> Array:
    """The array itself if it can be read where it is, else a copy. The element type is kept."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"input {name!r} is not an array: {error}") from error
    if _is_dense(array):
        return array
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def as_buffer(name: str, value: object) -> Array:
    """The array itself, if an output can be written to it."""
    if not isinstance(value, np.ndarray):
        problem = f"a NumPy array, not {type(value).__name__}"
    elif not value.flags.writeable:
        problem = "writable"
    elif not _is_dense(value):
        problem = "C-contiguous, aligned and in this machine's byte order"
    else:
        return value
    raise InvalidError(f"the buffer for output {name!r} must be {problem}")
