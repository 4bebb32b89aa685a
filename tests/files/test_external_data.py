import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_conformance import UsageError, files
from onnx_conformance.files import limits
from tests.files.samples import save_external, weights, weighty_model
from tests.systems import needs_links, not_on_windows


@pytest.fixture(params=["in_memory", "on_disk"])
def either_size(request, monkeypatch):
    if request.param == "on_disk":
        monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)


@pytest.fixture
def path(tmp_path):
    return save_external(weighty_model(), tmp_path / "in" / "model.onnx")


def edit_reference(path, **entries):
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())


def test_an_ordinary_model_is_loaded_whole(path):
    stored = files.read_model(path)
    assert stored.model == weighty_model()
    assert stored.data_files == {path.with_name("weights.bin")}
    assert stored.size == sum(file.stat().st_size for file in path.parent.iterdir())


def test_a_big_model_keeps_its_large_tensors_on_disk(path, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    model = files.load_model(path)
    weight, bias = model.graph.initializer
    assert (files.is_external(weight), files.is_external(bias)) == (True, False)
    assert files.tensor_array(weight).tolist() == weights(weighty_model())["w"]
    assert files.stored_size(model) > 160 * 256 * 4 > model.ByteSize()
    onnx.checker.check_model(files.for_checker(model), full_check=True)
    plain, folder = files.for_runtime(model)
    onnx.load_external_data_for_model(plain, str(folder))
    assert weights(plain) == weights(weighty_model())


def test_weights_in_two_places_reach_the_runtime(path, monkeypatch):
    """On Windows, the temporary folder and the working directory may be on different drives."""
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent) as elsewhere:
        model = files.load_model(path)
        other = files.load_model(save_external(weighty_model(1), Path(elsewhere, "m.onnx")))
        other.graph.initializer[0].name = "other"
        model.graph.initializer.append(other.graph.initializer[0])
        plain, folder = files.for_runtime(model)
        onnx.load_external_data_for_model(plain, str(folder))
    assert weights(plain) == weights(weighty_model()) | {"other": weights(weighty_model(1))["w"]}


@pytest.mark.parametrize("name", ["FLOAT16", "INT64", "BOOL", "BFLOAT16", "INT4"])
def test_any_type_is_read_from_disk(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 0)
    dtype = helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name))
    values = (np.arange(3 * 999).reshape(3, 999) % 7).astype(dtype)
    model = weighty_model()
    model.graph.initializer.append(numpy_helper.from_array(values, "typed"))
    tensor = files.load_model(save_external(model, tmp_path / "m.onnx")).graph.initializer[-1]
    assert files.is_external(tensor)
    np.testing.assert_array_equal(files.tensor_array(tensor), values, strict=True)


def test_tensors_in_attributes_subgraphs_and_functions_are_loaded(tmp_path):
    def constant(value):
        tensor = numpy_helper.from_array(np.full(300, value, np.float32))
        return helper.make_node("Constant", [], ["c"], value=tensor)

    def branching(value):
        branch = helper.make_graph([constant(value)], "branch", [], [])
        return helper.make_node("If", ["x"], [], then_branch=branch)

    model = weighty_model()
    model.graph.node.extend([constant(1), branching(2)])
    model.functions.add(name="f", node=[constant(3), branching(4)])
    files.save_model(model, tmp_path / "m.onnx", external_data=True)
    assert (tmp_path / "m.onnx").stat().st_size < 1200
    assert files.load_model(tmp_path / "m.onnx") == model


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "gone.bin"}, "is missing"),
        ({"location": "x" * 300}, "is missing"),
        ({"location": "."}, "is missing"),
        ({"location": ""}, "no usable location"),
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "{folder}/outside.bin"}, "outside the model's folder"),
        ({"offset": "-1"}, "negative"),
        ({"offset": "one"}, "not a number"),
        ({"length": str(2**60)}, "cut short"),
        ({"length": "8"}, "its shape needs"),
    ],
)
def test_a_bad_reference_is_named(path, tmp_path, entries, cause):
    shutil.copy(path.with_name("weights.bin"), tmp_path / "outside.bin")
    edit_reference(path, **{key: text.format(folder=tmp_path) for key, text in entries.items()})
    with pytest.raises(UsageError, match=f"model.onnx: the external data .* 'w' .*{cause}"):
        files.load_model(path)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(bytes(100), "cut short"), (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS")],
    ids=["cut", "pointer"],
)
def test_a_bad_data_file_is_named(path, data, cause):
    path.with_name("weights.bin").write_bytes(data)
    with pytest.raises(UsageError, match=f"weights.bin.*{cause}"):
        files.load_model(path)


