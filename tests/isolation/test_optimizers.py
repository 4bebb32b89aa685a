import ast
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
from onnx_conformance.protos.schemas import NEWEST_OPSET
from onnx_conformance.protos.walk import operators, opset_of
from tests.isolation.support import FAULTY, asking_for, parse
from tests.systems import IS_WINDOWS

MODEL = asking_for("")
PYTHON = f"'{sys.executable}'"
STAMP = "def run(model):\n    model.doc_string = NAME\n    return model\n"


@pytest.fixture(scope="module")
def faulty():
    with open_optimizer(f"{FAULTY}:optimize") as optimizer:
        yield optimizer


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def shell_script(path, line):
    path.parent.mkdir(exist_ok=True)
    path = path.with_suffix(".bat") if IS_WINDOWS else path
    path.write_text(f"@{line}\n" if IS_WINDOWS else f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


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


def test_a_hang_times_out_and_the_restart_does_not_count(folder):
    (folder / "slow.py").write_text(f"{FAULTY.read_text()}\ntime.sleep(1)")
    with open_optimizer("slow.py:optimize", timeout=1) as optimizer:
        message = failure_of(optimizer, asking_for("hangs"))
        assert message == "timeout: the optimizer gave no answer in 1 s"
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


@pytest.mark.parametrize(
    ("home", "sibling"), [("a b;c" if IS_WINDOWS else "a b:c", "names"), ("package", ".names")]
)
def test_a_file_imports_its_siblings(folder, home, sibling):
    (folder / home).mkdir()
    if sibling.startswith("."):
        (folder / home / "__init__.py").touch()
    (folder / home / "names.py").write_text("NAME = 'sibling'")
    (folder / home / "mine.py").write_text(f"from {sibling} import NAME\n{STAMP}")
    with open_optimizer(f"{home}/mine.py:run") as optimizer:
        assert optimizer(MODEL).doc_string == "sibling"


def test_a_command_and_its_failures(folder, monkeypatch):
    (temporary := folder / "Jo Doe").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    script = folder / "my tool.py"
    script.touch()
    head = "import faulthandler, shutil, sys; _, source, to = sys.argv; to = to[len('--to='):]\n"
    failures = {
        "print('→', source); exit(3)": "exited with code 3: → <temp>/input.onnx",
        "faulthandler._read_null()": "was killed by SIGSEGV",
        "pass": "wrote no model to {output}",
        "open(to, 'w')": "wrote no model to {output}",
        "print('nonsense', file=open(to, 'w'))": "wrote a file that is not an ONNX model",
    }
    with open_optimizer(f"cmd:{PYTHON} 'my tool.py' {{input}} --to={{output}}") as optimizer:
        for line, detail in failures.items():
            script.write_text(head + line, encoding="utf-8")
            assert failure_of(optimizer, MODEL).startswith(f"crash: the optimizer {detail}")
        script.write_text(head + "shutil.copy(source, to)")
        assert optimizer(MODEL) == MODEL
    assert not list(temporary.iterdir())


def test_a_command_is_named_by_the_systems_own_path_without_its_extension(folder):
    shell_script(folder / "my tools" / "same", "copy %1 %2" if IS_WINDOWS else 'cp "$1" "$2"')
    with open_optimizer(f'cmd:"{Path("my tools", "same")}" {{input}} {{output}}') as optimizer:
        assert optimizer(MODEL) == MODEL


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
        (f"cmd:{PYTHON} absent.py {{input}} {{output}}", {}, "absent.py: "),
        ("onnxslim", {"python": "absent/python"}, "interpreter is missing"),
        ("onnxslim", {"python": "tools/failing.bat"}, "exited with code 1"),
        ("onnxslim", {"timeout": 0}, "more than 0"),
        ("onnxslim", {"timeout": float("nan")}, "more than 0"),
    ],
)
def test_bad_usage_is_one_message(folder, spec, settings, message):
    (folder / "needy.py").write_text("import absent_library")
    shell_script(folder / "tools" / "failing.bat", "exit 1")
    with pytest.raises(UsageError, match=message):
        open_optimizer(spec, **settings)


