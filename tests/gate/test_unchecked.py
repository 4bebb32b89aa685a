import pytest

from onnx_conformance.gate import Baseline, Header, unchecked
from onnx_conformance.results import Result

EQUAL, CRASH = (Result("fuse_relus", "opset_9", it) for it in ("equal", "crash"))
MISS = Result("fuse_relus", "opset_9", "equal", "missed")


@pytest.mark.parametrize(
    ("baseline", "is_refused"),
    [
        (Baseline([EQUAL], Header("onnxslim")), True),
        (Baseline([CRASH], Header("reference")), False),
        (Baseline([CRASH]), True),
        (Baseline([MISS]), True),
        (Baseline([EQUAL, Result("user_models", "net", "crash")]), False),
    ],
)
def test_the_reference_is_not_held_to_anothers_baseline(tmp_path, baseline, is_refused):
    baseline.write(tmp_path / "known.json")
    header = Baseline.read(tmp_path / "known.json").header
    assert bool(unchecked.forgotten_optimizer(header)) == is_refused


def test_draws_that_two_seeds_share_by_chance_are_no_gate():
    draws = [Result("fuse_relus", f"draw_{number}", "equal") for number in range(9)]
    assert "only 2 of the 9" in unchecked.nothing_gated(draws, Baseline(draws[:2]), seed="5")
    assert unchecked.nothing_gated(draws, Baseline(draws), seed="5") is None
    assert unchecked.nothing_gated(draws, Baseline(draws[:2]), seed=None) is None


def test_declining_every_case_does_not_meet_a_requirement():
    results = [EQUAL, Result("fuse_casts", "widened_twice", "undecided")]
    assert unchecked.nothing_required(results, ["fuse_*"]) == []
    assert len(unchecked.nothing_required(results, ["fuse_casts"])) == 1


def test_a_baseline_holds_for_one_opset():
    assert "with --opset=13" in unchecked.other_opset(Header(opset=13), None)
    assert unchecked.other_opset(Header(opset=13), 13) is None
