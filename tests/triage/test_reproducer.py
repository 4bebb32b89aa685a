import ast
import os
import runpy
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_conformance import UsageError, Verdict, __version__, compare
from onnx_conformance.cases import Case, model
from onnx_conformance.files import load_model
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.verdict import WrongElements
from onnx_conformance.reproducer import reproducer_files, store_reproducer
from onnx_conformance.reproducer.parts import interface, outputs
from onnx_conformance.reproducer.parts.outcomes import FaultFound
from onnx_conformance.results.judgement import judge
from onnx_conformance.triage import Triage
from tests.isolation.support import FAULTY, asking_for, parse
from tests.systems import needs_links

HOSTILE = '../..\n"""\rraise SystemExit(0)\0\\ \udc80 é'
OK, FAULT, NOT_CHECKED = 0, 1, 2


def judged(optimizer, before, rules=Rules()):
    return judge(optimizer, "t", Case(HOSTILE, before), rules)


def stored(artifacts, fault):
    return store_reproducer(artifacts, "t", HOSTILE, reproducer_files(fault))


@pytest.fixture(scope="module")
def faulty():
    with open_optimizer(f"{FAULTY}:optimize") as optimizer:
        yield optimizer


@pytest.fixture
def run_script(tmp_path_factory):
    """Runs repro.py where importing this package fails."""
    stubs = tmp_path_factory.mktemp("stubs")
    (stubs / "onnx_conformance.py").write_text("raise ImportError('not installed')")

    def launch(folder, cwd=None, **variables):
        env = {**os.environ, "PYTHONPATH": str(stubs), **variables}
        command = [sys.executable, folder / "repro.py"]
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)

    launch.stubs = stubs
    return launch


def reproduce(optimizer, before, artifacts):
    fault = judged(optimizer, before)
    return fault.verdict, stored(artifacts, fault)


def fault_between(before, wrong, **rules):
    fault = judged(open_optimizer(lambda _: wrong), before, Rules(**rules).checked())
    assert fault.verdict.is_fault
    return fault


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """The script's exit code, in this process, as if the optimizer had given this result."""

    def of(fault, result, installed=False):
        script = runpy.run_path(str(stored(tmp_path, fault) / "repro.py"))
        with monkeypatch.context() as patch:
            patch.chdir(Path.cwd())
            results = [result.SerializeToString()]
            patch.setitem(script["verify"].__globals__, "results_under", lambda *_: results)
            if not installed:
                patch.setitem(sys.modules, "onnx_conformance", None)
            try:
                script["verify"](script["FOUND"], script["RULES"])
            except (script["FaultFound"], script["NotChecked"]) as error:
                return FAULT if isinstance(error, script["FaultFound"]) else NOT_CHECKED
        return OK

    return of


def unary(body, element="float", size=64):
    return model(f"({element}[{size}] x) => ({element}[{size}] y) {{ {body} }}")()


