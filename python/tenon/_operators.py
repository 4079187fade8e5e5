"""The operators that need no plugin."""

from dataclasses import dataclass

from tenon import _core


@dataclass(frozen=True)
class OperatorInfo:
    domain: str
    """Empty for the standard's own."""
    name: str
    since: int
    """The first version of the domain at which Tenon has it."""


def builtin_operators() -> list[OperatorInfo]:
    """All ONNX operators that Tenon has without a plugin, sorted."""
    return [OperatorInfo(*info) for info in _core.builtin_operators()]
