import ast
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_conformance import UsageError, Verdict, compare
from onnx_conformance.cases import Case, model
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.verdict import WrongElements
from onnx_conformance.reproducer import reproducer_files, store_reproducer
from onnx_conformance.reproducer.parts import interface, outputs, run
from onnx_conformance.results.judgement import judge
from tests.isolation.support import FAULTY, asking_for, parse

HOSTILE = '../..\n"""\rraise SystemExit(0)\0\\ \udc80 é'


def judged(optimizer, before, rules=Rules()):
    return judge(optimizer, "t", Case(HOSTILE, before), rules)


def stored(artifacts, fault):
    return store_reproducer(artifacts, "t", HOSTILE, reproducer_files(fault))


@pytest.fixture(scope="module")
def faulty():
    with open_optimizer(f"{FAULTY}:optimize") as optimizer:
        yield optimizer


@pytest.fixture
def run_script(tmp_path):
    """Runs repro.py from another folder, where importing this package fails."""
    (tmp_path / "onnx_conformance.py").write_text("raise ImportError('not installed')")

    def launch(folder, **variables):
        env = {**os.environ, "PYTHONPATH": str(tmp_path), **variables}
        command = [sys.executable, folder / "repro.py"]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return launch


def reproduce(optimizer, before, artifacts):
    fault = judged(optimizer, before)
    return fault.verdict, stored(artifacts, fault)


def passes_its_check(artifacts, fault, result):
    """Runs the script's check in this process, as if the optimizer had given this result."""
    script = runpy.run_path(str(stored(artifacts, fault) / "repro.py"))
    try:
        script["check"](fault.before, result, script["RULES"])
    except SystemExit as end:
        assert "FAULT" in str(end)
        return False
    return True


@pytest.mark.parametrize(
    ("behaviour", "word", "evidence"),
    [
        ("vanishes", "crash", "gave no model (exit code 0)"),
        ("fails_when_run", "invalid", "does not run in onnxruntime"),
        ("pins", "interface", "input 'x'"),
        ("miscalculates", "values", "FAULT: y["),
    ],
)
def test_the_script_fails_until_the_fault_is_fixed(
    faulty, tmp_path, run_script, behaviour, word, evidence
):
    verdict, folder = reproduce(faulty, asking_for(behaviour), tmp_path)
    assert verdict == word
    assert onnx.load(folder / "before.onnx") == asking_for(behaviour)
    assert (folder / "after.onnx").exists() == (word != "crash")
    assert list(np.load(folder / "inputs.npz")) == ["x"]
    shown, fixed = run_script(folder), run_script(folder, FIXED="1")
    assert (shown.returncode, fixed.returncode) == (1, 0), shown.stderr + fixed.stderr
    assert evidence in shown.stderr


def test_the_script_shows_where_the_optimizer_hangs(faulty, tmp_path, run_script, monkeypatch):
    monkeypatch.setattr(faulty, "timeout", 0.2)
    shown = run_script(reproduce(faulty, asking_for("hangs"), tmp_path)[1])
    assert shown.returncode == 1
    assert "in hangs" in shown.stderr


def test_the_script_runs_a_command(tmp_path, run_script):
    onnx.save(parse("(float[N,3] x) => (float[N,3] y) { y = Relu(t) }"), tmp_path / "broken")
    command = f"""cmd:sh -c 'cp {tmp_path}/broken "$1"' {{input}} {{output}}"""
    with open_optimizer(command) as optimizer:
        _, folder = reproduce(optimizer, asking_for(""), tmp_path)
    assert "does not pass the full checker" in run_script(folder).stderr


