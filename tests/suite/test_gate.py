import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from onnx_conformance import UsageError
from onnx_conformance.gate import Baseline
from onnx_conformance.optimizers.checkout import open_checkout
from tests.suite.running import ROOT, SHIPPED, TINY_SUITE, gemm_optimizer, run_gemm_tests, run_suite
from tests.systems import OWN_CONSOLE, needs_sigterm, send

OPTIMIZER = gemm_optimizer("from_environment")
SELECTED = "fuse_gemm_gemm and (strategy or has_alpha or has_beta or oblong_weights)"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The baseline of an optimizer that ignores the second Gemm's alpha, and a warm cache."""
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMM_FLAW", "second_alpha")
        files = (f"--baseline={folder / 'baseline.json'}", f"--cache-dir={folder}")
        run = run_gemm_tests(folder, "-k", SELECTED, OPTIMIZER, *files, "--update-baseline")
    assert run.code == 0, run.output
    return folder


@pytest.fixture
def gate(recorded, tmp_path, monkeypatch):
    shutil.copy(recorded / "baseline.json", tmp_path)

    def run(flaw, *arguments, selected=SELECTED, optimizer=(OPTIMIZER, "--in-process")):
        monkeypatch.setenv("GEMM_FLAW", flaw)
        files = (f"--baseline={tmp_path / 'baseline.json'}", f"--cache-dir={recorded}")
        return run_gemm_tests(tmp_path, "-k", selected, *optimizer, *files, *arguments)

    return run


def entries(folder):
    records = json.loads((folder / "baseline.json").read_text())["baseline"]
    return {(record["transform"], record["case"]): record for record in records}


@pytest.mark.parametrize("arguments", [("-n", "2"), ("--no-cache",)], ids=["xdist", "no_cache"])
def test_known_faults_pass_with_the_same_verdicts(gate, recorded, arguments):
    run = gate("second_alpha", *arguments)
    assert run.code == 0
    assert "xfailed" in run.output
    assert "--update-baseline" not in run.output
    assert f"gate: {len(entries(recorded))} cases gated, 0 not gated" in run.output
    assert ("verdicts from the cache" in run.output) == ("--no-cache" not in arguments)
    for key, entry in entries(recorded).items():
        assert all(entry.get(it) == run.results[key].get(it) for it in ("verdict", "faults"))


def test_a_known_fault_in_a_strategy_and_a_warm_cache_hide_no_new_fault(gate, recorded):
    known = [key for key, it in entries(recorded).items() if it["verdict"] != "equal"]
    assert any(case.startswith("draw_") for _, case in known)
    run = gate("first_beta", selected="fuse_gemm_gemm and strategy")
    assert run.code == 1
    assert "new fault: wrong values, in place of a sound result" in run.output
    assert "\nworse: fuse_gemm_gemm/draw_" in run.output
    assert "\nbetter: fuse_gemm_gemm/draw_" in run.output
    assert "--update-baseline" not in run.output


def test_an_update_names_the_regressions_that_it_accepts(gate):
    run = gate("first_beta", "--update-baseline", selected="first_has_beta")
    assert run.code == 0
    assert "worse: fuse_gemm_gemm/first_has_beta: new fault: wrong values" in run.output
    assert "accepted 1 regression" in run.output


def test_a_fault_that_was_seen_once_fails_beside_known_faults(gate, monkeypatch):
    monkeypatch.setenv("GEMM_CRASHES", "10000")
    run = gate("", selected="oblong_weights")
    assert run.code == 1
    assert "new fault: a crash" in run.output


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
        key: {"transform": key[0], "case": key[1], "verdict": "equal", "structure": "applied"}
    }


def test_a_case_that_the_baseline_lacks_only_warns_unless_all_do(gate):
    run = gate("epsilon", selected="large_epsilon or oblong_weights")
    assert run.code == 0
    assert "not in the baseline" in run.output
    run = gate("epsilon", selected="large_epsilon")
    assert run.code == 1
    assert "nothing was gated" in run.output


def test_a_forgotten_optimizer_is_refused_and_overwrites_nothing(gate, recorded, tmp_path):
    run = gate("", "--update-baseline", optimizer=())
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "add --optimizer=tests/suite/gemm_optimizers.py:from_environment" in run.output
    assert entries(tmp_path) == entries(recorded)


def test_a_renamed_function_keeps_its_baseline(gate):
    renamed = (gemm_optimizer("without_second_alpha"), "--in-process")
    assert gate("", selected="has_alpha and gemm_gemm", optimizer=renamed).code == 0


def test_against_fails_only_what_is_worse(tmp_path):
    other = gemm_optimizer("without_second_alpha").replace("--optimizer", "--against")
    selected = ("--case=*_has_alpha", "--transform=fuse_gemm_gemm", "--in-process", other)
    assert run_gemm_tests(tmp_path, *selected, gemm_optimizer("without_second_alpha")).code == 0
    run = run_gemm_tests(tmp_path, *selected, gemm_optimizer("without_first_alpha"))
    assert run.code == 1
    assert "worse: fuse_gemm_gemm/first_has_alpha" in run.output
    assert "better: fuse_gemm_gemm/second_has_alpha" in run.output


