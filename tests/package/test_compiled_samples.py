"""Every sample of the manual in C and C++, built by its CMake lines on the installed package."""

import re
import subprocess
import sys
from pathlib import Path

import onnx.parser

from tests.python import manual

MODEL = """<ir_version: 8, opset_import: ["" : 18]>
model (float[n, 3, h, w] x) => (float[n, 1, 1, 1] logits)
<float[1, 3, 1, 1] w = {1, 2, 3}, float[1] b = {0.5}>
{ mean = GlobalAveragePool(x) logits = Conv(mean, w, b) }"""
PROJECT = """
cmake_minimum_required(VERSION 4.4)
project(Manual LANGUAGES C CXX)
add_executable(app app.cpp)
{}{}
add_executable(in_c app.c)
set_target_properties(in_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(in_c PRIVATE -Wall -Wextra -pedantic -Werror)
target_link_libraries(in_c PRIVATE Tenon::tenon)
"""
# What a page's statements take for granted.
GIVEN = {
    "formats.md": 'const tenon::Engine engine = tenon::load("model.onnx");',
    "gpu.md": "void *device_pointer = nullptr, *stream = nullptr;",
    "kernels.md": """std::vector<uint8_t> bytes(2 * 56 * 56 * 64);
        uint8_t *x = bytes.data(), *y = x + bytes.size() / 2;
        const int i = 0, n = 2;""",
    "precision.md": """const int64_t count = 2;
        const auto read_sample = [](int64_t) {
          return tenon::Tensors{{"x", tenon::Tensor::from<float>({1, 3, 1, 1}, {1, 2, 3})}};
        };""",
}


def _program() -> str:
    """Each page's statements are a block. Those for a GPU are only compiled."""
    includes, blocks = ["#include <iostream>\n"], []
    for page in manual.pages_with("cpp"):
        if page != "operators.md":
            text = "".join(manual.samples(page, "cpp"))
            includes += re.findall(r"#include.*\n", text)
            body = GIVEN.get(page, "") + re.sub(r"#include.*\n", "", text)
            blocks.append(f"if ({int(page != 'gpu.md')}) {{ {body} }}\n")
    return f"{''.join(includes)}int main() {{ {''.join(blocks)} }}\n"


def _plugin() -> str:
    *operators, member = manual.samples("operators.md", "cpp")
    return f"#include <tenon/op.h>\n{''.join(operators)}struct Blur {{ {member} }};\n"


def test_they_build_and_run(build):
    (linking,) = manual.samples("cpp.md", "cmake")
    (adding,) = manual.samples("operators.md", "cmake")
    for name, text in {
        "CMakeLists.txt": PROJECT.format(linking, adding),
        "app.cpp": _program(),
        "app.c": "".join(manual.samples("c.md", "c")),
        "warp.cpp": _plugin(),
        "nms.cpp": "",
        "checks.py": "".join(manual.samples("operators.md", "python")),
    }.items():
        Path(name).write_text(text)
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    build(".")

    subprocess.run(["out/app"], check=True)
    assert all(Path(name).is_file() for name in ("plain.onnx", "model.int8.onnx"))
    assert subprocess.check_output(["out/in_c"]) == b"logits starts with 0.5\n"
    check = [sys.executable, "-m", "tenon", "plugin", "check", "out/libmy_ops.so", "checks.py"]
    assert b"passed float32" in subprocess.check_output(check)