@pytest.mark.parametrize(
    ("expected", "got", "tolerance", "evidence"),
    [
        (np.zeros((1, 3)), np.zeros(3), None, "was float64[1, 3] and is now float64[3]"),
        (np.zeros(3), np.zeros(3, "f"), None, "is now float32[3]"),
        (np.array(1.0), np.array(1.001), 1e-4, "expected 1.0, got 1.001"),
        (np.array([np.nan, 1]), np.array([1.0, 1]), None, "expected nan"),
        (np.array([2**60]), np.array([2**60 + 1]), None, f"got {2**60 + 1}"),
        (np.array(["a"], object), np.array(["b"], object), None, "expected a, got b"),
        ([np.zeros(1)], [], None, "had 1 items"),
        ([np.zeros(1)], [np.ones(1)], None, "y[0][0]"),
    ],
)
def test_each_way_in_which_outputs_differ(expected, got, tolerance, evidence):
    rules = {"tolerances": {name: {0: tolerance or 0} for name in ("y", "y[0]")}}
    outputs.compare("y", expected, expected, rules)
    with pytest.raises(SystemExit) as fault:
        outputs.compare("y", expected, got, rules)
    assert evidence in str(fault.value)


@pytest.mark.parametrize(
    "draw",
    [
        "RandomUniform<shape=[32]>()",
        "Dropout(ones, half, yes)",
        "local.Noise(ones)",
        """If(yes) <then_branch = one () => (float[32] t) { t = RandomNormalLike(ones) },
            else_branch = other () => (float[32] e) { e = Neg(ones) }>""",
    ],
    ids=["generator", "dropout", "function", "branch"],
)
def test_random_operators_draw_the_same_unless_they_are_merged(tmp_path, monkeypatch, draw):
    def sum_of(first, second):
        text = f"""() => (float[32] y) {{ {first} a = {draw} b = {second} y = Add(a, b) }}
            <domain: "local", opset_import: ["": 18]>
            Noise (p) => (q) {{ q = RandomUniformLike(p) }}"""
        constants = {"ones": [1.0] * 32, "half": 0.5, "yes": True}
        return model(
            text, domains={"local": 1}, **{k: v for k, v in constants.items() if k in text}
        )()

    np.savez(tmp_path / "inputs.npz")
    monkeypatch.setattr(run, "__file__", str(tmp_path / "repro.py"))
    before = sum_of("c = Constant<value_int=1>() dead = Neg(c)", draw)
    rules = {"tolerances": {"y": dict.fromkeys(range(32), 1e-6)}}
    outputs.check(before, sum_of("", draw), rules)
    with pytest.raises(SystemExit, match="FAULT"):
        outputs.check(before, sum_of("", "Identity(a)"), rules)


SIGNATURE = "(float[64] x) => (float[64] y, float[64] z)"
# Rounding decides each z, so that a correct rewrite changes it by a whole step.
ORIGINAL = "{ y = Relu(x)  a = Mul(x, c)  b = Div(a, c)  d = Sub(b, x)  z = Sign(d) }"
SIMPLIFIED = "{ y = Relu(x)  d = Sub(x, x)  z = Sign(d) }"
HALF = "(float16[64] x) => (float16[64] y) { y = Relu(x) }"


@pytest.mark.parametrize(
    ("original", "mended", "rules"),
    [
        (SIGNATURE + ORIGINAL, SIGNATURE + SIMPLIFIED, {}),
        (None, "(float[64] p) => (float[64] q) { q = Relu(p) }", {"allow": ["renamed"]}),
        (None, HALF, {"allow": ["retyped"], "rtol": 0.01}),
        (None, "(float[64] x) => (y) { t = Relu(x)  y = Mul(t, c) }", {"rtol": 0.01}),
        (None, HALF, {"lossy": True, "rtol": 0.01}),
        (
            "(float[64] x, float[1] unread) => (y) { y = Relu(x) }",
            "(float[64] x) => (y) { y = Relu(x) }",
            {"allow": ["dropped-inputs"]},
        ),
    ],
    ids=["step", "renamed", "retyped", "rtol", "lossy", "dropped"],
)
def test_the_script_does_not_stumble_on_what_the_oracle_excuses(tmp_path, original, mended, rules):
    def built(text):
        return model(text, **({"c": 1.003} if ", c)" in text else {}))()

    before = built(original or "(float[64] x) => (y) { y = Relu(x) }")
    right, wrong = built(mended), built(mended.replace("Relu", "Abs"))
    assert compare(before, right, **rules) == "equal"
    with open_optimizer("copy:deepcopy", in_process=True) as optimizer:
        fault = replace(judged(optimizer, before, Rules.of(**rules)), after=wrong)
    fault = replace(fault, verdict=compare(before, wrong, **rules))
    assert fault.verdict == "values"
    assert not passes_its_check(tmp_path, fault, wrong)
    assert passes_its_check(tmp_path, fault, right)


