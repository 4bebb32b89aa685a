"""Where with a negated condition."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, none_of, pattern, weights

from .._shared.formulas import Formula

FUSED = none_of("Not")

choice = Formula(inputs="bool[3,3] c, float[3,3] a, float[3,3] b", n="Not(c)", y="Where(n, a, b)")

CASES = [
    Case("negated_condition", choice(), FUSED),
    Case("negated_twice", choice(m="Not(c)", n="Not(m)"), FUSED),
    Case("operands_broadcast", choice(inputs="bool[3,1] c, float[3] a, float[2,1,1] b"), FUSED),
    Case("constant_branch", choice(inputs="bool[3,3] c, float[3,3] a", b=weights()), FUSED),
    Case("two_wheres_share_the_not", choice(outputs="y, z", z="Where(n, b, a)"), FUSED),
    Case("other_where_is_not_negated", choice(outputs="y, z", z="Where(c, a, b)"), FUSED),
    Case("nested_wheres", choice(z="Where(n, a, b)", m="Neg(a)", y="Where(n, m, z)"), FUSED),
    Case("opset_9", choice(opset=9), FUSED),
    Case(
        "negated_comparison_with_ties",
        choice(inputs="int32[4,4] a, int32[4,4] b", m="Abs(a)", c="Less(a, m)"),
        FUSED,
    ),
    Case("not_is_also_cast", choice(outputs="y, z", z="Cast<to=1>(n)")),
    Case("not_is_cast_into_a_branch", choice(z="Cast<to=1>(n)", y="Where(c, z, b)")),
    Case("not_is_one_side_of_an_and", choice(p="Less(a, b)", q="And(n, p)", y="Where(q, a, b)")),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    condition = g.input(g.broadcast_shape(x.shape), bool)
    for _ in range(g.pick((1, 1, 2, 3, 0))):
        condition = g.op("Not", condition)
    for _ in range(g.pick((1, 1, 2))):
        other = g.operand(g.broadcast_shape(x.shape, may_grow=False), x.dtype)
        g.op("Where", condition, *g.permutation([x, other]))
