"""HardSwish spelled with Clip or with HardSigmoid."""

import numpy as np

from onnx_conformance.cases import Case, Sketch, at_most, none_of, pattern

from .._shared.formulas import Formula
from ._steps import NARROW_FLOATS, commuted, gated, number, strays

NO_CLIP = none_of("Clip")
ONE_NODE = at_most(nodes=1)

clipped = Formula(
    inputs="float[4,4] x",
    s="Add(x, shift)",
    gate="Clip(s, low, high)",
    p="Mul(x, gate)",
    y="Div(p, divisor)",
    shift=3.0,
    low=0.0,
    high=6.0,
    divisor=6.0,
)
sigmoid = clipped.but(gate="HardSigmoid<alpha=0.16666667, beta=0.5>(x)", y="Mul(x, gate)")


def clipped_in(dtype: str, inputs: str) -> Formula:
    shift, low, high = (np.array(it, dtype) for it in (3, 0, 6))
    return clipped.but(inputs=inputs, shift=shift, low=low, high=high, divisor=high)


CASES = [
    Case("product_is_divided", clipped(), NO_CLIP),
    Case("gate_is_divided", clipped(p="Div(gate, divisor)", y="Mul(p, x)"), NO_CLIP),
    Case("times_a_sixth", clipped(y="Mul(sixth, p)", sixth=1 / 6), NO_CLIP),
    Case("operands_commuted", clipped(s="Add(shift, x)", p="Mul(gate, x)"), NO_CLIP),
    Case("opset_13_has_no_hard_swish", clipped(opset=13), NO_CLIP),
    Case("bounds_as_attributes", clipped(gate="Clip<min=0.0, max=6.0>(s)", opset=10), NO_CLIP),
    Case("hard_sigmoid", sigmoid(), ONE_NODE),
    Case("default_beta", sigmoid(gate="HardSigmoid<alpha=0.16666667>(x)"), ONE_NODE),
    Case("hard_sigmoid_in_opset_13", sigmoid(opset=13)),
    Case("default_alpha", sigmoid(gate="HardSigmoid(x)")),
    Case("alpha_is_nearly_a_sixth", sigmoid(gate="HardSigmoid<alpha=0.167>(x)")),
    Case("other_beta", sigmoid(gate="HardSigmoid<alpha=0.16666667, beta=0.6>(x)")),
    Case("alpha_is_6", sigmoid(gate="HardSigmoid<alpha=6.0>(x)")),
    Case("beta_is_2", sigmoid(gate="HardSigmoid<alpha=0.16666667, beta=2.0>(x)")),
    Case("hard_sigmoid_gates_another_tensor", sigmoid(n="Neg(x)", y="Mul(n, gate)")),
    Case("hard_sigmoid_is_scaled", sigmoid(p="Mul(gate, divisor)", y="Mul(x, p)")),
    Case("shift_is_nearly_3", clipped(shift=3.003)),
    Case("shift_is_3_only_at_first", clipped(shift=[3.0, 3.0, 3.0, 2.0])),
    Case("shift_is_subtracted", clipped(s="Sub(x, shift)")),
    Case("shift_raises_the_rank", clipped(shift=[[[3.0]]])),
    Case("other_lower_bound", clipped(low=2.5)),
    Case("other_upper_bound", clipped(high=3.5)),
    Case("no_upper_bound", clipped(gate="Clip(s, low)")),
    Case("divisor_is_nearly_6", clipped(divisor=6.006)),
    Case("divisor_raises_the_rank", clipped(divisor=[[[6.0]]])),
    Case("divisor_is_a_factor", clipped(y="Mul(p, divisor)")),
    Case("divisor_is_the_dividend", clipped(y="Div(divisor, p)")),
    Case("clip_gates_another_tensor", clipped(n="Neg(x)", p="Mul(n, gate)")),
    Case("gate_alone", clipped(y="Div(gate, divisor)")),
    Case("integers", clipped_in("int32", "int32[4,4] x")()),
    Case("float64", clipped_in("float64", "double[4,4] x")()),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NARROW_FLOATS)
    if g.rarely(3):
        alpha = g.maybe(0.17) if g.rarely(5) else 1 / 6
        gate = g.op("HardSigmoid", x, alpha=alpha, beta=0.6 if strays(g) else g.maybe(0.5))
        commuted(g, "Mul", x, gate)
        return
    low = g.maybe(1.0) if strays(g) else 0.0
    high = g.maybe(4.0) if strays(g) else 6.0
    gated(g, x, g.op("Clip", commuted(g, "Add", x, number(g, 3, x)), min=low, max=high), 1 / 6)
