"""If on a constant condition."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    model,
    none_of,
    pattern,
    weights,
)

from ._bodies import if_node

INLINED = none_of("If")
SINE = "(float[2] t) { t = Sin(x) }"
COSINE = "(float[2] e) { e = Cos(x) }"


def choice(result: str = "a", then: str = SINE, otherwise: str = COSINE, on: str = "c") -> str:
    return (
        f"{result} = If({on}) <then_branch = yes () => {then}, else_branch = no () => {otherwise}> "
    )


def decided(body: str, outputs: str = "float[2] y", c: Any = True, **constants: Any) -> ModelSource:
    return model(f"(float[2] x) => ({outputs}) {{ {body} }}", c=c, **constants)


READ = "y = Add(a, x)"
TWO_OTHERS = "(float[2] e, float[2] f) { e = Cos(x)  f = Abs(x) }"
CHOOSES_AGAIN = (
    "(float[2] u) { s = Abs(x)" + choice("u", "(float[2] t) { t = Neg(s) }", on="d") + "}"
)

CASES = [
    Case("true", decided(choice() + READ), INLINED),
    Case("false", decided(choice() + READ, c=False), INLINED),
    Case("condition_is_a_vector_of_one", decided(choice() + READ, c=[False]), INLINED),
    Case(
        "else_branch_is_listed_first",
        decided(
            f"a = If(c) <else_branch = no () => {COSINE}, then_branch = yes () => {SINE}> {READ}"
        ),
        INLINED,
    ),
    Case("result_is_an_output", decided(choice("y")), INLINED),
    Case(
        "branch_hands_on_an_input",
        decided(choice("y", "(float[2] t) { t = Identity(x) }")),
        INLINED,
    ),
    Case(
        "branch_reads_an_outer_constant",
        decided(choice(then="(float[2] t) { t = Mul(x, w) }") + READ, w=weights(2)),
        INLINED,
    ),
    Case(
        "branch_reads_its_own_initializer",
        decided(choice(then="(float[2] t) <float[2] w = {1.5, -2.0}> { t = Mul(x, w) }") + READ),
        INLINED,
    ),
    Case(
        "branch_returns_an_initializer",
        decided(choice(otherwise="(float[2] e) <float[2] e = {1.5, -2.0}> { }") + READ, c=False),
        INLINED,
    ),
    Case(
        "branch_returns_a_constant_as_an_output",
        decided(choice("y", "(float[2] t) { t = Constant<value=float[2] {1.5, -2.0}>() }")),
        INLINED,
    ),
    Case(
        "outputs_in_another_order_than_their_nodes",
        decided(
            choice("a, b", "(float[2] u, float[2] t) { t = Sin(x)  u = Neg(t) }", TWO_OTHERS)
            + "y = Sub(a, b)"
        ),
        INLINED,
    ),
    # Scalars, because onnxruntime leaves the second unset where its shape is not static.
    Case(
        "one_tensor_returned_twice",
        decided(
            choice(
                "y, z",
                "(float t, float t) { t = ReduceMax<keepdims=0>(x) }",
                "(float e, float f) { e = ReduceMin<keepdims=0>(x)  f = Neg(e) }",
            ),
            "float y, float z",
        ),
        INLINED,
    ),
    Case(
        "first_output_is_unread",
        decided(
            choice("b, a", "(float[2] t, float[2] u) { t = Sin(x)  u = Neg(x) }", TWO_OTHERS) + READ
        ),
        INLINED,
    ),
    Case(
        "branch_omits_an_optional_input",
        decided(choice(then='(float[2] t) { t = Clip(x, "", w) }') + READ, w=0.5),
        INLINED,
    ),
    Case(
        "local_name_is_used_again_later",
        decided(
            choice(then="(float[2] t) { s = Sin(x)  t = Neg(s) }") + "s = Cos(a)  y = Sub(a, s)"
        ),
        INLINED,
    ),
    Case(
        "two_ifs_name_their_initializers_alike",
        decided(
            choice("a", "(float[2] t) <float w = {2.0}> { t = Mul(x, w) }")
            + choice("b", "(float[2] t) <float w = {3.0}> { t = Mul(x, w) }")
            + "y = Sub(a, b)"
        ),
        INLINED,
    ),
    Case(
        "branch_initializer_is_named_like_a_later_tensor",
        decided(
            choice(then="(float[2] t) <float[2] w = {2, 3}> { t = Mul(x, w) }")
            + "w = Cos(a)  y = Sub(a, w)"
        ),
        INLINED,
    ),
    Case(
        "nested",
        decided(choice(then=f"(float[2] u) {{ {choice('u', on='d')} }}") + READ, d=False),
        INLINED,
    ),
    Case(
        "inner_if_captures_from_the_branch",
        model(
            f"(bool d, float[2] x) => (float[2] y) {{ {choice(then=CHOOSES_AGAIN)} {READ} }}",
            c=True,
        ),
        at_most(If=1),
    ),
    Case(
        "branches_differ_in_shape",
        decided(
            choice(otherwise="(float[4] e) { e = Concat<axis=0>(x, x) }") + "y = Neg(a)",
            "float[?] y",
            c=False,
        ),
        INLINED,
    ),
    Case(
        "condition_is_an_input",
        model(f"(bool c, float[2] x) => (float[2] y) {{ {choice()} {READ} }}"),
    ),
    Case(
        "condition_changes_in_a_loop",
        decided(
            f"""last, y = Loop(n, "", c, x) <
            body = body (int64 i, bool go, bool flag, float[2] v)
                => (bool on, bool next, float[2] w) {{
                on = Identity(go)  next = Not(flag)  {choice(on="flag")}  w = Add(v, a) }}>""",
            n=2,
        ),
    ),
    Case(
        "one_sequence_is_returned_twice",
        model(
            """(float[2] x) => (seq(float[2]) a, seq(float[2]) b) {
            same = Identity(x)
            a, b = If(yes) <
                then_branch = one () => (seq(float[2]) s, seq(float[2]) s) {
                    s = SequenceConstruct(same)
                },
                else_branch = two () => (seq(float[2]) t, seq(float[2]) u) {
                    t = SequenceConstruct(x, x)  u = SequenceConstruct(x)
                }
            >
        }""",
            yes=True,
            opset=13,
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    for _ in range(g.integer(1, 2)):
        shape = g.pick(((), (1,)))
        condition = g.input(shape, "bool") if g.rarely(5) else g.constant(np.full(shape, g.flag()))
        x = g.pick(if_node(g, condition, x, count=g.integer(1, 2)))
        if g.flag():
            x = g.op("Neg", x)
