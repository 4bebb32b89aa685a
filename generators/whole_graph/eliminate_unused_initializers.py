"""Initializers that nothing needs, and initializers that only seem so."""

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    Expectation,
    Sketch,
    holds,
    model,
    pattern,
    weights,
)
from onnx_conformance.protos.walk import all_graphs

from ._bodies import if_node

SPARE = (7,)
"""No other tensor has this shape, so it can be found under any name."""
GONE: Expectation = holds(
    "no unused initializer",
    lambda result: all(
        tuple(it.dims) != SPARE for graph in all_graphs(result.graph) for it in graph.initializer
    ),
)
UNUSED = "<float[7] spare = {1, 2, 3, 4, 5, 6, 7}>"

CASES = [
    Case(
        "never_read",
        model(f"(float[3] x) => (y) {UNUSED} {{ y = Mul(x, c) }}", c=weights(3)),
        GONE,
        lapses_in=["constant_nodes", "constant_literals"],
    ),
    Case(
        "listed_as_an_input",
        model(f"(float[7] spare, float[3] x) => (y) {UNUSED} {{ y = Neg(x) }}"),
        GONE,
    ),
    Case(
        "inside_a_branch",
        model(
            f"""(bool b, float[3] x) => (float[3] y) {{ y = If(b) <
                then_branch = yes () => (float[3] t) {UNUSED} {{ t = Neg(x) }},
                else_branch = no () => (float[3] e) {{ e = Abs(x) }}> }}"""
        ),
        GONE,
    ),
    Case("only_an_output", model("(float[3] x) => (y, float[3] c) { y = Neg(x) }", c=weights(3))),
    Case(
        "only_a_branch_output",
        model(
            """(bool b, float[2] x) => (float[2] y) { y = If(b) <
                then_branch = yes () => (float[2] t) <float[2] t = {1.5, -2.0}> { },
                else_branch = no () => (float[2] e) { e = Abs(x) }> }"""
        ),
    ),
    Case(
        "only_captured_two_subgraphs_down",
        model(
            """(bool b, float[3] x) => (float[3] y) { y = If(b) <
                then_branch = yes () => (float[3] t) { t = If(b) <
                    then_branch = inner_yes () => (float[3] u) { u = Mul(x, c) },
                    else_branch = inner_no () => (float[3] v) { v = Cos(x) }> },
                else_branch = no () => (float[3] e) { e = Abs(x) }> }""",
            c=weights(3),
        ),
    ),
    Case(
        "only_captured_by_a_scan",
        model(
            """(float[3,2] x) => (float[3,2] y) { y = Scan(x) <num_scan_inputs=1,
                body = body (float[2] row) => (float[2] scaled) { scaled = Mul(row, c) }> }""",
            c=weights(2),
        ),
    ),
    Case(
        "only_read_by_a_dead_node",
        model("(float[3] x) => (y) { d = Mul(x, c)  y = Neg(x) }", c=weights(3)),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    constants = [g.weights(g.broadcast_shape(x.shape), x.dtype) for _ in range(g.integer(1, 3))]
    y = g.op("Add", x, g.pick(constants))
    if g.flag():
        if_node(g, g.input((), "bool"), y)