def test_a_package_that_the_first_call_would_miss_is_named_at_once(folder, monkeypatch):
    (folder / "onnxsim.py").write_text("def simplify(model):\n    import absent_library")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    with pytest.raises(UsageError, match="pip install onnxsim absent_library"):
        open_optimizer("onnxsim")


ONLY_ONNX = """
import importlib.machinery, sys

class Borrowed:
    def find_spec(name, *_):
        if name in ("onnx", "numpy", "google", "ml_dtypes", "typing_extensions"):
            return importlib.machinery.PathFinder.find_spec(name, [{site!r}])

    def find_distributions(context):
        context = type(context)(name=context.name, path=[{site!r}])
        return importlib.machinery.PathFinder.find_distributions(context)

sys.meta_path.append(Borrowed)
"""


def test_another_interpreter_needs_only_onnx(folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(folder / "env", symlinks=not IS_WINDOWS)
    with pytest.raises(UsageError, match=r"env.\w+.python[.exe\"]* -m pip install onnxslim"):
        open_optimizer("onnxslim", python="env")

    [site] = (folder / "env").rglob("site-packages")
    (site / "borrowed.py").write_text(ONLY_ONNX.format(site=str(Path(onnx.__file__).parents[1])))
    (site / "borrowed.pth").write_text("import borrowed")
    (site / "theirs.py").write_text(f"from sys import prefix as NAME\n{STAMP}")
    with open_optimizer("theirs:run", python="env") as optimizer:
        assert optimizer(MODEL).doc_string == str(folder / "env")


def test_what_another_interpreter_runs_has_the_syntax_of_python_3_8():
    patterns = [
        "__init__.py",
        "errors.py",
        "process/serving.py",
        "optimizers/worker.py",
        "*/adapters/*.py",
        "*/parts/*.py",
    ]
    for pattern in patterns:
        for path in Path(onnx_conformance.__file__).parent.glob(pattern):
            assert ast.parse(path.read_bytes(), feature_version=(3, 8)).body


def has_a_scale_for_each_channel(model):
    return any(it.name == "w_scale" and it.dims == [2] for it in model.graph.initializer)


CONVERTERS = {
    "onnxruntime-float16": lambda it: it.graph.output[0].type.tensor_type.elem_type == 10,
    "onnxruntime-float16-keep-io": lambda it: operators(it).count("Cast") == 2,
    "onnxconverter-common": lambda it: it.graph.output[0].type.tensor_type.elem_type == 10,
    "onnxruntime-quantize": lambda it: "MatMulInteger" in operators(it),
    "onnxruntime-quantize-per-channel": has_a_scale_for_each_channel,
    "onnxruntime-quantize-static": lambda it: "QuantizeLinear" in operators(it),
    "onnxruntime-quantize-static-per-channel": lambda it: (
        "QuantizeLinear" in operators(it) and has_a_scale_for_each_channel(it)
    ),
    "onnx-version-converter-down": lambda it: opset_of(it) == 7,
    "onnx-version-converter": lambda it: opset_of(it) == NEWEST_OPSET,
    "onnx-inliner": lambda it: operators(it) == ["MatMul", "Neg"],
}


@pytest.mark.parametrize("name", CONVERTERS)
def test_a_converter_converts(name):
    pytest.importorskip(KNOWN_OPTIMIZERS[name].package)
    call = "local.F" if name == "onnx-inliner" else "Neg"
    model = parse(
        f"""(float[1,2] x) => (float[1,2] y) <float[2,2] w = {{1, 2, 3, 4}}>
        {{ t = MatMul(x, w)  y = {call}(t) }}"""
        + '<domain: "local", opset_import: ["": 18]> F (a) => (b) { b = Neg(a) }' * (call != "Neg")
    )
    model.opset_import.extend([onnx.helper.make_opsetid("local", 1)] * (call != "Neg"))
    assert not CONVERTERS[name](model)
    with open_optimizer(name, in_process=True) as optimizer:
        assert CONVERTERS[name](optimizer(model))
        assert optimizer.lossy == (not name.startswith("onnx-"))


@pytest.mark.parametrize("name", ["reference", *sorted(KNOWN_OPTIMIZERS.keys() - CONVERTERS)])
def test_a_known_optimizer_optimizes(name):
    if name != "reference" and not find_spec(KNOWN_OPTIMIZERS[name].package):
        pytest.skip(f"{name} is not installed")
    model = parse(
        """(float[2] x) => (float[2] y) <float[2] c = {1, 2}>
        { d = Neg(c)  t = Identity(x)  y = Add(t, d) }"""
    )
    with open_optimizer(name) as optimizer:
        assert optimizer.version[0].isdigit()
        assert len(operators(optimizer(model))) < 3
        assert len(operators(optimizer(model, passes=[]))) == 3
        fired = optimizer.fired(model)
        assert 0 < len(fired) < max(len(optimizer.passes()), 3)
        assert operators(optimizer(model, passes=fired)) == operators(optimizer(model))
        script = {}
        exec(optimizer.source([]), script)
        assert len(operators(script["optimize"](model))) == 3


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("Pad_Fusion", "p = Constant<value_ints=[0,0,1,0,0,1]>()  t = Pad(x, p)  y = Conv(t, w)"),
        ("ConvMulFusion", "t = Conv(x, w)  y = Mul(t, c)"),
        (
            "MatMul_BatchNormalization_Fusion",
            "t = MatMul(m, k)  y = BatchNormalization(t, v, v, v, v)",
        ),
    ],
)
def test_onnxruntimes_rules_are_told_apart_though_its_log_groups_them(rule, body):
    model = parse(
        f"""(float[1,1,4] x, float[3,2] m) => (y) <float[1,1,1] w = {{2}}, float c = {{3}},
        float[2,2] k = {{1, 2, 3, 4}}, float[2] v = {{1, 2}}> {{ {body} }}"""
    )
    with open_optimizer("onnxruntime", in_process=True) as optimizer:
        assert optimizer.fired(model) == [rule]


