"""Unsqueeze after a reduction."""

from typing import Any

from onnx_conformance.cases import Case, ModelSource, Sketch, model, none_of, pattern

from .._shared.layout import reduction, unsqueeze

FUSED = none_of("Unsqueeze")


def restored(reduce: str = "ReduceSum<keepdims=0>(x, axes)", **constants: Any) -> ModelSource:
    return model(f"(float[3,3,3] x) => (y) {{ t = {reduce}  y = Unsqueeze(t, back) }}", **constants)


def in_opset_11(reduce: str, back: str) -> ModelSource:
    text = f"(float[3,3,3] x) => (y) {{ t = {reduce}(x)  y = Unsqueeze<axes=[{back}]>(t) }}"
    return model(text, opset=11)


CASES = [
    Case("same_axis", restored(axes=[1], back=[1]), FUSED),
    Case("axes_as_attributes", in_opset_11("ReduceSum<axes=[1], keepdims=0>", "1"), FUSED),
    Case(
        "attribute_and_input",
        restored("ReduceMax<axes=[1], keepdims=0>(x)", back=[1], opset=13),
        FUSED,
    ),
    Case("counted_from_both_ends", restored(axes=[-1, 0], back=[-3, 2]), FUSED),
    Case("all_axes_by_default", restored("ReduceMean<keepdims=0>(x)", back=[0, 1, 2]), FUSED),
    Case(
        "last_of_equal_maxima",
        model(
            """(float[3,4] x) => (y) {
                signs = Sign(x)  t = ArgMax<axis=-1, keepdims=0, select_last_index=1>(signs)
                y = Unsqueeze(t, back)
            }""",
            back=[1],
        ),
        FUSED,
    ),
    Case("search_along_the_default_axis", restored("ArgMin<keepdims=0>(x)", back=[0]), FUSED),
    Case("after_a_softmax", restored("Softmax<axis=1>(x)", back=[1])),
    Case("another_axis", restored(axes=[1], back=[0])),
    Case("another_axis_as_attribute", in_opset_11("ReduceMean<axes=[1], keepdims=0>", "2")),
    Case("negative_axis_of_the_result", restored(axes=[1], back=[-1])),
    Case("fewer_axes_come_back", restored(axes=[1, 2], back=[1])),
    Case("more_axes_come_back", restored(axes=[1], back=[1, 3])),
    Case("one_axis_after_all", in_opset_11("ReduceSum<keepdims=0>", "0")),
    Case("kept_by_default", restored("ReduceSum(x, axes)", axes=[1], back=[1])),
    Case("kept_by_default_in_opset_11", in_opset_11("ReduceL2<axes=[1]>", "1")),
    Case(
        "nothing_is_reduced",
        restored("ReduceSum<keepdims=0, noop_with_empty_axes=1>(x)", back=[0, 1, 2]),
    ),
    Case("search_along_another_axis", restored("ArgMax<axis=1, keepdims=0>(x)", back=[0])),
    Case(
        "scalar_axes",
        model(
            "(float[2,3] x) => (y) { t = ReduceMax<keepdims=0>(x, axes)  y = Unsqueeze(t, axis) }",
            axes=[1],
            axis=1,
        ),
    ),
]

_OPERATORS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceSum", "ReduceL1", "ArgMax")


@pattern()
def draw(g: Sketch) -> None:
    x, op = g.source(dtypes=("float32", "float32", "float64", "int32")), g.pick(_OPERATORS)
    axes = g.subset(range(x.rank), at_least=1)[: 1 if op == "ArgMax" else None]
    keepdims = g.maybe(1) if g.rarely() else 0
    if op == "ArgMax":
        axis = None if axes == [0] and g.flag() else g.axis(axes[0], x.rank)
        last = g.maybe(1, 0) if g.has(op, "select_last_index") else None
        y = g.op(op, x, axis=axis, keepdims=keepdims, select_last_index=last)
    elif g.rarely(4):
        y = reduction(g, x, op)
    else:
        y = g.op(op, x, axes=[g.axis(axis, x.rank) for axis in axes], keepdims=keepdims)
    if y.rank + len(axes) < x.rank or g.rarely(5):
        unsqueeze(g, y)
    else:
        g.op("Unsqueeze", y, axes=[g.axis(axis, x.rank) for axis in g.permutation(axes)])
