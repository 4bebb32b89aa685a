"""Runs the suite as a user does, in a process of its own that has the slow imports behind it."""

import json
import multiprocessing
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from onnx_conformance import cli
from tests.systems import IS_WINDOWS

ROOT = Path(__file__).parents[2]
HERE = Path(__file__).parent
SHIPPED = ("onnx_conformance", "test")
TINY_SUITE = """
from onnx_conformance.suite.selection import Selection

Selection.may_have_tests = lambda self, keywords, test, name: {0!r}.startswith(name + "-")

def pytest_ignore_collect(collection_path):
    return collection_path.name == "test_pins.py" or None

def pytest_collection_modifyitems(items):
    items[:] = [it for it in items if it.name.endswith({0!r} + "]")]
"""
"""A plugin that shortens the whole suite to one case."""

_PROCESSES = multiprocessing.get_context("spawn" if IS_WINDOWS else "forkserver")
if not IS_WINDOWS:
    _PROCESSES.set_forkserver_preload(
        ["pytest", "onnx_conformance.suite", "onnx_conformance.rewrite"]
    )


@dataclass
class Run:
    code: int
    output: str
    results: dict


def run_suite(folder, *arguments, command=("pytest",), cwd=ROOT):
    results, output = folder / "results.json", folder / "output.txt"
    results.unlink(missing_ok=True)
    words = [*command, "-q", "-p", "no:cacheprovider", f"--results={results}", *arguments]
    process = _PROCESSES.Process(target=_main, args=(words, cwd, dict(os.environ), output))
    process.start()
    process.join()
    records = json.loads(results.read_bytes())["results"] if results.exists() else []
    by_key = {(record["transform"], record["case"]): record for record in records}
    return Run(process.exitcode, output.read_text("utf-8", "replace"), by_key)


def run_gemm_tests(folder, *arguments):
    return run_suite(folder, "test_transforms/test_fuse_gemm.py", *arguments)


def gemm_optimizer(name):
    return f"--optimizer={HERE / 'gemm_optimizers.py'}:{name}"


def _main(words, cwd, environment, output):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(cwd))
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.exit(int(pytest.main(words[1:]) if words[0] == "pytest" else cli.main(words[1:])))