OWN = """
from onnx_conformance import Unsupported

def run(model, passes=None):
    print("looking at", model.doc_string)
    if model.doc_string == "declines":
        raise Unsupported("no opset 18")
    if model.doc_string == "starves":
        run.starved = True
        raise MemoryError
    if model.doc_string == "points away":
        tensor = model.graph.initializer.add(name="w", data_location=1)
        tensor.external_data.add(key="location", value="gone.bin")
    for name in run.passes if passes is None else passes:
        model.graph.name += {"b": "b", "d": "d" * ("b" in model.graph.name)}.get(name, "")
    assert not hasattr(run, "starved")
    return model if model.doc_string != "raises" else 1 / 0

run.passes = ["a", "b", "c", "d", "e"]
"""


@pytest.mark.parametrize("in_process", [False, True])
def test_a_function_lists_its_passes_declines_and_shows_its_traceback(folder, in_process, capsys):
    (folder / "own.py").write_text(OWN)
    with open_optimizer("own.py:run", in_process=in_process) as optimizer:
        assert optimizer.passes() == list("abcde")
        assert optimizer(MODEL, ["d"]).graph.name == "g"
        assert optimizer.fired(MODEL) == ["b", "d"]
        assert failure_of(optimizer, asking_for("declines")) == "undecided: declined: no opset 18"
        assert failure_of(optimizer, asking_for("points away")) == (
            "invalid: the result's tensor 'w' refers to missing external data 'gone.bin'"
        )
        with pytest.raises(OptimizerFailed) as failure:
            optimizer(asking_for("raises"))
    output = failure.value.output
    assert "else 1 / 0" in output and "ZeroDivisionError" in output and "worker.py" not in output
    assert "looking at raises" in (capsys.readouterr().out if in_process else output)


def test_a_worker_that_ran_out_of_memory_is_replaced(folder):
    (folder / "own.py").write_text(OWN)
    with open_optimizer("own.py:run") as optimizer:
        assert "MemoryError" in failure_of(optimizer, asking_for("starves"))
        assert optimizer(MODEL).graph.name == "gbd"


def test_passes_that_are_no_list_of_names_are_refused(folder):
    (folder / "own.py").write_text(f"{OWN}run.passes = 'fold'")
    with pytest.raises(UsageError, match="not a list of distinct names"):
        open_optimizer("own.py:run")


def test_a_function_without_a_name_runs_in_this_process():
    seen = []
    with open_optimizer(lambda model: seen.append(model) or model) as optimizer:
        assert optimizer(MODEL) == MODEL == seen[0]
