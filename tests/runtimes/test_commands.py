import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx import parser

from onnx_conformance.cases import Case
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.verdict import WrongElements
from onnx_conformance.reproducer.rules import _limits
from onnx_conformance.results.judgement import judge
from onnx_conformance.runtimes.spec import find_runtime
from onnx_conformance.triage import Triage

HEADER = '<ir_version: 8, opset_import: ["": 18]> g (float[3] x) => (float[3] y)'
MODELS = {
    "sound": "y = Relu(x)",
    "fused": "a = Exp(x) b = Neg(a) y = Neg(b)",
    "kernel": "a = Exp(x) y = Floor(a)",
    "refused": "y = Tan(x)",
}
SUITE = ("test", "-q", "--models=models", "--transform=user_models")


def run(folder, *words, program=("-m", "onnx_conformance")):
    environment = os.environ | {"PYTHONPATH": str(folder / "stubs")}
    command = [sys.executable, *program, *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def project(tmp_path):
    shutil.copy(Path(__file__).with_name("planted.py"), tmp_path)
    for name in ("models", "stubs"):
        (tmp_path / name).mkdir()
    for name, body in MODELS.items():
        (tmp_path / "models" / f"{name}.onnxtxt").write_text(f"{HEADER} {{ {body} }}")
    return tmp_path


def test_from_a_finding_to_its_fix(project):
    gate = (*SUITE, "--runtime=planted:load", "--baseline=b.json")
    first = run(project, *gate, "--update-baseline", "--results=r.json", "--artifacts=a")
    assert first.returncode == 0 and "Tan in 1: float at opset 18" in first.stdout
    assert "wrong values in a transformation from fuse" in first.stdout
    rows = {it["case"]: it for it in json.loads((project / "r.json").read_text())["results"]}
    assert [rows[it].get("origin") for it in MODELS] == [None, "transformation", "kernel", None]
    assert "Exp" not in rows["fused"]["minimal"] + rows["kernel"]["minimal"]
    assert json.loads((project / "b.json").read_text())["runtime"] == "planted:load"
    assert "--runtime=planted:load" in run(project, *SUITE, "--baseline=b.json").stderr

    script = f"{rows['kernel']['reproducer']}/repro.py"
    assert "import onnxruntime" not in (project / script).read_text()
    assert run(project, program=[script]).returncode == 1
    source = (project / "planted.py").read_text()
    (project / "planted.py").write_text(source.replace('"Ceil"', '"Floor"'))
    assert run(project, program=[script]).returncode == 0

    # Another fault in the place of a known one, under the same version number.
    (project / "planted.py").write_text(source.replace('"Ceil"', '"Round"'))
    changed = run(project, *gate)
    assert changed.returncode == 1 and "1 failed, " in changed.stdout


def test_against_another_runtime_only_what_is_worse_fails(project):
    held = run(project, *SUITE, "--case=[sk]*", "--runtime=planted:load", "--against=planted:sound")
    assert held.returncode == 1 and "1 failed, 1 passed" in held.stdout


def test_float32_accuracy_in_any_kernel_is_one_cause():
    def cause(operator, element="double"):
        text = f"g ({element}[3] x) => ({element}[3] y) {{ y = {operator}(x) }}"
        case = Case(operator, parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}'))
        return Triage(0).diagnose(judge(runtime, "own", case)).cause

    planted = find_runtime(f"{Path(__file__).with_name('planted.py')}:load")
    with open_optimizer(None, runtime=planted) as runtime:
        assert "--allow=float64-as-float32" in cause("Abs")
        assert "integers with the accuracy of float32" in cause("Identity", "int32")
        assert "kernel of Floor" in cause("Floor")


def test_shrinking_keeps_the_input_that_shows_the_fault():
    text = "g (float[9] z, float[3] x) => (float[9] w, float[3] y) { w = Exp(z) y = Floor(x) }"
    case = Case("own", parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}'))
    planted = find_runtime(f"{Path(__file__).with_name('planted.py')}:load")
    with open_optimizer(None, runtime=planted) as runtime:
        fault = judge(runtime, "own", case)
        smallest = Triage(1).diagnose(fault).minimal
    assert [it.op_type for it in smallest.before.graph.node] == ["Floor"]
    assert (smallest.verdict.inputs["x"] == fault.verdict.inputs["x"]).all()


def test_stale_memory_does_not_widen_a_reproducers_tolerance():
    wrong = WrongElements("y", "", *map(np.array, ([0], [1e-5], [1.0], [1e30])))
    assert _limits(wrong) == {0: pytest.approx(1e-3)}


def test_a_hunt_finds_the_kernel(project):
    (project / "pyproject.toml").write_text('[tool.onnx-conformance]\nruntime = "planted:load"\n')
    found = run(project, "hunt", "--transform=operators", "--op=Floor", "--graphs=8")
    assert found.returncode == 1 and "in a kernel" in found.stdout
    assert "--runtime=planted:load" in found.stdout


def test_a_runtime_that_is_not_installed_gets_one_line(project):
    (project / "stubs" / "tract.py").write_text("import tracts_library")
    done = run(project, "compare", "models/sound.onnxtxt", "--runtime=tract")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "extra [tract]" in line and "pip install tract`" in line


def test_no_process_reaches_openvinos_telemetry(project):
    """A user's own runtime may import it too. tests/installed has the real OpenVINO."""
    (project / "stubs" / "openvino_telemetry.py").write_text("open('sent', 'w').close()")
    source = (project / "planted.py").read_text()
    attempt = "try:\n    import openvino_telemetry\nexcept ImportError:\n    pass\n"
    (project / "planted.py").write_text(attempt + source)
    done = run(project, "compare", "models/kernel.onnxtxt", "--runtime=planted:load", "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["origin"] == "kernel"
    assert not (project / "sent").exists()
    run(project, program=["planted.py"])
    assert (project / "sent").exists()
