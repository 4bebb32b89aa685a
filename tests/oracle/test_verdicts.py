"""Each verdict that does not take a tolerance."""

import numpy as np
import pytest
from onnx import helper

from onnx_conformance import assert_equivalent, compare
from onnx_conformance.oracle import InterfaceChange, sample_inputs, why_unrunnable
from tests.oracle.building import model

BODY = "{ y = Neg(x) z = Abs(x) }"
ORIGINAL = f"(float[N,3] x, float[?] u) => (float[N,3] y, float[N,3] z) {BODY}"
ENDLESS = """(float[2] x) => (float[2] y) {
    y = Loop(, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
        d = Identity(c) w = Neg(v) }> }"""
IDENTITY = "(float[2] x) => (float[2] y) { y = Identity(x) }"


@pytest.mark.parametrize(
    ("old", "new", "word", "says"),
    [
        (", float[?] u", "", "interface", "input u was dropped"),
        ("float[?] u", "float[?] u, float v", "interface", "input v was added"),
        ("float[?] u", "float[?] v", "interface", "renamed"),
        ("float[?] u", "double[?] u", "interface", "retyped from float to double"),
        ("float[?] u", "float[4] u", "interface", "pinned"),
        ("float[?] u", "float[?,?] u", "interface", "went from [?] to [?, ?]"),
        ("y, float[N,3] z", "z, float[N,3] y", "interface", "reordered"),
        (", float[N,3] z", "", "interface", "output z was dropped"),
        (
            "float[N,3] z) { y = Neg(x) z = Abs(x)",
            "bool[N,3] z) { y = Neg(x) z = IsNaN(x)",
            "dtype",
            "bool",
        ),
        ("Abs(x)", "Abs(nothing)", "invalid", "full checker"),
        ("Abs(x)", "local.Unknown(x)", "invalid", "does not load"),
        ("float[?] u", "float[named] u", "equal", ""),
    ],
)
def test_a_change_gets_its_verdict(old, new, word, says):
    verdict = compare(model(ORIGINAL), model(ORIGINAL.replace(old, new)))
    assert (verdict, says in verdict.detail) == (word, True), verdict.message


def test_shapes_are_not_broadcast():
    text = "(float[N] x) => (float[?] y) { s = Shape(x) y = %s }"
    assert (
        compare(model(text % "Expand(c, s)", c=[1.0]), model(text % "Abs(c)", c=[1.0])) == "shape"
    )


def test_a_result_that_fails_on_an_input_is_invalid():
    text = "(float[N] x) => (float[?] y) { y = Reshape(x, s) }"
    verdict = compare(model(text, s=[-1]), model(text, s=[3]))
    assert verdict == "invalid"
    assert verdict.inputs["x"].shape != (3,)


def test_a_checker_error_that_the_original_shares_is_no_fault():
    sloppy = model(IDENTITY)
    sloppy.graph.output[0].type.tensor_type.ClearField("shape")
    assert "full checker" in why_unrunnable(sloppy)
    assert compare(sloppy, sloppy) == "equal"


def test_an_original_that_does_not_load_is_undecided():
    unknown = model(IDENTITY.replace("Identity", "local.Unknown"))
    verdict = compare(unknown, unknown)
    assert verdict == "undecided"
    assert not verdict
    assert "--custom-op-library" in verdict.detail
    assert sample_inputs(unknown) is None


def test_a_result_that_kills_onnxruntime_is_invalid_and_the_next_comparison_works():
    text = "(int32[1] x) => (int32[1] y) { y = Div(x, c) }"
    before, after = (model(text, c=np.int32([c])) for c in (1, -1))
    verdict = compare(before, after, inputs={"x": np.int32([-(2**31)])})
    assert verdict in ("invalid", "equal")  # Not every processor traps on this division.
    assert verdict or "killed by SIGFPE" in verdict.detail
    assert compare(before, after) == "values"


def test_a_result_that_hangs_is_invalid():
    verdict = compare(model(IDENTITY), model(ENDLESS, go=True))
    assert (verdict, "hangs" in verdict.detail) == ("invalid", True)


def listed_initializer(body):
    return model(
        f"(float[2] x, float[2] c) => (float[2] y) {{ {body} }}", c=[1.0, 2.0], k=[1.0, 2.0]
    )


