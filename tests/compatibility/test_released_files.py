"""`release_1/` was written by the first release; only a folder's name in `repro.py` became `.`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

from onnx_conformance import cli
from onnx_conformance.results import read_results
from tests.suite.running import SHIPPED, run_suite

RECORDED = ("-k", "fuse_relus and (strategy or two_leaky or opset_9)", "--optimizer=forgetful:run")
IMPORT_PATHS = """
    UsageError Verdict assert_equivalent compare optimize
    cases:Case cases.case:Case cases.catalogue:cases_of cases.catalogue:pattern_of
    cases.catalogue:all_cases_of cases.context:contexts cases.draws:Draws
    cases.expectations:at_most cases.patterns:pattern cases.sketch:Sketch cases.text:model
    cases.weights:weights generators.test_cases:load generators.test_cases:NAMES
    plugin:pytest_addoption suite:each_case suite:Conformance suite:CaseParameter suite:FamilyTests
    oracle:InterfaceChange optimizing:StepLeftOut rewrite:apply rewrite:Options
    goldens:parse goldens:render
""".split()  # noqa: SIM905


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).with_name("release_1"), tmp_path / "released")


def reproduce(folder, case, **environment):
    command = [sys.executable, f"faults/{case}/repro.py"]
    environment = os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("path", IMPORT_PATHS)
def test_an_import_path_still_works(path):
    assert resolve_name(f"onnx_conformance{'.' if ':' in path else ':'}{path}") is not None


def test_a_baseline_and_goldens_still_gate_every_case(released, tmp_path):
    arguments = (*RECORDED, "--baseline=baseline.json", "--golden-dir=golden")
    run = run_suite(tmp_path, *arguments, command=SHIPPED, cwd=released)
    assert run.code == 0, run.output
    assert "3 passed" in run.output
    recorded = json.loads((released / "baseline.json").read_text())["baseline"]
    for entry in recorded:
        assert entry.items() <= run.results[entry["transform"], entry["case"]].items()


def test_results_still_open_whole_and_make_a_report(released):
    stored = json.loads((released / "results.json").read_text())["results"]
    assert [it.to_json() for it in read_results(released / "results.json").results] == stored
    page = released / "report.md"
    assert cli.main(["report", str(released / "results.json"), "-o", str(page)]) == 0
    assert "two_leaky_relus" in page.read_text().replace("\\", "")


def test_the_reproducer_of_a_users_function_fails_until_it_is_fixed(released):
    faulty = reproduce(released, "fuse_relus/two_leaky_relus")
    assert faulty.returncode == 1
    assert "Traceback" not in faulty.stderr
    assert reproduce(released, "fuse_relus/two_leaky_relus", FIXED="1").returncode == 0


def test_the_reproducer_of_the_reference_still_calls_it(released):
    assert "the fault is gone" in reproduce(released, "fuse_gemm_gemm/second_has_alpha").stdout


def test_a_subclass_of_family_tests_still_gets_its_familys_tests(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from onnx_conformance.suite import FamilyTests\n"
        "class TestMine(FamilyTests):\n"
        "    family = 'chains'\n"
    )
    arguments = ("-p", "onnx_conformance.plugin", "-k", "fuse_relus and opset_9")
    run = run_suite(tmp_path, *arguments, cwd=tmp_path)
    assert "2 passed" in run.output
    assert list(run.results) == [("fuse_relus", "opset_9")]
