"""Inputs are derived from the graph."""

from pathlib import Path

import numpy as np
import pytest

from onnx_conformance import UsageError, compare
from onnx_conformance.oracle import sample_inputs, why_unrunnable
from tests.oracle.building import model, weights

KNOWN_TRAPS = sorted((Path(__file__).parents[1] / "models_that_break_optimizers").glob("*.onnxtxt"))


@pytest.mark.parametrize(
    ("text", "constants"),
    [
        ("(float[N,2] x) => (float[7,2] y) { y = Add(x, c) }", {"c": weights(7, 2)}),
        ("(float[A,B] x, float[C,D] u) => (float[?,?] y) { y = MatMul(x, u) }", {}),
        ("(float[?,?] x) => (float[?,35] y) { y = Reshape(x, s) }", {"s": [-1, 35]}),
        ("(float[N,?,H,W] x) => (float[?,?,?,?] y) { y = Conv(x, w) }", {"w": weights(2, 5, 9, 9)}),
        ("(float[2,3] x, int64[2] s) => (float[?,?] y) { y = Reshape(x, s) }", {}),
        ("(float[2,3] x, int64[2] a) => (float[?,?,?,?] y) { y = Unsqueeze(x, a) }", {}),
        ("(float[9] x, int64[2] s) => (float[?] y, float[?] z) { y, z = Split(x, s) }", {}),
        ("(int64[3] s) => (float[?,?,?] y) { y = ConstantOfShape(s) }", {}),
        ("(float a, float b, float c) => (float[?] y) { y = Range(a, b, c) }", {}),
        ("(int32[99] x, int32[99] u) => (int32[99] y) { y = Div(x, u) }", {}),
        ("(float[0,3] x) => (float[0,3] y) { y = Neg(x) }", {}),
        ("(seq(float[N]) x) => (float[?] y) { y = ConcatFromSequence<axis = 0>(x) }", {}),
        ("(bfloat16[3] x) => (float[3] y) { y = Cast<to = 1>(x) }", {}),
        ("(string[3] x) => (float[3] y) { y = Cast<to = 1>(x) }", {}),
        ("() => (float y) { y = Neg(c) }", {"c": 1.0}),
    ],
)
def test_a_demanding_model_gets_inputs(text, constants):
    demanding = model(text, **constants)
    assert why_unrunnable(demanding) is None
    assert compare(demanding, demanding) == "equal"


@pytest.mark.parametrize(
    ("head", "before", "after", "constants"),
    [
        (
            "(float[N,2] x) => (int64 y)",
            "t = Squeeze(x) s = Shape(t) y = Size(s)",
            "y = Abs(c)",
            {"c": 2},
        ),
        ("(float[N,M] x) => (float[?,?] y)", "y = Transpose(x)", "y = Identity(x)", {}),
        ("(float[N] x, float[M] u) => (int64 y)", "t = Add(x, u) y = Size(t)", "y = Size(x)", {}),
        ("(float[N] x) => (float[?] y)", "y = Slice(x, a, b)", "y = Abs(x)", {"a": [0], "b": [40]}),
        (
            "(float[N] x) => (float[?] y)",
            "y = Slice(x, a, b)",
            "y = Identity(x)",
            {"a": [0], "b": [40]},
        ),
    ],
    ids=["one", "symbols_differ", "broadcast", "signed", "past_a_constant"],
)
def test_a_fault_at_certain_sizes_is_found(head, before, after, constants):
    models = (model(f"{head} {{ {body} }}", **constants) for body in (before, after))
    assert compare(*models).is_fault


def test_indices_span_their_table_and_lengths_their_axis():
    text = """(int64[B,T] a, int64[B] b) => (float[B,T] y, bool[B,T] z) {
        y = Gather(table, a)
        s = Shape(a) t = Gather(s, one) r = Range(zero, t, one)
        column = Unsqueeze(b, axis) z = Less(r, column) }"""
    feed = sample_inputs(model(text, table=weights(1000), zero=0, one=1, axis=[1]))
    assert feed["a"].min() >= 0 and 100 < feed["a"].max() < 1000
    assert feed["b"].min() >= 1 and feed["b"].max() == feed["a"].shape[1]


