"""`lossy` allows the rounding of the formats that a result holds, and no more."""

import logging
from copy import deepcopy
from functools import cache

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from benchmarks.lossy import conversions, damages
from onnx_conformance import compare, oracle, rewrite
from onnx_conformance.cases import model, weights
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.cli import main
from onnx_conformance.optimizers.adapters.version_converter import newest_opset
from onnx_conformance.oracle.lossy.layers import LayerWalk
from onnx_conformance.oracle.pipeline import answer
from onnx_conformance.results.layers import layer_table


@cache
def converted(name, kind):
    if "four" in kind:
        pytest.importorskip("onnx_ir")
    before = conversions.small_model(name, 7)
    logging.disable()
    after = conversions.CONVERSIONS[kind](before, conversions.data_for(before, 7, 16))
    logging.disable(logging.NOTSET)
    return before, after


def judged(before, after, with_data=True):
    data = conversions.data_for(before, 8, 1) if with_data else None
    return compare(before, after, lossy=True, inputs=data, allow=["runtime-only"])


def without_names(result):
    copy = deepcopy(result)
    kept = {"", *(it.name for it in (*copy.graph.input, *copy.graph.output))}
    for node in copy.graph.node:
        node.input[:] = [it if it in kept else f"other {it}" for it in node.input]
        node.output[:] = [it if it in kept else f"other {it}" for it in node.output]
    for tensor in copy.graph.initializer:
        tensor.name = f"other {tensor.name}"
    del copy.graph.value_info[:]
    return copy


PAIRS = [("mlp", kind) for kind in conversions.CONVERSIONS]
PAIRS += [("cnn", "static_operators")]


@pytest.mark.parametrize(("name", "kind"), PAIRS)
def test_a_good_conversion_passes_and_its_damaged_copies_do_not(name, kind):
    before, after = converted(name, kind)
    assert compare(before, after, allow=["runtime-only"]).is_fault
    assert judged(before, after) == "equal" == judged(before, without_names(after))
    copies = {it: copy for it, copy in damages.damaged(after, 7) if "activation" not in it}
    verdicts = {it: judged(before, without_names(copy)) for it, copy in copies.items()}
    assert len(verdicts) >= 3 and verdicts == dict.fromkeys(copies, "values")


def changed(result, name, change):
    copy = deepcopy(result)
    [tensor] = [it for it in copy.graph.initializer if it.name == name]
    old = numpy_helper.to_array(tensor)
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(old)).astype(old.dtype), name))
    return copy


def test_the_first_wrong_layer_is_named_and_weights_need_no_data():
    before, after = converted("mlp", "static")
    unchecked = judged(before, after, with_data=False)
    assert unchecked == "undecided" and "calibrated ranges" in unchecked.detail
    wrong = judged(before, changed(after, "w2_scale", lambda it: it * 1.1), with_data=False)
    assert (wrong, wrong.first_difference) == ("values", "m") and "weight w2" in wrong.detail
    assert [row["tensor"] for row in wrong.evidence["layers"] if row["wrong"]] == ["m"]


def test_one_weight_that_is_a_few_steps_off():
    def damage(values):
        return values + 4 * (
            np.arange(values.size).reshape(values.shape) == np.abs(values).argmin()
        )

    before, after = converted("mlp", "static")
    assert "weight w2 is" in judged(before, changed(after, "w2_quantized", damage)).detail


@pytest.mark.parametrize(("factor", "message"), [(0.2, "saturate"), (100, "reach only")])
def test_a_range_that_does_not_suit_the_data(factor, message):
    before, after = converted("mlp", "static")
    verdict = judged(before, changed(after, "m_scale", lambda it: it * factor))
    assert (verdict, verdict.first_difference) == ("values", "m") and message in verdict.detail


RMS_NORM = """(float[4,16] x) => (y) { s = Mul(x, c)  sq = Mul(s, s)  m = ReduceMean<keepdims=1>(sq)
r = Sqrt(m)  y = Div(s, r) }"""


