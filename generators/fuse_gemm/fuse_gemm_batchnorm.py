"""BatchNormalization after Gemm."""

from typing import Any

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
    variances,
    weights,
)

from .._shared.draws import batchnorm, gemm

FOLDED = none_of("BatchNormalization")


def normalized_gemm(
    gemm: str = "Gemm(x, w, b)", norm: str = "y = BatchNormalization", **changes: Any
) -> ModelSource:
    constants = {"w": weights(3, 3), "gain": weights(3), "offset": weights(3), "mean": weights(3)}
    return model(
        f"(float[3,3] x) => (float[3,3] y) {{ h = {gemm}  {norm}(h, gain, offset, mean, var) }}",
        **constants | {"var": variances(3)} | ({"b": weights(3)} if "b)" in gemm else {}) | changes,
    )


CASES = [
    Case("square_weight", normalized_gemm(), FOLDED),
    Case("gemm_has_alpha", normalized_gemm("Gemm<alpha=2.0>(x, w, b)"), FOLDED),
    Case("gemm_has_beta", normalized_gemm("Gemm<beta=-0.5>(x, w, b)"), FOLDED),
    Case("gemm_has_beta_zero", normalized_gemm("Gemm<beta=0.0>(x, w, b)"), FOLDED),
    Case("gemm_transposes_input", normalized_gemm("Gemm<transA=1>(x, w, b)"), FOLDED),
    Case("gemm_transposes_weight", normalized_gemm("Gemm<transB=1>(x, w, b)"), FOLDED),
    Case("gemm_has_no_bias", normalized_gemm("Gemm(x, w)"), FOLDED),
    Case("gemm_has_beta_but_no_bias", normalized_gemm("Gemm<beta=2.0>(x, w)"), FOLDED),
    Case("bias_is_a_column", normalized_gemm(b=weights(3, 1)), FOLDED),
    Case("bias_is_a_matrix", normalized_gemm(b=weights(3, 3)), FOLDED),
    Case("bias_is_a_scalar", normalized_gemm(b=weights()), FOLDED),
    Case("large_epsilon", normalized_gemm(norm="y = BatchNormalization<epsilon=0.1>"), FOLDED),
    Case("default_epsilon_beside_tiny_variances", normalized_gemm(var=[0.0, 1e-6, 1e-5]), FOLDED),
    Case("opset_9", normalized_gemm(opset=9), FOLDED),
    Case("bias_has_an_empty_name", normalized_gemm('Gemm(x, w, "")'), FOLDED),
    Case("weight_is_also_the_bias", normalized_gemm("Gemm(x, w, w)"), FOLDED),
    Case("matmul_in_place_of_gemm", normalized_gemm("MatMul(x, w)")),
    Case(
        "relu_in_between",
        model(
            """(float[3,3] x) => (y) {
                h = Gemm(x, w)  r = Relu(h)  y = BatchNormalization(r, gain, offset, mean, var)
            }""",
            w=weights(3, 3),
            gain=weights(3),
            offset=weights(3),
            mean=weights(3),
            var=variances(3),
        ),
    ),
    Case("training_mode", normalized_gemm(norm="y, m, v = BatchNormalization<training_mode=1>")),
    Case(
        "training_by_outputs", normalized_gemm(norm="y, m, v, sm, sv = BatchNormalization", opset=9)
    ),
    from_test_case("test_case_07", FOLDED),
    from_test_case("test_case_07_distinct", FOLDED),
]


@pattern()
def draw(g: Sketch) -> None:
    batchnorm(g, gemm(g, g.source(ranks=[2])))