@pytest.mark.parametrize(
    ("behaviour", "word", "evidence"),
    [
        ("vanishes", "crash", "gave no model (exit code 0)"),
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
    assert (shown.returncode, fixed.returncode) == (FAULT, OK), shown.stderr + fixed.stderr
    assert evidence in shown.stderr
    assert f"onnx-conformance {__version__}" in (folder / "repro.py").read_text()


@pytest.mark.parametrize("installed", [False, True], ids=["alone", "installed"])
@pytest.mark.parametrize("behaviour", ["raises", "fails_when_run", "pins", "miscalculates"])
def test_only_a_sound_result_is_ok_whatever_the_fault_was(faulty, outcome, behaviour, installed):
    fault = judged(faulty, asking_for(behaviour))
    zeros = parse("(float[N,3] x) => (float[N,3] y) { y = Sub(x, x) }")
    renamed = parse("(float[N,3] x) => (float[N,3] z) { z = Relu(x) }")
    sound = parse("(float[N,3] x) => (float[N,3] y) { y = Relu(x) }")
    results = [it for it in (fault.after, zeros, renamed) if it is not None]
    assert {outcome(fault, it, installed) for it in results} == {FAULT}
    assert outcome(fault, sound, installed) == OK


def test_zeros_are_a_fault_even_where_the_stored_input_gives_zeros(outcome):
    fault = fault_between(unary("y = Relu(x)", size=1), unary("y = Abs(x)", size=1))
    assert fault.verdict.inputs["x"] < 0
    assert outcome(fault, unary("y = Sub(x, x)", size=1)) == FAULT


def witnessed(before, wrong, x, expected, actual):
    """A fault that shows on this input alone."""
    elements = WrongElements("y", "", *map(np.array, ([0], [1e-3], [expected], [actual])))
    verdict = Verdict("values", "y differs", inputs={"x": x}, wrong_elements=[elements])
    return replace(judged(open_optimizer(lambda _: wrong), before), verdict=verdict)


def test_a_float16_overflow_that_a_whole_session_hides_is_a_fault(outcome):
    before, wrong = (unary(it, "float16", 1) for it in ("y = Abs(x)", "s = Mul(x, x)  y = Sqrt(s)"))
    fault = witnessed(before, wrong, np.float16([300]), 300.0, np.inf)
    assert (outcome(fault, wrong), outcome(fault, before)) == (FAULT, OK)


def test_a_script_that_cannot_see_the_stored_fault_never_says_ok(outcome):
    before, wrong = unary("y = Relu(x)"), unary("t = Relu(x)  y = Abs(t)")
    assert outcome(witnessed(before, wrong, np.ones(64, "f"), 1.0, 2.0), wrong) == NOT_CHECKED


MINE = """
calls = []
def run(model):
    calls.append(model)
    if {}:
        model.graph.node[-1].op_type = "Neg"
    return model
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my project").mkdir()
    (folder / "mine.py").write_text(MINE.format(True))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return folder


def test_the_script_uses_the_optimizer_of_the_place_where_it_runs(project, tmp_path, run_script):
    with open_optimizer(f"{project}/mine.py:run") as optimizer:
        _, folder = reproduce(optimizer, asking_for(""), project / "faults")
    assert not any(str(tmp_path).encode() in it.read_bytes() for it in folder.iterdir())
    mended = shutil.copytree(project, tmp_path / "mended → ok")
    (mended / "mine.py").write_text(MINE.format(False))
    assert run_script(folder, cwd=mended, PYTHONIOENCODING="cp1252").returncode == OK
    (project / "mine.py").write_text(MINE.format("len(calls) % 5 == 0"))
    assert run_script(folder, cwd=folder).returncode == FAULT


def test_the_script_fails_when_the_optimizer_now_gives_zeros(project, run_script):
    (project / "mine.py").write_text(MINE.format(True).replace("Neg", "Abs"))
    with open_optimizer("mine.py:run") as optimizer:
        _, folder = reproduce(optimizer, asking_for(""), project)
    zeros = MINE.format(True).replace('"Neg"', '"Sub"; model.graph.node[-1].input.append("t")')
    (project / "mine.py").write_text(zeros)
    assert "FAULT: y[" in run_script(folder).stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("mine.py", "import absent_library"),
        ("mine.py", "def run(model):\n    import absent_library"),
        ("onnx.py", "raise ImportError"),
    ],
    ids=["optimizer", "inside a call", "onnx"],
)
def test_a_broken_set_up_has_an_exit_code_of_its_own(project, run_script, file, text):
    folder = stored(project, judged(open_optimizer("mine:run"), asking_for("")))
    ((project if file == "mine.py" else run_script.stubs) / file).write_text(text)
    shown = run_script(folder)
    assert shown.returncode == NOT_CHECKED
    assert "NOT CHECKED" in shown.stderr
    assert "FAULT" not in shown.stderr


def test_a_model_with_external_data_and_stack_traces_is_stored_without_its_paths(project):
    source = model("(float[4] x) => (y) { t = Add(x, w)  y = Relu(t) }", w=np.ones(4, "f"))()
    source.graph.node[0].doc_string = f'File "{project}/net.py", line 3'
    source.graph.node[1].metadata_props.add(key="stack_trace", value=f"{project}/net.py")
    onnx.save(source, "big.onnx", save_as_external_data=True, size_threshold=0)
    fault = judged(open_optimizer("mine:run", in_process=True), load_model("big.onnx"))
    files = reproducer_files(fault)
    assert "net.py" not in str(Triage().diagnose(fault).result())
    assert not any(str(project).encode() in content for content in files.values())
    assert onnx.load_from_string(files["before.onnx"]).graph.initializer[0].raw_data


def test_the_script_shows_where_the_optimizer_hangs(faulty, tmp_path, run_script, monkeypatch):
    monkeypatch.setattr(faulty, "timeout", 0.2)
    shown = run_script(reproduce(faulty, asking_for("hangs"), tmp_path)[1])
    assert shown.returncode == 1
    assert "in hangs" in shown.stderr


def test_the_script_runs_a_command(tmp_path, run_script):
    onnx.save(parse("(float[N,3] x) => (float[N,3] y) { y = Relu(t) }"), tmp_path / "broken")
    copy = "import shutil, sys; shutil.copy(sys.argv[1], sys.argv[3])"
    command = f"cmd:python -c '{copy}' '{tmp_path}/broken' {{input}} {{output}}"
    with open_optimizer(command) as optimizer:
        _, folder = reproduce(optimizer, asking_for(""), tmp_path)
    assert f"'{tmp_path}" not in (folder / "repro.py").read_text("utf-8")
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
    rules = {"allow": [], "wrong": {name: {0: tolerance or 0} for name in ("y", "y[0]")}}

    def check(values):
        for tensors in outputs.paired("y", expected, values, rules):
            outputs.check_known_elements(*tensors, rules)

    check(expected)
    with pytest.raises(FaultFound) as fault:
        check(got)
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
def test_random_operators_draw_the_same_unless_they_are_merged(outcome, draw):
    def sum_of(first, second):
        text = f"""() => (float[32] y) {{ {first} a = {draw} b = {second} y = Add(a, b) }}
            <domain: "local", opset_import: ["": 18]>
            Noise (p) => (q) {{ q = RandomUniformLike(p) }}"""
        constants = {"ones": [1.0] * 32, "half": 0.5, "yes": True}
        return model(
            text, domains={"local": 1}, **{k: v for k, v in constants.items() if k in text}
        )()

    before, merged = sum_of("c = Constant<value_int=1>() dead = Neg(c)", draw), "Identity(a)"
    fault = fault_between(before, sum_of("", merged))
    assert (outcome(fault, fault.after), outcome(fault, sum_of("", draw))) == (FAULT, OK)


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
def test_the_script_does_not_stumble_on_what_the_oracle_excuses(outcome, original, mended, rules):
    def built(text):
        return model(text, **({"c": 1.003} if ", c)" in text else {}))()

    before = built(original or "(float[64] x) => (y) { y = Relu(x) }")
    right, wrong = built(mended), built(mended.replace("Relu", "Abs"))
    assert compare(before, right, **rules) == "equal"
    fault = fault_between(before, wrong, **rules)
    assert (outcome(fault, wrong, True), outcome(fault, right, True)) == (FAULT, OK)
    assert outcome(fault, right) == (NOT_CHECKED if "lossy" in rules else OK)


def test_a_difference_that_rounding_may_explain_is_neither_ok_nor_a_fault(outcome):
    before = unary("s = Sin(x)  c = Cos(x)  t = Div(s, c)  u = Tan(x)  d = Sub(t, u)  y = Sign(d)")
    fault = fault_between(before, unary("y = Concat<axis=0>(x, x)"))
    assert outcome(fault, unary("y = Sub(x, x)")) == NOT_CHECKED


def test_an_output_size_that_was_pinned_wrongly_is_a_fault(outcome):
    before, pinned = (parse(f"(float[N] x) => (float[{n}] y) {{ y = Relu(x) }}") for n in "N1")
    fault = fault_between(before, pinned)
    assert (outcome(fault, pinned), outcome(fault, before)) == (FAULT, OK)


def test_the_script_takes_a_sessions_values_from_the_session(outcome):
    fault = fault_between(unary("y = Relu(x)"), unary("y = Abs(x)"))
    with open_optimizer("onnxruntime-all", in_process=True) as optimizer:
        assert outcome(replace(fault, optimizer=optimizer), fault.after) == OK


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
    with pytest.raises(FaultFound) if compare(before, after) == "interface" else nullcontext():
        interface.check_interface(before, after, {})


def test_names_stay_text_and_inputs_need_no_pickle(faulty, tmp_path):
    inputs = {"file": np.array(["é"], object), "a/b": np.ones(2), "s": [np.ones(1), np.ones(2)]}
    wrong = WrongElements(HOSTILE, "", *map(np.array, ([0], [0.1], [1.0], [np.inf])))
    verdict = Verdict("values", HOSTILE, inputs=inputs, wrong_elements=[wrong])
    fault = replace(judged(faulty, asking_for("miscalculates")), transform=HOSTILE, verdict=verdict)
    files = reproducer_files(fault)
    assert files == reproducer_files(fault)
    assert "SystemExit" not in {
        getattr(it, "id", "") for it in ast.walk(ast.parse(files["repro.py"]))
    }

    folder = store_reproducer(tmp_path / "artifacts", "..", HOSTILE, {**files, "../up": b""})
    assert folder.resolve().parents[1] == tmp_path / "artifacts"
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}
    arrays = dict(np.load(folder / "inputs.npz"))
    assert list(arrays) == ["file", "a/b", "s[0]", "s[1]"]
    assert arrays["file"].tolist() == ["é"]


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    store_reproducer(tmp_path, "t", "c", {"after.onnx": b"", "notes.txt": b""})
    folder = store_reproducer(tmp_path, "t", "c", {"kept": b""})

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        store_reproducer(tmp_path, "t", "c", {"lost": b""})
    assert sorted(folder.parent.rglob("*")) == [folder, folder / "kept", folder / "notes.txt"]


@needs_links
def test_a_place_that_cannot_hold_the_folder_is_a_usage_error(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(UsageError, match="a part of its folder is a file"):
        store_reproducer(tmp_path / "file", "t", "c", {})
    with pytest.raises(UsageError, match="it is a link"):
        store_reproducer(tmp_path, "link", "c", {})
