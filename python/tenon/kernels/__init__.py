"""Activation and resize on the caller's own arrays, with no model.

>>> kernels.activation("hard_swish", x, out=x)
>>> kernels.resize(image, (224, 224), axes=(0, 1))

The classes do the same in steps: `validate` changes nothing, `configure` prepares once, and `run`
does all of the work or any window of it.
"""

from tenon.kernels._activation import ACTIVATIONS, Activation, activation
from tenon.kernels._kernel import Status
from tenon.kernels._resize import Resize, resize
from tenon.kernels._tensors import Description, Quantized

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "Description",
    "Quantized",
    "Resize",
    "Status",
    "activation",
    "resize",
]
