"""ONNX's names and numbers for NumPy's types."""

from typing import Any

import numpy as np

from tenon._errors import UnsupportedError

# By the number in TensorProto.DataType.
_DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}


def type_name(dtype: np.dtype[Any]) -> str:
    """Such as "tensor(float)"."""
    name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    return f"tensor({name})"


def type_number(dtype: np.dtype[Any]) -> int:
    return next(number for number, name in _DTYPES.items() if name == dtype.name)


def as_dtype(element_type: Any) -> np.dtype[Any]:
    """From ONNX's number, or from anything that NumPy takes for a type."""
    is_number = isinstance(element_type, int)
    name = _DTYPES.get(element_type) if is_number else np.dtype(element_type).name
    if name not in _DTYPES.values():
        raise UnsupportedError(f"tenon.ort has no tensors of the type {element_type!r}")
    return np.dtype(name)
