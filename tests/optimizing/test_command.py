import shutil
import sys

import numpy as np
import onnx
import pytest

from onnx_conformance import UsageError, compare, files, optimize
from onnx_conformance.files import limits
from onnx_conformance.optimizing import StepLeftOut
from onnx_conformance.protos.walk import operators
from tests.files.samples import save_external, weighty_model
from tests.optimizing.samples import FUSE, FUSED, described_layer, description, layer

PASSES = f"--passes={FUSE}"


def input_dims(model):
    return [dim.dim_value or None for dim in model.graph.input[0].type.tensor_type.shape.dim]


def test_it_rewrites_verifies_and_reports(command):
    run = command(layer(), PASSES)
    assert (run.code, run.operators, run.err) == (0, FUSED, "")
    rows = [line.split() for line in run.out.splitlines()]
    assert ["Gemm", "0", "1", "+1"] in rows
    assert ["operators", "5", "4", "-1"] in rows
    sizes = (str(model.ByteSize()) for model in (layer(), run.model))
    assert ["size", next(sizes), "B", next(sizes), "B"] in rows
    assert "verified equal" in run.out


def test_progress_shows_on_a_terminal_and_is_cleared(command, monkeypatch):
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    err = command(layer(), PASSES).err
    assert "verifying" in err
    assert err.endswith("\x1b[2K")


@pytest.mark.parametrize("name", ["m.onnxtxt", "m.txtpb"])
def test_a_text_model_with_comments_is_not_overwritten(command, tmp_path, name):
    (model := layer()).doc_string = "# no comment"
    [path] = files.save_model(model, tmp_path / name)
    plain = path.read_bytes()
    path.write_bytes(b"# my note\n" + plain)
    run = command(path, PASSES, output=path)
    assert (run.code, path.read_bytes()) == (2, b"# my note\n" + plain)
    assert "comments would be lost, such as '# my note'" in run.err
    assert command(path, PASSES).operators == FUSED
    path.write_bytes(plain)
    assert command(path, PASSES, output=path).operators == FUSED


def test_a_lossy_check_is_not_called_equal(command):
    assert "verified within the rounding of its formats" in command(layer(), PASSES, "--lossy").out


def test_names_cannot_send_codes_to_the_terminal(command):
    model = layer()
    model.graph.node[-1].op_type = "\x1b[2J"
    run = command(model, PASSES, "--no-verify")
    assert r"\x1b[2J" in run.out
    assert "\x1b" not in run.out


def test_metadata_and_functions_survive(command):
    run = command(described_layer(), PASSES)
    assert (run.code, run.operators[0]) == (0, "Gemm")
    assert description(run.model) == description(described_layer())


def test_what_cannot_be_verified_is_not_written(command):
    model = layer(last="own.Unknown")
    run = command(model, PASSES)
    assert (run.code, run.model) == (3, model)
    assert "undecided" in run.err
    assert "the original model, unchanged" in run.out
    assert "--no-verify" in run.out
    run = command(model, PASSES, "--no-verify")
    assert (run.code, run.operators[0]) == (0, "Gemm")


def test_an_input_shape_is_for_the_check_alone(command):
    run = command(layer(rows="N"), "--input-shape=x=5,2")
    assert (run.code, input_dims(run.model)) == (0, [None, 2])


def test_fix_input_shapes_writes_it(command):
    run = command(layer(rows="N"), "--input-shape=x=5,2", "--passes=fix_input_shapes")
    assert (run.code, input_dims(run.model)) == (0, [5, 2])


@pytest.mark.parametrize("options", [["--passes=make_dims_dynamic"], [PASSES], []])
def test_dynamic_frees_an_axis(command, options):
    run = command(layer(), "--dynamic=x=0", *options)
    assert (run.code, input_dims(run.model)) == (0, [None, 2])


