"""Whole applications on Tenon and on ONNX Runtime."""
