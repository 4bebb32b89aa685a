"""A constant with several readers."""

from collections import Counter
from typing import Any

import numpy as np
from onnx import ModelProto

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    holds,
    model,
    pattern,
    weights,
)
from onnx_conformance.protos.walk import all_graphs, all_nodes


def _has_no_shared_constant(result: ModelProto) -> bool:
    for graph in all_graphs(result.graph):
        reads = Counter(name for node in all_nodes(graph) for name in node.input)
        constants = [it.name for it in graph.initializer]
        constants += [it.output[0] for it in graph.node if it.op_type == "Constant"]
        if any(reads[name] > 1 for name in constants):
            return False
    return True


UNSHARED = holds("no constant has two readers", _has_no_shared_constant)


def read_twice(x: str = "float[3,3]", **changes: Any) -> ModelSource:
    text = f"({x} x) => (y, z) {{ y = Mul(x, c)  z = Sub(c, x) }}"
    return model(text, **{"c": weights(3)} | changes)


CASES = [
    Case("two_readers", read_twice(), UNSHARED),
    Case("scalar", read_twice(c=weights()), UNSHARED),
    Case("empty", read_twice("float[3,0]", c=weights(0)), UNSHARED),
    Case("float64", read_twice("double[3,3]", c=weights(3, dtype="float64")), UNSHARED),
    Case("float16", read_twice("float16[3,3]", c=weights(3, dtype="float16")), UNSHARED),
    Case(
        "integers_that_no_float_holds",
        model("(int64[2] x) => (y, z) { y = Add(x, c)  z = Sub(c, x) }", c=[2**53 + 1, -3]),
        UNSHARED,
    ),
    Case(
        "booleans",
        model("(bool[2] x) => (y, z) { y = And(x, c)  z = Xor(x, c) }", c=[True, False]),
        UNSHARED,
    ),
    Case(
        "strings",
        model(
            "(int64[2] i, int64[3] j) => (y, z) { y = Gather(c, i)  z = Gather(c, j) }",
            c=np.array(["one", "two", "three"], object),
        ),
        UNSHARED,
    ),
    Case(
        "one_node_reads_it_twice",
        model("(float[3] x) => (y) { y = Concat<axis=0>(c, x, c) }", c=weights(3)),
        UNSHARED,
    ),
    Case(
        "readers_take_it_at_different_inputs",
        model(
            "(float[3,3] x) => (y) { h = Gemm(x, w, b)  k = Gemm(w, h, b)  y = Gemm(k, k, w) }",
            w=weights(3, 3),
            b=weights(3),
        ),
        UNSHARED,
    ),
    Case(
        "likely_names_of_copies_are_taken",
        model(
            """(float[3] x) => (y) {
                a = Mul(x, c)  b = Sub(c, a)  y = Sum(b, c, c_0, c_1, c_2, c_copy)
            }""",
            **{name: weights(3) for name in ("c", "c_0", "c_1", "c_2", "c_copy")},
        ),
        UNSHARED,
    ),
    Case(
        "also_an_output",
        model("(float[3] x) => (y, z, float[3] c) { y = Mul(x, c)  z = Sub(c, x) }", c=weights(3)),
        UNSHARED,
    ),
    Case(
        "read_in_both_branches",
        model(
            """(float[3] x, bool which) => (y) {
                h = Mul(x, c)
                y = If(which) <
                    then_branch = then() => (float[3] a) { a = Add(h, c) },
                    else_branch = else() => (float[3] b) { b = Sub(c, h) }
                >
            }""",
            c=weights(3),
        ),
        UNSHARED,
    ),
    Case(
        "shared_tensor_is_an_input",
        model("(float[3] x, float[3] c) => (y, z) { y = Mul(x, c)  z = Sub(c, x) }"),
    ),
    from_test_case("test_case_04", UNSHARED),
    from_test_case("test_case_04_distinct", UNSHARED),
    from_test_case("test_case_18_pattern", UNSHARED),
    from_test_case("test_case_19_pattern", UNSHARED),
]


@pattern()
def draw(g: Sketch) -> None:
    results = [g.source(dtypes=NUMBERS)]
    shape, dtype = results[0].shape, results[0].dtype
    constants = [g.operand(g.broadcast_shape(shape, may_grow=False), dtype) for _ in range(2)]
    for _ in range(g.integer(2, 4)):
        operands = g.permutation([g.pick(results), g.pick(constants)])
        results.append(g.op(g.pick(("Add", "Mul", "Sub")), *operands))