@pytest.mark.parametrize("location", ["link.bin", "up/outside.bin"])
@needs_links
def test_a_link_does_not_lead_out_of_the_folder(path, tmp_path, location):
    shutil.copy(path.with_name("weights.bin"), tmp_path / "outside.bin")
    path.with_name("link.bin").symlink_to(tmp_path / "outside.bin")
    path.with_name("up").symlink_to(tmp_path)
    edit_reference(path, location=location)
    with pytest.raises(UsageError, match="outside the model's folder"):
        files.load_model(path)


def test_a_folder_stated_in_the_file_is_not_believed(path, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/model.onnx").write_bytes(files.load_model(path).SerializeToString())
    with pytest.raises(UsageError, match="is missing"):
        files.load_model(tmp_path / "other/model.onnx")


@needs_links
def test_a_download_cache_of_links_is_read(path, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for number, file in enumerate(list(path.parent.iterdir())):
        (tmp_path / "snapshot" / file.name).symlink_to(file.rename(file.with_name(str(number))))
    assert files.load_model(tmp_path / "snapshot/model.onnx") == weighty_model()


def test_data_that_was_never_loaded_is_refused(path):
    with pytest.raises(UsageError, match="'w' is not loaded"):
        files.WeightStash().adopt(onnx.load(path, load_external_data=False))


def test_a_model_too_big_for_protobuf_is_spilled(tmp_path, monkeypatch):
    model = weighty_model()
    assert files.WeightStash().adopt(model) is model
    monkeypatch.setattr(limits, "MAX_PROTOBUF_BYTES", 20_000)
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    with files.WeightStash() as stash:
        spilled = stash.adopt(model).graph.initializer
        [file] = {files.external.extent_of(it).file for it in spilled if files.is_external(it)}
    assert not file.exists()
    assert len(files.save_model(model, tmp_path / "m.onnx")) == 2
    assert model == weighty_model()


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("name", ["out.onnx", "a..b é.onnx", "#1.onnx", "out.onnxtxt"])
@pytest.mark.filterwarnings("ignore:The onnxtxt format is experimental")
def test_a_saved_model_stands_alone(path, tmp_path, name):
    files.save_model(files.load_model(path), tmp_path / "out" / name, external_data=True)
    shutil.rmtree(path.parent)
    assert weights(onnx.load(tmp_path / "out" / name)) == weights(weighty_model())


@pytest.mark.usefixtures("either_size")
@not_on_windows("names of bytes")
def test_a_path_need_not_be_utf8(path, tmp_path):
    odd = "\udcff"
    files.save_model(files.load_model(path), tmp_path / odd / odd, external_data=True)
    weight = files.load_model(tmp_path / odd / odd).graph.initializer[0]
    assert files.tensor_array(weight).tolist() == weights(weighty_model())["w"]


def test_another_models_data_is_never_overwritten(tmp_path):
    path = save_external(weighty_model(), tmp_path / "m.onnx", location="m.onnx.data")
    shutil.copy(path, tmp_path / "backup.onnx")
    for _ in range(2):
        written = files.save_model(weighty_model(seed=1), path, external_data=True)
        assert [file.name for file in written] == ["m.onnx", "m.onnx.1.data"]
    assert weights(onnx.load(path)) == weights(weighty_model(seed=1))
    assert weights(onnx.load(tmp_path / "backup.onnx")) == weights(weighty_model())


@pytest.mark.parametrize("renames_that_succeed", [0, 1])
@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_broken_off_overwrite_leaves_the_old_model(
    tmp_path, monkeypatch, renames_that_succeed, error
):
    path = save_external(weighty_model(), tmp_path / "m.onnx", location="m.onnx.data")
    allowed = [Path.replace] * renames_that_succeed

    def replace(source, target):
        if not allowed:
            raise error
        return allowed.pop()(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises((KeyboardInterrupt, UsageError)):
        files.save_model(weighty_model(seed=1), path, external_data=True)
    assert weights(onnx.load(path)) == weights(weighty_model())
    assert {file.name for file in tmp_path.iterdir()} == {"m.onnx", "m.onnx.data"}


def test_the_data_of_a_private_model_is_private(tmp_path):
    (path := tmp_path / "m.onnx").touch(0o600)
    model, data = files.save_model(weighty_model(), path, external_data=True)
    assert data.stat().st_mode == model.stat().st_mode
