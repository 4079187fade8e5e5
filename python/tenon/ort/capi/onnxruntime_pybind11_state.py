"""ONNX Runtime's exceptions, as names for Tenon's."""

from tenon._errors import Error, InvalidError, UnsupportedError

Fail = EngineError = EPFail = RuntimeException = Error
InvalidArgument = InvalidGraph = InvalidProtobuf = NoSuchFile = InvalidError
NotImplemented = UnsupportedError
