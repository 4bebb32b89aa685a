"""What the reference does exactly, where the suite accepts any equally good answer."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_conformance import rewrite
from onnx_conformance.cases import Options, model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operator_counts, operators

CSE = "eliminate_common_subexpressions"


def case_model(transform, name):
    return next(case for case in cases_of(transform) if case.name == name).model()


@pytest.mark.parametrize("variant", ["", "_distinct"])
@pytest.mark.parametrize(("number", "op", "count"), [("04", "Conv", 2), ("29", "Gather", 3)])
def test_twins_in_the_test_cases_merge(number, op, count, variant):
    result = rewrite.apply(test_cases.load(f"test_case_{number}{variant}"), [CSE])
    assert operator_counts(result)[op] == count


@pytest.mark.parametrize(
    ("transform", "name", "reason"),
    [
        ("fold_constants", "random_without_inputs", "draws anew"),
        ("fold_constants", "dropout_in_training", "draws anew"),
        ("fold_constants", "quantized_weight", "quantized kernels"),
        ("fold_constants", "large_result", "blow up"),
        ("fold_constants", "overflowing_division_in_a_branch_not_taken", "overflow"),
        (CSE, "random_inside_a_function", "may be random"),
        (CSE, "all_outputs_are_returned", "Identity"),
        ("fold_constant_loop", "scan_output_is_empty", "scan output"),
        ("fold_constant_loop", "more_outputs_than_nodes", "Identities"),
        ("extract_constants", "sparse_tensor", "sparse"),
    ],
)
def test_refusal_leaves_the_model_and_says_why(transform, name, reason):
    before, lines = case_model(transform, name), []
    assert rewrite.apply(before, [transform], explain=lines.append) == before
    assert any(reason in str(line) for line in lines), lines


@pytest.mark.parametrize("node", ["Div(a, b)", "Mod(a, b)", "ReduceMean(e)"])
def test_integer_division_by_zero_is_left_alone(node):
    constants = "<int64 a = {1}, int64 b = {0}, int64[0] e = {}>"
    before = model(f"() => (y) {constants} {{ y = {node} }}")()
    assert rewrite.apply(before, ["fold_constants"]) == before


@pytest.mark.parametrize(
    ("pads", "axis", "left"),
    [([3, 7], -1, []), ([4, 0], -1, ["Pad"]), ([3, -1], 1, ["Pad"]), ([3, 0], 0, ["Pad"])],
)
def test_a_pad_that_wraps_more_than_once_is_not_folded(pads, axis, left):
    text = '() => (float[?,?] y) { y = Pad<mode="wrap">(a, p, "", k) }'
    before = model(text, a=weights(2, 3), p=pads, k=[axis], opset=19)()
    assert operators(rewrite.apply(before, ["fold_constants"])) == left


@pytest.mark.parametrize(("pads", "axes"), [([1, 1], [5]), ([1, 1], [0, 1])])
def test_a_wrapping_pad_that_does_not_fit_its_tensor_is_left_alone(pads, axes):
    text = '() => (float[?,?] y) { y = Pad<mode="wrap">(a, p, "", k) }'
    before = model(text, a=weights(2, 3), p=pads, k=axes, opset=19)()
    assert rewrite.apply(before, ["fold_constants"]) == before


def test_large_weight_is_folded_only_where_it_goes_away():
    text = "(float[200] x) => (y) {{ t = Transpose(w)  h = MatMul(x, t)  y = {} }}"
    alone, tied = (
        model(text.format(it), w=weights(200, 200))() for it in ("Neg(h)", "MatMul(h, w)")
    )
    assert "Transpose" not in operators(rewrite.apply(alone, ["fold_constants"]))
    assert "Transpose" in operators(rewrite.apply(tied, ["fold_constants"]))


def test_huge_result_is_refused_before_it_is_computed():
    before, lines = model("() => (y) { y = ConstantOfShape(s) }", s=[2**20, 2**20])(), []
    assert rewrite.apply(before, ["fold_constants"], explain=lines.append) == before
    assert "would blow up" in lines[0].refusal


def test_result_whose_size_depends_on_the_data_is_limited_too():
    before = model("() => (y) { y = NonZero(c) }", c=np.ones((100, 100), bool))()
    assert rewrite.apply(before, ["fold_constants"]) == before


def test_overridable_initializer_is_not_folded_when_strict():
    before = model("(float[2] c, float[2] x) => (y) { k = Neg(c)  y = Add(x, k) }", c=weights(2))()
    strict = Options(strict_initializers=True)
    assert rewrite.apply(before, ["fold_constants"], options=strict) == before
    assert [it.name for it in rewrite.apply(before, ["fold_constants"]).graph.input] == ["x"]


def test_zeros_of_different_sign_stay_apart():
    text = "(float x) => (y, z) { y = Div(x, a)  z = Div(x, b) }"
    before = model(text, a=0.0, b=-0.0)()
    assert rewrite.apply(before, [CSE, "eliminate_duplicate_initializers"]) == before


def test_extracted_constant_keeps_its_name_and_type():
    result = rewrite.apply(case_model("extract_constants", "one_float"), ["extract_constants"])
    (stored,) = result.graph.initializer
    assert (stored.name, numpy_helper.to_array(stored).dtype) == ("c", np.float32)


@pytest.mark.parametrize(
    ("name", "left"), [("function_calls_a_function", []), ("function_is_never_called", ["F"])]
)
def test_function_goes_with_its_last_call(name, left):
    result = rewrite.apply(case_model("inline_functions", name), ["inline_functions"])
    assert [function.name for function in result.functions] == left


def test_function_whose_operator_has_changed_meaning_stays():
    before = model(
        """(float[2,2] x) => (float[2,2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 11]> F (p) => (q) { q = Softmax<axis=0>(p) }""",
        domains={"local": 1},
    )()
    assert rewrite.apply(before, ["inline_functions"]) == before


def test_a_result_whose_shape_onnx_disputes_is_not_folded_into_an_invalid_model():
    pool = 'AveragePool<kernel_shape=[2], dilations=[2], strides=[2], auto_pad="SAME_UPPER">'
    before = model(f"() => (y) {{ y = {pool}(c) }}", c=[[[1.0, 2.0, 3.0, 4.0, 5.0]]], opset=19)()
    onnx.checker.check_model(rewrite.apply(before, ["fold_constants"]), full_check=True)
