"""Times and checks the CUDA back end, beside PyTorch and TensorRT."""
