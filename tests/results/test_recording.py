"""Baselines hold these records, so a change to a number here fails every user's gate."""

from dataclasses import replace

import msgspec
import numpy as np
import onnx
import pytest

from onnx_conformance.cases import Case, model
from onnx_conformance.gate import Baseline, decide
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.results.fault import symptom_of
from onnx_conformance.results.judgement import judge
from onnx_conformance.results.recording import recorded

CAPPED = "(float[N,4] x) => (y) { y = Min(x, c) }"


def judged(before, after, transform="own"):
    return judge(open_optimizer(lambda _: after()), transform, Case("c", before))


def seen_on(judgement, value):
    """As if another release's oracle had chosen this input."""
    inputs = {"x": np.full((5, 4), value, np.float32)}
    return replace(judgement, verdict=Verdict("values", inputs=inputs))


def outcome(judgement, known):
    return decide(recorded(judgement, known), Baseline([known]), required=False).outcome


def test_a_record_outlasts_the_oracles_choice_of_inputs():
    fault, other = (judged(model(CAPPED, c=5e4), model(CAPPED, c=it)) for it in (9e4, 8e4))
    known = recorded(seen_on(fault, 1e6), None)
    fault = judged(model(CAPPED, c=5e4), model(CAPPED.replace("x, c", "c, x"), c=9e4))
    assert outcome(seen_on(fault, 6e4), known) == "xfail"
    assert outcome(seen_on(other, 6e4), known) == "fail"
    assert list(Baseline([known]).updated([recorded(seen_on(fault, 6e4), known)])) == list(
        Baseline([known])
    )


def test_the_numbers_stay_as_they_are():
    fault = judged(model(CAPPED, c=0.5), model(CAPPED, c=1.0))
    [record] = recorded(seen_on(fault, 3), None).faults
    assert record.error == pytest.approx((0.832511, -1.063513, -0.132426), abs=1e-5)
    assert record.witness_error == pytest.approx((0.265018, -0.077213, -0.875898), abs=1e-5)


def test_a_crash_is_recorded_as_its_words_stay():
    def fuse_pads(_):
        raise IndexError("node Pad_12 has no input 3 in /home/me/model.onnx")

    [record] = recorded(
        judge(open_optimizer(fuse_pads), "own", Case("c", model(CAPPED, c=1.0))), None
    ).faults
    assert record.symptoms == ("the optimizer raised IndexError in fuse_pads node has no input in",)


@pytest.mark.parametrize(
    "messages",
    [
        ("was killed by SIGSEGV", "was killed by SIGABRT: free(): invalid pointer"),
        (
            "[ONNXRuntimeError] : 1 : FAIL : /src/pad.cc:27 void ort::Pad::Init(const Info&) const"
            " [with T = float] pads is empty",
            r"[ONNXRuntimeError] : 1 : FAIL : D:\a\pad.cc:31 ort::Pad::Init pads is empty",
        ),
    ],
)
def test_another_machine_has_the_same_symptom(messages):
    assert len(set(map(symptom_of, messages))) == 1


@pytest.mark.parametrize("transform", ["user_models", "fuse_relus", "own"])
@pytest.mark.parametrize(("value", "is_left_out"), [(30, True), (40, False)])
def test_a_pass_is_not_blamed_for_a_kernel(transform, value, is_left_out):
    # The specification takes the last of two equal keys, and onnxruntime the first.
    text = """<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 4]>
    g (int64[6] x) => (int64[6] y) {{
        y = ai.onnx.ml.LabelEncoder<keys_int64s={}, values_int64s={}>(x)
    }}"""
    before, after = (
        onnx.parser.parse_model(text.format(*it))
        for it in (([1, 2, 1], [10, 20, 30]), ([2, 1], [20, value]))
    )
    judgement = judged(before, lambda: after, transform)
    assert (judgement.is_left_out, judgement.verdict.is_fault) == (is_left_out, not is_left_out)


def test_a_result_that_turns_to_nan_is_not_laid_on_a_kernel():
    before, after = (model("(float[8] x) => (y) { y = Pow(x, c) }", c=it) for it in (2.0, 2.5))
    assert judged(before, after).verdict == "values"


def test_a_random_output_hides_no_other():
    text = "(float[8] x) => (y, z) { y = RandomUniformLike(x)  z = Mul(x, c) }"
    fault, other = (judged(model(text, c=2.0), model(text, c=it)) for it in (3.0, 4.0))
    assert outcome(other, recorded(fault, None)) == "fail"


def test_the_same_two_models_are_the_same_fault_whatever_this_machine_computes():
    fault = judged(model(CAPPED, c=0.5), model(CAPPED, c=1.0))
    known = recorded(fault, None)
    elsewhere = replace(known, faults=(msgspec.structs.replace(known.faults[0], error=(9, 9, 9)),))
    assert outcome(fault, elsewhere) == "xfail"
