"""Where programs look for ONNX Runtime's exceptions."""

from tenon.ort.capi import onnxruntime_pybind11_state

__all__ = ["onnxruntime_pybind11_state"]
