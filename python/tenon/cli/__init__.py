"""The `tenon` command. It handles arguments, files and display, and leaves the rest to C++."""

import argparse
import io
import os
import signal
import sys
import textwrap
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NoReturn

import tenon
from tenon.cli import bench, build, display, export, inspect, plugin, profile, quantize, run, verify


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Files may come after options too, where plain parsing has stopped collecting them."""
        namespace, rest = super().parse_known_args(args, namespace)
        if self.get_default("execute") and hasattr(namespace, "inputs"):
            files = list(takewhile(lambda word: not word.startswith("-"), rest))
            namespace.inputs, rest = [*namespace.inputs, *files], rest[len(files) :]
        return namespace, rest


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="tenon",
        description="Runs, times and examines ONNX models.",
        epilog="Each command has its own --help. The exit status is 0 if all went well, "
        "1 after any error, and 2 for wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"tenon {tenon.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, module in {
        "run": run,
        "bench": bench,
        "build": build,
        "export": export,
        "inspect": inspect,
        "profile": profile,
        "verify": verify,
        "quantize": quantize,
        "plugin": plugin,
    }.items():
        examples = textwrap.indent(getattr(module, "EXAMPLES", ""), "  ")
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=examples and f"examples:{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 1 after an error, or 2 for wrong usage."""
    arguments = make_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names and labels may have letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.execute(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (tenon.Error, OSError, MemoryError) as error:
        display.print_error(display.reason_of(error))
        return 1
    return 0
