"""Where two models part, also when their outputs hide it."""

import pytest

from onnx_conformance import compare
from tests.oracle.building import model, weights

HEAD = "(float[4,6] x) => (float[4,6] y)"
A, B, C = (weights(6, 6, seed=seed) for seed in range(3))
SATURATED = "s = Tanh(v) h = Add(s, big) y = Sigmoid(h)"


def chain(tail="y = Tanh(v)", b=B, first="t = MatMul(x, a) f = Mul(t, two) r = Relu(f)", a=A):
    text = f"{HEAD} {{ {first} u = MatMul(r, b) q = Relu(u) v = MatMul(q, c) {tail} }}"
    return model(text, a=a, b=b, c=C, two=2.0, big=100.0)


def fused(**changes):
    """The product keeps its name, though it now holds the doubled value."""
    return chain(first="t = MatMul(x, a) r = Relu(t)", a=2 * A, **changes)


@pytest.mark.parametrize("copy", [chain, fused])
def test_the_faulty_tensor_is_named_with_its_nodes(copy):
    verdict = compare(chain(), copy(b=B * 1.01))
    assert (verdict, verdict.first_difference) == ("values", "u")
    assert "MatMul in the original, MatMul in the candidate" in verdict.detail


def test_renamed_tensors_are_paired_by_their_place():
    renamed = chain(b=B * 1.01)
    for node in renamed.graph.node:
        for names in (node.input, node.output):
            names[:] = [f"{name}_" if name in "tfruqv" else name for name in names]
    assert compare(chain(), renamed).first_difference == "u"


@pytest.mark.parametrize("copy", [chain, fused])
def test_a_difference_that_the_outputs_hide_is_undecided(copy):
    before, after = chain(SATURATED), copy(tail=SATURATED, b=B * 1.01)
    verdict = compare(before, after)
    assert (verdict, verdict.first_difference) == ("undecided", "u")
    assert compare(before, after, locate=False) == "undecided"


@pytest.mark.parametrize("tail", ["y = Tanh(v)", SATURATED])
def test_a_reused_name_is_no_difference(tail):
    assert compare(chain(tail), fused(tail=tail)) == "equal"


def test_a_scale_that_a_later_weight_makes_up_for_is_no_difference():
    assert compare(chain(), chain(a=A * 3, b=B / 3)) == "equal"


def test_other_weights_in_a_branch_that_never_ran_are_undecided():
    text = f"""{HEAD} {{ s = Sin(x) c = Cos(x) t = Add(s, c)
        m = ReduceMax<keepdims = 0>(t) go = Greater(m, two)
        y = If(go) <then_branch = t () => (float[4,6] p) {{ p = MatMul(x, a) }},
                    else_branch = e () => (float[4,6] q) {{ q = Neg(x) }}> }}"""
    verdict = compare(model(text, a=A, two=1.9), model(text, a=A * 1.01, two=1.9))
    assert (verdict, verdict.first_difference) == ("undecided", "p")


def test_a_hidden_change_to_one_node_is_seen_far_below_the_usual_threshold():
    verdict = compare(chain(SATURATED), chain(SATURATED, b=B * 1.00003))
    assert (verdict, verdict.first_difference) == ("undecided", "u")
