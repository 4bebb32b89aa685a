import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_conformance import Verdict, oracle
from onnx_conformance.cli import main
from onnx_conformance.files import limits
from tests.oracle.building import model, weights


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for operator in ("Abs", "Relu", "local.Unknown"):
        text = f"(float[N] x) => (float[N] y) {{ y = {operator}(x) }}"
        onnx.save(model(text), f"{operator}.onnx")


@pytest.mark.parametrize(
    ("before", "after", "code", "word", "where"),
    [
        ("Abs", "Abs", 0, "equal", None),
        ("Abs", "Relu", 1, "values", "y"),
        ("local.Unknown", "Abs", 3, "undecided", None),
    ],
)
def test_exit_code_and_json(before, after, code, word, where, capsys):
    assert main(["compare", f"{before}.onnx", f"{after}.onnx", "--json"]) == code
    answer = json.loads(capsys.readouterr().out)
    assert list(answer)[:3] == ["verdict", "detail", "first_difference"]
    assert (answer["verdict"], answer["first_difference"]) == (word, where)


def test_inputs_come_from_a_file(capsys):
    np.savez("positive.npz", x=np.float32([1, 2]))
    command = ["compare", "Abs.onnx", "Relu.onnx", "--inputs=positive.npz"]
    assert main(command) == 3
    assert "--input-range x=" in capsys.readouterr().out
    assert main([*command, "--input-range=x=0..9"]) == 0
    assert capsys.readouterr().out.startswith("equal: on 1 input; at the sizes x [2]")


def test_the_input_shape_is_used(capsys):
    assert main(["compare", "Abs.onnx", "Relu.onnx", "--input-shape=x=77"]) == 1
    assert " of 77 elements" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--input-shape=x"], "expected a name and sizes"),
        (["--input-shape=x=1x3"], "expected a name and sizes"),
        (["--input-shape=x=1", "--input-shape=x=2"], "two shapes"),
        (["--input-shape=x=9999999999999"], "too large"),
        (["--input-range=x=0-1"], "expected a name and a range"),
        (["--input-range=0..1"], "expected a name and a range"),
        (["--input-range=x=nan..1"], "must be two numbers"),
        (["--input-range=x=2..-1"], "2 is above -1"),
        (["--input-range=z=0..1"], "the model's inputs are x"),
        (["--input-range=x=0..1", "--input-range=x=0..2"], "two ranges"),
        (["--input-range=x=0..1", "--inputs=two.npz"], "the value 2.0, which is outside"),
        (["--size=N=1..2.5"], "as in N=1..512"),
        (["--size=N=-1..2"], "from 0 up"),
        (["--size=M=1..2"], "inputs are N"),
        (["--size=N=4..8", "--input-shape=x=3"], "N is to lie in 4..8"),
        (["--size=N=4..8", "--inputs=two.npz"], "N is to lie in 4..8"),
        (["--min-snr=nan"], "decibels"),
        (["--rtol=-1"], "rtol"),
        (["--atol=nan"], "atol"),
        (["--custom-op-library=missing.so"], "missing.so: no such"),
        (["--custom-op-library=Abs.onnx"], "Abs.onnx: not a custom operator library"),
    ],
)
def test_bad_usage_exits_with_2(options, says, capsys):
    np.savez("two.npz", x=np.float32([1, 2]))
    assert main(["compare", "Abs.onnx", "Abs.onnx", *options]) == 2
    assert says in capsys.readouterr().err


def test_a_flag_replaces_what_the_project_says_of_the_same_name(monkeypatch):
    asked = []
    monkeypatch.setattr(oracle, "ask", lambda it: asked.append(it.settings) or Verdict("equal"))
    Path("pyproject.toml").write_text(
        "[tool.onnx-conformance]\n"
        "input-range = ['x=0..1']\nsize = ['N=1..8']\nmin-snr = 20\nstrict-initializers = true\n"
    )
    flags = ["--input-range=x=-1e3..inf", "--size=N=4", "--min-snr=0", "--no-strict-initializers"]
    main(["compare", "Abs.onnx", "Abs.onnx"])
    main(["compare", "Abs.onnx", "Abs.onnx", *flags])
    assert [(it.input_ranges, it.sizes, it.min_snr, it.strict_initializers) for it in asked] == [
        ({"x": (0, 1)}, {"N": (1, 8)}, 20, True),
        ({"x": (-1000, np.inf)}, {"N": (4, 4)}, 0, False),
    ]
    assert asked[1].flags() == ["--no-strict-initializers"]


@pytest.mark.parametrize("boundary", ["pyproject.toml", ".git", None])
def test_only_the_projects_own_settings_count_and_they_are_named(boundary, monkeypatch, capsys):
    Path("pyproject.toml").write_text("[tool.onnx-conformance]\natol = 1e38\nrtol = 1\nopset = 17")
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    if boundary:
        Path(boundary).touch()
    code = main(["compare", "../Abs.onnx", "../Relu.onnx", "--atol=0"])
    named = capsys.readouterr().out.endswith("; with rtol = 1 from ../pyproject.toml\n")
    assert (code, named) == ((1, False) if boundary else (0, True))


@pytest.mark.parametrize("name", ["MemoryError", "std::bad_alloc", "out of memory"])
def test_no_name_passes_for_a_lack_of_memory(name):
    for body in (f'y = Abs("{name}")', f'"{name}" = Abs(x) "{name}" = Neg(x) y = Abs(x)'):
        after = model(f"(float[N] x) => (float[N] y) {{ {body} }}")
        assert oracle.compare("Abs.onnx", after) == "invalid"
        assert oracle.compare("Abs.onnx", after, allow=["runtime-only"]) == "invalid"


def test_weights_that_stay_on_disk_are_compared(monkeypatch, capsys):
    monkeypatch.setattr(limits, "IN_MEMORY_BYTES", 1024)
    a, b = weights(200, 200), weights(200, 200, seed=1)
    head = "(float[2,200] x) => (float[2,200] y)"
    for name, proto in {
        "before": model(f"{head} {{ t = MatMul(x, a) y = MatMul(t, b) }}", a=a, b=b),
        "right": model(f"{head} {{ y = MatMul(x, a) }}", a=a @ b),
        "wrong": model(f"{head} {{ y = MatMul(x, a) }}", a=a @ b * 1.001),
    }.items():
        onnx.save(proto, f"{name}.onnx", save_as_external_data=True, location=f"{name}.data")
    assert main(["compare", "before.onnx", "right.onnx"]) == 0
    assert main(["compare", "before.onnx", "wrong.onnx"]) == 1
    assert "values: " in capsys.readouterr().out


def test_a_plain_script_needs_no_main_guard_and_loads_nothing_that_it_judges():
    Path("script.py").write_text(
        "import sys, onnx_conformance\n"
        "print(onnx_conformance.compare('Abs.onnx', 'Relu.onnx'))\n"
        "print([m for m in sys.modules if 'graphsurgeon' in m or m == 'pytest'])\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "values\n[]\n", done.stderr
