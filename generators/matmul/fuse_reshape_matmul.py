"""Reshapes around a MatMul, and arithmetic after a Gemm's reshaped result."""

from math import prod

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, model, none_of, pattern, weights

from .._shared.draws import arithmetic, gemm
from .._shared.formulas import Formula
from .._shared.layout import reshape

FUSED = none_of("Reshape")

rows = Formula(
    inputs="float[2,3,4] x",
    a="Reshape(x, flat)",
    p="MatMul(a, w)",
    y="Reshape(p, back)",
    flat=[-1, 4],
    w=weights(4, 4),
    back=[-1, 3, 4],
)
stacks = rows.but(
    inputs="float[2,2,3,3] x, float[2,2,3,3] z",
    b="Reshape(z, other)",
    p="MatMul(a, b)",
    flat=[4, 3, 3],
    other=[4, 3, 3],
    back=[2, 2, 3, 3],
)
biased = rows.but(p="Gemm(a, w, b)", b=weights(4), back=[2, 3, 4])
scaled = Formula(
    inputs="float[4,4] x",
    h="Gemm<transB=1>(x, w, b)",
    r="Reshape(h, target)",
    y="Mul(r, c)",
    w=weights(4, 4),
    b=weights(4),
    c=weights(4),
    target=[2, 2, 4],
)
shifted = scaled.but(y="Add(r, c)")

CASES = [
    Case("rows_are_flattened", rows(), FUSED),
    Case("oblong_weight", rows(w=weights(4, 5), back=[2, 3, 5]), FUSED),
    Case("rows_are_regrouped", rows(flat=[3, 2, 4], back=[2, 3, 4]), FUSED),
    Case("vector_becomes_a_row", rows(inputs="float[4] x", back=[4]), FUSED),
    Case("batch_axes_are_merged", stacks(), FUSED),
    Case("leading_axes_come_back_swapped", rows(back=[3, 2, 4])),
    Case("only_the_result_is_reshaped", rows(p="MatMul(x, w)", back=[6, 4])),
    Case("result_gains_an_axis", rows(back=[2, 3, 4, 1])),
    Case("zero_copies_the_flattened_rows", rows(back=[0, 1, 4])),
    Case("rows_are_cut_in_half", rows(flat=[12, 2], w=weights(2, 2))),
    Case("weight_is_a_vector", rows(w=weights(4), back=[2, 3])),
    Case(
        "weight_is_a_stack",
        rows(inputs="float[2,4,4] x", flat=[4, 2, 4], w=weights(4, 4, 4), back=[2, 4, 4]),
    ),
    Case(
        "stack_moves_to_another_batch_axis",
        rows(inputs="float[2,3,4] x", flat=[2, 1, 3, 4], w=weights(2, 2, 4, 4), back=[2, 2, 3, 4]),
    ),
    Case(
        "matrices_are_cut_into_stacks",
        stacks(inputs="float[4,4] x, float[4,4] z", flat=[4, 2, 2], other=[4, 2, 2], back=[4, 4]),
    ),
    Case(
        "stacks_broadcast_the_other_way",
        stacks(inputs="float[2,1,3,3] x, float[1,2,3,3] z", flat=[1, 2, 3, 3], other=[2, 1, 3, 3]),
    ),
    Case(
        "rows_of_symbolic_length_are_cut",
        rows(inputs="float[2,3,K] x", flat=[-1, 2], w=weights(2, 2), back=[-1, 3, 2]),
    ),
    Case(
        "stacks_would_broadcast",
        stacks(
            inputs="float[2,1,3,3] x, float[1,2,3,3] z",
            flat=[2, 3, 3],
            other=[2, 3, 3],
            back=[2, 1, 3, 3],
        ),
    ),
    Case(
        "stacks_are_made_to_broadcast",
        stacks(
            inputs="float[2,3,3] x, float[2,3,3] z",
            flat=[2, 1, 3, 3],
            other=[1, 2, 3, 3],
            back=[4, 3, 3],
        ),
    ),
    Case(
        "symbolic_matrices_are_recut",
        stacks(
            inputs="float[2,3,3] x, float[2,K,6] z",
            flat=[2, 3, 3],
            other=[2, 3, -1],
            back=[2, 3, -1],
        ),
    ),
    Case(
        "reshaped_vector_is_the_weight",
        stacks(inputs="float[3,3] x, float[3] z", flat=[3, 3], other=[3], back=[3, 1]),
    ),
    Case("gemm_with_row_bias", biased()),
    Case("gemm_with_column_bias", biased(b=weights(6, 1))),
    Case("gemm_transposes_its_weight", biased(p="Gemm<transB=1>(a, w, b)")),
    Case("gemm_has_alpha_and_beta", biased(p="Gemm<alpha=2.0, beta=0.5>(a, w, b)")),
    Case("mul_after_reshaped_gemm", scaled(), in_contexts=True),
    Case("mul_after_reshaped_gemm_that_is_read_again", scaled(outputs="y, n", n="Neg(h)")),
    Case("mul_widens_reshaped_gemm", scaled(target=[4, 4, 1])),
    Case("mul_along_regrouped_columns", scaled(target=[4, 2, 2], c=weights(2))),
    Case("mul_after_reshaped_gemm_without_trans_b", scaled(h="Gemm(x, w, b)")),
    Case("mul_after_reshaped_gemm_with_column_bias", scaled(b=weights(4, 1))),
    Case("add_after_reshaped_gemm", shifted(), in_contexts=True),
    Case("add_after_reshaped_gemm_that_is_read_again", shifted(outputs="y, n", n="Neg(h)")),
    Case("add_widens_reshaped_gemm", shifted(target=[4, 4, 1])),
    Case("add_along_regrouped_rows", shifted(target=[1, 4, 4, 1], c=weights(4, 1))),
    Case("add_after_reshaped_gemm_with_beta", shifted(h="Gemm<beta=0.5>(x, w, b)")),
    Case("add_after_reshaped_gemm_without_bias", shifted(h="Gemm(x, w)")),
    Case(
        "empty_rows_hide_their_number",
        model(
            """(float[2,3,0] x, float[0,2] w) => (y) {
            t = Reshape<allowzero=1>(x, rows)  p = MatMul(t, w)  y = Reshape(p, cube)
        }""",
            rows=[4, 0],
            cube=[2, 2, 2],
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[3, 4, 2], dtypes=NUMBERS)
    if x.dtype.kind == "f" and g.rarely(4):
        y = gemm(g, reshape(g, x, [prod(x.shape[:-1]), x.shape[-1]]))
        arithmetic(g, reshape(g, y), ["Mul", "Add"])
        return
    y = _product_of_stacks(g, x) if g.rarely(4) else _product_of_rows(g, x)
    restored = [*x.shape[:-1], y.shape[-1]]
    reshape(g, y, restored if prod(restored) == prod(y.shape) and not g.rarely(5) else None)


def _product_of_rows(g: Sketch, x: Value) -> Value:
    a = reshape(g, x, None if g.rarely(5) else [prod(x.shape[:-1]), x.shape[-1]])
    return g.op("MatMul", a, g.weights((a.shape[-1], g.size()), x.dtype))


def _product_of_stacks(g: Sketch, x: Value) -> Value:
    batch = x.shape[:-2]
    z = g.input((*(g.permutation(batch) if g.rarely(3) else batch), x.shape[-1], g.size()), x.dtype)
    return g.op("MatMul", *(reshape(g, it, [prod(batch), *it.shape[-2:]]) for it in (x, z)))
