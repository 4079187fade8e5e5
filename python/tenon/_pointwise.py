"""Pointwise operators that are written in Python."""

import functools
import inspect
import os
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np

from tenon import _core
from tenon._errors import Error, InvalidError
from tenon.math import Traced, Value, _unwrap

Function = Callable[..., Value]

_registered: dict[tuple[str, str, int], "Pointwise"] = {}
_registering = threading.Lock()


class Pointwise:
    """A function that `pointwise` has made an operator. Other operators can still call it."""

    def __init__(
        self, function: Function, domain: str, name: str, version: int, replace: bool
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.domain = domain
        self.name = name
        self.version = version
        self.replace = replace

    def __call__(self, *inputs: Any, **attributes: Any) -> Value:
        return self.function(*inputs, **attributes)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        dtypes: Sequence[str | Sequence[str]] = ("float32", "float16"),
        attributes: Sequence[Mapping[str, Any]] = ({},),
    ) -> None:
        """Writes a C++ file for `tenon_add_plugin`, which needs no Python when it is built or run.

        The function is recorded for each of `dtypes` with each of `attributes`. The saved operator
        declines any other node.

        Args:
            dtypes: Each is the type of all inputs, or a list with the type of each.
            attributes: Each is the attributes of a node.
        """
        if isinstance(dtypes, str) or not all(isinstance(each, Mapping) for each in attributes):
            raise InvalidError("dtypes must be a list of types, and attributes a list of dicts")
        parameters = list(inspect.signature(self.function).parameters.values())
        if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
            raise InvalidError("a saved operator must name its attributes, and not take **keywords")
        count = sum(map(_is_input, parameters))
        cases = [
            (
                [types] * count if isinstance(types, str) else list(types),
                {name: _plain(name, value) for name, value in given.items()},
            )
            for given in sorted(attributes, key=len, reverse=True)
            for types in dtypes
        ]
        defaults = {
            name: None if value is None or value is inspect.Parameter.empty else _plain(name, value)
            for name, value in _defaults(parameters).items()
        }
        with Tracing() as tracing:
            source = _core.pointwise_source(tracing.lend(self, {}), cases, defaults)
        Path(path).write_text(source, encoding="ascii")

    def unregister(self) -> None:
        """Models that are loaded from now on do without the operator."""
        with _registering:
            if _registered.get(self._key) is self:
                del _registered[self._key]

    def __repr__(self) -> str:
        return f"<tenon.Pointwise {self.domain}::{self.name}, version {self.version}>"

    @property
    def _key(self) -> tuple[str, str, int]:
        return "" if self.domain == "ai.onnx" else self.domain, self.name, self.version


def pointwise(
    domain: str, name: str, *, version: int = 1, replace: bool = False
) -> Callable[[Function], Pointwise]:
    """Defines an operator for every model that is loaded from now on.

    The function's parameters without defaults are the inputs, which broadcast, and those with
    defaults, or after `*`, are the node's attributes. It is called while a model loads, and never
    when one runs. Defining a function of the same module and name again updates the operator.

    Args:
        domain: "" for ONNX's own.
        name: The nodes' operator type.
        version: It serves this version of the domain and later ones, until another takes over.
        replace: Lets it be in ONNX's own domain, and take the place of a built-in operator or of
            another function.
    """
    if (
        not isinstance(domain, str)
        or not isinstance(name, str)
        or not name
        or "\0" in domain + name
    ):
        raise InvalidError(
            'an operator needs a domain and a name: @tenon.pointwise("com.me", "Op")'
        )
    if not isinstance(version, Integral) or not 1 <= version < 2**63:
        raise InvalidError(f"the version must be a positive integer, not {version!r}")
    if domain in ("", "ai.onnx") and not replace:
        raise InvalidError(
            f"{name} would take the place of ONNX's own operator: give it a domain of its own, or"
            " pass replace=True"
        )

    def define(function: Function) -> Pointwise:
        if not callable(function):
            raise InvalidError(f"an operator is made of a function, not {type(function).__name__}")
        operator = Pointwise(function, domain, name, int(version), bool(replace))
        with _registering:
            old = _registered.get(operator._key)
            if old and not replace and _origin(old.function) != _origin(function):
                raise InvalidError(
                    f"version {version} of the operator {domain}::{name} is defined already, by"
                    f" {_origin(old.function)}. Pass replace=True to take its place"
                )
            _registered[operator._key] = operator
        return operator

    return define