def test_the_script_takes_a_sessions_values_from_the_session(tmp_path, monkeypatch):
    before = model("(float[4] x) => (y) { y = Relu(x) }")()
    np.savez(tmp_path / "inputs.npz", x=np.float32([-1, 2, -3, 4]))
    monkeypatch.setattr(run, "__file__", str(tmp_path / "repro.py"))
    saved, rules = model("(float[4] x) => (y) { y = Abs(x) }")(), {"tolerances": {"y": {0: 0.0}}}
    outputs.check(before, saved, {**rules, "session": ("ORT_ENABLE_ALL", [])})
    with pytest.raises(SystemExit, match="FAULT"):
        outputs.check(before, saved, rules)


@pytest.mark.parametrize(
    "signature",
    [
        "(float[N,3] x, float[?] w) => (float[N,3] y)",
        "(float[N,3] x, float[M] w) => (float[N,3] y)",
        "(float[N,3] x, float[4] w) => (float[N,3] y)",
        "(float[2,3] x, float[?] w) => (float[N,3] y)",
        "(float[K,3] x, float[?] w) => (float[N,3] y)",
        "(float[N,K] x, float[?] w) => (float[N,3] y)",
        "(float[N,3] x, float[?,1] w) => (float[N,3] y)",
        "(float[N,3] x, double[?] w) => (float[N,3] y)",
        "(float[?] w, float[N,3] x) => (float[N,3] y)",
        "(float[N,3] x) => (float[N,3] y)",
        "(float[N,3] x, float[?] w) => (float[N,3] y, float[N,3] x)",
        "(float[N,3] x, float[?] w) => (float[?,?] y)",
    ],
)
def test_the_script_and_the_oracle_agree_on_interfaces(signature):
    before = parse("(float[N,3] x, float[?] w) => (float[N,3] y) { y = Relu(x) }")
    after = parse(signature + "{ y = Relu(x) }")
    shown = interface.difference(before, after, {}) is not None
    assert shown == (compare(before, after) == "interface")


def test_names_stay_text_and_inputs_need_no_pickle(faulty, tmp_path):
    inputs = {"file": np.array(["é"], object), "a/b": np.ones(2), "s": [np.ones(1), np.ones(2)]}
    wrong = WrongElements(HOSTILE, "", *map(np.array, ([0], [0.1], [1.0], [np.inf])))
    verdict = Verdict("values", HOSTILE, inputs=inputs, wrong_elements=[wrong])
    fault = replace(judged(faulty, asking_for("miscalculates")), transform=HOSTILE, verdict=verdict)
    files = reproducer_files(fault)
    assert files == reproducer_files(fault)
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(files["repro.py"])))

    folder = store_reproducer(tmp_path / "artifacts", "..", HOSTILE, {**files, "../up": b""})
    assert folder.resolve().parents[1] == tmp_path / "artifacts"
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}
    arrays = dict(np.load(folder / "inputs.npz"))
    assert list(arrays) == ["file", "a/b", "s[0]", "s[1]"]
    assert arrays["file"].tolist() == ["é"]


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    store_reproducer(tmp_path, "t", "c", {"stale": b""})
    folder = store_reproducer(tmp_path, "t", "c", {"kept": b""})

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        store_reproducer(tmp_path, "t", "c", {"lost": b""})
    assert sorted(folder.parent.rglob("*")) == [folder, folder / "kept"]


def test_a_place_that_cannot_hold_the_folder_is_a_usage_error(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(UsageError, match="a part of its folder is a file"):
        store_reproducer(tmp_path / "file", "t", "c", {})
    with pytest.raises(UsageError, match="it is a link"):
        store_reproducer(tmp_path, "link", "c", {})