def test_squares_overflow_as_they_would_on_a_gpu():
    before = model(RMS_NORM, c=300.0)()
    verdict = judged(before, conversions.float16(before, []), with_data=False)
    assert verdict == "values" and "sq (Mul) overflows float16" in verdict.detail


def test_an_overflow_on_guessed_large_inputs_is_said_and_on_the_users_is_a_fault():
    before = model(RMS_NORM, c=2.0)()
    after = conversions.float16(before, [])
    verdict = judged(before, after, with_data=False)
    assert (
        verdict == "equal" and "tensor sq overflows float16 with inputs of sizes" in verdict.detail
    )
    assert compare(before, after, lossy=True, inputs={"x": np.full((4, 16), 200, "f")}) == "values"


def test_a_mask_that_saturates_does_no_harm():
    mask = np.triu(np.full((8, 8), -1e9, np.float32), 1)
    before = model("(float[8,8] x) => (y) { t = Add(x, mask)  y = Softmax(t) }", mask=mask)()
    assert judged(before, conversions.float16(before, [])) == "equal"


@pytest.mark.parametrize(("activation", "verdict"), [("Relu", "equal"), ("Abs", "values")])
def test_bfloat16_needs_no_kernels(activation, verdict):
    before = model("(float[4,8] x) => (y) { t = MatMul(x, w)  y = Relu(t) }", w=weights(8, 8))()
    w = numpy_helper.to_array(before.graph.initializer[0]).astype(ml_dtypes.bfloat16)
    after = model(f"(bfloat16[4,8] x) => (y) {{ t = MatMul(x, w)  y = {activation}(t) }}", w=w)()
    assert judged(before, after, with_data=False) == verdict


@pytest.mark.parametrize(
    "text",
    [
        "(float[4,8] x) => (y) { t = Mul(x, w)  y = SplitToSequence(t) }",
        "(float[4,8] x) => (float[4,8] x, y) { y = Mul(x, w) }",
        "(float[4,8] x) => (y) { a = Exp(w)  b = Pow(a, a)  c = Sin(b)  y = Mul(x, c) }",
    ],
)
def test_sequences_passed_inputs_and_computed_constants(text):
    before = model(text, w=np.linspace(0.2, 1, 8, dtype="f"))()
    after = conversions.float16(before, [])
    assert judged(before, after) == "equal"
    assert judged(before, changed(after, "w", lambda it: it * 1.2)) == "values"


@pytest.mark.parametrize("body", ["y = Gemm(h, w, h)", "g = MatMul(x, w)  y = Sub(h, g)"])
def test_a_tensor_that_is_read_or_computed_twice(body):
    before = model(f"(float[8,8] x) => (y) {{ h = MatMul(x, w)  {body} }}", w=weights(8, 8))()
    for convert in (conversions.dynamic, conversions.float16):
        assert judged(before, without_names(convert(before, [])), with_data=False) == "equal"


def test_it_excuses_nothing_in_a_result_without_narrow_formats():
    before, after = (model("(float[9] x) => (y) { y = Mul(x, c) }", c=c)() for c in (2.0, 2.0001))
    assert compare(before, after, lossy=True) == "values"


@pytest.mark.parametrize(("bound", "verdict"), [(0.1, "equal"), (0.101, "values")])
def test_an_exact_operator_gets_the_rounding_of_its_result_and_no_more(bound, verdict):
    before, after = (
        model(f"({dtype}[9] x) => (y) {{ y = Clip<min={low}>(x) }}", opset=10)()
        for dtype, low in (("float", 0.1), ("float16", bound))
    )
    assert compare(before, after, lossy=True) == verdict


@pytest.mark.parametrize(
    ("body", "verdict"),
    [("Identity(a)", "equal"), ("Mul(a, h)", "values")],
)
def test_a_retyped_sequence_gets_its_rounding_and_no_more(body, verdict):
    before = model("(seq(float[9]) x) => (seq(float[9]) y) { y = Identity(x) }")()
    text = f"""(seq(float16[9]) x) => (seq(float16[9]) y) {{
        y = SequenceMap<body = each (float16[9] a) => (float16[9] b) {{
            c = Constant<value_float=1.02>()  h = CastLike(c, a)  b = {body}
        }}>(x)
    }}"""
    assert compare(before, model(text)(), lossy=True) == verdict


