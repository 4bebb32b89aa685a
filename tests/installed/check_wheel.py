"""The installed package, from another folder and without torch. `tox -e wheel` runs this."""

import json
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import onnx_conformance

ROOT = Path(__file__).parents[2]


def run(folder, *words):
    command = [Path(sys.executable).with_name("onnx-conformance"), *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_is_the_wheel_and_adds_one_name():
    assert "site-packages" in onnx_conformance.__file__
    for name in ("torch", "transforms", "generators", "golden", "test_transforms", "tests"):
        assert find_spec(name) is None


@pytest.mark.parametrize("folder", ["onnx_conformance", "generators", "transforms", "golden"])
def test_it_holds_every_file(folder):
    package = Path(onnx_conformance.__file__).parent
    installed = package if folder == "onnx_conformance" else package / folder
    files = [it.relative_to(ROOT / folder) for it in (ROOT / folder).rglob("*.*")]
    assert [it for it in files if it.suffix != ".pyc" and not (installed / it).exists()] == []


def test_the_suite_ignores_the_project_around_it(tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('not ours')")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --not-ours")
    output = run(tmp_path, "test", "-q", "-k", "fuse_gemm", "-n", "2", "--results", "out/r.json")
    results = json.loads((tmp_path / "out" / "r.json").read_text())["results"]
    assert {result["verdict"] for result in results} == {"equal"}
    assert "skipped" not in output


def test_list_and_export_agree(tmp_path):
    listed = json.loads(run(tmp_path, "list", "--json"))
    run(tmp_path, "export", "cases")
    for transform in listed:
        exported = {path.stem for path in (tmp_path / "cases" / transform["name"]).iterdir()}
        assert exported == set(transform["cases"])
    assert len(list((tmp_path / "cases" / "test_cases").iterdir())) == 33


def test_each_command_in_the_readme_runs(tmp_path):
    run_page = runpy.run_path(str(ROOT / "tests" / "docs" / "pages.py"))["run_page"]
    run_page(ROOT / "README.md", tmp_path)
    assert (tmp_path / "baseline.json").exists()
