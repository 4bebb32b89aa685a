"""Gelu spelled with Erf or with Tanh. The two differ by up to 5e-4."""

from math import pi, sqrt

from onnx_conformance.cases import Case, Sketch, Value, none_of, pattern

from .._shared.formulas import Formula
from ._steps import NARROW_FLOATS, commuted, gated, number, scaled, strays

FUSED = none_of("Erf", "Tanh")

exact = Formula(
    inputs="float[4,4] x",
    opset=20,
    a="Div(x, root)",
    curve="Erf(a)",
    gate="Add(curve, one)",
    p="Mul(x, gate)",
    y="Mul(p, half)",
    root=sqrt(2),
    one=1.0,
    half=0.5,
)
approximate = exact.but(
    cube="Pow(x, three)",
    term="Mul(cube, small)",
    cubic="Add(x, term)",
    a="Mul(cubic, slope)",
    curve="Tanh(a)",
    three=3.0,
    small=0.044715,
    slope=sqrt(2 / pi),
)

CASES = [
    Case("erf", exact(), FUSED),
    Case("input_is_halved_first", exact(p="Mul(x, half)", y="Mul(p, gate)"), FUSED),
    Case("gate_is_halved_first", exact(p="Mul(half, gate)", y="Mul(p, x)"), FUSED),
    Case("times_the_inverse_root", exact(a="Mul(x, root)", root=sqrt(0.5)), FUSED),
    Case("tanh", approximate(), FUSED),
    Case("cube_as_a_product", approximate(square="Mul(x, x)", cube="Mul(square, x)"), FUSED),
    Case("opset_19_has_no_gelu", exact(opset=19)),
    Case("root_is_nearly_right", exact(root=1.41)),
    Case("root_is_the_dividend", exact(a="Div(root, x)")),
    Case("root_is_a_factor", exact(a="Mul(x, root)")),
    Case("root_raises_the_rank", exact(root=[[[sqrt(2)]]])),
    Case("shift_is_nearly_1", exact(one=1.001)),
    Case("shift_is_subtracted", exact(gate="Sub(curve, one)")),
    Case("factor_is_nearly_a_half", exact(half=0.501)),
    Case("factor_is_a_half_only_at_first", exact(half=[0.5, 0.5, 0.5, 1.0])),
    Case("factor_raises_the_rank", exact(half=[[[0.5]]])),
    Case("product_is_doubled", exact(y="Div(p, half)")),
    Case("product_is_not_halved", exact(y="Mul(x, gate)")),
    Case("erf_of_another_tensor", exact(n="Neg(x)", a="Div(n, root)")),
    Case("gates_another_tensor", exact(n="Neg(x)", p="Mul(n, gate)")),
    Case("halves_another_tensor", exact(n="Neg(x)", p="Mul(n, half)", y="Mul(p, gate)")),
    Case("tanh_in_place_of_erf", exact(curve="Tanh(a)")),
    Case("square_in_place_of_the_cube", approximate(three=2.0)),
    Case("other_cubic_coefficient", approximate(small=0.05)),
    Case("other_tanh_slope", approximate(slope=0.8)),
    Case("cube_of_another_tensor", approximate(n="Neg(x)", cube="Pow(n, three)")),
    Case(
        "sigmoid_approximation", exact(a="Mul(x, k)", gate="Sigmoid(a)", y="Mul(x, gate)", k=1.702)
    ),
]


@pattern(since=19)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NARROW_FLOATS)
    if g.flag():
        cubic = commuted(g, "Add", x, scaled(g, _cube(g, x), 0.044715))
        curve = g.op("Tanh", scaled(g, cubic, sqrt(2 / pi)))
    else:
        curve = g.op("Erf", scaled(g, x, sqrt(0.5)))
    gated(g, x, commuted(g, "Add", curve, number(g, 1, x)), 0.5)


def _cube(g: Sketch, x: Value) -> Value:
    if g.flag():
        return commuted(g, "Mul", x, g.op("Mul", x, x))
    return g.op("Pow", x, g.constant(2 if strays(g) else 3, x.dtype))
