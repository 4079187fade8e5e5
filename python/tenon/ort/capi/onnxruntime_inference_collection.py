"""The module in which ONNX Runtime defines these classes."""

from tenon.ort._binding import IOBinding
from tenon.ort._session import InferenceSession
from tenon.ort._value import OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
