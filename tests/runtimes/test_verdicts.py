from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from onnx import parser

from onnx_conformance import UsageError, compare
from onnx_conformance.runtimes.spec import find_runtime
from onnx_conformance.runtimes.speed import _compared

PLANTED = find_runtime(f"{Path(__file__).with_name('planted.py')}:load")


def model(body, signature="(float[3] x) => (float[3] y)", functions=""):
    own = ', "own": 1' if functions else ""
    header = f'<ir_version: 8, opset_import: ["": 18{own}]>'
    return parser.parse_model(f"{header} g {signature} {{ {body} }} {functions}")


def on_planted(*arguments, **options):
    return compare(model(*arguments), runtime=PLANTED, **options)


def test_equal_says_what_it_rests_on():
    verdict = on_planted("y = Relu(x)")
    assert verdict == "equal" and verdict.origin is None
    assert "rests on runs alone" in verdict.detail and "planted.py:load 1.0" in verdict.detail


def test_a_node_that_is_wrong_alone_is_a_kernels_fault():
    verdict = on_planted("a = Exp(x) b = Floor(a) c = Relu(b) y = Add(c, x)")
    assert (verdict, verdict.origin, verdict.first_difference) == ("values", "kernel", "b")
    assert verdict.evidence["operator"] == "Floor" and "guilty_pass" not in verdict.evidence


def test_nodes_that_are_right_alone_are_a_transformations_fault():
    verdict = on_planted("a = Exp(x) b = Neg(a) c = Neg(b) y = Add(c, x)")
    assert (verdict, verdict.origin, verdict.first_difference) == ("values", "transformation", "c")
    assert verdict.evidence["guilty_pass"] == "fuse"


def test_a_small_error_that_is_amplified_is_its_kernels_fault():
    inputs = {"x": np.array([1e-7, 2e-7, 0.5], "f4")}
    assert on_planted("y = Tanh(x)", inputs=inputs) == "equal"
    verdict = on_planted("a = Tanh(x) y = Log(a)", inputs=inputs)
    assert (verdict, verdict.origin, verdict.first_difference) == ("values", "kernel", "a")
    assert "only after Log" in verdict.detail


def test_a_small_error_is_followed_back_through_exact_nodes():
    inputs = {"x": np.array([1e-7, 2e-7, 0.5], "f4")}
    verdict = on_planted("a = Tanh(x) b = Identity(a) y = Log(b)", inputs=inputs)
    assert (verdict.origin, verdict.evidence["operator"]) == ("kernel", "Tanh")


def test_a_small_error_of_nodes_that_are_exact_alone_is_a_transformations_fault():
    signature = "(float[3] x) => (float[3] y) <float one = {1}, float tiny = {1e-9}>"
    body = "a = Sub(one, x) b = Sum(a, tiny) y = Log(b)"
    verdict = on_planted(body, signature, inputs={"x": np.array([1, 0.5, 0], "f4")})
    assert (verdict, verdict.origin, verdict.first_difference) == ("values", "transformation", "b")


def test_a_mistake_that_the_reference_shares_is_still_a_fault():
    signature = "(float[3] x) => (uint8[3] y) <float one = {1}>"
    huge = {"x": np.array([1e10, 2, 3], "f4")}
    assert on_planted("y = QuantizeLinear(x, one)", signature, inputs=huge) == "values"


def test_a_fault_is_followed_into_a_branch():
    branches = (
        "then_branch = t () => (float[3] p) { q = Neg(x) p = Neg(q) },"
        " else_branch = e () => (float[3] r) { r = Relu(x) }"
    )
    verdict = on_planted(f"y = If<{branches}>(c)", "(float[3] x, bool c) => (float[3] y)")
    assert (verdict.origin, verdict.first_difference) == ("transformation", "p")


def test_a_size_that_the_model_only_mentions_is_passed():
    signature = "(float[N] x) => (float[N] y) <int64 axis = {0}>"
    assert on_planted("y = CumSum(x, axis)", signature) == "shape"
    assert on_planted("y = CumSum(x, axis)", signature, sizes={"N": (1, 700)}) == "equal"


def test_a_missing_output_is_a_fault():
    verdict = on_planted(
        "y, z = Split<num_outputs=2>(x)", "(float[4] x) => (float[2] y, float[2] z)"
    )
    assert verdict == "shape" and "expected 2 outputs, got 1" in verdict.detail


def test_a_refusal_names_the_operator_its_type_and_the_opset():
    verdict = on_planted("a = Relu(x) b = Tan(a) y = Relu(b)")
    assert verdict == "undecided" and "not today" in verdict.detail
    assert verdict.evidence["unsupported"] == {"operator": "Tan", "types": "float", "opset": 18}


