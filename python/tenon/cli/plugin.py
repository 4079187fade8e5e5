"""Start a plugin of operators, or check one."""

import argparse
import re
import runpy
import shlex
from pathlib import Path
from string import Template

import tenon
from tenon import plugin
from tenon.cli import display, options

EXAMPLES = """
tenon plugin new my_ops --domain com.acme --name Warp
tenon plugin check build/libmy_ops.so checks.py
"""

_TEMPLATES = Path(__file__).with_name("template")
_LEVELS = ("pointwise", "portable", "native")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action", required=True)
    new = actions.add_parser("new", help="write a project that builds")
    new.add_argument("folder", type=Path, help="a folder that is empty or does not exist")
    new.add_argument("--domain", default="com.example", help="default: %(default)s")
    new.add_argument("--name", default="MyOperator", help="default: %(default)s")
    new.add_argument("--level", choices=_LEVELS, default="portable", help="default: %(default)s")

    check = actions.add_parser("check", help="try operators against their references")
    check.add_argument("library", help="the built plugin")
    check.add_argument("checks", type=Path, help="a Python file with a list CHECKS")
    check.add_argument(
        "--trials", type=options.positive_integer, default=10, metavar="N", help="for each type"
    )
    check.add_argument(
        "--seed", type=options.positive_integer, default=1, metavar="N", help="default: 1"
    )
    check.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    for action in (new, check):
        options.add_json(action)


def execute(arguments: argparse.Namespace) -> None:
    {"new": _new, "check": _check}[arguments.action](arguments)


def _new(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.folder
    if not arguments.name or not (arguments.domain + arguments.name).isprintable():
        raise tenon.InvalidError("the operator needs a name, and its name and domain must be text")
    if folder.exists() and any(folder.iterdir()):
        raise tenon.InvalidError(f"{str(folder)!r} is not empty; name a new folder")

    # The ending keeps it from being a word that CMake reserves, such as "test" or "install".
    target = re.sub(r"[^A-Za-z0-9]+", "_", folder.resolve().name).strip("_").lower()
    target = target if target.endswith("_ops") else f"{target or 'my'}_ops"
    fields = {
        "domain": _literal(arguments.domain, '\\"'),
        "name": _literal(arguments.name, '\\"'),
        "cmake_dir": _literal(str(plugin.cmake_dir()), '\\"$;'),
        "target": target,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, template in {
        "CMakeLists.txt": "CMakeLists.txt",
        "operator.cpp": f"{arguments.level}.cpp",
        "checks.py": "checks.py",
    }.items():
        text = Template((_TEMPLATES / f"{template}.in").read_text()).substitute(fields)
        (folder / name).write_text(text, encoding="utf-8")
    commands = [
        f"cd {shlex.quote(str(folder))}",
        "cmake -B build && cmake --build build",
        f"tenon plugin check build/lib{target}.so checks.py",
    ]
    display.report(arguments, {"folder": str(folder), "commands": commands}, commands)


def _literal(text: str, special: str) -> str:
    """A quoted string in C++, Python or CMake, which differ in what needs a backslash."""
    return '"' + "".join(f"\\{letter}" if letter in special else letter for letter in text) + '"'


def _check(arguments: argparse.Namespace) -> None:
    try:
        checks = runpy.run_path(str(arguments.checks)).get("CHECKS")
    except Exception as error:
        raise tenon.InvalidError(f"{str(arguments.checks)!r} raised {error!r}") from error
    if not (
        checks
        and isinstance(checks, list)
        and all(isinstance(each, plugin.Check) for each in checks)
    ):
        raise tenon.InvalidError(
            f"{str(arguments.checks)!r} must set CHECKS to a list of tenon.plugin.Check"
        )
    records = []
    for wanted in checks:
        title = f"{wanted.name} {dict(wanted.attributes) or ''}".strip()
        try:
            report = plugin.check(
                [arguments.library], wanted, arguments.trials, arguments.seed, arguments.device
            )
        except tenon.Error as error:
            raise type(error)(f"{title}: {error}") from error
        parts = {
            "passed": report.passed,
            "declined": report.declined,
            "not tried on": report.untried_devices,
        }
        outcome = "; ".join(f"{verb} {', '.join(names)}" for verb, names in parts.items() if names)
        records.append({"operator": title, **report._asdict()})
        if not arguments.json:
            print(f"{title}: {outcome}")
    display.report(arguments, {"checks": records}, [])