def test_a_dropped_bound_shows_on_large_inputs():
    before = model("(float[9] x) => (y) { y = Clip(x, lo, hi) }", lo=0.0, hi=6.0)()
    assert judged(before, model("(float16[9] x) => (y) { y = Relu(x) }")(), False) == "values"


@pytest.mark.parametrize("transform", ["fold_quantized_bias", "reshape_quantized_scalars"])
def test_the_rewrites_of_quantized_biases_and_scalars(transform):
    for case in cases_of(transform):
        result = rewrite.apply(case.model(), [transform])
        assert compare(case.model(), result, lossy=True) == "equal", case.name


def test_a_folded_bias_that_forgets_its_zero_point():
    text = "(float[4,3] x) => (y) {{ v = DequantizeLinear(w, s)  {}  y = Gemm(x, v, b) }}"
    fixed = {"w": weights(3, 2, dtype="int8"), "s": 0.1}
    quantized = {"q": np.int8([40, -7]), "z": np.int8(5)}
    before = model(text.format("b = DequantizeLinear(q, s, z)"), **fixed, **quantized)()
    for bias, verdict in (([3.5, -1.2], "equal"), ([4.0, -0.7], "values")):
        assert compare(before, model(text.format(""), **fixed, b=bias)(), lossy=True) == verdict


def test_the_command_prints_the_layers(tmp_path, capsys):
    before, after = converted("mlp", "dynamic")
    onnx.save(before, tmp_path / "a.onnx")
    onnx.save(changed(after, "b2", np.zeros_like), tmp_path / "b.onnx")
    assert main(["compare", f"{tmp_path}/a.onnx", f"{tmp_path}/b.onnx", "--lossy"]) == 1
    title, first, *_, message = capsys.readouterr().out.splitlines()
    assert title.startswith("layer") and first.endswith("wrong")
    assert message.startswith("values: layer s (Add)")


def test_an_early_fault_in_a_deep_network_is_named():
    layers = " ".join(f"p{n} = MatMul(t{n}, w{n})  t{n + 1} = Tanh(p{n})" for n in range(15))
    matrices = np.random.default_rng(0).standard_normal((15, 8, 8), np.float32) / 3
    constants = {f"w{n}": it for n, it in enumerate(matrices)}
    before = model(f"(float[4,8] x) => (t15) {{ t0 = Neg(x) {layers} }}", **constants)()
    after = conversions.float16(before, [])
    assert judged(before, after) == "equal"
    verdict = judged(before, changed(after, "w1", np.transpose))
    assert (verdict, verdict.first_difference) == ("values", "p1")


@pytest.mark.parametrize(
    "text",
    [
        "(float[2] x) => (y, p) { p, q = Split<num_outputs=2>(w)  y = Mul(x, q) }",
        "(float[4] x) => (y, m) { s = Mul(w, w)  m = ReduceMean(s)  y = Mul(x, m) }",
        "(float[4] x) => (y, m) <float e = {2}> { s = Pow(w, e)  m = ReduceMean(s)  y = Neg(x) }",
        "(float[4] x, float[4] w) => (y) { y = Mul(x, w) }",
    ],
)
def test_constant_outputs_and_weights_that_are_listed_as_inputs(text):
    before = model(text, w=np.float32([-0.6963367, -1.1342553, 0.304127, -1.6810796]))()
    after = conversions.float16(before, [])
    assert judged(before, after, with_data=False) == "equal"
    assert judged(before, changed(after, "w", lambda it: it * 1.2), False) == "values"


def test_an_overflow_inside_a_fused_operator_on_a_guess_is_only_mentioned():
    text = "(float[2,4,2,4] q, float[2,4,5,4] k) => (y) { y = Attention(q, k, k) }"
    before = model(text, opset=23)()
    verdict = judged(before, conversions.float16(before, []), with_data=False)
    assert verdict == "equal"
    assert "overflows float16" in verdict.message


