"""Calls of a model's own functions."""

from typing import Any

from onnx import AttributeProto, helper

from onnx_conformance.cases import (
    FLOAT32,
    Case,
    ModelSource,
    Sketch,
    holds,
    model,
    pattern,
    weights,
)
from onnx_conformance.protos.walk import all_nodes

INLINED = holds(
    "no call", lambda result: all(it.domain != "local" for it in all_nodes(result.graph))
)
WAVE = "F (p) => (q) { s = Sin(p)  q = Mul(s, p) }"
LEAKY = "F <slope> (p) => (q) { q = LeakyRelu<alpha: float = @slope>(p) }"
LEAKY_BY_DEFAULT = LEAKY.replace("<slope>", "<slope: float = 0.5>")
CLIPPED = "F (p, low, high) => (q) { q = Clip(p, low, high) }"
TWO_RESULTS = "F (p) => (q, r) { q = Sin(p)  r = Cos(q) }"


def calling(
    body: str, *functions: str, imports: str = '"": 18', inputs: str = "", **constants: Any
) -> ModelSource:
    header = f'<domain: "local", opset_import: [{imports}, "local": 1]>'
    defined = " ".join(f"{header} {function}" for function in functions)
    text = f"({inputs} float[2,2] x) => (float[2,2] y) {{ {body} }} {defined}"
    return model(text, domains={"local": 1}, **constants)


CASES = [
    Case(
        "one_call",
        calling(
            "t = local.F(x, c)  y = Neg(t)",
            "F (p, k) => (q) { s = Sin(p)  q = Sub(s, k) }",
            c=weights(2),
        ),
        INLINED,
    ),
    Case("two_calls", calling("t = local.F(x)  y = local.F(t)", WAVE), INLINED),
    Case(
        "local_name_is_taken", calling("s = Cos(x)  t = local.F(x)  y = Add(s, t)", WAVE), INLINED
    ),
    Case(
        "arguments_swap_the_parameters_names",
        calling("p = Sin(x)  q = Cos(x)  y = local.F(q, p)", "F (p, q) => (r) { r = Sub(p, q) }"),
        INLINED,
    ),
    Case(
        "function_calls_a_function",
        calling(
            "t = local.G(x)  y = local.F(t)",
            WAVE,
            "G (p) => (q) { s = local.F(p)  q = local.F(s) }",
        ),
        INLINED,
    ),
    Case(
        "attribute_differs_by_call",
        calling("t = local.F<slope=0.5>(x)  y = local.F<slope=3.0>(t)", LEAKY),
        INLINED,
    ),
    Case("attribute_is_left_out", calling("y = local.F(x)", LEAKY), INLINED),
    Case("attribute_has_a_default", calling("y = local.F(x)", LEAKY_BY_DEFAULT), INLINED),
    Case("default_is_overridden", calling("y = local.F<slope=0.0>(x)", LEAKY_BY_DEFAULT), INLINED),
    Case(
        "attribute_is_handed_on",
        calling(
            "y = local.G<gain=3.0>(x)",
            LEAKY,
            "G <gain> (p) => (q) { q = local.F<slope: float = @gain>(p) }",
        ),
        INLINED,
    ),
    Case(
        "attribute_becomes_a_constant",
        calling(
            "t = local.F<gain=float {2.0}>(x)  y = local.F<gain=float {3.0}>(t)",
            "F <gain> (p) => (q) { k = Constant<value: tensor = @gain>()  q = Mul(p, k) }",
        ),
        INLINED,
    ),
    Case(
        "nodes_differ_only_in_the_attribute_they_refer_to",
        calling(
            "y = local.F<one=0.5, other=3.0>(x)",
            """F <one, other> (p) => (q) {
                a = Elu<alpha: float = @one>(p)  b = Elu<alpha: float = @other>(p)
                q = Sub(a, b) }""",
        ),
        INLINED,
    ),
    Case("last_input_is_left_out", calling("y = local.F(x, high)", CLIPPED, high=0.25), INLINED),
    Case("middle_input_is_left_out", calling('y = local.F(x, "", c)', CLIPPED, c=0.25), INLINED),
    Case("first_output_is_unread", calling("t, y = local.F(x)", TWO_RESULTS), INLINED),
    Case(
        "function_is_an_identity",
        calling("y = local.F(x)", "F (p) => (q) { q = Identity(p) }"),
        INLINED,
    ),
    Case(
        "branch_inside_the_function",
        calling(
            "y = local.F<slope=0.5>(c, x)",
            """F <slope> (b, p) => (q) { q = If(b) <
                then_branch = yes () => (float[2,2] t) {
                    x = Sin(p)  t = Elu<alpha: float = @slope>(x) },
                else_branch = no () => (float[2,2] e) { e = Abs(p) }> }""",
            inputs="bool c,",
        ),
        INLINED,
    ),
    Case(
        "call_inside_a_branch",
        calling(
            """y = If(c) <then_branch = yes () => (float[2,2] t) { t = local.F(x) },
                else_branch = no () => (float[2,2] e) { e = Abs(x) }>""",
            WAVE,
            inputs="bool c,",
        ),
        INLINED,
    ),
    Case("function_has_an_older_opset", calling("y = local.F(x)", WAVE, imports='"": 14'), INLINED),
    Case(
        "only_the_function_imports_a_domain",
        calling(
            "y = local.F(x)",
            "F (p) => (q) { q = ai.onnx.ml.Binarizer(p) }",
            imports='"": 18, "ai.onnx.ml": 1',
        ),
        INLINED,
    ),
    Case(
        "function_is_named_like_an_operator",
        calling("t = local.Identity(x)  y = Neg(t)", "Identity (p) => (q) { q = Cos(p) }"),
        INLINED,
    ),
    Case("function_is_never_called", calling("y = Sin(x)", WAVE)),
    Case(
        "operator_is_named_like_a_function", calling("y = Sin(x)", "Sin (p) => (q) { q = Cos(p) }")
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=FLOAT32)
    name = g.fresh_name("F")
    # The parameter bears the name of a tensor outside.
    nodes = [helper.make_node("Elu", [x.name], ["bent"])]
    nodes[0].attribute.add(name="alpha", ref_attr_name="gain", type=AttributeProto.FLOAT)
    for index, op in enumerate(g.subset(("Neg", "Abs", "Sub"))):
        operands = [nodes[-1].output[0], *([x.name] if op == "Sub" else [])]
        nodes.append(helper.make_node(op, operands, [f"t{index}_"]))
    imports = [helper.make_opsetid("", g.opset)]
    function = helper.make_function("local", name, [x.name], nodes[-1].output, nodes, imports)
    if g.flag():
        function.attribute_proto.append(helper.make_attribute("gain", 0.25))
    else:
        function.attribute.append("gain")
    g.functions.append(function)

    for _ in range(g.integer(1, 2)):
        call = helper.make_node(
            name, [x.name], [g.fresh_name()], domain="local", gain=g.maybe(0.5, 2.0)
        )
        (x,) = g.add_node(call, [(x.dtype, x.shape)])
