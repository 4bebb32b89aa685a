"""Mul, Div, Add or Sub with a constant."""

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    Sketch,
    from_test_case,
    none_of,
    pattern,
    weights,
)

from .._shared.draws import ARITHMETIC, arithmetic
from .._shared.lapses import needing_static_sizes
from .._shared.rounding import on_multiples
from ._operands import with_constant

REPLACED = none_of(*ARITHMETIC)
PER_CHANNEL = weights(3, 1, 1)

CASES = needing_static_sizes(
    Case("scale_for_each_channel", with_constant("Mul(x, c)", PER_CHANNEL), REPLACED),
    Case("shift_comes_first", with_constant("Add(c, x)", weights(1, 3, 1, 1)), REPLACED),
    Case("constant_is_subtracted", with_constant("Sub(x, c)", PER_CHANNEL), REPLACED),
    Case("subtracted_from_the_constant", with_constant("Sub(c, x)", PER_CHANNEL), REPLACED),
    Case("divided_by_the_constant", with_constant("Div(x, c)", PER_CHANNEL), REPLACED),
    Case("scalar", with_constant("Mul(x, c)", -2.5), REPLACED),
    Case("scale_is_nearly_one", with_constant("Mul(x, c)", 1.00005), REPLACED),
    Case("one_scale_is_zero", with_constant("Mul(x, c)", [0.0, 2.0, -1.0], "float[3,3]"), REPLACED),
    Case("rank_3", with_constant("Add(x, c)", weights(3, 1), "float[3,3,3]"), REPLACED),
    Case("rank_5", with_constant("Mul(x, c)", weights(3, 1, 1, 1), "float[2,3,3,3,3]"), REPLACED),
    Case("symbolic_map", with_constant("Mul(x, c)", PER_CHANNEL, "float[N,3,H,W]"), REPLACED),
    Case("empty_batch", with_constant("Mul(x, c)", PER_CHANNEL, "float[0,3,2,2]"), REPLACED),
    Case(
        "float64_shows_a_default_epsilon",
        with_constant("Div(x, c)", weights(3, dtype="float64"), "double[3,3]"),
        REPLACED,
    ),
    Case(
        "float16",
        with_constant("Sub(x, c)", weights(3, dtype="float16"), "float16[3,3]"),
        REPLACED,
    ),
    Case("opset_9", with_constant("Add(x, c)", PER_CHANNEL, opset=9), REPLACED),
    Case("constant_is_divided", with_constant("Div(c, x)", PER_CHANNEL)),
    Case("vector_runs_along_the_width", with_constant("Mul(x, c)", weights(3))),
    Case("constant_runs_along_the_height", with_constant("Add(x, c)", weights(3, 1))),
    Case("constant_runs_along_the_batch", with_constant("Mul(x, c)", weights(3, 1, 1, 1))),
    Case("constant_for_each_element", with_constant("Add(x, c)", weights(3, 3, 3))),
    Case("constant_raises_the_rank", with_constant("Mul(x, c)", weights(1, 1, 1), "float[3,3]")),
    Case("constant_widens_the_channels", with_constant("Add(x, c)", PER_CHANNEL, "float[2,1,3,3]")),
    Case("symbolic_channels", with_constant("Mul(x, c)", 2.5, "float[2,C,3,3]")),
    Case("no_channels", with_constant("Mul(x, c)", 2.5, "float[2,0,3]")),
    Case("input_is_a_vector", with_constant("Mul(x, c)", weights(3), "float[3]")),
    Case("integers", with_constant("Div(x, c)", [2, 3, -4], "int64[3,3]")),
    Case(
        "reciprocal_overflows",
        with_constant("Div(x, c)", np.array([1e-5, 1, 2], np.float16), "float16[8,3]"),
    ),
    from_test_case("test_case_20", REPLACED),
    from_test_case("test_case_20_distinct", REPLACED),
    Case("floor_of_the_quotient", on_multiples("q = Div(x, d)  y = Floor(q)")),
)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[4, 2, 3, 4, 5, 1], dtypes=NUMBERS)
    per_channel = (*x.shape[1:2], *[1] * (x.rank - 2))
    arithmetic(g, x, shape=g.pick([per_channel, (1, *per_channel), (), None, None]))
