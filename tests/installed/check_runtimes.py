"""OpenVINO and tract as their extras install them. The faults are those of the pinned releases."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "runtimes" / "samples"
# It comes first on the path, so that the real package is out of reach even if this test fails.
TELEMETRY = """\
import os
open(os.environ["STUB_WAS_IMPORTED"], "w").close()
raise ImportError("this is a stub")
"""
BARRED = "raise ImportError('a reproducer needs only the runtime and onnx')"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "stubs").mkdir()
    (tmp_path / "stubs" / "openvino_telemetry.py").write_text(TELEMETRY)
    stubs = {"PYTHONPATH": str(tmp_path / "stubs"), "STUB_WAS_IMPORTED": str(tmp_path / "sent")}

    def run(*words):
        command, environment = [sys.executable, *words], os.environ | stubs
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_the_stub_would_notice(run, tmp_path):
    assert run("-c", "import openvino").returncode == 0
    assert (tmp_path / "sent").exists()


@pytest.mark.parametrize("runtime", ["openvino", "tract"])
def test_a_sample_of_the_suite(run, tmp_path, runtime):
    shutil.copytree(SAMPLES, tmp_path / "models")
    selection = ["--models=models", "--transform=user_models", "--transform=fuse_transposes"]
    words = ["test", "-q", "-k", "not +", *selection, "--results=r.json", "--artifacts=a"]
    assert run("-m", "onnx_conformance", *words, f"--runtime={runtime}").returncode == 1

    rows = json.loads((tmp_path / "r.json").read_text())["results"]
    (sample,) = (it for it in rows if it["case"].startswith(runtime))
    assert (sample["verdict"], sample["origin"]) == ("values", "transformation")
    ordinary = [it["verdict"] for it in rows if it["transform"] != "user_models"]
    assert ordinary.count("equal") > 0.8 * len(ordinary) > 20

    for name in ("onnxruntime", "onnx_conformance"):
        (tmp_path / "stubs" / f"{name}.py").write_text(BARRED)
    shown = run(f"{sample['reproducer']}/repro.py")
    assert shown.returncode == 1 and "FAULT: " in shown.stderr and "expected" in shown.stderr
    assert not (tmp_path / "sent").exists()
