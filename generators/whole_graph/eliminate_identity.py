"""Identity between nodes, and at the edges of graphs."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, at_most, model, none_of, pattern, weights

from ._bodies import UNARY, if_node

GONE = none_of("Identity")

CASES = [
    Case(
        "between_two_nodes",
        model("(float[3] x) => (y) { s = Sin(x)  t = Identity(s)  y = Neg(t) }"),
        GONE,
    ),
    Case("after_an_input", model("(float[3] x) => (y) { t = Identity(x)  y = Mul(t, t) }"), GONE),
    Case("before_an_output", model("(float[3] x) => (y) { s = Sin(x)  y = Identity(s) }"), GONE),
    Case(
        "several_in_a_row",
        model(
            "(float[3] x) => (y) { s = Sin(x)  t = Identity(s)  u = Identity(t)  y = Identity(u) }"
        ),
        GONE,
    ),
    Case(
        "of_a_weight",
        model(
            "(float[3] x) => (y) { t = Identity(c)  s = Mul(x, t)  y = Add(s, c) }", c=weights(3)
        ),
        GONE,
    ),
    Case(
        "source_has_another_reader",
        model("(float[3] x) => (y, z) { s = Sin(x)  z = Neg(s)  y = Identity(s) }"),
        GONE,
    ),
    Case(
        "of_a_second_output",
        model("(float[4] x) => (y, z) { a, b = Split(x)  y = Identity(b)  z = Neg(a) }", opset=13),
        GONE,
    ),
    Case(
        "of_a_sequence",
        model(
            """(float[3] x) => (y) { s = SequenceConstruct(x, x)  t = Identity(s)
            y = ConcatFromSequence<axis=0>(t) }"""
        ),
        GONE,
    ),
    Case(
        "result_is_captured",
        model(
            """(bool c, float[3] x) => (float[3] y) { s = Sin(x)  i = Identity(s)  y = If(c) <
                then_branch = yes () => (float[3] t) { t = Neg(i) },
                else_branch = no () => (float[3] e) { e = Abs(i) }> }"""
        ),
        GONE,
    ),
    Case(
        "source_of_an_output_is_captured",
        model(
            """(bool c, float[3] x) => (float[3] y, z) { s = Sin(x)  y = If(c) <
                then_branch = yes () => (float[3] t) { t = Neg(s) },
                else_branch = no () => (float[3] e) { e = Abs(s) }>
                z = Identity(s) }"""
        ),
        GONE,
    ),
    Case(
        "output_name_is_also_local_to_a_branch",
        model(
            """(bool c, float[3] x) => (float[3] y, z) { s = Sin(x)  y = If(c) <
                then_branch = yes () => (float[3] t) { z = Cos(x)  t = Sub(z, s) },
                else_branch = no () => (float[3] e) { e = Abs(s) }>
                z = Identity(y) }"""
        ),
    ),
    Case(
        "two_outputs_of_one_tensor",
        model("(float[3] x) => (y, z) { s = Sin(x)  y = Identity(s)  z = Identity(s) }"),
        at_most(Identity=1),
    ),
    Case("from_an_input_to_an_output", model("(float[3] x) => (y) { y = Identity(x) }")),
    Case(
        "twice_from_an_input_to_an_output",
        model("(float[3] x) => (y) { t = Identity(x)  y = Identity(t) }"),
    ),
    Case(
        "from_an_output_to_an_output",
        model("(float[3] x) => (y, z) { y = Sin(x)  z = Identity(y) }"),
    ),
    Case(
        "from_a_weight_to_an_output",
        model("(float[3] x) => (y, z) { y = Mul(x, c)  z = Identity(c) }", c=weights(3)),
    ),
    Case(
        "input_is_itself_an_output",
        model("(float[3] x) => (float[3] x, y) { t = Identity(x)  y = Neg(t) }"),
    ),
    Case(
        "branch_returns_an_outer_tensor",
        model(
            """(bool c, float[3] x) => (float[3] y) { s = Sin(x)  y = If(c) <
                then_branch = yes () => (float[3] t) { t = Identity(s) },
                else_branch = no () => (float[3] e) { e = Identity(x) }> }"""
        ),
    ),
    Case(
        "loop_swaps_its_states",
        model(
            """(float[2] x, float[2] u) => (float[2] y, float[2] z) { y, z = Loop(n, "", x, u) <
                body = body (int64 i, bool go, float[2] a, float[2] b)
                    => (bool on, float[2] p, float[2] q) {
                    on = Identity(go)  p = Identity(b)  q = Identity(a) }> }""",
            n=3,
        ),
    ),
    Case(
        "loop_also_collects_its_state",
        model(
            """(float[2] x) => (float[2] y, float[3,2] z) { y, z = Loop(n, "", x) <
                body = body (int64 i, bool go, float[2] a) => (bool on, float[2] p, float[2] q) {
                    on = Identity(go)  p = Sin(a)  q = Identity(p) }> }""",
            n=3,
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    tensors = [g.source(dtypes=NUMBERS)]
    for op in (g.pick((*UNARY, "Identity")), "Identity", g.pick(("Identity", "If", *UNARY))):
        x = g.pick(tensors[::-1])
        tensors += if_node(g, g.input((), "bool"), x) if op == "If" else [g.op(op, x)]
        if g.rarely(4):
            g.output(tensors[-1])
