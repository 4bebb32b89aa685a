"""One step away from any model."""

from random import Random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_conformance.cases import model, weights
from onnx_conformance.cases.mutations import STEPS, mutate, nodes, tensors, whole_model
from onnx_conformance.cases.spellings import respell
from onnx_conformance.oracle import compare, why_unrunnable
from onnx_conformance.protos.walk import operators

SEED = model(
    """(float[2,3,4] x, float[2,3,4] r) => (y) {
        s = Add(x, r)  n = LayerNormalization(s, scale)  d = Sub(n, c)  p = Softsign(d)
        y = ReduceMean<keepdims=1>(p, axes)
    }""",
    scale=weights(4),
    c=weights(4),
    axes=[1],
)()


def mutants(seed, step, count=40):
    random = Random(0)
    found = (mutate(seed, random, {step: 1}) for _ in range(count))
    return [it for it in found if it is not None]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.__name__)
def test_each_step_gives_another_model_that_runs(step):
    before = SEED.SerializeToString()
    found = mutants(SEED, step, 3)
    assert len(found) == 3
    assert SEED.SerializeToString() == before
    for mutant in found:
        assert mutant != SEED
        assert why_unrunnable(mutant) is None


def test_a_seed_gives_the_same_mutant():
    first, again = ([mutate(SEED, Random(seed)) for seed in range(8)] for _ in range(2))
    assert first == again
    assert len({it.SerializeToString() for it in first}) > 4


@pytest.mark.parametrize(
    "step", [respell, nodes.count_axis_from_other_end, whole_model.change_opset]
)
def test_these_steps_keep_the_values(step):
    assert all(compare(SEED, it) for it in mutants(SEED, step, 4))


def test_ranks_go_down_to_scalars_and_types_to_integers():
    seed = model("(float[2,3] x) => (y) { y = Div(x, c) }", c=0.5)()
    ranked = [it.graph.input[0].type.tensor_type for it in mutants(seed, tensors.change_rank)]
    assert {len(it.shape.dim) for it in ranked} == {0, 1, 3}
    divisors = [it.graph.initializer[0] for it in mutants(seed, tensors.change_element_type)]
    assert {onnx.TensorProto.INT32, onnx.TensorProto.INT64} <= {it.data_type for it in divisors}
    assert all(onnx.numpy_helper.to_array(it) != 0 for it in divisors)


def test_no_integer_is_divided_by_zero():
    seed = model("(int32[3] x) => (y) { y = Div(x, c) }", c=np.int32(2))()
    divisors = [it.graph.initializer[0] for it in mutants(seed, tensors.change_constant, 100)]
    assert {-2, -1, 1} <= {int(onnx.numpy_helper.to_array(it)) for it in divisors}
    assert all(onnx.numpy_helper.to_array(it) != 0 for it in divisors)


def test_siblings_come_from_the_schemas():
    seed = model("(float[2,3] x) => (y) { y = ReduceMax(x, axes) }", axes=[1])()
    siblings = {operators(it)[0] for it in mutants(seed, nodes.use_sibling)}
    assert {"ReduceMin", "ReduceSum"} <= siblings
    assert all(it.startswith("Reduce") for it in siblings)


def test_initializers_are_inputs_under_ir_3():
    seed = model("(float[3] x) => (y) { y = Add(x, c) }", c=weights(3))()
    old = next(it for it in mutants(seed, whole_model.change_ir_version) if it.ir_version == 3)
    assert [it.name for it in old.graph.input] == ["x", "c"]


def test_a_node_without_a_schema_keeps_the_types_that_it_reads():
    seed = model(
        "(float[2,3] x) => (float[2,3] y) { t = Mul(x, c)  y = com.microsoft.Gelu(t) }",
        c=2.0,
        domains={"com.microsoft": 1},
    )()
    assert not mutants(seed, tensors.change_rank, 3)
    assert mutants(seed, tensors.change_constant, 3)


def test_a_model_without_a_step_gives_none():
    assert (
        mutate(model("(float[2] x) => (y) { y = Neg(x) }")(), Random(0), {nodes.swap_operands: 1})
        is None
    )


def test_no_axis_is_past_the_rank_where_the_checker_would_allow_it():
    seed = model("(float[2,3] x) => (y) { y = ReduceMean<axes=[1]>(x) }", opset=9)()
    inputs = [it.graph.input[0].type.tensor_type for it in mutants(seed, tensors.change_rank)]
    assert {len(it.shape.dim) for it in inputs} == {3}


def test_a_plain_cast_gets_no_attribute_that_is_meant_for_float8():
    seed = model("(float[2] x) => (y) { y = Cast<to=10>(x) }", opset=24)()
    casts = [it.graph.node[0] for it in mutants(seed, nodes.redraw_argument)]
    values = {onnx.helper.get_attribute_value(it) for cast in casts for it in cast.attribute}
    assert casts
    assert not values & {0, b"down", b"nearest"}


def test_a_scalar_that_is_broadcast_mostly_gets_distinct_values():
    source = model("(float[3,3] x) => (y) { y = Mul(x, c) }", c=2.0)()
    mutants = (mutate(source, Random(seed), {tensors.broadcast_operand: 1}) for seed in range(60))
    constants = [numpy_helper.to_array(it.graph.initializer[0]) for it in mutants]
    are_distinct = [it.min() < it.max() for it in constants if it.size > 1]
    assert len(are_distinct) / 2 < sum(are_distinct)
