"""Reading models: what must load, and what must be refused with a message that names the cause."""

import contextlib
import io
import zipfile

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, helper

import tenon
from op_cases import Case, assert_same, f32, i64, noise, rng

X = {"x": noise(2, 3, 4, 4)}
# The weights are large enough to be read around protobuf, and the bias too small.
LINEAR = Case(
    "linear", 17, "y = Gemm(x, w, b)", {"x": noise(3, 40)}, {"w": noise(40, 50), "b": noise(50)}
)


def load(model):
    return tenon.load(model.SerializeToString())


def parse(text, opsets='"": 17, "local": 1'):
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> {text}")


def checkpoint():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as contents:
        contents.writestr("archive/data.pkl", "weights")
    return archive.getvalue()


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(tenon.InvalidError, match=r"absent\.onnx' does not exist"):
        tenon.load(tmp_path / "absent.onnx")
    with pytest.raises(tenon.InvalidError, match="is a folder"):
        tenon.load(tmp_path)


FOREIGN = {
    "is empty": b"",
    "PNG image": b"\x89PNG\r\n\x1a\n" + bytes(50),
    "PyTorch checkpoint": checkpoint(),
    "it is text": b"<!DOCTYPE html>\n<title>Sign in</title>",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "not an ONNX model": bytes(1000),
}


@pytest.mark.parametrize("cause", FOREIGN)
def test_foreign_file(tmp_path, cause):
    path = tmp_path / "model.onnx"
    path.write_bytes(FOREIGN[cause])
    for source in [path, FOREIGN[cause]]:
        with pytest.raises(tenon.InvalidError, match=cause):
            tenon.load(source)


def test_file_cut_anywhere():
    whole = LINEAR.model().SerializeToString()
    for length in [*range(1, len(whole), 97), *range(len(whole) - 10, len(whole))]:
        with pytest.raises(tenon.InvalidError, match="cut short"):
            tenon.load(whole[:length])


def test_damaged_bytes_never_crash():
    body = "c = Conv<pads=[1,1,1,1]>(x, w); p = MaxPool<kernel_shape=[2,2]>(c); y = Reshape(p, s)"
    case = Case("net", 17, body, X, {"w": noise(1, 3, 1, 1), "s": i64([0, -1])})
    whole = case.model().SerializeToString()
    refused = 0
    for position, byte in zip(rng.integers(len(whole), size=500), rng.bytes(500), strict=True):
        try:
            tenon.load(whole[:position] + bytes([byte]) + whole[position + 1 :], threads=1)
        except tenon.Error:
            refused += 1
    assert refused > 250


@pytest.mark.parametrize(
    ("opset", "cause"), [(6, "opset 6 is too old"), (99, "opset 99 is too new")]
)
def test_opset_out_of_range(opset, cause):
    with pytest.raises(tenon.UnsupportedError, match=cause):
        Case("add", opset, "y = Add(x, x)", X).load()


def test_an_old_opset_is_read_if_its_operators_have_not_changed_since():
    Case("relu", 6, "y = Relu(x)", X).check()


@pytest.mark.parametrize("name", ["w", "b"])
def test_tensor_data_of_the_wrong_size(name):
    model = LINEAR.model()
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == name)
    tensor.raw_data = tensor.raw_data[:-4]
    with pytest.raises(tenon.InvalidError, match=rf"initializer '{name}': it has \d+ bytes"):
        load(model)
    tensor.ClearField("raw_data")
    tensor.float_data.append(1)
    with pytest.raises(tenon.InvalidError, match=f"initializer '{name}': it has 1 elements"):
        load(model)


INVALID = {
    "y = Add(x, ghost)": r"node 'y' \(Add\): the value 'ghost' is not an input",
    "y = Add(x)": "takes 2 inputs, but has 1",
    "y = Conv(x)": "input 1 is missing",
    "y = Concat(x, x)": "the attribute 'axis' is missing",
    "y = Softmax<axis=1.0>(x)": "'axis' must be an integer, but is a float",
    "y = Softmax<axis=4>(x)": "axis 4 is out of range for a tensor of rank 4",
    "y = Transpose<perm=[0,1,1,2]>(x)": "axis 1 twice",
    "y = MaxPool<kernel_shape=[2,2], strides=[0,1]>(x)": r"'strides' is \[0, 1\]",
    'y = MaxPool<kernel_shape=[2,2], auto_pad="SAME">(x)': "must be one of NOTSET, VALID",
    "s = Constant<value_ints=[-1,-1]>(); y = Reshape(x, s)": "may have one -1",
    "s = Constant<value_ints=[5,-1]>(); y = Reshape(x, s)": r"node 'y' \(Reshape\)",
    "a = Add(x, y); y = Relu(a)": "has a cycle",
    "y = Relu(x); y = Neg(x)": "'y' is produced twice",
    "z = Relu(x)": "the value 'y' is not",
}
UNSUPPORTED = {
    "y = Cast<to=8>(x)": "no element type string",
    "p, y = Relu(x)": r"output 1 of node 'p' \(Relu\)",
    "y = BatchNormalization<training_mode=1>(x, x, x, x, x)": "training mode",
    f"s = Constant<value_ints={[1] * 65}>(); y = Expand(x, s)": "has 65 axes, and Tenon allows 64",
}


@pytest.mark.parametrize("body", INVALID | UNSUPPORTED)
def test_bad_node(body):
    error = tenon.InvalidError if body in INVALID else tenon.UnsupportedError
    with pytest.raises(error, match=(INVALID | UNSUPPORTED)[body]):
        Case("bad", 17, body, X).load()


