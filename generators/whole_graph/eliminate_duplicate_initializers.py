"""Initializers that are equal, or nearly so."""

from typing import Any

import numpy as np
from onnx import ModelProto

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, holds, model, pattern
from onnx_conformance.protos.walk import all_graphs

from ._folding import typed

ROW = [1.5, -2.0, 0.25]
LONG = np.linspace(1, 2, 2048, dtype=np.float32)


def _stores_the_row_once(result: ModelProto) -> bool:
    graphs = list(all_graphs(result.graph))
    attributes = [it for graph in graphs for node in graph.node for it in node.attribute]
    shapes = [list(it.dims) for graph in graphs for it in graph.initializer]
    shapes += [list(it.t.dims) or [len(it.floats)] for it in attributes]
    return shapes.count([len(ROW)]) <= 1


MERGED = holds("the equal constants are stored once", _stores_the_row_once)


def pair(a: Any, b: Any, x: str = "float", u: str = "", op: str = "Mul") -> ModelSource:
    """Each constant meets a scalar input of its own, so that only the constants can merge."""
    return model(f"({x} x, {u or x} u) => (y, z) {{ y = {op}(a, x)  z = {op}(b, u) }}", a=a, b=b)


def in_typed_field(dtype: str, one: str, other: str, op: str = "Add") -> ModelSource:
    """The text form stores no raw_data, and each type has a field of its own."""
    return model(
        f"""({dtype} x, {dtype} u) => (y, z) <{dtype}[2] a = {{{one}}}, {dtype}[2] b = {{{other}}}>
        {{ y = {op}(a, x)  z = {op}(b, u) }}"""
    )


CASES = [
    Case(
        "equal_values",
        model("(float[3] x) => (y) { m = Mul(x, a)  s = Sin(m)  y = Sub(s, b) }", a=ROW, b=ROW),
        MERGED,
    ),
    Case(
        "raw_data_and_typed_field",
        model(
            """(float[3] x) => (y) <float[3] b = {1.5, -2.0, 0.25}> { m = Mul(x, a)  s = Sin(m)
            y = Sub(s, b) }""",
            a=ROW,
        ),
        MERGED,
    ),
    Case("equal_with_nan", pair([1.0, np.nan, 2.0], [1.0, np.nan, 2.0]), MERGED),
    Case(
        "second_is_captured",
        model(
            """(bool c, float[3] x) => (float[3] y) { m = Mul(x, a)  y = If(c) <
                then_branch = yes () => (float[3] t) { t = Sub(m, b) },
                else_branch = no () => (float[3] e) { e = Abs(m) }> }""",
            a=ROW,
            b=ROW,
        ),
        MERGED,
    ),
    Case("different_values", pair(ROW, ROW[::-1])),
    Case("different_shapes", pair([ROW], np.transpose([ROW]).tolist())),
    Case("scalar_and_vector_of_one", pair(2.5, [2.5])),
    Case(
        "empty_with_different_shapes", pair(np.ones((0, 2), "float32"), np.ones((0, 3), "float32"))
    ),
    Case("same_bytes_in_different_types", pair([1.0], typed("int32", 0x3F800000), u="int32")),
    Case("same_numbers_in_different_types", pair([2, 3], typed("int32", 2, 3), "int64", "int32")),
    Case("nearly_equal", pair([1.0, 2.0], [1.0, 2.000001], op="Sub")),
    Case("nearly_equal_doubles", pair(typed("float64", 1), typed("float64", 1 + 1e-9), "double")),
    Case("tiny_values", pair([1e-9, 2e-9], [3e-9, 1e-9])),
    Case("large_integers", pair([2**53], [2**53 + 1], "int64", op="Add")),
    # Python gives −1 and −2 the same hash.
    Case("minus_one_and_minus_two", pair([-1], [-2], "int64", op="Add")),
    Case("long_and_different_in_the_middle", pair(LONG, np.where(LONG[1000] == LONG, -LONG, LONG))),
    Case("floats_in_their_own_field", in_typed_field("float", "1, 2", "1, 3")),
    Case("doubles_in_their_own_field", in_typed_field("double", "1, 2", "1, 3")),
    Case("unsigned_in_their_own_field", in_typed_field("uint64", "1, 2", "1, 3")),
    Case("booleans_in_their_own_field", in_typed_field("bool", "1, 0", "1, 1", "Xor")),
    Case(
        "different_strings",
        model(
            "(int64[2] x) => (y, z) { y = Gather(a, x)  z = Gather(b, x) }",
            a=typed("object", "ab", "c"),
            b=typed("object", "a", "bc"),
        ),
    ),
    Case(
        "second_is_an_output",
        model("(float[3] x) => (y, float[3] b) { y = Mul(x, a) }", a=ROW, b=ROW),
    ),
    Case(
        "both_are_outputs",
        model("(float[3] x) => (y, float[3] a, float[3] b) { y = Neg(x) }", a=ROW, b=ROW),
    ),
    Case(
        "one_in_each_branch",
        model(
            """(bool c, float[2] x) => (float[2] y) { y = If(c) <
                then_branch = yes () => (float[2] t) <float[2] a = {2, 3}> { t = Mul(x, a) },
                else_branch = no () => (float[2] e) <float[2] b = {2, 3}> { e = Add(x, b) }> }"""
        ),
    ),
    Case(
        "one_name_with_other_values_in_each_branch",
        model(
            """(bool c, float[2] x) => (float[2] y) { y = If(c) <
                then_branch = yes () => (float[2] t) <float[2] a = {2, 3}> { t = Mul(x, a) },
                else_branch = no () => (float[2] e) <float[2] a = {4, 5}> { e = Mul(x, a) }> }"""
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    shape = g.broadcast_shape(x.shape)
    values = np.arange(2, 2 + np.prod(shape)).astype(x.dtype).reshape(shape)
    changed = np.where(values == g.pick(values.ravel().tolist()), -values, values)
    g.op("Mul", x, g.constant(values))
    for op in g.subset(("Add", "Sub"), at_least=1):
        g.op(op, x, g.constant(g.pick((values, values, changed, values[None]))))
