"""Spellings compute what the case does, and company has the shape that it is named for."""

import pytest
from onnx import numpy_helper

from onnx_conformance import compare
from onnx_conformance.cases import Case, from_test_case, model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cases.context import contexts
from onnx_conformance.cases.opsets import at_opset
from onnx_conformance.generators.seeds.identities.patterns import forms, patterns
from onnx_conformance.generators.variations import VARIATIONS
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos.declarations import keeps_listed_initializers
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import operator_counts, opset_of
from onnx_conformance.results.judgement import judge

GEMM = model(
    "(float[2,3] x) => (y) { t = Gemm<beta=1.0>(x, w)  y = Clip(t, low) }", w=weights(3, 3), low=0.5
)
SLICES = model(
    "(float[6,6] x) => (y) { t = Slice(x, one, five, zero)  y = Slice(t, one, five, one) }",
    zero=[0],
    one=[1],
    five=[5],
)
QUANTIZED = model(
    "(float[4] x) => (y) { q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s) }", s=0.1, opset=21
)
ENCODER = model(
    "(int64[4] x) => (y) { y = ai.onnx.ml.LabelEncoder<keys_int64s=[1], values_floats=[0.5]>(x) }",
    domains={"ai.onnx.ml": 2},
)
POOL = model("(float[1,1,4] x) => (y) { y = MaxPool<kernel_shape=[2]>(x) }")
GATE = model("(float[3] x) => (y) { t = Mul(x, c)  y = Div(t, x) }", c=2.0)


def variants(name, source):
    return {tuple(it.labels): it.model for it in VARIATIONS[name].variants(source())}


@pytest.mark.parametrize(
    ("name", "source", "labels"),
    [
        ("default_written", GEMM, ["Gemm.alpha", "Gemm.transA", "Gemm.transB"]),
        ("default_left_out", GEMM, ["Gemm.beta"]),
        ("implied_written", GEMM, ["Gemm.C", "Clip.max"]),
        ("implied_written", SLICES, ["Slice.steps"]),
        ("implied_written", QUANTIZED, ["QuantizeLinear.output_dtype"]),
        ("implied_written", POOL, ["MaxPool.dilations", "MaxPool.pads", "MaxPool.strides"]),
        ("empty_input", GEMM, ["Gemm.C", "Clip.max"]),
        ("empty_output", POOL, ["MaxPool.Indices"]),
        ("other_form", SLICES, ["Slice.axes.other_end", "Slice.int32"]),
        ("other_form", ENCODER, ["LabelEncoder.keys_tensor", "LabelEncoder.values_tensor"]),
    ],
)
def test_a_spelling_comes_alone_and_with_all_and_computes_the_same(name, source, labels):
    found = variants(name, source)
    assert {(it,) for it in labels} <= set(found)
    assert set(labels) <= set(max(found, key=len))
    for variant in found.values():
        assert variant != source()
        assert compare(source(), variant) == "equal"


def test_a_last_input_is_written_as_the_empty_name():
    assert variants("empty_input", GEMM)["Clip.max",].graph.node[1].input == ["t", "low", ""]


def test_a_given_input_is_left_out_alone_and_with_the_others():
    clip = model("(float[3] x) => (y) { y = Clip(x, low, high) }", low=0.0, high=1.0)
    found = [it.graph.node[0].input for it in variants("input_left_out", clip).values()]
    assert found == [["x", "", "high"], ["x", "low", ""], ["x", "", ""]]


def test_an_old_opset_brings_its_own_arguments():
    norm = model(
        "(float[1,2,3] x) => (y) { y = BatchNormalization(x, v, v, v, v) }",
        v=weights(2, positive=True),
    )
    old = variants("other_opset", norm)["BatchNormalization.7.written",]
    assert opset_of(old) == 7
    assert "spatial" in [it.name for it in old.graph.node[0].attribute]
    assert why_unrunnable(old) is None


