"""Inputs that have a default, and the declared sizes of outputs."""

import pytest

from onnx_conformance import Adapters, compare
from tests.oracle.building import model


def gated(inputs, body="s = Mul(x, w) y = Add(s, t)", **more):
    return model(f"(float[2] x{inputs}) => (float[2] y) {{ {body} }}", w=[2.0, 3], t=[0.5], **more)


SOME, ALL = ", float[1] t", ", float[2] w, float[1] t"


@pytest.mark.parametrize(
    ("listed", "strict", "verdict"),
    [
        (SOME, None, "interface"),
        (SOME, False, "equal"),
        (ALL, None, "equal"),
        (ALL, True, "interface"),
    ],
)
def test_an_initializer_stays_listed_where_its_author_chose_it(listed, strict, verdict):
    assert compare(gated(listed), gated(""), strict_initializers=strict) == verdict


def test_a_chosen_input_keeps_the_sizes_that_it_admits():
    verdict = compare(gated(", float[T] t"), gated(SOME))
    assert verdict.message == "interface: input t went from [T] to [1]: a dynamic size was pinned"


def test_only_a_default_that_no_output_needs_may_be_dropped():
    unread, allow = "y = Mul(x, w)", ["dropped-inputs"]
    assert compare(gated(SOME, unread), gated("", unread)) == "interface"
    assert compare(gated(SOME, unread), gated("", unread), allow=allow) == "equal"
    assert compare(gated(SOME), gated(""), allow=allow) == "interface"


def test_an_adapters_constants_do_not_make_a_listing_partial():
    adapt = Adapters(outputs={"y": "(a) => (b) <float one = {1}> { b = Mul(a, one) }"})
    assert compare(gated(ALL), gated(""), adapt=adapt) == "equal"


@pytest.mark.parametrize(
    ("body", "old", "new", "verdict"),
    [
        ("y = Relu(x)", "N,4", "1,4", "interface"),
        ("y = Relu(x)", "?,?", "N,4", "equal"),
        ("y = ReduceMax<axes=[0]>(x)", "N,4", "1,4", "equal"),
        ("y = Relu(x)", "1,?", "1,4", "equal"),
        ("y = Relu(x)", "1,4", "2,4", "interface"),
    ],
    ids=["pinned", "sharpened", "rightly_pinned", "stale_before", "stale_in_another_way"],
)
def test_a_declared_output_size_must_be_true(body, old, new, verdict):
    before, after = (
        model(f"(float[N,4] x) => (float[{it}] y) {{ {body} }}", 13) for it in (old, new)
    )
    assert compare(before, after) == verdict


def test_a_stale_inner_declaration_is_no_reason_to_pin_an_output():
    text = "(float[N,4] x) => (float[{},4] y) <float[1,4] t> {{ t = Relu(x) y = Neg(t) }}"
    verdict = compare(model(text.format("N")), model(text.format(1)))
    assert verdict.message.startswith("interface: output y went from [N, 4] to [1, 4], but")
    assert len(verdict.inputs["x"]) != 1
