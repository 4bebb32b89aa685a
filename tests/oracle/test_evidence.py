"""`equal` says what was tried, and a changed part that was never reached is not passed over."""

import numpy as np

from onnx_conformance import compare
from tests.oracle.building import model, weights

VECTOR = "(float[N,3] x) => (float[N,3] y)"


def test_equal_comes_with_the_count_and_the_sizes():
    before, after = (model(f"{VECTOR} {{ y = {it} }}") for it in ("Add(x, x)", "Sum(x, x)"))
    inputs = [{"x": np.ones((rows, 3), np.float32)} for rows in (2, 9, 2)]
    verdict = compare(before, after, inputs=inputs)
    assert verdict.message == (
        "equal: on 3 inputs; at the sizes x [2..9, 3]; "
        "1 region changed, accounted for on free inputs"
    )
    (region,) = verdict.evidence["regions"]
    assert region.pop("inputs_tried") > 3
    assert verdict.evidence == {
        "inputs_tried": 3,
        "sizes": {"x": [[2, 3], [9, 3]]},
        "regions": [
            {
                "tensors": ["y"],
                "original": ["Add"],
                "candidate": ["Sum"],
                "accounted_for_by": "free_inputs",
            }
        ],
        "unexercised": [],
    }


def test_a_limit_that_no_value_can_reach_is_accounted_for_by_the_range():
    before = model(f"{VECTOR} {{ s = Tanh(x) y = Min(s, k) }}", k=2.0)
    verdict = compare(before, model(f"{VECTOR} {{ y = Tanh(x) }}"))
    assert verdict == "equal"
    assert [it["accounted_for_by"] for it in verdict.evidence["regions"]] == ["range"]


def test_a_changed_row_that_the_given_inputs_miss_is_undecided():
    text = "(int64[2] ids) => (float[2] y) { y = Gather(table, ids) }"
    before, after = (model(text, table=[1.0, 2.0, last]) for last in (3.0, 4.0))
    verdict = compare(before, after, inputs={"ids": np.array([0, 1])})
    assert verdict == "undecided"
    assert "region that gives y" in verdict.detail and "input ids" in verdict.detail
    assert len(verdict.evidence["unexercised"]) == 1


def test_weights_that_make_up_for_each_other_exactly_are_equal():
    text = f"{VECTOR} {{ y = Sum(x, c, d) }}"
    assert compare(model(text, c=0.0, d=2.0), model(text, c=2.0, d=0.0)) == "equal"


def test_a_default_that_is_spelt_out_is_no_change():
    text = f"{VECTOR} {{ s = Sigmoid(x) y = %s(s) }}"
    models = (model(text % it) for it in ("Elu", "Elu<alpha = 1.0>"))
    assert compare(*models).evidence["unexercised"] == []


def test_a_strict_initializer_that_holds_a_shape_is_overridden():
    text = "(float[6] x, int64[2] to) => (float[?,?] y) { y = Reshape(x, %s) }"
    before, after = (model(text % it, to=[2, 3], folded=[2, 3]) for it in ("to", "folded"))
    assert compare(before, after, strict_initializers=True) == "interface"


def branching(condition, operator, **constants):
    text = f"""(float[3] x, float key) => (float[3] y) {{ {condition}
        y = If(go) <then_branch = t () => (float[3] p) {{ p = {operator}(x, w) }},
                    else_branch = e () => (float[3] q) {{ q = Neg(x) }}> }}"""
    return model(text, w=weights(3), **constants)


def test_a_changed_branch_that_never_ran_is_undecided_and_names_its_input():
    condition = "s = Sin(key) c = Cos(key) t = Add(s, c) go = Greater(t, k)"
    verdict = compare(*(branching(condition, it, k=1.9) for it in ("Add", "Sub")))
    assert verdict == "undecided"
    assert "region that gives p" in verdict.detail and "key" in verdict.detail


def test_a_branch_that_no_input_can_choose_may_change():
    models = (branching("go = Not(k)", it, k=True) for it in ("Add", "Sub"))
    assert compare(*models).evidence["unexercised"] == []


def test_a_loop_too_long_to_try_is_undecided():
    text = """(int64 n, float x) => (float y) { m = %s
        y = Loop(m, go, x) <body = b (int64 i, bool c, float v) => (bool d, float w)
        { d = Identity(c) w = Neg(v) }> }"""
    models = (model(text % it, go=True, k=500_000) for it in ("Identity(n)", "Min(n, k)"))
    verdict = compare(*models)
    assert verdict == "undecided" and "input n" in verdict.detail