def test_a_refusal_quotes_the_message_about_the_operator_that_it_names():
    verdict = on_planted("a = Tan(x) y = Asin(a)")
    assert "refuses Tan" in verdict.detail and "not today" in verdict.detail


def test_a_long_refusal_keeps_its_innermost_cause():
    first_line = on_planted("y = Asin(x)").detail.splitlines()[0]
    assert "NotImplementedError" in first_line and first_line.endswith("no Asin")
    assert len(first_line) < 500


def test_a_refusal_of_one_open_size_names_its_operator():
    verdict = on_planted("a = Relu(x) y = Sin(a)", "(float[N] x) => (float[N] y)")
    assert verdict.evidence["unsupported"]["operator"] == "Sin"


def test_one_refused_input_is_no_pass_and_hides_no_fault():
    signature = "(float[N] x) => (float[N] y)"
    assert on_planted("y = Atan(x)", signature) == "undecided"
    assert on_planted("y = Atan(x)", signature, sizes={"N": (2, 9)}) == "equal"
    late = "(float[N] x) => (float[N] y) <float far = {1000}>"
    assert on_planted("a = Atan(x) b = Max(x, far) c = Floor(b) y = Add(a, c)", late) == "values"


def test_a_model_is_edited_only_where_the_runtime_needs_it():
    def edits(*arguments):
        verdict = on_planted(*arguments)
        assert verdict == "equal"
        return verdict.evidence["runtime"]["is_pinned"], verdict.evidence["runtime"]["is_inlined"]

    dynamic = "(float[N] x) => (float[N] y)"
    function = '<domain: "own", opset_import: ["": 18]> f (a) => (b) { b = Relu(a) }'
    assert edits("y = Relu(x)", dynamic) == (False, False)
    assert edits("y = Cos(x)", dynamic) == (True, False)
    assert edits("y = own.f(x)", dynamic, function) == (False, True)


def test_a_default_that_is_given_reaches_the_runtime():
    signature = "(float[3] x, float w) => (float[3] y) <float w = {2}>"
    given = {"x": np.ones(3, "f4"), "w": np.array(5, "f4")}
    assert on_planted("y = Mul(x, w)", signature, inputs=given) == "equal"


def test_a_death_at_one_size_names_that_size():
    verdict = on_planted("y = Asinh(x)", "(float[N] x) => (float[N] y)")
    assert verdict == "crash" and "of the sizes x [1]" in verdict.detail


def test_a_death_and_a_hang_are_results():
    verdict = on_planted("y = Sinh(x)")
    assert (verdict, verdict.origin) == ("crash", "kernel") and "code 3" in verdict.detail
    assert compare(model("y = Cosh(x)"), runtime=replace(PLANTED, timeout=0.3)) == "timeout"
    assert on_planted("y = Relu(x)") == "equal"


@pytest.mark.parametrize(
    ("element", "policy"), [("int64", "int64-as-int32"), ("double", "float64-as-float32")]
)
def test_narrow_numbers_need_their_policy(element, policy):
    signature = f"({element}[3] x) => ({element}[3] y)"
    assert on_planted("y = Abs(x)", signature) == "values"
    allowed = on_planted("y = Abs(x)", signature, allow=[policy])
    assert allowed == "equal" and policy in allowed.detail
    assert on_planted("a = Neg(x) y = Neg(a)", signature, allow=[policy]) == "values"


@pytest.mark.parametrize(
    ("body", "signature"),
    [
        ("y = ReduceMean(x)", "(int32[3] x) => (int32[1] y)"),
        ("a = Sqrt(x) y = Relu(a)", "(float[3] x) => (float[3] y)"),
        ('y = Pad<mode="wrap">(x, p)', "(float[3] x) => (float[3] y) <int64[2] p = {-1, 1}>"),
        ("y = ReduceSum(x)", "(int32[9] x) => (int32[1] y)"),
        ("y = Shrink<bias=1.5>(x)", "(int32[3] x) => (int32[3] y)"),
        ("y = Shrink<bias=1.0, lambd=-9.0>(x)", "(float[3] x) => (float[3] y)"),
        ("y = Pow(c, x)", "(int64[9] x) => (int64[9] y) <int64 c = {-1}>"),
        (
            "y = DequantizeLinear(x, s, z)",
            "(int32[9] x) => (float[9] y) <float s = {1}, int32 z = {-9}>",
        ),
        ("y = Compress(x, c)", "(float[3] x) => (float[?] y) <bool[5] c = {0, 1, 0, 0, 1}>"),
        ("y = Celu<alpha=0.0>(x)", "(float[3] x) => (float[3] y)"),
        ("q, y, z = DynamicQuantizeLinear(x)", "(float[3] x) => (float y)"),
        (
            'y = MaxPool<kernel_shape=[2], strides=[2], dilations=[2], auto_pad="SAME_LOWER">(x)',
            "(float[1,1,2] x) => (float[1,1,1] y)",
        ),
        ("y, i = TopK<sorted=0>(x, k)", "(float[99] x) => (float[9] y) <int64[1] k = {9}>"),
    ],
)
def test_what_the_specification_leaves_open_is_no_fault(body, signature):
    assert not on_planted(body, signature).is_fault


