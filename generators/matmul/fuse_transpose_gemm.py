"""Transpose beside a Gemm or a MatMul. Square matrices keep a lost transposition valid."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.draws import gemm, matmul
from .._shared.formulas import Formula
from .._shared.layout import transpose

FUSED = none_of("Transpose")

before = Formula(
    inputs="float[3,3] x, float[3,3] z",
    t="Transpose<perm=[1,0]>(x)",
    u="Transpose<perm=[1,0]>(z)",
    y="Gemm(t, z, b)",
    b=weights(3),
)
after = before.but(h="Gemm(x, z, b)", y="Transpose<perm=[1,0]>(h)")
stacked = before.but(inputs="float[3,3,3] x, float[3,3,3] z", y="MatMul(t, z)")

CASES = [
    Case("first_factor", before(), FUSED),
    Case("second_factor", before(y="Gemm(x, u, b)"), FUSED),
    Case("both_factors", before(y="Gemm(t, u, b)"), FUSED),
    Case("oblong_factors", before(inputs="float[4,2] x, float[4,3] z"), FUSED),
    Case("cancels_trans_a", before(y="Gemm<transA=1>(t, z, b)"), FUSED),
    Case("cancels_trans_b", before(y="Gemm<transB=1>(x, u, b)"), FUSED),
    Case("other_factor_stays_transposed", before(y="Gemm<transB=1>(t, z, b)"), FUSED),
    Case("alpha_and_beta", before(y="Gemm<alpha=2.0, beta=-0.5>(t, z, b)"), FUSED),
    Case("default_perm", before(t="Transpose(x)"), FUSED),
    Case("perm_swaps_nothing", before(t="Transpose<perm=[0,1]>(x)"), FUSED),
    Case("one_transpose_is_both_factors", before(y="Gemm(t, t, b)"), FUSED),
    Case("matrix_times_its_transpose", before(y="Gemm(x, t, b)"), FUSED),
    Case("no_bias", before(y="Gemm(t, z)"), FUSED),
    Case("opset_9", before(opset=9), FUSED),
    Case("bias_is_transposed", before(y="Gemm(x, z, t)")),
    Case("factor_is_also_the_bias", before(y="Gemm(t, z, t)")),
    Case("result_is_transposed", after()),
    Case("result_without_bias_is_transposed", after(h="Gemm<transA=1>(x, z)")),
    Case("perm_of_the_result_swaps_nothing", after(h="Gemm(x, z)", y="Transpose<perm=[0,1]>(h)")),
    Case("matmul_in_opset_9", before(y="MatMul(t, z)", opset=9)),
    Case("matmul_of_integers", before(inputs="int32[3,3] x, int32[3,3] z", y="MatMul(t, z)")),
    Case("matmul_with_a_vector", before(y="MatMul(t, b)")),
    Case("stack_swaps_its_matrix_axes", stacked(t="Transpose<perm=[0,2,1]>(x)")),
    Case("stack_swaps_its_batch_axis", stacked(t="Transpose<perm=[1,0,2]>(x)")),
    Case("stack_with_default_perm", stacked(t="Transpose(x)")),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[2])
    a = x if g.rarely(4) else transpose(g, x)
    if g.flag():
        y = g.pick((gemm, gemm, matmul))(g, a)
    else:
        trans_a, trans_b = g.maybe(1, 0), g.maybe(1, 0)
        inner, columns = a.shape[0 if trans_a else 1], g.size()
        z = g.input((inner, columns) if trans_b else (columns, inner), x.dtype)
        b = g.op("Transpose", z, perm=g.maybe([1, 0]))
        y = g.op("Gemm", a, b, g.weights([columns], x.dtype), transA=trans_a, transB=trans_b)
    if g.rarely(4):
        transpose(g, y)
