"""Concat among the inputs of a Concat."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    at_most,
    model,
    pattern,
    weights,
)

ONE = at_most(Concat=1)


def joined(body: str, b: str = "2,2", c: str = "2,2", **constants: Any) -> ModelSource:
    return model(f"(float[2,2] a, float[{b}] b, float[{c}] c) => (y) {{ {body} }}", **constants)


def nested(outer: str, axes: tuple[int, int] = (0, 0), **changes: Any) -> ModelSource:
    return joined(
        f"t = Concat<axis={axes[0]}>(a, b)  y = Concat<axis={axes[1]}>({outer})", **changes
    )


CASES = [
    Case("inner_in_the_middle", nested("c, t, a"), ONE),
    Case("inner_comes_first", nested("t, c"), ONE),
    Case("inner_comes_last", nested("c, t", (1, 1)), ONE),
    Case("negative_axes", nested("t, c", (-1, -1)), ONE),
    Case("one_axis_from_both_ends", nested("c, t", (-2, 0)), ONE),
    Case("opset_9", nested("c, t", (1, 1), opset=9), ONE),
    Case("empty_input", nested("c, t", b="0,2"), ONE),
    Case("constants_on_both_sides", nested("u, t, c, v", u=weights(1, 2), v=weights(1, 2)), ONE),
    Case(
        "two_inner_concats",
        joined(
            "t = Concat<axis=0>(a, b)  u = Concat<axis=0>(c, b, a)  y = Concat<axis=0>(t, c, u)"
        ),
        ONE,
    ),
    Case(
        "three_levels",
        joined("t = Concat<axis=1>(a, b)  u = Concat<axis=1>(c, t)  y = Concat<axis=1>(b, u, a)"),
        ONE,
    ),
    Case(
        "one_of_two_has_another_axis",
        joined(
            "t = Concat<axis=1>(a, b)  u = Concat<axis=0>(c, c)  y = Concat<axis=0>(u, t)", c="1,4"
        ),
        at_most(Concat=2),
    ),
    Case("other_axis", nested("t, c", (0, 1), c="4,2")),
    Case("other_axis_from_the_end", nested("t, c", (-1, 0), c="2,4")),
    Case("outer_has_one_input", joined("t = Concat<axis=0>(a, b, c)  y = Concat<axis=1>(t)")),
    Case("inner_is_read_twice", nested("t, c, t")),
    Case(
        "two_concats_read_the_inner",
        model("""(float[2,2] a, float[2,2] b) => (y, z) {
            t = Concat<axis=0>(a, b)  y = Concat<axis=0>(t, a)  z = Concat<axis=0>(b, t)
        }"""),
    ),
    Case(
        "empty_along_the_other_axis",
        model(
            "(float[0,2] a) => (y) { t = Concat<axis=1>(a, none)  y = Concat<axis=1>(none, t) }",
            none=weights(0, 3),
        ),
    ),
]


def concat(g: Sketch, x: Value, axis: int) -> Value:
    """With up to two more tensors, in any order."""
    inputs = [x]
    for _ in range(g.pick((1, 2, 1, 0))):
        shape = (*x.shape[:axis], 0 if g.rarely(12) else g.size(1, 3), *x.shape[axis + 1 :])
        if g.rarely(10):
            inputs.append(x)
        else:
            inputs.append(g.weights(shape, x.dtype) if g.flag() else g.input(shape, x.dtype))
    return g.op("Concat", *g.permutation(inputs), axis=g.axis(axis, x.rank))


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS)
    axis = g.integer(0, y.rank - 1)
    for _ in range(g.pick((2, 2, 3))):
        y = concat(g, y, g.integer(0, y.rank - 1) if g.rarely(4) else axis)
