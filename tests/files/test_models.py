import gzip
import io
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from google.protobuf import json_format, text_format
from onnx import helper, numpy_helper

from onnx_conformance import UsageError, files, goldens
from onnx_conformance.files import limits
from onnx_conformance.files.losses import losses
from onnx_conformance.generators import test_cases
from tests.files.samples import TEXT, small_model, weights, weighty_model
from tests.systems import needs_links, not_on_windows

ENCODINGS = {
    ".onnxtxt": onnx.printer.to_text,
    ".txtpb": text_format.MessageToString,
    ".json": json_format.MessageToJson,
}


def refusal(tmp_path, data, suffix=None):
    path = tmp_path / f"model{suffix or ('.onnx' if isinstance(data, bytes) else '.onnxtxt')}"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    with pytest.raises(UsageError) as caught:
        files.load_model(path)
    name, _, cause = str(caught.value).partition(": ")
    assert name == str(path)
    assert "\n" not in cause
    return cause


def zipped(member):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member, pickle.dumps({}))
    return buffer.getvalue()


def nested_ifs(depth):
    """Built in place: protobuf would refuse to copy it."""
    model = small_model()
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type="GRAPH").g
        graph.name = "branch"
    graph.output.append(helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, [1]))
    return model


@pytest.mark.parametrize("suffix", ENCODINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_text_is_read_however_it_was_saved(tmp_path, suffix, encoding):
    text = "\n" + ENCODINGS[suffix](small_model())
    path = tmp_path / f"M{suffix.upper()}"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert files.load_model(path) == small_model()


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_text_under_another_name_is_told_which_it_needs(tmp_path, suffix):
    assert suffix in refusal(tmp_path, ENCODINGS[suffix](small_model()), ".txt")


@pytest.mark.parametrize("suffix", [".onnxtxt", ".txtpb"])
def test_comments_may_hold_anything(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    path.write_text("# it's \"" + "(" * 999 + "\n" + ENCODINGS[suffix](small_model()), "utf-8")
    assert files.load_model(path) == small_model()


@pytest.mark.parametrize(
    "name",
    [
        "m.ONNX",
        "m.onnxtxt",
        "m.pb",
        "m.bin",
        "m",
        "模型 [1].onnx",
        *(pytest.param(it, marks=not_on_windows("such name")) for it in ("*?", "-a\nb", "\udcff")),
    ],
)
def test_binary_is_read_under_any_name(tmp_path, name):
    (tmp_path / name).write_bytes(small_model().SerializeToString())
    assert files.load_model(tmp_path / name) == small_model()


def test_a_pinned_test_case_is_read_with_its_seeded_weights():
    name = "test_case_01_distinct"
    assert weights(files.load_model(test_cases.pin_path(name))) == weights(test_cases.load(name))


def test_a_golden_that_lacks_a_weight_says_so(tmp_path):
    assert "only a fingerprint of the tensor 'w'" in refusal(
        tmp_path, goldens.render(weighty_model())
    )


def test_a_model_from_before_opsets_is_read(tmp_path):
    model = small_model()
    model.ir_version = 2
    model.ClearField("opset_import")
    onnx.save(model, tmp_path / "m.onnx")
    assert files.load_model(tmp_path / "m.onnx") == model


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        ("\ufeff \r\n", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        ("\n\n<!DOCTYPE html>\n<html></html>", "web page"),
        ('\ufeff<HTML lang="en">', "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"Entry not found", "not an ONNX model"),
        (zipped("archive/data.pkl"), "PyTorch checkpoint"),
        (pickle.dumps({"weight": 1}, protocol=2), "PyTorch checkpoint"),
        (gzip.compress(b"model", mtime=0), "unpack"),
        (b"\x10\0\0\0\0\0\0\0" + b'{"w":{}}', "safetensors"),
        (bytes(4096), "not an ONNX model"),
        (b"\xff" * 4096, "not an ONNX model"),
        ("Entry not found", "not a model"),
        ('{"error": "denied"}', "not a model"),
        ("[1, 2]", "not a model"),
        (TEXT[:-20], "cut short"),
        ('"' + '\\"' * 200_000, "not a model"),
        (TEXT + " " * 2000 + "\0 more", "corrupt"),
        (TEXT.replace("1.5", "1e9999"), "not a model"),
        (TEXT.replace(": 8", ": " + "9" * 30), "not a model"),
        (f"<<<<<<< ours\n{TEXT}=======\n{TEXT}>>>>>>> theirs\n", "merge conflict"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_no_model_is_named(tmp_path, data, cause):
    assert cause in refusal(tmp_path, data)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for name, cause in [("gone", "no such file"), (".", "a folder")]:
        with pytest.raises(UsageError, match=cause):
            files.load_model(tmp_path / name)


@needs_links
def test_a_dead_link_is_named(tmp_path):
    (tmp_path / "link").symlink_to("gone")
    with pytest.raises(UsageError, match="target is missing"):
        files.load_model(tmp_path / "link")


def test_a_binary_cut_at_any_byte_is_refused(tmp_path):
    data = small_model().SerializeToString()
    for length in range(1, len(data)):
        assert "cut short" in refusal(tmp_path, data[:length])


def test_an_optimizers_result_may_lack_its_opset(tmp_path):
    model = small_model()
    model.ClearField("opset_import")
    onnx.save(model, tmp_path / "m.onnx")
    assert files.load_model(tmp_path / "m.onnx", require_opset=False) == model


def test_a_file_over_2_gb_is_refused_unread(tmp_path):
    with (tmp_path / "m.onnx").open("wb") as file:
        file.truncate(limits.MAX_PROTOBUF_BYTES + 1)
    with pytest.raises(UsageError, match="needs external data"):
        files.load_model(tmp_path / "m.onnx")


@pytest.mark.parametrize("suffix", [".onnx", *ENCODINGS])
def test_the_nesting_limit_is_the_same_in_each_encoding(tmp_path, suffix):
    encode, path = ENCODINGS.get(suffix, onnx.ModelProto.SerializeToString), tmp_path / f"m{suffix}"
    deepest = encode(nested_ifs(limits.MAX_SUBGRAPH_DEPTH))
    path.write_bytes(deepest if isinstance(deepest, bytes) else deepest.encode())
    assert files.load_model(path).graph.node[1].op_type == "If"
    deeper = encode(nested_ifs(limits.MAX_SUBGRAPH_DEPTH + 1))
    assert "nested deeper" in refusal(tmp_path, deeper, suffix)


def test_nesting_that_protobuf_refuses_is_not_called_corrupt(tmp_path):
    assert "nested deeper" in refusal(tmp_path, nested_ifs(60).SerializeToString())
    text = "g () => () {" + "y = If <then_branch = g () => () {" * 60 + "}> (c)" * 60 + "}"
    assert "nested deeper" in refusal(tmp_path, text)


@pytest.mark.parametrize(
    ("suffix", "start", "level"),
    [
        (".onnxtxt", "g () => () {", "y = If <then_branch = g () => () {"),
        (".onnxtxt", "g (", "seq("),
        (".txtpb", "graph {", "node { attribute < g {"),
        (".json", '{"graph":', "["),
    ],
)
def test_endless_nesting_is_refused_before_a_parser_sees_it(tmp_path, suffix, start, level):
    assert "nested deeper" in refusal(tmp_path, start + level * 100_000, suffix)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("m.onnx", "protobuf"),
        ("m.unknown", "protobuf"),
        ("m.ONNXTXT", "onnxtxt"),
        ("m.pbtxt", "textproto"),
        ("m.json", "json"),
    ],
)
@pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")
def test_the_extension_decides_what_is_written(tmp_path, name, form):
    model = small_model()
    edges = np.float32([np.nan, -np.inf, 1e-30, 1 / 3])
    model.graph.initializer.append(numpy_helper.from_array(edges, "edges"))
    assert files.save_model(model, tmp_path / name) == [tmp_path / name]
    np.testing.assert_equal(weights(onnx.load(tmp_path / name, format=form)), weights(model))


@pytest.mark.parametrize("extra", ["complex", "sparse"])
def test_onnx_text_is_not_written_where_it_would_lose_a_tensor(tmp_path, extra):
    model = weighty_model()
    if extra == "complex":
        model.graph.initializer.append(numpy_helper.from_array(np.complex64([1j]), "c"))
    else:
        values, indices = (numpy_helper.from_array(np.array([1]), name) for name in "vi")
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    with pytest.raises(UsageError, match="cannot hold"):
        files.save_model(model, tmp_path / "m.onnxtxt")
    assert not list(tmp_path.iterdir())


def with_a_default_attribute(model):
    text = '<domain: "own", opset_import: ["": 17]> F <k: float = 0.5> (a) => (b) { b = Abs(a) }'
    model.functions.append(onnx.parser.parse_function(text))


@pytest.mark.parametrize(
    ("edit", "lost"),
    [
        (with_a_default_attribute, r"default attribute of function 'F' \('k'\)"),
        (lambda it: setattr(it.graph.node[0], "doc_string", "why"), "doc string"),
        (lambda it: it.graph.metadata_props.add(key="licence", value="MIT"), "metadata of graph"),
        (lambda it: setattr(it.graph.input[0].type, "denotation", "IMAGE"), "denotation"),
        (lambda it: it.graph.quantization_annotation.add(tensor_name="x"), "annotation"),
    ],
)
def test_a_file_is_not_replaced_by_one_that_holds_less(tmp_path, edit, lost):
    model = small_model()
    [path] = files.save_model(model, tmp_path / "m.onnxtxt")
    edit(model)
    with pytest.raises(UsageError, match=f"it would lose the .*{lost}"):
        files.save_model(model, path)
    assert files.load_model(path) == small_model()
    for other in (".onnx", ".txtpb", ".json"):
        assert files.load_model(*files.save_model(model, path.with_suffix(other))) == model


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_no_text_holds_the_fields_of_a_later_release(tmp_path, suffix):
    model = small_model()
    model.graph.node[0].MergeFromString(b"\xf8\x07\x01")
    with pytest.raises(UsageError, match="later release"):
        files.save_model(model, tmp_path / f"m{suffix}")
    assert files.load_model(*files.save_model(model, tmp_path / "m.onnx")) == model


def test_a_binary_that_could_not_be_read_is_not_written(tmp_path):
    with pytest.raises(UsageError, match="nested deeper"):
        files.save_model(nested_ifs(60), tmp_path / "m.onnx")


def test_the_sign_of_a_zero_and_a_size_of_zero_count():
    def holding(zero, size):
        return onnx.parser.parse_model(f"g (float[{size}] x) => () {{ y = Elu<alpha={zero}>(x) }}")

    assert len(losses(holding("-0.0", 0), holding("0.0", "?"))) == 2
