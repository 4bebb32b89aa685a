import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest

from onnx_conformance.cases import Case, model
from onnx_conformance.cli import main
from onnx_conformance.hunting.composing import compose
from onnx_conformance.optimizers.reference import Reference
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import operators
from onnx_conformance.results.judgement import Judgement, judge
from onnx_conformance.triage.causes import guilty_pass, symptom
from onnx_conformance.triage.shrinking import shrink

PLANTED = f"--optimizer={Path(__file__).with_name('planted.py')}:optimize"
COMMAND = [sys.executable, "-m", "onnx_conformance"]


def hunt(folder, *arguments):
    folder.mkdir(exist_ok=True)
    words = [*COMMAND, "hunt", PLANTED, "--results=found.json", "--artifacts=faults", *arguments]
    code = subprocess.run(words, cwd=folder, capture_output=True).returncode
    return code, json.loads((folder / "found.json").read_text())["results"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    code, findings = hunt(folder, "--graphs=40")
    assert code == 1
    return folder, findings


def test_each_cause_is_reported_once_with_a_minimal_model(alone):
    folder, findings = alone
    models = {
        it["verdict"]: onnx.load(folder / it["reproducer"] / "before.onnx") for it in findings
    }
    assert [it["verdict"] for it in findings].count("crash") == 1
    assert operators(models["crash"]) == ["Transpose"]
    assert "values after rewriting Relu" in [it["cause"] for it in findings]
    assert operators(models["values"]) == ["Relu"]


def test_two_workers_find_what_one_does(alone, tmp_path):
    assert hunt(tmp_path, "--graphs=40", "-n", "2") == (1, alone[1])


def test_a_findings_command_repeats_it(alone, tmp_path):
    finding = alone[1][0]
    _, again = hunt(tmp_path, *shlex.split(finding["command"])[2:])
    assert again == [finding]


def test_ctrl_c_keeps_the_findings(tmp_path):
    words = [*COMMAND, "hunt", PLANTED, "--seconds=120", "--results=found.json"]
    found = tmp_path / "found.json"
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (found.exists() and "cause" in found.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "again: onnx-conformance hunt" in process.stdout.read()
    assert process.returncode == 1
    assert json.loads(found.read_text())["results"]


def test_composed_graphs_are_seeded_run_and_leave_the_reference_sound():
    graphs = [compose(f"0/{number}").model() for number in range(150)]
    assert graphs[7] == compose("0/7").model()
    verdicts = [judge(Reference(), "hunt", Case("composed", graph)).verdict for graph in graphs]
    assert [it.message for it in verdicts if it.is_fault] == []
    assert verdicts.count("equal") > 0.8 * len(graphs)
    assert sum(len(operators(graph)) for graph in graphs) > 5 * len(graphs)


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        (
            "(op_type:Mul): B has inconsistent type tensor(double)",
            "(op_type:Loop): [ShapeInferenceError] (op_type:Add): A has inconsistent type int",
            True,
        ),
        (
            "input 't7' of node: name: OpType: Sub is not output of any previous nodes.",
            "input 'x' of node: name: n OpType: Abs is not output of any previous nodes.",
            True,
        ),
        (
            "(op_type:Pad): shapes differ in dimension 0: (2) vs (3) (op_type:Split): uneven",
            "(op_type:Pad, node name: n): shapes differ in dimension 2: (1) vs (4)",
            True,
        ),
        ("(op_type:Pad): shapes differ", "(op_type:Resize): shapes differ", False),
    ],
)
def test_the_nodes_around_a_fault_do_not_change_its_symptom(one, other, are_alike):
    def symptom_of(detail):
        before = onnx.ModelProto()
        return symptom(Judgement("hunt", None, before, None, Verdict("invalid", detail), {}))

    assert (symptom_of(one) == symptom_of(other)) == are_alike


def test_a_wrong_shape_is_one_finding_whatever_trips_over_it(tmp_path):
    _, findings = hunt(tmp_path, "--graphs=120", f"{PLANTED}_shapes")
    assert [it["cause"] for it in findings if it["verdict"] != "values"] == [
        "shape after rewriting Flatten"
    ]


def test_a_fault_that_needs_a_constant_loses_what_computes_it():
    def folds_a_softmax(smaller):
        return "Softmax" in operators(smaller) and not smaller.graph.input

    text = """() => (y) { a = Neg(c)  b = Transpose(a)  y = Softmax(b) }
        <domain: "local", opset_import: ["": 18]> Unused (p) => (q) { q = Abs(p) }"""
    smallest = shrink(model(text, domains={"local": 1}, c=[[1.0, 2.0]])(), folds_a_softmax)
    assert (operators(smallest), list(smallest.functions)) == (["Softmax"], [])


@pytest.mark.parametrize(("guilty", "named"), [("b", "b"), ("ac", "a + c"), ("abcdf", None)])
def test_the_guilty_passes_are_named(guilty, named):
    class InPasses:
        def passes(self):
            return list("abcdef")

        def __call__(self, before, passes):
            is_wrong = set(guilty) <= set(passes)
            return model("(float[3] x) => (y) { y = Abs(x) }")() if is_wrong else before

    before = model("(float[3] x) => (y) { y = Relu(x) }")()
    assert guilty_pass(InPasses(), before) == named


@pytest.mark.parametrize("flag", ["--seconds=0", "--graphs=-1", "-nmany", "--optimizer=nothing"])
def test_bad_usage_exits_with_2(flag, capsys):
    assert main(["hunt", flag]) == 2
    assert capsys.readouterr().err.count("\n") == 1