def test_a_near_twin_reads_the_same_producer_along_the_producers_axis():
    index = GraphIndex(variants("near_twin", SLICES)["Slice.Slice.axes.repeated",].graph)
    axes = (index.constants[index.nodes[at].input[3]] for at in index.readers["t"])
    assert sorted(numpy_helper.to_array(it).item() for it in axes) == [0, 1]


@pytest.mark.parametrize(("how", "op"), [("folded", "Reshape"), ("fed", "Where")])
def test_two_matches_share_a_computed_operand(how, op):
    index = GraphIndex(variants("shared_operands", GEMM)[how,].graph)
    first, second = (index.nodes[at] for at in index.readers["w"])
    assert index.producer("w").op_type == op
    assert first.input[0] != second.input[0]


def test_a_pattern_is_inside_both_branches_and_outside_them():
    found = variants("in_and_outside_branch", GEMM)
    assert operator_counts(found["spelled_out",]) == {"Gemm": 4, "Clip": 4, "If": 1}
    assert operator_counts(found["called",]) == {"Pattern": 4, "If": 1}


def test_a_reader_needs_the_rank_that_a_constant_gives():
    graph = variants("raised_rank", GATE)["Mul.1.scalars",].graph
    assert not graph.input[0].type.tensor_type.shape.dim
    assert (graph.initializer[0].dims, graph.node[-1].op_type) == ([1], "Concat")


def test_numbers_change_their_sign_and_their_type():
    (negated,) = variants("sign", GATE)["Mul.1",].graph.initializer
    (whole,) = variants("element_type", GATE)["int32",].graph.initializer
    assert [repr(numpy_helper.to_array(it)[()]) for it in (negated, whole)] == [
        "np.float32(-2.0)",
        "np.int32(2)",
    ]


@pytest.mark.parametrize("name", [name for name, it in VARIATIONS.items() if not it.is_spelling])
def test_company_runs(name):
    found = variants(name, SLICES if "twin" in name or "input" in name else GATE).values()
    assert {why_unrunnable(it) for it in found} == {None}


@pytest.mark.parametrize("source", [GATE, GEMM, from_test_case("test_case_01").source])
def test_a_partial_listing_is_one_whose_inputs_must_stay(source):
    context = next(it for it in contexts() if it.name == "some_initializers_as_inputs")
    assert not keeps_listed_initializers(source().graph, None)
    assert keeps_listed_initializers(context.wrap(Case("case", source)).model().graph, None)


def test_a_model_that_lists_its_weights_lists_the_new_constants_too():
    case = from_test_case("test_case_17")
    before, after = case.model().graph, at_opset(case, 18).model().graph
    assert len(after.initializer) > len(before.initializer) > 0
    assert not keeps_listed_initializers(after, None)


def test_the_plain_form_of_every_identity_is_valid():
    assert [it for it in patterns() if next(forms(it), [None])[0] != 0] == []


def test_an_identitys_words_change_together_and_its_numbers_alone():
    pattern = "18 (float[1|2,1|2] x) => (y) { t = Neg|Abs(x)  y = Neg|Abs(t) }"
    graphs = [it.graph for changes, it in forms(pattern) if changes == 1]
    assert [(it.node[0].op_type, it.node[1].op_type) for it in graphs][2] == ("Abs", "Abs")
    sizes = [[dim.dim_value for dim in it.input[0].type.tensor_type.shape.dim] for it in graphs]
    assert sizes == [[2, 1], [1, 2], [1, 1]]


@pytest.mark.parametrize("name", ["tile", "tied_small_weight_transposed"])
def test_a_fold_that_multiplies_the_size_is_sound_and_missed(name):
    case = next(it for it in cases_of("growth") if it.name == name)
    with open_optimizer("onnxruntime") as folding:
        judged = judge(folding, "growth", case)
    assert (judged.verdict, judged.structure) == ("equal", "missed")
    assert judge(open_optimizer("reference"), "growth", case).structure == "applied"
