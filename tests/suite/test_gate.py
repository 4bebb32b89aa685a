import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from tests.suite.running import ROOT, SHIPPED, gemm_optimizer, run_gemm_tests, run_suite

OPTIMIZER = gemm_optimizer("from_environment")
SELECTED = "fuse_gemm_gemm and not test_case_"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The baseline of an optimizer that ignores the second Gemm's alpha."""
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMM_FLAW", "second_alpha")
        baseline = f"--baseline={folder / 'baseline.json'}"
        run = run_gemm_tests(folder, "-k", SELECTED, OPTIMIZER, baseline, "--update-baseline")
    assert run.code == 0, run.output
    return folder


@pytest.fixture
def gate(recorded, tmp_path, monkeypatch):
    shutil.copy(recorded / "baseline.json", tmp_path)

    def run(flaw, *arguments, selected=SELECTED):
        monkeypatch.setenv("GEMM_FLAW", flaw)
        baseline = f"--baseline={tmp_path / 'baseline.json'}"
        return run_gemm_tests(tmp_path, "-k", selected, OPTIMIZER, baseline, *arguments)

    return run


def entries(folder):
    records = json.loads((folder / "baseline.json").read_text())["baseline"]
    return {(record["transform"], record["case"]): record for record in records}


def test_known_faults_pass_with_the_same_results_under_xdist(gate, recorded, tmp_path):
    run = gate("second_alpha", "-n", "2")
    assert run.code == 0
    assert "xfailed" in run.output
    assert "--update-baseline" not in run.output
    assert (tmp_path / "results.json").read_bytes() == (recorded / "results.json").read_bytes()


def test_a_known_fault_in_a_strategy_hides_no_new_one(gate, recorded):
    known = [key for key, it in entries(recorded).items() if it["verdict"] != "equal"]
    assert any(case.startswith("draw_") for _, case in known)
    run = gate("first_beta", selected="fuse_gemm_gemm and strategy")
    assert run.code == 1
    assert "new fault: values; the baseline has equal" in run.output


def test_a_fault_that_comes_and_goes_is_known_only_beside_known_faults(gate, tmp_path):
    selected = "fuse_gemm_gemm and oblong and rewrite"
    run = gate("first_call_crashes", "-rx", selected=selected)
    assert run.code == 0, run.output
    assert "unsteady fault: crash, and then equal" in run.output
    assert "warning: 1 case is faulty in some calls" in run.output

    (tmp_path / "baseline.json").unlink()
    gate("", "--update-baseline", selected=selected)
    run = gate("first_call_crashes", selected=selected)
    assert run.code == 1
    assert "new fault: crash" in run.output


def test_a_fault_that_comes_and_goes_in_many_cases_is_new(gate, monkeypatch):
    monkeypatch.setenv("GEMM_CRASHES_OFTEN", "1")
    run = gate("second_alpha", selected="fuse_gemm_gemm and strategy")
    assert run.code == 1
    assert "new fault: crash" in run.output


def test_a_lost_rewrite_fails(gate):
    run = gate("does_nothing", selected="oblong_weights")
    assert run.code == 1
    assert "lost rewrite" in run.output


def test_a_fix_passes_and_suggests_an_update_that_keeps_the_rest(gate, recorded, tmp_path):
    run = gate("", selected="second_has_alpha")
    assert run.code == 0
    assert "1 case is better than in the baseline: run with --update-baseline" in run.output

    gate("", "--update-baseline", selected="second_has_alpha")
    key = ("fuse_gemm_gemm", "second_has_alpha")
    assert entries(tmp_path) == entries(recorded) | {
        key: entries(recorded)[key] | {"verdict": "equal"}
    }


def test_a_case_that_the_baseline_lacks_only_warns(gate):
    run = gate("epsilon", selected="large_epsilon")
    assert run.code == 0
    assert "not in the baseline" in run.output


def test_a_baseline_with_merge_markers_is_not_overwritten(gate, tmp_path):
    path = tmp_path / "baseline.json"
    conflicted = path.read_text().replace("\n", "\n<<<<<<< ours\n=======\n>>>>>>> theirs\n", 1)
    path.write_text(conflicted)
    run = gate("", "--update-baseline")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "merge" in run.output
    assert path.read_text() == conflicted


def test_a_faulty_draw_is_shrunk_into_a_reproducer(tmp_path):
    arguments = ("-k", "fuse_gemm_gemm and strategy", gemm_optimizer("without_second_alpha"))
    run = run_gemm_tests(tmp_path, *arguments, f"--artifacts={tmp_path}")
    folders = [Path(it["reproducer"]) for it in run.results.values() if it["verdict"] != "equal"]
    assert folders
    for folder in folders:
        operators = [node.op_type for node in onnx.load(folder / "before.onnx").graph.node]
        assert operators == ["Gemm", "Gemm"]


def test_ctrl_c_leaves_the_baseline_as_it_was(recorded, tmp_path):
    baseline = Path(shutil.copy(recorded / "baseline.json", tmp_path))
    words = [sys.executable, "-m", "pytest", "-v", "test_transforms/test_fuse_gemm.py", OPTIMIZER]
    words += [f"--baseline={baseline}", "--update-baseline", "-p", "no:cacheprovider"]
    with subprocess.Popen(words, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "PASSED" in line)
        process.send_signal(signal.SIGINT)
        process.stdout.read()
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert list(tmp_path.iterdir()) == [baseline]
    assert baseline.read_bytes() == (recorded / "baseline.json").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "is_dropped"),
    [((), True), (("--dist=load", "--tx=popen"), True), (("-k", "fuse_casts"), False)],
    ids=["one_process", "remote_worker", "selected"],
)
def test_a_whole_run_drops_cases_that_are_gone(tmp_path, monkeypatch, arguments, is_dropped):
    gone = {"transform": "fuse_casts", "case": "gone", "verdict": "equal", "structure": None}
    (tmp_path / "baseline.json").write_text(json.dumps({"format": 1, "baseline": [gone]}))
    (tmp_path / "tiny_suite.py").write_text(
        "def pytest_collection_modifyitems(items):\n    del items[1:]\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    recording = ("-p", "tiny_suite", "--baseline=baseline.json", "--update-baseline")
    run = run_suite(tmp_path, *recording, *arguments, command=SHIPPED, cwd=tmp_path)
    assert run.code == 0, run.output
    assert (("fuse_casts", "gone") not in entries(tmp_path)) == is_dropped