def test_an_output_may_round_as_its_definition_does_beside_one_that_is_nan():
    signature = "(float[2,2] x) => (float[2,2] y, float[2,2] z) <float[2] s = {1, 1}>"
    inputs = {"x": np.array([[-2.1, -2.107], [-3.3, -3.306]], "f4")}
    assert on_planted("y = LayerNormalization(x, s) z = Log(x)", signature, inputs=inputs)


def test_a_negative_number_has_no_power_of_two():
    graph = model("a = Cast<to=24>(x) y = Cast<to=1>(a)")
    graph.opset_import[0].version, graph.ir_version = 24, 12
    assert not compare(graph, runtime=PLANTED).is_fault


def contrib(body, signature, **inputs):
    graph = model(f"y = com.microsoft.{body}", signature)
    graph.opset_import.add(domain="com.microsoft", version=1)
    return compare(graph, runtime=PLANTED, inputs=inputs or None)


@pytest.mark.parametrize(
    ("mask", "verdict"),
    [
        ([[1, 0, 1]], "equal"),
        ([[1, 0, 5]], "undecided"),
        ([[0, 0, 0]], "undecided"),
        ([1], "equal"),
        ([2], "values"),
        ([0], "undecided"),
    ],
)
def test_a_contrib_mask_holds_bits_or_lengths_and_hides_no_whole_row(mask, verdict):
    body = 'MultiHeadAttention<num_heads=1>(x, x, x, "", m)'
    signature = f"(float[1,3,2] x, int32{list(np.shape(mask))} m) => (float[1,3,2] y)"
    x = np.arange(6, dtype="f4").reshape(1, 3, 2) / 6
    assert contrib(body, signature, x=x, m=np.array(mask, "i4")) == verdict


def test_a_quantized_softmax_may_be_more_exact_than_onnxruntimes():
    signature = (
        "(uint8[64,4] x) => (uint8[64,4] y) <float a = {0.05}, float b = {0.07}, uint8 z = {0}>"
    )
    assert not contrib("QLinearSoftmax<opset=13>(x, a, z, b, z)", signature).is_fault


def test_a_partial_sum_may_overflow():
    inputs = {"x": np.array([2**31 - 1, 2**30, -(2**31) + 1], "i4")}
    assert not on_planted(
        "y = ReduceSum(x)", "(int32[3] x) => (int32[1] y)", inputs=inputs
    ).is_fault


def test_a_fault_needs_the_reference_to_confirm_onnxruntime():
    body = 'y = GridSample<padding_mode="reflection">(x, g)'
    signature = "(float[1,1,2,2] x, float[1,1,1,2] g) => (float[1,1,1,1] y)"
    x = np.arange(100, 104, dtype="f4").reshape(1, 1, 2, 2)
    for place, verdict in ((0.25, "values"), (-2.5e8, "undecided")):
        inputs = {"x": x, "g": np.full((1, 1, 1, 2), place, "f4")}
        assert on_planted(body, signature, inputs=inputs) == verdict


def test_an_old_resize_may_step_by_the_ratio_of_its_sizes():
    graph = model("y = Resize(x, s)", "(float[3] x) => (float[4] y) <float[1] s = {1.6}>")
    graph.opset_import[0].version = 10
    assert compare(graph, runtime=PLANTED) == "undecided"  # Though they agree on zeros.


def test_a_nan_that_arithmetic_prescribes_must_stay():
    assert on_planted("y = Sqrt(x)") == "values"


def test_subnormal_inputs_may_be_taken_for_zero():
    inputs = [{"x": np.array([1, -2, it], "f4")} for it in (3, 1e-40)]
    assert on_planted("y = Sign(x)", inputs=inputs) == "equal"


def test_constants_may_be_folded_before_they_are_narrowed():
    graph = "s = Sqrt(c) y = Reciprocal(s)", "() => (double y) <double c = {3e-60}>"
    assert on_planted(*graph) == "values"
    assert not on_planted(*graph, allow=["float64-as-float32"]).is_fault


