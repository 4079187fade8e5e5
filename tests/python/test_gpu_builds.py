"""Building engines for a GPU, and the errors, on a machine that need not have one."""

from pathlib import Path

import pytest

import tenon
from gpu_models import IMAGE, NETWORK, command_without_nvrtc, write_network
from op_cases import Case, assert_same, noise
from plugin_models import CPU_TEST_OPS, serialize
from tenon import _core
from tenon.cli import main

FOR_SM_90 = ["--device", "cuda", "--arch", "sm_90"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def targets(path, kind="kernels"):
    sections = tenon.read_engine_info(path).sections
    return sorted(each.made_for.partition(",")[0] for each in sections if each.kind == kind)


def test_a_missing_gpu_is_an_error():
    if not _core.why_no_gpu(0):
        pytest.skip("this machine has a GPU")
    with pytest.raises(tenon.UnsupportedError, match=r"GPU.*device 'cpu'"):
        tenon.load(write_network(), "cuda")


def test_one_file_gathers_architectures_precisions_and_the_cpu(capsys):
    assert main(["build", write_network(), *FOR_SM_90, "--arch", "sm_80"]) == 0
    assert main(["build", "model.tenon", *FOR_SM_90, "--precision", "half"]) == 0
    assert main(["build", "model.tenon"]) == 0
    assert main(["inspect", "model.tenon"]) == 0
    report = capsys.readouterr().out
    assert "architectures: sm_80 fp32, sm_90 fp32, sm_90 half" in report
    assert "stale" not in report
    assert sorted(map(str, Path().iterdir())) == ["model.onnx", "model.tenon"]

    engine = tenon.load("model.tenon")
    assert engine.instruction_set in targets("model.tenon", "pack_index")
    assert_same(engine.run(IMAGE)["y"], NETWORK.right_answer()[0])


def test_saved_kernels_need_no_compiler_unless_they_are_damaged():
    assert main(["build", write_network(), *FOR_SM_90]) == 0
    again = ["build", "model.tenon", *FOR_SM_90, "-o", "again.tenon"]
    assert command_without_nvrtc(*again).stderr == ""
    original = Path("model.tenon").read_bytes()
    assert Path("again.tenon").read_bytes() == original

    [kernels] = (s for s in tenon.read_engine_info("model.tenon").sections if s.kind == "kernels")
    damaged = bytearray(original)
    damaged[kernels.offset + kernels.size // 2] ^= 1
    Path("model.tenon").write_bytes(damaged)
    assert "TENON_NVRTC does not name a library" in command_without_nvrtc(*again).stderr
    assert main(again) == 0
    assert Path("again.tenon").read_bytes() == original


def test_weights_that_a_batch_shares_are_packed_once():
    weights = noise(4, 128, 128)
    case = Case("grouped", 18, "y = MatMul(x, w)", {"x": noise(64, 4, 1, 128)}, {"w": weights})
    tenon.load(case.model().SerializeToString(), "cuda", architecture="sm_90").save("model.tenon")
    assert Path("model.tenon").stat().st_size < 8 * weights.nbytes


def test_an_engine_for_an_architecture_only_compiles():
    engine = tenon.load(write_network(), "cuda", architecture="sm_90")
    assert engine.instruction_set == "sm_90"
    for attempt in (lambda: engine.run(IMAGE), engine.tune):
        with pytest.raises(tenon.UnsupportedError, match="only compiles for sm_90"):
            attempt()
    with pytest.raises(tenon.InvalidError, match="progress must be a function"):
        engine.tune(progress=True)
    with pytest.raises(tenon.UnsupportedError, match=r"sm_70|7\.0"):
        tenon.load("model.onnx", "cuda", architecture="sm_70")


def test_a_kernel_for_the_cpu_alone_is_refused():
    model = serialize("(float[n] x) => (float[n] y) { [mine] y = test.Shift(x) }")
    tenon.load(model, plugins=[CPU_TEST_OPS]).save("model.tenon")
    for source in (model, "model.tenon"):
        with pytest.raises(tenon.UnsupportedError, match=r"'mine' .*no kernel for the GPU"):
            tenon.load(source, "cuda", plugins=[CPU_TEST_OPS], architecture="sm_90")
