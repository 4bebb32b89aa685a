"""A user's test file, in a project of their own."""

import re
import subprocess
import sys

import pytest

from onnx_conformance.files.shell import split_command
from onnx_conformance.gate import Baseline
from onnx_conformance.results import Result
from tests.suite.running import SHIPPED, run_suite

HEAD = """
import pytest
from onnx_conformance.files.shell import split_command
from onnx_conformance.cases import Case, model, none_of
from onnx_conformance.suite import each_case

CASE = Case("neg[1]", model("(float[2] x) => (y) { y = Neg(x) }"), none_of("Neg"))

def drop_neg(model):
    print("dropping")
    model.graph.node[0].op_type = "Abs"
    return model

def give_up(model):
    secret = 42
    raise KeyError
"""
ONE_CASE = "def test_it(conformance):\n    conformance.check('mine', CASE)\n"
OVERRIDE = "@pytest.fixture\ndef optimizer():\n    return {}\n"


@pytest.fixture
def run(tmp_path):
    def run(body, *arguments):
        (tmp_path / "test_mine.py").write_text(HEAD + body)
        return run_suite(tmp_path, *arguments, command=SHIPPED, cwd=tmp_path)

    return run


def test_cases_bound_to_a_pass_run_alone_and_again(run):
    body = (
        "@each_case('mine', [CASE], optimizer=drop_neg)\n"
        "def test_it(conformance, transform, case):\n"
        "    conformance.check(transform, case)\n"
    )
    first = run(body, "test_mine.py", "-x")
    assert first.results["mine", "neg[1]"]["verdict"] == "values"
    assert "dropping" in first.output
    line = re.search(r"again: onnx-conformance test (.*)", first.output)[1]
    again = run(body, *split_command(line))
    assert (again.code, list(again.results)) == (1, [("mine", "neg[1]")])


@pytest.mark.parametrize(("given", "said"), [("drop_neg", ": values"), ("3", "must be a function")])
def test_an_overridden_fixture_is_judged_or_refused(run, given, said):
    done = run(OVERRIDE.format(given) + ONE_CASE, "test_mine.py")
    assert done.code == 1
    assert said in done.output


def test_own_cases_do_not_pass_on_the_reference_by_oversight(run):
    forgotten = run(ONE_CASE, "test_mine.py")
    assert forgotten.code == 1
    assert "no --optimizer was given" in forgotten.output
    assert run(ONE_CASE, "test_mine.py", "--optimizer=reference").code == 0


def test_a_test_file_may_load_the_plugin_for_its_models(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "pytest_plugins = ['onnx_conformance.plugin']\n"
        "def test_it(relu6):\n    assert relu6.graph.node\n"
    )
    assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path).returncode == 0


def test_the_debugger_stops_inside_the_optimizer(run, tmp_path):
    (tmp_path / "scripted.py").write_text(
        "import pdb\n"
        "class Pdb(pdb.Pdb):\n"
        "    def cmdloop(self):\n"
        "        print('secret is', self.curframe.f_locals['secret'])\n"
    )
    debugging = ("--pdb", "--pdbcls=scripted:Pdb", "--optimizer=test_mine:give_up")
    assert "secret is 42" in run(ONE_CASE, "test_mine.py", *debugging).output


def test_a_known_fault_hides_no_later_case_of_its_test(run, tmp_path):
    body = (
        "def test_it(conformance):\n"
        "    for name in ('known', 'sound'):\n"
        "        conformance.check('mine', Case(name, CASE.source))\n"
    )
    entries = [Result("mine", "known", "values"), Result("mine", "sound", "equal")]
    Baseline(entries).write(tmp_path / "known.json")
    words = ("--optimizer=test_mine:drop_neg", "--in-process", "--baseline=known.json")
    done = run(body, "test_mine.py", *words)
    assert done.code == 1
    assert "worse: mine/sound" in done.output
    assert "the baseline has only the verdict of 1 fault" in done.output
