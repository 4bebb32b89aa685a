"""Constant nodes, in each form of their value."""

from typing import Any

import numpy as np
from onnx import ModelProto, helper, numpy_helper

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, holds, model, pattern
from onnx_conformance.protos.walk import all_nodes

EXTRACTED = holds(
    "no Constant", lambda result: all(it.op_type != "Constant" for it in all_nodes(result.graph))
)


def literal(value: str, x: str = "float[2]", op: str = "Add") -> ModelSource:
    return model(f"({x} x) => (y) {{ c = Constant<{value}>()  y = {op}(x, c) }}")


def sparse_constant() -> ModelProto:
    built = literal("value=float[3] {0.0, 0.0, 2.5}", "float[3]")()
    values = numpy_helper.from_array(np.array([2.5], np.float32), "values")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([2])), [3])
    built.graph.node[0].attribute[0].CopyFrom(helper.make_attribute("sparse_value", sparse))
    return built


def listed_in_ir_3() -> ModelProto:
    """Before IR 4 every initializer must also be an input."""
    built = model(
        "(float[2] x) => (y) { c = Constant<value=float[2] {1.5, -2.0}>()  y = Add(x, c) }", opset=8
    )()
    built.ir_version = 3
    return built


CASES = [
    Case("tensor", literal("value=float[2] {1.5, -2.0}"), EXTRACTED, lapses_in=["initializers"]),
    Case("scalar_tensor", literal("value=double {0.1}", "double"), EXTRACTED),
    Case("tensor_has_a_name_of_its_own", literal("value=float[2] x {1.5, -2.0}"), EXTRACTED),
    Case("empty_tensor", literal("value=float[0] {}", op="Concat<axis=0>"), EXTRACTED),
    Case("one_float", literal("value_float=0.1", "float"), EXTRACTED),
    Case("list_of_one_float", literal("value_floats=[0.1]", "float"), EXTRACTED),
    Case("one_integer", literal("value_int=9007199254740993", "int64"), EXTRACTED),
    Case("integer_zero", literal("value_int=0", op="Gather"), EXTRACTED),
    Case("list_of_integers", literal("value_ints=[1, 0]", op="Gather"), EXTRACTED),
    Case(
        "strings",
        model(
            """(int64[2] x) => (y, z) {
                one = Constant<value_string="1.5">()  many = Constant<value_strings=["a", "é"]>()
                y = Gather(many, x)  z = Cast<to=1>(one) }"""
        ),
        EXTRACTED,
    ),
    Case(
        "constant_is_an_output",
        model(
            "(float[2] x) => (y, c) { c = Constant<value=float[2] {1.5, -2.0}>()  y = Add(x, c) }"
        ),
        EXTRACTED,
    ),
    Case(
        "one_name_in_both_branches",
        model(
            """(bool b, float[2] x) => (float[2] y) { y = If(b) <
                then_branch = yes () => (float[2] t) {
                    c = Constant<value=float {2.0}>()  t = Mul(x, c) },
                else_branch = no () => (float[2] e) {
                    c = Constant<value=float {3.0}>()  e = Mul(x, c) }> }"""
        ),
        EXTRACTED,
    ),
    Case(
        "branches_return_constants",
        model(
            """(bool b) => (float[1] y) { y = If(b) <
                then_branch = yes () => (float[1] t) { t = Constant<value=float[1] {2.0}>() },
                else_branch = no () => (float[1] e) { e = Constant<value=float[1] {3.0}>() }> }"""
        ),
        EXTRACTED,
    ),
    Case(
        "branch_returns_a_constant_that_it_reads",
        model(
            """(bool b, float[2] x) => (float[2] y, float[2] z) { y, z = If(b) <
                then_branch = yes () => (float[2] c, float[2] t) {
                    c = Constant<value=float[2] {1.5, -2.0}>()  t = Add(x, c) },
                else_branch = no () => (float[2] e, float[2] f) { e = Neg(x)  f = Abs(x) }> }"""
        ),
        EXTRACTED,
    ),
    Case("model_of_ir_3", listed_in_ir_3, EXTRACTED),
    Case("sparse_tensor", sparse_constant),
    Case(
        "inside_a_function",
        model(
            """(float[2] x) => (float[2] y) { y = local.Double(x) }
            <domain: "local", opset_import: ["": 18]>
            Double (p) => (q) { c = Constant<value=float {2.0}>()  q = Mul(p, c) }""",
            domains={"local": 1},
        ),
    ),
]


@pattern(
    excused={
        "Constant.sparse_value": "a named case has it",
        "Constant.value_string": "a named case has it",
        "Constant.value_strings": "a named case has it",
    }
)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS)
    shape = g.broadcast_shape(x.shape)
    values = (np.arange(np.prod(shape)).reshape(shape) * 1.1 + g.integer(-2, 2)).astype(x.dtype)
    value: dict[str, Any] = {"value": np.asarray(values)}
    kind = {"float32": "float", "int64": "int"}.get(x.dtype.name)
    if kind and len(shape) < 2 and g.has("Constant", "value_int") and g.flag():
        value = {f"value_{kind}{'s' * len(shape)}": values.tolist()}
    constant = g.op("Constant", **value)
    g.op(g.pick(("Add", "Mul")), x, constant)
    if g.rarely():
        g.output(constant)
