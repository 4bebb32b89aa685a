import io
import tracemalloc
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_conformance import Adapters, UsageError, compare, files
from onnx_conformance.files import limits
from onnx_conformance.files.npz import npz_bytes
from tests.files.samples import small_model

X = np.float32([[1, 2, 3], [4, 5, 6]])
IDS = np.int32([7, 8])


def model_with(inputs, initializers=""):
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {initializers} {{ y = Abs(x) }}")


MODEL = model_with("float[1] w, float[N,3] x, int32[?] ids", "<float[1] w = {1}>")


def load_npz(tmp_path, model=MODEL, **arrays):
    np.savez_compressed(tmp_path / "in.npz", **arrays)
    return files.load_inputs(tmp_path / "in.npz", model)


def write_set(folder, *tensors):
    folder.mkdir(exist_ok=True)
    for number, tensor in enumerate(tensors):
        (folder / f"input_{number}.pb").write_bytes(tensor.SerializeToString())
    (folder / "output_0.pb").touch()


def test_numpys_default_types_are_converted(tmp_path):
    [feed] = load_npz(tmp_path, x=X.astype(">f8"), ids=[7, 8])
    np.testing.assert_array_equal(feed["x"], X, strict=True)
    np.testing.assert_array_equal(feed["ids"], IDS, strict=True)


def test_scalars_strings_and_absent_optionals(tmp_path):
    model = model_with("string[2] x, bool flag, optional(float[1]) maybe")
    [feed] = load_npz(tmp_path, model, x=["é", "b"], flag=1)
    np.testing.assert_array_equal(feed.pop("x"), np.array(["é", "b"], object), strict=True)
    np.testing.assert_array_equal(feed.pop("flag"), np.array(True), strict=True)
    assert feed == {"maybe": None}


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": X, "ids": IDS}, "no input is named 'X'; the model's inputs are 'x', 'ids'"),
        ({"x": X}, "'ids' is missing"),
        ({"x": X.T, "ids": IDS}, r"shape \[3, 2\], but the model takes \[N, 3\]"),
        ({"x": X[0], "ids": IDS}, r"shape \[3\]"),
        ({"x": X, "ids": [0.5]}, "do not fit its type, int32"),
        ({"x": X, "ids": [2**40]}, "do not fit its type, int32"),
        ({"x": [[1e300] * 3], "ids": IDS}, "do not fit its type, float32"),
        ({"x": X, "ids": ["a"]}, "do not fit"),
        ({"x": X, "ids": np.array([{}], object)}, "pickled"),
    ],
)
def test_a_wrong_npz_is_named(tmp_path, arrays, cause):
    with pytest.raises(UsageError, match=f"in.npz: .*{cause}"):
        load_npz(tmp_path, **arrays)


def test_an_npz_damaged_at_any_byte_is_read_or_refused(tmp_path):
    load_npz(tmp_path, small_model(), x=X)
    path = tmp_path / "in.npz"
    data = path.read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at])
        with pytest.raises(UsageError, match=r"empty|cut short|not an \.npz"):
            files.load_inputs(path, small_model())
        path.write_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
        try:
            [feed] = files.load_inputs(path, small_model())
        except UsageError:
            continue
        np.testing.assert_array_equal(feed["x"], X)


@pytest.mark.parametrize(("rows", "cause"), [(10**12, "limit of 1 GiB"), (10**7, "cut short")])
def test_a_header_that_claims_too_much_allocates_nothing(tmp_path, rows, cause):
    header = io.BytesIO()
    claim = {"descr": "<f4", "fortran_order": False, "shape": (rows, 3)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=cause):
            files.load_inputs(tmp_path / "in.npz", small_model())
        assert tracemalloc.get_traced_memory()[1] < 10 * limits.MIB
    finally:
        tracemalloc.stop()


def test_the_arrays_together_have_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOTAL_INPUT_BYTES", X.nbytes)
    with pytest.raises(UsageError, match="for all inputs"):
        load_npz(tmp_path, x=X, ids=IDS)


def test_an_npy_feeds_a_model_with_one_input(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.testing.assert_equal(files.load_inputs(tmp_path / "x.npy", small_model()), [{"x": X}])
    with pytest.raises(UsageError, match="2 inputs"):
        files.load_inputs(tmp_path / "x.npy", MODEL)


@pytest.mark.parametrize(
    "tensors", [[(X, ""), (IDS, "")], [(X, "a"), (IDS, "b")], [(IDS, "ids"), (X, "x")]]
)
def test_a_data_set_goes_by_names_or_else_by_order(tmp_path, tensors):
    write_set(tmp_path, *(numpy_helper.from_array(*tensor) for tensor in tensors))
    np.testing.assert_equal(files.load_inputs(tmp_path, MODEL), [{"x": X, "ids": IDS}])


def test_a_folder_of_data_sets_is_read_in_order(tmp_path):
    for number in (10, 2, 0):
        write_set(tmp_path / f"test_data_set_{number}", numpy_helper.from_array(X * number))
    assert [feed["x"][0, 0] for feed in files.load_inputs(tmp_path, small_model())] == [0, 2, 10]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("seq(float[N,3])", [X, X[:1]] * 6),
        ("seq(float[N,3])", []),
        ("seq(map(int64, float))", [{1: 0.5}, {}]),
        ("map(string, int64)", {"é": 1, "": 2}),
        ("optional(float[2,3])", None),
        ("optional(seq(string[]))", [np.array("a", object)]),
        ("string[2]", np.array(["", "ü"], object)),
        ("bfloat16[2,3]", X.astype(ml_dtypes.bfloat16)),
        ("float8e5m2[2,3]", X.astype(ml_dtypes.float8_e5m2)),
        ("int4[2,3]", (-X).astype(ml_dtypes.int4)),
    ],
)
def test_saved_inputs_of_any_type_are_read_back(tmp_path, kind, value):
    feed = {"x": value, "x[12]": IDS}
    model = model_with(f'{kind.replace("[]", "")} x, int32[2] "x[12]"')
    (tmp_path / "in.npz").write_bytes(npz_bytes(feed))
    assert repr(files.load_inputs(tmp_path / "in.npz", model)) == repr([feed])


def test_a_preprocessed_input_is_read_in_the_results_form(tmp_path):
    def declaring(shape, body):
        text = f"g (float[{shape}] x) => (float[2,3] y) {{ {body} }}"
        return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}')

    models = declaring("2,3", "y = Abs(x)"), declaring("3,2", "t = Transpose(x) y = Abs(t)")
    adapt = Adapters(preprocess={"x": "(a) => (b) { b = Transpose(a) }"})
    np.savez(tmp_path / "in.npz", x=X.T)
    assert compare(*models, adapt=adapt, inputs=tmp_path / "in.npz") == "equal"


def test_a_data_set_may_hold_a_sequence(tmp_path):
    write_set(tmp_path, numpy_helper.from_list([X, X + 1]))
    feeds = files.load_inputs(tmp_path, model_with("seq(float[2,3]) x"))
    np.testing.assert_equal(feeds, [{"x": [X, X + 1]}])


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ([], "holds no input_N.pb"),
        ([numpy_helper.from_array(X)] * 2, "input_1.pb: the model has only 1 input"),
        ([onnx.TensorProto(data_type=1, dims=[10**12, 3])], "input_0.pb: it is cut short"),
    ],
)
def test_a_wrong_data_set_is_named(tmp_path, tensors, cause):
    write_set(tmp_path, *tensors)
    with pytest.raises(UsageError, match=cause):
        files.load_inputs(tmp_path, small_model())
