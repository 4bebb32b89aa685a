"""`release_1/` was written by the first release; only a folder's name in `repro.py` became `.`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onnx_conformance import cli
from onnx_conformance.results import read_results
from tests.suite.running import SHIPPED, run_suite

RECORDED = ("-k", "fuse_relus and (strategy or two_leaky or opset_9)", "--optimizer=forgetful:run")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).with_name("release_1"), tmp_path / "released")


def reproduce(folder, case, **environment):
    command = [sys.executable, f"faults/{case}/repro.py"]
    environment = os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_a_baseline_and_goldens_still_gate_every_case(released, tmp_path):
    arguments = (*RECORDED, "--baseline=baseline.json", "--golden-dir=golden")
    run = run_suite(tmp_path, *arguments, command=SHIPPED, cwd=released)
    assert run.code == 0, run.output
    assert "3 passed" in run.output
    recorded = json.loads((released / "baseline.json").read_text())["baseline"]
    for entry in (it for it in recorded if (it["transform"], it["case"]) in run.results):
        assert entry.items() <= run.results[entry["transform"], entry["case"]].items()


def test_results_still_open_whole_and_make_a_report(released):
    stored = json.loads((released / "results.json").read_text())["results"]
    for record, row in zip(stored, read_results(released / "results.json").results, strict=True):
        assert record.items() <= row.to_json().items()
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
