"""Constant arithmetic after or before a Gemm or a MatMul."""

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

from .._shared.draws import arithmetic, gemm, matmul
from .._shared.rounding import at_one, far_from_zero, on_multiples, with_a_faint_channel

FOLDED = none_of("Add", "Sub", "Mul", "Div")


def steps(body: str, x: str = "float[3,3]", **changes: Any) -> ModelSource:
    constants = {"w": weights(3, 3), "c": weights(3)} | ({"b": weights(3)} if "b)" in body else {})
    return model(f"({x} x) => (y) {{ {body} }}", **constants | changes)


SCALED = "h = Gemm(x, w, b)  y = Mul(h, c)"
SHIFTED = "h = Gemm(x, w, b)  y = Add(h, c)"
PRESCALED = "h = Mul(x, c)  y = Gemm(h, w, b)"
PRESHIFTED = "h = Add(x, c)  y = Gemm(h, w, b)"

CASES = [
    Case("mul_after", steps(SCALED), FOLDED),
    Case("add_after", steps(SHIFTED), FOLDED, in_contexts=True),
    Case("mul_before", steps(PRESCALED), FOLDED, in_contexts=True),
    Case("add_before", steps(PRESHIFTED), FOLDED),
    Case("div_after", steps("h = Gemm(x, w, b)  y = Div(h, c)"), FOLDED),
    Case("sub_after", steps("h = Gemm(x, w, b)  y = Sub(h, c)"), FOLDED),
    Case("subtracted_from_a_constant", steps("h = Gemm(x, w, b)  y = Sub(c, h)"), FOLDED),
    Case("subtracted_from_a_constant_before", steps("h = Sub(c, x)  y = Gemm(h, w, b)"), FOLDED),
    Case("constant_comes_first", steps("h = Gemm(x, w, b)  y = Mul(c, h)"), FOLDED),
    Case("scalar_mul_after", steps(SCALED, c=weights()), FOLDED),
    Case("column_add_after", steps(SHIFTED, c=weights(3, 1)), FOLDED),
    Case("mul_after_column_bias", steps(SCALED, b=weights(3, 1)), FOLDED),
    Case("mul_after_alpha", steps("h = Gemm<alpha=2.0>(x, w, b)  y = Mul(h, c)"), FOLDED),
    Case("mul_after_beta", steps("h = Gemm<beta=0.5>(x, w, b)  y = Mul(h, c)"), FOLDED),
    Case("add_after_beta", steps("h = Gemm<beta=0.5>(x, w, b)  y = Add(h, c)"), FOLDED),
    Case("add_after_beta_without_bias", steps("h = Gemm<beta=0.5>(x, w)  y = Add(h, c)"), FOLDED),
    Case("add_before_alpha", steps("h = Add(x, c)  y = Gemm<alpha=2.0>(h, w, b)"), FOLDED),
    Case("add_before_beta", steps("h = Add(x, c)  y = Gemm<beta=0.5>(h, w, b)"), FOLDED),
    Case(
        "mul_after_transposed_weight", steps("h = Gemm<transB=1>(x, w, b)  y = Mul(h, c)"), FOLDED
    ),
    Case("mul_after_transposed_input", steps("h = Gemm<transA=1>(x, w, b)  y = Mul(h, c)"), FOLDED),
    Case(
        "mul_before_transposed_weight", steps("h = Mul(x, c)  y = Gemm<transB=1>(h, w, b)"), FOLDED
    ),
    Case(
        "column_mul_before_transposed_input",
        steps("h = Mul(x, c)  y = Gemm<transA=1>(h, w, b)", c=weights(3, 1)),
        FOLDED,
    ),
    Case(
        "mul_after_stacked_matmul", steps("h = MatMul(x, w)  y = Mul(h, c)", "float[3,3,3]"), FOLDED
    ),
    Case("add_after_matmul", steps("h = MatMul(x, w)  y = Add(h, c)"), FOLDED),
    Case("constant_divided_by_the_result", steps("h = Gemm(x, w, b)  y = Div(c, h)")),
    Case("constant_divided_by_the_input", steps("h = Div(c, x)  y = Gemm(h, w, b)")),
    Case("column_mul_after", steps(SCALED, c=weights(3, 1))),
    Case("matrix_mul_after", steps(SCALED, c=weights(3, 3))),
    Case("column_mul_before", steps(PRESCALED, c=weights(3, 1))),
    Case("column_add_before", steps(PRESHIFTED, c=weights(3, 1))),
    Case("row_mul_before_transposed_input", steps("h = Mul(x, c)  y = Gemm<transA=1>(h, w, b)")),
    Case("mul_raises_the_rank", steps(SCALED, c=weights(1, 1, 3))),
    Case("add_raises_the_rank", steps(SHIFTED, c=weights(1, 1, 3))),
    Case("add_widens_the_rows", steps(SHIFTED, "float[1,3]", c=weights(2, 3))),
    Case("mul_widens_the_input", steps(PRESCALED, "float[3,1]")),
    Case("division_by_zero", steps("h = Gemm(x, w, b)  y = Div(h, c)", c=[2.0, 0.0, -1.5])),
    Case("add_after_stacked_matmul", steps("h = MatMul(x, w)  y = Add(h, c)", "float[3,3,3]")),
    Case("mul_after_a_vector_weight", steps("h = MatMul(x, w)  y = Mul(h, c)", w=weights(3))),
    Case("weight_on_the_left", steps("h = MatMul(w, x)  y = Mul(h, c)")),
    Case(
        "integer_division",
        steps(
            "h = MatMul(x, w)  y = Div(h, c)",
            "int64[3,3]",
            w=weights(3, 3, dtype="int64"),
            c=[2, 3, 7],
        ),
    ),
    Case("zero_bias_in_opset_9", steps(SCALED, b=[0.0] * 3, c=weights(3, 1), opset=9)),
    Case("bias_has_an_empty_name", steps('h = Gemm(x, w, "")  y = Mul(h, c)'), FOLDED),
    Case("sum_after_beta_without_bias", steps("h = Gemm<beta=0.5>(x, w)  y = Sum(h, c)")),
    Case(
        "sum_widens_the_rows", steps("h = Gemm(x, w)  y = Sum(h, c)", "float[1,3]", c=weights(3, 3))
    ),
    Case("sum_raises_the_rank", steps("h = Gemm(x, w)  y = Sum(h, c)", c=weights(1, 1, 3))),
    Case("sum_of_three", steps("h = Gemm(x, w)  y = Sum(h, c, x)")),
    from_test_case("test_case_16", none_of("Mul") & at_most(Add=2)),
    from_test_case("test_case_16_distinct", none_of("Mul") & at_most(Add=2)),
    Case("one_column_underflows", with_a_faint_channel("MatMul")),
    Case(
        "floor_of_the_quotient",
        on_multiples("h = Gemm(x, w)  q = Div(h, d)  y = Floor(q)", "32,2", w=[[1.0], [0.0]]),
    ),
    Case(
        "large_offset_is_removed_first",
        far_from_zero("h = Sub(x, origin)  y = MatMul(h, w)", "8,2", w=weights(2, 2)),
    ),
    Case(
        "bias_removes_a_large_offset",
        far_from_zero(
            "h = Gemm(x, w, b)  y = Mul(h, c)", "8,2", w=[[1.0], [0.0]], b=[-16e6], c=0.3
        ),
    ),
    Case(
        "complement_plus_epsilon_then_log",
        at_one(
            "h = Gemm(x, w)  t = Sub(one, h)  u = Add(t, epsilon)  y = Log(u)",
            "8,2",
            w=[[0.5], [0.5]],
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    product = g.pick((gemm, gemm, matmul))
    x = g.source(ranks=[2]) if product is gemm else g.source(dtypes=NUMBERS)
    if g.rarely(3):
        x = arithmetic(g, x, shape=g.broadcast_shape(x.shape, may_grow=product is matmul))
    y = product(g, x)
    for _ in range(g.pick((1, 1, 2, 0))):
        y = arithmetic(g, y)
