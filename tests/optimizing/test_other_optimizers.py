import os
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest

from onnx_conformance import files, optimize
from onnx_conformance.files import limits
from onnx_conformance.optimizing import StepLeftOut
from onnx_conformance.protos.walk import operators
from tests.files.samples import save_external, weights, weighty_model
from tests.optimizing import faulty
from tests.optimizing.samples import FUSE, FUSED, ORIGINAL, described_layer, description, layer
from tests.systems import needs_sigterm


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
    assert f"faulty.py:{function}: {verdict}" in run.err


def test_the_smallest_sound_result_wins(command):
    run = command(layer(), "--optimizer=copy:copy", option("drop_relu"), option("drop_identity"))
    assert (run.code, run.operators) == (1, ORIGINAL[:-1])
    assert "copy:copy leaves 5 operators" in run.out
    assert "faulty.py:drop_identity, verified" in run.out


def test_the_reference_competes_too(command, use_transforms):
    use_transforms(FUSE)
    run = command(layer(), "--optimizer=copy:copy", "--optimizer=reference")
    assert (run.code, run.operators) == (0, FUSED)


def test_an_optimizer_follows_the_passes_and_gets_its_metadata_back(command):
    run = command(described_layer(), f"--passes={FUSE}", option("drop_metadata"))
    assert (run.code, run.operators) == (0, ["Gemm", "Relu", "Twice"])
    assert description(run.model) == description(described_layer())


def test_a_result_without_the_training_graphs_is_left_out():
    model = layer()
    model.training_info.add().algorithm.name = "step"
    with pytest.warns(StepLeftOut, match="training_info"):
        assert optimize(model, optimizers=[faulty.drop_metadata]) == model


def test_an_optimizers_own_policy_is_named_beside_the_verdict(command):
    out = command(layer(), "--optimizer=onnxruntime-float16").out
    assert "its formats under its own policy runtime-only" in out and "SNR dB" in out


def test_weights_too_big_for_an_optimizer_are_withheld(command, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_PROTOBUF_BYTES", 20_000)
    run = command(save_external(weighty_model(), tmp_path / "m.onnx"), option("insist_on_small"))
    assert run.code == 0
    assert [value.name for value in run.model.graph.input] == ["x"]
    stored = {t.name: files.tensor_array(t).tolist() for t in run.model.graph.initializer}
    assert stored == weights(weighty_model())


def tiled(count):
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        g (float[1] x) => (float[{count}] y) <float[1] k = {{0.9}}, int64[1] n = {{{count}}}>
        {{ t = Tile(k, n)  y = Add(x, t) }}""")


def test_a_result_that_grows_loses_to_the_original(command):
    run = command(tiled(20_000), option("fold_tile"))
    assert (run.code, run.model) == (0, tiled(20_000))
    assert "it grows the model from 1" in run.out


def test_growth_counts_only_where_it_is_large_and_was_not_asked_for():
    rivals = [faulty.fold_tile, "reference"]
    assert operators(optimize(tiled(20_000), optimizers=rivals)) == ["Tile", "Add"]
    assert operators(optimize(tiled(16_000), optimizers=rivals)) == ["Add"]
    assert operators(optimize(tiled(20_000), optimizers=rivals, allow_growth=True)) == ["Add"]


@needs_sigterm
def test_termination_leaves_no_weights_behind(tmp_path):
    model = layer()
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(limits.MIB + 1), "heavy"))
    onnx.save(model, path := tmp_path / "m.onnx")
    (folder := tmp_path / "temporary").mkdir()
    words = ["-m", "onnx_conformance", "optimize", path, path, option("terminate_the_caller")]
    run = subprocess.run([sys.executable, *words], env={**os.environ, "TMPDIR": str(folder)})
    assert (list(folder.iterdir()), run.returncode) == ([], 128 + signal.SIGTERM)
