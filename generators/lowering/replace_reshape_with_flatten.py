"""Reshape to a matrix."""

from math import prod
from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import needing_static_sizes
from .._shared.layout import reshape

REPLACED = none_of("Reshape")


def reshaped(x: str, target: list[int], op: str = "Reshape", **settings: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = {op}(x, target) }}", target=target, **settings)


def flattened(x: str, axis: int) -> ModelSource:
    """For optimizers that go the other way, from Flatten to Reshape."""
    return model(f"({x} x) => (y) {{ y = Flatten<axis={axis}>(x) }}")


CASES = needing_static_sizes(
    Case("keeps_the_batch", reshaped("float[2,3,4]", [0, -1]), REPLACED),
    Case("sizes_are_written_out", reshaped("float[2,3,2,2]", [2, 12]), REPLACED),
    Case("keeps_the_last_axis", reshaped("float[3,3,3]", [-1, 3]), REPLACED),
    Case("to_one_row", reshaped("float[2,3,4]", [1, -1]), REPLACED),
    Case("to_one_column", reshaped("float[2,3,4]", [-1, 1]), REPLACED),
    Case("from_a_scalar", reshaped("float", [1, 1]), REPLACED),
    Case("symbolic_batch", reshaped("float[N,3,4]", [-1, 12]), REPLACED),
    Case("symbolic_rows_to_one_row", reshaped("float[N,3,4]", [1, -1]), REPLACED),
    Case("symbolic_map", reshaped("float[2,3,H,W]", [6, -1]), REPLACED),
    Case("integers_in_opset_9", reshaped("int64[2,3,4]", [6, 4], opset=9), REPLACED),
    Case("empty_batch", reshaped("float[0,3,4]", [0, 12]), REPLACED),
    Case(
        "batch_is_read_from_the_shape",
        model(
            """(float[N,3,W] x) => (float[N,?] y) {
                batch = Shape<end=1>(x)  target = Concat<axis=0>(batch, rest)
                y = Reshape(x, target)
            }""",
            rest=[-1],
        ),
        REPLACED,
    ),
    Case("rows_cut_through_an_axis", reshaped("float[2,4,3]", [4, -1])),
    Case("sizes_are_swapped", reshaped("float[2,3]", [3, 2])),
    Case("columns_cut_through_an_axis", reshaped("float[N,4,3]", [-1, 6])),
    Case("fixed_rows_from_a_symbolic_batch", reshaped("float[N,4]", [2, -1])),
    Case("zero_copies_the_second_axis", reshaped("float[2,3,4]", [-1, 0])),
    Case("empty_with_other_columns", reshaped("float[0,3,4]", [0, 5])),
    Case("no_rows_are_inferred", reshaped("float[2,0]", [-1, 5])),
    Case("no_columns_are_inferred", reshaped("float[0,2]", [5, -1])),
    Case("zero_is_a_size", reshaped("float[2,0,3]", [0, 2], "Reshape<allowzero=1>")),
    Case("to_a_vector", reshaped("float[1,3,4]", [-1])),
    Case("to_rank_3", reshaped("float[2,3,2,2]", [0, 0, -1])),
    Case("flatten_of_an_empty_batch", flattened("float[0,3,4]", 2)),
    Case("flatten_of_empty_rows", flattened("float[2,3,0]", 1)),
    Case("flatten_to_no_rows", flattened("float[2,0,3]", 2)),
    Case("flatten_between_symbols", flattened("float[N,3,H,W]", 2)),
    Case("flatten_at_a_negative_axis", flattened("float[N,3,W]", -1)),
    Case("flatten_after_the_last_axis", flattened("float[N,3]", 2)),
    from_test_case("test_case_23", REPLACED),
    from_test_case("test_case_23_distinct", REPLACED),
    Case(
        "eight_bit_floats_have_no_flatten",
        model(
            "(float[2,2,2] x) => (y) { e = Cast<to=17>(x)  t = Reshape(e, to)  y = Cast<to=1>(t) }",
            to=[2, 4],
            opset=21,
        ),
    ),
)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[3, 4, 2, 1], dtypes=NUMBERS)
    axis = g.integer(0, x.rank)
    flat = [prod(x.shape[:axis]), prod(x.shape[axis:])]
    reshape(g, x, g.pick([flat, flat, flat[::-1], None]))