def _origin(function: Function) -> str:
    """What stays the same when a notebook's cell runs again, edited or not."""
    name = getattr(function, "__qualname__", repr(function))
    if name.endswith("<lambda>"):
        name += f" on line {function.__code__.co_firstlineno}"
    return f"{getattr(function, '__module__', '')}.{name}"


class Tracing:
    """Lends functions to the extension for one call.

    Only text crosses the extension, so what a function raises is kept here, and becomes the cause
    of the error that leaves the `with` block.
    """

    def __init__(self) -> None:
        self._operators: list[_core.Operator] = []
        self._raised: BaseException | None = None

    def registered(self) -> list[_core.Operator]:
        with _registering:
            operators = list(_registered.values())
        return [self.lend(operator, {}) for operator in operators]

    def lend(self, operator: Pointwise, attributes: Mapping[str, Any]) -> _core.Operator:
        def trace(inputs: list[_core.Traced], given: dict[str, Any]) -> _core.Traced | str:
            try:
                return _trace(operator.function, inputs, {**attributes, **given})
            except BaseException as error:
                self._raised = error
                return _describe(error)

        lent = _core.Operator(*operator._key, operator.replace, trace)
        self._operators.append(lent)
        return lent

    def __enter__(self) -> "Tracing":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, frames: TracebackType | None
    ) -> None:
        raised, self._raised = self._raised, None
        self._operators.clear()
        if raised is not None and not isinstance(raised, Exception):
            raise raised from None
        if isinstance(error, Error) and raised is not None:
            error.__cause__ = raised


def _trace(function: Function, inputs: list[_core.Traced], given: dict[str, Any]) -> _core.Traced:
    parameters = inspect.signature(function).parameters.values()
    _check_inputs(list(parameters), len(inputs))
    _check_attributes(list(parameters), given)
    result = function(*map(Traced, inputs), **given)
    if result is None or isinstance(result, tuple):
        raise InvalidError(f"the function must return one traced value, not {result!r}")
    return _unwrap(result)


def _is_input(parameter: inspect.Parameter) -> bool:
    return parameter.kind < parameter.VAR_POSITIONAL and parameter.default is parameter.empty


def _check_inputs(parameters: list[inspect.Parameter], count: int) -> None:
    wanted = sum(map(_is_input, parameters))
    variadic = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters)
    if count < wanted or (count > wanted and not variadic):
        inputs = f"{'at least ' * variadic}{wanted} input{'s' * (wanted != 1)}"
        raise InvalidError(f"it takes {inputs}, but has {count}")


def _plain(name: str, value: object) -> object:
    """An attribute as a node would hold it."""
    array = np.asarray(value)
    if not isinstance(value, str) and (array.dtype.kind not in "bif" or array.ndim > 1):
        raise InvalidError(f"the attribute {name!r} must be a number, a list of them or a string")
    return array.tolist()


def _defaults(parameters: list[inspect.Parameter]) -> dict[str, Any]:
    return {
        parameter.name: parameter.default
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and not _is_input(parameter)
    }


def _check_attributes(parameters: list[inspect.Parameter], given: dict[str, Any]) -> None:
    defaults = _defaults(parameters)
    unknown = sorted(given.keys() - defaults.keys())
    if unknown and not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        raise InvalidError(f"it has no attribute {unknown[0]!r}, only {list(defaults)}")
    for name, default in defaults.items():
        if name not in given and default is inspect.Parameter.empty:
            raise InvalidError(f"the attribute {name!r} is missing")
        for kind, text in ((Real, "a number"), (str, "a string")):
            if isinstance(default, kind) and not isinstance(given.get(name, default), kind):
                raise InvalidError(f"the attribute {name!r} must be {text}, not {given[name]!r}")


def _describe(error: BaseException) -> str:
    """The error, with the innermost line of the user's own code."""
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    if isinstance(error, TypeError) and "ufunc" in text:
        text += "; use the functions of tenon.math"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent != Path(__file__).parent:
            return f"{text} (in {frame.name}, {frame.filename}:{frame.lineno})"
    return text
