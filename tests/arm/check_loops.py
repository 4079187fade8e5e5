"""Checks in the disassembly of the Arm library that the hot loops are vector code without spills.

usage: check_loops.py OBJDUMP LIBRARY
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple


class Instruction(NamedTuple):
    address: int
    operation: str
    operands: str


class Kernel(NamedTuple):
    title: str
    functions: str
    """A pattern for their names."""
    work: str
    """A pattern for the vector instructions that each of them must have in a loop."""


KERNELS = [
    Kernel("float dot", r"::tiles<.*FloatDot", "fmla"),
    Kernel("byte dot with sdot", r"N_NEON_BF16::.*::tiles<.*ByteDot", "sdot"),
    Kernel("byte dot without", r"N_NEON_WITHOUT_AES::.*::tiles<.*ByteDot", "smull2?"),
    Kernel("depthwise", r"::blocks<.*Convolve,", "fmla"),
    Kernel("expressions", r"::each<", r"f(?!mov).*|bsl|bi[tf]|ldr|ldp"),
]


def functions(listing: str) -> Iterator[tuple[str, list[Instruction]]]:
    for block in listing.split("\n\n"):
        if heading := re.match(r"\w+ <(.*)>:", block):
            lines = re.findall(r"^ *(\w+):\t(\S+)\t?(.*)$", block, re.MULTILINE)
            yield heading[1], [Instruction(int(at, 16), *rest) for at, *rest in lines]


def inner_loops(code: list[Instruction]) -> Iterator[list[Instruction]]:
    """The cycles of the control flow that have no other cycle inside them."""
    positions = {instruction.address: i for i, instruction in enumerate(code)}
    successors: list[list[int]] = []
    for i, (_, operation, operands) in enumerate(code):
        falls = operation not in ("b", "br", "ret") and i + 1 < len(code)
        successors.append([i + 1] if falls else [])
        if re.fullmatch(r"b|b\..*|[ct]bn?z", operation):
            target = re.search(r"(\w+) <", operands)
            if target and int(target[1], 16) in positions:
                successors[i].append(positions[int(target[1], 16)])
    predecessors: list[list[int]] = [[] for _ in code]
    for i, targets in enumerate(successors):
        for j in targets:
            predecessors[j].append(i)

    loops: dict[int, set[int]] = {}
    for head in (i for i, sources in enumerate(predecessors) if len(sources) > 1):
        outside = _reached(successors, [0], head)
        if latches := [i for i in predecessors[head] if i not in outside]:
            body = _reached(predecessors, latches, head) & _reached(successors, [head], None)
            loops[head] = body | {head}
    for head, body in loops.items():
        if len(body) > 1 and not any(other != head and other in body for other in loops):
            yield [code[i] for i in sorted(body)]


def _reached(edges: list[list[int]], starts: list[int], barrier: int | None) -> set[int]:
    found: set[int] = set()
    pending = list(starts)
    while pending:
        if (i := pending.pop()) != barrier and i not in found:
            found.add(i)
            pending += edges[i]
    return found


def is_vector(instruction: Instruction) -> bool:
    return re.match(r"v\d+\.(16b|8h|4s)|q\d", instruction.operands) is not None


def is_spill(instruction: Instruction) -> bool:
    """Whether it moves a vector register to or from the stack."""
    return re.match(r"[qds]\d.*\[sp", instruction.operands) is not None


def faults(kernel: Kernel, code: list[Instruction]) -> Iterator[str]:
    def work(loop: list[Instruction]) -> int:
        return sum(is_vector(i) and bool(re.fullmatch(kernel.work, i.operation)) for i in loop)

    loops = [loop for loop in inner_loops(code) if work(loop) > 0]
    if not loops:
        yield "no loop of vector instructions"
    for loop in loops:
        if spills := sum(map(is_spill, loop)):
            yield f"{spills} spills beside {work(loop)} steps of work at {loop[0].address:#x}"


def main(objdump: str, library: str) -> None:
    command = [objdump, "--disassemble", "--demangle", "--no-show-raw-insn", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    everything = list(functions(listing))
    failures = []
    for kernel in KERNELS:
        matches = [each for each in everything if re.search(kernel.functions, each[0])]
        print(f"{kernel.title}: {len(matches)} functions")
        if not matches:
            failures.append(f"{kernel.title}: no function matches {kernel.functions}")
        failures += [f"{name}: {fault}" for name, code in matches for fault in faults(kernel, code)]
    if failures:
        sys.exit("\n".join(failures))
    print("Their inner loops are vector code without spills.")


if __name__ == "__main__":
    main(*sys.argv[1:])
