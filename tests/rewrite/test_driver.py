import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_conformance import UsageError, assert_equivalent
from onnx_conformance.cases import model, weights
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import (
    NO_MATCH,
    Options,
    Refused,
    TransformFailed,
    apply,
    plan,
    run_stages,
    transform,
)

TWO_GEMMS = "h = Gemm(x, u, a)  y = Gemm(h, v, a)"


def two_gemms(inputs="", outputs="", nodes="", **settings):
    text = f"(float[2,3] x {inputs}) => (y {outputs}) {{ {TWO_GEMMS} {nodes} }}"
    return model(text, u=weights(3, 3), v=weights(3, 3), a=weights(3), **settings)()


def fused(before, **settings):
    after = apply(before, ["fuse_gemm_gemm"], **settings)
    assert operators(after).count("Gemm") == 1
    return after


@transform(root="Neg")
def drop_double_negation(graph, second):
    first = graph.producer(second.inputs[0], "Neg")
    return NO_MATCH if first is None else graph.forward(second.outputs[0], first.inputs[0])


def test_the_argument_is_left_as_it_was():
    before = two_gemms()
    serialized = before.SerializeToString()
    fused(before)
    assert before.SerializeToString() == serialized


def test_metadata_survives_on_every_level():
    before = two_gemms(outputs=", z", nodes="z = Relu(x)")
    before.domain, before.model_version, before.producer_name = "org.example", 7, "exporter"
    graph = before.graph
    parts = lambda it: [it, it.graph, it.graph.node[-1], it.graph.input[0], it.graph.output[0]]  # noqa: E731
    for part in parts(before):
        part.doc_string = "documented"
        part.metadata_props.add(key="key", value="value")
    graph.initializer.append(numpy_helper.from_array(np.float32(0.5), "scale"))
    annotation = graph.quantization_annotation.add(tensor_name="z")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")

    after = apply(before, ["fuse_gemm_gemm", "eliminate_unused_initializers"])
    assert (after.domain, after.model_version, after.producer_name) == (
        "org.example",
        7,
        "exporter",
    )
    for part in parts(after):
        assert (part.doc_string, part.metadata_props[0].value) == ("documented", "value")
    assert list(after.graph.quantization_annotation) == [annotation]
    assert "scale" in [it.name for it in after.graph.initializer]


@pytest.mark.parametrize(
    "tensor",
    [
        helper.make_tensor("kept", TensorProto.INT4, [3], [1, -2, 3]),
        helper.make_tensor("kept", TensorProto.STRING, [1], [b"\xff text"]),
        helper.make_tensor("kept", TensorProto.FLOAT8E4M3FNUZ, [2], [1.5, -2]),
        helper.make_tensor("kept", TensorProto.BFLOAT16, [2], [1.5, -2]),
    ],
    ids=lambda tensor: TensorProto.DataType.Name(tensor.data_type),
)
def test_an_unread_initializer_of_any_type_survives(tensor):
    before = two_gemms()
    before.graph.initializer.append(tensor)
    assert tensor in fused(before).graph.initializer


def test_nodes_inputs_and_functions_that_graphsurgeon_would_lose_survive():
    before = two_gemms(", optional(float[2]) o, map(int64, float[]) m, seq(float[2]) s")
    sparse = helper.make_sparse_tensor(
        helper.make_tensor("sparse", TensorProto.FLOAT, [1], [2]),
        helper.make_tensor("at", TensorProto.INT64, [1], [1]),
        [3],
    )
    kind = helper.make_tensor_type_proto(TensorProto.FLOAT, [2])
    odd = helper.make_node("Odd", ["o", "", "sparse"], ["", "dead"], domain="own", s=sparse, t=kind)
    odd.overload = "second"
    odd.attribute.append(helper.make_attribute("empty", [], attr_type=onnx.AttributeProto.INTS))
    before.graph.node.append(odd)
    before.graph.sparse_initializer.append(sparse)
    for overload in ("first", "second"):
        before.functions.add(domain="own", name="Odd", overload=overload)

    after = fused(before)
    assert after.graph.node[-1] == odd
    for field in ("input", "sparse_initializer"):
        assert getattr(after.graph, field) == getattr(before.graph, field)
    assert after.functions == before.functions


def test_an_ir_3_model_stays_valid():
    before = two_gemms(", float[3,3] u, float[3,3] v, float[3] a", opset=8)
    before.ir_version = 3
    assert_equivalent(before, fused(before))


def test_an_input_whose_value_was_built_in_is_no_longer_listed():
    before = two_gemms(", float[3,3] u, float[3,3] v, float[3] a", ", z", "z = Mul(x, a)")
    assert [it.name for it in fused(before).graph.input] == ["x"]
    assert apply(before, ["fuse_gemm_gemm"], options=Options(strict_initializers=True)) == before


