"""ReduceMean after ReduceMean, and pairs of other reductions that do not merge like them."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    pattern,
)

from .._shared.layout import reduction

ONE = at_most(ReduceMean=1)
KEEP, DROP = "ReduceMean", "ReduceMean<keepdims=0>"
SKIP = "ReduceMean<keepdims=0, noop_with_empty_axes=1>"


def pair(first: str, second: str, x: str = "float[3,3,3]", **axes: Any) -> ModelSource:
    """`p` and `q` are the axes of the first and the second node, where they have them as inputs."""
    p, q = (f", {name}" if name in axes else "" for name in "pq")
    return model(f"({x} x) => (y) {{ t = {first}(x{p})  y = {second}(t{q}) }}", **axes)


CASES = [
    Case("dropped_axis_shifts_the_second", pair(DROP, DROP, p=[0], q=[1]), ONE),
    Case("one_axis_number_twice", pair(DROP, DROP, p=[1], q=[1]), ONE),
    Case("falling_axes", pair(DROP, DROP, p=[2], q=[0]), ONE),
    Case("negative_axes", pair(DROP, DROP, p=[-1], q=[-1]), ONE),
    Case("unsorted_axes", pair(DROP, DROP, "float[2,2,2,2,2]", p=[3, 0], q=[2, 0]), ONE),
    Case("both_keep_by_default", pair(KEEP, KEEP, p=[0], q=[1]), ONE),
    Case("one_axis_from_both_ends", pair(KEEP, KEEP, p=[2], q=[-1]), ONE),
    Case("second_drops_what_the_first_kept", pair(KEEP, DROP, p=[1], q=[1, 2]), ONE),
    Case("first_reduces_every_axis", pair(KEEP, KEEP, q=[1]), ONE),
    Case("second_reduces_every_axis", pair(DROP, DROP, p=[1]), ONE),
    Case("empty_axes_mean_every_axis", pair(KEEP, KEEP, p=[1], q=[]), ONE),
    Case("first_does_nothing", pair(SKIP, KEEP, p=[], q=[1]), ONE),
    Case("second_does_nothing", pair(KEEP, SKIP, p=[1]), ONE),
    Case("both_do_nothing", pair(SKIP, SKIP), ONE),
    Case("float64", pair(DROP, DROP, "double[3,3,3]", p=[0], q=[0]), ONE),
    Case(
        "axes_as_attributes",
        pair("ReduceMean<axes=[0], keepdims=0>", "ReduceMean<axes=[1], keepdims=0>", opset=9),
        ONE,
    ),
    Case("second_has_no_attribute", pair("ReduceMean<axes=[-2]>", KEEP, opset=13), ONE),
    Case("only_the_first_keeps", pair(KEEP, DROP, p=[0], q=[1])),
    Case("only_the_second_keeps", pair(DROP, KEEP, p=[0], q=[1])),
    Case("integers_round_twice", pair(DROP, DROP, "int32[16,3,3]", p=[2], q=[1])),
    Case("mean_of_sums", pair("ReduceSum", KEEP, p=[0], q=[1])),
    Case("mean_of_maxima", pair("ReduceMax", KEEP, p=[0], q=[1])),
    Case("maximum_of_means", pair(KEEP, "ReduceMax", p=[0], q=[1])),
    Case("sums_of_squares", pair("ReduceSumSquare", "ReduceSumSquare", p=[0], q=[1])),
    Case("logarithms_of_sums", pair("ReduceLogSum", "ReduceLogSum", p=[0], q=[1])),
    Case("sums_that_drop_axes", pair(*["ReduceSum<keepdims=0>"] * 2, p=[0], q=[1])),
    Case("integer_norms_round_twice", pair("ReduceL2", "ReduceL2", "int32[16,3,3]", p=[1], q=[2])),
    Case(
        "three_means_and_one_drops_its_axis",
        model(
            """(float[2,2,3] x) => (y) {
                t = ReduceMean<axes=[1]>(x)  u = ReduceMean<axes=[-1], keepdims=0>(t)
                y = ReduceMean<axes=[-2]>(u)
            }""",
            opset=13,
        ),
    ),
    Case(
        "branch_reads_the_first_mean",
        model(
            """(float[3,1] x, bool which) => (y, z) {
                t = ReduceMean<axes=[-1], keepdims=0>(x)  y = ReduceMean<axes=[-1]>(t)
                z = If(which) <
                    then_branch = negated () => (float[3] a) { a = Neg(t) },
                    else_branch = absolute () => (float[3] b) { b = Abs(t) }
                >
            }""",
            opset=13,
        ),
    ),
    from_test_case("test_case_17", at_most(ReduceMean=3)),
    from_test_case("test_case_17_distinct", at_most(ReduceMean=3)),
]


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(ranks=[3, 4, 2, 5], dtypes=NUMBERS, sizes=(1, 3))
    for _ in range(g.pick((2, 2, 3))):
        y = reduction(g, y)
