import numpy as np
import pytest

from onnx_conformance.cases import model, weights
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import apply

BN = "BatchNormalization"
POOL = "GlobalAveragePool"
each_variant = pytest.mark.parametrize("variant", ["", "_distinct"])


def alone(transform, number, variant):
    return apply(test_cases.load(f"test_case_{number:02}{variant}"), [transform])


def refusals(source, transform):
    lines, before = [], source()
    assert apply(before, [transform], explain=lines.append) == before
    return "\n".join(map(str, lines))


@each_variant
@pytest.mark.parametrize(
    ("transform", "number", "left"),
    [
        ("replace_arithmetic_with_batchnorm", 20, f"Conv {BN} {BN} {BN} {BN}"),
        ("replace_split_with_slices", 3, "Conv Slice Slice Add Concat"),
        ("replace_split_with_slices", 22, "Conv Slice Slice Flatten Gemm" + " Slice" * 5),
        ("replace_reshape_with_flatten", 23, "Conv Flatten Gemm"),
        ("replace_squeeze_with_reshape", 24, "Conv Reshape Reshape Reshape"),
        ("replace_avgpool_with_global", 25, f"Conv AveragePool {POOL}"),
        ("replace_depthwise_with_batchnorm", 0, BN),
        ("replace_depthwise_with_batchnorm", 27, f"{BN} AveragePool AveragePool"),
        ("replace_reducemean_with_global_pool", 28, f"Conv {POOL} Flatten {POOL} Flatten Add"),
        ("replace_gather_with_reshape", 29, "Conv" + " Reshape Slice Reshape" * 2),
        ("defuse_sub", 30, f"Conv Add Add {BN} Add MatMul Add Add Add {BN} Add" + " Add" * 4),
        (
            "defuse_div",
            31,
            "Conv Add Add Reciprocal Mul MatMul Add Add Add Reciprocal Mul" + " Add" * 4,
        ),
    ],
)
def test_alone_on_the_test_cases(transform, number, left, variant):
    assert operators(alone(transform, number, variant)) == left.split()


@each_variant
def test_the_dilated_kernel_becomes_13_by_13(variant):
    graph = alone("replace_dilated_conv", 26, variant).graph
    conv = next(node for node in graph.node if node.op_type == "Conv")
    weight = next(it for it in graph.initializer if it.name == conv.input[1])
    assert weight.dims[2:] == [13, 13]
    assert "dilations" not in [it.name for it in conv.attribute]


@pytest.mark.parametrize(
    ("number", "variant"), [(4, ""), (4, "_distinct"), (18, "_pattern"), (19, "_pattern")]
)
def test_no_constant_has_two_readers(number, variant):
    graph = alone("unshare_weights", number, variant).graph
    constants = {it.name for it in graph.initializer}
    constants |= {node.output[0] for node in graph.node if node.op_type == "Constant"}
    reads = [name for node in graph.node for name in node.input if name in constants]
    assert sorted(reads) == sorted(constants)


def test_a_split_into_one_part_becomes_a_reshape():
    source = model("(float[N,3] x) => (y) { y = Split<num_outputs=1>(x) }")
    assert operators(apply(source(), ["replace_split_with_slices"])) == ["Reshape"]


def test_a_batch_of_one_is_flattened_at_axis_1():
    source = model("(float[1,3,4] x) => (y) { y = Reshape(x, target) }", target=[1, 12])
    (flatten,) = apply(source(), ["replace_reshape_with_flatten"]).graph.node
    assert [(it.name, it.i) for it in flatten.attribute] == [("axis", 1)]


def test_an_index_out_of_range_stays_an_error():
    source = model("(float[3,2] x) => (y) { y = Gather(x, i) }", i=[3])
    assert "out of range" in refusals(source, "replace_gather_with_reshape")


def test_a_huge_dilation_is_not_written_out():
    source = model(
        "(float[1,2,H,W] x) => (y) { y = Conv<dilations=[9000,9000]>(x, w) }", w=weights(2, 2, 2, 2)
    )
    assert "blow up" in refusals(source, "replace_dilated_conv")


def test_a_large_weight_is_not_copied_for_hundreds_of_readers():
    source = model(
        f"(float[1] x) => (y) {{ y = Sum(x{', c' * 300}) }}", c=np.zeros(2**18, np.float32)
    )
    assert "blow up" in refusals(source, "unshare_weights")
