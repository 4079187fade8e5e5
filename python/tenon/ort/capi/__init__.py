"""Where programs look for ONNX Runtime's exceptions, and for classes to annotate with."""

from tenon.ort.capi import onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
