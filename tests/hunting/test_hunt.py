"""The command, with its workers."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from onnx_conformance.cli import main
from onnx_conformance.files.shell import split_command
from onnx_conformance.protos.walk import operators
from tests.isolation.support import eventually
from tests.systems import OWN_CONSOLE, needs_sigterm, send

PLANTED = f"--optimizer={Path(__file__).with_name('planted.py')}"


def hunt(folder, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        outputs = ["--results=found.json", "--artifacts=faults"]
        code = main(["hunt", f"{PLANTED}:optimize", *outputs, *arguments])
    return code, json.loads((folder / "found.json").read_text())


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    code, found = hunt(folder, "--graphs=100")
    assert (code, found.get("incomplete")) == (1, None)
    return folder, found


def test_each_cause_is_reported_once_with_a_minimal_model(alone):
    folder, found = alone
    models = {
        it["cause"]: operators(onnx.load(folder / it["reproducer"] / "before.onnx"))
        for it in found["results"]
    }
    assert models["values: Add"] == ["Add"]
    assert [it for cause, it in models.items() if cause.startswith("crash")] == [["Transpose"]]


def test_two_workers_find_what_one_does(alone, tmp_path):
    assert hunt(tmp_path, "--graphs=100", "-n", "2") == (1, alone[1])


def test_a_findings_command_repeats_it(alone, tmp_path):
    row = alone[1]["results"][-1]
    _, again = hunt(tmp_path, *split_command(row["command"])[2:])
    assert again["results"] == [row]


def test_a_cause_that_the_baseline_holds_does_not_fail(alone, tmp_path):
    crash, *_, values = (split_command(it["command"])[2:] for it in alone[1]["results"])
    assert hunt(tmp_path, *values, "--baseline=known.json", "--update-baseline")[0] == 0
    assert hunt(tmp_path, *values, "--baseline=known.json")[0] == 0
    assert hunt(tmp_path, *crash, "--baseline=known.json")[0] == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=needs_sigterm)])
def test_a_signal_keeps_the_findings_and_leaves_no_folder(tmp_path, stop):
    words = [sys.executable, "-m", "onnx_conformance", "hunt", f"{PLANTED}:optimize"]
    found, scratch = tmp_path / "found.json", tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*words, "--seconds=120", f"--results={found}"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
        creationflags=OWN_CONSOLE,
    ) as process:
        eventually(lambda: found.exists() and "cause" in found.read_text())
        send(process, stop)
        assert "again: onnx-conformance hunt" in process.stdout.read()
    assert process.returncode == 1
    assert json.loads(found.read_text())["incomplete"]
    assert not list(scratch.iterdir())


def test_a_hunt_that_judged_nothing_is_no_success(tmp_path):
    code, found = hunt(tmp_path, f"{PLANTED}:declines", "--graphs=2")
    assert (code, found["left_out"]) == (2, {"the optimizer declined it": 2})


@pytest.mark.parametrize(
    "flag",
    [
        "--update-baseline",
        "--baseline=absent.json",
        "--seconds=0",
        "--graphs=-1",
        "-nmany",
        "--optimizer=nothing",
        "--replay=m1",
        "--replay=u1",
    ],
)
def test_bad_usage_exits_with_2(flag, capsys):
    assert main(["hunt", flag]) == 2
    assert capsys.readouterr().err.count("\n") == 1
