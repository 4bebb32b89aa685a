"""Split."""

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
from .._shared.layout import split

REPLACED = none_of("Split")


def parts(call: str, x: str = "float[6,6]", outputs: str = "a, b, c", **given: Any) -> ModelSource:
    return model(f"({x} x) => ({outputs}) {{ {outputs} = {call} }}", **given)


CASES = needing_static_sizes(
    Case("given_sizes", parts("Split<axis=1>(x, sizes)", sizes=[1, 3, 2]), REPLACED),
    Case("default_axis", parts("Split(x, sizes)", sizes=[2, 1, 3]), REPLACED),
    Case("negative_axis", parts("Split<axis=-2>(x, s)", "float[4,4,4]", s=[1, 2, 1]), REPLACED),
    Case("sizes_are_an_attribute", parts("Split<axis=1, split=[3,1,2]>(x)", opset=11), REPLACED),
    Case("opset_9", parts("Split<axis=1, split=[1,2,3]>(x)", opset=9), REPLACED),
    Case("opset_10", parts("Split<axis=1>(x)", opset=10), REPLACED),
    Case("equal_parts_by_default", parts("Split<axis=1>(x)", opset=13), REPLACED),
    Case("equal_parts_by_count", parts("Split<axis=1, num_outputs=3>(x)"), REPLACED),
    Case("last_part_is_smaller", parts("Split<num_outputs=3>(x)", "float[7,2]"), REPLACED),
    Case("first_part_is_empty", parts("Split(x, sizes)", sizes=[0, 4, 2]), REPLACED),
    Case("middle_part_is_empty", parts("Split(x, sizes)", sizes=[4, 0, 2]), REPLACED),
    Case("parts_of_size_1", parts("Split<num_outputs=3>(x)", "int32[3,3]"), REPLACED),
    Case("one_part", parts("Split<num_outputs=1>(x)", outputs="y"), REPLACED),
    Case("one_symbolic_part", parts("Split(x)", "float[N,M,2]", "y", opset=13), REPLACED),
    Case("other_axis_is_symbolic", parts("Split<num_outputs=3>(x)", "float[6,N]"), REPLACED),
    Case(
        "only_later_parts_are_read",
        model("(float[6,2] x) => (y) { a, b, c = Split<num_outputs=3>(x)  y = Sub(c, b) }"),
        REPLACED,
    ),
    Case(
        "two_splits_of_one_tensor",
        model(
            """(float[4,4] x) => (a, b, c, d) {
                a, b = Split<axis=0>(x, rows)  c, d = Split<axis=1>(x, columns)
            }""",
            rows=[1, 3],
            columns=[2, 2],
        ),
        REPLACED,
    ),
    Case(
        "no_part_is_read",
        model("(float[4] x) => (y) { a, b = Split<num_outputs=2>(x)  y = Neg(x) }"),
    ),
    Case("split_axis_is_symbolic", parts("Split<num_outputs=2>(x)", "float[N,2]", "a, b")),
    Case(
        "sizes_at_run_time",
        model(
            """(float[N,2] u, float[M,2] v) => (float[N,2] a, float[M,2] b) {
                x = Concat<axis=0>(v, u)  n = Shape<end=1>(u)  m = Shape<end=1>(v)
                sizes = Concat<axis=0>(n, m)  a, b = Split(x, sizes)
            }"""
        ),
    ),
    from_test_case("test_case_03", REPLACED),
    from_test_case("test_case_03_distinct", REPLACED),
    from_test_case("test_case_22", REPLACED),
    from_test_case("test_case_22_distinct", REPLACED),
)


@pattern()
def draw(g: Sketch) -> None:
    results = split(g, g.source(dtypes=NUMBERS, sizes=(1, 7)))
    if len(results) > 1 and g.rarely(4):
        g.discard(g.pick(results))
