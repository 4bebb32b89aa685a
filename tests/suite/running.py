"""Runs the suite as a user does, in a process of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
HERE = Path(__file__).parent
SHIPPED = ("onnx_conformance", "test")


@dataclass
class Run:
    code: int
    output: str
    results: dict


def run_suite(folder, *arguments, command=("pytest",), cwd=ROOT):
    results = folder / "results.json"
    results.unlink(missing_ok=True)
    words = [sys.executable, "-m", *command, "-q", "-p", "no:cacheprovider", f"--results={results}"]
    done = subprocess.run([*words, *arguments], cwd=cwd, capture_output=True, text=True)
    records = json.loads(results.read_text())["results"] if results.exists() else []
    by_key = {(record["transform"], record["case"]): record for record in records}
    return Run(done.returncode, done.stdout + done.stderr, by_key)


def run_gemm_tests(folder, *arguments):
    """The same tests as `-k fuse_gemm`, without collecting the other families first."""
    return run_suite(folder, "test_transforms/test_fuse_gemm.py", *arguments)


def gemm_optimizer(name):
    return f"--optimizer={HERE / 'gemm_optimizers.py'}:{name}"
