import pytest

from onnx_conformance import assert_equivalent
from onnx_conformance.cases import Case, at_most, from_test_case, model, weights
from onnx_conformance.cases.catalogue import with_contexts
from onnx_conformance.cases.context import contexts
from onnx_conformance.cases.draws import Draws
from onnx_conformance.cases.patterns import pattern
from onnx_conformance.oracle import why_unrunnable
from tests.catalogue.schema_coverage import undrawn_features

CHAIN = Case(
    "chain",
    model(
        """(float[2,3] x) => (y) {
            two = Constant<value=float {2}>()
            p = MatMul(x, w)  s = Add(p, b)  m = Mul(s, c)  y = Pow(m, two)
        }""",
        w=weights(3, 3),
        b=weights(3),
        c=weights(),
    ),
    at_most(MatMul=0),
)
GEMM = Case("gemm", model("(float[2,3] x) => (y) { y = Gemm<beta=1.0>(x, w) }", w=weights(3, 3)))
SPELLINGS = ("default_written", "default_left_out", "implied_written", "empty_input")
OTHER_CASES = {"unnamed_nodes": from_test_case("test_case_01")} | dict.fromkeys(SPELLINGS, GEMM)
OTHER_CASES["near_twins"] = Case(
    "means", model("(float[2,3] x) => (y) { t = ReduceMean(x)  y = ReduceMean(t) }")
)
OTHER_CASES["input_left_out"] = Case(
    "clip", model("(float[3] x) => (y) { y = Clip(x, low, high) }", low=0.0, high=1.0)
)
SAME_FUNCTION = (
    *SPELLINGS,
    "constant_nodes",
    "constant_literals",
    "initializers",
    "no_raw_data",
    "local_function",
    "output_through_identity",
)


@pytest.mark.parametrize("context", contexts(), ids=lambda context: context.name)
def test_a_context_gives_another_model_that_runs(context):
    case = OTHER_CASES.get(context.name, CHAIN)
    wrapped = context.wrap(case)
    assert wrapped.model() != case.model()
    assert why_unrunnable(wrapped.model()) is None
    if wrapped.expect is not None:
        assert not wrapped.expect.is_met(wrapped.model())
    if context.name in SAME_FUNCTION:
        assert_equivalent(case.model(), wrapped.model())


def test_only_a_dimension_that_the_weights_leave_free_becomes_a_symbol():
    symbolic = next(it for it in contexts() if it.name == "symbolic_dimensions").wrap(CHAIN)
    dims = symbolic.model().graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["N0", 3]


def test_listing_cases_builds_no_model():
    listed = list(with_contexts([Case("lazy", lambda: 1 / 0, at_most(Neg=0))]))
    assert len(listed) == 1 + len(contexts())


def test_schema_coverage_names_what_is_never_drawn():
    def leaky_relu(g):
        g.op("LeakyRelu", g.source(dtypes=["float32"]), alpha=g.maybe(0.01))

    assert undrawn_features(pattern()(leaky_relu)) == ["LeakyRelu.alpha"]
    assert undrawn_features(pattern(excused={"LeakyRelu.alpha": "a reason"})(leaky_relu)) == []


def test_draws_depend_on_the_seed_alone():
    strategy = pattern()(lambda g: g.op("Neg", g.source())).strategy()
    first, again, other = ([it.name for it in Draws(strategy, 20, seed)] for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == 20
