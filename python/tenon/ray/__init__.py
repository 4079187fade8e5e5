"""Engines on a Ray cluster: a stage of Ray Data, and a deployment of Ray Serve."""

from importlib.util import find_spec

from tenon._errors import UnsupportedError

if not find_spec("ray"):
    raise UnsupportedError("tenon.ray needs Ray: pip install 'tenon-rt[ray]'")

from tenon.ray._data import predict
from tenon.ray._serve import deployment

__all__ = ["deployment", "predict"]
