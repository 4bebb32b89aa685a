"""Each explanation ends somewhere: faults just past a bound, and sound rewrites just inside it."""

import numpy as np
import pytest

from onnx_conformance import compare, optimize
from onnx_conformance.optimizing import StepLeftOut
from tests.oracle.building import model, weights

VECTOR = "(float[N] x) => (float[N] y)"
TEST = "(float[N] x) => (bool[N] y)"
MATRIX = "(float[N,M] x) => (float[?,?] y)"
INF, NAN = np.inf, np.nan
CAUSAL = np.triu(np.full((4, 4), -INF), 1)
NOISE = weights(4, 64)


def judged(head, before, after, x, **constants):
    """A comparison on one input, still to be made."""
    dtype = {"float": "float32"}.get(kind := head[1 : head.index("[")], kind)
    models = [model(f"{head} {{ {body} }}", **constants) for body in (before, after)]
    for it in models:
        it.opset_import.add(domain="ai.onnx.ml", version=3)
    return lambda: compare(*models, inputs={"x": np.array(x, dtype)})


def normalized(variance):
    return f"""r = Add(x, level) m = ReduceMean(r, axes) c = Sub(r, m) {variance}
        a = Abs(v) s = Sqrt(a) y = Div(c, s)"""


CENTRED = normalized("q = Mul(c, c) v = ReduceMean(q, axes)")
BY_MOMENTS = normalized("q = Mul(r, r) e = ReduceMean(q, axes) n = Mul(m, m) v = Sub(e, n)")
GUARDED = "r = Div(x, x) q = Mul(r, r) n = IsNaN(q) w = Where(n, {}, q) y = Mul(w, two)"
SPARSE = "l = Log(x) p = Conv<dilations = [2]>(l, a) "
DENSE = "l = Log(x) p = Conv(l, b) "
KERNELS = {"x": [[[1, -1, 2, 3]]], "a": [[[1.0, 2.0]]], "b": [[[1.0, 0.0, 2.0]]]}
STUMP = """y = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0, 0, 0],
    nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0], nodes_values = [0.37, 0.0, 0.0],
    nodes_modes = ["BRANCH_{}", "LEAF", "LEAF"], nodes_truenodeids = [1, 0, 0],
    nodes_falsenodeids = [2, 0, 0], target_treeids = [0, 0], target_nodeids = [1, 2],
    target_ids = [0, 0], target_weights = [1.0, 2.0]>(x)"""

