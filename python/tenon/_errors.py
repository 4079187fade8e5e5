"""The exceptions, which the extension raises too. Tracebacks show their public names."""


class Error(Exception):
    """Base of everything Tenon raises."""

    __module__ = "tenon"


class InvalidError(Error):
    """The model, input or option is wrong."""

    __module__ = "tenon"


class UnsupportedError(Error):
    """The request is valid, but Tenon cannot do it."""

    __module__ = "tenon"