def test_a_fault_beside_other_graphs_is_weighed_on_its_own_nodes():
    body = "a = Exp(x) b = Relu(a) c = Sin(b) y = Abs(c) z = Floor(x)"
    verdict = on_planted(body, "(float[3] x) => (float[3] y, float[3] z)")
    assert (verdict, verdict.first_difference) == ("values", "z")


def test_steps_that_rounding_flips_hide_no_later_fault():
    chain = " ".join(f"x{n + 1} = Identity(x{n})" for n in range(120))
    body = f"""{chain} r = Reciprocal(x120) m = Mul(r, x0) n = Neg(m) d = Ceil(n)
        f = Neg(d) t = Round(z) y = Concat<axis=0>(f, t)"""
    signature = "(float[40] x0, float[2] z) => (float[42] y)"
    x = np.arange(40, 80, dtype="f4")
    plain = [{"x0": x * (n + 1), "z": np.array([0.2, 1.1], "f4")} for n in range(3)]
    assert on_planted(body, signature, inputs=plain) == "equal"
    tie = {"x0": x, "z": np.array([0.5, 1.1], "f4")}
    assert on_planted(body, signature, inputs=[*plain, tie]) == "values"


def test_a_runtime_that_is_righter_than_onnxruntime_has_no_fault():
    signature = "(float[2,1,1] x) => (float[2,1,1] y) <float[1] a = {1.1}, float[1] b = {-0.7}>"
    assert not on_planted("y = InstanceNormalization(x, a, b)", signature).is_fault


@pytest.mark.parametrize("large", [1500.3, 14732.217])
def test_a_running_sum_that_cancels_in_onnxruntime_is_no_fault(large):
    x = np.array([large, 0.02, -0.7, 1.1, 0.3], "f4").reshape(1, 5, 1, 1)
    graph = "y = LRN<size=3, alpha=3.0>(x)", "(float[1,5,1,1] x) => (float[1,5,1,1] y)"
    assert on_planted(*graph, inputs={"x": x}) == "undecided"


def test_noise_is_held_steady_and_hides_no_fault():
    assert on_planted("r = RandomNormalLike(x) y = Add(r, x)") == "equal"
    assert on_planted("r = RandomNormalLike(x) s = Add(r, x) y = Floor(s)") == "values"
    assert (
        on_planted("r = RandomNormalLike(x) s = RandomNormalLike(x) y = Sub(r, s)") == "undecided"
    )
    assert on_planted("s = Sigmoid(x) y = Bernoulli(s)") == "undecided"


def test_of_two_models_the_second_runs_there():
    twice, none, once = (
        model("a = Neg(x) y = Neg(a)"),
        model("y = Identity(x)"),
        model("y = Neg(x)"),
    )
    assert compare(twice, none, runtime=PLANTED) == "equal"
    assert "runtime" in compare(none, twice, runtime=PLANTED).evidence
    wrong = compare(twice, once, runtime=PLANTED)
    assert (wrong, wrong.origin) == ("values", "transformation") and "runtime" not in wrong.evidence
    assert compare(none, twice, runtime=PLANTED) == "values"


@pytest.mark.parametrize(
    "spec", ["onnxruntime:CPUExecutionProvider", "backend:onnxruntime.backend"]
)
def test_onnxruntime_is_a_runtime_too(spec):
    assert compare(model("a = Neg(x) y = Floor(a)"), runtime=spec) == "equal"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("onnxruntime:NoExecutionProvider", "has only the providers"),
        ("OpenVINO", "Did you mean openvino"),
        ("no/such.py:load", "no such Python file"),
        (lambda model: None, "top of a module"),
        (None, "give a second model"),
    ],
)
def test_what_names_no_runtime_is_refused(spec, words):
    with pytest.raises(UsageError, match=words):
        compare(model("y = Relu(x)"), runtime=spec)


def test_speed_is_measured_for_both_models():
    pair = model("a = Relu(x) y = Relu(a)"), model("y = Relu(x)")
    speed = compare(*pair, runtime=PLANTED, speed=True).evidence["speed"]
    assert speed["nodes"] == [2, 1] and speed["bytes"][0] > speed["bytes"][1]
    for part in (speed["load"], speed["run"]):
        assert part["spread"][0] <= part["ratio"] <= part["spread"][1]


def test_a_difference_within_the_spread_is_none():
    drift = np.linspace(1, 5, 9)  # Of the machine, and so of both.
    noise = np.resize([0.8, 1.2], 9)
    assert _compared(drift, 0.9 * drift * noise)["difference"] == "none"
    assert _compared(drift, 0.9 * drift)["difference"] == "faster"
    assert _compared(drift, 2 * drift * noise)["difference"] == "slower"