def test_against_takes_another_checkout_in_this_environment(tmp_path):
    def against(folder):
        words = ("--optimizer=mine:run", "--transform=fuse_relus", "--case=opset_9")
        return run_suite(
            tmp_path, *words, f"--against={folder}", command=SHIPPED, cwd=tmp_path / "new"
        )

    files = {"old/src/mine.py": "return model", "new/mine.py": "raise KeyError", "empty/x.py": ""}
    for name, body in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(f"def run(model):\n    {body}\n")
    run = against("../old")
    assert run.code == 1
    assert "new fault: a crash, in place of a sound result" in run.output
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(UsageError, match="checkout lacks it"),
    ):
        patch.setenv("PYTHONPATH", str(tmp_path / "new"))  # As if it were installed.
        open_checkout(tmp_path / "empty", "mine:run", sys.executable, None)


def test_an_interrupted_first_update_keeps_what_it_ran(tmp_path):
    (tmp_path / "impatient.py").write_text(
        "import os\n"
        "def run(model):\n"
        "    if 'INTERRUPT' in os.environ and model.opset_import[0].version == 9:\n"
        "        raise KeyboardInterrupt\n"
        "    return model\n"
    )
    words = ("--optimizer=impatient:run", "--in-process", "--transform=fuse_relus")
    words += ("-k", "rewrite and not +", "--baseline=baseline.json", "--update-baseline")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INTERRUPT", "1")
        run = run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path)
    assert run.code == pytest.ExitCode.INTERRUPTED
    assert "the baseline is partial" in run.output
    assert entries(tmp_path).keys() == run.results.keys() != set()
    assert Baseline.read(tmp_path / "baseline.json").header.incomplete

    assert run_suite(tmp_path, *words, command=SHIPPED, cwd=tmp_path).code == 0
    assert not Baseline.read(tmp_path / "baseline.json").header.incomplete
    assert ("fuse_relus", "opset_9") in entries(tmp_path).keys() - run.results.keys()


def test_two_updates_at_once_keep_both(tmp_path):
    def update(case):
        (folder := tmp_path / case).mkdir()
        words = (f"--baseline={tmp_path / 'baseline.json'}", "--update-baseline")
        return run_gemm_tests(folder, "-k", f"rewrite and {case}", *words).results

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(update, ["oblong_weights", "large_epsilon"])
    assert entries(tmp_path).keys() == first.keys() | second.keys()
    assert [it.name for it in tmp_path.iterdir() if it.is_file()] == ["baseline.json"]


def test_a_baseline_with_merge_markers_is_not_overwritten(gate, tmp_path):
    path = tmp_path / "baseline.json"
    conflicted = path.read_text().replace("\n", "\n<<<<<<< ours\n=======\n>>>>>>> theirs\n", 1)
    path.write_text(conflicted)
    run = gate("", "--update-baseline")
    assert run.code == pytest.ExitCode.USAGE_ERROR
    assert "merge" in run.output
    assert path.read_text() == conflicted


@pytest.mark.parametrize(
    ("number", "workers"),
    [(signal.SIGINT, 0), pytest.param(signal.SIGTERM, 2, marks=needs_sigterm)],
)
def test_an_interrupt_keeps_the_results_and_the_baseline(recorded, tmp_path, number, workers):
    baseline = Path(shutil.copy(recorded / "baseline.json", tmp_path))
    (scratch := tmp_path / "tmp").mkdir()
    words = [sys.executable, "-m", "pytest", "-v", "test_transforms/test_fuse_gemm.py", OPTIMIZER]
    words += [f"--baseline={baseline}", "--update-baseline", "-p", "no:cacheprovider"]
    words += [
        f"--results={tmp_path / 'results.json'}",
        f"-n{workers}",
        f"--basetemp={tmp_path}/base",
    ]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, creationflags=OWN_CONSOLE
    ) as process:
        next(line for line in process.stdout if b"PASSED" in line)
        send(process, number)
        process.stdout.read()
    assert process.returncode == pytest.ExitCode.INTERRUPTED
    written = json.loads((tmp_path / "results.json").read_text())
    assert written["incomplete"]
    assert written["results"]
    assert list(scratch.iterdir()) == []
    assert baseline.read_bytes() == (recorded / "baseline.json").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "is_dropped"),
    [((), True), (("--dist=load", "--tx=popen"), True), (("-k", "fuse_casts"), False)],
    ids=["one_process", "remote_worker", "selected"],
)
def test_a_whole_run_drops_cases_that_are_gone(tmp_path, monkeypatch, arguments, is_dropped):
    gone = {"transform": "fuse_casts", "case": "gone", "verdict": "equal", "structure": None}
    (tmp_path / "baseline.json").write_text(json.dumps({"format": 1, "baseline": [gone]}))
    (tmp_path / "tiny_suite.py").write_text(TINY_SUITE.format("fuse_casts-to_its_own_type"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    recording = ("-p", "tiny_suite", "--baseline=baseline.json", "--update-baseline")
    run = run_suite(tmp_path, *recording, *arguments, command=SHIPPED, cwd=tmp_path)
    assert run.code == 0, run.output
    assert (("fuse_casts", "gone") not in entries(tmp_path)) == is_dropped
