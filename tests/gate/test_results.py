import json
from dataclasses import replace

import pytest

from onnx_conformance import __version__
from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.results import (
    Result,
    Run,
    failure_message,
    read_results,
    summary_table,
    write_results,
)
from tests.gate.samples import FORMAT_1, GEMM_FAULT, sketch

MISS = Result("fuse_gemm_gemm", "test_case_01", "equal", "missed")
WITH_A_CAUSE = replace(GEMM_FAULT, cause="values in the cases of fuse_gemm_gemm")
HUNTED = Result("hunt", "finding_1", "crash", cause="KeyError", guilty_pass="fuse_pad")


def test_format_1_is_read():
    run = read_results(FORMAT_1 / "results.json")
    assert run == Run("my_optimizer:run", "1.2", (WITH_A_CAUSE, MISS, HUNTED))


def test_a_result_without_evidence_has_only_the_five_keys(tmp_path):
    write_results(tmp_path / "r.json", "onnxslim", "0.1.98", [MISS])
    record = {"transform": "fuse_gemm_gemm", "case": "test_case_01", "verdict": "equal"}
    assert json.loads((tmp_path / "r.json").read_text()) == {
        "format": 1,
        "onnx_conformance": __version__,
        "optimizer": {"spec": "onnxslim", "version": "0.1.98"},
        "results": [{**record, "structure": "missed", "reproducer": None}],
    }


def test_the_order_of_arrival_never_shows_and_a_repeat_keeps_its_fault(tmp_path):
    odd_name = Result("user_models", "\udcff\n模型", "equal")
    results = [odd_name, HUNTED, MISS, GEMM_FAULT, Result(*GEMM_FAULT.key, "equal")]
    write_results(tmp_path / "a.json", "x", None, results)
    write_results(tmp_path / "b.json", "x", None, results[::-1])
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert read_results(tmp_path / "a.json").results == (WITH_A_CAUSE, MISS, HUNTED, odd_name)


def test_a_verdict_becomes_a_plain_string():
    assert type(Result("a", "b", Verdict("values", "far off")).to_json()["verdict"]) is str


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"spec"', '"name"', "missing required field `spec`"),
        ('"results"', '"baseline"', "is a baseline, not a results file"),
        ('"op": "Gemm"', '"op": 7', "before.nodes"),
        ('"KeyError"', "[]", r"results\[2\].cause"),
        ('"case"', '"name"', "missing required field `case`"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "r.json").write_text((FORMAT_1 / "results.json").read_text().replace(old, new))
    with pytest.raises(UsageError, match=rf"r\.json: .*{cause}"):
        read_results(tmp_path / "r.json")


def test_a_failure_reads_as_a_bug_report():
    assert failure_message(GEMM_FAULT, "my_optimizer 1.2").splitlines() == [
        "fuse_gemm_gemm / second_has_alpha: values (my_optimizer 1.2)",
        "output y[0, 3]: expected 4.1702, got 8.3404; 10 of 10 elements are past the tolerance"
        " 2.1e-05",
        "before: Gemm, Gemm    after: Gemm",
        "again: pytest -k 'fuse_gemm_gemm and second_has_alpha' --optimizer=my_optimizer:run",
    ]


def test_a_failing_miss_says_so_and_cannot_steer_the_terminal():
    assert failure_message(MISS, "x\x1b[2J") == r"fuse_gemm_gemm / test_case_01: missed (x\x1b[2J)"


def test_a_long_list_of_operators_is_cut():
    chain = " ".join(f"t{at + 1} = Neg(t{at})" for at in range(100))
    crash = replace(HUNTED, before=sketch(f"(float t0) => (float t100) {{ {chain} }}"))
    assert failure_message(crash, "x").endswith("Neg, Neg and 88 more")


def test_the_summary_counts_each_transform_and_the_total():
    assert summary_table([HUNTED, MISS, GEMM_FAULT, Result("hunt", "b", "undecided")]) == [
        "transform       cases  applied  missed  faults  undecided",
        "fuse_gemm_gemm      2        1       1       1          0",
        "hunt                2        0       0       1          1",
        "total               4        1       1       2          1",
    ]