# fmt: off
FAULTS = {
    # NaN and infinity
    "nan_spread_by_a_zero_weight": judged(
        "(float[1,1,4] x) => (float[1,1,2] y)",
        SPARSE + "y = Neg(p)", DENSE + "y = Neg(p)", **KERNELS),
    "nan_spread_into_a_step": judged(
        "(float[1,1,4] x) => (bool[1,1,2] y)",
        SPARSE + "y = Greater(p, z)", DENSE + "y = Greater(p, z)", z=0.0, **KERNELS),
    "guard_of_a_computed_nan_dropped": judged(
        VECTOR, GUARDED.format("z"), "q = Div(x, x) y = Mul(q, two)", [0, 3], z=0.0, two=2.0),
    "guard_fills_in_another_value": judged(
        VECTOR, GUARDED.format("z"), GUARDED.format("two"), [0, 3], z=0.0, two=2.0),
    "infinite_mask_dropped_from_logits": judged(
        MATRIX, "t = Add(x, m) y = Neg(t)", "y = Neg(x)", weights(4, 4), m=CAUSAL),
    "overflow_beside_a_mask": judged(
        MATRIX, "t = Add(x, m) y = Softmax(t)",
        "t = Add(x, m) e = Exp(t) s = ReduceSum(e, axes) y = Div(e, s)",
        np.full((4, 4), 100), m=CAUSAL, axes=[1]),
    "wrong_value_behind_an_overflow": judged(
        VECTOR, "e = Exp(x) y = Tanh(e)", "e = Exp(x) i = IsInf(e) t = Tanh(e) y = Where(i, z, t)",
        [200], z=0.0),
    "wrong_value_beside_a_possible_nan": judged(
        VECTOR, "d = Sub(x, c) y = Sqrt(d)", "d = Sub(x, c) s = Sqrt(d) y = Add(s, c)",
        [0.37], c=0.37),
    "clip_of_infinity_dropped": judged(
        VECTOR, "t = Relu(x) y = Min(t, c)", "y = Relu(x)", [1, INF], c=3e38),
    "clip_of_a_float16_pole_dropped": judged(
        "(float16[N] x) => (float16[N] y)", "t = Div(x, z) y = Clip(t, z, c)",
        "t = Div(x, z) y = Relu(t)", [1, 2], z=0.0, c=65504.0),
    # Exact arithmetic
    "count_at_its_threshold": judged(
        "(bool[N] x) => (bool[1] y)", "c = Cast<to = 1>(x) s = ReduceSum(c) y = Less(s, k)",
        "c = Cast<to = 1>(x) s = ReduceSum(c) y = LessOrEqual(s, k)", [1, 1, 0, 1], k=3.0),
    "weighted_vote_beside_an_inexact_row": judged(
        "(float[N,3] x) => (bool[N] y)", "s = MatMul(x, w) y = Greater(s, k)",
        "s = MatMul(x, w) y = GreaterOrEqual(s, k)", [[1, 0, 1], [0.1, 0.2, 0.3]],
        w=[1.0, 2.0, 3.0], k=4.0),
    "pooled_half_rounded_up": judged(
        "(float[1,1,4] x) => (float[1,1,?] y)",
        "p = AveragePool<kernel_shape = [2]>(x) y = Round(p)",
        "p = AveragePool<kernel_shape = [2]>(x) h = Add(p, k) y = Floor(h)",
        [[[2, 3, 7, 9]]], k=0.5),
    "half_of_a_half_rounded_up": judged(
        "(float16[N] x) => (float16[N] y)", "p = Mul(x, k) y = Round(p)",
        "p = Mul(x, k) h = Add(p, k) y = Floor(h)", [1, 5], k=0.5),
    "quantized_half_rounded_up": judged(
        "(float[N] x) => (uint8[N] y)", "y = QuantizeLinear(x, s)",
        "p = Div(x, s) h = Add(p, k) y = Cast<to = 2>(h)", [1, 5], s=2.0, k=0.5),
    "tie_between_sums": judged(
        "(float[N,2] x) => (int64[1] y)", "s = ReduceSum<keepdims = 0>(x, a) y = ArgMax(s)",
        "s = ReduceSum<keepdims = 0>(x, a) y = ArgMax<select_last_index = 1>(s)",
        [[1, 4], [2, 3]], a=[1]),
    "tree_at_its_threshold": judged(
        "(float[N,1] x) => (float[N,1] y)", STUMP.format("LEQ"), STUMP.format("LT"), [[0.37]]),
    "step_moved_by_a_reciprocal": judged(
        VECTOR, "q = Div(x, d) y = Floor(q)", "q = Mul(x, k) y = Floor(q)",
        [41, 82], d=41.0, k=1 / 41),
    "epsilon_merged_into_one": judged(
        VECTOR, "r = Sub(one, x) s = Add(r, e) y = Log(s)", "s = Sub(one, x) y = Log(s)",
        [1], one=1.0, e=1e-9),
    "rounding_constant_cancelled": judged(
        VECTOR, "t = Add(x, c) y = Sub(t, c)", "y = Identity(x)", [0.4, 2.6], c=2.0**23),
    # Lost accuracy
    "normalization_by_moments": judged(MATRIX, CENTRED, BY_MOMENTS, NOISE, level=3e3, axes=[1]),
    "long_normalization_by_moments": judged(
        MATRIX, CENTRED, BY_MOMENTS, weights(2, 4096), level=1e4, axes=[1]),
    "moments_of_readings_given_with_their_offset": judged(
        MATRIX, CENTRED, BY_MOMENTS, NOISE + 1e4, level=0.0, axes=[1]),
    "offset_added_and_taken_away": judged(
        MATRIX, "y = Identity(x)", "t = Add(x, c) y = Sub(t, c)", NOISE, c=1e5),
    "offset_removed_after_a_product": judged(
        MATRIX, "c = Sub(x, o) y = MatMul(c, w)", "p = MatMul(x, w) y = Sub(p, o)",
        [[16000001, 16000002], [16000003, 15999999]], o=16e6, w=[[0.3], [0.7]]),
    "offset_removed_within_a_long_product": judged(
        MATRIX, "c = Sub(x, o) y = MatMul(c, w)", "y = Gemm(x, w, b)",
        NOISE + 2**17, o=2.0**17, w=np.full((64, 1), 0.3), b=[-0.3 * 2**23]),
    "difference_of_squares": judged(
        VECTOR, "d = Sub(x, c) s = Add(x, c) y = Mul(d, s)",
        "p = Mul(x, x) q = Mul(c, c) y = Sub(p, q)", [100000.13, 99999.9], c=1e5),
    "filter_that_underflows": judged(
        "(float16[N] x) => (float16[N] y)", "t = Mul(x, a) y = Mul(t, a)", "y = Mul(x, k)",
        [30000, 60000], a=1e-4, k=1e-8),
}
SOUND = {
    "mask_added_or_selected": judged(
        MATRIX, "t = Add(x, m) y = LogSoftmax(t)",
        "i = IsInf(m) t = Where(i, m, x) s = Softmax(t) y = Log(s)", weights(4, 4), m=CAUSAL),
    "guard_spelled_otherwise": judged(
        VECTOR, GUARDED.format("z"),
        "q = Div(x, x) d = Add(q, q) n = Equal(d, d) y = Where(n, d, z)",
        [0, 3], z=0.0, two=2.0),
    "nan_of_the_original_avoided": judged(
        VECTOR, "s = Sqrt(x) y = Mul(s, s)", "y = Identity(x)", [-1, 2, NAN]),
    "overflow_of_the_original_avoided": judged(
        "(float16[N] x) => (float16[N] y)",
        "w = Cast<to = 1>(x) p = Mul(w, w) h = Cast<to = 10>(p) s = Sqrt(h) y = Div(x, s)",
        "y = Sign(x)", [300, -1000, 2]),
    "sign_of_zero_decides_an_overflow": judged(
        VECTOR, "r = Reciprocal(x) y = Exp(r)", "n = Mul(x, k) r = Reciprocal(n) y = Exp(r)",
        [0, 1], k=[-1.0, 1.0]),
    "count_in_another_order": judged(
        "(bool[N] x) => (bool[1] y)",
        "c = Cast<to = 1>(x) m = ReduceMean(c) y = GreaterOrEqual(m, h)",
        "c = Cast<to = 1>(x) s = ReduceSum(c) y = Greater(s, k)", [1, 1, 0, 0], h=0.5, k=1.0),
    "exact_zero_missed_by_rounding": judged(
        VECTOR, "d = Sub(x, c) y = Mul(d, k)", "p = Mul(x, k) y = Sub(p, b)",
        [9], c=9.0, k=0.1, b=0.9),
    "step_at_a_sum_that_only_seems_exact": judged(
        TEST, "s = Add(x, one) y = Less(s, one)", "y = Less(x, z)", [-(2.0**-40)], one=1.0, z=0.0),
    "step_at_rounded_tenths": judged(
        TEST, "p = Mul(x, k) y = Greater(p, c)", "p = Div(x, ten) y = Greater(p, c)",
        [9], k=0.1, ten=10.0, c=0.9),
    "moments_without_an_offset": judged(MATRIX, CENTRED, BY_MOMENTS, NOISE, level=3.0, axes=[1]),
    "moments_made_centred": judged(MATRIX, BY_MOMENTS, CENTRED, NOISE, level=1e4, axes=[1]),
    "small_offset_added_and_taken_away": judged(
        MATRIX, "y = Identity(x)", "t = Add(x, c) y = Sub(t, c)", NOISE, c=100.0),
    "tanh_by_a_sigmoid_near_zero": judged(
        VECTOR, "y = Tanh(x)", "d = Add(x, x) s = Sigmoid(d) t = Add(s, s) y = Sub(t, one)",
        [1e-6, -3e-5], one=1.0),
    "long_sum_before_a_subtraction": judged(
        "(float[1,1,600,400] x) => (float[1,1,1,1] y)",
        "t = Add(x, c) m = GlobalAveragePool(t) y = Sub(m, c)",
        "t = Add(x, c) m = AveragePool<kernel_shape = [600, 400]>(t) y = Sub(m, c)",
        weights(1, 1, 600, 400), c=128.5),
}
# fmt: on