def test_missing_operators_are_listed_together():
    model = parse("""
        main (float[2] x, bool c) => (y) {
            a = com.acme.Warp(x)
            b = local.Wrapper(a)
            y = If(c) <then_branch = t () => (p) { p = com.acme.Warp(b) },
                       else_branch = e () => (q) { r = com.acme.Warp(b)  q = ImageDecoder(r) }>
        }
        <domain: "local", opset_import: ["": 17]>
        Wrapper (x) => (y) { y = com.acme.Nms(x) }
    """)
    with pytest.raises(tenon.UnsupportedError) as raised:
        load(model)
    assert str(raised.value) == (
        "this model needs 3 operators that Tenon lacks: "
        "com.acme::Warp (3 nodes), ImageDecoder (1), com.acme::Nms (1). "
        "Pass a plugin that defines them."
    )


def test_unsorted_nodes():
    Case(
        "unsorted", 17, "y = Add(a, b); b = Neg(a); a = Relu(x)", {"x": f32([1])}, {}, [f32([0])]
    ).check()


def test_initializers_listed_as_inputs_are_constants():
    model = LINEAR.model()
    model.graph.input.append(helper.make_tensor_value_info("b", TensorProto.FLOAT, [50]))
    assert [info.name for info in load(model).inputs] == ["x"]


@pytest.mark.parametrize(
    "dtype",
    [
        "float16",
        "float32",
        "float64",
        "int8",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "bool",
    ],
)
def test_elements_in_typed_fields(dtype):
    values = np.array([0, 1, -2, 100]).astype(dtype)
    model = Case("typed", 17, "y = Identity(w)", {}).model()
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    model.graph.initializer.append(helper.make_tensor("w", code, [4], values))
    assert_same(load(model).run({})["y"], values)


def test_declared_shapes_are_not_trusted():
    model = parse("main (float[n, n] a, float[-1, n] b) => (float[7] y) { y = MatMul(a, b) }")
    engine = load(model)
    assert engine.inputs[0].shape == ("n", "n")
    a, b = noise(2, 3), noise(3, 4)
    assert_same(engine.run({"a": a, "b": b})["y"], a @ b)
    with pytest.raises(tenon.InvalidError, match=r"node 'y' \(MatMul\)"):
        engine.run({"a": a, "b": a})


def test_local_functions():
    model = parse("""
        main (float[3] x) => (y, z) {
            y = local.Outer<slope = 0.5>(x)
            z = local.Outer(x)
        }
        <domain: "local", opset_import: ["": 17, "local": 1]>
        Outer <slope: float = 0.25> (x) => (y) { y = local.Inner<alpha: float = @slope>(x) }
        <domain: "local", opset_import: ["": 17]>
        Inner <alpha> (x, low) => (y) { c = Clip(x, low)  y = LeakyRelu<alpha: float = @alpha>(c) }
    """)
    outputs = load(model).run({"x": f32([-4, 0, 4])})
    assert_same(outputs["y"], f32([-2, 0, 4]))
    assert_same(outputs["z"], f32([-1, 0, 4]))


def test_recursive_function():
    model = parse("""
        main (float[3] x) => (y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local": 1]>
        Again (x) => (y) { y = local.Again(x) }
    """)
    with pytest.raises(tenon.InvalidError, match="local::Again calls itself"):
        load(model)


def check_linear(engine):
    assert_same(engine.run(LINEAR.inputs)["y"], LINEAR.right_answer()[0])


def test_weights_outlive_their_file(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(LINEAR.model(), path)
    engine = tenon.load(path)
    path.write_bytes(bytes(path.stat().st_size))
    check_linear(engine)


@pytest.fixture
def external(tmp_path):
    """The path of a model whose tensors are in weights.bin beside it."""
    path = tmp_path / "model" / "model.onnx"
    path.parent.mkdir()
    onnx.save(
        LINEAR.model(), path, save_as_external_data=True, location="weights.bin", size_threshold=0
    )
    return path


def set_entry(path, key, value):
    model = onnx.load(path, load_external_data=False)
    next(
        entry for entry in model.graph.initializer[0].external_data if entry.key == key
    ).value = value
    path.write_bytes(model.SerializeToString())


def test_external_data(external):
    check_linear(tenon.load(external))
    with contextlib.chdir(external.parent):
        check_linear(tenon.load(external.name))


def test_external_data_through_links_as_in_a_model_cache(external, tmp_path):
    for index, path in enumerate([external, external.with_name("weights.bin")]):
        path.rename(tmp_path / f"blob{index}")
        path.symlink_to(f"../blob{index}")
    check_linear(tenon.load(external))


def test_external_data_stays_in_the_folder(external, tmp_path):
    outside = tmp_path / "outside.bin"
    outside.write_bytes(external.with_name("weights.bin").read_bytes())
    for location in ["../outside.bin", "inner/../../outside.bin", str(outside)]:
        set_entry(external, "location", location)
        with pytest.raises(tenon.InvalidError, match="outside the model's folder"):
            tenon.load(external)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "absent.bin", r"absent\.bin' does not exist"),
        ("offset", "4000", r"weights\.bin' is cut short"),
        ("offset", str(2**64 - 1), "is cut short"),
        ("offset", "-8", "not a number of bytes"),
        ("length", "16", "it has 16 bytes of data"),
    ],
)
def test_bad_external_data(external, key, value, cause):
    set_entry(external, key, value)
    with pytest.raises(tenon.InvalidError, match=f"initializer 'w': .*{cause}"):
        tenon.load(external)


def test_external_data_left_in_git_lfs(external):
    external.with_name("weights.bin").write_bytes(FOREIGN["Git LFS pointer"])
    with pytest.raises(tenon.InvalidError, match=r"weights\.bin' is a Git LFS pointer"):
        tenon.load(external)


def test_external_data_needs_a_path(external):
    with pytest.raises(tenon.InvalidError, match="from its path, not from bytes"):
        tenon.load(external.read_bytes())
