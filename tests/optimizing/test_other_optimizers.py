import pytest

from onnx_conformance import files
from onnx_conformance.files import limits
from tests.files.samples import save_external, weights, weighty_model
from tests.optimizing import faulty
from tests.optimizing.samples import FUSE, FUSED, ORIGINAL, described_layer, description, layer


def option(function):
    return f"--optimizer={faulty.__file__}:{function}"


@pytest.mark.parametrize(
    ("function", "verdict", "options"),
    [
        ("drop_relu", "values", []),
        ("segfault", "crash", ["--no-verify"]),
        ("hang", "timeout", ["--optimizer-timeout=0.2"]),
    ],
)
def test_a_bad_optimizer_leaves_the_original(command, function, verdict, options):
    run = command(layer(), option(function), *options)
    assert (run.code, run.model) == (1, layer())
    assert f"left out {faulty.__file__}:{function}: {verdict}" in run.err


def test_the_smallest_sound_result_wins(command):
    run = command(layer(), "--optimizer=copy:copy", option("drop_relu"), option("drop_identity"))
    assert (run.code, run.operators) == (1, ORIGINAL[:-1])
    assert "copy:copy leaves 5 operators" in run.out
    assert f"the result of {faulty.__file__}:drop_identity, verified" in run.out


def test_the_reference_competes_too(command, use_transforms):
    use_transforms(FUSE)
    run = command(layer(), "--optimizer=copy:copy", "--optimizer=reference")
    assert (run.code, run.operators) == (0, FUSED)


def test_an_optimizer_follows_the_passes_and_gets_its_metadata_back(command):
    run = command(described_layer(), f"--passes={FUSE}", option("drop_metadata"))
    assert (run.code, run.operators) == (0, ["Gemm", "Relu", "Twice"])
    assert description(run.model) == description(described_layer())


def test_weights_too_big_for_an_optimizer_are_withheld(command, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_PROTOBUF_BYTES", 20_000)
    run = command(save_external(weighty_model(), tmp_path / "m.onnx"), option("insist_on_small"))
    assert run.code == 0
    assert [value.name for value in run.model.graph.input] == ["x"]
    stored = {t.name: files.tensor_array(t).tolist() for t in run.model.graph.initializer}
    assert stored == weights(weighty_model())
