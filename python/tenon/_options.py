"""The model and the options that `load`, `verify` and `quantize` hand to the extension."""

import os
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from tenon import _core, _paddle
from tenon._arguments import Plugins, encode_path, encode_plugins, thread_count
from tenon._errors import InvalidError
from tenon._gpu import offer_nvrtc_wheels
from tenon._pipeline import Detections, ImageInput, TopClasses
from tenon._pointwise import Tracing

Model: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
Pins: TypeAlias = Mapping[str, str]


class Options(NamedTuple):
    """The fields of C++'s `Options`."""

    device: str
    precision: str
    threads: int
    operators: list[_core.Operator]
    plugins: list[bytes]
    pins: dict[str, str]
    architecture: str
    choices: bytes
    image: ImageInput | None
    answer: TopClasses | Detections | None


def make_options(
    tracing: Tracing,
    device: str,
    precision: str,
    threads: int | None,
    plugins: Plugins,
    pins: Pins | None,
    *,
    architecture: str | None = None,
    choices: str | os.PathLike[str] | None = None,
    image: ImageInput | None = None,
    answer: TopClasses | Detections | None = None,
) -> Options:
    """They have the registered pointwise operators, which work until `tracing` ends."""
    if not isinstance(image, ImageInput | None):
        raise InvalidError(f"image must be a tenon.ImageInput, not {type(image).__name__}")
    if not isinstance(answer, TopClasses | Detections | None):
        raise InvalidError(f"answer must be a tenon.TopClasses or Detections, not {answer!r}")
    if device != "cpu":
        offer_nvrtc_wheels()
    return Options(
        str(device),
        str(precision),
        thread_count(threads),
        tracing.registered(),
        encode_plugins(plugins),
        _as_pins(pins),
        str(architecture or ""),
        b"" if choices is None else encode_path(choices),
        image,
        answer,
    )


def encode_model(model: object) -> tuple[bytes, bool]:
    """The bytes of a path or of a model, and whether they are a path."""
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model), False
    if not isinstance(model, str | os.PathLike):
        raise InvalidError(f"a model must be a path or bytes, not {type(model).__name__}")
    path = os.fsencode(model)
    if b"\0" in path:
        raise InvalidError("the path has a null character; pass a model's contents as bytes")
    program = _paddle.find_program(os.fsdecode(path))
    return (_paddle.convert(program), False) if program else (path, True)


def _as_pins(pins: object) -> dict[str, str]:
    if pins is None:
        return {}
    if isinstance(pins, Mapping) and all(isinstance(x, str) for x in (*pins, *pins.values())):
        return dict(pins)
    raise InvalidError(f"pins must be a dict such as {{'/head/*': 'fp32'}}, not {pins!r}")