@pytest.mark.parametrize("name", FAULTS)
def test_past_a_bound_is_a_fault(name):
    verdict = FAULTS[name]()
    assert verdict == "values", verdict.message


WRONG_ON_OTHER_INPUTS = {
    "mask_added_or_selected",  # Softmax underflows before the Log.
    "overflow_of_the_original_avoided",  # 0 / 0 becomes 0.
    "sign_of_zero_decides_an_overflow",  # It negates the first element.
    "small_offset_added_and_taken_away",  # Small values lose all their digits.
}


@pytest.mark.parametrize("name", SOUND)
def test_within_the_bounds_is_equal(name):
    verdict = SOUND[name]()
    assert verdict.evidence["inputs_tried"] == 1, verdict.message
    assert verdict == ("undecided" if name in WRONG_ON_OTHER_INPUTS else "equal"), verdict.message


@pytest.mark.parametrize(("other", "verdict"), [("Abs", "values"), ("Neg", "undecided")])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "p = MaxPool<kernel_shape = [9], strides = [2]>(x) v = Neg(p)",
            "v = Identity(x)",
        ),
        (
            "t = Div(x, c) p = Mul(t, c) g = Less(p, x) n = NonZero(g) v = Cast<to = 1>(n)",
            "n = NonZero(x) v = Cast<to = 1>(n)",
        ),
    ],
    ids=["oversized_pool", "shape_decided_by_rounding"],
)
def test_a_void_output_leaves_the_others_to_be_judged(before, after, other, verdict):
    head = "(float[1,1,8] x) => (float[1,1,8] y, v)"
    bodies = (f"y = Neg(x) {before}", f"y = {other}(x) {after}")
    assert judged(head, *bodies, np.arange(1, 9).reshape(1, 1, 8), c=41.0)() == verdict


