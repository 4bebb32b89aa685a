"""Add after MatMul."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.draws import arithmetic, matmul

FUSED = none_of("Add")


def biased_product(x: str = "float[3,3]", add: str = "Add(p, b)", **changes: Any) -> ModelSource:
    constants = {"w": weights(3, 3), "b": weights(3)}
    return model(f"({x} x) => (y) {{ p = MatMul(x, w)  y = {add} }}", **constants | changes)


CASES = [
    Case("row_bias", biased_product(), FUSED),
    Case("bias_comes_first", biased_product(add="Add(b, p)"), FUSED),
    Case("column_bias", biased_product(b=weights(3, 1)), FUSED),
    Case("matrix_bias", biased_product(b=weights(3, 3)), FUSED),
    Case("scalar_bias", biased_product(b=weights()), FUSED),
    Case("bias_in_opset_9", biased_product(opset=9), FUSED),
    Case(
        "constant_on_the_left",
        model(
            "(float[3,3] x) => (y) { p = MatMul(w, x)  y = Add(p, b) }",
            w=weights(3, 3),
            b=weights(3),
        ),
        FUSED,
    ),
    Case(
        "all_at_run_time",
        model(
            "(float[2,3] x, float[3,4] w, float[4] b) => (y) { p = MatMul(x, w)  y = Add(p, b) }"
        ),
        FUSED,
    ),
    Case(
        "sum_of_two_products",
        model(
            "(float[3,3] x) => (y) { p = MatMul(x, u)  q = MatMul(x, v)  y = Add(p, q) }",
            u=weights(3, 3),
            v=weights(3, 3),
        ),
        FUSED,
    ),
    Case(
        "rank_follows_from_the_length_of_a_shape",
        model(
            """(float[N,3,1] x) => (float[N,3] y) {
                all = Shape(x)  rows = Slice(all, zero, one)  target = Concat<axis=0>(rows, three)
                flat = Reshape(x, target)  p = MatMul(flat, w)  y = Add(p, b)
            }""",
            zero=[0],
            one=[1],
            three=[3],
            w=weights(3, 3),
            b=weights(3),
            opset=11,
        ),
        FUSED,
    ),
    Case("input_of_rank_3", biased_product("float[3,3,3]")),
    Case("input_is_a_vector", biased_product("float[3]")),
    Case("weight_is_a_vector", biased_product(w=weights(3))),
    Case("weight_of_rank_3", biased_product(w=weights(1, 3, 3))),
    Case("bias_raises_the_rank", biased_product(b=weights(1, 1, 3))),
    Case("bias_widens_the_rows", biased_product("float[1,3]", b=weights(2, 3))),
    Case("bias_widens_the_columns", biased_product(w=weights(3, 1))),
    Case("bias_may_widen_symbolic_rows", biased_product("float[N,3]", b=weights(2, 3))),
    Case("column_bias_widens_rank_3", biased_product("float[2,1,3]", b=weights(2, 1))),
    Case("rank_3_bias_varies_by_batch", biased_product("float[3,3,3]", b=weights(3, 1, 1))),
    Case("rank_3_bias_varies_by_row", biased_product("float[3,3,3]", b=weights(3, 3))),
    Case("bias_widens_the_columns_of_rank_3", biased_product("float[2,3,3]", w=weights(3, 1))),
    Case("rank_3_with_symbolic_axes", biased_product("float[N,M,3]")),
    Case("rank_3_without_rows", biased_product("float[2,0,3]")),
    Case(
        "integers_of_rank_3",
        biased_product("int32[2,3,3]", w=weights(3, 3, dtype="int32"), b=weights(3, dtype="int32")),
    ),
    Case("bias_is_subtracted", biased_product(add="Sub(p, b)")),
    Case(
        "integers",
        biased_product("int32[3,3]", w=weights(3, 3, dtype="int32"), b=weights(3, dtype="int32")),
    ),
    Case(
        "product_added_to_itself",
        model("(float[3,3] x) => (y) { p = MatMul(x, w)  y = Add(p, p) }", w=weights(3, 3)),
    ),
    Case(
        "run_time_addend_widens_the_columns",
        model(
            "(float[3,2] x, float[1,4] r) => (y) { p = MatMul(x, w)  y = Add(p, r) }",
            w=weights(2, 1),
        ),
    ),
    from_test_case("test_case_08", FUSED & at_most(Gemm_or_MatMul=2)),
    from_test_case("test_case_08_distinct", FUSED & at_most(Gemm_or_MatMul=2)),
    from_test_case("test_case_09"),
    from_test_case("test_case_09_distinct"),
]


@pattern()
def draw(g: Sketch) -> None:
    arithmetic(g, matmul(g, g.source(ranks=[2, 2, 2, 2, 1, 3, 4], dtypes=NUMBERS)), ["Add"])
