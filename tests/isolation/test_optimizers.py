import ast
import shlex
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

import onnx
import pytest

import onnx_conformance
from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers import KNOWN_OPTIMIZERS, OptimizerFailed, open_optimizer
from onnx_conformance.protos.walk import operators
from tests.isolation.support import FAULTY, asking_for, parse

MODEL = asking_for("")
STAMP = "def run(model):\n    model.doc_string = NAME\n    return model\n"


@pytest.fixture(scope="module")
def faulty():
    with open_optimizer(f"{FAULTY}:optimize") as optimizer:
        yield optimizer


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def failure_of(optimizer, model):
    with pytest.raises(OptimizerFailed) as failure:
        optimizer(model)
    return failure.value.verdict.message


@pytest.mark.parametrize(
    ("behaviour", "detail"),
    [
        (
            "raises",
            "raised ValueError in raises (faulty.py): "
            "<object object at <address>> in <temp>/a.onnx, pid <id>",
        ),
        (
            "wraps_its_error",
            "raised KeyError in wraps_its_error (faulty.py): 'perm'; "
            "and so it raised RuntimeError in wraps_its_error (faulty.py): a pass failed",
        ),
        ("exits", "raised SystemExit in exits (faulty.py): 0"),
        ("segfaults", "was killed by SIGSEGV"),
        ("returns_none", "returned None, not a ModelProto"),
        ("returns_pair", "returned an object of type tuple, not a ModelProto"),
    ],
)
def test_a_crash_is_the_verdict_of_one_call(faulty, behaviour, detail):
    assert failure_of(faulty, asking_for(behaviour)) == f"crash: the optimizer {detail}"
    assert faulty(MODEL) == MODEL


def test_a_hang_times_out_and_the_restart_does_not_count():
    with open_optimizer(f"{FAULTY}:optimize", timeout=0.3) as optimizer:
        message = failure_of(optimizer, asking_for("hangs"))
        assert message == "timeout: the optimizer gave no answer in 0.3 s"
        assert optimizer(MODEL) == MODEL


def test_a_flood_is_harmless(faulty, capfd):
    assert faulty(asking_for("floods")) == asking_for("floods")
    assert capfd.readouterr() == ("", "")


def test_the_argument_is_left_alone_and_results_repeat(faulty):
    model = asking_for("gambles")
    first, second = faulty(model), faulty(model)
    faulty.close()
    assert first == second == faulty(model) != model == asking_for("gambles")


def test_a_module_in_the_working_directory_with_a_dotted_attribute(folder):
    source = f"__version__ = NAME = '1.2'\n{STAMP}class Passes:\n    run = run"
    (folder / "mine.py").write_text(source)
    with open_optimizer("mine:Passes.run") as optimizer:
        assert (optimizer.name, optimizer.version, optimizer.passes()) == ("mine", "1.2", [])
        assert optimizer(MODEL).doc_string == "1.2"
        with pytest.raises(UsageError, match="cannot run passes alone"):
            optimizer(MODEL, passes=["a"])


@pytest.mark.parametrize(("home", "sibling"), [("a b:c", "names"), ("package", ".names")])
def test_a_file_imports_its_siblings(folder, home, sibling):
    (folder / home).mkdir()
    if sibling.startswith("."):
        (folder / home / "__init__.py").touch()
    (folder / home / "names.py").write_text("NAME = 'sibling'")
    (folder / home / "mine.py").write_text(f"from {sibling} import NAME\n{STAMP}")
    with open_optimizer(f"{home}/mine.py:run") as optimizer:
        assert optimizer(MODEL).doc_string == "sibling"


def test_a_command_and_its_failures(folder, monkeypatch):
    (folder / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "tmp"))
    script = folder / "my tool.sh"
    script.touch()
    failures = {
        'echo "cannot read $1" >&2; exit 3': "exited with code 3: cannot read <temp>/input.onnx",
        "kill -s SEGV $$": "was killed by SIGSEGV",
        "true": "wrote no model to {output}",
        ': > "${2#--to=}"': "wrote no model to {output}",
        'echo nonsense > "${2#--to=}"': "wrote a file that is not an ONNX model",
    }
    with open_optimizer("cmd:sh 'my tool.sh' {input} --to={output}") as optimizer:
        for line, detail in failures.items():
            script.write_text(line)
            assert failure_of(optimizer, MODEL).startswith(f"crash: the optimizer {detail}")
        script.write_text('cp "$1" "${2#--to=}"')
        assert optimizer(MODEL) == MODEL
    assert not list((folder / "tmp").iterdir())


