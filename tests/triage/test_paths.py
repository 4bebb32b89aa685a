"""What people attach to a bug report holds no absolute path."""

import json
from pathlib import Path

import pytest

from onnx_conformance.cases import Case, model
from onnx_conformance.cli import main
from onnx_conformance.files.relative import relative_path, with_relative_paths
from onnx_conformance.files.stable import stable_output
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.results.judgement import judge
from tests.systems import not_on_windows

RAISES = """
import json, onnx
def run(model):
    try:
        json.loads("{")
    except ValueError:
        print("reading", __file__)
        onnx.load(__file__ + ".absent")
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    for folder in ("my project/src", "other", "home/ann"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "my project")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home/ann"))
    return Path.cwd()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('File "{top}/my project/src/a b.py", line 3', 'File "src/a b.py", line 3'),
        ("at {top}/my project/src/a.cc:12: failed", "at src/a.cc:12: failed"),
        ("--optimizer={top}/other/a.py:run", "--optimizer=../other/a.py:run"),
        ("cmd:{top}/home/ann/tool {{input}} > /dev/null", "cmd:~/tool {input} > /dev/null"),
        ("node '/lib/layer.0/Add' reads /tmp/Conv_output_0", None),
        ("a / b, https://example.org/tmp and x/tmp/y", None),
    ],
)
def test_paths_become_relative_and_names_stay(project, text, expected):
    assert with_relative_paths(text.format(top=project.parent)) == (expected or text)


@not_on_windows("such folders")
@pytest.mark.parametrize("path", ["/usr/home/ann/a.py", "/usr/src/app/a.py", "/dev/shm/ann/a.py"])
def test_only_the_systems_own_programs_stay_absolute(project, monkeypatch, path):
    assert relative_path(path).startswith("../")
    assert relative_path("/usr/bin/python3") == "/usr/bin/python3"
    monkeypatch.setenv("HOME", str(Path(path).parent))
    assert relative_path(path) == "~/a.py"


def test_what_a_program_printed_names_no_folder_on_another_drive(project):
    """Under Wine, the tests and the temporary folder are on different drives."""
    shown = stable_output(f'File "{__file__}"').split('"')[1]
    assert shown.endswith("/test_paths.py") and not Path(shown).anchor


def test_a_traceback_names_no_absolute_path(project):
    (project / "src/mine.py").write_text(RAISES)
    with open_optimizer(f"{project}/src/mine.py:run") as optimizer:
        fault = judge(optimizer, "t", Case("c", model("(float[2] x) => (y) { y = Relu(x) }")))
    row = fault.result_with_evidence()
    assert optimizer.spec == "src/mine.py:run"
    assert "'src/mine.py.absent'" in row.detail
    for place in ("reading src/mine.py", 'File "src/mine.py"', 'File "json/', 'File "onnx/'):
        assert place in row.output


@pytest.mark.parametrize("page", ["report.html", "report.md"])
def test_a_report_of_an_earlier_releases_results_holds_none(project, page):
    row = {"transform": "t", "case": "c", "verdict": "crash", "reproducer": f"{project}/src"}
    row |= {"output": f'File "{project}/src/a.py"', "command": f"x --models='{project}/src'"}
    results = {"format": 1, "optimizer": {"spec": f"{project}/src/a.py:run"}, "results": [row]}
    files = [project / name for name in ("a.json", "b.json")]
    for file in files:
        file.write_text(json.dumps(results))
    assert main(["report", *map(str, files), "-o", page]) == 0
    assert "src/a.py" in Path(page).read_text()
    assert "my project" not in Path(page).read_text()
