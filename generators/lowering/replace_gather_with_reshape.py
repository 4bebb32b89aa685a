"""Gather with constant indices."""

from math import prod
from typing import Any

import numpy as np

from onnx_conformance.cases import (
    INTEGERS,
    NUMBERS,
    Case,
    ModelSource,
    Rejected,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import needing_static_sizes

REPLACED = none_of("Gather")


def gathered(
    i: Any, axis: str = "<axis=1>", x: str = "float[3,3,3]", **settings: Any
) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = Gather{axis}(x, i) }}", i=i, **settings)


CASES = needing_static_sizes(
    Case("scalar_index", gathered(1), REPLACED),
    Case("default_axis", gathered(2, axis=""), REPLACED),
    Case("negative_axis", gathered(0, "<axis=-1>"), REPLACED),
    Case("index_minus_one", gathered(-1), REPLACED),
    Case("index_minus_two", gathered(-2), REPLACED),
    Case("index_is_a_vector", gathered([2]), REPLACED),
    Case("index_is_a_matrix", gathered([[1]]), REPLACED),
    Case("index_is_int32", gathered(np.int32(-3)), REPLACED),
    Case("axis_of_size_1", gathered(0, x="float[3,1,3]"), REPLACED),
    Case("vector_on_an_axis_of_size_1", gathered([-1], x="float[3,1,3]"), REPLACED),
    Case("other_axes_of_size_1_stay", gathered(1, x="float[1,3,1]"), REPLACED),
    Case("result_is_a_scalar", gathered(2, "", "int64[4]"), REPLACED),
    Case("last_of_a_symbolic_axis", gathered(-1, x="float[N,T,3]"), REPLACED),
    Case("empty_axis_moves", gathered(1, "", "float[3,0,2]"), REPLACED),
    Case("opset_9", gathered(2, opset=9), REPLACED),
    Case("two_symbols_move", gathered(1, "", "float[3,N,M]")),
    Case("indices_skip_an_element", gathered([0, 2])),
    Case("indices_are_shuffled", gathered([0, 2, 1, 3], x="float[2,4]")),
    Case("indices_wrap_around", gathered([-1, 0, 1])),
    Case("index_repeats_on_an_axis_of_size_1", gathered([0, 0], x="float[3,1,3]")),
    Case("no_index", gathered([])),
    Case("index_at_run_time", model("(float[3,3] x, int64 i) => (y) { y = Gather<axis=1>(x, i) }")),
    Case(
        "every_index_is_gathered_out_of_order",
        model(
            """(float[3,3] x) => (a, b, c) {
            a = Gather<axis=1>(x, last)  b = Gather<axis=1>(x, zero)  c = Gather<axis=1>(x, one)
        }""",
            last=-1,
            zero=0,
            one=[1],
        ),
        REPLACED,
    ),
    Case(
        "gather_of_a_gather",
        model("(float[3,3,3] x) => (y) { t = Gather(x, i)  y = Gather<axis=1>(t, j) }", i=2, j=1),
        REPLACED,
    ),
    Case(
        "indices_are_a_range_across_zero",
        model(
            """(float[N,2] x) => (float[?,2] y) {
            n = Size(x)  end = Div(n, two)  i = Range(start, end, step)  y = Gather(x, i)
        }""",
            two=2,
            start=-1,
            step=1,
        ),
    ),
    from_test_case("test_case_29", REPLACED),
    from_test_case("test_case_29_distinct", REPLACED),
)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    axis = g.integer(0, x.rank - 1)
    size = x.shape[axis]
    if size == 0:
        raise Rejected("an empty axis has no valid index")
    shape = g.pick([(), (), (1,), (1, 1), (2,), (size,)])
    # Like negative axes, negative indices came with opset 11.
    picked = [g.axis(g.integer(0, size - 1), size) for _ in range(prod(shape))]
    indices = np.array(picked, g.pick(INTEGERS)).reshape(shape)
    g.op("Gather", x, indices, axis=None if axis == 0 and g.flag() else g.axis(axis, x.rank))