def test_an_axis_that_the_weights_fix_stays(command):
    run = command(layer(), "--dynamic=x=1", PASSES)
    assert (run.code, input_dims(run.model), run.operators) == (1, [2, 2], FUSED)
    assert "left out make_dims_dynamic: invalid: the model does not run at other sizes" in run.err


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--passes=fuse_gemm_gem", "did you mean fuse_gemm_gemm"),
        ("--passes=,", "names no transform"),
        ("--passes=fix_input_shapes", "--input-shape"),
        ("--passes=make_dims_dynamic", "--dynamic"),
        ("--preset=fast", "no preset 'fast'"),
        ("--optimizer=onnxslum", "unknown optimizer"),
        ("--optimizer-timeout=0", "more than 0"),
        ("--dynamic=z=0", "'z'"),
        ("--inputs=gone.npz", "gone.npz"),
    ],
)
def test_bad_usage_writes_nothing(command, tmp_path, option, cause):
    run = command(layer(rows="N"), option)
    assert run.code == 2
    assert cause in run.err
    assert not (tmp_path / "new").exists()


def test_supplied_inputs_reach_the_check(command, use_transforms, tmp_path):
    use_transforms("wrong_relu")
    for x, code in [([0, 9], 3), ([0, -9], 1)]:  # Only a negative sum sets Abs apart from Relu.
        np.savez(tmp_path / "in.npz", x=[x, x])
        assert command(layer(), f"--inputs={tmp_path / 'in.npz'}").code == code


@pytest.mark.parametrize("in_memory_bytes", [limits.IN_MEMORY_BYTES, 10_000])
def test_a_model_with_external_data_can_be_overwritten(
    command, tmp_path, monkeypatch, in_memory_bytes
):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", in_memory_bytes)
    path = save_external(weighty_model(), tmp_path / "m.onnx")
    backup = shutil.copy(path, tmp_path / "backup.onnx")
    run = command(path, PASSES, output=path)
    assert run.code == 0
    assert "weights.bin is no longer read" in run.out
    assert files.read_model(path).data_files == {tmp_path / "m.onnx.data"}
    assert compare(backup, path) == "equal"


def test_an_input_that_no_step_improves_is_not_touched(command, use_transforms, tmp_path):
    use_transforms("raising")
    path = tmp_path / "m.onnxtxt"
    text = "# a comment\n" + onnx.printer.to_text(layer())
    path.write_text(text)
    assert command(path, output=path).code == 1
    assert path.read_text() == text


def test_the_inputs_data_cannot_be_the_output(command, tmp_path):
    path = save_external(weighty_model(), tmp_path / "m.onnx")
    run = command(path, output=tmp_path / "weights.bin")
    assert run.code == 2
    assert files.load_model(path) == weighty_model()


@pytest.mark.parametrize("passes", [[FUSE], FUSE, None])
def test_the_function_leaves_its_argument_alone(passes):
    model = layer()
    assert operators(optimize(model, passes))[0] == "Gemm"
    assert model == layer()


def test_the_function_returns_a_copy_where_it_cannot_verify():
    model = layer(last="own.Unknown")
    with pytest.warns(StepLeftOut, match="undecided.*verify=False"):
        result = optimize(model, [FUSE])
    assert result == model
    assert result is not model
    assert operators(optimize(model, [FUSE], verify=False))[0] == "Gemm"


def test_the_function_returns_a_model_that_holds_its_tensors(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    path = save_external(weighty_model(), tmp_path / "m.onnx")
    assert optimize(path, []) == weighty_model()
    with pytest.raises(UsageError, match="not loaded"):
        optimize(onnx.load(path, load_external_data=False))


@pytest.mark.parametrize(
    ("listed", "options", "left", "says"),
    [
        ("a", [], "xa", ""),
        ("a", ["--no-strict-initializers"], "x", "unlisted 1 of the 1 initializers"),
        ("abc", [], "xc", "unlisted 2 of the 3 initializers"),
        ("abc", ["--strict-initializers"], "xabc", ""),
    ],
)
def test_inputs_with_a_default(command, use_transforms, listed, options, left, says):
    use_transforms("fold_constants")
    inputs = "".join(f", float {name}" for name in listed)
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 17]>
        g (float[2] x{inputs}) => (float[2] y) <float a = {{2}}, float b = {{3}}, float c = {{5}}>
        {{ s = Mul(a, b)  p = Mul(x, s)  y = Add(p, c) }}""")
    run = command(model, *options)
    assert (run.code, "".join(it.name for it in run.model.graph.input)) == (0, left)
    assert says in run.out if says else "unlisted" not in run.out


def test_a_loosened_setting_is_named_beside_the_verdict(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text("[tool.onnx-conformance]\nrtol = 0.05")
    assert "verified equal; with rtol = 0.05 from pyproject.toml" in command(layer(), PASSES).out
