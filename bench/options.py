"""Command-line options that the commands share."""

import argparse


def _thread_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_thread_count, default=2, help="default: %(default)s")


def add_runtimes(parser: argparse.ArgumentParser, choices: list[str]) -> None:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(
                f"unknown runtime {', '.join(sorted(unknown))}: choose from {', '.join(choices)}"
            )
        return [runtime for runtime in choices if runtime in text.split(",")]

    parser.add_argument(
        "--runtimes", type=parse, default=choices, help=f"default: {','.join(choices)}"
    )
