"""Objects that live in a process of their own.

A runtime may crash, hang, print, or bring an OpenMP library that clashes with another's. In a
worker none of that touches the other runtimes or the report.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Generic, Self, TypeVar

# Long enough for a peer's converter on a slow machine.
PATIENCE_SECONDS = 600

Subject = TypeVar("Subject")
Result = TypeVar("Result")


class WorkerError(Exception):
    """A worker raised, crashed or hung."""


def _serve(connection: Connection, create: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends this process.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    subject = None
    while True:
        try:
            method, method_arguments = connection.recv()
        except EOFError:
            return
        try:
            if subject is None:
                subject = create(*arguments)
            connection.send(method(subject, *method_arguments))
        except Exception as error:
            message = " ".join(str(error).split())
            connection.send(WorkerError(f"{type(error).__name__}: {message}"))


class Worker(Generic[Subject]):
    """Holds `create(*arguments)` in a fresh process. It is made during the first call."""

    def __init__(self, create: Callable[..., Subject], *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, create, arguments))
        self._process.start()
        far_end.close()

    def call(self, method: Callable[..., Result], *arguments: Any) -> Result:
        """Gives `method(subject, *arguments)`, or raises `WorkerError`."""
        try:
            self._connection.send((method, arguments))
            if not self._connection.poll(PATIENCE_SECONDS):
                raise WorkerError(f"no answer in {PATIENCE_SECONDS} seconds")
            answer: Result | WorkerError = self._connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            status = self._process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise WorkerError(f"crashed ({cause})") from None
        if isinstance(answer, WorkerError):
            raise answer
        return answer

    def stop(self) -> None:
        """Ends the process. A call that another thread is in raises `WorkerError`."""
        self._process.kill()
        self._process.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._connection.close()
