"""The liberties that ONNX Runtime allows in a feed, and an `Engine` does not."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tenon._engine import TensorInfo
from tenon._errors import InvalidError
from tenon.ort._value import OrtValue


class MissingInputError(InvalidError, ValueError):
    """ONNX Runtime raises a `ValueError` for this, and programs catch that."""


def as_inputs(feed: Mapping[str, Any], infos: list[TensorInfo]) -> dict[str, Any]:
    """A value of None counts as left out."""
    given = {name: value for name, value in feed.items() if value is not None}
    for info in infos:
        if info.name not in given:
            raise MissingInputError(f"input {info.name!r} is missing; the feed has {list(given)}")
        given[info.name] = _as_tensor(given[info.name], info)
    return given


def _as_tensor(value: Any, info: TensorInfo) -> Any:
    """A list takes the input's type, and any array of one element serves as a scalar."""
    if isinstance(value, OrtValue):
        value = value._array
    elif isinstance(value, list):
        try:
            value = np.array(value, info.dtype)
        except (OverflowError, TypeError, ValueError) as error:
            raise InvalidError(
                f"input {info.name!r} is not an array of {info.dtype}: {error}"
            ) from error
    is_scalar = not info.shape and isinstance(value, np.ndarray) and value.size == 1
    return value.reshape(()) if is_scalar else value