@pytest.mark.parametrize(
    "after",
    [
        model("(float[2] x) => (float[2] y) { y = Add(x, c) }", c=[1.0, 2.0]),
        listed_initializer("y = Add(x, k)"),
    ],
    ids=["dropped", "listed_but_folded"],
)
def test_initializers_listed_as_inputs_that_the_author_chose_must_count(after):
    before = listed_initializer("y = Add(x, c)")
    assert compare(before, after) == "interface"
    assert compare(before, after, strict_initializers=True) == "interface"
    assert compare(before, before, strict_initializers=True) == "equal"


def test_a_declared_pin_is_judged_against_its_declaration():
    dynamic, pinned = model(ORIGINAL), model(ORIGINAL.replace("[N", "[7"))
    change = InterfaceChange(pinned={"x": [7, 3]})
    assert compare(dynamic, pinned, interface=change) == "equal"
    assert compare(dynamic, dynamic, interface=change) == "interface"
    assert compare(dynamic, pinned, input_shapes={"x": [7, 3]}) == "interface"


@pytest.mark.parametrize(
    ("rows", "result", "target", "word"),
    [
        ("N", "?", [-1], "equal"),
        ("2", "?", [-1], "interface"),
        ("N", "?", [6], "invalid"),
        ("N", "6", [-1], "shape"),
    ],
)
def test_freed_axes_are_run_at_other_sizes(rows, result, target, word):
    text = "(float[%s,3] x) => (float[%s] y) { y = Reshape(x, s) }"
    before, after = model(text % (2, 6), s=[6]), model(text % (rows, result), s=target)
    assert compare(before, after, interface=InterfaceChange(freed={"x": [0]})) == word


def noise(body, functions=""):
    return model(f"(float[8] x) => (float[8] y) {{ {body} }}", functions=functions)


TWO_DRAWS = "a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)"
DRAW = '<domain: "local", opset_import: ["": 18]> Draw (i) => (o) { o = RandomNormalLike(i) }'


@pytest.mark.parametrize(
    ("after", "word"),
    [
        (noise(TWO_DRAWS), "equal"),
        (noise("q = RandomNormalLike(x) p = RandomNormalLike(x) y = Sub(p, q)"), "equal"),
        (noise("a = local.Draw(x) b = local.Draw(x) y = Sub(a, b)", DRAW), "equal"),
        (noise("a = RandomNormalLike(x) y = Sub(a, a)"), "values"),
        (
            noise(TWO_DRAWS.replace("b = RandomNormalLike", "b = RandomNormalLike<scale = 2.0>")),
            "values",
        ),
    ],
    ids=["same", "renamed_and_reordered", "in_a_function", "merged", "other_scale"],
)
def test_random_operators_are_seeded_alike(after, word):
    assert compare(noise(TWO_DRAWS), after) == word


def test_random_operators_in_a_branch_are_seeded():
    branch = "b () => (float[8] %s) { %s = RandomUniformLike(x) }"
    arms = f"then_branch = {branch % ('p', 'p')}, else_branch = {branch % ('q', 'q')}"
    random = noise(f"s = ReduceSum(x) m = ReduceMax(x) c = Less(s, m) y = If(c) <{arms}>")
    assert compare(random, random) == "equal"


def test_the_arguments_are_left_alone():
    before = noise(TWO_DRAWS)
    before.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    stored = before.SerializeToString()
    assert_equivalent(before, noise(TWO_DRAWS))
    assert before.SerializeToString() == stored


def test_assert_equivalent_raises_the_verdicts_message():
    before, after = model(IDENTITY), model(IDENTITY.replace("Identity", "Neg"))
    with pytest.raises(AssertionError) as raised:
        assert_equivalent(before, after)
    assert str(raised.value) == compare(before, after).message


def test_an_original_that_gives_only_nan_is_undecided():
    text = "(float[2] x) => (float[2] y) { t = Mul(x, c) y = %s(t) }"
    verdict = compare(model(text % "Neg", c=np.nan), model(text % "Abs", c=np.nan))
    assert (verdict, "only NaN" in verdict.detail) == ("undecided", True)