@pytest.mark.parametrize(
    "text",
    [
        "(float[8,8] x) => (y) { r = Sqrt(x)  y = MatMul(r, w) }",
        "(float[8,8] x) => (y, c) { c = MatMul(w, w)  y = Neg(x) }",
    ],
)
def test_dynamic_quantization_of_nan_and_of_constants(text):
    before = model(text, w=weights(8, 8))()
    after = conversions.dynamic(before, [])
    assert judged(before, after, with_data=False) == "equal"
    assert judged(before, changed(after, "w_scale", lambda it: it * 1.5), False) == "values"


def with_an_outlier():
    """One feature is huge and unread, so the 8 bits of `h` leave nothing for the others."""
    random = np.random.RandomState(0)
    w, v = (random.randn(*it).astype("f") for it in ((16, 10), (10, 10)))
    w[0] = 0
    text = """(float[32,16] x) => (logits) {
        h = Mul(x, gain)  m = MatMul(h, w)  r = Tanh(m)  logits = MatMul(r, v) }"""
    return model(text, gain=np.float32([3000, *[1] * 15]), w=w, v=v)()


def test_a_faithful_conversion_that_loses_the_signal_is_not_written(tmp_path, capsys):
    before = with_an_outlier()
    after = conversions.dynamic(before, [])
    verdict = judged(before, after, with_data=False)
    assert (verdict, verdict.first_difference) == ("values", "m")
    [output] = verdict.evidence["outputs"]
    assert output["snr_db"] < 3 and output["top_choice_agreement"] < 0.5
    assert compare(before, after, lossy=True, min_snr=-10) == "equal"

    onnx.save(before, path := tmp_path / "m.onnx")
    assert main(["optimize", str(path), str(path), "--optimizer=onnxruntime-quantize"]) == 1
    assert onnx.load(path) == before and "top choice agrees" in capsys.readouterr().err


def test_a_label_goes_by_the_scores_behind_it():
    before = with_an_outlier()
    before.graph.node.append(onnx.helper.make_node("ArgMax", ["logits"], ["label"], axis=1))
    before.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("label", 7, [32, 1]))
    assert judged(before, conversions.dynamic(before, []), with_data=False) == "values"


def test_only_inputs_within_the_calibration_count_against_a_static_model():
    before = with_an_outlier()
    after = conversions.static(before, conversions.data_for(before, 0, 4))
    assert judged(before, after, with_data=False) == "values"

    before = conversions.small_model("mlp", 7)
    pixels = [{"x": 100 * it["x"]} for it in conversions.data_for(before, 0, 4)]
    after = conversions.static(before, pixels)
    verdict = judged(before, after, with_data=False)
    assert verdict == "undecided" and "outside its calibration" in verdict.detail
    assert compare(before, after, lossy=True, inputs=pixels) == "equal"


def test_a_top_choice_is_only_counted_among_scores():
    text = "(float[2,4,8] x) => (h, y) { m = MatMul(x, w)  y = Softmax(m)  h = Add(m, x) }"
    before = model(text, w=weights(8, 8))()
    hidden, scores = judged(before, conversions.float16(before, [])).evidence["outputs"]
    assert (hidden["top_choice_agreement"], scores["top_choice_agreement"]) == (None, 1)
    assert 50 < hidden["snr_db"] < 80


def test_the_table_fits_100_columns_and_starts_with_the_worst():
    row = {"operators": ["MatMul"] * 9, "snr_db": -200, "weight_steps": 1e30, "wrong": False}
    rows = [row | {"tensor": f"{it}{'/layer' * 30}", "excess_db": it} for it in (-200, 5, 1)]
    lines = layer_table([*rows, rows[2] | {"wrong": True}]).splitlines()
    assert max(map(len, lines)) <= 100
    assert [line.split("/")[0] for line in lines[1:]] == ["1", "5", "1", "-200"]


