"""Loops that never run, and loops that only seem so."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    model,
    none_of,
    pattern,
    weights,
)

from ._bodies import declared, scalar, steps, subgraph

GONE = none_of("Loop")
ONE_STATE = """body (int64 i, bool go, float[2] v) => (bool on, float[2] w) {
    on = Identity(go)  w = Cos(v) }"""
TWO_STATES = """body (int64 i, bool go, float[2] u, float[2] v)
    => (bool on, float[2] p, float[2] q) {
    on = Identity(go)  p = Cos(v)  q = Neg(u) }"""
COLLECTING = """body (int64 i, bool go, float[2] v) => (bool on, float[2] w, float[2] each) {
    on = Identity(go)  w = Cos(v)  each = Neg(v) }"""


def looped(operands: str, body: str = ONE_STATE, inputs: str = "", **constants: Any) -> ModelSource:
    nodes = f"s = Sin(x)  l = Loop({operands}, s) <body = {body}>  y = Neg(l)"
    return model(f"({inputs} float[2] x) => (float[2] y) {{ {nodes} }}", **constants)


def returned(loop: str, body: str, outputs: str, **constants: Any) -> ModelSource:
    return model(f"(float[2] x) => ({outputs}) {{ {loop} <body = {body}> }}", **constants)


CASES = [
    Case("no_trips", looped("n, c", n=0, c=True), GONE),
    Case("no_trips_and_no_condition", looped('n, ""', n=0), GONE),
    Case("negative_trips", looped("n, c", n=-1, c=True), GONE),
    Case("false_condition", looped("n, c", n=3, c=False), GONE),
    Case("false_condition_and_no_limit", looped('"", c', c=False), GONE),
    Case("no_trips_whatever_the_condition", looped("n, c", inputs="bool c,", n=0), GONE),
    Case(
        "input_goes_straight_to_an_output",
        returned('y = Loop(n, "", x)', ONE_STATE, "float[2] y", n=0),
        GONE,
    ),
    Case(
        "states_keep_their_order",
        returned(
            "y, z = Loop(n, c, x, k)",
            TWO_STATES,
            "float[2] y, float[2] z",
            n=0,
            c=True,
            k=weights(2),
        ),
        GONE,
    ),
    Case(
        "both_states_start_from_one_tensor",
        returned(
            "s = Sin(x)  y, z = Loop(n, c, s, s)", TWO_STATES, "float[2] y, float[2] z", n=0, c=True
        ),
        GONE,
    ),
    Case(
        "scan_output_is_unread",
        returned("y, z = Loop(n, c, x)", COLLECTING, "float[2] y", n=0, c=True),
        GONE,
    ),
    Case(
        "scan_output_is_empty",
        returned("y, z = Loop(n, c, x)", COLLECTING, "float[2] y, float[?,2] z", n=0, c=True),
    ),
    Case("one_trip", looped("n, c", n=1, c=True)),
    Case(
        "one_trip_collects_a_row",
        returned("y, z = Loop(n, c, x)", COLLECTING, "float[2] y, float[1,2] z", n=1, c=True),
    ),
    Case("condition_is_an_input", looped("n, c", inputs="bool c,", n=2)),
    Case("body_ends_the_loop", looped("n, c", ONE_STATE.replace("Identity", "Not"), n=3, c=True)),
    Case(
        "body_ends_a_loop_without_limit",
        looped('"", c', ONE_STATE.replace("Identity(go)", "Less(i, n)"), n=2, c=True),
    ),
    Case(
        "body_reads_the_iteration",
        looped('n, ""', ONE_STATE.replace("w = Cos(v)", "f = Cast<to=1>(i)  w = Add(v, f)"), n=3),
    ),
    Case(
        "more_outputs_than_nodes",
        returned(
            "a, b, y = Loop(n, c, x, x, x)",
            """body (int64 i, bool go, float[2] p, float[2] q, float[2] r)
                => (bool go, float[2] q, float[2] r, float[2] p) { }""",
            "float[2] a, float[2] b, float[2] y",
            n=0,
            c=True,
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    trips = g.maybe(0, 0, 1, 2, -1)
    # Without a limit, only a false condition ends this body's loop.
    goes = False if trips is None else g.maybe(True, False)
    limits = ["" if it is None else g.constant(np.array(it)).name for it in (trips, goes)]

    index, go, on, state = (g.fresh_name("local") for _ in range(4))
    nodes = [helper.make_node("Identity", [go], [on]), *steps(g, state, x, state)]
    inputs = [scalar(index, TensorProto.INT64), scalar(go), declared(state, x)]
    body = subgraph(nodes, [scalar(on), declared(nodes[-1].output[0], x)], inputs)
    loop = helper.make_node("Loop", [*limits, x.name], [g.fresh_name()], body=body)
    (y,) = g.add_node(loop, [(x.dtype, x.shape)])
    if g.flag():
        g.op("Neg", y)
