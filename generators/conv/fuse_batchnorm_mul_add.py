"""Per-channel arithmetic in a row, and beside a BatchNormalization."""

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

from .._shared.draws import ARITHMETIC, batchnorm
from .._shared.lapses import lapsing_in
from .._shared.rounding import far_from_zero, on_multiples
from ._layers import NORMALIZE, channel_arithmetic, layers

ONE_NODE = at_most(Add_or_Sub_or_Mul_or_Div_or_BatchNormalization=1)
CUBE = (3, 3, 3, 3)
MUL_ADD = "h = Mul(x, c)  y = Add(h, d)"
NORMALIZE_X = "BatchNormalization(x, gain, offset, mean, var)"


def steps(body: str = MUL_ADD, x: tuple[int | str, ...] = CUBE, **changes: Any) -> ModelSource:
    column = weights(3, *[1] * (len(x) - 2), dtype=changes.get("dtype", "float32"))
    if "d)" in body:
        changes.setdefault("d", column)
    return layers(body, x, **changes)


def after_normalization(step: str, attributes: str = "", **changes: Any) -> ModelSource:
    return steps(f"h = {NORMALIZE_X.replace('(', f'{attributes}(')}  y = {step}", **changes)


CASES = [
    Case("mul_then_add", steps(), ONE_NODE),
    Case("add_then_mul", steps("h = Add(x, c)  y = Mul(h, d)"), ONE_NODE),
    Case("sub_then_div", steps("h = Sub(x, c)  y = Div(h, d)"), ONE_NODE),
    Case("constants_come_first", steps("h = Mul(c, x)  y = Sub(c, h)"), ONE_NODE),
    Case("scalars", steps(c=weights(), d=weights(1)), ONE_NODE),
    Case("matrix", steps(x=(3, 3)), ONE_NODE),
    Case("rank_3", steps(x=(3, 3, 3)), ONE_NODE),
    Case("float64", steps(dtype="float64"), ONE_NODE),
    Case("opset_9", steps(opset=9), ONE_NODE),
    Case("empty_batch", steps(x=(0, 3, 2)), ONE_NODE),
    Case("mul_after_normalization", after_normalization("Mul(h, c)"), ONE_NODE, in_contexts=True),
    Case("add_after_normalization", after_normalization("Add(h, c)"), ONE_NODE),
    Case("mul_after_large_epsilon", after_normalization("Mul(h, c)", "<epsilon=0.1>"), ONE_NODE),
    Case("mul_before_normalization", steps(f"h = Mul(x, c)  y = {NORMALIZE}"), ONE_NODE),
    Case("add_before_normalization", steps(f"h = Add(x, c)  y = {NORMALIZE}"), ONE_NODE),
    Case(
        "zero_scale_before_normalization",
        steps(f"h = Mul(x, c)  y = {NORMALIZE}", c=[[[0.0]], [[-2.0]], [[0.5]]]),
        ONE_NODE,
    ),
    Case("two_normalizations", after_normalization(NORMALIZE), ONE_NODE),
    Case("scale_along_the_width", steps(c=weights(3))),
    Case("shift_along_the_height", steps(d=weights(3, 1))),
    Case("both_along_the_last_axis_of_rank_3", steps(x=(3, 3, 3), c=weights(3), d=weights(3))),
    Case("scale_along_the_batch", steps(c=weights(3, 1, 1, 1))),
    Case("shift_raises_the_rank", steps(d=weights(1, 1, 3, 1, 1))),
    Case("scale_widens_the_channels", steps(x=(3, 1, 3, 3))),
    Case("scalars_on_symbolic_channels", steps(x=(2, "C", 2), c=weights(), d=weights())),
    Case("scalars_on_no_channels", steps(x=(2, 0, 2), c=weights(), d=weights())),
    Case("vector", steps(x=(3,))),
    Case("constant_divided_by_the_sum", steps("h = Add(x, c)  y = Div(d, h)", d=weights(3, 1, 1))),
    Case("mul_along_the_width_after_normalization", after_normalization("Mul(h, c)", c=weights(3))),
    Case("add_along_the_width_after_normalization", after_normalization("Add(h, c)", c=weights(3))),
    Case(
        "mul_before_training",
        steps("h = Mul(x, c)  y, m, v = " + NORMALIZE.replace("(", "<training_mode=1>(")),
    ),
    Case(
        "integers",
        model(
            "(int32[2,2] x) => (y) { h = Mul(x, c)  y = Add(h, c) }", c=weights(2, dtype="int32")
        ),
    ),
    from_test_case("test_case_10", none_of("Mul")),
    from_test_case("test_case_10_distinct", none_of("Mul")),
    Case(
        "large_offset_is_removed_first",
        far_from_zero("h = Sub(x, origin)  y = Mul(h, c)", c=weights(2, 1)),
    ),
    Case(
        "floor_of_the_result",
        on_multiples("q = Div(x, d)  t = Sub(q, c)  y = Floor(t)", c=[[0.0], [1.0]]),
    ),
]
CASES = lapsing_in("symbolic_dimensions", CASES, "scalars")


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(ranks=[4, 2, 3, 4, 5, 1], dtypes=NUMBERS)
    for ops in g.permutation([("Mul", "Mul", "Div"), ("Add", "Add", "Sub")]):
        may_normalize = y.rank > 1 and y.dtype.kind == "f"
        y = batchnorm(g, y) if may_normalize and g.rarely(4) else channel_arithmetic(g, y, ops)
    if g.rarely(4):
        channel_arithmetic(g, y, ARITHMETIC)
