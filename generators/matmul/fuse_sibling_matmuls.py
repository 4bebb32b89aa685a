"""Several MatMuls of one tensor, as in the query, key and value of attention."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, at_most, pattern, weights

from .._shared.draws import arithmetic, matmul
from .._shared.formulas import Formula
from .._shared.lapses import lapsing_in

ONE_PRODUCT = at_most(Gemm_or_MatMul=1)

siblings = Formula(
    inputs="float[3,3,3] x",
    outputs="q, k, v",
    q="MatMul(x, wq)",
    k="MatMul(x, wk)",
    v="MatMul(x, wv)",
    wq=weights(3, 3),
    wk=weights(3, 3),
    wv=weights(3, 3),
)
biased = siblings.but(
    outputs="a, b, c",
    a="Add(q, bq)",
    b="Add(k, bk)",
    c="Add(bv, v)",
    bq=weights(3),
    bk=weights(3),
    bv=weights(3),
)
attention = biased.but(
    inputs="float[2,2,4] x",
    outputs="y",
    **dict.fromkeys(("wq", "wk", "wv"), weights(4, 4)),
    **dict.fromkeys(("bq", "bk", "bv"), weights(4)),
    q_heads="Reshape(a, heads)",
    k_heads="Reshape(b, heads)",
    v_heads="Reshape(c, heads)",
    queries="Transpose<perm=[0,2,1,3]>(q_heads)",
    keys="Transpose<perm=[0,2,3,1]>(k_heads)",
    values="Transpose<perm=[0,2,1,3]>(v_heads)",
    scores="MatMul(queries, keys)",
    scaled="Div(scores, temperature)",
    shares="Softmax<axis=-1>(scaled)",
    mixed="MatMul(shares, values)",
    tokens="Transpose<perm=[0,2,1,3]>(mixed)",
    y="Reshape(tokens, merged)",
    heads=[2, 2, 2, 2],
    merged=[2, 2, 4],
    temperature=3.0,
)
stacks = dict.fromkeys(("wq", "wk", "wv"), weights(3, 3, 3))
vectors = dict.fromkeys(("wq", "wk", "wv"), weights(3))
integers = dict.fromkeys(("wq", "wk", "wv"), weights(3, 3, dtype="int32"))

CASES = [
    Case("query_key_value", siblings(), ONE_PRODUCT),
    Case("two_siblings", siblings(outputs="q, k"), ONE_PRODUCT),
    Case(
        "four_siblings",
        siblings(outputs="q, k, v, u", u="MatMul(x, wu)", wu=weights(3, 3)),
        ONE_PRODUCT,
    ),
    Case("unequal_widths", siblings(wq=weights(3, 4), wk=weights(3, 2)), ONE_PRODUCT),
    Case(
        "joined_weight_is_square",
        siblings(inputs="float[3,3] x", outputs="q, k", wq=weights(3, 1), wk=weights(3, 2)),
        ONE_PRODUCT,
    ),
    Case("input_is_a_matrix", siblings(inputs="float[3,3] x"), ONE_PRODUCT),
    Case("input_is_a_vector", siblings(inputs="float[3] x"), ONE_PRODUCT),
    Case("input_of_rank_4", siblings(inputs="float[2,3,3,3] x"), ONE_PRODUCT),
    Case("each_has_a_bias", biased(), ONE_PRODUCT),
    Case("one_has_no_bias", biased(outputs="a, k, c"), ONE_PRODUCT),
    Case("biases_broadcast_differently", biased(bk=weights(3, 1), bv=weights(1)), ONE_PRODUCT),
    Case("integers", siblings(inputs="int32[3,3,3] x", **integers), ONE_PRODUCT),
    Case("opset_9", siblings(opset=9), ONE_PRODUCT),
    Case("opset_12", siblings(opset=12), ONE_PRODUCT),
    Case("opset_13", siblings(opset=13), ONE_PRODUCT),
    Case("one_weight_is_on_the_left", siblings(k="MatMul(wk, x)")),
    Case("one_has_another_input", siblings(k="MatMul(n, wk)", n="Neg(x)")),
    Case("one_is_the_weight_of_another", siblings(v="MatMul(x, k)")),
    Case("two_share_a_weight", siblings(v="MatMul(x, wk)")),
    Case("weights_are_stacks", siblings(**stacks)),
    Case("weights_are_vectors", siblings(**vectors)),
    Case("weights_differ_in_rank", siblings(wk=weights(1, 1, 3, 3))),
    Case("matrices_with_biases", biased(inputs="float[3,3] x")),
    Case(
        "gemms_with_different_attributes",
        biased(
            inputs="float[3,3] x",
            outputs="q, k, v",
            q="Gemm<alpha=2.0>(x, wq, bq)",
            k="Gemm<transB=1>(x, wk, bk)",
            v="Gemm<transA=1, beta=0.5>(x, wv, bv)",
        ),
    ),
    Case("attention", attention()),
    Case("attention_normalizes_over_the_queries", attention(shares="Softmax<axis=2>(scaled)")),
    Case("attention_with_old_softmax", attention(shares="Softmax(scaled)", opset=11)),
    Case("attention_keys_are_not_transposed", attention(keys="Transpose<perm=[0,2,1,3]>(k_heads)")),
    Case(
        "attention_scores_are_multiplied_by_zero",
        attention(scaled="Mul(scores, temperature)", temperature=0.0),
    ),
    Case("attention_result_is_flattened", attention(merged=[4, 4])),
    Case("attention_bias_varies_by_token", attention(bv=weights(2, 1))),
]
# Joining weights that something else reads would store them twice.
CASES = lapsing_in("shared_constants", CASES)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[3, 2, 4, 1], dtypes=NUMBERS)
    for _ in range(g.pick((3, 2, 3, 4))):
        y = matmul(g, x)
        if g.rarely(4):
            arithmetic(g, y, ["Add", "Mul"])
