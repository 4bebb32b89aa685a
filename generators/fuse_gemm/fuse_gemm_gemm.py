"""Gemm after Gemm. Every matrix is square where a lost transposition would otherwise show."""

from typing import Any

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    at_most,
    exactly,
    from_test_case,
    model,
    pattern,
    weights,
)

from .._shared.draws import gemm
from .._shared.rounding import far_from_zero

ONE_PRODUCT = at_most(Gemm_or_MatMul=1)


def two_gemms(first: str = "", second: str = "", **changes: Any) -> ModelSource:
    constants = {"u": weights(3, 3), "a": weights(3), "v": weights(3, 3), "b": weights(3)}
    return model(
        f"(float[3,3] x) => (y) {{ h = Gemm{first}(x, u, a)  y = Gemm{second}(h, v, b) }}",
        **constants | changes,
    )


CASES = [
    Case("square_weights", two_gemms(), ONE_PRODUCT),
    Case("oblong_weights", two_gemms(u=weights(3, 5), a=weights(5), v=weights(5, 3)), ONE_PRODUCT),
    Case("first_has_alpha", two_gemms(first="<alpha=2.0>"), ONE_PRODUCT),
    Case("first_has_beta", two_gemms(first="<beta=-0.5>"), ONE_PRODUCT),
    Case("first_transposes_input", two_gemms(first="<transA=1>"), ONE_PRODUCT),
    Case("first_transposes_weight", two_gemms(first="<transB=1>"), ONE_PRODUCT),
    Case("second_has_alpha", two_gemms(second="<alpha=2.0>"), ONE_PRODUCT),
    Case("second_has_beta", two_gemms(second="<beta=-0.5>"), ONE_PRODUCT),
    Case("second_transposes_weight", two_gemms(second="<transB=1>"), ONE_PRODUCT),
    Case("both_transpose_weights", two_gemms("<transB=1>", "<transB=1>"), ONE_PRODUCT),
    Case("first_bias_is_a_column", two_gemms(a=weights(3, 1)), ONE_PRODUCT),
    Case("first_bias_is_a_matrix", two_gemms(a=weights(3, 3)), ONE_PRODUCT),
    Case("first_bias_is_a_scalar", two_gemms(a=weights()), ONE_PRODUCT),
    Case("second_bias_is_a_column", two_gemms(b=weights(3, 1)), ONE_PRODUCT),
    Case("zero_biases_in_opset_9", two_gemms(a=[0.0] * 3, b=[0.0] * 3, opset=9), ONE_PRODUCT),
    Case(
        "first_has_no_bias",
        model(
            "(float[2,3] x) => (y) { h = Gemm(x, u)  y = Gemm<beta=2.0>(h, v, b) }",
            u=weights(3, 3),
            v=weights(3, 3),
            b=weights(3),
        ),
        ONE_PRODUCT,
    ),
    Case(
        "second_has_beta_but_no_bias",
        model(
            "(float[2,3] x) => (y) { h = Gemm(x, u, a)  y = Gemm<beta=2.0>(h, v) }",
            u=weights(3, 3),
            a=weights(3),
            v=weights(3, 3),
        ),
        ONE_PRODUCT,
    ),
    Case(
        "one_weight_in_both",
        model("(float[2,3] x) => (y) { h = Gemm(x, u)  y = Gemm(h, u) }", u=weights(3, 3)),
        ONE_PRODUCT,
    ),
    Case(
        "float64",
        model(
            "(double[2,3] x) => (y) { h = Gemm(x, u)  y = Gemm(h, v) }",
            u=weights(3, 3, dtype="float64"),
            v=weights(3, 3, dtype="float64"),
        ),
        ONE_PRODUCT,
    ),
    Case("second_transposes_input", two_gemms(second="<transA=1>")),
    Case("bottleneck", two_gemms(u=weights(3, 1), a=weights(1), v=weights(1, 3))),
    Case(
        "first_is_the_second_weight",
        model(
            "(float[3,3] x) => (y) { h = Gemm(x, u)  y = Gemm(v, h) }",
            u=weights(3, 3),
            v=weights(3, 3),
        ),
    ),
    Case(
        "first_is_also_the_second_bias",
        model(
            "(float[3,3] x) => (y) { h = Gemm(x, u)  y = Gemm(h, v, h) }",
            u=weights(3, 3),
            v=weights(3, 3),
        ),
    ),
    Case(
        "relu_in_between",
        model(
            "(float[3,3] x) => (y) { h = Gemm(x, u)  r = Relu(h)  y = Gemm(r, v) }",
            u=weights(3, 3),
            v=weights(3, 3),
        ),
    ),
    from_test_case("test_case_01", exactly(Gemm_or_MatMul=1)),
    from_test_case("test_case_01_distinct", ONE_PRODUCT),
    from_test_case("test_case_02"),
    from_test_case("test_case_02_distinct"),
    from_test_case("test_case_05", at_most(Gemm_or_MatMul=2)),
    from_test_case("test_case_05_distinct", at_most(Gemm_or_MatMul=2)),
    Case(
        "first_bias_removes_a_large_offset",
        far_from_zero(
            "h = Gemm(x, u, b)  y = Gemm(h, v)", "8,2", u=[[1.0], [0.0]], b=[-16e6], v=[[0.3]]
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    y = gemm(g, gemm(g, g.source(ranks=[2])))
    if g.rarely():
        gemm(g, y)