def test_an_attention_mask_holds_zeros_and_ones():
    text = """(int64[4,50] m) => (float[4,50] y) {
        f = Cast<to = 1>(m) i = Sub(one, f) b = Mul(i, low) y = Softmax(b) }"""
    assert set(sample_inputs(model(text, one=1.0, low=-1e4))["m"].ravel()) == {0, 1}


@pytest.mark.parametrize(
    "call",
    ["Attention<num_heads=2>(x, w, b, m)", 'MultiHeadAttention<num_heads=2>(x, x, x, "", m)'],
)
def test_the_mask_of_a_contrib_operator_holds_zeros_and_ones(call):
    text = f"(float[3,9,4] x, int32[3,9] m) => (float[3,9,4] y) {{ y = com.microsoft.{call} }}"
    attention = model(text, w=weights(4, 12), b=weights(12))
    attention.opset_import.add(domain="com.microsoft", version=1)
    assert set(sample_inputs(attention)["m"].ravel()) == {0, 1}


def test_images_are_a_multiple_of_the_whole_stride():
    pools = " ".join(
        f"t{n + 1} = MaxPool<kernel_shape=[2,2], strides=[2,2]>(t{n})" for n in range(4)
    )
    pooling = model(f"(float[-1,3,?,?] t0) => (float[?,3,?,?] t4) {{ {pools} }}")
    _, _, height, width = sample_inputs(pooling)["t0"].shape
    assert height != width and height % 16 == width % 16 == 0 and min(height, width) > 16


def test_a_fixed_height_is_searched_for_before_a_degenerate_one():
    text = """(float[N,1,H,W] x) => (float[?,?,?] y) {
        p = MaxPool<kernel_shape = [1, 1], strides = [32, 4]>(x) y = Squeeze(p, height) }"""
    batch, _, height, width = sample_inputs(model(text, height=[2]))["x"].shape
    assert batch == 2 and min(height, width) >= 16


def test_where_nothing_runs_the_message_names_the_input_and_the_flag():
    picky = model("(float[N] odd) => (float[?,?] y) { y = Reshape(odd, s) }", s=[101, 103])
    verdict = compare(picky, picky)
    assert verdict == "undecided"
    assert "--input-shape odd=" in verdict.detail
    assert compare(picky, picky, input_shapes={"odd": [101 * 103]}) == "equal"


def test_given_inputs_replace_generated_ones_and_missing_ones_are_filled():
    text = "(float[2] x, float[2] u) => (float[2] y) { t = %s(x) y = Add(t, u) }"
    models = model(text % "Abs"), model(text % "Relu")
    positive, negative = {"x": np.float32([1, 2])}, {"x": np.float32([-1, 2])}
    assert compare(*models, inputs=positive) == "undecided"
    assert compare(*models, inputs=positive, input_ranges={"x": (0, 9)}) == "equal"
    assert compare(*models, inputs=[positive, negative]) == "values"


@pytest.mark.parametrize("shapes", [{"z": [2, 3]}, {"x": [2]}, {"x": [2, 4]}, {"x": [-1, 3]}])
def test_a_shape_that_does_not_fit_is_bad_usage(shapes):
    negation = model("(float[N,3] x) => (float[N,3] y) { y = Neg(x) }")
    with pytest.raises(UsageError, match=repr(*shapes)):
        compare(negation, negation, input_shapes=shapes)


def test_an_input_past_the_limit_is_refused():
    vast = model("(float[100000,100000,N] x) => (float[?,?,?] y) { y = Neg(x) }")
    with pytest.raises(UsageError, match="input 'x' is too large"):
        compare(vast, vast)


@pytest.mark.parametrize("path", KNOWN_TRAPS, ids=lambda path: path.stem)
def test_each_model_that_breaks_an_optimizer_equals_itself(path):
    assert compare(path, path) == "equal"


@pytest.mark.parametrize("seed", range(8))
def test_a_dropout_ratio_stays_in_its_range(seed):
    head = "(float[9] x, float ratio) => (float[9] y)"
    dropout = model(f"{head} {{ y = Dropout(x, ratio) }}")
    assert compare(dropout, model(f"{head} {{ y = Identity(x) }}"), seed=seed) == "equal"
