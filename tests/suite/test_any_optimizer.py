import json
import re
from functools import partial
from operator import eq
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest

from onnx_conformance import registry
from onnx_conformance.cases.catalogue import all_cases_of
from onnx_conformance.files.shell import split_command
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.results.judgement import judge
from tests.suite.gemm_optimizers import FLAWS, optimize
from tests.suite.running import ROOT, gemm_optimizer, run_gemm_tests, run_suite


def test_an_optimizer_that_does_nothing_is_sound_and_misses(tmp_path):
    run = run_gemm_tests(tmp_path, "-vv", "--case=*_weights", "--optimizer=copy:deepcopy")
    assert run.code == 0
    assert {result["verdict"] for result in run.results.values()} == {"equal"}
    assert re.search(r"fuse_gemm_gemm-square_weights\] MISSED", run.output)
    assert re.search(r"transform +cases +applied +missed +faults", run.output)


def test_require_fails_a_miss(tmp_path):
    arguments = ("--case=square_weights", "--optimizer=copy:deepcopy", "--in-process")
    run = run_gemm_tests(tmp_path, *arguments, "--require=fuse_gemm*")
    assert run.code == 1
    assert "fuse_gemm_gemm / square_weights: missed" in run.output
    assert "expected at most 1 Gemm or MatMul" in run.output


def test_a_correct_optimizer_of_another_make_passes(tmp_path):
    run = run_gemm_tests(tmp_path, "-k", "not varied", gemm_optimizer("optimize"))
    assert run.code == 0, run.output
    applied = {name for (name, _), it in run.results.items() if it["structure"] == "applied"}
    assert len(applied) == 4


@pytest.mark.parametrize("flaw", FLAWS)
def test_each_dropped_guard_fails(flaw):
    optimizer = open_optimizer(partial(optimize, flaw=flaw))
    cases = (
        (it, case) for it in registry.transform_names("fuse_gemm") for case in all_cases_of(it)
    )
    verdicts = (judge(optimizer, *case, is_unchanged=eq).verdict for case in cases)
    assert next(it for it in verdicts if not it) in ("values", "invalid", "shape")


def test_a_failure_reads_as_a_bug_report_and_its_command_repeats_it(tmp_path):
    optimizer = gemm_optimizer("without_second_alpha")
    run = run_gemm_tests(tmp_path, "-k", "second_has_alpha", optimizer, "--rtol=0.001")
    report = re.search(
        r"fuse_gemm_gemm / second_has_alpha: values \(.*\)\n"
        r"output y\[\d, \d\]: expected .*, got .*tolerance.*\n(?:.*\n)?"
        r"before: Gemm, Gemm    after: Gemm\n"
        r"again: pytest (.* --rtol=0.001)\n",
        run.output,
    )
    again = run_suite(tmp_path, *split_command(report[1]))
    assert again.code == 1
    assert list(again.results) == [("fuse_gemm_gemm", "second_has_alpha")]


def reproducer_of(record):
    return ROOT / Path(record["reproducer"]).expanduser()


def test_findings_end_the_summary_and_lead_the_results_and_junit_under_xdist(tmp_path):
    arguments = ("--transform=fuse_gemm_gemm", "-k", "strategy or second_has_alpha", "-n", "2")
    arguments += ("--hypothesis-seed=3",)
    files = (f"--artifacts={tmp_path}", f"--junitxml={tmp_path / 'junit.xml'}")
    run = run_gemm_tests(tmp_path, *arguments, *files, gemm_optimizer("without_second_alpha"))
    faults = [it for it in run.results.values() if it["verdict"] != "equal"]
    assert len(faults) > 3
    assert all(it["cause"] and (reproducer_of(it) / "repro.py").exists() for it in faults)
    assert re.search(r"\n\n\d+ faulty cases, \d finding.*\n\n1. wrong values", run.output)

    first = json.loads((tmp_path / "results.json").read_text())["findings"][0]
    assert [it.op_type for it in onnx.load(reproducer_of(first) / "before.onnx").graph.node] == [
        "Gemm",
        "Gemm",
    ]
    leading = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")[0]
    assert first["cause"] in leading.find("property").get("value")


def test_a_faulty_draw_of_another_seed_is_shrunk_and_can_be_run_again(tmp_path):
    arguments = ("-k", "fuse_gemm_gemm and strategy", "--hypothesis-seed=3", "--in-process")
    run = run_gemm_tests(tmp_path, *arguments, gemm_optimizer("without_second_alpha"))
    key, fault = next(it for it in run.results.items() if it[1]["verdict"] != "equal")
    again = run_suite(tmp_path, *split_command(fault["command"])[1:])
    assert (again.code, list(again.results)) == (1, [key])


def test_each_way_to_fail_costs_one_case(tmp_path):
    cases = "fuse_gemm_gemm and (first_has_alpha or first_has_beta or first_trans or oblong)"
    optimizer = gemm_optimizer("fails_in_many_ways")
    run = run_gemm_tests(tmp_path, "-k", cases, optimizer, "--optimizer-timeout=0.5")
    assert {case: result["verdict"] for (_, case), result in run.results.items()} == {
        "first_has_alpha": "crash",
        "first_has_beta": "timeout",
        "first_transposes_input": "crash",
        "first_transposes_weight": "crash",
        "oblong_weights": "equal",
    }
    assert 'raise KeyError("transB")' in run.output
    assert "still working" in run.output


def test_an_optimizer_that_cannot_be_imported_is_one_usage_error(tmp_path):
    run = run_gemm_tests(tmp_path, "--optimizer=no_such_package:run")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert run.output.count("ERROR") == 1
    assert "Traceback" not in run.output
