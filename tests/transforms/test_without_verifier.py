"""The reference is right by itself. onnxruntime alone judges here, with no excuse for rounding."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_conformance import registry
from onnx_conformance.cases import model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.files import load_model
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import PRESETS, apply
from onnx_conformance.rewrite.runtime import session_of

CORNER_MODELS = sorted(Path(__file__).with_name("corner_models").glob("*.onnxtxt"))
each_preset = pytest.mark.parametrize("preset", PRESETS)


def counting_feed(source):
    feed = {}
    for declared in source.graph.input:
        kind = declared.type.tensor_type
        shape = [dim.dim_value for dim in kind.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        feed[declared.name] = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    return feed


def assert_right(before, after, feed):
    onnx.checker.check_model(after, full_check=True)
    runs = (session_of(it.SerializeToString()).run(None, feed) for it in (before, after))
    for expected, got in zip(*runs, strict=True):
        # Two units of float16, and no absolute tolerance.
        np.testing.assert_allclose(got, expected, rtol=2e-3, strict=True)


@each_preset
@pytest.mark.parametrize("path", CORNER_MODELS, ids=lambda path: path.stem)
def test_on_a_corner_of_the_specification(path, preset):
    before, witness = load_model(path), path.with_suffix(".inputs.json")
    if witness.exists():
        feed = {
            name: np.array(it["values"], it["dtype"]).reshape(it["shape"])
            for name, it in json.loads(witness.read_text()).items()
        }
    else:
        feed = counting_feed(before)
    assert_right(before, apply(before, preset=preset), feed)


def test_on_the_cases_that_aim_their_own_inputs():
    aimed = [
        (transform, source)
        for family in ("chains", "conv", "fuse_gemm", "lowering")
        for transform in registry.transform_names(family)
        for case in cases_of(transform)
        if not case.expect and (source := case.model()).graph.input[0].name == "bytes"
    ]
    assert len(aimed) >= 20
    for transform, before in aimed:
        for after in (apply(before, [transform]), *(apply(before, preset=it) for it in PRESETS)):
            assert_right(before, after, counting_feed(before))


BRANCH = "{0}_branch = {0} () => (float[2] {0}_y) {{ {0}_y = {1} }}"
IF = f"If<{BRANCH.format('then', 'Neg(q)')}, {BRANCH.format('else', 'Abs(x)')}>(go)"


@pytest.mark.parametrize(
    ("after_the_division", "stays"),
    [
        ("y = Ceil(q)", True),
        ("t = Transpose(q)  u = Add(t, x)  y = Round(u)", True),
        ("y = Cast<to=7>(q)", True),
        ("y = Acos(q)", True),
        ("y = Pow(q, x)", True),
        (f"t = {IF}  y = Floor(t)", True),
        ("y = Cast<to=11>(q)", False),
        ("t = Tanh(q)  y = Floor(t)", False),
        ("s = Shape(q)  y = Equal(s, s)", False),
        ("s = Mul(q, q)  m = ReduceMean(s)  y = Sqrt(m)", False),
    ],
)
def test_a_division_stays_only_before_a_step_or_an_edge(after_the_division, stays):
    source = model(
        f"(float[2] x, bool go) => (y) {{ q = Div(x, d)  {after_the_division} }}", d=41.0
    )
    assert ("Div" in operators(apply(source(), ["defuse_div"]))) == stays


def test_a_division_by_a_power_of_two_is_exact():
    source = model("(float[2] x) => (y) { q = Div(x, d)  y = Floor(q) }", d=8.0)
    assert operators(apply(source(), ["defuse_div"])) == ["Mul", "Floor"]


def test_a_stray_subnormal_weight_does_not_stop_a_fusion():
    weight = np.array([[1, 1e-5], [1, 1]], np.float16)
    text = "(float16[2,2] x) => (y) { h = MatMul(x, w)  y = Mul(h, s) }"
    assert operators(apply(model(text, w=weight, s=np.float16(0.5))())) == ["MatMul"]


@pytest.mark.parametrize(
    ("inputs", "body", "default", "override"),
    [
        ("int64[2] c", "t = Reshape(x, c)  y = Transpose(t)", [1, 6], [3, 2]),
        ("int64[1] c", "t = Tile(x, c)  y = Size(t)", [1], [2]),
        ("float[N] c", "t = Concat<axis=0>(x, c)  y = Shape(t)", [1.0], np.ones(3, np.float32)),
    ],
)
def test_no_shape_rests_on_a_default(inputs, body, default, override):
    before = model(f"(float[6] x, {inputs}) => (y) {{ {body} }}", c=default)()
    for dim in before.graph.output[0].type.tensor_type.shape.dim:
        dim.Clear()
    del before.graph.value_info[:]
    after = apply(before)
    assert_right(before, after, {"x": np.ones(6, np.float32), "c": np.asarray(override)})


def test_an_opset_that_onnxruntime_lacks_is_still_rewritten():
    text = "(float[2,2] x) => (y) { t = Transpose(x)  y = Transpose<perm=[0,1]>(t) }"
    too_new = model(text)()
    too_new.opset_import[0].version = onnx.defs.onnx_opset_version()
    assert operators(apply(too_new, ["fuse_transposes"])) == ["Transpose"]


GELU = "d = Div(x, root)  e = Erf(d)  g = Add(e, one)  p = Mul(x, g)  h = Mul(p, half)"
RMS = "p = Mul(x, x)  m = ReduceMean<axes=[-1]>(p)  e = Add(m, one)  r = Sqrt(e)  d = Div(x, r)"


@pytest.mark.parametrize(
    ("formula", "constants"),
    [
        (GELU, {"root": 2**0.5, "half": 0.5}),
        (f"{RMS}  h = Mul(d, gain)", {"gain": weights(4)}),
    ],
)
def test_a_formula_that_the_opset_cannot_name_stays_whole(formula, constants):
    text = f"(float[2,3,4] x) => (y) {{ {formula}  y = MatMul(h, w) }}"
    before = model(text, w=weights(4, 4), one=1.0, opset=13, **constants)()
    assert operators(apply(before)) == operators(before)
    assert operators(apply(before, ["fuse_gemm_mul_add"])) != operators(before)