@pytest.mark.parametrize(("gain", "damage", "layer"), [(300.0, 1, "s"), (1.0, 2, "q")])
def test_a_harmless_mask_is_not_blamed_for_what_follows(gain, damage, layer):
    text = """(float[8,8] x) => (y) { z = Mul(x, x)  l = Less(z, small)  m = Where(l, low, zero)
        q = Mul(x, gain)  s = MatMul(q, q)  t = Add(s, m)  y = Softmax(t) }"""
    before = model(text, low=-1e9, gain=gain, small=0.1, zero=0.0)()
    after = changed(conversions.float16(before, []), "gain", lambda it: it * damage)
    verdict = judged(before, after)
    assert (verdict, verdict.first_difference) == ("values", layer)


def test_an_overflow_within_the_users_range_is_a_fault():
    before = model(RMS_NORM, c=2.0)()
    after = conversions.float16(before, [])
    assert compare(before, after, lossy=True, input_ranges={"x": (-3, 1000)}) == "values"


SOUND = {
    "constant_factors": model(
        "(float[5,4] x) => (y) { y = Gemm(w, v, x) }", w=weights(5, 8), v=weights(8, 4)
    ),
    "equal_weights": model(
        "(float[4,2] x) => (y) { y = Gemm(x, w, b) }", w=np.full((2, 2), 0.5, "f"), b=0.4
    ),
    "undefined_original": model("(float[4,8] x) => (y) { y = Celu<alpha=0.0>(x) }", opset=28),
    "twin_scalars": model("(float x) => (y, z) { y = Swish<alpha=0.0>(x) z = Swish(x) }", opset=24),
    "decided_by_rounding": model(
        "(bool x) => (y) { k = Equal(a, b)  y = Xor(k, x) }", a=[1.0, 0], b=[1.0000001, 1e-9]
    ),
    "e8m0": model("(float[9] x) => (y) { t = Cast<to=24>(x)  y = Cast<to=1>(t) }", opset=24),
    **{
        f"sequence_{it}": model(
            "(seq(float[9]) x) => (seq(float[9]) y) { y = SequenceErase(x) }", opset=it
        )
        for it in (11, 13)
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_conversion_in_a_corner(name):
    before = SOUND[name]()
    convert = conversions.dynamic if before.graph.node[0].op_type == "Gemm" else conversions.float16
    if before.opset_import[0].version > newest_opset():
        pytest.skip("this onnxruntime does not load the opset")
    telling = {
        "equal_weights": lambda: conversions.data_for(before, 9, 1),
        "twin_scalars": lambda: {"x": np.float32(-0.000598)},
    }
    inputs = telling[name]() if name in telling else None
    assert compare(before, convert(before, []), lossy=True, inputs=inputs) == "equal"


def test_an_error_in_the_check_is_undecided_and_not_laid_on_a_model(monkeypatch):
    def broken(_):
        raise IndexError("a slip")

    monkeypatch.setattr(LayerWalk, "first_wrong", broken)
    monkeypatch.setattr(oracle, "ask", answer)  # In this process, which has the slip.
    verdict = judged(*converted("mlp", "dynamic"))
    assert verdict == "undecided" and "the check itself failed" in verdict.detail


def test_an_unscaled_sum_of_products_is_no_layer():
    text = "(float[3,4] x) => (y) { t = MatMul(x, w)  y = Cast<to=6>(t) }"
    before = model(text, w=weights(4, 2))()
    zeros = {"x": np.zeros((3, 4), "f")}
    assert compare(before, conversions.dynamic(before, []), lossy=True, inputs=zeros) == "equal"


def test_shapes_are_those_of_a_run_that_rounds_each_node():
    before = model("(float[4] x) => (y) { t = Add(x, c)  y = NonZero(t) }", c=0.3)()
    after, feed = conversions.float16(before, []), {"x": np.full(4, -0.3, "f")}
    assert compare(before, after, lossy=True, inputs=feed) == "equal"


def test_a_range_whose_length_is_decided_by_rounding():
    before = model("(float x) => (y) { y = Range(x, end, step) }", end=5.0, step=1.0)()
    after = conversions.float16(before, [])
    feeds = [{"x": np.float32(it)} for it in (4.9999, 1.5)]
    assert compare(before, after, lossy=True, inputs=feeds, allow=["runtime-only"]) == "equal"
