"""Models with dynamic dimensions, and the shapes to pin them to."""

from collections.abc import Sequence

from onnx import ModelProto

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Options,
    Sketch,
    from_test_case,
    holds,
    model,
    pattern,
    weights,
)


def _is_static(result: ModelProto) -> bool:
    graph = result.graph
    declared = (*graph.input, *graph.output, *graph.value_info)
    dims = [dim for it in declared for dim in it.type.tensor_type.shape.dim]
    return all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)


STATIC = holds("every declared shape is static", _is_static)


def pinned(name: str, source: ModelSource, **shapes: Sequence[int]) -> Case:
    # Those contexts leave sizes open that no option pins, or that no inference follows.
    lapses_in = ("if_body", "loop_body", "symbolic_dimensions")
    return Case(name, source, STATIC, lapses_in=lapses_in, options=Options(input_shapes=shapes))


def may_stay_dynamic(name: str, source: ModelSource, **shapes: Sequence[int]) -> Case:
    return Case(name, source, options=Options(input_shapes=shapes))


CASES = [
    pinned(
        "batch",
        model("(float[N,3] x) => (y) { t = MatMul(x, w)  y = Relu(t) }", w=weights(3, 4)),
        x=(2, 3),
    ),
    pinned("anonymous", model("(float[?,?] x) => (y) { y = Transpose(x) }"), x=(2, 3)),
    pinned(
        "output_has_a_symbol_of_its_own",
        model(
            "(float[1,2,L] x) => (float[1,2,M] y) { y = Conv<strides=[2]>(x, w) }",
            w=weights(2, 2, 3),
        ),
        x=(1, 2, 9),
    ),
    pinned(
        "symbol_in_two_inputs",
        model("(float[N,3] x, float[N,M] z) => (y) { y = Concat<axis=1>(x, z) }"),
        x=(2, 3),
        z=(2, 4),
    ),
    pinned(
        "symbol_pins_another_input",
        model("(float[N,3] x, float[N,2] z) => (y) { y = Concat<axis=1>(x, z) }"),
        x=(4, 3),
    ),
    pinned(
        "computed_target",
        model(
            """(float[N,M] x) => (float[?,?] y) {
                s = Shape(x)  target = Mul(s, factors)  twice = Concat<axis=0>(x, x)
                y = Reshape(twice, target)
            }""",
            factors=[1, 2],
        ),
        x=(3, 4),
    ),
    pinned("input_is_an_output", model("(float[N] x) => (float[N] x, y) { y = Neg(x) }"), x=(3,)),
    may_stay_dynamic("already_static", model("(float[2,3] x) => (y) { y = Neg(x) }"), x=(2, 3)),
    may_stay_dynamic(
        "one_input_of_two",
        model("(float[N] x, float[M] z) => (y) { y = Concat<axis=0>(x, z) }"),
        x=(2,),
    ),
    may_stay_dynamic(
        "size_depends_on_the_values",
        model("(float[N] x) => (int64[1,count] y) { t = Relu(x)  y = NonZero(t) }"),
        x=(6,),
    ),
    from_test_case(
        "test_case_32", STATIC, options=Options(input_shapes={"input": (2, 3, 100, 400)})
    ),
    from_test_case(
        "test_case_32_distinct", STATIC, options=Options(input_shapes={"input": (2, 3, 9, 10)})
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source()
    axis = g.integer(0, x.rank - 1)
    free = g.input(x.shape, x.dtype, dynamic=[axis])
    joined = g.op("Concat", x, free, axis=g.axis(axis, x.rank))
    g.op("Transpose", joined, perm=g.permutation(range(x.rank)) if g.flag() else None)
    g.options = Options(input_shapes={free.name: free.shape})