def test_an_operator_of_another_domain_is_no_pattern():
    before = two_gemms()
    before.graph.node[0].domain = "own"
    assert apply(before, ["fuse_gemm_gemm"]) == before


def test_stale_value_info_is_not_believed():
    text = "(float[2,2,3] x) => (y) { r = Relu(x)  p = MatMul(r, w)  y = Add(p, b) }"
    before = model(text, w=weights(3, 3), b=weights(3))()
    for info in before.graph.value_info:
        del info.type.tensor_type.shape.dim[0]
    assert apply(before, ["fuse_gemm_matmul_add"]) == before


@pytest.mark.parametrize("stale", ["float[1,2,3]", "float[12]"])
def test_a_stale_declaration_that_folding_would_expose_is_corrected(stale):
    text = f"(float[12] x) => ({stale} y) {{ s = Abs(c)  y = Reshape(x, s) }}"
    before = model(text, c=[2, 2, 3])()
    onnx.checker.check_model(apply(before, ["fold_constants"]), full_check=True)


def test_a_new_name_never_collides_with_one_in_a_subgraph():
    branch = "b () => (float[2,3] {0}) {{ {0} = Neg(x) }}"
    nodes = f"z = If<then_branch={branch.format('y_B')}, else_branch={branch.format('y_C')}>(go)"
    before = two_gemms(", bool go", ", z", nodes)
    after = fused(before)
    assert after.graph.node[-1] == before.graph.node[-1]
    assert_equivalent(before, after)


@pytest.mark.parametrize(
    ("outputs", "nodes", "left"),
    [
        ("y", "t = Neg(x)  y = Neg(t)", ["Identity"]),
        ("y", "r = Relu(x)  t = Neg(r)  y = Neg(t)  ", ["Relu"]),
        ("y, r", "r = Relu(x)  t = Neg(r)  y = Neg(t)", ["Relu", "Identity"]),
        ("y, z", "r = Relu(x)  z = Abs(r)  t = Neg(r)  y = Neg(t)", ["Relu", "Abs"]),
        ("y", "dead = Abs(x)  t = Neg(x)  u = Neg(t)  y = Relu(u)", ["Abs", "Relu"]),
    ],
)
def test_forwarding_keeps_output_names_and_cleans_up_after_itself_alone(outputs, nodes, left):
    before = model(f"(float[3] x) => ({outputs}) {{ {nodes} }}")()
    after = run_stages(before, [[drop_double_negation]])
    assert operators(after) == left
    assert_equivalent(before, after)


@pytest.mark.parametrize(("opset", "inputs"), [(11, 1), (13, 2)])
def test_an_argument_goes_where_the_opset_wants_it(opset, inputs):
    @transform(root="Flatten")
    def as_unsqueeze(graph, node):
        return graph.replace(node, "Unsqueeze", node.inputs, axes=[0])

    before = model("(float[3] x) => (y) { y = Flatten<axis=0>(x) }", opset=opset)()
    after = run_stages(before, [[as_unsqueeze]])
    assert len(after.graph.node[0].input) == inputs
    assert_equivalent(before, after)


def test_a_form_that_the_opset_lacks_is_refused_and_leaves_nothing_behind():
    @transform(root="Relu")
    def too_new(graph, node):
        scaled = graph.emit("Mul", [node.inputs[0], np.float32(2)])
        return graph.replace(node, "Gelu", [scaled])

    lines = []
    before = model("(float[3] x) => (y) { t = Neg(x)  u = Neg(t)  y = Relu(u) }")()
    after = run_stages(before, [[too_new, drop_double_negation]], explain=lines.append)
    assert (operators(after), len(after.graph.initializer)) == (["Relu"], 0)
    assert list(map(str, lines)) == [
        "drop_double_negation: applied at Neg u",
        "too_new: refused at Relu y: opset 18 has no Gelu",
    ]


def test_a_transform_that_raises_or_never_ends_is_named():
    @transform(root="Gemm")
    def raises(graph, node):
        return Refused(str(1 / 0))

    @transform(root="Gemm")
    def never_ends(graph, node):
        return graph.replace(node, "Gemm", node.inputs)

    for faulty in (raises, never_ends):
        with pytest.raises(TransformFailed) as failure:
            run_stages(two_gemms(), [[faulty]])
        assert failure.value.transform == faulty.name


def test_a_long_reversed_chain_needs_no_recursion():
    before = two_gemms()
    chain = [helper.make_node("Abs", [f"t{i}" if i else "y"], [f"t{i + 1}"]) for i in range(5000)]
    before.graph.node.extend(reversed(chain))
    onnx.checker.check_model(fused(before))


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean fuse_gemm_gemm"):
        plan(["fuse_gem_gemm"])
