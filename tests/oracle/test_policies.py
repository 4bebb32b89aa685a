"""Policies, adapters and definitions excuse a change of form, and never a wrong value."""

import json

import numpy as np
import onnx
import pytest

from onnx_conformance import Adapters, UsageError, compare, optimize
from onnx_conformance.cli import main


def model(text, opset=18, domains=""):
    return onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}{domains}]> g {text}'
    )


def declared(inputs, outputs, body):
    return model(f"({inputs}) => ({outputs}) {{ {body} }}")


SUB = declared("float[3] a, float[3] b", "float[3] y", "t = Sub(a, b)  y = Relu(t)")
DROPOUT = declared(
    "float[64] x, bool training",
    "float[64] y",
    "r = Constant<value_float=0.5>()  y = Dropout(x, r, training)",
)
UNUSED = declared("float[3] u, float[3] a", "float[3] y", "y = Relu(a)")
RELU = declared("float[9] a", "float[9] y", "y = Relu(a)")
ALLOWED = [
    ("renamed", SUB, "float[3] b, float[3] t", "float[3] a", "y = Sub(b, t)  a = Relu(y)", True),
    ("renamed", SUB, "float[3] b, float[3] a", "float[3] y", "t = Sub(a, b)  y = Relu(t)", False),
    ("dropped-inputs", UNUSED, "float[3] a", "float[3] y", "u = Abs(a)  y = Relu(a)", True),
    ("dropped-inputs", DROPOUT, "float[64] x", "float[64] y", "y = Identity(x)", False),
    ("dropped-inputs,renamed", UNUSED, "float[3] p", "float[3] q", "q = Relu(p)", True),
    ("retyped", RELU, "float16[9] a", "float16[9] y", "y = Relu(a)", True),
    ("retyped", RELU, "double[9] a", "double[9] y", "y = Relu(a)", True),
    ("retyped", RELU, "float16[9] a", "float16[9] y", "y = Abs(a)", False),
    ("retyped", RELU, "double[9] a", "double[9] y", "y = Abs(a)", False),
]


@pytest.mark.parametrize(("policy", "before", "inputs", "outputs", "body", "is_sound"), ALLOWED)
def test_a_policy_still_compares_values(policy, before, inputs, outputs, body, is_sound):
    after = declared(inputs, outputs, body)
    assert compare(before, after) == "interface"
    assert compare(before, after, allow=[policy]) == ("equal" if is_sound else "values")


@pytest.mark.parametrize(
    ("policy", "inputs", "outputs", "body"),
    [
        ("retyped", "int64[9] a", "float[9] y", "t = Cast<to=1>(a)  y = Relu(t)"),
        ("renamed", "float[9] p, float[9] q", "float[9] y", "y = Relu(p)"),
        ("dropped-inputs", "float[9] p", "float[9] y", "y = Relu(p)"),
    ],
)
def test_a_policy_allows_no_other_change(policy, inputs, outputs, body):
    assert compare(RELU, declared(inputs, outputs, body), allow=[policy]) == "interface"


def test_a_result_for_the_runtime_alone_need_not_pass_the_checker():
    unsorted = declared("float[3] a, float[3] b", "float[3] y", "y = Relu(t)  t = Sub(a, b)")
    assert compare(SUB, unsorted) == "invalid"
    assert compare(SUB, unsorted, allow=["runtime-only"]) == "equal"
    unsorted.graph.node[1].op_type = "Add"
    assert compare(SUB, unsorted, allow=["runtime-only"]) == "values"


TO_NHWC = "(x) => (y) { y = Transpose<perm=[0,2,3,1]>(x) }"


@pytest.mark.parametrize(("axis", "verdict"), [(3, "equal"), (1, "values")])
def test_a_changed_layout_is_judged_on_its_values(axis, verdict):
    before = declared("float[N,3,3,3] x", "float[N,3,3,3] y", "y = Softmax<axis=1>(x)")
    after = declared("float[N,3,3,3] x", "float[N,3,3,3] y", f"y = Softmax<axis={axis}>(x)")
    adapt = Adapters(inputs={"x": TO_NHWC}, outputs={"y": TO_NHWC})
    assert compare(before, after, adapt=adapt) == verdict


@pytest.mark.parametrize(("scale", "verdict"), [(255, "equal"), (256, "values")])
def test_preprocessing_that_was_folded_in(scale, verdict):
    step = "(p) => (q) <float s = {255}> { f = Cast<to=1>(p)  q = Div(f, s) }"
    body = f"f = Cast<to=1>(a)  s = Constant<value_float={scale}.0>()  y = Div(f, s)"
    after = declared("uint8[9] a", "float[9] y", body)
    assert compare(RELU, after, adapt=Adapters(preprocess={"a": step})) == verdict


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("z", TO_NHWC, "given for input 'z', but there are only a"),
        ("a", "(x) => (y) {", "is not a graph"),
        ("a", "(x, w) => (y) { y = Add(x, w) }", "one output from one input"),
    ],
)
def test_a_bad_adapter_is_named(name, text, message):
    with pytest.raises(UsageError, match=message):
        compare(RELU, RELU, adapt=Adapters(inputs={name: text}))


