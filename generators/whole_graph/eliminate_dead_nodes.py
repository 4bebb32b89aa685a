"""Nodes that nothing needs, and nodes that only seem so."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, model, none_of, pattern, weights

from ._bodies import if_node
from ._expressions import EXCUSED, any_step

CASES = [
    Case(
        "dead_chain",
        model("(float[3] x) => (y) { s = Sin(x)  d = Mul(s, c)  y = Neg(x) }", c=weights(3)),
        none_of("Mul"),
    ),
    Case(
        "dead_reader_of_an_output",
        model("(float[3] x) => (y) { y = Neg(x)  d = Sin(y) }"),
        none_of("Sin"),
    ),
    Case(
        "only_reader_of_an_input",
        model("(float[3] u, float[3] x) => (y) { d = Sin(u)  y = Neg(x) }"),
        none_of("Sin"),
    ),
    Case(
        "dead_if_and_what_it_captures",
        model(
            """(bool c, float[3] x) => (y) { s = Sin(x)  y = Neg(x)  d = If(c) <
                then_branch = yes () => (float[3] t) { t = Cos(s) },
                else_branch = no () => (float[3] e) { e = Abs(s) }> }"""
        ),
        none_of("If", "Sin"),
    ),
    Case(
        "dead_inside_a_branch",
        model(
            """(bool c, float[3] x) => (float[3] y) { y = If(c) <
                then_branch = yes () => (float[3] t) { d = Sin(x)  t = Cos(x) },
                else_branch = no () => (float[3] e) { e = Abs(x) }> }"""
        ),
        none_of("Sin"),
    ),
    Case(
        "omitted_output_beside_an_omitted_input",
        model(
            """(float[2,3] x) => (y) { d, "", r = LayerNormalization(x, g)  y = Clip(x, "", c) }""",
            g=weights(3),
            c=0.5,
        ),
        none_of("LayerNormalization"),
    ),
    Case(
        "only_the_indices_are_read",
        model("(float[4] x) => (y) { v, i = TopK(x, k)  y = Neg(i) }", k=[2]),
    ),
    Case(
        "only_the_values_are_read",
        model("(float[4] x) => (y) { v, i = TopK(x, k)  y = Neg(v) }", k=[2]),
    ),
    Case(
        "last_part_of_a_split_is_unread",
        model("(float[6] x) => (y) { a, b, c = Split(x)  y = Sub(a, b) }", opset=13),
    ),
    Case(
        "first_part_of_a_split_is_unread",
        model("(float[6] x) => (y) { a, b, c = Split(x)  y = Sub(b, c) }", opset=13),
    ),
    Case(
        "middle_optional_output_is_unread",
        model(
            "(float[2,3] x) => (y) { n, m, r = LayerNormalization(x, g)  y = Add(n, r) }",
            g=weights(3),
        ),
    ),
    Case(
        "only_the_last_state_is_read",
        model(
            """(float[3,1,2] x) => (y) {
                all, hidden, cell = LSTM<hidden_size=2>(x, w, r)  y = Neg(cell) }""",
            w=weights(1, 8, 2),
            r=weights(1, 8, 2),
        ),
    ),
    Case(
        "unread_statistics_of_training",
        model(
            """(float[4,2] x) => (y) {
                n, mean, variance = BatchNormalization<training_mode=1>(x, s, b, m, v)  y = Neg(n)
            }""",
            s=weights(2),
            b=weights(2),
            m=weights(2),
            v=weights(2, positive=True),
        ),
    ),
    Case(
        "read_only_two_subgraphs_down",
        model(
            """(bool c, float[3] x) => (float[3] y) { s = Sin(x)  y = If(c) <
                then_branch = yes () => (float[3] t) { t = If(c) <
                    then_branch = inner_yes () => (float[3] u) { u = Neg(s) },
                    else_branch = inner_no () => (float[3] v) { v = Cos(x) }> },
                else_branch = no () => (float[3] e) { e = Abs(x) }> }"""
        ),
    ),
    Case(
        "state_that_only_the_next_iteration_reads",
        model(
            """(float[2] x) => (float[2] y) { unread, y = Loop(n, "", x, x) <
                body = body (int64 i, bool go, float[2] a, float[2] b)
                    => (bool on, float[2] p, float[2] q) {
                    on = Identity(go)  p = Sin(a)  q = Add(a, b) }> }""",
            n=3,
        ),
    ),
    Case("input_was_never_read", model("(float[2] u, float[3] x) => (y) { y = Neg(x) }")),
]


@pattern(excused=EXCUSED)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=("float32", "float32", *NUMBERS))
    live = any_step(g, x)
    g.output(live)
    last = g.pick((x, live))
    for _ in range(g.integer(1, 2)):
        last = if_node(g, g.input((), "bool"), last)[0] if g.rarely(4) else any_step(g, last)
    if not g.rarely(4):
        g.discard(last)