@pytest.mark.parametrize(
    ("spec", "settings", "message"),
    [
        ("onnxslimm", {}, "Did you mean onnxslim"),
        ("mine:", {}, "module:function"),
        ("absent.py:run", {}, "absent.py: there is no such Python file"),
        ("needy.py:run", {}, "no module named 'absent_library'.*pip install absent_library"),
        ("json:absent", {}, "has no attribute 'absent'"),
        ("json:__name__", {}, "not a function"),
        ("cmd:", {}, "lacks {input}"),
        ("cmd:cp {input}", {}, "lacks {output}"),
        ("cmd:cp '{input} {output}", {}, "No closing quotation"),
        ("cmd:absent-program {input} {output}", {}, "absent-program: .* missing"),
        (f"cmd:{shlex.quote(sys.executable)} absent.py {{input}} {{output}}", {}, "absent.py: "),
        ("onnxslim", {"python": "absent/python"}, "interpreter is missing"),
        ("onnxslim", {"python": "false"}, "exited with code 1"),
        ("onnxslim", {"timeout": 0}, "more than 0"),
        ("onnxslim", {"timeout": float("nan")}, "more than 0"),
    ],
)
def test_bad_usage_is_one_message(folder, spec, settings, message):
    (folder / "needy.py").write_text("import absent_library")
    with pytest.raises(UsageError, match=message):
        open_optimizer(spec, **settings)


def test_a_package_that_the_first_call_would_miss_is_named_at_once(folder, monkeypatch):
    (folder / "onnxsim.py").write_text("def simplify(model):\n    import absent_library")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    with pytest.raises(UsageError, match="pip install onnxsim absent_library"):
        open_optimizer("onnxsim")


def test_another_interpreter_needs_only_onnx(folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(folder / "env", symlinks=True)
    with pytest.raises(UsageError, match="env/bin/python -m pip install onnxslim"):
        open_optimizer("onnxslim", python="env/bin/python")

    [site] = (folder / "env").glob("lib/*/site-packages")
    for entry in Path(onnx.__file__).parents[1].iterdir():
        if entry.name.startswith(("onnx-", "numpy", "google", "ml_dtypes", "typing_extensions")):
            (site / entry.name).symlink_to(entry)
    (site / "onnx").symlink_to(Path(onnx.__file__).parent)
    (site / "theirs.py").write_text(f"from sys import prefix as NAME\n{STAMP}")
    with open_optimizer("theirs:run", python="env/bin/python") as optimizer:
        assert optimizer(MODEL).doc_string == str(folder / "env")


def test_what_another_interpreter_runs_has_the_syntax_of_python_3_8():
    patterns = [
        "__init__.py",
        "serving.py",
        "optimizers/worker.py",
        "*/adapters/*.py",
        "*/parts/*.py",
    ]
    for pattern in patterns:
        for path in Path(onnx_conformance.__file__).parent.glob(pattern):
            assert ast.parse(path.read_text(), feature_version=(3, 8)).body


@pytest.mark.parametrize("name", ["reference", *KNOWN_OPTIMIZERS])
def test_a_known_optimizer_optimizes(name):
    if name != "reference" and not find_spec(name):
        pytest.skip(f"{name} is not installed")
    model = parse(
        """(float[2] x) => (float[2] y) <float[2] c = {1, 2}>
        { d = Neg(c)  t = Identity(x)  y = Add(t, d) }"""
    )
    with open_optimizer(name) as optimizer:
        assert optimizer.version[0].isdigit()
        assert len(operators(optimizer(model))) < 3
        assert bool(optimizer.passes()) == (name in ("reference", "onnxoptimizer", "onnxslim"))
        if optimizer.passes():
            assert "Identity" in operators(optimizer(model, passes=[]))
            alone = (optimizer(model, passes=[one]) for one in optimizer.passes())
            assert any("Identity" not in operators(result) for result in alone)
