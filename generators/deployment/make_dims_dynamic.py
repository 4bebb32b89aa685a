"""Static models, and the axes to free in them."""

from collections.abc import Sequence

from onnx import ModelProto

from onnx_conformance.cases import (
    FLOAT32,
    Case,
    Expectation,
    ModelSource,
    Options,
    Sketch,
    from_test_case,
    holds,
    model,
    pattern,
    weights,
)


def symbols(count: int, axes: dict[str, Sequence[int]]) -> Expectation:
    def test(result: ModelProto) -> bool:
        shapes = {it.name: it.type.tensor_type.shape.dim for it in result.graph.input}
        dims = [shapes[name][axis] for name in axes if name in shapes for axis in axes[name]]
        return all(dim.dim_param for dim in dims) and len({it.dim_param for it in dims}) == count

    return holds(f"the axes are dynamic, under {count} symbols", test)


def freed(name: str, source: ModelSource, count: int = 1, **axes: Sequence[int]) -> Case:
    # Those contexts free the axes themselves, or add an input that keeps the old size.
    lapses_in = ("symbolic_dimensions", "if_body")
    return Case(name, source, symbols(count, axes), lapses_in=lapses_in, options=Options({}, axes))


def tied(name: str, source: ModelSource, **axes: Sequence[int]) -> Case:
    return Case(name, source, options=Options(dynamic=axes))


def reshape(x: str, target: list[int]) -> ModelSource:
    return model(f"(float[{x}] x) => (y) {{ t = Reshape(x, to)  y = Softmax(t) }}", to=target)


def conv(x: str) -> ModelSource:
    return model(f"(float[{x}] x) => (y) {{ t = Conv(x, w)  y = Relu(t) }}", w=weights(2, 3, 2, 2))


CASES = [
    freed("batch_height_and_width_differ", conv("1,3,4,4"), 3, x=(0, 2, 3)),
    freed("negative_axis", conv("1,3,4,5"), x=(-1,)),
    freed(
        "inputs_that_must_stay_equal",
        model("(float[1,3] x, float[1,3] z) => (y) { y = Add(x, z) }"),
        x=(0,),
        z=(0,),
    ),
    freed(
        "inputs_that_may_differ",
        model("(float[2,3] x, float[2,3] z) => (y) { y = Concat<axis=0>(x, z) }"),
        2,
        x=(0,),
        z=(0,),
    ),
    freed("batch_in_a_target", reshape("2,3,4", [2, 12]), x=(0,)),
    freed("batch_of_1_beside_minus_1", reshape("1,3,4", [1, -1]), x=(0,)),
    freed("batch_merges_into_rows", reshape("2,3,4", [6, 4]), x=(0,)),
    freed("height_and_width_merge", reshape("1,2,3,4", [1, 2, 12]), 3, x=(0, 2, 3)),
    freed("input_is_an_output", model("(float[2] x) => (float[2] x, y) { y = Neg(x) }"), x=(0,)),
    freed(
        "size_that_no_inference_follows",
        model("(float[2] x) => (float[4] y) { s = Shape(x)  n = Abs(s)  y = Tile(x, n) }"),
        x=(0,),
    ),
    freed(
        "symbol_is_taken",
        model("(float[2,x_dim0] x) => (y) { y = Transpose(x) }"),
        2,
        x=(0, 1),
    ),
    tied("channels_of_a_conv", conv("1,3,4,4"), x=(1,)),
    tied(
        "pixels_of_a_dense_layer",
        model("(float[1,2,3] x) => (y) { t = Flatten(x)  y = Gemm(t, w) }", w=weights(6, 2)),
        x=(2,),
    ),
    tied(
        "constant_has_the_batch",
        model("(float[1,3] x) => (y) { y = Add(x, c) }", c=weights(2, 3)),
        x=(0,),
    ),
    tied("target_mixes_the_axes", reshape("2,3", [3, 2]), x=(1,)),
    tied("already_dynamic", conv("N,3,4,4"), x=(0,)),
    from_test_case(
        "test_case_21_pattern", symbols(1, {"input": (0,)}), options=Options({}, {"input": (0,)})
    ),
    from_test_case(
        "test_case_23_distinct", symbols(1, {"input": (0,)}), options=Options({}, {"input": (0,)})
    ),
]


@pattern(excused={"Reshape.allowzero": "no size here is zero"})
def draw(g: Sketch) -> None:
    like = g.source(ranks=(2, 3), dtypes=FLOAT32)
    x = g.input(like.shape, like.dtype)
    y = g.op("Add", x, g.weights(g.pick([(), x.shape[-1:]]), x.dtype))
    if g.flag():
        target = g.pick([[x.shape[0], -1], [-1, x.shape[-1]], [1, *x.shape]])
        y = g.op("Reshape", y, shape=target)
    g.op("Mul", y, g.op("Neg", y))
    g.op("Neg", like)
    g.options = Options(dynamic={x.name: g.subset(range(x.rank), at_least=1) if g.flag() else [0]})
