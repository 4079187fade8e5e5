"""What using a GPU takes on Python's side: streams as numbers, and the place of NVRTC's wheel."""

import functools
import importlib.util
import os
from pathlib import Path
from typing import Any

from tenon import _core
from tenon._errors import InvalidError


def as_stream(stream: Any) -> int:
    """The `cudaStream_t` of a stream of PyTorch, CuPy or any library with `__cuda_stream__`."""
    if hasattr(stream, "cuda_stream"):
        stream = stream.cuda_stream
    elif hasattr(stream, "ptr"):
        stream = stream.ptr
    elif hasattr(stream, "__cuda_stream__"):
        _, stream = stream.__cuda_stream__()
    if type(stream) is not int or not 0 <= stream < 2**64:
        raise InvalidError(f"stream must be a CUDA stream or its address, not {stream!r}")
    return stream


@functools.cache
def offer_nvrtc_wheels() -> None:
    """Tells the library where pip puts NVRTC, which is on no path of the system's."""
    spec = importlib.util.find_spec("nvidia")
    roots = (spec and spec.submodule_search_locations) or []
    libraries = (path for root in roots for path in Path(root).glob("*/lib/libnvrtc.so.*"))
    _core.look_for_nvrtc_in([os.fsencode(path.parent) for path in sorted(libraries)])