def definitions(folder, body, domain="", opset=13):
    path = folder / "ops.onnxtxt"
    path.write_text(
        f'<ir_version: 8, opset_import: ["": {opset}]> g () => () {{}}\n'
        f'<domain: "{domain}", opset_import: ["": {opset}]> Plugin <top> (x) => (y) {{ {body} }}'
    )
    return path


CLIP = """lo = Constant<value_float=0.0>()  hi = Constant<value_float: float = @top>()
y = Clip(x, lo, hi)"""
RELU6 = "(float[9] x) => (float[9] y) <float lo = {0}, float hi = {6}> { y = Clip(x, lo, hi) }"


@pytest.mark.parametrize("domain", ["", "vendor"])
@pytest.mark.parametrize("opset", [12, 13, 21])
def test_a_definition_gives_an_operator_its_meaning(tmp_path, domain, opset):
    def lowered(top):
        call = f"{domain}.Plugin".lstrip(".")
        text = f"(float[9] x) => (float[9] y) {{ y = {call}<top={top}>(x) }}"
        return model(text, opset, f', "{domain}": 1' if domain else "")

    path, before = definitions(tmp_path, CLIP, domain), model(RELU6, opset)
    assert compare(before, lowered(6.0), op_definitions=path) == "equal"
    assert compare(lowered(6.0), before, op_definitions=path) == "equal"
    assert compare(before, lowered(5.0), op_definitions=path) == "values"
    for pair, word in (((before, lowered(6.0)), "invalid"), ((lowered(6.0), before), "undecided")):
        verdict = compare(*pair)
        assert verdict == word and "Plugin with --op-definitions" in verdict.detail


def test_a_definition_keeps_its_meaning_in_another_opset(tmp_path):
    path = definitions(tmp_path, "y = Softmax<axis=1>(x)", opset=11)
    shapes = "(float[2,3,4] x) => (float[2,3,4] y)"
    plugin = model(f"{shapes} {{ y = Plugin<top=0.0>(x) }}")
    assert (
        compare(model(f"{shapes} {{ y = Softmax<axis=1>(x) }}"), plugin, op_definitions=path)
        != "equal"
    )


@pytest.mark.parametrize(
    ("body", "opset", "message"),
    [
        ("y = Plugin(x)", 13, "recursive: Plugin -> Plugin"),
        ("y = Relu(x)", 99, "has opset 99"),
        ("y = Relu(x", 13, "ops.onnxtxt: "),
        ("y = Relu(z)", 13, "definition of Plugin is not valid"),
    ],
)
def test_bad_definitions_are_one_line(tmp_path, capsys, body, opset, message):
    path = definitions(tmp_path, body, opset=opset)
    assert main(["compare", "a.onnx", "b.onnx", f"--op-definitions={path}"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    onnx.save(UNUSED, "a.onnx")
    onnx.save(declared("float[3] a", "float[3] y", "y = Relu(a)"), "b.onnx")
    onnx.save(declared("float[3] a", "float[3] y", "y = Abs(a)"), "wrong.onnx")
    return lambda text: (tmp_path / "pyproject.toml").write_text(f"[tool.onnx-conformance]\n{text}")


def test_pyproject_gives_defaults_and_saved_inputs_show_the_fault(project, capsys):
    assert main(["compare", "a.onnx", "b.onnx"]) == 1
    project('allow = ["dropped-inputs"]')
    assert main(["compare", "a.onnx", "b.onnx", "--save-inputs=x.npz"]) == 0
    assert "x.npz was not written" in capsys.readouterr().err
    assert main(["compare", "a.onnx", "wrong.onnx", "--save-inputs=x.npz", "--json"]) == 1
    first = json.loads(capsys.readouterr().out)
    assert np.load("x.npz")["a"].min() < 0
    assert main(["compare", "a.onnx", "wrong.onnx", "--inputs=x.npz", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["detail"] == first["detail"]
    assert main(["compare", "a.onnx", "wrong.onnx", "--save-inputs=a.onnx"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('alow = ["renamed"]', "did you mean allow?"),
        ('allow = ["anything"]', "there is no policy 'anything'"),
        ('lossy = "no"', "must be true or false"),
        ("allow = [", "is not valid TOML"),
    ],
)
def test_a_bad_setting_is_named(project, capsys, text, message):
    project(text)
    assert main(["compare", "a.onnx", "b.onnx"]) == 2
    assert message in capsys.readouterr().err


def test_optimize_keeps_what_a_policy_allows():
    pytest.importorskip("onnxslim")
    result = optimize(UNUSED, optimizers="onnxslim", allow=["dropped-inputs"])
    assert [it.name for it in result.graph.input] == ["a"]
