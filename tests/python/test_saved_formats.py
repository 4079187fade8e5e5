"""What version 1 of the engine file and of the C interfaces promises to later releases.

The files are in tests/runtime, whose program checks each engine's results.
"""

import re

import pytest

import tenon
from plugin_models import ROOT

SAVED = ROOT / "tests/runtime"


def declarations(text: str) -> list[str]:
    """Each struct, enumeration, type and function on one line, without comments."""
    text = re.sub(r'/\*.*?\*/|^#[^\n]*|^extern "C" {$|^}$', "", text, flags=re.M | re.S)
    return [" ".join(each.split()) for each in re.findall(r"[^;{]*(?:{[^}]*})?[^;]*;", text)]


def test_the_c_interfaces_have_only_grown():
    text = "".join((ROOT / "include/tenon" / name).read_text() for name in ("op/abi.h", "c_api.h"))
    assert "#define TENON_ABI_VERSION 1\n#define TENON_MAX_RANK 8\n" in text
    current = declarations(text)
    for promised in (SAVED / "interfaces-1.txt").read_text().splitlines():
        pattern = re.escape(promised)
        if promised.startswith("enum") or "struct_size" in promised:
            pattern = pattern.replace(r"\ \}", r"([ ,].*)? \}")
        assert any(re.fullmatch(pattern, each) for each in current), promised


@pytest.mark.parametrize("path", sorted(SAVED.rglob("format-1*.tenon")), ids=lambda path: path.name)
def test_a_header_opens(path):
    info = tenon.read_engine_info(path)
    assert (info.format_version, info.release) == (1, "0.1.0")


def test_an_earlier_builds_cubins_give_way_to_this_ones(tmp_path):
    def kernels(path):
        return [each for each in tenon.read_engine_info(path).sections if each.kind == "kernels"]

    (old,) = kernels(SAVED / "format-1-cubins.tenon")
    engine = tenon.load(SAVED / "format-1-cubins.tenon", "cuda", architecture="sm_90")
    engine.save(tmp_path / "again.tenon")
    (new,) = kernels(tmp_path / "again.tenon")
    assert old.made_for.startswith("sm_90 fp32")
    assert new.made_for.startswith("sm_90 fp32")
    assert not new.stale
