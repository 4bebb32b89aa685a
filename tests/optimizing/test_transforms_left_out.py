import pytest

from onnx_conformance import optimize
from onnx_conformance.optimizing import StepLeftOut
from onnx_conformance.protos.walk import operators
from tests.optimizing.samples import FUSE, FUSED, layer


def left_out(run):
    return [line.split()[3].rstrip(":") for line in run.err.splitlines() if " left out " in line]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wrong_relu", "values"),
        ("raising", "crash: it raised KeyError: 'perm'"),
        ("endless", "timeout: it was still rewriting"),
    ],
)
def test_a_bad_transform_is_named_and_the_others_are_kept(command, use_transforms, name, cause):
    use_transforms(FUSE, name, "idle")
    run = command(layer())
    assert (run.code, run.operators) == (1, FUSED)
    assert f"left out {name}: {cause}" in run.err
    assert f"simplify without {name}, verified equal" in run.out


def test_a_hanging_transform_is_stopped(command, use_transforms):
    use_transforms("hanging", FUSE)
    run = command(layer(), "--optimizer-timeout=2")
    assert (run.code, run.operators) == (1, FUSED)
    assert "left out hanging: timeout" in run.err


@pytest.mark.parametrize(
    "names",
    [
        ("wrong_relu", "idle", FUSE, "wrong_softsign"),
        (FUSE, "wrong_softsign", "wrong_relu", "idle"),
    ],
)
def test_each_of_several_unsound_transforms_is_found(command, use_transforms, names):
    use_transforms(*names)
    run = command(layer())
    assert (run.code, run.operators) == (1, FUSED)
    assert sorted(left_out(run)) == ["wrong_relu", "wrong_softsign"]


@pytest.mark.parametrize("names", [("wrong_max", "relu_as_max"), ("relu_as_max", "wrong_max")])
def test_a_transform_that_only_prepares_a_fault_is_not_blamed(command, use_transforms, names):
    use_transforms(*names, FUSE)
    run = command(layer())
    assert left_out(run) == ["wrong_max"]
    assert {"Gemm", "Max"} <= set(run.operators)


def test_the_original_is_written_where_no_step_is_sound(command, use_transforms):
    use_transforms()
    run = command(layer(), "--passes=wrong_relu")
    assert (run.code, run.model) == (1, layer())
    assert "the original model, unchanged" in run.out


def test_without_verification_only_a_crash_is_noticed(command, use_transforms):
    use_transforms("raising", "wrong_softsign")
    run = command(layer(), "--no-verify")
    assert (run.code, left_out(run)) == (1, ["raising"])
    assert "Sigmoid" in run.operators
    assert "not verified" in run.out


def test_only_the_rewrites_that_were_kept_are_explained(command, use_transforms):
    use_transforms(FUSE, "wrong_relu")
    out = command(layer(), "--explain").out
    assert out.count(f"{FUSE}: applied") == 1
    assert "wrong_relu: applied" not in out


def test_the_function_warns_and_returns_the_sound_part(use_transforms):
    use_transforms(FUSE, "wrong_relu")
    with pytest.warns(StepLeftOut, match="left out wrong_relu: values") as caught:
        result = optimize(layer())
    assert operators(result) == FUSED
    assert caught[0].filename == __file__
