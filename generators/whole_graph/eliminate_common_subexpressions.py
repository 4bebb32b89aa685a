"""Two nodes that are equal, or differ in one respect."""

from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    pattern,
    weights,
)

from ._expressions import EXCUSED, any_step

LOCAL = '<domain: "local", opset_import: ["": 18]>'


def twins(
    nodes: str, x: str = "float[3,3] x", functions: str = "", **constants: Any
) -> ModelSource:
    """`nodes` compute `a` and `b`. Neither is an output, since many optimizers spare those."""
    domains = {"local": 1} if functions else {}
    text = f"({x}) => (y) {{ {nodes}  y = Concat<axis=0>(a, b) }} {functions}"
    return model(text, domains=domains, **constants)


def branches(output: str, then: str) -> str:
    return f"""{output} = If(c) <
        then_branch = yes () => (float[3,3] t) {{ {then} }},
        else_branch = no () => (float[3,3] e) {{ e = Abs(x) }}>"""


CASES = [
    Case("equal_nodes", twins("a = Mul(x, c)  b = Mul(x, c)", c=weights(3)), at_most(Mul=1)),
    Case(
        "equal_chains",
        twins("s = Sin(x)  t = Sin(x)  a = Cos(s)  b = Cos(t)"),
        at_most(Sin=1, Cos=1),
    ),
    Case("equal_constants", twins("a = Mul(x, c)  b = Mul(x, d)", c=2.5, d=2.5), at_most(Mul=1)),
    Case("commuted_operands", twins("a = Add(x, c)  b = Add(c, x)", c=weights(3)), at_most(Add=1)),
    Case(
        "default_written_out", twins("a = Softmax(x)  b = Softmax<axis=-1>(x)"), at_most(Softmax=1)
    ),
    Case(
        "attributes_in_another_order",
        twins("a = Selu<alpha=1.5, gamma=2.0>(x)  b = Selu<gamma=2.0, alpha=1.5>(x)"),
        at_most(Selu=1),
    ),
    Case(
        "different_outputs_are_read",
        twins("a, p = Split(x)  q, b = Split(x)", "float[4] x", opset=13),
        at_most(Split=1),
    ),
    Case(
        "both_are_outputs",
        model("(float[3] x) => (y, z) { y = Sin(x)  z = Sin(x) }"),
        at_most(Sin=1),
    ),
    Case(
        "second_is_an_output",
        model("(float[3] x) => (y, z) { a = Sin(x)  y = Cos(a)  z = Sin(x) }"),
        at_most(Sin=1),
    ),
    Case(
        "second_is_captured",
        twins("a = Sin(x)  s = Sin(x)" + branches("b", "t = Neg(s)"), "bool c, float[3,3] x"),
        at_most(Sin=1),
    ),
    Case(
        "all_outputs_are_returned",
        model("(float[4] x) => (a, b, c, d) { a, b = Split(x)  c, d = Split(x) }", opset=13),
    ),
    Case("different_operators", twins("a = Sin(x)  b = Cos(x)")),
    Case("swapped_operands", twins("a = Sub(x, c)  b = Sub(c, x)", c=weights(3))),
    Case("swapped_factors", twins("a = MatMul(x, c)  b = MatMul(c, x)", c=weights(3, 3))),
    Case("operand_is_repeated", twins("a = Sum(x, x, c)  b = Sum(x, c, c)", c=weights(3))),
    Case("different_constants", twins("a = Mul(x, c)  b = Mul(x, d)", c=weights(3), d=weights(3))),
    Case(
        "constants_differ_in_shape",
        twins("a = Mul(x, c)  b = Mul(x, d)", c=[[1.0, 2.0, 3.0]], d=[[1.0], [2.0], [3.0]]),
    ),
    Case("different_integer_attribute", twins("a = Softmax<axis=0>(x)  b = Softmax<axis=1>(x)")),
    # Python gives −1 and −2 the same hash.
    Case("different_negative_axes", twins("a = Softmax<axis=-1>(x)  b = Softmax<axis=-2>(x)")),
    Case("different_float_attribute", twins("a = Elu<alpha=0.5>(x)  b = Elu<alpha=0.5005>(x)")),
    Case(
        "different_list_attribute",
        twins("a = Transpose<perm=[1,2,0]>(x)  b = Transpose<perm=[2,0,1]>(x)", "float[2,2,2] x"),
    ),
    Case(
        "different_string_attribute",
        twins('a = Pad<mode="edge">(x, c)  b = Pad<mode="reflect">(x, c)', c=[1, 0, 0, 0]),
    ),
    Case(
        "different_tensor_attribute",
        twins(
            """s = Shape(x)
            a = ConstantOfShape<value=float[1] {1.0}>(s)
            b = ConstantOfShape<value=float[1] {2.0}>(s)""",
            "float[N] x",
        ),
    ),
    Case("only_the_first_has_an_attribute", twins("a = Elu<alpha=0.5>(x)  b = Elu(x)")),
    Case("only_the_second_has_an_attribute", twins("a = Elu(x)  b = Elu<alpha=0.5>(x)")),
    Case(
        "one_value_in_different_attributes", twins("a = Selu<alpha=2.0>(x)  b = Selu<gamma=2.0>(x)")
    ),
    Case("different_optional_inputs", twins('a = Clip(x, "", c)  b = Clip(x, c)', c=0.25)),
    Case(
        "different_inputs_are_left_blank", twins('a = Clip(x, "", c)  b = Clip(x, c, "")', c=0.25)
    ),
    Case(
        "only_the_second_has_a_bias",
        twins("a = Gemm(x, w)  b = Gemm(x, w, c)", w=weights(3, 3), c=weights(3)),
    ),
    Case(
        "different_optional_outputs",
        twins(
            'p, "", a = LayerNormalization(x, c)  q, b, "" = LayerNormalization(x, c)', c=weights(3)
        ),
    ),
    Case(
        "only_the_first_skips_an_output",
        twins(
            """p, "", a = LayerNormalization(x, c)
        q, m, r = LayerNormalization(x, c)  b = Add(m, r)""",
            c=weights(3),
        ),
    ),
    Case(
        "only_the_second_has_indices",
        twins(
            """a = MaxPool<kernel_shape=[2]>(x)  p, i = MaxPool<kernel_shape=[2]>(x)
            b = Cast<to=1>(i)""",
            "float[1,2,3] x",
        ),
    ),
    Case(
        "split_in_two_and_in_four",
        twins("a, p = Split(x)  q, r, s, b = Split(x)", "float[8] x", opset=11),
    ),
    Case(
        "split_in_four_and_in_two",
        twins("a, p, q, r = Split(x)  b, s = Split(x)", "float[8] x", opset=11),
    ),
    Case(
        "random_without_inputs",
        twins("""p = RandomUniform<shape=[3,3]>()  a = Add(p, x)
            q = RandomUniform<shape=[3,3]>()  b = Sub(q, x)"""),
    ),
    Case("random_like_one_input", twins("a = RandomNormalLike(x)  b = RandomNormalLike(x)")),
    Case("bernoulli", twins("s = Sin(x)  p = HardSigmoid(s)  a = Bernoulli(p)  b = Bernoulli(p)")),
    Case(
        "dropout_in_training",
        twins("s = Cos(x)  a = Dropout(s, r, t)  b = Dropout(s, r, t)", r=0.5, t=True),
    ),
    Case(
        "random_inside_a_function",
        twins(
            "a = local.Noise(x)  b = local.Noise(x)",
            functions=f"{LOCAL} Noise (p) => (q) {{ q = RandomUniformLike(p) }}",
        ),
    ),
    Case(
        "random_inside_equal_subgraphs",
        twins(
            branches("a", "t = RandomNormalLike(x)") + branches("b", "t = RandomNormalLike(x)"),
            "bool c, float[3,3] x",
        ),
    ),
    Case(
        "different_subgraphs",
        twins(branches("a", "t = Sin(x)") + branches("b", "t = Cos(x)"), "bool c, float[3,3] x"),
    ),
    Case(
        "one_name_in_two_subgraphs",
        twins(
            branches("a", "s = Sin(x)  t = Neg(s)") + branches("b", "s = Cos(x)  t = Neg(s)"),
            "bool c, float[3,3] x",
        ),
    ),
    Case(
        "first_is_inside_a_branch",
        twins(branches("a", "t = Sin(x)") + "b = Sin(x)", "bool c, float[3,3] x"),
    ),
    Case(
        "second_is_a_branch_output",
        twins("a = Sin(x)" + branches("b", "t = Sin(x)"), "bool c, float[3,3] x"),
    ),
    Case(
        "different_domains",
        twins("a = Sin(x)  b = local.Sin(x)", functions=f"{LOCAL} Sin (p) => (q) {{ q = Cos(p) }}"),
    ),
    Case(
        "different_overloads",
        twins(
            "a = local.Wave:odd(x)  b = local.Wave:even(x)",
            functions="""
            <domain: "local", overload: "odd", opset_import: ["": 21]>
            Wave (p) => (q) { q = Sin(p) }
            <domain: "local", overload: "even", opset_import: ["": 21]>
            Wave (p) => (q) { q = Cos(p) }
            """,
            opset=21,
        ),
    ),
    from_test_case("test_case_04", at_most(Conv=2)),
    from_test_case("test_case_04_distinct", at_most(Conv=2)),
    from_test_case("test_case_29", at_most(Gather=3)),
    from_test_case("test_case_29_distinct", at_most(Gather=3)),
]


@pattern(excused=EXCUSED)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=("float32", "float32", *NUMBERS))
    first = any_step(g, x)
    twin = NodeProto()
    twin.CopyFrom(g.graph.node[-1])
    twin.output[0] = g.fresh_name()
    if twin.op_type in ("Add", "Sub", "Mul") and g.flag():
        twin.input.reverse()
    floats = [it for it in twin.attribute if it.HasField("f")]
    if floats and g.flag():
        g.pick(floats).f *= np.float32(1.01)
    second = any_step(g, x) if g.rarely(4) else g.add_node(twin, [(first.dtype, first.shape)])[0]
    for result in (first, second):
        if not g.rarely(4):
            g.op("Neg", result)