def test_the_verdict_lists_only_the_elements_that_nothing_excuses():
    before, after = "t = Add(x, c) y = Sub(t, c)", "y = Mul(x, k)"
    verdict = judged(VECTOR, before, after, [0.3, 0.7, 0.9], c=1e4, k=[1.0, 2.0, 1.0])()
    (wrong,) = verdict.wrong_elements
    assert (wrong.output, wrong.path, wrong.indices.tolist()) == ("y", "", [1])
    assert abs(wrong.actual - wrong.expected) > wrong.tolerances > 1e-4


def test_optimize_does_not_keep_a_result_that_gives_only_nan():
    def guarded(fill):
        body = f"t = Add(x, m) s = Softmax(t) n = IsNaN(s) w = Where(n, z, s) y = ReduceSum({fill})"
        return model(f"(float[2,2] x) => (float[1,1] y) {{ {body} }}", m=[[0], [-INF]], z=0.0)

    def drop_the_guard(_):
        return guarded("s")

    with pytest.warns(StepLeftOut, match="got nan"):
        assert optimize(guarded("w"), optimizers=[drop_the_guard]) == guarded("w")


@pytest.mark.parametrize(("factor", "verdict"), [(1, "equal"), (1.001, "values")])
def test_contrib_operators_are_weighed_in_either_model(factor, verdict):
    head = "(float[1,4,8] x) => (float[1,4,8] y)"
    plain = """t = Add(x, b) d = Div(t, r) e = Erf(d) s = Add(e, one) m = Mul(t, s) g = Mul(m, h)
        a = Add(g, x) y = LayerNormalization<epsilon = 1e-5>(a, k, b)"""
    fused = """g = com.microsoft.BiasGelu(x, b)
        y = com.microsoft.SkipLayerNormalization<epsilon = 1e-5>(g, x, k, b)"""
    shared = {"b": weights(8), "r": 2**0.5, "one": 1.0, "h": 0.5}
    models = [
        model(f"{head} {{ {body} }}", k=np.full(8, k), **shared)
        for body, k in ((plain, 1.0), (fused, float(factor)))
    ]
    for it in models:
        it.opset_import.add(domain="com.microsoft", version=1)
    assert (compare(*models), compare(*reversed(models))) == (verdict, verdict)


@pytest.mark.parametrize("rounding", ["ReduceSum(t, one)", "ReduceMean(t, one)", "Pow(t, one)"])
def test_a_kernel_that_rounds_long_integers_excuses_only_those(rounding):
    text = "(int64[6,1] x) => (y) <int64[1] one = {{1}}> {{ t = Mul(x, x)  y = {} }}"
    before, exact, wrong = (
        model(text.format(it)) for it in (rounding, "Identity(t)", "Add(t, one)")
    )
    assert compare(before, exact) == "equal"
    assert compare(before, wrong) == "values"


def test_a_huge_element_hides_no_fault_where_a_loop_is_too_long_to_follow():
    text = """(float[3] x) => (float[3] y) {
        l = Loop(n, true, x) <body = b (int64 i, bool c, float[3] v) => (bool d, float[3] w)
            { d = Identity(c) w = Neg(v) }>
        y = Mul(l, k) }"""
    before, after = (model(text, n=10_002, true=True, k=[1e9, it, 1.0]) for it in (1.0, 2.0))
    assert compare(before, after, inputs={"x": np.ones(3, np.float32)}, locate=False) != "equal"
