"""onnxslim 0.1.50 began to fuse Conv and Add, also where the constant runs along the width."""

import json
import subprocess
import sys


def environment_with(folder, release):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", f"--python={folder}", "install", "--quiet", "--no-compile"]
    # These releases import onnxruntime without declaring it.
    subprocess.run([*pip, f"onnxslim=={release}", "onnxruntime"], check=True)
    return f"--optimizer-python={folder}"


def test_the_gate_catches_it(tmp_path):
    old, new = (environment_with(tmp_path / it, it) for it in ("0.1.34", "0.1.50"))

    def gate(*arguments):
        words = ["test", "-q", "-k", "fuse_conv_add and not test_case", "--optimizer=onnxslim"]
        words += ["--baseline=baseline.json", "--results=results.json", *arguments]
        command = [sys.executable, "-m", "onnx_conformance", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert gate(old, "--update-baseline").returncode == 0
    assert gate(old).returncode == 0
    upgraded = gate(new)
    assert upgraded.returncode == 1
    assert "1. wrong values" in upgraded.stdout
    written = json.loads((tmp_path / "results.json").read_text())
    assert "fuse_conv_add/along_the_width" in written["findings"][0]["cases"]
    assert written["optimizer"]["version"] == "0.1.50"
