"""What a load and a first run cost as a graph grows tenfold. As a script, it prints their times."""

import json

import pytest

from model_text import run_apart, serialize

USUAL_NODES = 1000

# Ways in which real graphs are long. Each takes `x{i}` to `x{j}`, and keeps its shape.
BLOCKS = {
    "convolutions": """
        k{i} = Mul(kernel, c{i})  a{i} = Conv<pads=[1, 1, 1, 1]>(x{i}, k{i})
        b{i} = Relu(a{i})  x{j} = Add(b{i}, x{i})""",
    "attention": """
        s{i} = Shape(x{i})  t{i} = Transpose<perm=[0, 1, 3, 2]>(x{i})  a{i} = MatMul(x{i}, t{i})
        b{i} = Mul(a{i}, c{i})  p{i} = Softmax(b{i})  v{i} = MatMul(p{i}, x{i})
        x{j} = Reshape(v{i}, s{i})""",
    "pointwise": "a{i} = Mul(x{i}, c{i})  x{j} = Tanh(a{i})",
    "branches": "a{i} = Mul(x0, c{i})  b{i} = Softmax(a{i})  x{j} = Add(x{i}, b{i})",
}

# The first load sets up what all loads share.
MEASURE = """
import json, sys, time, numpy as np, tenon
from pathlib import Path
from model_text import load_text

def status(name):
    return int(Path("/proc/self/status").read_text().split(name)[1].split()[0])

model = sys.stdin.buffer.read()
x = np.ones((1, 4, 6, 6), np.float32)
load_text("(float[1, 4, h, w] x) => (y) { y = Softmax(x) }").run(x)
before, start = status("VmRSS:"), time.process_time()
tenon.load(model, threads=1).run(x)
print(json.dumps([time.process_time() - start, (status("VmHWM:") - before) / 1024]))
"""


def cost(block, nodes):
    """Seconds of processor time, and MiB at the peak."""
    block = "c{i} = Constant<value_float = {scale}>() " + block
    count = nodes // block.count("(")
    body = " ".join(block.format(i=i, j=i + 1, scale=1 + i / count) for i in range(count))
    kernel = ", ".join(["0.001"] * 144)
    model = serialize(
        f"(float[1, 4, h, w] x0) => (x{count}) <float[4, 4, 3, 3] kernel = {{{kernel}}}> {{{body}}}"
    )
    return json.loads(run_apart(MEASURE, model))


@pytest.mark.parametrize("name", BLOCKS)
def test_memory_grows_with_the_graph_and_no_faster(name):
    _, usual = cost(BLOCKS[name], USUAL_NODES)
    _, large = cost(BLOCKS[name], 10 * USUAL_NODES)
    # Vectors double, and a small load fits partly in memory that the process already has.
    assert large < 20 * max(usual, 1)


if __name__ == "__main__":
    for name, block in BLOCKS.items():
        costs = {nodes: cost(block, nodes) for nodes in (USUAL_NODES, 10 * USUAL_NODES)}
        print(
            name, *(f"{n} nodes: {s:.3f} s, {m:.1f} MiB" for n, (s, m) in costs.items()), sep="\t"
        )
