"""The `operators` and `mutants` families."""

import hashlib
from random import Random

import pytest
from onnx import TensorProto, numpy_helper

from onnx_conformance.cases import model
from onnx_conformance.cases.bundles import bundle, unbundle
from onnx_conformance.cases.catalogue import cases_of, draw_seed
from onnx_conformance.generators.seeds.operators.formulas import draw_formula
from onnx_conformance.generators.seeds.operators.variants import draw_variant
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos.walk import operators

FAMILIES = ["operators", "mutants"]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_name_is_that_of_its_model(family):
    assert len(cases_of(family)) > 100
    for case in cases_of(family):
        digest = hashlib.sha256(case.model().SerializeToString(deterministic=True)).hexdigest()
        assert case.name.endswith(digest[:8])


def test_the_default_cases_hold_nearly_every_operator():
    found = {op for case in cases_of("operators") for op in operators(case.model())}
    assert len(found) >= 200
    assert {"TreeEnsemble", "Scaler", "StringSplit", "STFT"} <= found


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_follow_their_seed_and_mostly_run(family):
    drawn = [draw_seed(family, Random(seed)) for seed in range(60)]
    assert draw_seed(family, Random(0)) == drawn[0] != drawn[1]
    assert sum(why_unrunnable(it) is None for it in drawn) >= 45


def test_a_formula_shares_its_terms_and_counts_what_it_reduces():
    drawn = draw_variant("Div(ReduceSum(Mul(x, x), axes=[0]), n)", "plain", 18, Random(0))
    square, _, quotient = drawn.graph.node
    count = next(it for it in drawn.graph.initializer if it.name == quotient.input[1])
    assert square.input == ["x", "x"]
    assert (
        numpy_helper.to_array(count) == drawn.graph.input[0].type.tensor_type.shape.dim[0].dim_value
    )


def test_a_second_node_often_undoes_the_first():
    def undoes(drawn):
        first, second = ([*it.attribute[0].ints] if it.attribute else [] for it in drawn.graph.node)
        return len(first) == len(second) > 2 and [first[it] for it in second] == sorted(first)

    formula = "Transpose(Transpose(x))"
    assert (
        sum(undoes(draw_formula(formula, 18, Random(n), [TensorProto.FLOAT])) for n in range(40))
        > 5
    )


def test_a_bundle_comes_apart_again():
    parts = [
        model("(float[2] x) => (y) { t = Neg(x)  y = Add(t, c) }", c=1.0)(),
        model("(int64[3] x) => (y, z) { y = Abs(x)  z = Neg(x) }")(),
    ]
    again = unbundle(bundle(parts))
    assert [operators(it) for it in again] == [["Neg", "Add"], ["Abs", "Neg"]]
    assert [why_unrunnable(it) for it in again] == [None, None]
