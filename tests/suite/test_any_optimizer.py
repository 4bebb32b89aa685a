import re

import pytest

from tests.suite.gemm_optimizers import FLAWS
from tests.suite.running import gemm_optimizer, run_gemm_tests, run_suite

WITHOUT_TORCH = "not varied"


def test_an_optimizer_that_does_nothing_is_sound_and_misses(tmp_path):
    run = run_suite(tmp_path, "-k", "fuse_gemm and not varied", "--optimizer=copy:deepcopy")
    assert run.code == 0
    assert {result["structure"] for result in run.results.values()} == {"missed", None}
    assert {result["verdict"] for result in run.results.values()} == {"equal"}
    assert re.search(r"transform +cases +applied +missed +faults", run.output)


def test_require_fails_a_miss(tmp_path):
    arguments = ("-k", "square_weights", "--optimizer=copy:deepcopy")
    run = run_gemm_tests(tmp_path, *arguments, "--require=fuse_gemm*")
    assert run.code == 1
    assert "fuse_gemm_gemm / square_weights: missed" in run.output
    assert "expected at most 1 Gemm or MatMul" in run.output


def test_a_glob_that_requires_nothing_is_a_usage_error(tmp_path):
    run = run_gemm_tests(tmp_path, "-k", "oblong_weights", "--require=fuse_gem")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "--require=fuse_gem matches no transform" in run.output


def test_a_correct_optimizer_of_another_make_passes(tmp_path):
    run = run_gemm_tests(tmp_path, "-k", WITHOUT_TORCH, gemm_optimizer("optimize"))
    assert run.code == 0, run.output
    applied = {name for (name, _), it in run.results.items() if it["structure"] == "applied"}
    assert len(applied) == 4


@pytest.mark.parametrize("flaw", FLAWS)
def test_each_dropped_guard_fails(tmp_path, flaw):
    run = run_gemm_tests(tmp_path, "-x", gemm_optimizer(f"without_{flaw}"))
    assert run.code == 1, run.output
    verdicts = {result["verdict"] for result in run.results.values()}
    assert verdicts - {"equal"} <= {"values", "invalid", "shape"}


def test_a_failure_reads_as_a_bug_report_and_its_command_repeats_it(tmp_path):
    run = run_gemm_tests(tmp_path, "-k", "second_has_alpha", gemm_optimizer("without_second_alpha"))
    assert re.search(
        r"fuse_gemm_gemm / second_has_alpha: values \(.*\)\n"
        r"output y\[\d, \d\]: expected .*, got .*tolerance.*\n(.*\n)?"
        r"before: Gemm, Gemm    after: Gemm\n"
        r"again: pytest -k 'fuse_gemm_gemm and second_has_alpha' --optimizer=",
        run.output,
    )


def test_each_way_to_fail_costs_one_case(tmp_path):
    cases = "fuse_gemm_gemm and (first_has_alpha or first_has_beta or first_trans or oblong)"
    optimizer = gemm_optimizer("fails_in_many_ways")
    run = run_gemm_tests(tmp_path, "-k", cases, optimizer, "--optimizer-timeout=1")
    assert {case: result["verdict"] for (_, case), result in run.results.items()} == {
        "first_has_alpha": "crash",
        "first_has_beta": "timeout",
        "first_transposes_input": "crash",
        "first_transposes_weight": "crash",
        "oblong_weights": "equal",
    }


def test_an_optimizer_that_cannot_be_imported_is_one_usage_error(tmp_path):
    run = run_gemm_tests(tmp_path, "--optimizer=no_such_package:run")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert run.output.count("ERROR") == 1
    assert "Traceback" not in run.output
