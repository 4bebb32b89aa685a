"""`release_1/` was written by 65abef1, and `release_2/` by 13827f8. Never rewrite them.

Only a folder's name in `repro.py` became `.`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onnx_conformance import cli
from onnx_conformance.gate import Baseline, RunDiff
from onnx_conformance.results import Result, read_results
from tests.suite.running import SHIPPED, run_suite

CHAINS = "fuse_relus and (strategy or two_leaky or opset_9)"
SELECTED = {
    "release_1": CHAINS,
    "release_2": f"{CHAINS} or leakyrelu_0cc87ae0 or leakyrelu_16fd1472",
}
both_releases = pytest.mark.parametrize("released", SELECTED, indirect=True)


@pytest.fixture
def released(request, tmp_path):
    name = getattr(request, "param", "release_1")
    return shutil.copytree(Path(__file__).with_name(name), tmp_path / name)


def reproduce(folder, case, **environment):
    command = [sys.executable, f"faults/{case}/repro.py"]
    environment = os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@both_releases
def test_a_baseline_and_goldens_still_gate(released, tmp_path):
    arguments = ("-k", SELECTED[released.name], "--optimizer=forgetful:run", "--in-process")
    arguments += ("--baseline=baseline.json", "--golden-dir=golden")
    run = run_suite(tmp_path, *arguments, command=SHIPPED, cwd=released)
    assert run.code == 0, run.output
    assert "3 passed" in run.output
    assert "0 not gated; 0 worse, 0 better" in run.output
    assert "would pass: --update-baseline records what each is" in run.output
    # The first release ran draws that have since been pruned.
    assert ("0 new, 0 gone" in run.output) == (released.name == "release_2")


@both_releases
def test_a_baseline_opens_whole_and_fails_what_is_worse(released):
    stored, baseline = (
        (released / "baseline.json").read_text(),
        Baseline.read(released / "baseline.json"),
    )
    baseline.write(released / "again.json")
    assert (released / "again.json").read_text() == stored
    crashes = [Result(*it.key, "crash") for it in baseline]
    assert len(RunDiff.between(baseline, crashes, ()).worse) == stored.count('"verdict"')


@both_releases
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
